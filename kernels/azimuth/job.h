/* A magnetogram on its way through the disambiguation. */
#ifndef SONDE_AZIMUTH_JOB_H
#define SONDE_AZIMUTH_JOB_H

#include "core/dispatch.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  FIELD_X, /* the field, in the image's frame; 0 where a pixel is not valid */
  FIELD_Y,
  FIELD_Z,
  RISE,        /* the potential field's d(normal component)/d(height), times a pixel's size */
  POTENTIAL_X, /* the direction of its transverse part */
  POTENTIAL_Y,
  VALID, /* 1 or 0 */
  PLANES
};

enum {
  ROW_MARGIN = 16 /* invalid pixels after each row, so that any lane may be read and written */
};

/* Planes with an invalid border. */
typedef struct magnetogram {
  float* data;
  int64_t nx, ny, row, plane; /* row and plane are strides */
} magnetogram;

#ifdef __CUDACC__
__host__ __device__
#endif
    static inline float*
    pixel_at(const magnetogram* map, int plane, int64_t x, int64_t y) {
  return map->data + plane * map->plane + (y + 1) * map->row + x + 1;
}

static inline void turn_round(const magnetogram* map, int64_t x, int64_t y) {
  *pixel_at(map, FIELD_X, x, y) *= -1.0F;
  *pixel_at(map, FIELD_Y, x, y) *= -1.0F;
}

/* A slight pull towards the potential field settles what the energy leaves open. */
#define POTENTIAL_PULL 0.02F

typedef struct anneal_job {
  magnetogram map;
  /* In the tangent plane, div B = sum of divergence[axis] . dB + RISE over the two axes, where dB
   * is the step to the next pixel. The normal current, times its weight, is alike. */
  float divergence[2][3], current[2][3];
  int sweeps;
  uint64_t seed;
} anneal_job;

/* Turns FIELD_X and FIELD_Y round, in place, where that lowers the energy. */
typedef sonde_status anneal_driver(sonde_context* context, const anneal_job* job);
SONDE_DECLARE_VARIANTS(anneal_driver, sonde_azimuth_anneal_f32);

/* Makes the field smooth, and gives each region the sense that has less energy. */
sonde_status azimuth_orient_regions(sonde_context* context, const anneal_job* job);

/* Fills RISE, POTENTIAL_X and POTENTIAL_Y from FIELD_Z. `normal` is the surface's, and `step` a
 * pixel's size along each axis, of order 1. */
sonde_status azimuth_potential_field(sonde_context* context, const magnetogram* map,
                                     const double normal[3], const double step[2]);

#ifdef __cplusplus
}
#endif

#endif
