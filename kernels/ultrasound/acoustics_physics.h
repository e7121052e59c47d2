/* A monopole's wave at a point, its place on the time grid, and what is read from the sum. */
#ifndef SONDE_ACOUSTICS_PHYSICS_H
#define SONDE_ACOUSTICS_PHYSICS_H

#include "core/lanes.h"
#include "ultrasound/job.h"

/* The fall of the amplitude with distance, at the centre frequency. */
LANE_FUNCTION lane spreading(const propagation* medium, lane distance, lane inverse) {
  const lane geometric = medium->line_sources ? lane_sqrt(inverse) : inverse;
  return medium->loss > 0.0F ? geometric * lane_exp(distance * -medium->loss) : geometric;
}

/* From a monopole to a point: the squared distance, and the part along the normal. */
typedef struct ray {
  lane squared, ahead;
} ray;

LANE_FUNCTION ray ray_to(const propagation* medium, const monopole* source, const lane point[3]) {
  const lane x = point[0] - source->position[0], y = point[1] - source->position[1],
             z = point[2] - source->position[2];
  ray path;
  path.squared = lane_max(x * x + y * y + z * z, lane_splat(medium->nearest_squared));
  path.ahead = x * source->normal[0] + y * source->normal[1] + z * source->normal[2];
  return path;
}

/* The amplitude at the ray's end, for a monopole of the given strength. */
LANE_FUNCTION lane arrival_amplitude(const propagation* medium, ray path, float strength,
                                     lane* distance) {
  lane inverse;
  lane_sqrt_and_inverse(path.squared, distance, &inverse);
  const lane zero = lane_splat(0.0F);
  /* A point in the aperture's plane stays in front of it, however that plane was rounded. */
  const lane sent = medium->soft_baffle ? lane_max(path.ahead, zero) * strength * inverse
                                        : lane_select(lane_less(path.ahead, lane_splat(-1e-4F)),
                                                      zero, lane_splat(strength));
  return sent * spreading(medium, *distance, inverse);
}

/* What holds for all arrivals from a group at a point. */
typedef struct arrival_bounds {
  lane nearest, farthest;
  lane first_bin; /* a whole number; the bins of a sum count from it */
} arrival_bounds;

LANE_FUNCTION arrival_bounds bound_arrivals(const propagation* medium, const emitter_group* group,
                                            const lane point[3]) {
  lane near = lane_splat(0.0F), far = near;
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const lane below = group->low[axis] - point[axis], above = point[axis] - group->high[axis];
    const lane outside = lane_max(lane_max(below, above), lane_splat(0.0F));
    const lane across = lane_min(below, above);
    near += outside * outside;
    far += across * across;
  }
  arrival_bounds bounds;
  bounds.nearest = lane_sqrt(lane_max(near, lane_splat(medium->nearest_squared)));
  bounds.farthest = lane_sqrt(lane_max(far, lane_splat(medium->nearest_squared)));
  bounds.first_bin =
      lane_floor(bounds.nearest * medium->bins_per_mm + group->earliest * medium->bins_per_us) -
      2.0F;
  return bounds;
}

/* The first of the four bins that an arrival is spread over, from 0 to width - 4. */
LANE_FUNCTION lane arrival_bin(const propagation* medium, const arrival_bounds* bounds,
                               int32_t width, lane distance, float delay, lane* fraction) {
  const lane place =
      distance * medium->bins_per_mm + (delay * medium->bins_per_us - (bounds->first_bin + 1.0F));
  const lane bin = lane_floor(place);
  *fraction = place - bin;
  return lane_clamp(bin, lane_splat(0.0F), lane_splat((float)(width - 4)));
}

/* The shares of the four bins add up to SPLINE_SUM times the amplitude. */
#define SPLINE_SUM 6.0F
LANE_FUNCTION void spline_shares(lane amplitude, lane fraction, lane shares[4]) {
  const lane rest = 1.0F - fraction;
  const lane late = amplitude * fraction, early = amplitude * rest;
  const lane cross = late * rest + amplitude;
  shares[0] = early * rest * rest;
  shares[1] = amplitude + (cross * rest) * 3.0F;
  shares[2] = amplitude + (cross * fraction) * 3.0F;
  shares[3] = late * fraction * fraction;
}

/* The least and the greatest path, as the sender defines it, from a group to a point. */
typedef struct path_range {
  lane least, greatest, inverse_length;
} path_range;

LANE_FUNCTION path_range bound_paths(const sender* from, const emitter_group* group,
                                     const arrival_bounds* bounds) {
  path_range range; /* path_per_us is never positive */
  range.least = bounds->nearest * from->path_per_mm + group->latest * from->path_per_us;
  range.greatest = bounds->farthest * from->path_per_mm + group->earliest * from->path_per_us;
  range.inverse_length = lane_reciprocal(range.greatest - range.least + 1e-3F);
  return range;
}

