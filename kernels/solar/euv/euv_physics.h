/* Optically thin emission along a ray: I = integral of emissivity exp(-tau) ds. Emissivities and
 * absorbers are trilinear between the samples, and are taken at the middle of each stretch (the
 * midpoint rule). For a view along an axis that is exactly the sum over the samples. */
#ifndef SONDE_EUV_PHYSICS_H
#define SONDE_EUV_PHYSICS_H

#include "solar/euv/euv_job.h"
#include "solar/rays/even_walk.h"

#define EUV_VALUE(name, index) (offsetof(sonde_euv_segment, name) + (size_t)(index) * sizeof(float))

/* The CPU finds several stretches before loading any of their cells, so that the cache misses
 * overlap. */
enum {
  STRETCHES = LANE_COUNT == 1 ? 1 : 8
};

typedef struct euv_stretch {
  cell_point middle;
  lane length;
} euv_stretch;

/* Rays on their way through a brick, as crossing.h takes them. */
typedef struct euv_walker {
  ray_walk walk;
  even_walk even;
  euv_stretch stretches[STRETCHES];
  lane lowest; /* negative once an unusable sample was met */
  /* The light and the absorbers' columns of this brick alone. Short sums lose less to rounding. */
  lane intensity[SONDE_EUV_MOST_CHANNELS], moments[2], columns[ABSORBERS];
  lane columns_in_front[ABSORBERS];
} euv_walker;

/* Whether the DDA of even_walk.h is used. A GPU reads the course's table at next to no cost, and
 * would rather save the registers. */
LANE_FUNCTION bool walks_evenly(const ray_course* course) { return LANE_COUNT > 1 && course->even; }

/* False if none of the rays has anything to do here. */
LANE_FUNCTION bool enter_brick(const ray_course* course, const euv_optics* optics,
                               const record_run* records, euv_walker* self) {
  const euv_layout* layout = &optics->layout;
  const ray_segments segments = walk_load_segments(course, records);
  walk_clip(course, &segments, &self->walk);
  if (!lane_any(self->walk.active))
    return false;
  lane fractions[3];
  walk_start(course, &self->walk, fractions);
  if (walks_evenly(course))
    even_start(course, fractions, &self->walk, &self->even);
  const lane zero = lane_splat(REAL(0));
  self->lowest = self->moments[0] = self->moments[1] = zero;
  LANE_UNROLL
  for (int c = 0; c < SONDE_EUV_MOST_CHANNELS; ++c)
    self->intensity[c] = zero;
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i) {
    self->columns[i] = zero;
    self->columns_in_front[i] =
        layout->absorber_group >= 0 ? walk_load_value(records, EUV_VALUE(columns, i)) : zero;
  }
  return true;
}

LANE_FUNCTION lane single_value_at(const ray_course* course, const cell_point* point) {
  const float* const edges[4] = {course->nodes, course->nodes + walk_edge_shift(course, 1),
                                 course->nodes + walk_edge_shift(course, 2),
                                 course->nodes + walk_edge_shift(course, 3)};
  lane ends[4][2], weights[4], sums[2];
  lane_gather_pairs_at(edges, &point->node, ends);
  walk_edge_weights(point->fractions, weights);
  LANE_UNROLL
  for (int k = 0; k < 2; ++k)
    sums[k] = weights[0] * ends[0][k] + weights[1] * ends[1][k] + weights[2] * ends[2][k] +
              weights[3] * ends[3][k];
  return (REAL(1) - point->fractions[0]) * sums[0] + point->fractions[0] * sums[1];
}

/* The length of a stretch, less what is absorbed of its light in front of it and within it. */
LANE_FUNCTION lane visible_length(const euv_optics* optics, int channel, const euv_walker* self,
                                  const lane absorbers[4], lane length) {
  if (optics->layout.absorber_group < 0)
    return length;
  lane in_front = lane_splat(REAL(0)), thickness = lane_splat(REAL(1e-20));
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i) {
    in_front += optics->sections[channel][i] * (self->columns_in_front[i] + self->columns[i]);
    thickness += optics->sections[channel][i] * absorbers[i] * length;
  }
  return length * (lane_exp(-in_front) * (-lane_expm1(-thickness) / thickness));
}

/* Runs the DDA for the next STRETCHES cells, and stores their stretches. */
LANE_FUNCTION void find_stretches(const ray_course* course, euv_walker* self) {
  ray_walk* walk = &self->walk;
  if (walks_evenly(course)) {
    LANE_KEEP_LOOP
    for (int i = 0; i < STRETCHES; ++i)
      self->stretches[i].length =
          even_stretch(course, walk, &self->even, &self->stretches[i].middle);
    return;
  }
  LANE_KEEP_LOOP
  for (int i = 0; i < STRETCHES; ++i) {
    euv_stretch* stretch = &self->stretches[i];
    const lane end = walk_next_distance(walk);
    walk_fractions(walk, REAL(0.5) * (walk->distance + end), stretch->middle.fractions);
    stretch->middle.node = walk_first_node(walk);
    stretch->length = end - walk->distance;
    walk_advance(course, end, walk);
  }
}

