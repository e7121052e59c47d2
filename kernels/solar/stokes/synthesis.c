#include "core/field.h"
#include "solar/stokes/model.h"

#include <math.h>

sonde_stokes_synthesis_params sonde_stokes_synthesis_defaults(void) {
  return (sonde_stokes_synthesis_params){.seed = 0};
}

static sonde_status plan_noise(sonde_context* context, const double noise[4],
                               synthesis_plan* plan) {
  for (int s = 0; s < 4; ++s) {
    if (!(noise[s] >= 0.0 && noise[s] < 1e30))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "AddedNoise is %g. Give a standard deviation, or 0 for none.", noise[s]);
    plan->noise[s] = (float)noise[s];
    plan->noisy |= noise[s] > 0.0;
  }
  return SONDE_OK;
}

static sonde_status synthesize(sonde_context* context, const sonde_stokes_observation* observation,
                               const sonde_stokes_synthesis_params* params,
                               const sonde_field* atmosphere, synthesis_job* job) {
  const stokes_model* model = &job->plan.model;
  int64_t size[3];
  SONDE_TRY(stokes_check_coverage(context, observation));
  SONDE_TRY(plan_noise(context, params->noise, &job->plan));
  SONDE_TRY(stokes_map_size(context, &job->stokes[0], model->samples, size));
  SONDE_TRY(sonde_check_outputs(context, "Stokes", job->stokes, 4, job->stokes[0].size));
  SONDE_TRY(sonde_check_outputs(context, "Valid", &job->valid, 1, size));
  for (int p = 0; p < PARAMETERS; ++p) {
    job->inputs[p] =
        p == FILLING && !model->has_stray_light ? sonde_field_constant(1.0) : atmosphere[p];
    SONDE_TRY(sonde_check_inputs(context, stokes_parameter_names[p], &job->inputs[p], 1, size));
  }
  job->inputs[INPUT_SHIFT] = observation->wavelength_shift;
  SONDE_TRY(sonde_check_inputs(context, "WavelengthShift", &job->inputs[INPUT_SHIFT], 1, size));
  job->pixels = sonde_sample_count(size);
  job->keys = (pixel_keys){params->seed, {params->first_pixel[0], params->first_pixel[1]}, size[0]};

  SONDE_TRY_DRIVER(context, (double)job->pixels * stokes_model_seconds(model), synthesis_driver,
                   sonde_stokes_synthesis_f32, job);
  return SONDE_OK;
}

sonde_status sonde_stokes_synthesize(sonde_context* context,
                                     const sonde_stokes_observation* observation,
                                     const sonde_stokes_synthesis_params* params,
                                     const sonde_field atmosphere[SONDE_STOKES_PARAMETERS],
                                     const sonde_field stokes[4], const sonde_field* valid) {
  SONDE_BEGIN(context);
  if (!observation || !params || !atmosphere || !stokes)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "sonde_stokes_synthesize was given NULL. Only `valid` may be left out.");
  synthesis_job job = {.plan.scale = 1.0F,
                       .stokes = {stokes[0], stokes[1], stokes[2], stokes[3]},
                       .valid = valid ? *valid : sonde_field_constant(0.0)};
  sonde_status status = stokes_model_build(context, observation, 1.0, &job.plan.model);
  if (status == SONDE_OK)
    status = synthesize(context, observation, params, atmosphere, &job);
  stokes_model_release(&job.plan.model);
  return status;
}

sonde_status sonde_stokes_add_noise(sonde_context* context,
                                    const sonde_stokes_synthesis_params* params,
                                    const sonde_field stokes[4]) {
  SONDE_BEGIN(context);
  if (!params || !stokes)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "sonde_stokes_add_noise was given NULL. Pass all its arguments.");
  const int64_t* size = stokes[0].size;
  SONDE_TRY(sonde_check_size(context, "Stokes", size));
  SONDE_TRY(sonde_check_outputs(context, "Stokes", stokes, 4, size));
  synthesis_job job = {
      .keys = {params->seed, {params->first_pixel[0], params->first_pixel[1]}, size[0]},
      .pixels = size[0] * size[1],
      .stokes = {stokes[0], stokes[1], stokes[2], stokes[3]}};
  SONDE_TRY(plan_noise(context, params->noise, &job.plan));
  return SONDE_CPU_DRIVER(context, sonde_stokes_noise_f32)(context, &job);
}
