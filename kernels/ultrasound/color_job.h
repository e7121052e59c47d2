/* What colour Doppler's front end hands to its drivers. */
#ifndef SONDE_ACOUSTICS_COLOR_JOB_H
#define SONDE_ACOUSTICS_COLOR_JOB_H

#include "core/dispatch.h"

enum {
  PIXEL_GROUP = 16, /* rows are padded with zeros to a multiple of this */
  COVARIANCE_PARTS = 32
};

/* For each pixel. All are means over the pulses, and then sums over the window. */
enum color_map {
  MAP_POWER,   /* after the filter */
  MAP_REMOVED, /* by the filter */
  MAP_LAG_RE,  /* the product with the pulse before */
  MAP_LAG_IM,
  MAP_DEPTH_RE, /* the product with the pixel above */
  MAP_DEPTH_IM,
  MAP_COUNT
};

/* The sum of x[m] conj(x[n]) over pixels, and the same weighted by each pixel's power. */
typedef struct covariance_entry {
  float plain[2], weighted[2];
} covariance_entry;

typedef struct color_job color_job;
struct color_job {
  int64_t size[3], groups_in_row;
  int32_t pulses;
  /* [row][group][I and Q of each pulse, and then the power of all][pixel]. The CPU filters them in
   * place. */
  float* samples;

  /* Of every `row_step`-th row, in parts: [part][m][n], for n up to m. NULL if it is not needed. */
  covariance_entry* covariance;
  int64_t row_step;
  /* Gives the rank, once the covariance is there, and fills `basis`. */
  int32_t (*choose_filter)(void* chooser);
  void* chooser;
  const float* basis; /* orthonormal: [component][pulse][re, im] */
  int32_t rank;

  const float* windows[3]; /* from their middle */
  int32_t reach[3];        /* the last offset with a weight */
  /* Both are [map][row][`row_length`], with the pixels from `reach[0]` on. The first comes as
   * zeros, and the second holds the result. */
  float *maps, *sums;
  int64_t row_length;
};

typedef sonde_status color_driver(sonde_context*, const color_job*);
SONDE_DECLARE_VARIANTS(color_driver, sonde_color_sums_f32);

#endif
