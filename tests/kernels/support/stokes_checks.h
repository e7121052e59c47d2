/* What the Stokes test programs share. */
#ifndef SONDE_TEST_STOKES_CHECKS_H
#define SONDE_TEST_STOKES_CHECKS_H

#include "support/check.h"
#include "support/stokes_scene.h"

#include <string.h>

static inline cube synthesize(const sonde_stokes_observation* observation, model* models,
                              int64_t count, double noise) {
  const cube made = new_cube(count, 1, observation->wavelength_count);
  assert_ok(synthesize_into(test_context(), observation, models, noise, &made));
  return made;
}

/* With the defaults if `params` is NULL. */
static inline fitted invert(const sonde_stokes_observation* observation,
                            const sonde_stokes_inversion_params* params, const cube* data) {
  const sonde_stokes_inversion_params defaults = sonde_stokes_inversion_defaults();
  const fitted fit = new_fit(data->stokes);
  assert_ok(sonde_stokes_invert(test_context(), observation, params ? params : &defaults,
                                data->stokes, &fit.outputs));
  return fit;
}

/* NaN if either cube holds one. */
static inline double largest_difference(const cube* a, const cube* b) {
  double largest = 0.0;
  for (int64_t i = 0; i < 4 * a->pixels * a->samples && !isnan(largest); ++i) {
    const double difference = fabs((double)a->values[i] - b->values[i]);
    largest = difference <= largest ? largest : difference;
  }
  return largest;
}

static inline int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* A quantile of a parameter's absolute error. A pixel that was not fitted is infinitely wrong. */
static inline double error_quantile(const fitted* fit, model* truth, int p, double share) {
  double* errors = test_memory(fit->pixels, sizeof(double));
  for (int64_t i = 0; i < fit->pixels; ++i) {
    const double error = fit->models[i][p] - truth[i][p];
    errors[i] = isnan(error) ? INFINITY : fabs(p == AZIMUTH ? remainder(error, 180.0) : error);
  }
  qsort(errors, (size_t)fit->pixels, sizeof *errors, ascending);
  return errors[(int64_t)(share * (double)(fit->pixels - 1))];
}

#endif
