/* How dense and how strong the scatterers of speckle are, in an image and in a mesh alike. */
#ifndef SONDE_ACOUSTICS_SPECKLE_H
#define SONDE_ACOUSTICS_SPECKLE_H

#include <sonde/acoustics.h>

#include <math.h>

/* In a unit of length, area or volume. */
static inline double sonde_speckle_density(const sonde_speckle_params* params, int dimension) {
  const double wavelengths_in_cell[] = {1.0, 1.0, 1.0 * 2.0, 1.0 * 2.0 * 5.0};
  return params->density / (wavelengths_in_cell[dimension] * pow(params->wavelength, dimension));
}

/* From a number between 0 and 1. Uniform strengths give Rayleigh's statistics with fewer scatterers
 * than normal ones do. */
static inline double sonde_speckle_strength(const sonde_speckle_params* params, double uniform) {
  return sqrt(3.0 / params->density) * (2.0 * uniform - 1.0);
}

#endif
