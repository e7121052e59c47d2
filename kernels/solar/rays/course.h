/* A course is the table that the DDA reads to cross one brick in one view: along each axis, the
 * cells in the order in which rays meet them, with periodic repetitions written out. Uneven,
 * descending and periodic axes then all take the same few operations. */
#ifndef SONDE_RAYS_COURSE_H
#define SONDE_RAYS_COURSE_H

#include "solar/rays/atmosphere.h"
#include "solar/rays/camera.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct course_cell {
  float near_face;
  float inverse_width;
  float far_face;
  int32_t offset; /* this axis' part of the number of the cell's first node */
} course_cell;

/* The DDA's increments from one cell to the next, along an axis of an evenly spaced grid. */
typedef struct course_pace {
  float face_zero; /* the position of one face, the same in all bricks */
  float distance;  /* along the ray, between two faces */
  float nodes;     /* the step in node numbers; negative against the index */
  float slope;     /* the fraction of a cell's width for each cm of the ray */
  float cells;     /* in the brick */
  bool wraps;      /* the brick's last cell leads to its first */
} course_pace;

typedef struct ray_course {
  const float* nodes;
  const course_cell* cells;
  const float *columns, *rows; /* as in the camera */
  int32_t first[3], count[3];  /* each axis' part of `cells` */
  int32_t row_stride, level_stride, node_count, node_floats;
  int64_t nodes_ahead; /* from a cell to one that its ray meets a little later */
  float direction[3], inverse[3];
  float front, back;                 /* the brick's two end levels; infinite at the block's own */
  float height_per_cm, first_height; /* from a vertical position to a height in coordinates */
  bool even;                         /* the grid is evenly spaced, so `pace` holds */
  course_pace pace[3];
} ray_course;

/* The brick that rays meet after `step` others of its block. */
static inline ray_brick* sonde_brick_in_turn(const ray_camera* camera, const ray_block* block,
                                             int64_t step) {
  return &block->bricks[camera->direction[VERTICAL] < 0.0F ? block->brick_count - 1 - step : step];
}

/* The number of entries that sonde_course_plan() writes to `cells`. */
SONDE_INTERNAL int64_t sonde_course_length(const ray_camera* camera, const ray_brick* brick);

/* Makes a brick's course, except for its `nodes`. The course points to `cells` and into the
 * camera. */
SONDE_INTERNAL ray_course sonde_course_plan(const ray_camera* camera, int node_floats,
                                            const ray_block* block, const ray_brick* brick,
                                            course_cell* cells);

#ifdef __cplusplus
}
#endif

#endif
