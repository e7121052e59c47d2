/* What the system says of this process: whether it was forked, and the cores that it may use. */
#ifndef SONDE_CORE_PROCESS_H
#define SONDE_CORE_PROCESS_H

#include "core/system.h"

/* True in a forked child, also if the fork came before Sonde was loaded. */
bool sonde_is_forked(void);

/* Plain data, so that ranks can send it to each other. */
typedef struct sonde_cores {
  uint8_t allowed[512]; /* a bit for each core */
  double quota;         /* the time that its control group may use, in cores; else infinite */
  uint64_t quota_group; /* the same for the processes of a machine that share that time */
} sonde_cores;

/* Those of the calling thread. `root` is put before the system's paths, and is empty but in tests.
 */
sonde_cores sonde_own_cores(const char* root);
/* The threads that one of a machine's `count` processes should take: at least 1. */
int sonde_share_of_cores(const sonde_cores* all, int count, int own);

/* For a process that cannot ask the other ranks: what the MPI launcher has told it, if any. */
int sonde_launched_rank_on_node(void);
int sonde_launched_share_of_cores(void);

#endif
