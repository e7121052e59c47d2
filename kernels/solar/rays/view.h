/* From a view's angles to the image's place in space. */
#ifndef SONDE_RAYS_VIEW_H
#define SONDE_RAYS_VIEW_H

#include "solar/rays/lattice.h"

/* `centre` is the point of the grid, in (x, y, z), that the middle of the image shows. */
sonde_status sonde_frame_lattice(sonde_context* context, const ray_lattice* lattice,
                                 const sonde_view* view, sonde_image_frame* frame,
                                 double centre[3]);

#endif
