/* Linux's control groups, in which containers and batch systems set a process's limits. */
#ifndef SONDE_CORE_CONTROL_GROUPS_H
#define SONDE_CORE_CONTROL_GROUPS_H

/* Calls `visit` with the folder of the process's group, and with each above it, since any may have
 * a limit. `root` is put before the system's paths, and is empty but in tests. */
void sonde_visit_control_groups(const char* root, const char* controller,
                                void (*visit)(const char* group, void* user), void* user);

#endif
