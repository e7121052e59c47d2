/* Tracking at one resolution, cut into tiles, which bound the memory at any image size. */
#ifndef SONDE_TRACKING_TILES_H
#define SONDE_TRACKING_TILES_H

#include "tracking/correlation/guide.h"

/* Pixels counted from the frames' first. */
typedef struct pixel_box {
  int64_t first[3], size[3];
} pixel_box;

typedef struct tracking_level {
  sonde_tracking_params parameters; /* checked, and with a search radius */
  sonde_tracking_frames frames;
  const tracking_guide* guide;
  sonde_tracking_result flow;
  pixel_box wanted;
  double progress_from, progress_to;
  bool is_coarse; /* its flow only guides another level, and may be rough */
} tracking_level;

sonde_status sonde_track_level(sonde_context* context, const tracking_level* level);

#endif
