/* What an RF shape does: the slice that it selects, and the amplitude that it needs.
 *
 * An amplitude is the radians by which the shape's peak would turn a spin if it lasted for the
 * whole pulse. Frequencies are in cycles over the whole pulse. */
#ifndef SONDE_FILTERS_RF_PROFILE_H
#define SONDE_FILTERS_RF_PROFILE_H

#include "filters/core/job.h"

#include <complex.h>

typedef struct sonde_rf_profile {
  int64_t count;
  const double complex* samples; /* with a peak of 1 */
  const double* lengths;         /* with a sum of 1 */
  /* The strongest band of the spectrum: its middle, and its width at half height. */
  double center, width;
  /* The shape's mean over its peak, once it is demodulated to that band. Times the amplitude, it is
   * the flip angle of a pulse that is not swept. */
  double area;
} sonde_rf_profile;

/* Some sample is not 0. `lengths` are in any unit, or NULL if they are all the same. */
sonde_rf_profile rf_profile_of(sonde_job* job, const double complex* samples, const double* lengths,
                               int64_t count);

/* Whether the frequency runs steadily through the slice, as in an adiabatic passage. */
bool rf_profile_is_swept(const sonde_rf_profile* profile);
/* The angle from +z at which this amplitude leaves the slice's middle, in radians. */
double rf_profile_flip(sonde_job* job, const sonde_rf_profile* profile, double amplitude);
/* An amplitude safely above the adiabatic threshold; NaN if none inverts the slice. */
double rf_profile_inverting_amplitude(sonde_job* job, const sonde_rf_profile* profile);

/* The amplitude of 1 microtesla that lasts for `duration` ms. `gamma` is in MHz/T. */
static inline double radians_per_microtesla(double gamma, double duration) {
  return 2e-3 * SONDE_PI * fabs(gamma) * duration;
}

static inline double complex unit_phasor(double radians) { return cos(radians) + I * sin(radians); }
static inline double squared_magnitude(double complex z) {
  return creal(z) * creal(z) + cimag(z) * cimag(z);
}

#endif
