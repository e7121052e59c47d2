/* The walk: a 3-D DDA (digital differential analyser) that takes one ray on each lane from cell to
 * cell through a brick, after Amanatides and Woo, "A fast voxel traversal algorithm for ray
 * tracing". The part of a ray that lies in one cell is a stretch.
 *
 * A ray is sampled where it crosses a face of the lattice. Unlike in the usual DDA, the distance to
 * a face is computed from the face and the pixel alone, never accumulated, so the samples are the
 * same however the grid is cut into blocks and bricks. Distances are in cm along the ray, away from
 * the observer. */
#ifndef SONDE_RAYS_WALK_H
#define SONDE_RAYS_WALK_H

#include "core/lane_quads.h"
#include "solar/rays/ray_job.h"

/* The DDA's state along one axis: the cell that the ray is in. */
typedef struct walk_axis {
  lane origin;
  lane leaves;      /* the distance to the cell's far face (tMax in the paper) */
  lane base, slope; /* the ray is at the fraction base + slope * distance of its width */
  lane_int cursor;  /* in the course's cells */
  lane_int offset;
} walk_axis;

typedef struct ray_walk {
  walk_axis axes[3];
  lane distance, exit;
  lane_mask active;
} ray_walk;

/* One segment on each lane. `grounded` is 1 if it ends on the grid's bottom, else 0. */
typedef struct ray_segments {
  lane origin[3];
  lane entry, exit, grounded;
} ray_segments;

/* The record of one lane. Lanes beyond the run repeat its last record. */
LANE_FUNCTION char* walk_record(const record_run* records, int lane_number) {
  return records->first +
         records->bytes * (lane_number < records->count ? lane_number : records->count - 1);
}

/* The float that lies `offset` bytes into each record. */
LANE_FUNCTION lane walk_load_value(const record_run* records, size_t offset) {
  real values[LANE_COUNT];
  for (int i = 0; i < LANE_COUNT; ++i)
    values[i] = *(const float*)(walk_record(records, i) + offset);
  return lane_load(values);
}

LANE_FUNCTION void walk_store_value(const record_run* records, size_t offset, lane value) {
  real values[LANE_COUNT];
  lane_store(values, value);
  for (int i = 0; i < LANE_COUNT && i < records->count; ++i)
    *(float*)(walk_record(records, i) + offset) = values[i];
}

LANE_FUNCTION ray_segments walk_load_segments(const ray_course* course, const record_run* records) {
  real values[4][LANE_COUNT];
  for (int i = 0; i < LANE_COUNT; ++i) {
    const sonde_segment* segment = (const sonde_segment*)walk_record(records, i);
    for (int axis = 0; axis < 3; ++axis)
      values[axis][i] = course->columns[3 * segment->pixel[0] + axis] +
                        course->rows[3 * segment->pixel[1] + axis];
    values[3][i] = (real)(segment->flags & SONDE_SEGMENT_GROUNDED);
  }
  const ray_segments segments = {{lane_load(values[0]), lane_load(values[1]), lane_load(values[2])},
                                 walk_load_value(records, offsetof(sonde_segment, entry)),
                                 walk_load_value(records, offsetof(sonde_segment, exit)),
                                 lane_load(values[3])};
  return segments;
}

LANE_FUNCTION void walk_read_cell(const ray_course* course, lane_int cursor, lane cell[4]) {
  lane_gather_quad((const float*)course->cells, cursor, cell);
}

/* The fraction of its width at which rays enter a cell: 1 where they run against the index, else
 * 0. */
LANE_FUNCTION real walk_entry_fraction(const ray_course* course, int axis) {
  return course->direction[axis] < REAL(0) ? REAL(1) : REAL(0);
}

/* Finds, by bisection, the first cell whose far face lies beyond `distance`. Gives the distance to
 * its near face. */
