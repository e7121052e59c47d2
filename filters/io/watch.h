/* How a parser, which knows no job, shows its progress and learns of an abort. Zeros watch nothing.
 */
#ifndef SONDE_IO_WATCH_H
#define SONDE_IO_WATCH_H

#include <sonde/core.h>

typedef struct sonde_watch {
  sonde_progress_callback progress;
  void* user;
} sonde_watch;

/* A fraction of NaN leaves the progress where it is. */
static inline bool watch_goes_on(sonde_watch watch, double fraction) {
  return !watch.progress || watch.progress(watch.user, fraction);
}

#endif
