/* The filters and the noise of SDO's Helioseismic and Magnetic Imager, as its own pipeline models
 * them (Centeno et al., "The Helioseismic and Magnetic Imager (HMI) vector magnetic field pipeline:
 * optimization of the spectral line inversion code"). Wavelengths are in angstrom. */
#ifndef SONDE_HMI_FILTERS_H
#define SONDE_HMI_FILTERS_H

#include <math.h>

#define SONDE_HMI_TUNING_STEP 0.0688
#define SONDE_HMI_PASSBAND 2.0 /* to either side of the line */

/* An element of a Lyot filter, or a Michelson interferometer, with this free spectral range. */
static inline double sonde_hmi_element(double offset, double range) {
  const double amplitude = cos(3.14159265358979323846 * offset / range);
  return amplitude * amplitude;
}

/* The three tunable elements, at an offset from their tuning. */
static inline double sonde_hmi_tuned(double offset) {
  return sonde_hmi_element(offset, 0.1689) * sonde_hmi_element(offset, 0.33685) *
         sonde_hmi_element(offset, 0.695);
}

/* The four fixed ones, at an offset from the line. */
static inline double sonde_hmi_fixed(double offset) {
  return sonde_hmi_element(offset, 1.417) * sonde_hmi_element(offset, 2.779) *
         sonde_hmi_element(offset, 5.682) * sonde_hmi_element(offset, 11.354);
}

/* Sigma of I, Q, U or V over the root of the pixel's mean count. Camera 3 is both together. */
static inline double sonde_hmi_noise(double camera, int stokes) {
  static const double noise[2][4] = {{0.118, 0.204, 0.204, 0.204}, {0.083, 0.167, 0.167, 0.118}};
  return noise[camera == 3.0][stokes];
}

#endif
