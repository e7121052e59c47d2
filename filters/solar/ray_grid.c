#include "filters/solar/ray_grid.h"

static const double degrees_per_radian = 180.0 / SONDE_PI;

/* Row i becomes the grid's axis i, in world axes. */
static void find_axes(sonde_job* job, const sonde_grid* grid, double axes[3][3]) {
  for (int i = 0; i < 3; ++i)
    vector_store(grid_to_world(grid, (sonde_vector){{i == 0, i == 1, i == 2}}), axes[i]);
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j < 3; ++j)
      if (!(fabs(dot(axes[i], axes[j]) - (i == j)) < 1e-4))
        fail(job,
             "Input's direction matrix shears or scales its axes. Apply Resample To Image first.");
}

/* Cells without a thickness have no walls: both their faces lie at the sample. */
static const double* coordinates_of(sonde_job* job, const sonde_axis* axis, int64_t count,
                                    double origin, double sign) {
  double* coordinates = job_allocate(job, count, sizeof *coordinates);
  for (int64_t i = 0; i < count; ++i)
    coordinates[i] =
        sign * (origin + (axis->walls ? axis->walls[i]
                                      : axis_coordinate(axis, sonde_min(i, axis->size - 1))));
  return coordinates;
}

sonde_grid_turn ray_grid_place(sonde_job* job, const sonde_grid* grid, sonde_ray_grid* rays,
                               sonde_view* view) {
  double axes[3][3];
  find_axes(job, grid, axes);
  const bool downwards = rays->vertical_axis >= SONDE_UP_MINUS_X;
  const int world_up = vertical_of(rays);
  const int world_a = (world_up + 1) % 3, world_b = (world_up + 2) % 3;
  int up = world_up;
  for (int axis = 0; axis < 3; ++axis)
    if (fabs(axes[axis][world_up]) > fabs(axes[up][world_up]))
      up = axis;
  const int a = (up + 1) % 3, b = (up + 2) % 3;
  rays->vertical_axis = (sonde_vertical_axis)(up + (downwards ? SONDE_UP_MINUS_X : SONDE_UP_X));

  /* Coordinates change sign until the vertical grows as the world's does, in right-handed axes. */
  double signs[3] = {1.0, 1.0, 1.0}, normal[3];
  signs[up] = copysign(1.0, axes[up][world_up]);
  cross(axes[0], axes[1], normal);
  if (signs[up] * dot(normal, axes[2]) < 0.0)
    signs[axes[a][world_a] < 0.0 ? a : b] = -1.0;
  for (int axis = 0; axis < 3; ++axis) {
    rays->size[axis] = grid->axes[axis].size;
    vector_store(vector_scaled(vector_of(axes[axis]), signs[axis]), rays->vector_axes[axis]);
    rays->coordinates[axis] = coordinates_of(job, &grid->axes[axis], coordinate_count(rays, axis),
                                             dot(grid->origin.at, axes[axis]), signs[axis]);
  }

  const double* lateral = rays->vector_axes[a];
  const sonde_grid_turn turn = {
      .yaw = atan2(downwards ? -lateral[world_b] : lateral[world_b], lateral[world_a]),
      .tilt = degrees_per_radian *
              atan2(hypot(axes[up][world_a], axes[up][world_b]), fabs(axes[up][world_up]))};
  view->azimuth -= degrees_per_radian * turn.yaw;
  return turn;
}

sonde_grid grid_of_frame(const sonde_image_frame* frame, sonde_grid_turn turn) {
  sonde_grid image = grid_of_size(frame->size[0], frame->size[1], 1);
  for (int axis = 0; axis < 2; ++axis)
    image.axes[axis].spacing = frame->spacing[axis];
  if (turn.yaw != 0.0) {
    const double cosine = cos(turn.yaw), sine = sin(turn.yaw);
    memcpy(image.direction, (double[9]){cosine, -sine, 0, sine, cosine, 0, 0, 0, 1},
           sizeof image.direction);
  }
  image.origin = grid_to_world(&image, (sonde_vector){{frame->origin[0], frame->origin[1], 0.0}});
  return image;
}
