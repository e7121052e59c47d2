/* The sum of weight exp(2 pi i k.x) over samples, term by term. */
#ifndef SONDE_KSPACE_DIRECT_PHYSICS_H
#define SONDE_KSPACE_DIRECT_PHYSICS_H

#include "core/lane_turns.h"
#include "mri/kspace/direct_job.h"

enum {
  DIRECT_LANES = LANE_COUNT == 16 ? 4 : 2, /* of points, which share each load of a term */
  DIRECT_BLOCK = 256 /* terms are summed in blocks, so that a long sum keeps its digits */
};

typedef struct __attribute__((aligned(16))) direct_term {
  real twice_k[3];
  phasor_weight weight; /* its real part */
} direct_term;

static inline void direct_fill_terms(const direct_job* job, direct_term* terms, real* imaginary) {
  for (int64_t m = 0; m < job->samples; ++m) {
    for (int axis = 0; axis < 3; ++axis)
      terms[m].twice_k[axis] = (real)(2.0 * job->k[axis][m]);
    terms[m].weight = phasor_weight_of((real)job->weights[2 * m]);
    imaginary[m] = (real)job->weights[2 * m + 1];
  }
}

LANE_FUNCTION real direct_coordinate(const sonde_mri_grid* grid, int64_t point, int axis,
                                     real position) {
  const int64_t row = point / grid->size[0], layer = row / grid->size[1];
  return (real)((double)position + grid->origin[axis] +
                (double)(point - row * grid->size[0]) * grid->step[0][axis] +
                (double)(row - layer * grid->size[1]) * grid->step[1][axis] +
                (double)layer * grid->step[2][axis]);
}

typedef struct direct_points {
  lane x[DIRECT_LANES][3];
  lane sum[DIRECT_LANES][2];
} direct_points;

/* Adds one block. `is_real` is a constant where this is inlined. */
LANE_FUNCTION void direct_add(const direct_term* terms, const real* imaginary, int count,
                              bool is_real, direct_points* points) {
  lane sum[DIRECT_LANES][2];
  LANE_UNROLL
  for (int p = 0; p < DIRECT_LANES; ++p)
    sum[p][0] = sum[p][1] = lane_splat(0);
  for (int m = 0; m < count; ++m) {
    const direct_term term = terms[m];
    LANE_UNROLL
    for (int p = 0; p < DIRECT_LANES; ++p) {
      const lane* x = points->x[p];
      const lane angle = term.twice_k[0] * x[0] + term.twice_k[1] * x[1] + term.twice_k[2] * x[2];
      if (is_real) {
        lane_add_phasor(term.weight, angle, &sum[p][0], &sum[p][1]);
        continue;
      }
      lane sine, cosine;
      lane_sincos_times_pi(angle, &sine, &cosine);
      sum[p][0] = sum[p][0] + term.weight.value * cosine - imaginary[m] * sine;
      sum[p][1] = sum[p][1] + term.weight.value * sine + imaginary[m] * cosine;
    }
  }
  LANE_UNROLL
  for (int p = 0; p < DIRECT_LANES; ++p) {
    points->sum[p][0] += sum[p][0];
    points->sum[p][1] += sum[p][1];
  }
}

#endif
