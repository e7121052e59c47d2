/* The sums Q and F^H d: the choice of a method, and a run of it for each coil. */
#include "core/field.h"
#include "mri/kspace/direct_job.h"
#include "mri/kspace/nufft.h"

#include <math.h>

sonde_mriq_params sonde_mriq_defaults(void) {
  return (sonde_mriq_params){
      .quantity = SONDE_MRIQ_Q, .method = SONDE_MRIQ_AUTO, .tolerance = 1e-5};
}

typedef struct sums {
  const sonde_mriq_params* params;
  const sonde_kspace* kspace;
  const sonde_mriq_points* points;
  const sonde_field* results;
  int count;
  kspace_samples samples;
  sonde_mri_grid layered;
  nufft_window_choice window;
} sums;

static sonde_status start_sum(sonde_context* context, sums* job, int number) {
  sonde_progress_span(context, (double)number / job->count, (number + 1.0) / job->count);
  return job->params->quantity == SONDE_MRIQ_Q
             ? sonde_weigh_by_power(context, job->kspace, &job->samples)
             : sonde_weigh_by_signal(context, job->kspace, number, NULL, &job->samples);
}

/* ---- Term by term ---- */

/* In single precision each phase k.x is off by a part in 2^24 or so of its terms. */
static sonde_status choose_precision(sonde_context* context, const sums* job, bool* in_double) {
  const sonde_mri_grid* grid = &job->points->grid;
  double turns_squared = 0.0;
  for (int axis = 0; axis < 3; ++axis) {
    double middle = grid->origin[axis], variance = 0.0;
    for (int a = 0; a < 3; ++a) {
      const double span = (double)(grid->size[a] - 1) * grid->step[a][axis];
      middle += 0.5 * span;
      variance += span * span / 12.0;
    }
    const sonde_field* position = &job->points->position[axis];
    field_survey survey = {.mean_square = position->constant * position->constant};
    if (position->data)
      SONDE_TRY(sonde_survey_fields(context, position, 1, sonde_sample_count(grid->size), &survey));
    const double x = sqrt(middle * middle + variance) + sqrt(survey.mean_square);
    turns_squared += x * x * job->samples.mean_square[axis];
  }
  const double of_the_sines = 6e-7, of_a_turn = 2.0 * SONDE_PI * 0x1p-23;
  *in_double = !(of_the_sines + of_a_turn * sqrt(turns_squared) <= job->params->tolerance);
  return SONDE_OK;
}

static double direct_seconds(const sums* job, bool in_double) {
  const double for_a_point = 2e-8, for_a_term = in_double ? 1.5e-9 : 3e-10;
  return (double)sonde_sample_count(job->points->grid.size) *
         (for_a_point + for_a_term * (double)job->samples.count);
}

static sonde_status sum_directly(sonde_context* context, sums* job, bool in_double) {
  const double seconds = job->count * direct_seconds(job, in_double);
  for (int number = 0; number < job->count; ++number) {
    SONDE_TRY(start_sum(context, job, number));
    const direct_job sum = {job->samples.count,   job->samples.k,
                            job->samples.weights, job->params->quantity == SONDE_MRIQ_Q,
                            job->points,          &job->results[(ptrdiff_t)2 * number]};
    if (in_double)
      SONDE_TRY_DRIVER(context, seconds, direct_driver, sonde_direct_sum_f64, &sum);
    else
      SONDE_TRY_DRIVER(context, seconds, direct_driver, sonde_direct_sum_f32, &sum);
  }
  return SONDE_OK;
}

/* ---- By the NUFFT ---- */

static sonde_status transform_all(sonde_context* context, sums* job, const nufft* plan,
                                  planar image) {
  const int64_t points = sonde_sample_count(job->layered.size);
  for (int number = 0; number < job->count; ++number) {
    const sonde_field* parts = &job->results[(ptrdiff_t)2 * number];
    SONDE_TRY(start_sum(context, job, number));
    SONDE_TRY(sonde_nufft_run(context, plan, &job->samples, &job->layered, 1.0, image));
    sonde_progress_span(context, context->span_to, context->span_to);
    SONDE_TRY(plan->engine->store(context, image.re, points, &parts[0]));
    SONDE_TRY(plan->engine->store(context, image.im, points, &parts[1]));
  }
  return SONDE_OK;
}

