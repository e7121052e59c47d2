/* The flow between frames, on this rank's piece of an image. */
#ifndef SONDE_FILTERS_FLOW_H
#define SONDE_FILTERS_FLOW_H

#include "filters/core/output.h"
#include "filters/tracking/plane.h"
#include "tracking/correlation/flow_mean.h"

/* clang-format off */
#define FLOW_ARRAYS \
    {"Displacement", "as the coordinates", "From the earlier frame to the later.", 3}, \
    {"Velocity", "the same, per time unit", "The displacement over the interval.", 3}, \
    {"Correlation", "1", "How well the two windows match."}, \
    {"Valid", "1", "0 where there is no trusted match.", .type = SONDE_UINT8}
/* clang-format on */

/* How the pixels of `box` are placed in the two frames. The caller adds the shifts and interval. */
pixel_flow flow_between(const sonde_grid* from, const sonde_grid* to, sonde_plane plane,
                        sonde_box box);
/* Collective. The displacement is the mean of all ranks' valid pixels. */
flow_sums flow_summary(sonde_job* job, const pixel_flow* flow, const sonde_output* image,
                       sonde_plane plane);
/* Adds the FLOW_ARRAYS to the image. A viewer starts with `shown`. */
flow_mean flow_mean_in(sonde_job* job, const sonde_output* image, sonde_plane plane,
                       const char* shown);

#endif
