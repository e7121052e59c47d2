/* From the shifts of blocks on a sector's lines to displacements on a Cartesian image. */
#ifndef SONDE_FILTERS_SECTOR_MOTION_H
#define SONDE_FILTERS_SECTOR_MOTION_H

#include "filters/tracking/sector.h"

#include <sonde/matching.h>

/* Its pixels are squares, with the area of a block's own halfway down. */
sonde_grid sector_motion_grid(sonde_job* job, const scan_lines* lines,
                              const sonde_block_grid* blocks);

/* `shifts` has each block's shift in samples and in lines, and its correlation, and is overwritten.
 * `pixels` gets the displacement along x and z, and the correlation. A pixel needs the four blocks
 * round it. */
void convert_sector_motion(sonde_job* job, const scan_lines* lines, const sonde_block_grid* blocks,
                           float* shifts, const sonde_grid* image, float* pixels);

#endif
