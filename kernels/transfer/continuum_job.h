/* What the continuum's front end hands to a driver. */
#ifndef SONDE_TRANSFER_CONTINUUM_JOB_H
#define SONDE_TRANSFER_CONTINUUM_JOB_H

#include "transfer/course.h"
#include "transfer/opacity.h"

#include <sonde/continuum.h>

#include <math.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Nothing behind this optical depth shows in single precision. */
#define OPAQUE_DEPTH 25.0F

typedef struct continuum_optics {
  const float* table;
  float planck_scale, planck_temperature; /* B = scale / (exp(temperature / T) - 1) */
  float refinement;
  float dark_depth; /* beyond this optical depth no light is gathered */
  float last_depth; /* and beyond this one the walk ends */
} continuum_optics;

/* Segments of one block. Each goes on from the values that it holds. */
typedef struct continuum_job {
  sonde_atmosphere* atmosphere;
  const ray_block* block;
  const ray_camera* camera;
  continuum_optics optics;
  device_copy* device_table;
  sonde_continuum_segment* segments;
  int64_t count;
  double progress_from, progress_to;
} continuum_job;

/* An unusable sample spoils a ray at any depth, or the pixel would depend on the partition. */
static inline continuum_optics sonde_brick_optics(const continuum_job* job,
                                                  const ray_brick* brick) {
  continuum_optics optics = job->optics;
  if (brick->survey.unusable && optics.dark_depth > 0.0F)
    optics.last_depth = INFINITY;
  return optics;
}

/* Progress within the `step`th brick becomes its share of the job's, from `from` to `to` of it. */
static inline void sonde_brick_progress(sonde_context* context, const continuum_job* job,
                                        int64_t step, double from, double to) {
  const double share = (job->progress_to - job->progress_from) / (double)job->block->brick_count;
  sonde_progress_span(context, job->progress_from + share * ((double)step + from),
                      job->progress_from + share * ((double)step + to));
}

typedef sonde_status continuum_driver(sonde_context* context, const continuum_job* job);
SONDE_DECLARE_VARIANTS(continuum_driver, sonde_continuum_f32);

#ifdef __cplusplus
}
#endif

#endif
