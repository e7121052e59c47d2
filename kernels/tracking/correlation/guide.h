/* A guide is a smooth estimate of the flow, on which the search of a finer level is centred. */
#ifndef SONDE_TRACKING_GUIDE_H
#define SONDE_TRACKING_GUIDE_H

#include "core/context.h"

#include <sonde/tracking.h>

/* All zeros is the guide of no motion. */
typedef struct tracking_guide {
  float (*nodes)[2]; /* shifts in pixels, each for a square of `spacing` pixels */
  int64_t columns, rows;
  int spacing;
  int limit; /* no component is larger */
} tracking_guide;

/* Replaces the guide by one from the flow of a level that is `ratio` times as coarse. That flow
 * has two components a pixel, and NaN where it is not valid. */
sonde_status sonde_guide_from_flow(sonde_context* context, const float (*flow)[2], int64_t width,
                                   int64_t height, int ratio, tracking_guide* guide);
/* The shift at a point of the frames, rounded to whole pixels. */
void sonde_guide_at(const tracking_guide* guide, double x, double y, float shift[2]);
void sonde_guide_release(tracking_guide* guide);

#endif
