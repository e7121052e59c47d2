/* Milne-Eddington spectra in double precision, by other means than the kernels use: the Faddeeva
 * function as a sum, Racah's formula for the strengths, and elimination in the observer's frame. */
#ifndef SONDE_TEST_STOKES_REFERENCE_H
#define SONDE_TEST_STOKES_REFERENCE_H

#include "support/stokes_scene.h"

#include <complex.h>

/* The trapezoidal rule on (i/pi) int exp(-t^2) / (z - t) dt, with nodes that straddle x, and the
 * residue of the pole. Good to 1e-15. */
static inline double complex reference_faddeeva(double x, double a) {
  const double pi = 180.0 * degree, step = 0.5;
  const double complex z = x + I * a;
  const double offset = x + 0.5 * step - step * floor(x / step);
  double complex sum = 0.0;
  for (int n = -14; n <= 13; ++n) {
    const double t = offset + n * step;
    sum += exp(-t * t) * conj(z - t) / ((x - t) * (x - t) + a * a);
  }
  const double complex pole = 2.0 * cexp(-z * z) / (1.0 + exp(2.0 * pi * a / step));
  return I * step / pi * sum + (a < pi / step ? pole : 0.0);
}

static inline double factorial(double n) { return tgamma(n + 1.0); }

/* 3 times the square of the 3j symbol (upper lower 1; -m-q m q). */
static inline double reference_strength(double upper, double lower, double m, int q) {
  const double m1 = -m - q;
  double sum = 0.0;
  for (int k = 0; k <= (int)(upper + lower); ++k) {
    const double terms[] = {k,
                            upper + lower - 1 - k,
                            upper - m1 - k,
                            lower + m - k,
                            1 - lower + m1 + k,
                            1 - upper - m + k};
    double term = k % 2 ? -1.0 : 1.0;
    for (int i = 0; i < 6; ++i)
      term = terms[i] < 0.0 ? 0.0 : term / factorial(terms[i]);
    sum += term;
  }
  return 3.0 * sum * sum * factorial(upper + lower - 1) * factorial(upper - lower + 1) *
         factorial(lower - upper + 1) / factorial(upper + lower + 2) * factorial(upper + m1) *
         factorial(upper - m1) * factorial(lower + m) * factorial(lower - m) * factorial(1 + q) *
         factorial(1 - q);
}

/* Adds to the red, pi and blue groups. */
static inline void add_reference_line(const sonde_spectral_line* line, const model m,
                                      double wavelength, double complex groups[3]) {
  for (int level = 0; level <= (int)(2.0 * line->lower_j); ++level)
    for (int q = -1; q <= 1; ++q) {
      const double lower_m = level - line->lower_j;
      if (fabs(lower_m + q) > line->upper_j)
        continue;
      const double split = line->upper_lande * (lower_m + q) - line->lower_lande * lower_m;
      const double centre =
          line->wavelength *
          (1.0 + m[VELOCITY] / 299792.458 - 4.66864478e-13 * line->wavelength * m[FIELD] * split);
      groups[q + 1] += line->strength *
                       reference_strength(line->upper_j, line->lower_j, lower_m, q) *
                       reference_faddeeva((wavelength - centre) / m[WIDTH], m[DAMPING]);
    }
}

static inline void reference_stokes(const sonde_stokes_observation* observation, const model m,
                                    double wavelength, double stokes[4]) {
  double complex w[3] = {0};
  for (int i = 0; i < observation->line_count; ++i)
    add_reference_line(&observation->lines[i], m, wavelength, w);
  const double cosine = cos(m[INCLINATION] * degree), across = 1.0 - cosine * cosine;
  const double half = 0.5 * m[OPACITY];
  const double complex sigma = 0.5 * (w[0] + w[2]), linear = half * (w[1] - sigma) * across;
  const double eta = 1.0 + half * creal(w[1] * across + sigma * (1.0 + cosine * cosine));
  const double complex q = linear * cos(2.0 * m[AZIMUTH] * degree);
  const double complex u = linear * sin(2.0 * m[AZIMUTH] * degree);
  const double complex v = half * (w[0] - w[2]) * cosine;
  double k[4][5] = {{eta, creal(q), creal(u), creal(v), 1.0},
                    {creal(q), eta, cimag(v), -cimag(u), 0.0},
                    {creal(u), -cimag(v), eta, cimag(q), 0.0},
                    {creal(v), cimag(u), -cimag(q), eta, 0.0}};
  for (int pivot = 0; pivot < 4; ++pivot)
    for (int row = 0; row < 4; ++row) {
      const double factor = row == pivot ? 0.0 : k[row][pivot] / k[pivot][pivot];
      for (int column = 0; column < 5; ++column)
        k[row][column] -= factor * k[pivot][column];
    }
  for (int s = 0; s < 4; ++s)
    stokes[s] = (s == 0 ? m[SOURCE] : 0.0) + observation->mu * m[GRADIENT] * k[s][4] / k[s][s];
}

static inline cube reference_cube(const sonde_stokes_observation* observation, model* models,
                                  int64_t count) {
  const cube made = new_cube(count, 1, observation->wavelength_count);
  for (int64_t pixel = 0; pixel < count; ++pixel)
    for (int64_t i = 0; i < made.samples; ++i) {
      double stokes[4];
      reference_stokes(observation, models[pixel], observation->wavelengths[i], stokes);
      for (int s = 0; s < 4; ++s)
        sample_of(&made, pixel, i)[s] = (float)stokes[s];
    }
  return made;
}

#endif