/* The part of an arrival that goes to the plane of the greatest path. */
LANE_FUNCTION lane far_share(const sender* from, const path_range* range, lane distance,
                             lane delay) {
  return (distance * from->path_per_mm + delay * from->path_per_us - range->least) *
         range->inverse_length;
}

/* The pulse after a path is `near` plus `beyond` times the step to the next node. */
LANE_FUNCTION const float* pulse_after(const pulse_table* table, float path, float* beyond) {
  const float place = fmaxf((path - table->first) * table->nodes_per_mm, 0.0F);
  const float node = fminf(floorf(place), (float)(table->nodes - 2));
  *beyond = fminf(place - node, 1.0F);
  return table->values + (int64_t)node * table->stride + PULSE_MARGIN;
}

/* ---- Reading a wave. It has WAVE_MARGIN zeros on both sides. ---- */

/* Half way from wave[0] to wave[1], by Lagrange's formula through eight samples. */
LANE_FUNCTION lane wave_midway(const float* wave) {
  return (lane_load(wave) + lane_load(wave + 1)) * (1225.0F / 2048.0F) -
         (lane_load(wave - 1) + lane_load(wave + 2)) * (245.0F / 2048.0F) +
         (lane_load(wave - 2) + lane_load(wave + 3)) * (49.0F / 2048.0F) -
         (lane_load(wave - 3) + lane_load(wave + 4)) * (5.0F / 2048.0F);
}

/* The top of the parabola through three sizes if the middle one is the largest, else that one. */
LANE_FUNCTION lane parabola_top(lane before, lane size, lane after) {
  const lane slope = after - before, bend = (size + size - before - after) * 8.0F;
  const lane_mask crest = lane_and(lane_less(before, size), lane_less_equal(after, size));
  return lane_select(crest, size + slope * (slope / lane_max(bend, lane_splat(1e-30F))), size);
}

/* The largest |p| from a quarter of a bin before wave[0] to three quarters after it. */
LANE_FUNCTION lane wave_crest(const float* wave) {
  const lane size = lane_abs(lane_load(wave)), after = lane_abs(wave_midway(wave));
  return lane_max(parabola_top(lane_abs(wave_midway(wave - 1)), size, after),
                  parabola_top(size, after, lane_abs(lane_load(wave + 1))));
}

LANE_FUNCTION float wave_snapshot(const pressure_job* job, const float* wave, wave_span span) {
  const int32_t at = job->snapshot_bin - span.first;
  if (at < -4 || at > span.count + 2)
    return 0.0F;
  float sum = 0.0F;
  LANE_UNROLL
  for (int i = -3; i <= 4; ++i) {
    float above = 1.0F, below = 1.0F;
    LANE_UNROLL
    for (int k = -3; k <= 4; ++k) {
      above *= k == i ? 1.0F : job->snapshot_fraction - (float)k;
      below *= k == i ? 1.0F : (float)(i - k);
    }
    sum += wave[at + i] * above * (1.0F / below);
  }
  return sum;
}

/* For a continuous wave, `wave` holds the bins: each is the amplitude of a delayed sine. */
LANE_FUNCTION void measure_continuous(const pressure_job* job, const float* wave, wave_span span,
                                      float measures[MEASURE_COUNT]) {
  const float radians_per_bin = (float)(2.0 * SONDE_PI / BINS_PER_PERIOD);
  float sine = 0.0F, cosine = 0.0F;
  for (int phase = 0; phase < BINS_PER_PERIOD; ++phase) {
    float sum = 0.0F;
    for (int32_t i = phase; i < span.count; i += BINS_PER_PERIOD)
      sum += wave[i];
    const int32_t age = (job->snapshot_bin - span.first - phase) % BINS_PER_PERIOD;
    const float angle = ((float)age + job->snapshot_fraction) * radians_per_bin;
    sine += sum * sinf(angle);
    cosine += sum * cosf(angle);
  }
  measures[MEASURE_PEAK] = sqrtf(sine * sine + cosine * cosine);
  measures[MEASURE_RMS] = measures[MEASURE_PEAK] * 0.70710678F;
  measures[MEASURE_PRESSURE] = sine;
}

/* Adds the gate's sample of an echo that was sent through `bin`, and received through all bins of
 * `received`. Those are followed by a vector of zeros. */
LANE_FUNCTION void add_gated(const gate_job* job, float sent, int32_t bin, const float* received,
                             wave_span span, lane sums[2]) {
  const int32_t tap = job->gate[0].centre + bin + span.first;
  const int32_t end = job->gate[0].taps - tap < span.count ? job->gate[0].taps - tap : span.count;
  for (int32_t i = tap < 0 ? -tap : 0; i < end; i += LANE_COUNT) {
    const lane both = lane_load(received + i) * sent;
    sums[0] += both * lane_load(job->gate[0].values + (PULSE_MARGIN + tap + i));
    sums[1] += both * lane_load(job->gate[1].values + (PULSE_MARGIN + tap + i));
  }
}

#endif
