/* Random k-space, and sums over it written out in double precision. */
#ifndef SONDE_TEST_KSPACE_REFERENCE_H
#define SONDE_TEST_KSPACE_REFERENCE_H

#include "core/context.h"
#include "core/field.h"
#include "core/random.h"
#include "support/data.h"

#include <sonde/kspace.h>

#include <complex.h>

typedef struct scan {
  sonde_kspace kspace;
  double* k;              /* [sample][axis] */
  double complex* signal; /* [coil][sample] */
} scan;

/* The real and imaginary parts of `images` arrays that follow each other. */
static inline sonde_field* parts_of(const double complex* values, const int64_t size[3],
                                    int64_t images) {
  sonde_field* parts = test_memory(2 * images, sizeof *parts);
  for (int64_t i = 0; i < 2 * images; ++i)
    parts[i] = sonde_field_component(values + i / 2 * sonde_sample_count(size), SONDE_FLOAT64,
                                     size[0], size[1], size[2], 2, (int)(i % 2));
  return parts;
}

static inline double complex* random_values(int64_t count, uint64_t seed) {
  double complex* values = test_memory(count, sizeof *values);
  for (int64_t i = 0; i < count; ++i)
    values[i] = sonde_random_normal(seed, 2 * i) + I * sonde_random_normal(seed, 2 * i + 1);
  return values;
}

/* k is uniform up to `reach` on each axis. */
static inline scan random_scan(int64_t samples, int coils, const double reach[3]) {
  scan made = {.kspace = {.samples = samples, .coils = coils},
               .k = test_memory(3 * samples, sizeof(double)),
               .signal = random_values(samples * coils, 7)};
  for (int64_t i = 0; i < 3 * samples; ++i)
    made.k[i] = reach[i % 3] * ((double)(sonde_random_bits(3, i) >> 11) * 0x1p-52 - 1.0);
  for (int axis = 0; axis < 3; ++axis)
    made.kspace.k[axis] = sonde_field_component(made.k, SONDE_FLOAT64, samples, 1, 1, 3, axis);
  made.kspace.signal = parts_of(made.signal, (int64_t[]){samples, 1, 1}, coils);
  return made;
}

static inline double grid_coordinate(const sonde_mri_grid* grid, int64_t point, int axis) {
  const int64_t i = point % grid->size[0], row = point / grid->size[0];
  const int64_t j = row % grid->size[1], k = row / grid->size[1];
  return grid->origin[axis] + (double)i * grid->step[0][axis] + (double)j * grid->step[1][axis] +
         (double)k * grid->step[2][axis];
}

/* exp(2 pi i k.x) */
static inline double complex wave_at(const double k[3], const sonde_mri_grid* grid, int64_t point) {
  double turns = 0.0;
  for (int axis = 0; axis < 3; ++axis)
    turns += k[axis] * grid_coordinate(grid, point, axis);
  return cexp(2.0 * SONDE_PI * I * (turns - round(turns)));
}

/* F^H d of the first coil, at every `stride`-th point. */
static inline double complex* exact_sum(const scan* data, const sonde_mri_grid* grid,
                                        int64_t stride) {
  double complex* sum = test_memory(sonde_sample_count(grid->size), sizeof *sum);
  for (int64_t point = 0; point < sonde_sample_count(grid->size); point += stride)
    for (int64_t m = 0; m < data->kspace.samples; ++m)
      sum[point] += data->signal[m] * wave_at(data->k + 3 * m, grid, point);
  return sum;
}

static inline double relative_error(const double complex* values, const double complex* expected,
                                    int64_t count, int64_t stride) {
  double error = 0.0, size = 0.0;
  for (int64_t i = 0; i < count; i += stride) {
    error += pow(cabs(values[i] - expected[i]), 2);
    size += pow(cabs(expected[i]), 2);
  }
  return sqrt(error / size);
}

/* Spokes through the centre in cycles per field of view, evenly turned over a circle or a sphere.
 */
static inline scan radial_scan(int64_t spokes, int64_t length, double reach, bool in_3d) {
  scan made = random_scan(spokes * length, 1, (double[3]){0});
  for (int64_t m = 0; m < spokes * length; ++m) {
    const int64_t spoke = m / length;
    const double share = ((double)spoke + 0.5) / (double)spokes;
    const double height = in_3d ? share : 0.0, across = sqrt(1.0 - height * height);
    const double angle = in_3d ? (double)spoke * SONDE_PI * (3.0 - sqrt(5.0)) : SONDE_PI * share;
    const double radius = reach * (2.0 * (double)(m % length) / (double)length - 1.0);
    made.k[3 * m] = radius * across * cos(angle);
    made.k[3 * m + 1] = radius * across * sin(angle);
    made.k[3 * m + 2] = radius * height;
  }
  return made;
}

#endif