LANE_FUNCTION lane walk_find_cell(const ray_course* course, int axis, lane distance,
                                  walk_axis* walk) {
  const real inverse = course->inverse[axis];
  lane cell[4];
  walk->cursor = lane_int_splat(course->first[axis]);
  for (int32_t left = course->count[axis]; left > 1; left -= left / 2) {
    walk_read_cell(course, walk->cursor + (left / 2 - 1), cell);
    walk->cursor = lane_int_select(lane_greater((cell[2] - walk->origin) * inverse, distance),
                                   walk->cursor, walk->cursor + left / 2);
  }
  walk_read_cell(course, walk->cursor, cell);
  walk->leaves = course->direction[axis] == REAL(0) ? lane_splat(REAL(INFINITY))
                                                    : (cell[2] - walk->origin) * inverse;
  walk->base = (walk->origin - cell[0]) * cell[1] + walk_entry_fraction(course, axis);
  walk->slope = course->direction[axis] * cell[1];
  walk->offset = lane_bits(cell[3]);
  return (cell[0] - walk->origin) * inverse;
}

LANE_FUNCTION lane walk_fraction(const walk_axis* axis, lane distance) {
  return lane_clamp(axis->base + axis->slope * distance, lane_splat(REAL(0)), lane_splat(REAL(1)));
}

/* Clips the segments to the brick, and makes the lanes active in which something is left. */
LANE_FUNCTION void walk_clip(const ray_course* course, const ray_segments* segments,
                             ray_walk* walk) {
  const lane *origin = segments->origin, entry = segments->entry, exit = segments->exit;
  const lane level = origin[VERTICAL];
  if (course->direction[VERTICAL] == REAL(0)) {
    const lane_mask inside = lane_and(lane_greater_equal(level, lane_splat(course->front)),
                                      lane_less(level, lane_splat(course->back)));
    walk->distance = entry;
    walk->exit = lane_select(inside, exit, entry);
  } else {
    walk->distance = lane_max(entry, (course->front - level) * course->inverse[VERTICAL]);
    walk->exit = lane_min(exit, (course->back - level) * course->inverse[VERTICAL]);
  }
  walk->active = lane_less(walk->distance, walk->exit);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis)
    walk->axes[axis].origin = origin[axis];
}

/* Starts the DDA: finds the first cell, and the fractions of its widths at which the ray begins. */
LANE_FUNCTION void walk_start(const ray_course* course, ray_walk* walk, lane fractions[3]) {
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const lane enters = walk_find_cell(course, axis, walk->distance, &walk->axes[axis]);
    fractions[axis] = lane_select(lane_equal(enters, walk->distance),
                                  lane_splat(walk_entry_fraction(course, axis)),
                                  walk_fraction(&walk->axes[axis], walk->distance));
  }
}

/* The distance at which the present stretch ends: where the ray leaves its cell, or ends in it. A
 * ray that is done stays where it is. */
LANE_FUNCTION lane walk_next_distance(const ray_walk* walk) {
  const lane next = lane_min(lane_min(walk->axes[0].leaves, walk->axes[1].leaves),
                             lane_min(walk->axes[2].leaves, walk->exit));
  return lane_select(walk->active, next, walk->distance);
}

LANE_FUNCTION void walk_fractions(const ray_walk* walk, lane distance, lane fractions[3]) {
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis)
    fractions[axis] = walk_fraction(&walk->axes[axis], distance);
}

/* As walk_fractions(), but exact on the cell's far faces, as walk_start() is on the near ones. */
LANE_FUNCTION void walk_exit_fractions(const ray_course* course, const ray_walk* walk,
                                       lane distance, lane fractions[3]) {
  walk_fractions(walk, distance, fractions);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis)
    fractions[axis] =
        lane_select(lane_equal(walk->axes[axis].leaves, distance),
                    lane_splat(REAL(1) - walk_entry_fraction(course, axis)), fractions[axis]);
}

/* One step of the DDA: moves on to `distance`, from walk_next_distance(), and through one face
 * there. */