/* Notes an unusable sample, except in a stretch of no length: that may touch a sample which its ray
 * does not, as in a lane that is done. */
LANE_FUNCTION void note_unusable(euv_walker* self, lane first_value, lane length) {
  self->lowest = lane_select(lane_greater(length, lane_splat(REAL(0))),
                             lane_min(self->lowest, first_value), self->lowest);
}

LANE_FUNCTION void cross_cell_of_singles(const ray_course* course, const euv_stretch* stretch,
                                         euv_walker* self) {
  const lane length = stretch->length, emissivity = single_value_at(course, &stretch->middle);
  note_unusable(self, emissivity, length);
  self->intensity[0] += emissivity * length;
}

LANE_FUNCTION void cross_cell_of_groups(const ray_course* course, const euv_optics* optics,
                                        euv_stretch* stretch, euv_walker* self) {
  const euv_layout* layout = &optics->layout;
  stretch->middle.node *= layout->groups;
  const lane zero = lane_splat(REAL(0)), length = stretch->length;
  lane absorbers[4] = {zero, zero, zero, zero}, values[4];
  if (layout->absorber_group >= 0)
    group_at(course, layout->groups, layout->absorber_group, &stretch->middle, absorbers);
  LANE_UNROLL
  for (int first = 0; first < SONDE_EUV_MOST_CHANNELS; first += 4) {
    if (first >= layout->channels)
      break;
    group_at(course, layout->groups, first / 4, &stretch->middle, values);
    if (first == 0)
      note_unusable(self, values[0], length);
    LANE_UNROLL
    for (int i = 0; i < 4; ++i)
      if (first + i < layout->channels)
        self->intensity[first + i] +=
            values[i] * visible_length(optics, first + i, self, absorbers, length);
  }
  if (layout->moment_group >= 0) {
    group_at(course, layout->groups, layout->moment_group, &stretch->middle, values);
    const lane visible = visible_length(optics, WEIGHTING_CHANNEL, self, absorbers, length);
    self->moments[0] += visible * values[0];
    self->moments[1] += visible * (optics->away[0] * values[1] + optics->away[1] * values[2] +
                                   optics->away[2] * values[3]);
  }
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i)
    self->columns[i] += absorbers[i] * length;
}

LANE_FUNCTION void cross_cells(const ray_course* course, const euv_optics* optics,
                               euv_walker* const* walkers, int count) {
  for (int i = 0; i < count; ++i) {
    find_stretches(course, walkers[i]);
    for (int k = 0; k < STRETCHES; k += 2)
      walk_prefetch(course, &walkers[i]->stretches[k].middle.node);
  }
  for (int i = 0; i < count; ++i) {
    if (optics->layout.groups == 0) {
      LANE_KEEP_LOOP
      for (int k = 0; k < STRETCHES; ++k)
        cross_cell_of_singles(course, &walkers[i]->stretches[k], walkers[i]);
    } else {
      LANE_KEEP_LOOP
      for (int k = 0; k < STRETCHES; ++k)
        cross_cell_of_groups(course, optics, &walkers[i]->stretches[k], walkers[i]);
    }
  }
}

LANE_FUNCTION bool next_cell(const ray_course* course, const euv_optics* optics, euv_walker* self) {
  (void)course, (void)optics;
  return lane_any(self->walk.active);
}

LANE_FUNCTION void add_to_records(const record_run* records, size_t offset, lane value) {
  walk_store_value(records, offset, walk_load_value(records, offset) + value);
}

LANE_FUNCTION void leave_brick(const euv_optics* optics, euv_walker* self,
                               const record_run* records) {
  const euv_layout* layout = &optics->layout;
  self->intensity[0] = lane_select(lane_less(self->lowest, lane_splat(REAL(0))),
                                   lane_splat(REAL(NAN)), self->intensity[0]);
  LANE_UNROLL
  for (int c = 0; c < SONDE_EUV_MOST_CHANNELS; ++c)
    if (c < layout->channels)
      add_to_records(records, EUV_VALUE(intensity, c), self->intensity[c]);
  LANE_UNROLL
  for (int i = 0; i < 2; ++i)
    if (layout->moment_group >= 0)
      add_to_records(records, EUV_VALUE(moments, i), self->moments[i]);
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i)
    if (layout->absorber_group >= 0)
      add_to_records(records, EUV_VALUE(columns, i), self->columns[i]);
}

typedef euv_optics stage_optics;
typedef euv_walker stage_walker;
#include "solar/rays/crossing.h"

#endif
