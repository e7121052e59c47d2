/* The plan for columns: their lines, gas and levels, and the quiet Sun that sets their unit. */
#include "solar/stratified/column.h"

#include "solar/stokes/model.h"

void sonde_set_levels(column_plan* plan, const double* depths, int levels) {
  plan->levels = levels;
  for (int level = 0; level < padded(levels); ++level)
    ((float*)plan->log_depths)[level] = (float)(log(10.0) * depths[sonde_min(level, levels - 1)]);
}

static sonde_status fill_offsets(sonde_context* context, column_plan* plan) {
  const stokes_model* model = &plan->lines.model;
  const int64_t lines = model->lines.count, stride = padded(model->points);
  float* offsets = sonde_allocate(context, lines * stride, sizeof *offsets);
  plan->offsets = offsets;
  plan->point_stride = (int)stride;
  if (!offsets)
    return SONDE_ERROR_MEMORY;
  for (int64_t line = 0; line < lines; ++line)
    for (int64_t point = 0; point < stride; ++point)
      *offsets++ = model->offsets[sonde_min(point, model->points - 1) * lines + line];
  return SONDE_OK;
}

static sonde_status fill_tables(sonde_context* context, double wavelength, column_plan* plan) {
  SONDE_TRY(fill_offsets(context, plan));
  float* tables = sonde_allocate(context, gas_table_floats(plan) + MOST_LEVELS, sizeof(float));
  plan->gas_table = tables;
  if (!tables)
    return SONDE_ERROR_MEMORY;
  plan->log_depths = tables + gas_table_floats(plan);
  double depths[DEPTHS];
  for (int level = 0; level < DEPTHS; ++level)
    depths[level] = standard_depth(level);
  sonde_set_levels(plan, depths, DEPTHS);
  return sonde_fill_column_gas(context, plan, wavelength, tables);
}

sonde_status sonde_plan_columns(sonde_context* context, const sonde_stokes_observation* observation,
                                const sonde_atomic_line* atoms, double scale, column_plan* plan,
                                reference_sun* sun) {
  *plan = (column_plan){.dense_levels = {0, MOST_LEVELS}};
  SONDE_TRY(sonde_lte_lines(context, observation, atoms, scale, &plan->lines));
  SONDE_TRY(fill_tables(context, observation->lines[0].wavelength, plan));
  sonde_progress_span(context, 0.0, 0.0);
  for (int i = 0; i < START_MODELS; ++i)
    SONDE_TRY(SONDE_CPU_DRIVER(context, sonde_column_survey_f32)(
        context, plan, sonde_start_models[i], &sun->surveys[i]));
  sonde_progress_span(context, 0.0, 1.0);
  const column_survey quiet = sun->surveys[START_MODELS - 1];
  for (int line = 0; line < observation->line_count; ++line)
    if (quiet.core_depth[line] > 1.0F)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The line at %g Angstrom is not formed in LTE: in the quiet Sun its core "
                        "is still opaque at the temperature minimum. Check its log gf, choose a "
                        "photospheric line, or use a non-LTE code.",
                        observation->lines[line].wavelength);
  sun->quiet_intensity = quiet.continuum;
  plan->lines.planck.scale /= quiet.continuum;
  for (int i = 0; i < START_MODELS; ++i)
    sun->surveys[i].continuum /= quiet.continuum;
  return SONDE_OK;
}

/* 1 km/s is about the lines' thermal width, and puts Hinode's spectrum on fewer than 128 points. */
double sonde_sketch_step(const sonde_stokes_observation* observation) {
  return fmax(observation->profile_step, 3.5e-6 * observation->lines[0].wavelength);
}

sonde_status sonde_plan_sketch(sonde_context* context, const sonde_stokes_observation* observation,
                               column_plan* sketch) {
  /* The source function bends most about the surface. Both are even, so the top is reached. */
  sketch->dense_levels[0] = SURFACE_LEVEL - 6;
  sketch->dense_levels[1] = SURFACE_LEVEL + 4;
  sketch->offsets = NULL;
  sonde_stokes_observation coarse = *observation;
  coarse.profile_step = sonde_sketch_step(observation);
  const line_table patterns = sketch->lines.model.lines;
  SONDE_TRY(stokes_model_build(context, &coarse, 1.0, &sketch->lines.model));
  sketch->lines.model.lines = patterns;
  return fill_offsets(context, sketch);
}

void sonde_release_sketch(column_plan* sketch) {
  stokes_model_release(&sketch->lines.model);
  sonde_free((void*)sketch->offsets);
}

void sonde_release_columns(column_plan* plan) {
  sonde_release_sketch(plan);
  sonde_free((void*)plan->gas_table);
}

double sonde_column_seconds(const column_plan* plan) {
  return 0.5 * plan->levels * stokes_model_seconds(&plan->lines.model);
}

sonde_status sonde_stratified_quiet_intensity(sonde_context* context,
                                              const sonde_stokes_observation* observation,
                                              const sonde_atomic_line* atoms, double* intensity) {
  SONDE_BEGIN(context);
  if (!observation || !intensity)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "sonde_stratified_quiet_intensity was given NULL. Pass all its arguments.");
  column_plan plan;
  reference_sun sun = {0};
  const sonde_status status = sonde_plan_columns(context, observation, atoms, 1.0, &plan, &sun);
  sonde_release_columns(&plan);
  *intensity = sun.quiet_intensity;
  return status;
}
