/* Turns tracked shifts into displacements and velocities, and averages them over pairs of frames.
 */
#ifndef SONDE_TRACKING_FLOW_MEAN_H
#define SONDE_TRACKING_FLOW_MEAN_H

#include "core/context.h"

/* The flow between one pair of frames. In world axes, pixel (i, j) moves by
 * offset + i skews[0] + j skews[1] + shift[0] steps[0] + shift[1] steps[1].
 * The offset and the skews are zero unless the frames are pointed differently. */
typedef struct pixel_flow {
  const float* pixels; /* for each: the shift along both axes, in pixels, and the correlation */
  double interval;
  double offset[3], skews[2][3], steps[2][3];
} pixel_flow;

/* Sums over the valid pixels of a row. */
typedef struct flow_sums {
  double displacement[3];
  double textured; /* pixels that are neither missing nor blank, valid or not */
  double valid;
} flow_sums;
flow_sums flow_sum_row(const pixel_flow* flow, int64_t width, int64_t j, int64_t first,
                       int64_t end);

/* The caller sets the size and the packed results, and zeros the rest. */
typedef struct flow_mean {
  int64_t width, height;
  float *displacement, *velocity, *correlation;
  uint8_t* valid;
  /* The latest flow waits, so that each row can be added and finished while it is in the cache. */
  pixel_flow latest;
  double time_unit;
  int flows;
} flow_mean;

/* The flow's pixels are read by the next of these two calls. */
sonde_status flow_mean_add(sonde_context* context, flow_mean* mean, const pixel_flow* flow);
/* Fills the results. A pixel is valid if it was in at least half of the flows. */
sonde_status flow_mean_finish(sonde_context* context, const flow_mean* mean);

#endif
