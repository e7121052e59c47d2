/* The current-free field above a tilted plane that has the observed line-of-sight component.
 *
 * The image's wave (kx, ky, 0) is the plane's wave K, its part across the normal n. The potential
 * exp(i K.r - |K| height) has the field (i K - |K| n) times itself. */
#ifndef SONDE_AZIMUTH_POTENTIAL_PHYSICS_H
#define SONDE_AZIMUTH_POTENTIAL_PHYSICS_H

#include "core/lanes.h"
#include "solar/azimuth/job.h"

LANE_FUNCTION lane wavenumber(const azimuth_job* job, int axis, lane index) {
  const real count = (real)job->padded[axis];
  const lane_mask is_negative = lane_greater(index + index, lane_splat(count));
  return lane_select(is_negative, index - count, index) *
         (REAL(2 * SONDE_PI) / (count * job->step[axis]));
}

/* Turns the spectrum of FIELD_Z, from column i on in row j, into that of RISE, POTENTIAL_X or
 * POTENTIAL_Y, divided by the transform's size. */
LANE_FUNCTION void derive_spectrum(const azimuth_job* job, int plane, int64_t i, int64_t j,
                                   lane* re, lane* im) {
  const float* n = job->normal;
  const lane kx = wavenumber(job, 0, lane_index() + (real)i);
  const lane ky = wavenumber(job, 1, lane_splat((real)j));
  const lane along = kx * n[0] + ky * n[1], across = kx * n[1] - ky * n[0];
  const lane squared = (kx * kx + ky * ky) * (n[2] * n[2]) + across * across;
  const lane size = lane_sqrt(squared), wave_z = -along * n[2];
  const int axis = plane == POTENTIAL_X ? 0 : 1;
  /* The response is (top_re + i top_im) / (i wave_z - size n_z). */
  const lane top_re = plane == RISE ? squared : -size * n[axis];
  const lane top_im = plane == RISE ? lane_splat(0) : (axis ? ky : kx) - along * n[axis];
  const lane bottom_re = -size * n[2], norm = bottom_re * bottom_re + wave_z * wave_z;
  const lane_mask is_wave = lane_greater(norm, lane_splat(0));
  const lane mean = lane_splat(plane == RISE ? 0 : n[axis] / n[2]);
  const lane gain_re = lane_select(is_wave, (top_re * bottom_re + top_im * wave_z) / norm, mean);
  const lane gain_im =
      lane_select(is_wave, (top_im * bottom_re - top_re * wave_z) / norm, lane_splat(0));
  const real scale = REAL(1) / ((real)job->padded[0] * (real)job->padded[1]);
  const lane given = *re;
  *re = scale * (given * gain_re - *im * gain_im);
  *im = scale * (given * gain_im + *im * gain_re);
}

/* Keeps only the potential field's direction, and turns the field to the acute angle with it. */
LANE_FUNCTION void choose_acute_angle(const azimuth_job* job, int64_t x, int64_t y) {
  const magnetogram* map = &job->map;
  const lane along_x = lane_load(pixel_at(map, POTENTIAL_X, x, y));
  const lane along_y = lane_load(pixel_at(map, POTENTIAL_Y, x, y));
  const lane size = lane_sqrt(along_x * along_x + along_y * along_y) + REAL(1e-30);
  const lane direction[2] = {along_x / size, along_y / size};
  const lane field[2] = {lane_load(pixel_at(map, FIELD_X, x, y)),
                         lane_load(pixel_at(map, FIELD_Y, x, y))};
  const lane_mask turn =
      lane_less(field[0] * direction[0] + field[1] * direction[1], lane_splat(0));
  LANE_UNROLL
  for (int k = 0; k < 2; ++k) {
    lane_store(pixel_at(map, POTENTIAL_X + k, x, y), direction[k]);
    lane_store(pixel_at(map, FIELD_X + k, x, y), lane_select(turn, -field[k], field[k]));
  }
}

#endif
