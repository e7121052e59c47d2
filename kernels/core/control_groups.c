#define _POSIX_C_SOURCE 200809L /* for strtok_r() */
#include "core/control_groups.h"

#include "core/system.h"

#include <string.h>

enum {
  PATH_BYTES = 1024
};

/* Lines read "number:controllers:group". Version 2 names no controllers. */
void sonde_visit_control_groups(const char* root, const char* controller,
                                void (*visit)(const char* group, void* user), void* user) {
  char lines[4096], *rest = NULL;
  sonde_read_start(root, "proc/self/cgroup", lines, sizeof lines);
  for (char* line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    const char *controllers = strchr(line, ':'), *own = strchr(line, '/');
    if (!controllers || !own || (controllers[1] != ':' && !strstr(controllers, controller)))
      continue;
    char group[PATH_BYTES];
    const int top = snprintf(group, sizeof group, "%s/sys/fs/cgroup/%.*s", root,
                             (int)strcspn(controllers + 1, ":"), controllers + 1);
    if (top >= PATH_BYTES)
      continue;
    snprintf(group + top, sizeof group - (size_t)top, "%s/", own);
    for (char* end; (end = strrchr(group + top, '/'));) {
      *end = '\0';
      visit(group, user);
    }
  }
}