static sonde_status sum_by_nufft(sonde_context* context, const kspace_engine* engine,
                                 void* shared) {
  sums* job = shared;
  nufft plan;
  planar image = {0};
  sonde_progress_span(context, 0.0, 0.0);
  sonde_status status =
      sonde_nufft_open(context, engine, &job->samples, &job->layered, job->window, &plan);
  if (status == SONDE_OK)
    status = engine->allocate(context, sonde_sample_count(job->layered.size), &image);
  if (status == SONDE_OK)
    status = transform_all(context, job, &plan, image);
  engine->release(image);
  sonde_nufft_release(&plan);
  return status;
}

/* ---- The choice ---- */

static sonde_status check_params(sonde_context* context, const sonde_mriq_params* params) {
  if ((unsigned)params->quantity > SONDE_MRIQ_FHD)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Quantity is %d. Use Q or FHd.",
                      (int)params->quantity);
  if ((unsigned)params->method > SONDE_MRIQ_NUFFT)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Method is %d. Use Auto, Direct or NUFFT.",
                      (int)params->method);
  const double least = params->method == SONDE_MRIQ_NUFFT ? SONDE_NUFFT_LEAST_TOLERANCE : 1e-12;
  if (!(params->tolerance >= least && params->tolerance <= 0.1))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Tolerance is %g. With this Method, give a value from %g to 0.1.",
                      params->tolerance, least);
  return SONDE_OK;
}

static sonde_status choose_and_sum(sonde_context* context, sums* job, sonde_mriq_result* result) {
  const sonde_mriq_params* params = job->params;
  const sonde_field* position = job->points->position;
  double largest;
  SONDE_TRY(sonde_check_signal(context, job->kspace, &largest));
  const double term = params->quantity == SONDE_MRIQ_Q ? largest * largest : largest;
  if (term != 0.0 && !(term > 1e-28 && term < 1e28))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The largest part of Signal is %g, so the sum would leave the range of "
                      "single precision. Scale Signal towards 1.",
                      largest);
  job->count = params->quantity == SONDE_MRIQ_Q ? 1 : job->kspace->coils;
  SONDE_TRY(sonde_check_outputs(context, "An output of the sum", result->sum, 2 * job->count,
                                job->points->grid.size));

  job->layered = sonde_layered_grid(&job->points->grid);
  bool is_grid = sonde_nufft_can_take(&job->layered);
  for (int axis = 0; axis < 3; ++axis) {
    is_grid = is_grid && !position[axis].data && isfinite(position[axis].constant);
    job->layered.origin[axis] += position[axis].constant;
  }
  if (params->method == SONDE_MRIQ_NUFFT && !is_grid)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Method is NUFFT, but the points are no evenly spaced image. Set Method to "
                      "Auto or Direct.");
  double nufft_seconds = INFINITY;
  if (is_grid && params->method != SONDE_MRIQ_DIRECT &&
      params->tolerance >= SONDE_NUFFT_LEAST_TOLERANCE) {
    job->window = sonde_nufft_choose_window(&job->layered, job->samples.count, params->tolerance);
    nufft_seconds = sonde_nufft_seconds(&job->layered, job->samples.count, job->window);
  }
  bool in_double = false;
  if (params->method != SONDE_MRIQ_NUFFT)
    SONDE_TRY(choose_precision(context, job, &in_double));
  if (params->method == SONDE_MRIQ_NUFFT || nufft_seconds < direct_seconds(job, in_double)) {
    result->method = SONDE_MRIQ_NUFFT;
    return sonde_run_on_engine(context, job->count * nufft_seconds, sum_by_nufft, job);
  }
  result->method = SONDE_MRIQ_DIRECT;
  return sum_directly(context, job, in_double);
}

sonde_status sonde_mriq(sonde_context* context, const sonde_mriq_params* params,
                        const sonde_kspace* kspace, const sonde_mriq_points* points,
                        sonde_mriq_result* result) {
  SONDE_BEGIN(context);
  if (!params || !kspace || !points || !result || !result->sum)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "An argument is NULL. Pass the parameters, k-space, the points and the sum.");
  SONDE_TRY(check_params(context, params));
  SONDE_TRY(sonde_check_mri_grid(context, &points->grid));
  SONDE_TRY(sonde_check_inputs(context, "The position", points->position, 3, points->grid.size));
  sums job = {.params = params, .kspace = kspace, .points = points, .results = result->sum};
  sonde_status status = sonde_read_samples(context, kspace, &job.samples);
  if (status == SONDE_OK)
    status = choose_and_sum(context, &job, result);
  sonde_release_samples(&job.samples);
  return status;
}
