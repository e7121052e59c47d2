/* The direction of an outline where it passes nearest to each of many points in its plane. */
#ifndef SONDE_STRAIN_OUTLINE_H
#define SONDE_STRAIN_OUTLINE_H

#include "core/dispatch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A piece of the outline, shorter than the smoothing. */
typedef struct outline_piece {
  float x, y, length;
} outline_piece;

/* Lengths count the outline's smoothing. The lists have room for a lane beyond `count`. */
typedef struct outline_job {
  const outline_piece* pieces;
  int32_t piece_count;
  int64_t count;
  const float *x, *y;
  float* angles; /* of the tangents, from x towards y */
} outline_job;

typedef sonde_status outline_driver(sonde_context* context, const outline_job* job);
SONDE_DECLARE_VARIANTS(outline_driver, sonde_outline_f32);

SONDE_INTERNAL sonde_status find_tangents(sonde_context* context, const outline_job* job);

#ifdef __cplusplus
}
#endif

#endif
