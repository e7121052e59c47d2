/* The ray walk: one ray a lane, from cell to cell through a brick.
 *
 * A ray is sampled where it crosses a face of the lattice. The distance to a face is computed from
 * the face and the pixel alone, never accumulated, so the samples are the same however the grid is
 * cut into blocks and bricks. */
#ifndef SONDE_TRANSFER_WALK_H
#define SONDE_TRANSFER_WALK_H

#include "core/lane_quads.h"
#include "transfer/course.h"

/* The cell that a ray is in, along one axis. */
typedef struct walk_axis {
  lane origin;
  lane leaves;      /* the distance to its far face */
  lane base, slope; /* the fraction of its width is base + slope * distance */
  lane_int cursor;  /* in the course's cells */
  lane_int offset;
} walk_axis;

typedef struct ray_walk {
  walk_axis axes[3];
  lane distance, exit;
  lane_mask active;
} ray_walk;

typedef struct ray_plasma {
  lane temperature; /* negative near an unusable sample */
  lane log_density;
} ray_plasma;

/* For each of the four edges along axis 0: temperature and ln(density) at its two ends. */
typedef struct cell_corners {
  lane edges[4][4];
} cell_corners;

LANE_FUNCTION void walk_read_cell(const ray_course* course, lane_int cursor, lane cell[4]) {
  lane_gather_quad((const float*)course->cells, cursor, cell);
}

/* 1 where rays run against the index, so that they enter a cell at its upper face. */
LANE_FUNCTION real walk_entry_fraction(const ray_course* course, int axis) {
  return course->direction[axis] < REAL(0) ? REAL(1) : REAL(0);
}

/* The first cell whose far face lies beyond the distance. Gives the distance to its near face. */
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

/* Narrows the stretch from `entry` to `exit` to the brick, and marks the rays that have any. */
LANE_FUNCTION void walk_clip(const ray_course* course, const lane origin[3], lane entry, lane exit,
                             ray_walk* walk) {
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

/* Finds the first cell, and where in it the walk starts. */
LANE_FUNCTION void walk_start(const ray_course* course, ray_walk* walk, lane fractions[3]) {
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const lane enters = walk_find_cell(course, axis, walk->distance, &walk->axes[axis]);
    fractions[axis] = lane_select(lane_equal(enters, walk->distance),
                                  lane_splat(walk_entry_fraction(course, axis)),
                                  walk_fraction(&walk->axes[axis], walk->distance));
  }
}

/* Where the ray leaves its cell, or ends in it. A ray that is done stays where it is. */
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

/* The same, but exact on the cell's far faces, as walk_start() is on the near ones. */
LANE_FUNCTION void walk_exit_fractions(const ray_course* course, const ray_walk* walk,
                                       lane distance, lane fractions[3]) {
  walk_fractions(walk, distance, fractions);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis)
    fractions[axis] =
        lane_select(lane_equal(walk->axes[axis].leaves, distance),
                    lane_splat(REAL(1) - walk_entry_fraction(course, axis)), fractions[axis]);
}

/* Moves on to `distance`, from walk_next_distance(), and through one face there. */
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

LANE_FUNCTION void walk_read_corners(const ray_course* course, const ray_walk* walk,
                                     cell_corners* corners) {
  const lane_int node = walk_first_node(walk);
  LANE_UNROLL
  for (int edge = 0; edge < 4; ++edge) {
    const int64_t shift =
        (int64_t)(edge & 1) * course->row_stride + (int64_t)(edge >> 1) * course->level_stride;
    lane_gather_two_pairs(course->nodes + 2 * shift, node, corners->edges[edge]);
  }
}

#ifndef __CUDACC__
/* Asks for the nodes that the outermost lanes will probably need a few cells on. */
LANE_FUNCTION void walk_prefetch(const ray_course* course, const ray_walk* walk) {
  const lane_int node = walk_first_node(walk);
  LANE_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int64_t ahead = (int64_t)node[i & 1 ? LANE_COUNT - 1 : 0] + course->nodes_ahead +
                          (i & 2 ? course->row_stride : 0);
    const bool inside = (uint64_t)ahead < (uint64_t)course->node_count;
    __builtin_prefetch(course->nodes + 2 * (inside ? ahead : 0));
  }
}
#endif

/* Trilinear, with weights of exactly 0 for the corners opposite a face. */
LANE_FUNCTION ray_plasma walk_interpolate(const cell_corners* corners, const lane fractions[3]) {
  const lane x = fractions[0], y = fractions[1], z = fractions[2];
  const lane weights[4] = {(REAL(1) - y) * (REAL(1) - z), y * (REAL(1) - z), (REAL(1) - y) * z,
                           y * z};
  lane sums[4];
  LANE_UNROLL
  for (int i = 0; i < 4; ++i)
    sums[i] = weights[0] * corners->edges[0][i] + weights[1] * corners->edges[1][i] +
              weights[2] * corners->edges[2][i] + weights[3] * corners->edges[3][i];
  const ray_plasma plasma = {(REAL(1) - x) * sums[0] + x * sums[2],
                             (REAL(1) - x) * sums[1] + x * sums[3]};
  return plasma;
}

/* Along up, in the coordinates' unit. */
LANE_FUNCTION lane walk_height(const ray_course* course, const ray_walk* walk, lane distance) {
  const lane position = walk->axes[VERTICAL].origin + course->direction[VERTICAL] * distance;
  return course->first_height + course->height_per_cm * position;
}

#endif
