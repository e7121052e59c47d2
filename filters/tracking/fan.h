/* A structured grid whose points lie on a sector's lines, as a plain image of those lines. */
#ifndef SONDE_FILTERS_FAN_H
#define SONDE_FILTERS_FAN_H

#include "filters/core/input.h"
#include "filters/tracking/sector.h"

/* Collective. NULL for any other input, and for a grid in several pieces. */
const sonde_input* fan_as_image(sonde_job* job, const sonde_input* input, scan_lines* fitted);

#endif
