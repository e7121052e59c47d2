/* What DAVE4VM's front ends hand to their drivers. */
#ifndef SONDE_DAVE4VM_JOB_H
#define SONDE_DAVE4VM_JOB_H

#include "core/dispatch.h"

#include <sonde/dave4vm.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  LARGEST_RADIUS = 64,
  SLOPE_REACH = 2, /* pixels to each side of a derivative */
  /* Of the area in which the field must be resolved. A smaller one may fall between two lanes. */
  LEAST_REACH = 10
};
/* The fourth-order derivative: the weights of the differences over two and over four pixels. */
#define SLOPE_NEAR (8.0F / 12.0F)
#define SLOPE_FAR (-1.0F / 12.0F)

sonde_status sonde_dave4vm_check(sonde_context* context, const sonde_dave4vm_params* parameters,
                                 const sonde_dave4vm_frames* frames);

/* ---- The fit ---- */

/* The planes of a patch's frames. They start as the two frames' three components. */
enum {
  MEAN_X,
  MEAN_Y,
  MEAN_Z,
  CHANGE_Z,
  FRAME_PLANES = 6
};
/* The images of which the induction equation is made, with the pixel as the unit of length. */
enum {
  TERM_SLOPE_X,     /* dBz/dx */
  TERM_SLOPE_Y,     /* dBz/dy */
  TERM_CONVERGENCE, /* -(dBx/dx + dBy/dy) */
  TERM_Z,           /* Bz */
  TERM_X,           /* -Bx */
  TERM_Y,           /* -By */
  TERM_CHANGE,      /* of Bz, from the first frame to the second */
  TERM_PRESENT,     /* 1; all terms are 0 where any is missing */
  TERM_ROUGHNESS,   /* above 0 where the field is not resolved; see roughness_at() */
  TERMS,
  SLOPE_TERMS = TERM_Z, /* only those before this are multiplied by an offset in the window */
  WINDOW_SUMS = 53,     /* see column_sum_of() */
  ROUGHNESS_SUM = WINDOW_SUMS,
  COLUMN_SUMS
};
enum {
  MAP_VELOCITY,
  MAP_PERPENDICULAR = MAP_VELOCITY + 3,
  MAP_POYNTING = MAP_PERPENDICULAR + 3,
  MAP_HELICITY,
  MAP_VALID,
  MAP_FLAW,
  FLOW_MAPS
};

/* Element (x, y) of a plane lies at origin + x + y * row + plane * this plane. */
typedef struct plane_stack {
  float* origin;
  int64_t row, plane;
} plane_stack;

/* A rectangle of the result, whose first pixel is (0, 0) in all stacks. The terms reach the
 * model's `reach` beyond it, the column sums as far along x, and the frames SLOPE_REACH further. */
typedef struct flow_patch {
  plane_stack frames, terms, column_sums, potential, maps;
} flow_patch;

typedef struct flow_model {
  int radius, reach; /* of the window, and of the Hann window that weighs the roughness */
  /* From the centre outwards: the weights along one axis, which add up to 1 over the window, and
   * those times the offset and times its square. */
  float weights[3][LARGEST_RADIUS + 1];
  float reach_weights[LARGEST_RADIUS + 1];
  float axes[3][3];
  float per_pixel[2]; /* the mean side of a pixel, over its side along x and along y */
  float speeds[3];    /* km/s for one pixel between the frames; upwards, for the mean side */
  float minimum_field, maximum_shift, reversal_field;
} flow_model;

typedef struct dave4vm_job {
  flow_model model;
  int64_t frame_size[2], first_pixel[2], size[2];
  sonde_field frames[FRAME_PLANES], potential[2], maps[FLOW_MAPS];
} dave4vm_job;

typedef sonde_status dave4vm_driver(sonde_context* context, const dave4vm_job* job);
SONDE_DECLARE_VARIANTS(dave4vm_driver, sonde_dave4vm_f32);

/* ---- The stream function, whose Laplacian is the normal field ---- */

typedef struct poisson_job {
  const float* source; /* packed */
  float* solution;     /* packed, with SLOPE_REACH more pixels on every side */
  int64_t size[2];
  int64_t padded[2]; /* the transform's size; that of the map if it is periodic */
  bool periodic;     /* the source's mean is then left out */
  float step[2];     /* a pixel's sides, whose product is 1 */
  float core_radius; /* the distance at which a pixel's own source counts */
} poisson_job;

typedef sonde_status poisson_driver(sonde_context* context, const poisson_job* job);
SONDE_DECLARE_VARIANTS(poisson_driver, sonde_poisson_f32);

#ifdef __cplusplus
}
#endif

#endif
