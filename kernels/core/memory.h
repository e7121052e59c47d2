/* All working memory, and that of the filters' arrays.
 *
 * Touching fresh pages can cost more than the work done in them, and threads wait for each other
 * while they do. So large blocks get huge pages, and some released ones are kept for the next call,
 * which mostly asks for the same sizes. */
#ifndef SONDE_CORE_MEMORY_H
#define SONDE_CORE_MEMORY_H

#include <sonde/core.h>

#include <stddef.h>

/* Exported for the CUDA library, the filters and the tests; no part of the public interface. */
#define SONDE_INTERNAL SONDE_API

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SONDE_CACHE_LINE = 64, /* bytes */
  SONDE_WIDEST_LANE = 16 /* floats */
};

/* Uninitialised, and aligned for any lane. NULL if the machine cannot hold it. */
SONDE_INTERNAL void* sonde_take_memory(size_t bytes);
/* Takes NULL too, but not what malloc() gave. */
SONDE_INTERNAL void sonde_free(void* memory);
/* Returns the kept blocks to the system. */
SONDE_INTERNAL void sonde_trim_memory(void);

/* Counts a host's unfilled memory as in use, until `*record` is given to sonde_stop_counting().
 * False if the machine cannot hold it. The record is NULL for small blocks and for Sonde's own. */
bool sonde_count_host_memory(void* memory, size_t bytes, void** record);
void sonde_stop_counting(void* record);

/* The bytes that can still be taken and filled. SONDE_MEMORY_MB caps what is in use at one time. */
double sonde_memory_left(void);
/* Quick for small amounts, which are taken to fit. */
bool sonde_memory_fits(double bytes);

/* The bytes that the machine and the process's control groups have left, by the files under `root`.
 * Infinite where that is not known. */
double sonde_free_system_memory(const char* root);

#ifdef __cplusplus
}
#endif

#endif
