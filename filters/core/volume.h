/* An input on a lattice, seen as one grid however it is cut into blocks and ranks. */
#ifndef SONDE_FILTERS_VOLUME_H
#define SONDE_FILTERS_VOLUME_H

#include "filters/core/layout.h"

typedef struct sonde_volume {
  const sonde_input* input;
  const sonde_layout* layout;
  const sonde_grid* grid;
  sonde_place place;
} sonde_volume;

/* Collective. The samples are the points or the cells, whichever hold the quantities. Fails on
 * curved grids, mixed resolution and gaps. */
sonde_volume volume_of(sonde_job* job, const sonde_input* input, const sonde_quantity* quantities,
                       int64_t count);

/* Collective; each rank asks for boxes of its own choice, or for none. A box that one block of this
 * rank holds is viewed in place; any other is assembled from the blocks that own its parts. A box
 * may reach beyond the grid along an axis with a `period`, where sample i + period is sample i.
 * NULL means no periods. */
sonde_fields* volume_fetch_boxes(sonde_job* job, const sonde_volume* volume,
                                 const sonde_quantity* quantity, sonde_boxes boxes,
                                 const int64_t* period);
sonde_fields volume_fetch_periodic(sonde_job* job, const sonde_volume* volume,
                                   const sonde_quantity* quantity, sonde_box box,
                                   const int64_t* period);
sonde_fields volume_fetch(sonde_job* job, const sonde_volume* volume,
                          const sonde_quantity* quantity, sonde_box box);

/* `box` of one of this rank's blocks, in place. Not collective. */
sonde_fields volume_view(sonde_job* job, const sonde_volume* volume, const sonde_quantity* quantity,
                         const sonde_placed_block* block, sonde_box box);

#endif
