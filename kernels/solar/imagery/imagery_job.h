/* What the front ends of the maps from pixel to pixel hand to a driver. */
#ifndef SONDE_IMAGERY_JOB_H
#define SONDE_IMAGERY_JOB_H

#include "core/dispatch.h"

#include <sonde/imagery.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A comparison of two frames, or a stretch of one. */
typedef struct pixel_map {
  bool compares;
  sonde_comparison comparison;
  sonde_stretch_params stretch;
  double span; /* from `low` to `high`, in the logarithm if the scaling is that */
} pixel_map;

typedef struct imagery_job {
  pixel_map map;
  sonde_field image, earlier, result, valid;
  int64_t pixels;
} imagery_job;

typedef sonde_status imagery_driver(sonde_context* context, const imagery_job* job);
SONDE_DECLARE_VARIANTS(imagery_driver, sonde_map_pixels_f64);

#ifdef __cplusplus
}
#endif

#endif
