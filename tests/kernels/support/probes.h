/* Probes and scenes for the ultrasound tests. All memory lasts until the program ends. */
#ifndef SONDE_TEST_PROBES_H
#define SONDE_TEST_PROBES_H

#include "core/context.h"
#include "support/check.h"

#include <sonde/acoustics.h>

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#define SPEED 1.54 /* mm/us */

/* The matrix of the reference data. */
static inline sonde_transducer_params matrix_params(void) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.shape = SONDE_TRANSDUCER_MATRIX;
  params.elements[0] = params.elements[1] = 16;
  params.element_size[0] = params.element_size[1] = 0.25;
  params.emission = (sonde_emission){3.0, 70.0, 2.0, SONDE_BAFFLE_RIGID, false};
  params.focus[0] = 2.0, params.focus[2] = 12.0;
  return params;
}

static inline sonde_transducer_params one_monopole_params(void) {
  sonde_transducer_params params = matrix_params();
  params.elements[0] = params.elements[1] = 1;
  params.monopole_spacing = 10.0;
  return params;
}

/* A linear array at 5 MHz, in two dimensions. */
static inline sonde_transducer_params flat_params(int elements) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.elements[0] = elements;
  params.emission.frequency = 5.0;
  params.emission.line_sources = true;
  return params;
}

/* Kept in a table, so that the leak checker sees them. */
static inline sonde_aperture make_aperture(sonde_transducer_params params) {
  static sonde_aperture kept[256];
  static int count;
  assert_true(count < 256);
  assert_ok(sonde_transducer_create(test_context(), &params, &kept[count]));
  return kept[count++];
}

static inline sonde_probe* probe_of(const sonde_aperture* aperture) {
  static sonde_probe* kept[256];
  static int count;
  assert_true(count < 256);
  assert_ok(sonde_probe_create(test_context(), aperture, &kept[count]));
  return kept[count++];
}

/* For comparison with a sum over the same monopoles. */
static inline sonde_probe* monopoles_of(const sonde_aperture* aperture) {
  sonde_probe* probe = probe_of(aperture);
  sonde_probe_set_summation(probe, SONDE_SUMMATION_MONOPOLES);
  return probe;
}

static inline sonde_probe* make_probe(sonde_transducer_params params) {
  const sonde_aperture aperture = make_aperture(params);
  return probe_of(&aperture);
}

static inline double* entry(const sonde_field* field, int64_t i) {
  return (double*)field->data + i * field->stride[0];
}

/* Rows of x, y, z and reflectivity. */
static inline sonde_scatterers scatterers_at(const double* rows, int64_t count) {
  sonde_scatterers scatterers = {sonde_sites_defaults(),
                                 sonde_field_component(rows, SONDE_FLOAT64, count, 1, 1, 4, 3)};
  for (int axis = 0; axis < 3; ++axis) {
    scatterers.sites.size[axis] = axis == 0 ? count : 1;
    scatterers.sites.position[axis] =
        sonde_field_component(rows, SONDE_FLOAT64, count, 1, 1, 4, axis);
  }
  return scatterers;
}

static inline sonde_field new_field(int64_t nx, int64_t ny, int64_t nz) {
  return sonde_field_dense(test_memory(nx * ny * nz, sizeof(double)), SONDE_FLOAT64, nx, ny, nz);
}

static inline int64_t count_of(const sonde_field* field) {
  return field->size[0] * field->size[1] * field->size[2];
}

/* With `samples` 0 the record reaches to 32 mm. */
static inline sonde_field echoes(const sonde_echo_params* params, const sonde_probe* probe,
                                 sonde_scatterers scatterers, int64_t samples) {
  if (samples == 0)
    assert_ok(sonde_echo_sample_count(test_context(), params, probe, 32.0, &samples));
  const sonde_field rf = new_field(samples, sonde_probe_describe(probe)->elements,
                                   sonde_max(params->transmits.count, 1));
  assert_ok(sonde_pulse_echo(test_context(), params, probe, &scatterers, &rf));
  return rf;
}

