/* The small files in which Linux tells of a process and its limits. `root` is put before the
 * system's paths, and is empty but in tests. */
#ifndef SONDE_CORE_SYSTEM_FILES_H
#define SONDE_CORE_SYSTEM_FILES_H

#include <stddef.h>
#include <stdint.h>

/* The start of a file, or an empty text. Gives the file's number on its file system. */
uint64_t sonde_read_start(const char* folder, const char* name, char* text, size_t bytes);

/* Calls `visit` with the folder of the process's control group, and with each above it, since
 * containers and batch systems set their limits on any of them. */
void sonde_visit_control_groups(const char* root, const char* controller,
                                void (*visit)(const char* group, void* user), void* user);

#endif
