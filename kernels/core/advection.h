/* Following a velocity field, forwards or back, in single precision. */
#ifndef SONDE_CORE_ADVECTION_H
#define SONDE_CORE_ADVECTION_H

#include "core/flow_field.h"
#include "core/lane_space.h"

/* -1 for an empty voxel. */
LANE_FUNCTION lane_int voxel_number(const flow_field* field, lane_int voxel) {
#ifdef __CUDACC__
  return field->numbers[voxel];
#else
  return (lane_int)lane_gather((const real*)(const void*)field->numbers, voxel);
#endif
}

LANE_FUNCTION lane_mask is_listed(lane_int number) {
  return lane_greater_equal(lane_from_int(number), lane_splat(0));
}

LANE_FUNCTION vector gather_vector(const real* packed, lane_int number) {
  const lane_int first = number + number + number;
  return vector_of(lane_gather(packed, first), lane_gather(packed + 1, first),
                   lane_gather(packed + 2, first));
}

typedef struct flow_reading {
  vector value;     /* 0 outside the flow */
  lane_mask inside; /* within a voxel's spacing of one of its voxels */
  lane_int nearest; /* the number of that voxel; 0 outside */
  lane cover;       /* 1 among the flow's voxels, and 0.5 half a spacing beyond them */
  lane weight;      /* their interpolated one */
} flow_reading;

/* Interpolates packed vectors between the flow's voxels alone, so that a wall does not brake what
 * passes it and an inlet lets it out. `share` of the value comes from `later`. */
LANE_RARE_FUNCTION flow_reading read_flow(const flow_field* field, vector place,
                                          const real* earlier, const real* later, real share) {
  const lane zero = lane_splat(0), along[3] = {place.x, place.y, place.z};
  lane beyond[3], total = zero, strongest = zero;
  lane_int corner = lane_int_splat(0);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const int last = field->size[axis] > 1 ? field->size[axis] - 2 : 0;
    const lane within = lane_clamp(along[axis], zero, lane_splat((real)last));
    beyond[axis] = within - lane_floor(within);
    corner += lane_to_int(within) * field->stride[axis];
  }
  flow_reading read = {zero_vector(), lane_less(zero, zero), lane_int_splat(0), zero, zero};
  LANE_KEEP_LOOP
  for (int c = 0; c < 8; ++c) {
    lane weight = (c & 1 ? beyond[0] : REAL(1) - beyond[0]) *
                  (c & 2 ? beyond[1] : REAL(1) - beyond[1]) *
                  (c & 4 ? beyond[2] : REAL(1) - beyond[2]);
    if (!lane_any(lane_greater(weight, zero)))
      continue;
    lane_int number =
        voxel_number(field, corner + ((c & 1) * field->stride[0] + (c >> 1 & 1) * field->stride[1] +
                                      (c >> 2) * field->stride[2]));
    weight = lane_select(is_listed(number), weight, zero);
    number = lane_int_select(is_listed(number), number, lane_int_splat(0));
    read.nearest = lane_int_select(lane_greater(weight, strongest), number, read.nearest);
    strongest = lane_max(strongest, weight);
    read.cover += weight;
    if (field->weights)
      weight *= lane_gather(field->weights, number);
    total += weight;
    read.value =
        plus_scaled(read.value, (REAL(1) - share) * weight, gather_vector(earlier, number));
    if (share > 0)
      read.value = plus_scaled(read.value, share * weight, gather_vector(later, number));
  }
  const lane least = lane_splat(REAL(1e-3));
  read.inside = lane_greater(read.cover, least);
  read.weight = total / lane_max(read.cover, least);
  read.value =
      scaled(lane_select(read.inside, REAL(1) / lane_max(total, lane_splat(REAL(1e-30))), zero),
             read.value);
  return read;
}

