#define _DEFAULT_SOURCE /* NOLINT: for O_CLOEXEC and strtok_r() */
#include "core/system_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  PATH_BYTES = 1024
};

uint64_t sonde_read_start(const char* folder, const char* name, char* text, size_t bytes) {
  char path[2 * PATH_BYTES];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  struct stat facts = {0};
  const ssize_t length = file >= 0 && fstat(file, &facts) == 0 ? read(file, text, bytes - 1) : 0;
  text[length > 0 ? length : 0] = '\0';
  if (file >= 0)
    close(file);
  return facts.st_ino;
}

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
