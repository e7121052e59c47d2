/* From samples to an image: conjugate gradients on the normal equations, or gridding. */
#include "core/field.h"
#include "mri/kspace/plan.h"
#include "mri/kspace/sensitivities.h"

#include <math.h>
#include <string.h>

sonde_mri_params sonde_mri_defaults(void) {
  return (sonde_mri_params){.method = SONDE_MRI_LEAST_SQUARES,
                            .lambda = 1e-3,
                            .iterations = 100,
                            .tolerance = 1e-6,
                            .scale = 1.0};
}

/* The images that a solver works on. Those of the coils' sensitivities follow. */
enum {
  SOLUTION,
  RESIDUAL,
  DIRECTION,
  PRODUCT,  /* of the normal operator and the direction */
  ONE_COIL, /* this and the next only with sensitivities or several coils */
  POWER,
  SENSITIVITIES
};

typedef struct solver {
  sonde_context* context;
  const sonde_mri_params* params;
  const sonde_mri_problem* problem;
  sonde_mri_result* result;
  sonde_mri_plan* plan;
  kspace_samples samples;
  sonde_mri_grid layered;
  int64_t points;
  double signal_unit; /* the signal is divided by this, to stay far from single precision's ends */
  double progress, progress_per_image;
  planar* images;
  double sum; /* of the last pass */
} solver;

/* `operands` are the numbers of the images a, b, c and d. */
static sonde_status run_pass(solver* job, image_pass_kind kind, double factor,
                             const int operands[4]) {
  const planar* images = job->images;
  const image_pass pass = {kind,
                           job->points,
                           (float)factor,
                           images[operands[0]],
                           images[operands[1]],
                           images[operands[2]],
                           images[operands[3]]};
  return job->plan->engine->run_pass(job->context, &pass, &job->sum);
}
#define PASS(job, kind, factor, ...) SONDE_TRY(run_pass(job, kind, factor, (int[4]){__VA_ARGS__}))

static void report(const solver* job, double share_of_image) {
  const double done = job->progress + share_of_image * job->progress_per_image;
  sonde_progress_span(job->context, done, done);
}

/* ---- The model ---- */

static sonde_status adjoint_of_coil(solver* job, int coil, int image) {
  const float* density = job->params->method == SONDE_MRI_GRIDDING ? job->plan->density : NULL;
  SONDE_TRY(
      sonde_weigh_by_signal(job->context, &job->problem->kspace, coil, density, &job->samples));
  return sonde_nufft_run(job->context, &job->plan->adjoint, &job->samples, &job->layered,
                         1.0 / (job->signal_unit * sqrt((double)job->points)), job->images[image]);
}

static sonde_status adjoint(solver* job, int coil, int image) {
  if (!job->problem->sensitivities)
    return adjoint_of_coil(job, coil, image);
  PASS(job, PASS_CLEAR, 0, image);
  for (int each = 0; each < job->problem->kspace.coils; ++each) {
    SONDE_TRY(adjoint_of_coil(job, each, ONE_COIL));
    PASS(job, PASS_COMBINE, 0, image, SENSITIVITIES + each, ONE_COIL);
  }
  return SONDE_OK;
}

static sonde_status convolve(const solver* job, int from, int to) {
  return job->plan->engine->convolve(job->context, &job->plan->normal, job->images[from],
                                     job->images[to]);
}

/* PRODUCT = A^H A DIRECTION */
static sonde_status apply_normal(solver* job) {
  if (!job->problem->sensitivities)
    return convolve(job, DIRECTION, PRODUCT);
  PASS(job, PASS_CLEAR, 0, PRODUCT);
  for (int coil = 0; coil < job->problem->kspace.coils; ++coil) {
    PASS(job, PASS_WEIGH, 0, ONE_COIL, SENSITIVITIES + coil, DIRECTION);
    SONDE_TRY(convolve(job, ONE_COIL, ONE_COIL));
    PASS(job, PASS_COMBINE, 0, PRODUCT, SENSITIVITIES + coil, ONE_COIL);
  }
  return SONDE_OK;
}

/* ---- The solvers. With sensitivities there is one image, and `coil` does not count. ---- */

static sonde_status refuse_sensitivities(sonde_context* context) {
  return sonde_fail(
      context, SONDE_ERROR_ARGUMENT,
      "Sensitivities hold NaN, or are all 0, or lie far from 1. Scale them towards 1, "
      "and set them to 0 where they are not known.");
}