LANE_FUNCTION void walk_advance(const ray_course* course, lane distance, ray_walk* walk) {
  walk->distance = distance;
  walk->active = lane_and(walk->active, lane_less(distance, walk->exit));
  walk_axis* axes = walk->axes;
  const lane_mask first = lane_less_equal(axes[0].leaves, distance);
  const lane_mask second = lane_and(lane_not(first), lane_less_equal(axes[1].leaves, distance));
  const lane_mask crossed[3] = {lane_and(walk->active, first), lane_and(walk->active, second),
                                lane_and(walk->active, lane_not(lane_or(first, second)))};
  const lane_int cursor = lane_int_select(first, axes[0].cursor,
                                          lane_int_select(second, axes[1].cursor, axes[2].cursor)) +
                          1;
  lane cell[4];
  walk_read_cell(course, cursor, cell);
  LANE_UNROLL
  for (int i = 0; i < 3; ++i) {
    walk_axis* axis = &axes[i];
    axis->cursor = lane_int_select(crossed[i], cursor, axis->cursor);
    axis->offset = lane_int_select(crossed[i], lane_bits(cell[3]), axis->offset);
    axis->leaves =
        lane_select(crossed[i], (cell[2] - axis->origin) * course->inverse[i], axis->leaves);
    axis->base =
        lane_select(crossed[i], (axis->origin - cell[0]) * cell[1] + walk_entry_fraction(course, i),
                    axis->base);
    axis->slope = lane_select(crossed[i], course->direction[i] * cell[1], axis->slope);
  }
}

LANE_FUNCTION lane_int walk_first_node(const ray_walk* walk) {
  return walk->axes[0].offset + walk->axes[1].offset + walk->axes[2].offset;
}

/* The offset in nodes from a cell's first node to the start of one of its four edges along axis
 * 0. */
LANE_FUNCTION int64_t walk_edge_shift(const ray_course* course, int edge) {
  return (int64_t)(edge & 1) * course->row_stride + (int64_t)(edge >> 1) * course->level_stride;
}

/* The bilinear weights of those four edges. For a point on a face, the edges opposite it get
 * exactly 0. */
LANE_FUNCTION void walk_edge_weights(const lane fractions[3], lane weights[4]) {
  const lane y = fractions[1], z = fractions[2];
  weights[0] = (REAL(1) - y) * (REAL(1) - z);
  weights[1] = y * (REAL(1) - z);
  weights[2] = (REAL(1) - y) * z;
  weights[3] = y * z;
}

typedef struct cell_point {
  lane_int node; /* the cell's first, times the groups of four floats in a node if it has any */
  lane fractions[3];
} cell_point;

typedef struct found_stretch {
  cell_point middle;
  lane length;
} found_stretch;

/* Interpolates one of the nodes' groups of four floats, trilinearly, at a point in a cell. */
LANE_FUNCTION void group_at(const ray_course* course, int groups, int group,
                            const cell_point* point, lane values[4]) {
  lane weights[4];
  walk_edge_weights(point->fractions, weights);
  const lane x = point->fractions[0];
  values[0] = values[1] = values[2] = values[3] = lane_splat(REAL(0));
  LANE_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    const int64_t shift = walk_edge_shift(course, corner >> 1) + (corner & 1);
    const lane weight = weights[corner >> 1] * (corner & 1 ? x : REAL(1) - x);
    lane quad[4];
    lane_gather_quad_at(course->nodes + 4 * (shift * groups + group), &point->node, quad);
    LANE_UNROLL
    for (int i = 0; i < 4; ++i)
      values[i] += weight * quad[i];
  }
}

/* Prefetches the nodes that the first and the last lane will probably need a few cells on. */
LANE_FUNCTION void walk_prefetch(const ray_course* course, const lane_int* node) {
#ifndef __CUDACC__
  LANE_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int64_t ahead = (int64_t)(*node)[i & 1 ? LANE_COUNT - 1 : 0] + course->nodes_ahead +
                          (i & 2 ? course->row_stride : 0);
    const bool inside = (uint64_t)ahead < (uint64_t)course->node_count;
    __builtin_prefetch(course->nodes + course->node_floats * (inside ? ahead : 0));
  }
#endif
}

/* The height of a point on the ray: along up, in the coordinates' unit. */
LANE_FUNCTION lane walk_height(const ray_course* course, const ray_walk* walk, lane distance) {
  const lane position = walk->axes[VERTICAL].origin + course->direction[VERTICAL] * distance;
  return course->first_height + course->height_per_cm * position;
}

#endif
