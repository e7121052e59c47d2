/* What the front end of every kind of light hands to its CPU or GPU driver. */
#ifndef SONDE_RAYS_RAY_JOB_H
#define SONDE_RAYS_RAY_JOB_H

#include "solar/rays/course.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A part of the progress bar. */
typedef struct progress_span {
  double from, to;
} progress_span;

static inline progress_span sonde_part_of(progress_span whole, double from, double to) {
  const progress_span part = {whole.from + from * (whole.to - whole.from),
                              whole.from + to * (whole.to - whole.from)};
  return part;
}

/* A run of records, `bytes` apart. A record is a sonde_segment followed by its light's values. */
typedef struct record_run {
  char* first;
  int64_t bytes, count;
} record_run;

/* At most `count` of the records, from number `first` on. */
static inline record_run sonde_some_records(record_run records, int64_t first, int64_t count) {
  const record_run some = {records.first + first * records.bytes, records.bytes,
                           sonde_min(count, records.count - first)};
  return some;
}

/* The segments to be traced through one block. Each goes on from the values that its record
 * holds. */
typedef struct ray_job {
  sonde_atmosphere* atmosphere;
  const ray_block* block;
  const ray_camera* camera;
  const void* stage; /* what the stage's own drivers need */
  void* records;
  int64_t record_bytes, count;
  int64_t row_length; /* if the records are an image's, row by row; else 0 */
  progress_span progress;
} ray_job;

typedef sonde_status ray_driver(sonde_context* context, const ray_job* job);

/* Later progress fills the part from `from` to `to` of the `step`th brick's share. */
static inline void sonde_brick_progress(sonde_context* context, const ray_job* job, int64_t step,
                                        double from, double to) {
  const double bricks = (double)job->block->brick_count;
  const progress_span part =
      sonde_part_of(job->progress, ((double)step + from) / bricks, ((double)step + to) / bricks);
  sonde_progress_span(context, part.from, part.to);
}

enum {
  SEGMENTS_AT_ONCE = 64
};

/* Carries records through a brick. */
typedef void brick_crosser(const ray_course* course, const ray_brick* brick, const void* stage,
                           record_run records);

/* The body of a CPU driver: takes the block's bricks from front to back, and the records through
 * each in parallel. */
sonde_status sonde_cross_bricks(sonde_context* context, const ray_job* job, brick_crosser* cross);

#ifdef __cplusplus
}
#endif

#endif
