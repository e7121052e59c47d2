/* The parts of a path, and the lists of paths that readers take. */
#ifndef SONDE_FILTERS_FILE_NAMES_H
#define SONDE_FILTERS_FILE_NAMES_H

#include "filters/core/text.h"

#include "core/system.h"

/* These point into the path. */

/* What follows the folder. */
static inline const char* path_name(const char* path) {
  for (const char* end; (end = strpbrk(path, sonde_path_separators));)
    path = end + 1;
  return path;
}
/* From the name's last dot on; empty if it has none, or only the one that starts a hidden name. */
static inline const char* path_extension(const char* path) {
  const char *name = path_name(path), *dot = strrchr(name, '.');
  return dot && dot != name ? dot : name + strlen(name);
}

/* The option FileName without its empty entries. If none is left, fails with the `remedy`. */
static inline sonde_texts named_files(sonde_job* job, sonde_texts paths, const char* remedy) {
  sonde_texts named = {0};
  for (int64_t i = 0; i < paths.count; ++i)
    if (*paths.at[i])
      APPEND(job, named, paths.at[i]);
  if (named.count == 0)
    fail(job, "FileName is empty. %s", remedy);
  return named;
}

#endif
