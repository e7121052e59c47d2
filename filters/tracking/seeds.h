/* Where followed points start: x, y and z of each. Only the first rank gets any. */
#ifndef SONDE_FILTERS_SEEDS_H
#define SONDE_FILTERS_SEEDS_H

#include "filters/core/grid.h"
#include "filters/core/input.h"

sonde_numbers seed_everywhere(sonde_job* job, const sonde_grid* grid);
/* These two are collective. */
sonde_numbers seed_at_points(sonde_job* job, const sonde_input* region);
/* The samples of a plane that lie within the region's cells or closed lines, seen along its normal.
 */
sonde_numbers seed_inside(sonde_job* job, const sonde_input* region, const sonde_grid* grid);

#endif
