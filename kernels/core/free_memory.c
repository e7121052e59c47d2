/* How much memory the system will still give to this process. Linux lends any amount, and ends a
 * process when the pages are touched, so an allocation that succeeds tells nothing. */
#include "core/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
  PATH_BYTES = 1024
};

/* The number after `key` at the start of a line, or `otherwise`. */
static double number_in(const char* folder, const char* name, const char* key, double otherwise) {
  char text[2 * PATH_BYTES];
  snprintf(text, sizeof text, "%s/%s", folder, name);
  FILE* file = fopen(text, "re");
  if (!file)
    return otherwise;
  const size_t length = strlen(key);
  while (fgets(text, sizeof text, file))
    if (strncmp(text, key, length) == 0) {
      char* end = NULL;
      const double number = strtod(text + length, &end);
      otherwise = end > text + length ? number : otherwise;
      break;
    }
  fclose(file);
  return otherwise;
}

/* A control group's limit, less what it holds and cannot drop. The files of versions 2 and 1. */
static double left_in_group(const char* folder) {
  const double limit = fmin(number_in(folder, "memory.max", "", INFINITY),
                            number_in(folder, "memory.limit_in_bytes", "", INFINITY));
  if (limit > 0x1p60)
    return INFINITY;
  return limit - number_in(folder, "memory.stat", "anon ", 0.0) -
         number_in(folder, "memory.stat", "total_rss ", 0.0);
}

/* Containers and batch systems set their limits on the process's group, or on one above it. */
static double left_in_groups(const char* root) {
  char line[PATH_BYTES], folder[2 * PATH_BYTES];
  snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
  FILE* groups = fopen(line, "re");
  if (!groups)
    return INFINITY;
  double left = INFINITY;
  while (fgets(line, sizeof line, groups)) {
    line[strcspn(line, "\n")] = '\0';
    const char* own = strstr(line, ":memory:/");
    if (!own && strncmp(line, "0::/", 4) != 0)
      continue;
    for (char *path = strchr(line, '/'), *end = path + strlen(path); end;
         end = strrchr(path, '/')) {
      *end = '\0';
      snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, own ? "/memory" : "", path);
      left = fmin(left, left_in_group(folder));
    }
  }
  fclose(groups);
  return left;
}

double sonde_free_system_memory(const char* root) {
  const double kibibytes = number_in(root, "proc/meminfo", "MemAvailable:", INFINITY) +
                           number_in(root, "proc/meminfo", "SwapFree:", 0.0);
  return fmin(1024.0 * kibibytes, left_in_groups(root));
}

double sonde_free_address_space(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return INFINITY;
  return (double)limit.rlim_cur - 1024.0 * number_in("/proc/self", "status", "VmSize:", 0.0);
}
