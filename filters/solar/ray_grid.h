/* An input's grid as the ray kernels take it, and their image back in world terms.
 *
 * The kernels work in the grid's own axes. Where a direction matrix turns those about the vertical,
 * the observer is turned with them, and the image is turned back by a direction matrix of its own.
 */
#ifndef SONDE_FILTERS_RAY_GRID_H
#define SONDE_FILTERS_RAY_GRID_H

#include "filters/core/grid.h"

#include <sonde/rays.h>

/* How a grid's axes lie against the world's. */
typedef struct sonde_grid_turn {
  double yaw;  /* radians about the vertical, from the world's first lateral axis to the grid's */
  double tilt; /* degrees between the world's vertical and the nearest axis of the grid */
} sonde_grid_turn;

/* Fills in the size, the coordinates and the vector axes of `rays`. Its vertical and the view's
 * azimuth come in world axes, and leave in the grid's. */
sonde_grid_turn ray_grid_place(sonde_job* job, const sonde_grid* grid, sonde_ray_grid* rays,
                               sonde_view* view);
sonde_grid grid_of_frame(const sonde_image_frame* frame, sonde_grid_turn turn);

/* The vertical's axis, from 0 to 2, whatever its sign. */
static inline int vertical_of(const sonde_ray_grid* grid) { return (int)grid->vertical_axis % 3; }
static inline int64_t coordinate_count(const sonde_ray_grid* grid, int axis) {
  return grid->size[axis] + (grid->cell_data ? 1 : 0);
}
static inline sonde_pixel_window window_of(sonde_box pixels) {
  return (sonde_pixel_window){{pixels.first[0], pixels.first[1]}, {pixels.size[0], pixels.size[1]}};
}

#endif
