/* Thin emission along a ray: I = integral of emissivity exp(-tau) ds. Emissivities and absorbers
 * are trilinear between the samples, and are taken at the middle of each cell's stretch. Along an
 * axis that is exactly the sum over the samples. */
#ifndef SONDE_TRANSFER_EUV_PHYSICS_H
#define SONDE_TRANSFER_EUV_PHYSICS_H

#include "transfer/euv_job.h"
#include "transfer/walk.h"

#define EUV_VALUE(name, index) (offsetof(sonde_euv_segment, name) + (size_t)(index) * sizeof(float))

/* Rays on their way through a brick. After enter_brick(), they cross each cell by cross_cell_*()
 * and next_cell(), until none is active; then comes leave_brick(). */
typedef struct euv_walker {
  ray_walk walk;
  lane end;    /* of the stretch in this cell */
  lane lowest; /* negative once an unusable sample was met */
  /* Gathered in this brick alone, which keeps the sums short. */
  lane intensity[SONDE_EUV_MOST_CHANNELS], moments[2], columns[ABSORBERS];
  lane columns_in_front[ABSORBERS];
} euv_walker;

/* False if none of the rays has anything to do here. */
LANE_FUNCTION bool enter_brick(const ray_course* course, const euv_layout* layout,
                               const record_run* records, euv_walker* self) {
  const ray_segments segments = walk_load_segments(course, records);
  walk_clip(course, &segments, &self->walk);
  if (!lane_any(self->walk.active))
    return false;
  lane fractions[3];
  walk_start(course, &self->walk, fractions);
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

/* A point in a cell. */
typedef struct cell_point {
  lane_int node;
  lane x, edge_weights[4];
} cell_point;

LANE_FUNCTION lane single_value_at(const ray_course* course, const cell_point* point) {
  lane sums[2] = {lane_splat(REAL(0)), lane_splat(REAL(0))};
  LANE_UNROLL
  for (int edge = 0; edge < 4; ++edge) {
    lane ends[2];
    lane_gather_pair(course->nodes + walk_edge_shift(course, edge), point->node, ends);
    sums[0] += point->edge_weights[edge] * ends[0];
    sums[1] += point->edge_weights[edge] * ends[1];
  }
  return (REAL(1) - point->x) * sums[0] + point->x * sums[1];
}

LANE_FUNCTION void group_at(const ray_course* course, int groups, int group,
                            const cell_point* point, lane values[4]) {
  const lane_int first_quad = point->node * groups;
  values[0] = values[1] = values[2] = values[3] = lane_splat(REAL(0));
  LANE_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    const int64_t shift = walk_edge_shift(course, corner >> 1) + (corner & 1);
    const lane weight =
        point->edge_weights[corner >> 1] * (corner & 1 ? point->x : REAL(1) - point->x);
    lane quad[4];
    lane_gather_quad(course->nodes + 4 * (shift * groups + group), first_quad, quad);
    LANE_UNROLL
    for (int i = 0; i < 4; ++i)
      values[i] += weight * quad[i];
  }
}

/* The length of a stretch, less what is absorbed of its light in front of it and within it. */
LANE_FUNCTION lane visible_length(const euv_optics* optics, int band, const euv_walker* self,
                                  const lane absorbers[4], lane length) {
  if (optics->layout.absorber_group < 0)
    return length;
  lane in_front = lane_splat(REAL(0)), thickness = lane_splat(REAL(1e-20));
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i) {
    in_front += optics->sections[band][i] * (self->columns_in_front[i] + self->columns[i]);
    thickness += optics->sections[band][i] * absorbers[i] * length;
  }
  return length * (lane_exp(-in_front) * (-lane_expm1(-thickness) / thickness));
}

/* Also moves `end` to where the ray leaves its cell. */
LANE_FUNCTION cell_point middle_of_stretch(euv_walker* self) {
  lane fractions[3];
  self->end = walk_next_distance(&self->walk);
  walk_fractions(&self->walk, REAL(0.5) * (self->walk.distance + self->end), fractions);
  cell_point point;
  point.node = walk_first_node(&self->walk);
  point.x = fractions[0];
  walk_edge_weights(fractions, point.edge_weights);
  return point;
}

/* A stretch of no length, as in a lane that is done, may touch a sample that its ray does not. */
LANE_FUNCTION void note_unusable(euv_walker* self, lane first_value, lane length) {
  self->lowest = lane_select(lane_greater(length, lane_splat(REAL(0))),
                             lane_min(self->lowest, first_value), self->lowest);
}

LANE_FUNCTION void cross_cell_of_singles(const ray_course* course, euv_walker* self) {
  const cell_point point = middle_of_stretch(self);
  const lane length = self->end - self->walk.distance, emissivity = single_value_at(course, &point);
  note_unusable(self, emissivity, length);
  self->intensity[0] += emissivity * length;
}

LANE_FUNCTION void cross_cell_of_groups(const ray_course* course, const euv_optics* optics,
                                        euv_walker* self) {
  const euv_layout* layout = &optics->layout;
  const cell_point point = middle_of_stretch(self);
  const lane zero = lane_splat(REAL(0)), length = self->end - self->walk.distance;
  lane absorbers[4] = {zero, zero, zero, zero}, values[4];
  if (layout->absorber_group >= 0)
    group_at(course, layout->groups, layout->absorber_group, &point, absorbers);
  LANE_UNROLL
  for (int first = 0; first < SONDE_EUV_MOST_CHANNELS; first += 4) {
    if (first >= layout->channels)
      break;
    group_at(course, layout->groups, first / 4, &point, values);
    if (first == 0)
      note_unusable(self, values[0], length);
    LANE_UNROLL
    for (int i = 0; i < 4; ++i)
      if (first + i < layout->channels)
        self->intensity[first + i] +=
            values[i] * visible_length(optics, first + i, self, absorbers, length);
  }
  if (layout->moment_group >= 0) {
    group_at(course, layout->groups, layout->moment_group, &point, values);
    const lane visible = visible_length(optics, WEIGHTING_BAND, self, absorbers, length);
    self->moments[0] += visible * values[0];
    self->moments[1] += visible * (optics->away[0] * values[1] + optics->away[1] * values[2] +
                                   optics->away[2] * values[3]);
  }
  LANE_UNROLL
  for (int i = 0; i < ABSORBERS; ++i)
    self->columns[i] += absorbers[i] * length;
}

/* False once all the rays are done. */
LANE_FUNCTION bool next_cell(const ray_course* course, euv_walker* self) {
  walk_advance(course, self->end, &self->walk);
  return lane_any(self->walk.active);
}

LANE_FUNCTION void add_to_records(const record_run* records, size_t offset, lane value) {
  walk_store_value(records, offset, walk_load_value(records, offset) + value);
}

LANE_FUNCTION void leave_brick(const euv_layout* layout, euv_walker* self,
                               const record_run* records) {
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

#endif
