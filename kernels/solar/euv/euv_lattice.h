/* EUV light on the walk through a lattice. Emissivities and absorbers are trilinear between the
 * samples, and are taken at the middle of each stretch (the midpoint rule). For a view along an
 * axis that is exactly the sum over the samples. */
#ifndef SONDE_EUV_LATTICE_H
#define SONDE_EUV_LATTICE_H

#include "solar/euv/euv_job.h"
#include "solar/rays/even_walk.h"

#define EUV_VALUE(name, index) (offsetof(sonde_euv_segment, name) + (size_t)(index) * sizeof(float))

/* The CPU finds several stretches before loading any of their cells, so that the cache misses
 * overlap. */
enum {
  STRETCHES = LANE_COUNT == 1 ? 1 : 8
};

/* Rays on their way through a brick, as crossing.h takes them. */
typedef struct euv_walker {
  ray_walk walk;
  even_walk even;
  found_stretch stretches[STRETCHES];
  lane lowest; /* negative once an unusable sample was met */
  /* The light and the absorbers' columns of this brick alone. Short sums lose less to rounding. */
  lane sums[MOST_SUMS];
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
  self->lowest = zero;
  LANE_UNROLL
  for (int k = 0; k < MOST_SUMS; ++k)
    self->sums[k] = zero;
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i)
    self->columns_in_front[i] =
        layout->absorber_group >= 0 ? walk_load_value(records, EUV_VALUE(columns, i)) : zero;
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
    found_stretch* stretch = &self->stretches[i];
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

typedef struct euv_stretch {
  lane length;
  const ray_course* course;
  const cell_point* middle;
  euv_walker* walker;
  const lane* whole_node; /* if it is known already; else NULL */
} euv_stretch;

LANE_FUNCTION void load_group(euv_stretch* stretch, int groups, int group, lane values[4]) {
  if (stretch->whole_node) {
    for (int k = 0; k < 4; ++k)
      values[k] = stretch->whole_node[4 * group + k];
    return;
  }
  group_at(stretch->course, groups, group, stretch->middle, values);
  if (group == 0)
    note_unusable(stretch->walker, values[0], stretch->length);
}

LANE_FUNCTION lane receding_speed(const euv_optics* optics, const euv_stretch* stretch,
                                  const lane vector[3]) {
  (void)stretch;
  return optics->away[0] * vector[0] + optics->away[1] * vector[1] + optics->away[2] * vector[2];
}

#include "solar/euv/euv_physics.h"

LANE_FUNCTION void cross_cell_of_singles(const ray_course* course, const found_stretch* found,
                                         euv_walker* self) {
  const lane length = found->length, emissivity = single_value_at(course, &found->middle);
  note_unusable(self, emissivity, length);
  self->sums[0] += emissivity * length;
}

LANE_FUNCTION void cross_cell_of_groups(const ray_course* course, const euv_optics* optics,
                                        found_stretch* found, euv_walker* self) {
  found->middle.node *= optics->layout.groups;
  euv_stretch stretch = {found->length, course, &found->middle, self, NULL};
  add_emission(optics, &stretch, self->columns_in_front, self->sums);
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
  self->sums[0] = lane_select(lane_less(self->lowest, lane_splat(REAL(0))), lane_splat(REAL(NAN)),
                              self->sums[0]);
  LANE_UNROLL
  for (int c = 0; c < SONDE_EUV_MOST_CHANNELS; ++c)
    if (c < layout->channels)
      add_to_records(records, EUV_VALUE(intensity, c), self->sums[c]);
  LANE_UNROLL
  for (int i = 0; i < 2; ++i)
    if (layout->moment_group >= 0)
      add_to_records(records, EUV_VALUE(moments, i), self->sums[TEMPERATURE_SUM + i]);
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i)
    if (layout->absorber_group >= 0)
      add_to_records(records, EUV_VALUE(columns, i), self->sums[FIRST_COLUMN + i]);
}

typedef euv_optics stage_optics;
typedef euv_walker stage_walker;
#include "solar/rays/crossing.h"

#endif
