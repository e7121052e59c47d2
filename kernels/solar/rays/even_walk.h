/* The DDA of walk.h, for an evenly spaced grid. The faces that a ray meets along an axis then lie
 * at equal distances, so counting them takes the place of reading the course's table. The stretches
 * are the same to rounding, at a fraction of the cost on a CPU. */
#ifndef SONDE_RAYS_EVEN_WALK_H
#define SONDE_RAYS_EVEN_WALK_H

#include "solar/rays/walk.h"

/* Faces are numbered over the whole grid, upwards along the ray, so their distances do not depend
 * on the partition. */
typedef struct even_walk {
  lane face[3];         /* the number of the cell's far face */
  lane face_zero[3];    /* the distance to face number 0 */
  lane last_face[2];    /* the number of this period's last face */
  lane far_fraction[3]; /* of a cell's width, at its far face */
  lane node;
  lane stop; /* a stretch that gets beyond this is the last */
} even_walk;

LANE_FUNCTION lane even_distance(const ray_course* course, const even_walk* even, int axis,
                                 lane face) {
  return even->face_zero[axis] + face * course->pace[axis].distance;
}

/* Takes over the cell and the fractions that walk_start() has found. */
LANE_FUNCTION void even_start(const ray_course* course, const lane fractions[3], ray_walk* walk,
                              even_walk* even) {
  even->node = lane_from_int(walk_first_node(walk));
  even->stop = walk->exit = lane_select(walk->active, walk->exit, walk->distance);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const course_pace* pace = &course->pace[axis];
    const walk_axis* from = &walk->axes[axis];
    if (course->direction[axis] == REAL(0)) {
      even->face[axis] = lane_splat(REAL(0));
      even->face_zero[axis] = lane_splat(REAL(1e37));
      even->far_fraction[axis] = fractions[axis];
      continue;
    }
    even->face_zero[axis] = (pace->face_zero - from->origin) * course->inverse[axis];
    /* The outer half cells of cell data count as whole ones. Nothing varies across them. */
    even->face[axis] =
        lane_floor((from->leaves - even->face_zero[axis]) / pace->distance + REAL(0.75));
    even->far_fraction[axis] = lane_splat(REAL(1) - walk_entry_fraction(course, axis));
    const lane cell = lane_round(lane_from_int(from->offset) / fabsf(pace->nodes));
    const lane last =
        even->face[axis] + (pace->nodes < REAL(0) ? cell : pace->cells - REAL(1) - cell);
    if (axis < VERTICAL && pace->wraps)
      even->last_face[axis] = last;
    else /* or rounding could lead out of the brick */
      even->stop = lane_min(even->stop, even_distance(course, even, axis, last));
  }
  even->stop -= REAL(0x1p-23) * lane_abs(even->stop) + REAL(1e-30);
}

/* One step of the DDA: gives the present stretch's middle and its length, and moves to the next
 * cell. */
LANE_FUNCTION lane even_stretch(const ray_course* course, ray_walk* walk, even_walk* even,
                                cell_point* middle) {
  const lane zero = lane_splat(REAL(0)), one = lane_splat(REAL(1));
  lane leaves[3];
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis)
    leaves[axis] = even_distance(course, even, axis, even->face[axis]);
  const lane nearest = lane_min(lane_min(leaves[0], leaves[1]), leaves[2]);
  const lane_mask goes_on = lane_less_equal(nearest, even->stop);
  const lane end = lane_max(lane_select(goes_on, nearest, walk->exit), walk->distance);
  const lane length = end - walk->distance, half_way = end - REAL(0.5) * length;
  const lane crossing = lane_min(nearest, even->stop);
  lane node = even->node;
  middle->node = lane_to_int(node);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const course_pace* pace = &course->pace[axis];
    middle->fractions[axis] =
        lane_clamp(even->far_fraction[axis] - (leaves[axis] - half_way) * pace->slope, zero, one);
    const lane step = lane_select(lane_less_equal(leaves[axis], crossing), one, zero);
    even->face[axis] += step;
    node += step * pace->nodes;
  }
  LANE_UNROLL
  for (int axis = 0; axis < VERTICAL; ++axis) {
    const course_pace* pace = &course->pace[axis];
    if (!pace->wraps)
      continue;
    const lane back = lane_select(lane_greater(even->face[axis], even->last_face[axis]),
                                  lane_splat(pace->cells), zero);
    even->last_face[axis] += back;
    node -= back * pace->nodes;
  }
  even->node = node;
  walk->distance = end;
  walk->active = goes_on;
  return length;
}

#endif