LANE_FUNCTION flow_reading read_velocity(const flow_field* field, vector place, flow_instant when) {
  const int64_t frame = 3 * (int64_t)field->count;
  return read_flow(field, place, field->velocity + when.earlier * frame,
                   field->velocity + when.later * frame, when.share);
}

/* A point on its way, and the velocity there. */
typedef struct tracer {
  vector place;
  flow_reading velocity;
} tracer;

LANE_FUNCTION tracer tracer_at(const flow_field* field, vector place, flow_instant when) {
  const tracer made = {place, read_velocity(field, place, when)};
  return made;
}

/* One step of the classical Runge-Kutta method, or a short one of the midpoint rule, through
 * `middle` to `end`. The duration is negative for a step back in time. A tracer that leaves the
 * flow on the way goes straight on. */
LANE_FUNCTION tracer advected(const flow_field* field, tracer from, real duration,
                              flow_instant middle, flow_instant end) {
  vector slope = from.velocity.value, change = zero_vector();
  const bool is_short = fabs((double)duration) <= field->short_step;
  const int stages = is_short ? 2 : 4;
  LANE_KEEP_LOOP
  for (int stage = 1; stage < stages; ++stage) {
    const lane ahead = lane_splat(stage < 3 ? REAL(0.5) * duration : duration);
    const flow_reading read =
        read_velocity(field, plus_scaled(from.place, ahead, slope), stage < 3 ? middle : end);
    slope = vector_select(read.inside, read.value, slope);
    change = plus_scaled(change,
                         lane_splat(is_short    ? REAL(1)
                                    : stage < 3 ? REAL(1.0 / 3)
                                                : REAL(1.0 / 6)),
                         minus(slope, from.velocity.value));
  }
  return tracer_at(
      field, plus_scaled(from.place, lane_splat(duration), plus(from.velocity.value, change)), end);
}

/* The last place in the flow, on the line from one inside it to one outside. */
LANE_FUNCTION vector edge_between(const flow_field* field, vector inside, vector outside) {
  LANE_KEEP_LOOP
  for (int halving = 0; halving < 5; ++halving) {
    const vector middle = scaled(lane_splat(REAL(0.5)), plus(inside, outside));
    const lane_mask is_in = read_flow(field, middle, field->velocity, NULL, 0).inside;
    inside = vector_select(is_in, middle, inside);
    outside = vector_select(is_in, outside, middle);
  }
  return inside;
}

/* Whether the flow ends a little way upstream. Beside a wall it does not. */
LANE_FUNCTION lane_mask is_at_inlet(const flow_field* field, tracer t) {
  const lane zero = lane_splat(0);
  const vector v = vector_of(field->size[0] > 1 ? t.velocity.value.x : zero,
                             field->size[1] > 1 ? t.velocity.value.y : zero,
                             field->size[2] > 1 ? t.velocity.value.z : zero);
  const lane back = REAL(-2.5) / lane_sqrt(dot(v, v) + REAL(1e-30));
  return lane_not(read_flow(field, plus_scaled(t.place, back, v), field->velocity, NULL, 0).inside);
}

/* The cubic between two tracers: at s from 0 to 1 it is the sum of terms[n] s^n. */
typedef struct flow_path {
  vector terms[4];
} flow_path;

LANE_FUNCTION flow_path path_between(tracer start, tracer end, real duration) {
  const vector first = scaled(lane_splat(duration), start.velocity.value);
  const vector last = scaled(lane_splat(duration), end.velocity.value);
  const vector gain = minus(minus(end.place, start.place), first), turn = minus(last, first);
  const vector cubic = plus_scaled(turn, lane_splat(-2), gain);
  const flow_path path = {{start.place, first, minus(gain, cubic), cubic}};
  return path;
}

LANE_FUNCTION vector place_on(const flow_path* path, real s) {
  vector place = path->terms[3];
  LANE_UNROLL
  for (int n = 2; n >= 0; --n)
    place = plus_scaled(path->terms[n], lane_splat(s), place);
  return place;
}

#endif
