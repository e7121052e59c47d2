/* How much memory the system will still give to this process. Linux lends any amount, and ends a
 * process when the pages are touched, so an allocation that succeeds tells nothing. */
#include "core/memory.h"

#include "core/control_groups.h"
#include "core/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The number after `key`, or `otherwise`. A key may start with the end of the line before. */
static double number_in(const char* folder, const char* name, const char* key, double otherwise) {
  char text[4096] = "\n", *end = NULL;
  sonde_read_start(folder, name, text + 1, sizeof text - 1);
  const char* found = strstr(text, key);
  const double number = found ? strtod(found + strlen(key), &end) : 0.0;
  return found && end > found + strlen(key) ? number : otherwise;
}

/* A control group's limit, less what it holds and cannot drop. The files of versions 2 and 1. */
static void apply_limit_of(const char* group, void* left) {
  const double limit = fmin(number_in(group, "memory.max", "", INFINITY),
                            number_in(group, "memory.limit_in_bytes", "", INFINITY));
  if (limit < 0x1p60)
    *(double*)left = fmin(*(double*)left, limit - number_in(group, "memory.stat", "\nanon ", 0.0) -
                                              number_in(group, "memory.stat", "\ntotal_rss ", 0.0));
}

double sonde_free_system_memory(const char* root) {
  double left = 1024.0 * (number_in(root, "proc/meminfo", "MemAvailable:", INFINITY) +
                          number_in(root, "proc/meminfo", "SwapFree:", 0.0));
  sonde_visit_control_groups(root, "memory", apply_limit_of, &left);
  return left;
}
