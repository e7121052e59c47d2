/* The memory in which one column is computed, and who shares the work on it.
 *
 * On the CPU one thread takes a column, with its levels or wavelengths on the lanes. On the GPU the
 * threads of a block do, and wait for each other between the phases. */
#ifndef SONDE_STRATIFIED_WORKSPACE_H
#define SONDE_STRATIFIED_WORKSPACE_H

#include "solar/lte/transfer_physics.h"
#include "solar/stokes/synthesis_physics.h"
#include "solar/stratified/job.h"

#ifdef __CUDACC__
#define CREW_WAIT() __syncthreads()
#define CREW_ANY(condition) (__syncthreads_or(condition) != 0)
#define CREW_RANK ((int)threadIdx.x)
#define CREW_SIZE ((int)blockDim.x)
#define CREW_ABREAST 32
#define LOAD_AHEAD _Pragma("unroll 8") /* few warps are at work, and would wait for each load */
#else
#define CREW_WAIT() ((void)0)
#define CREW_ANY(condition) (condition)
#define CREW_RANK 0
#define CREW_SIZE 1
#define CREW_ABREAST 1
#define LOAD_AHEAD
#endif
/* The crew shares the items of a loop: one at a time, or a lane's worth. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared */
#define SHARE_EACH(i, count) for (int i = CREW_RANK; (i) < (count); (i) += CREW_SIZE)
#define SHARE_LANES(i, count)                                                                      \
  for (int i = CREW_RANK * LANE_COUNT; (i) < (count); (i) += CREW_SIZE * LANE_COUNT)
/* Or it shares those of two nested loops. */
#define SHARE_ROWS(i, first, end)                                                                  \
  for (int i = (first) + CREW_RANK / CREW_ABREAST; (i) < (end); (i) += CREW_SIZE / CREW_ABREAST)
#define SHARE_COLUMNS(i, first, end)                                                               \
  for (int i = (first) + CREW_RANK % CREW_ABREAST; (i) < (end); (i) += CREW_ABREAST)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The sum or the largest of one value from each member, which all get. None may be negative. */
LANE_FUNCTION real crew_reduce(real value, bool is_sum) {
#ifdef __CUDACC__
  __shared__ real of_warps[32];
  for (int apart = 16; apart > 0; apart /= 2) {
    const real other = __shfl_xor_sync(~0U, value, apart);
    value = is_sum ? value + other : fmaxf(value, other);
  }
  CREW_WAIT();
  of_warps[CREW_RANK / 32] = value;
  CREW_WAIT();
  value = 0;
  for (int warp = 0; warp < CREW_SIZE / 32; ++warp)
    value = is_sum ? value + of_warps[warp] : fmaxf(value, of_warps[warp]);
#else
  (void)is_sum;
#endif
  return value;
}
LANE_FUNCTION real crew_sum(real value) { return crew_reduce(value, true); }
LANE_FUNCTION real crew_max(real value) { return crew_reduce(value, false); }

/* What each level holds after its quantities. The growth is d ln P / d ln tau. */
enum {
  LEVEL_LOG_PRESSURE = OF_PRESSURE,
  LEVEL_GROWTH,
  LEVEL_GROWTH_BY_TEMPERATURE,
  LEVEL_GROWTH_BY_PRESSURE,
  LEVEL_CORRECTION, /* of ln P, in Newton's method */
  LEVEL_VALUES
};

/* A run holds these after its lines. They are derivatives, by T in K and by ln P. */
enum {
  SLOPE_SOURCE,
  SLOPE_CONTINUUM,                  /* of its logarithm; by T, then by P */
  SLOPE_SINE = SLOPE_CONTINUUM + 2, /* of the inclination */
  SLOPE_LINES,
  /* Then for each line. That of the opacity and of the damping are at a fixed Doppler width. */
  SLOPE_OPACITY = 0, /* of its logarithm; by T, then by P */
  SLOPE_DAMPING = 2, /* by T, then by P */
  SLOPE_WIDTH = 4,   /* of its logarithm; by T, then by ln microturbulence */
  SLOPE_VALUES = 6
};
#define COLUMN_RUN_VALUES(lines) (RUN_VALUES(lines) + SLOPE_LINES + SLOPE_VALUES * (lines))

/* Aligned, so that a GPU moves it at once. */
typedef struct __attribute__((aligned(16))) stokes_lanes {
  lane at[4];
} stokes_lanes;

enum {
  NORMAL_ROWS = 8 /* of the normal matrix, which are summed together */
};