static sonde_status solve_least_squares(solver* job, int coil) {
  const sonde_mri_params* params = job->params;
  SONDE_TRY(adjoint(job, coil, RESIDUAL));
  PASS(job, PASS_CLEAR, 0, SOLUTION);
  PASS(job, PASS_TURN, 0, DIRECTION, RESIDUAL);
  const double first = job->sum;
  double residual = first; /* squared, like the first */
  int done = 0;
  for (; done < params->iterations && residual > params->tolerance * params->tolerance * first;
       ++done) {
    report(job, (double)done / params->iterations);
    SONDE_TRY(apply_normal(job));
    PASS(job, PASS_ADD, params->lambda, PRODUCT, DIRECTION);
    if (!isfinite(job->sum))
      return refuse_sensitivities(job->context);
    /* Rounding has left only what the samples do not see. */
    if (job->sum <= 0.0)
      break;
    PASS(job, PASS_STEP, residual / job->sum, SOLUTION, DIRECTION, RESIDUAL, PRODUCT);
    const double ratio = job->sum / residual;
    residual = job->sum;
    PASS(job, PASS_TURN, ratio, DIRECTION, RESIDUAL);
  }
  job->result->iterations = (int)sonde_max(job->result->iterations, done);
  job->result->residual = fmax(job->result->residual, first > 0.0 ? sqrt(residual / first) : 0.0);
  return SONDE_OK;
}

static sonde_status solve(solver* job, int coil) {
  report(job, 0.0);
  if (job->params->method == SONDE_MRI_LEAST_SQUARES)
    return solve_least_squares(job, coil);
  SONDE_TRY(adjoint(job, coil, SOLUTION));
  if (job->problem->sensitivities)
    PASS(job, PASS_DIVIDE, 0, SOLUTION, POWER);
  return SONDE_OK;
}

static sonde_status load_sensitivities(solver* job) {
  double power = 0.0;
  for (int coil = 0; coil < job->problem->kspace.coils; ++coil) {
    SONDE_TRY(sonde_load_sensitivity(job->context, job->plan->engine, job->problem, coil,
                                     job->images[SENSITIVITIES + coil]));
    PASS(job, PASS_POWER, 0, POWER, SENSITIVITIES + coil);
    power += job->sum / (double)job->points;
  }
  return power > 1e-16 && power < 1e12 ? SONDE_OK : refuse_sensitivities(job->context);
}

static sonde_status find_image(solver* job) {
  const int images = job->problem->sensitivities ? 1 : job->problem->kspace.coils;
  if (job->problem->sensitivities)
    SONDE_TRY(load_sensitivities(job));
  job->progress_per_image = (1.0 - job->progress) / images;
  for (int coil = 0; coil < images; ++coil, job->progress += job->progress_per_image) {
    SONDE_TRY(solve(job, coil));
    if (images > 1)
      PASS(job, PASS_POWER, 0, POWER, SOLUTION);
  }
  if (images > 1)
    PASS(job, PASS_ROOT, 0, SOLUTION, POWER);
  PASS(job, PASS_POLAR, job->params->scale * job->signal_unit, SOLUTION, RESIDUAL);
  const sonde_mri_result* result = job->result;
  const planar image = job->images[SOLUTION], polar = job->images[RESIDUAL];
  const sonde_field* fields[] = {result->image, result->image + 1, &result->magnitude,
                                 &result->phase};
  const float* parts[] = {image.re, image.im, polar.re, polar.im};
  for (int i = 0; i < 4; ++i)
    SONDE_TRY(job->plan->engine->store(job->context, parts[i], job->points, fields[i]));
  return SONDE_OK;
}

/* Of one core. */
static const double seconds_for_a_point = 5e-8, seconds_for_a_sample = 3e-7;

static double solving_seconds(const solver* job) {
  const int steps = job->params->method == SONDE_MRI_GRIDDING ? 2 : job->params->iterations;
  return job->problem->kspace.coils * (seconds_for_a_point * (double)job->points * steps +
                                       seconds_for_a_sample * (double)job->samples.count);
}

/* The density takes a dozen short passes over the samples, and Q one on a larger grid. */
static double planning_share(const solver* job) {
  const double samples = seconds_for_a_sample * (double)job->samples.count;
  const double planning = job->params->method == SONDE_MRI_GRIDDING
                              ? 10.0 * samples
                              : 2.0 * samples + 8.0 * seconds_for_a_point * (double)job->points;
  return planning / (planning + solving_seconds(job));
}

