#include "mri/kspace/plan.h"

#include "core/fft.h"
#include "core/field.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of Q and of F^H d. The solver magnifies their errors where k-space is thinly sampled. */
static const double transform_tolerance = 3e-6;

sonde_mri_plan* sonde_mri_plan_create(void) { return calloc(1, sizeof(sonde_mri_plan)); }

void sonde_mri_plan_clear(sonde_mri_plan* plan) {
  if (plan->engine)
    plan->engine->close_convolution(&plan->normal);
  sonde_nufft_release(&plan->adjoint);
  sonde_release_samples(&plan->samples);
  sonde_free(plan->density);
  *plan = (sonde_mri_plan){0};
}

void sonde_mri_plan_destroy(sonde_mri_plan* plan) {
  if (plan)
    sonde_mri_plan_clear(plan);
  free(plan);
}

bool sonde_mri_plan_fits(const sonde_mri_plan* plan, const kspace_samples* samples,
                         const sonde_mri_grid* grid) {
  if (!plan->engine || plan->samples.count != samples->count ||
      memcmp(plan->grid.size, grid->size, sizeof grid->size) != 0)
    return false;
  const size_t k_bytes = 3 * (size_t)samples->count * sizeof(double);
  if (memcmp((const void*)plan->grid.step, (const void*)grid->step, sizeof grid->step) == 0 &&
      memcmp((const void*)plan->samples.k[0], (const void*)samples->k[0], k_bytes) == 0)
    return true;
  /* The slices of one scan differ by the rounding in their gradients' integrals. */
  const double most_turns = 1e-7;
  for (int a = 0; a < 3; ++a)
    for (int64_t m = 0; grid->size[a] > 1 && m < samples->count; ++m) {
      double turns = 0.0;
      for (int axis = 0; axis < 3; ++axis)
        turns += samples->k[axis][m] * grid->step[a][axis] -
                 plan->samples.k[axis][m] * plan->grid.step[a][axis];
      if (!(fabs(turns) * (double)grid->size[a] <= most_turns))
        return false;
    }
  return true;
}

static sonde_status open_nufft(sonde_context* context, const sonde_mri_plan* plan,
                               const sonde_mri_grid* grid, nufft* opened) {
  return sonde_nufft_open(context, plan->engine, &plan->samples, grid,
                          sonde_nufft_choose_window(grid, plan->samples.count, transform_tolerance),
                          opened);
}

/* A^H A is the convolution with Q / V for weights of 1. Q(-x) is the conjugate of Q(x), so half of
 * the doubled grid is enough. */
static sonde_status find_q(sonde_context* context, sonde_mri_plan* plan, double share) {
  sonde_mri_grid offsets = plan->grid;
  memset(offsets.origin, 0, sizeof offsets.origin);
  for (int a = 0; a < 3; ++a) {
    const int64_t size = plan->grid.size[a], before = a < 2 ? size - 1 : 0;
    plan->normal.size[a] = (int32_t)size;
    plan->normal.padded[a] = (int32_t)(size == 1 ? 1 : 2 * sonde_fft_length(size));
    offsets.size[a] += before;
    for (int axis = 0; axis < 3; ++axis)
      offsets.origin[axis] -= (double)before * offsets.step[a][axis];
  }
  for (int64_t i = 0; i < 2 * plan->samples.count; ++i)
    plan->samples.weights[i] = i % 2 == 0;

  nufft transform;
  planar half = {0};
  sonde_status status = open_nufft(context, plan, &offsets, &transform);
  if (status == SONDE_OK)
    status = plan->engine->allocate(context, sonde_sample_count(offsets.size), &half);
  if (status == SONDE_OK) {
    transform.correction[2][0] *= 0.5F;
    sonde_progress_span(context, 0.0, 0.8 * share);
    status = sonde_nufft_run(context, &transform, &plan->samples, &offsets,
                             1.0 / (double)sonde_sample_count(plan->grid.size), half);
  }
  sonde_nufft_release(&transform);
  sonde_progress_span(context, 0.8 * share, 0.8 * share);
  if (status == SONDE_OK)
    status = plan->engine->open_convolution(context, &plan->normal, half);
  plan->engine->release(half);
  return status;
}