/* Where the parts lie, in reals. The near ones are read all the time: a GPU keeps them on chip. */
typedef struct workspace_layout {
  int level_stride;
  int climbers; /* the members of the crew that have wavelengths */
  int width;    /* of a row of the Jacobian: the unknowns, then the spectrum, then padding */
  int runs, levels, pressures, unknowns, factor, near_reals;
  int64_t rows, observed, normal, exact, far_reals;
} workspace_layout;

typedef struct workspace {
  int level_stride, climbers, width;
  stokes_lanes* carried; /* [node][climber]: the derivatives on their way up; then the light */
  real* runs;
  real* levels;    /* [value][level_stride] */
  real* pressures; /* [level][temperature node]: how ln P follows */
  real* unknowns;  /* four lists of `width` */
  double* factor;  /* Cholesky's, unknowns + 1 squared */
  real* fine;      /* [point][Stokes][width] */
  real* rows;      /* [sample][Stokes][width] */
  real* observed;  /* four lists over [sample][Stokes] */
  real* normal;    /* a matrix of `width` squared */
  real* exact;     /* for a fit: `fine` and `rows` of the exact spectrum, one lane wide */
} workspace;

/* `nodes` may be NULL. Only a fit needs more `unknowns` than nodes. Its `plan` is the sketch, and
 * its exact spectrum has so many `exact_points`. */
static inline workspace_layout workspace_layout_of(const column_plan* plan, const node_table* nodes,
                                                   int unknowns, int exact_points, int crew) {
  const stokes_model* model = &plan->lines.model;
  const int count = nodes ? nodes->first[QUANTITIES] : 0;
  const int block = (int)sonde_max(LANE_COUNT, NORMAL_ROWS);
  workspace_layout at;
  at.level_stride = (int)padded(plan->levels);
  at.width = block * (unknowns / block + 1);
  at.climbers = (int)sonde_min(crew, model->points);
  /* Shared memory limits a GPU's blocks. So there, what the climb does not need lies where it
   * carries the derivatives. */
  const int carried = nodes ? 4 * LANE_COUNT * (count + 1) * at.climbers : 0;
  at.levels = crew > 1 ? 0 : carried;
  at.factor = at.levels + at.level_stride * LEVEL_VALUES;
  at.runs = (int)padded(sonde_max(carried, at.factor + 2 * (unknowns + 1) * (unknowns + 1)));
  at.pressures = at.runs + LTE_RUN * (int)sonde_divide_up(plan->levels, LTE_RUN) *
                               COLUMN_RUN_VALUES(model->lines.count);
  at.unknowns = at.pressures + plan->levels * (nodes ? nodes->first[OF_TEMPERATURE + 1] : 0);
  at.near_reals = (int)padded(at.unknowns + 4 * at.width);
  at.rows = INT64_C(4) * model->points * at.width;
  at.observed = at.rows + (model->taps > 1 ? INT64_C(4) * model->samples * at.width : 0);
  at.normal = at.observed + INT64_C(16) * model->samples;
  at.exact = at.normal + (int64_t)at.width * at.width;
  at.far_reals = padded(at.exact + INT64_C(4) * LANE_COUNT * (exact_points + model->samples));
  return at;
}

LANE_FUNCTION workspace workspace_at(const workspace_layout* at, real* near_part, real* far_part) {
  /* Without a spectral profile the points are the samples. */
  const workspace space = {at->level_stride,
                           at->climbers,
                           at->width,
                           (stokes_lanes*)near_part,
                           near_part + at->runs,
                           near_part + at->levels,
                           near_part + at->pressures,
                           near_part + at->unknowns,
                           (double*)(near_part + at->factor),
                           far_part,
                           far_part + (at->observed > at->rows ? at->rows : 0),
                           far_part + at->observed,
                           far_part + at->normal,
                           far_part + at->exact};
  return space;
}

LANE_FUNCTION stokes_lanes* carried_of(const workspace* space, int node) {
#ifdef __CUDACC__
  return space->carried + (node * space->climbers + CREW_RANK);
#else
  return space->carried + node;
#endif
}

LANE_FUNCTION real* level_values(const workspace* space, int value) {
  return space->levels + (ptrdiff_t)value * space->level_stride;
}

/* The level's place in its run. */
LANE_FUNCTION real* point_of(const column_plan* plan, const workspace* space, int level) {
  const int run = LTE_RUN * COLUMN_RUN_VALUES(plan->lines.model.lines.count);
  return space->runs + (level / LTE_RUN * run + level % LTE_RUN);
}

/* The values of a block of pixels, as [value][pixel], seen from one pixel. */
typedef struct pixel_values {
  real* first;
  int64_t stride;
} pixel_values;

LANE_FUNCTION real* value_at(pixel_values values, int64_t value) {
  return values.first + value * values.stride;
}

#endif
