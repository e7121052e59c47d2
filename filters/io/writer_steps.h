/* What a writer does with a time series that its file cannot hold. */
#ifndef SONDE_FILTERS_WRITER_STEPS_H
#define SONDE_FILTERS_WRITER_STEPS_H

#include "filters/core/input.h"

#include <inttypes.h>

/* Whether Input has steps beside the present one, of which the host has chosen none. */
static inline bool has_unchosen_steps(sonde_job* job) {
  const sonde_connection series = job_connection(job, 0);
  return series.time_count > 1 && !series.is_live && isnan(job_time(job));
}

/* For a writer of the present step. `remedy` tells how to write all; NULL if there is no switch. */
static inline void warn_of_unwritten_steps(sonde_job* job, const char* remedy) {
  if (has_unchosen_steps(job))
    warn(job,
         "Input has %" PRId64 " time steps, and the file holds only the present one. %s, or choose "
         "one with the writer's UpdatePipeline(time).",
         job_connection(job, 0).time_count, remedy ? remedy : "Write a file for each step");
}

#endif
