/* Flat grids as the images that tracking compares. */
#ifndef SONDE_FILTERS_PLANE_H
#define SONDE_FILTERS_PLANE_H

#include "filters/core/grid.h"
#include "filters/core/notes.h"

/* The two axes along which a flat grid extends. */
typedef struct sonde_plane {
  int axes[2];
} sonde_plane;

/* Fails on a volume, a line or a tiny image. `name` is the input's. */
sonde_plane plane_of(sonde_job* job, const sonde_grid* grid, const char* name);
/* A view of an image with the plane's axes as its x and y. */
sonde_field in_plane(sonde_field field, sonde_plane plane);
/* The axis that the note AxialAxis names, or -1 if there is none or the grid is flat along it. */
int recorded_axial_axis(const sonde_notes* notes, const sonde_grid* grid);
/* The frames may be pointed differently, as a cut-out that follows the Sun's rotation is. */
void require_same_pixels(sonde_job* job, const sonde_grid* grid, const sonde_grid* other,
                         const char* name);

#endif