static inline sonde_transmits scan_of(const sonde_probe* probe, sonde_scan_params scan) {
  const int64_t count = scan.count * sonde_probe_describe(probe)->elements;
  double *delay = test_memory(count, sizeof *delay), *weight = test_memory(count, sizeof *weight);
  assert_ok(sonde_scan_transmits(test_context(), &scan, probe, delay, weight));
  return (sonde_transmits){scan.count, delay, weight};
}

/* Relative L2, after the best scale if `fitted`. */
static inline double misfit(const double* values, const double* expected, int64_t count,
                            bool fitted) {
  double own = 0.0, both = 0.0, norm = 0.0, squares = 0.0;
  for (int64_t i = 0; i < count; ++i) {
    own += values[i] * values[i];
    both += values[i] * expected[i];
    norm += expected[i] * expected[i];
  }
  const double scale = fitted ? both / own : 1.0;
  assert_true(scale > 0.0);
  for (int64_t i = 0; i < count; ++i)
    squares += pow(scale * values[i] - expected[i], 2);
  return sqrt(squares / norm);
}

/* ---- The model, summed directly for each frequency in double precision ---- */

static inline double sinc_of(double u) {
  return u == 0.0 ? 1.0 : sin(SONDE_PI * u) / (SONDE_PI * u);
}

static inline double response_at(const sonde_emission* emission, double f) {
  const double width = 0.01 * emission->bandwidth * emission->frequency;
  return exp(-0.5 * log(2.0) *
             pow(2.0 * fabs(f - emission->frequency) / width,
                 log(126.0) / log(2.0 * emission->frequency / width)));
}

static inline double complex path_at(const sonde_aperture* aperture, const sonde_medium* medium,
                                     int64_t i, const double point[3], double f) {
  double squared = 0.0, ahead = 0.0;
  for (int axis = 0; axis < 3; ++axis) {
    const double gap = point[axis] - *entry(&aperture->position[axis], i);
    squared += axis == 1 && aperture->emission.line_sources ? 0.0 : gap * gap;
    ahead += gap * *entry(&aperture->normal[axis], i);
  }
  const double r = sqrt(squared),
               decibels = medium->attenuation * pow(f, medium->attenuation_exponent) * r / 10;
  const double obliquity = ahead < 0.0                                      ? 0.0
                           : aperture->emission.baffle == SONDE_BAFFLE_SOFT ? ahead / r
                                                                            : 1.0;
  const double delay = 1e3 * r / medium->sound_speed + *entry(&aperture->lens_delay, i);
  return *entry(&aperture->area, i) * obliquity / (aperture->emission.line_sources ? sqrt(r) : r) *
         cexp(-decibels / 20 * log(10.0) - 2 * I * SONDE_PI * f * delay);
}

static inline double complex pressure_at(const sonde_aperture* aperture, const sonde_medium* medium,
                                         const double point[3], double f) {
  const sonde_emission* emission = &aperture->emission;
  const double centre = emission->frequency, duration = emission->cycles / centre;
  const double wavelength = 1e-3 * medium->sound_speed / centre;
  double complex sum = 0.0;
  for (int64_t i = 0; i < aperture->count; ++i)
    sum += *entry(&aperture->weight, i) * path_at(aperture, medium, i, point, f) *
           cexp(-2 * I * SONDE_PI * f * *entry(&aperture->delay, i));
  return -0.5 * I * duration *
         (sinc_of(duration * (f - centre)) - sinc_of(duration * (f + centre))) *
         response_at(emission, f) * sum / (emission->line_sources ? sqrt(wavelength) : wavelength);
}

/* The signal whose spectrum is given at k step, for k below `count`. */
static inline double signal_at(const double complex* spectrum, int count, double step,
                               double time) {
  const double complex turn = cexp(2 * I * SONDE_PI * step * time);
  double complex sum = 0.0;
  for (int k = count - 1; k >= 0; --k)
    sum = sum * turn + spectrum[k];
  return 2.0 * step * creal(sum);
}

#endif
