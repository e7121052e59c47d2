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
  VALID,  /* 1 or 0 */
  FAVOUR, /* this and the bonds are those of region_physics.h */
  BOND_X, /* the dot product with the next pixel's transverse field, over their geometric mean */
  BOND_Y,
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

/* A slight pull towards the potential field settles what the energy leaves open. */
#define POTENTIAL_PULL 0.02F

typedef struct azimuth_job {
  magnetogram map;
  float normal[3];   /* the surface's */
  float step[2];     /* a pixel's size along each axis, of order 1 */
  int64_t padded[2]; /* the size of the potential field's transform */
  /* In the tangent plane, div B = sum of divergence[axis] . dB + RISE over the two axes, where dB
   * is the step to the next pixel. The normal current, times its weight, is alike. */
  float divergence[2][3], current[2][3];
  int sweeps; /* 0 stops at the acute angle to the potential field */
  uint64_t seed;
} azimuth_job;

/* Turns FIELD_X and FIELD_Y round, in place, where the method says so. After a failure the planes
 * are fit for another try. */
typedef sonde_status azimuth_driver(sonde_context* context, const azimuth_job* job);
SONDE_DECLARE_VARIANTS(azimuth_driver, sonde_azimuth_f32);

#ifdef __cplusplus
}
#endif

#endif
