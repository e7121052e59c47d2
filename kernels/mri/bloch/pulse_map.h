/* A whole pulse as one affine map of a spin's magnetisation, with its relaxation, its off-resonance
 * and its place in the slice. */
#ifndef SONDE_BLOCH_PULSE_MAP_H
#define SONDE_BLOCH_PULSE_MAP_H

#include "mri/bloch/bloch_physics.h"

/* What has become of the three unit vectors and of zero. */
typedef struct pulse_images {
  vector of[4];
} pulse_images;

/* The rotations of `block` steps are joined into one, and the relaxation is split around that. */
LANE_FUNCTION pulse_images turned_in_blocks(const spin* s, const bloch_run* run, const real* steps,
                                            int block, pulse_images images) {
  const steady_field field = steady_field_of(s, steps);
  const real half_step = REAL(0.5) * steps[STEP_DURATION];
  decay half_block = decay_over(s, (real)block * half_step);
  for (int left = run->count; left > 0; left -= block) {
    if (left < block) {
      block = left;
      half_block = decay_over(s, (real)block * half_step);
    }
    rotation joined = {zero_vector(), lane_splat(1)};
    if (run->action == BLOCH_STEADY_DRIVE)
      for (int n = 0; n < block; ++n, steps += STEP_NUMBERS)
        joined = followed_by(joined, steady_rotation(&field, steps));
    else
      for (int n = 0; n < block; ++n, steps += STEP_NUMBERS)
        joined = followed_by(joined, rotation_by(field_of(s, steps)));
    joined = normalized(joined);
    LANE_UNROLL
    for (int i = 0; i < 4; ++i)
      images.of[i] = rotated_and_relaxed(images.of[i], joined, half_block);
  }
  return images;
}

LANE_FUNCTION pulse_images images_select(lane_mask condition, pulse_images yes, pulse_images no) {
  LANE_UNROLL
  for (int i = 0; i < 4; ++i)
    yes.of[i] = vector_select(condition, yes.of[i], no.of[i]);
  return yes;
}

/* Each spin takes the cheapest way that is good enough for it: blocks, single steps or the series.
 */
LANE_FUNCTION pulse_images driven(spin s, const bloch_run* run, const real* steps,
                                  const pulse_images before) {
  const real duration = steps[STEP_DURATION], longest_block = REAL(0.032); /* ms */
  const int longest = duration * 32 > longest_block ? (int)(longest_block / duration) : 32;
  pulse_images after = before;
  lane_mask left = lane_less(lane_splat(0), lane_splat(1));
  LANE_KEEP_LOOP
  for (int block = longest > 1 ? longest : 1; block > 0; block = block > 1 ? 1 : 0) {
    /* A pulse has few blocks, so each may err ten times as much as a step. */
    bloch_run joined = *run;
    joined.largest_flip *= block;
    const lane_mask too_coarse =
        spin_needs_series(&s, &joined, block > 1 ? REAL(0.1) * (real)block * duration : duration);
    const lane_mask takes = lane_and(left, lane_not(too_coarse));
    if (lane_any(takes))
      after = images_select(takes, turned_in_blocks(&s, run, steps, block, before), after);
    left = lane_and(left, too_coarse);
  }
  if (!lane_any(left))
    return after;
  pulse_images exact = before;
  LANE_KEEP_LOOP
  for (int i = 0; i < 4; ++i) {
    s.m = exact.of[0];
    for (int n = 0; n < run->count; ++n)
      s.m = evolved(&s, steps + n * STEP_NUMBERS);
    const pulse_images rolled = {{exact.of[1], exact.of[2], exact.of[3], s.m}};
    exact = rolled;
  }
  return images_select(left, exact, after);
}

/* Of the runs from `run` to the next BLOCH_PULSE. `all_steps` are the program's. */
LANE_RARE_FUNCTION affine_map map_of_pulse(spin s, const bloch_run* run, const real* all_steps) {
  const lane zero = lane_splat(0), one = lane_splat(1);
  pulse_images images = {{vector_of(one, zero, zero), vector_of(zero, one, zero),
                          vector_of(zero, zero, one), zero_vector()}};
  for (; run->action != BLOCH_PULSE; ++run) {
    const real* steps = all_steps + run->first_step * STEP_NUMBERS;
    if (run->action != BLOCH_PRECESS) {
      images = driven(s, run, steps, images);
      continue;
    }
    LANE_UNROLL
    for (int i = 0; i < 4; ++i) {
      s.m = images.of[i];
      spin_precess(&s, steps);
      images.of[i] = s.m;
    }
  }
  const affine_map map = {minus(images.of[0], images.of[3]), minus(images.of[1], images.of[3]),
                          minus(images.of[2], images.of[3]), images.of[3]};
  return map;
}

/* x + i y times a complex factor. */
LANE_FUNCTION vector times_phasor(vector m, lane re, lane im) {
  return vector_of(re * m.x - im * m.y, im * m.x + re * m.y, m.z);
}

/* The map that first multiplies x + i y by a complex factor. */
LANE_FUNCTION affine_map after_phasor(affine_map map, lane re, lane im) {
  const affine_map both = {plus_scaled(scaled(re, map.x), im, map.y),
                           plus_scaled(scaled(re, map.y), -im, map.x), map.z, map.offset};
  return both;
}

/* The map of the same pulse, with its RF multiplied by cosine + i sine. */
LANE_FUNCTION affine_map phase_shifted(affine_map map, lane cosine, lane sine) {
  map = after_phasor(map, cosine, -sine);
  const affine_map shifted = {times_phasor(map.x, cosine, sine), times_phasor(map.y, cosine, sine),
                              times_phasor(map.z, cosine, sine),
                              times_phasor(map.offset, cosine, sine)};
  return shifted;
}

/* A step of BLOCH_PULSE. */
LANE_FUNCTION vector after_pulse(vector m, const affine_map* map, const real* step) {
  const lane cosine = lane_splat(step[STEP_RF]), sine = lane_splat(step[STEP_RF + 1]);
  return times_phasor(plus(map->offset, linear_part(map, times_phasor(m, cosine, -sine))), cosine,
                      sine);
}

#endif
