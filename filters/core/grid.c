#include "filters/core/grid.h"

sonde_grid grid_of_size(int64_t nx, int64_t ny, int64_t nz) {
  return (sonde_grid){.axes = {axis_of_size(nx), axis_of_size(ny), axis_of_size(nz)},
                      .direction = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
}

sonde_box grid_whole(const sonde_grid* grid) {
  return (sonde_box){.size = {grid->axes[0].size, grid->axes[1].size, grid->axes[2].size}};
}

sonde_vector grid_to_world(const sonde_grid* grid, sonde_vector local) {
  const double* rows = grid->direction;
  return (sonde_vector){{dot(rows, local.at), dot(rows + 3, local.at), dot(rows + 6, local.at)}};
}

sonde_vector grid_position(const sonde_grid* grid, const int64_t sample[3]) {
  sonde_vector local;
  for (int axis = 0; axis < 3; ++axis)
    local.at[axis] = axis_coordinate(&grid->axes[axis], sample[axis]);
  return vector_sum(grid_to_world(grid, local), grid->origin);
}

sonde_vector grid_corner(const sonde_grid* grid) { return grid_position(grid, (int64_t[3]){0}); }

sonde_vector grid_step(const sonde_grid* grid, int axis) {
  sonde_vector local = {0};
  local.at[axis] = grid->axes[axis].spacing;
  return grid_to_world(grid, local);
}

bool grid_is_turned(const sonde_grid* grid) {
  for (int i = 0; i < 9; ++i)
    if (grid->direction[i] != (i % 4 == 0 ? 1.0 : 0.0))
      return true;
  return false;
}

bool grid_is_uniform(const sonde_grid* grid) {
  return !grid->axes[0].stretched && !grid->axes[1].stretched && !grid->axes[2].stretched;
}

void grid_require_uniform(sonde_job* job, const sonde_grid* grid, const char* name) {
  if (!grid_is_uniform(grid))
    fail(job,
         "%s is unevenly spaced, and this filter needs an image. Apply Resample To Image first.",
         name);
}

bool grid_matches(const sonde_grid* grid, const sonde_grid* other) {
  if (!box_equals(grid_whole(grid), grid_whole(other)))
    return false;
  double finest = INFINITY;
  for (int axis = 0; axis < 3; ++axis)
    if (grid->axes[axis].size > 1)
      finest = fmin(finest, fabs(grid->axes[axis].spacing));
  for (int axis = 0; axis < 3; ++axis)
    for (int64_t sample[3] = {0}; sample[axis] < grid->axes[axis].size; ++sample[axis]) {
      const sonde_vector here = grid_position(grid, sample), there = grid_position(other, sample);
      if (!(distance_between(here.at, there.at) <= 1e-3 * finest))
        return false;
    }
  return true;
}

sonde_grid grid_copy(sonde_job* job, const sonde_grid* grid) {
  sonde_grid copy = *grid;
  for (sonde_axis* axis = copy.axes; axis < copy.axes + 3; ++axis) {
    if (axis->stretched)
      axis->stretched = numbers_copy(job, axis->stretched, axis->size).at;
    if (axis->walls)
      axis->walls = numbers_copy(job, axis->walls, axis->size + 1).at;
  }
  return copy;
}

double grid_origin_height(const sonde_grid* grid) {
  const sonde_vector up = grid_to_world(grid, (sonde_vector){{0.0, 0.0, 1.0}});
  return dot(up.at, grid->origin.at);
}

sonde_grid grid_stacked(const sonde_grid* map, int64_t planes) {
  sonde_grid grid = *map;
  grid.origin = vector_difference(
      map->origin, grid_to_world(map, (sonde_vector){{0.0, 0.0, grid_origin_height(map)}}));
  grid.axes[2] = axis_of_size(planes);
  return grid;
}

void grid_turn_to_world(const sonde_grid* grid, float* vectors, int64_t count) {
  if (!grid_is_turned(grid))
    return;
  for (int64_t i = 0; i < count; ++i, vectors += 3) {
    const sonde_vector world =
        grid_to_world(grid, (sonde_vector){{vectors[0], vectors[1], vectors[2]}});
    for (int axis = 0; axis < 3; ++axis)
      vectors[axis] = (float)world.at[axis];
  }
}

sonde_even_lattice grid_lattice(const sonde_grid* grid, sonde_box box) {
  sonde_even_lattice lattice;
  vector_store(grid_position(grid, box.first), lattice.origin);
  for (int axis = 0; axis < 3; ++axis) {
    lattice.size[axis] = box.size[axis];
    vector_store(grid_step(grid, axis), lattice.step[axis]);
  }
  return lattice;
}
