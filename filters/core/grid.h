/* Where the samples of a lattice lie in space. */
#ifndef SONDE_FILTERS_GRID_H
#define SONDE_FILTERS_GRID_H

#include "filters/core/box.h"

/* A sample is a point, or the centre of a cell. Indices count from 0 over the whole grid. */
typedef struct sonde_axis {
  int64_t size;
  int64_t extent_start;    /* the host's index for sample 0 */
  double spacing;          /* may be negative; the mean on a stretched axis */
  const double* stretched; /* on a stretched axis each sample's coordinate, else NULL */
  const double* walls;     /* for cell data on an axis with a thickness size + 1 walls, else NULL */
} sonde_axis;

/* What the three coordinates mean, as the note CoordinateSystem says. */
typedef enum sonde_coordinate_system {
  SONDE_CARTESIAN,
  SONDE_SPHERICAL,  /* r, colatitude, longitude */
  SONDE_CYLINDRICAL /* R, azimuth, z */
} sonde_coordinate_system;

/* position = origin + direction (the coordinates along the three axes) */
typedef struct sonde_grid {
  sonde_axis axes[3];
  sonde_vector origin;
  double direction[9]; /* by rows */
  sonde_coordinate_system system;
} sonde_grid;

static inline sonde_axis axis_of_size(int64_t size) {
  return (sonde_axis){.size = size, .spacing = 1.0};
}
static inline double axis_coordinate(const sonde_axis* axis, int64_t sample) {
  return axis->stretched ? axis->stretched[sample]
                         : (double)(axis->extent_start + sample) * axis->spacing;
}

/* At the origin, with a spacing of 1 and not turned. */
sonde_grid grid_of_size(int64_t nx, int64_t ny, int64_t nz);
sonde_box grid_whole(const sonde_grid* grid);
sonde_vector grid_position(const sonde_grid* grid, const int64_t sample[3]);
/* The position of sample (0, 0, 0). */
sonde_vector grid_corner(const sonde_grid* grid);
/* The world vector from one sample to the next. */
sonde_vector grid_step(const sonde_grid* grid, int axis);
/* A vector along the grid's axes, in world axes. */
sonde_vector grid_to_world(const sonde_grid* grid, sonde_vector local);
bool grid_is_turned(const sonde_grid* grid);
bool grid_is_uniform(const sonde_grid* grid);
/* Fails, with the remedy, on a stretched grid. `name` is the input's. */
void grid_require_uniform(sonde_job* job, const sonde_grid* grid, const char* name);
/* Whether both have the same samples, to a thousandth of the spacing. */
bool grid_matches(const sonde_grid* grid, const sonde_grid* other);
/* With coordinates in the job's memory. A volume's own go with the volume. */
sonde_grid grid_copy(sonde_job* job, const sonde_grid* grid);

/* How far along the grid's own z axis its origin lies. */
double grid_origin_height(const sonde_grid* grid);
/* The x and y of `map`, with a z coordinate that counts the planes from 0. */
sonde_grid grid_stacked(const sonde_grid* map, int64_t planes);
/* Packed vectors along the grid's axes become vectors in world axes. */
void grid_turn_to_world(const sonde_grid* grid, float* vectors, int64_t count);

/* A uniform lattice as the kernels' structs describe it. */
typedef struct sonde_even_lattice {
  int64_t size[3];
  double origin[3], step[3][3];
} sonde_even_lattice;
sonde_even_lattice grid_lattice(const sonde_grid* grid, sonde_box box);
/* Copies the members size, origin and step from one struct to another. */
#define COPY_LATTICE(to, from)                                                                     \
  do {                                                                                             \
    memcpy((to).size, (from).size, 3 * sizeof(int64_t));                                           \
    memcpy((to).origin, (from).origin, 3 * sizeof(double));                                        \
    memcpy((to).step, (from).step, 9 * sizeof(double));                                            \
  } while (0)

#endif
