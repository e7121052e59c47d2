/* Colour Doppler's clutter filters: what they remove, and what that does to the estimate. */
#ifndef SONDE_ACOUSTICS_CLUTTER_H
#define SONDE_ACOUSTICS_CLUTTER_H

#include "ultrasound/color_job.h"

#include <sonde/color_doppler.h>

#include <complex.h>
#include <math.h>

typedef struct clutter_filter {
  const sonde_color_doppler_params* params;
  int64_t pulses;
  const covariance_entry* parts; /* for an SVD */
  double complex* work;          /* room for three matrices of pulses by pulses, and four vectors */

  int32_t rank;
  float* basis;    /* as the job has it */
  double residual; /* the power that is left over that removed, where the image is bright */
} clutter_filter;

/* The job's choose_filter(). */
int32_t sonde_choose_clutter_filter(void* filter);

enum {
  PHASE_NODES = 256
};

/* A filter takes the slow part of the blood's spectrum too, so the phase that is left is too large.
 * This gives the phase of the blood before the filter. */
typedef struct filter_response {
  float noise_lag[2];          /* what white noise gives, over its power: re and im */
  float turn[PHASE_NODES + 1]; /* to add to a phase from -pi to pi */
  double least_coherence;      /* that flow has after the filter */
} filter_response;

void sonde_find_filter_response(const clutter_filter* filter, filter_response* response);

/* The product of neighbouring pulses, less what the filter has made of its incoherent part. */
static inline void sonde_lag_without_noise(const filter_response* response, float power,
                                           float lag[2]) {
  const float noise = power - sqrtf(lag[0] * lag[0] + lag[1] * lag[1]);
  for (int part = 0; part < 2; ++part)
    lag[part] -= response->noise_lag[part] * (noise > 0.0F ? noise : 0.0F);
}

#endif
