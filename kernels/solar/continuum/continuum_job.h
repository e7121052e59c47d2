/* What the continuum's front end hands to a driver. */
#ifndef SONDE_CONTINUUM_JOB_H
#define SONDE_CONTINUUM_JOB_H

#include "solar/continuum/opacity.h"
#include "solar/rays/ray_job.h"

#include <sonde/continuum.h>

#include <math.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Nothing behind this optical depth shows in single precision. */
#define OPAQUE_DEPTH 25.0F

typedef struct continuum_optics {
  const float* table;
  planck_law planck;
  float refinement;
  float dark_depth; /* beyond this optical depth no light is gathered */
  float last_depth; /* and beyond this one the walk ends */
} continuum_optics;

typedef struct continuum_job {
  continuum_optics optics;
  device_copy* device_table;
} continuum_job;

/* An unusable sample spoils a ray at any depth, or the pixel would depend on the partition. */
static inline continuum_optics sonde_brick_optics(const continuum_job* job,
                                                  const ray_brick* brick) {
  continuum_optics optics = job->optics;
  if (brick->survey.unusable && optics.dark_depth > 0.0F)
    optics.last_depth = INFINITY;
  return optics;
}

SONDE_DECLARE_VARIANTS(ray_driver, sonde_continuum_f32);
#ifndef __CUDACC__
/* The continuum's nodes hold temperature and ln(density). */
SONDE_DECLARE_VARIANTS(node_maker, sonde_make_plasma_nodes_f32);
#endif

#ifdef __cplusplus
}
#endif

#endif
