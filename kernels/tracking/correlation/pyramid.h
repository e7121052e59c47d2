/* The search from coarse to fine. The frames are halved until the largest shift is a few pixels.
 * The coarsest level is searched whole, and each level's valid flow guides the next. */
#ifndef SONDE_TRACKING_PYRAMID_H
#define SONDE_TRACKING_PYRAMID_H

#include "tracking/correlation/tiles.h"

enum {
  NEAR_SEARCH_RADIUS = 5, /* around a guide */
  LARGEST_SHIFT = 4096
};

/* Makes the guide for the frames themselves. Frames too small to halve get a wider search. */
sonde_status sonde_track_coarse_levels(sonde_context* context, tracking_level* finest,
                                       tracking_guide* guide);

#endif