/* Pipe and Menon, "Sampling density compensation in MRI: rationale and an iterative numerical
 * solution": each weight is divided by the smoothed weights there, until those are 1. */
static sonde_status balance_weights(sonde_context* context, const nufft* smoother, float* weights,
                                    float* density, double share) {
  const int rounds = 12;
  for (int64_t i = 0; i < 2 * smoother->count; ++i)
    weights[i] = (float)(i % 2 == 0);
  for (int round = 0; round < rounds; ++round) {
    sonde_progress_span(context, share * round / rounds, share * (round + 1) / rounds);
    SONDE_TRY(smoother->engine->smooth(context, smoother, weights, density));
    for (int64_t m = 0; m < smoother->count; ++m)
      weights[2 * m] /= density[m];
  }
  double cartesian_weight = 1.0;
  for (int a = 0; a < 3; ++a) {
    const nufft_axis axis = smoother->axis[a];
    const double inverse_area = (double)smoother->correction[a][axis.size / 2];
    cartesian_weight *= inverse_area * inverse_area * axis.fine / axis.size;
  }
  for (int64_t m = 0; m < smoother->count; ++m)
    density[smoother->order[m]] = (float)((double)weights[2 * m] / cartesian_weight);
  return SONDE_OK;
}

static sonde_status find_density(sonde_context* context, sonde_mri_plan* plan, double share) {
  /* With its cutoff at one field of view, the window does not see gaps of a Cartesian cell. */
  const nufft_window_choice window = {2.0, 5, 0.5};
  nufft smoother;
  float* weights = sonde_allocate(context, 2 * plan->samples.count, sizeof(float));
  plan->density = sonde_allocate(context, plan->samples.count, sizeof(float));
  sonde_status status =
      sonde_nufft_open(context, plan->engine, &plan->samples, &plan->grid, window, &smoother);
  if (status == SONDE_OK)
    status = weights && plan->density
                 ? balance_weights(context, &smoother, weights, plan->density, share)
                 : SONDE_ERROR_MEMORY;
  sonde_nufft_release(&smoother);
  sonde_free(weights);
  return status;
}

static sonde_status start(sonde_context* context, const kspace_engine* engine,
                          const kspace_samples* samples, const sonde_mri_grid* grid,
                          sonde_mri_plan* plan) {
  sonde_mri_plan_clear(plan);
  *plan = (sonde_mri_plan){.engine = engine,
                           .gpu_era = context->gpu_era,
                           .gpu_failed = context->gpu_failed,
                           .grid = *grid};
  sonde_kspace copy = {.samples = samples->count};
  for (int axis = 0; axis < 3; ++axis)
    copy.k[axis] = sonde_field_dense(samples->k[axis], SONDE_FLOAT64, samples->count, 1, 1);
  SONDE_TRY(sonde_read_samples(context, &copy, &plan->samples));
  return open_nufft(context, plan, grid, &plan->adjoint);
}

sonde_status sonde_mri_plan_fill(sonde_context* context, const kspace_engine* engine,
                                 const kspace_samples* samples, const sonde_mri_grid* grid,
                                 sonde_mri_method method, double share, sonde_mri_plan* plan,
                                 bool* reused) {
  sonde_progress_span(context, 0.0, 0.0);
  sonde_status status = SONDE_OK;
  if (plan->engine != engine || plan->gpu_era != context->gpu_era ||
      !sonde_mri_plan_fits(plan, samples, grid))
    status = start(context, engine, samples, grid, plan);
  *reused = method == SONDE_MRI_GRIDDING ? plan->density != NULL : plan->normal.state != NULL;
  if (status == SONDE_OK && !*reused)
    status = method == SONDE_MRI_GRIDDING ? find_density(context, plan, share)
                                          : find_q(context, plan, share);
  if (status != SONDE_OK)
    sonde_mri_plan_clear(plan);
  return status;
}