static sonde_status run(sonde_context* context, const kspace_engine* engine, void* shared) {
  solver* job = shared;
  job->result->iterations = 0;
  job->result->residual = 0.0;
  const double share = planning_share(job);
  SONDE_TRY(sonde_mri_plan_fill(context, engine, &job->samples, &job->layered, job->params->method,
                                share, job->plan, &job->result->reused));
  job->progress = job->result->reused ? 0.0 : share;
  report(job, 0.0);
  const int coils = job->problem->kspace.coils;
  const int count = job->problem->sensitivities ? SENSITIVITIES + coils
                    : coils > 1                 ? SENSITIVITIES
                                                : ONE_COIL;
  planar images[SENSITIVITIES + MOST_COILS] = {0};
  job->images = images;
  sonde_status status = SONDE_OK;
  for (int i = 0; i < count && status == SONDE_OK; ++i)
    status = engine->allocate(context, job->points, &images[i]);
  if (status == SONDE_OK)
    status = find_image(job);
  for (int i = 0; i < count; ++i)
    engine->release(images[i]);
  job->images = NULL;
  return status;
}

/* ---- Checks ---- */

static sonde_status check_params(sonde_context* context, const sonde_mri_params* params) {
  if ((unsigned)params->method > SONDE_MRI_GRIDDING)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Method is %d. Use LeastSquares or Gridding.",
                      (int)params->method);
  if (!(params->lambda >= 0.0 && params->lambda <= 1e12))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Lambda is %g. Give a value from 0 to 1e12.",
                      params->lambda);
  if (params->iterations < 1)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "Iterations is %d. Give at least 1.",
                      params->iterations);
  if (!(params->tolerance >= 0.0 && params->tolerance < 1.0))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Tolerance is %g. Give a share below 1, or 0 to run all iterations.",
                      params->tolerance);
  if (!(params->scale > 0.0 && isfinite(params->scale)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "The scale is %g. Give a positive factor.",
                      params->scale);
  return SONDE_OK;
}

static sonde_status check_and_run(sonde_context* context, solver* job) {
  const sonde_mri_problem* problem = job->problem;
  SONDE_TRY(sonde_check_signal(context, &problem->kspace, &job->signal_unit));
  if (job->signal_unit == 0.0) {
    sonde_warn(context, "Signal is 0 in all samples, and so is the image. Check that the sequence "
                        "excites the object.");
    job->signal_unit = 1.0;
  }
  if (!(job->params->scale * job->signal_unit < 1e30 &&
        job->params->scale * job->signal_unit > 1e-30))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The largest part of Signal is %g, so the image would leave the range of "
                      "single precision. Scale Signal towards 1.",
                      job->signal_unit);
  SONDE_TRY(sonde_check_sensitivities(context, problem));
  /* Another try on a GPU that was too full would throw the plan away each time. */
  const bool stays =
      job->plan->gpu_failed && sonde_mri_plan_fits(job->plan, &job->samples, &job->layered);
  return sonde_run_on_engine(context, stays ? 0.0 : solving_seconds(job), run, job);
}

sonde_status sonde_mri_reconstruct(sonde_context* context, sonde_mri_plan* plan,
                                   const sonde_mri_params* params, const sonde_mri_problem* problem,
                                   sonde_mri_result* result) {
  SONDE_BEGIN(context);
  if (!params || !problem || !result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "An argument is NULL. Pass the parameters, the problem and the result.");
  SONDE_TRY(check_params(context, params));
  SONDE_TRY(sonde_check_mri_grid(context, &problem->grid));
  if (!sonde_nufft_can_take(&problem->grid))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The image has over 2^24 points along an axis. Give smaller Dimensions.");
  const int64_t* size = problem->grid.size;
  SONDE_TRY(sonde_check_room(context, (double)size[0], (double)size[1], (double)size[2]));
  const sonde_field outputs[] = {result->image[0], result->image[1], result->magnitude,
                                 result->phase};
  SONDE_TRY(sonde_check_outputs(context, "An output of the reconstruction", outputs, 4,
                                problem->grid.size));
  sonde_mri_plan for_this_call = {0};
  solver job = {.context = context,
                .params = params,
                .problem = problem,
                .result = result,
                .plan = plan ? plan : &for_this_call,
                .layered = sonde_layered_grid(&problem->grid),
                .points = sonde_sample_count(problem->grid.size)};
  sonde_status status = sonde_read_samples(context, &problem->kspace, &job.samples);
  if (status == SONDE_OK)
    status = check_and_run(context, &job);
  sonde_release_samples(&job.samples);
  sonde_mri_plan_clear(&for_this_call);
  return status;
}
