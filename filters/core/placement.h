/* The first half of a layout: one grid from the coordinates of all ranks' blocks. */
#ifndef SONDE_FILTERS_PLACEMENT_H
#define SONDE_FILTERS_PLACEMENT_H

#include "filters/core/layout.h"

#define RESAMPLE_FIRST " Apply Resample To Image first."

/* Collective. Fills the layout's levels, its grid, and its blocks' stored and held boxes. The
 * grid's coordinates and the blocks are in the layout's pool. */
void place_blocks(sonde_job* job, const sonde_input* input, sonde_layout* layout);

#endif
