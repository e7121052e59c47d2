/* The sums of colour Doppler, at a lane of pixels that starts at `x` in a row. */
#ifndef SONDE_ACOUSTICS_COLOR_PHYSICS_H
#define SONDE_ACOUSTICS_COLOR_PHYSICS_H

#include "core/lane_complex.h"
#include "ultrasound/color_job.h"

/* In their order. The smoothing goes from `maps` to `sums`, back, and there again. */
enum color_step {
  STEP_FILTER,
  STEP_DEPTH_LAG,
  STEP_SMOOTH_X,
  STEP_SMOOTH_Y,
  STEP_SMOOTH_Z,
  STEP_COUNT
};

LANE_FUNCTION float* samples_at(const color_job* job, int64_t row, int64_t x) {
  const int64_t group = row * job->groups_in_row + x / PIXEL_GROUP;
  return job->samples + group * (2 * job->pulses + 1) * PIXEL_GROUP + x % PIXEL_GROUP;
}

LANE_FUNCTION lane_complex pulse_of(const float* samples, int64_t pulse) {
  return complex_of(lane_load(samples + 2 * pulse * PIXEL_GROUP),
                    lane_load(samples + (2 * pulse + 1) * PIXEL_GROUP));
}

LANE_FUNCTION int64_t place_in_maps(const color_job* job, int map, int64_t row, int64_t x) {
  return (map * job->size[1] * job->size[2] + row) * job->row_length + job->reach[0] + x;
}

/* Adds a conj(b). */
LANE_FUNCTION void add_lag(lane_complex* sum, lane_complex a, lane_complex b) {
  sum->re += a.re * b.re + a.im * b.im;
  sum->im += a.im * b.re - a.re * b.im;
}

LANE_FUNCTION void find_covariance(const color_job* job, int64_t part, int64_t m, int64_t n) {
  const lane zero = lane_splat(0.0F);
  lane_complex plain = {zero, zero}, weighted = {zero, zero};
  const int64_t rows = job->size[1] * job->size[2];
  for (int64_t row = part * job->row_step; row < rows; row += COVARIANCE_PARTS * job->row_step)
    for (int64_t x = 0; x < job->size[0]; x += LANE_COUNT) {
      const float* samples = samples_at(job, row, x);
      const lane_complex product =
          complex_product(pulse_of(samples, m), complex_conjugate(pulse_of(samples, n)));
      const lane power = lane_load(samples + 2 * (int64_t)job->pulses * PIXEL_GROUP);
      plain = complex_of(plain.re + product.re, plain.im + product.im);
      weighted = complex_of(weighted.re + power * product.re, weighted.im + power * product.im);
    }
  const covariance_entry entry = {{lane_sum(plain.re), lane_sum(plain.im)},
                                  {lane_sum(weighted.re), lane_sum(weighted.im)}};
  job->covariance[(part * job->pulses + m) * job->pulses + n] = entry;
}

/* Takes a component out of the samples, and gives its power. */
LANE_FUNCTION lane remove_component(const color_job* job, const float* component, float* samples) {
  lane_complex amount = {lane_splat(0.0F), lane_splat(0.0F)};
  for (int64_t n = 0; n < job->pulses; ++n)
    add_lag(&amount, pulse_of(samples, n),
            complex_of(lane_splat(component[2 * n]), lane_splat(component[2 * n + 1])));
  for (int64_t n = 0; n < job->pulses; ++n) {
    const lane_complex value = pulse_of(samples, n);
    const lane_complex part = complex_product(
        amount, complex_of(lane_splat(component[2 * n]), lane_splat(component[2 * n + 1])));
    lane_store(samples + 2 * n * PIXEL_GROUP, value.re - part.re);
    lane_store(samples + (2 * n + 1) * PIXEL_GROUP, value.im - part.im);
  }
  return complex_dot(amount, amount);
}

/* Kasai and others, "Real-Time Two-Dimensional Blood Flow Imaging Using an Autocorrelation
 * Technique". */
LANE_FUNCTION void filter_and_correlate(const color_job* job, int64_t row, int64_t x) {
  const lane zero = lane_splat(0.0F);
  float* samples = samples_at(job, row, x);
  lane removed = zero;
  for (int64_t k = 0; k < job->rank; ++k)
    removed += remove_component(job, job->basis + 2 * k * job->pulses, samples);
  lane_complex before = pulse_of(samples, 0), lag = {zero, zero};
  lane power = complex_dot(before, before);
  for (int64_t n = 1; n < job->pulses; ++n) {
    const lane_complex value = pulse_of(samples, n);
    add_lag(&lag, value, before);
    power += complex_dot(value, value);
    before = value;
  }
  const float each = 1.0F / (float)job->pulses, each_lag = 1.0F / (float)(job->pulses - 1);
  lane_store(job->maps + place_in_maps(job, MAP_POWER, row, x), power * each);
  lane_store(job->maps + place_in_maps(job, MAP_REMOVED, row, x), removed * each);
  lane_store(job->maps + place_in_maps(job, MAP_LAG_RE, row, x), lag.re * each_lag);
  lane_store(job->maps + place_in_maps(job, MAP_LAG_IM, row, x), lag.im * each_lag);
}

LANE_FUNCTION void correlate_in_depth(const color_job* job, int64_t row, int64_t x) {
  if (row < job->size[1])
    return;
  const float *samples = samples_at(job, row, x), *above = samples_at(job, row - job->size[1], x);
  lane_complex lag = {lane_splat(0.0F), lane_splat(0.0F)};
  for (int64_t n = 0; n < job->pulses; ++n)
    add_lag(&lag, pulse_of(samples, n), pulse_of(above, n));
  const float each = 1.0F / (float)job->pulses;
  lane_store(job->maps + place_in_maps(job, MAP_DEPTH_RE, row, x), lag.re * each);
  lane_store(job->maps + place_in_maps(job, MAP_DEPTH_IM, row, x), lag.im * each);
}

/* Along x the margins hold zeros; along the other axes the window is cut. */
LANE_FUNCTION void smooth(const color_job* job, int axis, int64_t row, int64_t x) {
  const float* from = axis == 1 ? job->sums : job->maps;
  float* to = axis == 1 ? job->maps : job->sums;
  const int64_t reach = job->reach[axis],
                index = axis == 1 ? row % job->size[1] : row / job->size[1];
  const int64_t stride = axis == 0 ? 1 : job->row_length * (axis == 1 ? 1 : job->size[1]);
  const int64_t first = axis == 0 || index > reach ? -reach : -index;
  const int64_t last =
      axis == 0 || index + reach < job->size[axis] ? reach : job->size[axis] - 1 - index;
  lane sums[MAP_COUNT];
  for (int map = 0; map < MAP_COUNT; ++map)
    sums[map] = lane_splat(0.0F);
  for (int64_t offset = first; offset <= last; ++offset) {
    const float weight = job->windows[axis][offset < 0 ? -offset : offset];
    LANE_UNROLL
    for (int map = 0; map < MAP_COUNT; ++map)
      sums[map] += weight * lane_load(from + place_in_maps(job, map, row, x) + offset * stride);
  }
  for (int map = 0; map < MAP_COUNT; ++map)
    lane_store(to + place_in_maps(job, map, row, x), sums[map]);
}

LANE_FUNCTION void take_color_step(const color_job* job, int step, int64_t row, int64_t x) {
  if (step == STEP_FILTER)
    filter_and_correlate(job, row, x);
  else if (step == STEP_DEPTH_LAG)
    correlate_in_depth(job, row, x);
  else
    smooth(job, step - STEP_SMOOTH_X, row, x);
}

#endif
