/* The inversion with depth. It goes through the map in bands, so that its working memory does not
 * grow with the map: first the Milne-Eddington fit, and then the descent from that. */
#include "core/field.h"
#include "solar/stokes/model.h"
#include "solar/stratified/column.h"

enum {
  BAND_PIXELS = 1 << 18,
  FITTED_STARTS = BEGIN_MISFIT + 1 /* the maps that the Milne-Eddington fit gives */
};

sonde_stratified_inversion_params sonde_stratified_inversion_defaults(void) {
  sonde_stratified_inversion_params params = {.start = sonde_stokes_inversion_defaults(),
                                              .iterations = 40};
  params.start.starts = 4;
  return params;
}

/* A call's arguments, and what it owns. */
typedef struct inversion {
  const sonde_stokes_observation* observation;
  const sonde_stratified_inversion_params* params;
  column_fit_job whole;
  float *tables, *starts;
} inversion;

static sonde_status bind_fields(sonde_context* context,
                                const sonde_stratified_inversion_result* fit, inversion* call) {
  column_fit_job* job = &call->whole;
  const sonde_stokes_inversion_params* start = &call->params->start;
  const sonde_field* vector = fit->magnetic_field;
  const sonde_field more[] = {vector[0],
                              vector[1],
                              vector[2],
                              fit->gas_pressure,
                              fit->height,
                              fit->temperature_constrained,
                              fit->field_constrained,
                              fit->velocity_constrained};
  const sonde_field maps[FIT_MAPS] = {fit->filling_factor, fit->filling_factor_error,
                                      fit->chi_squared, fit->valid, fit->evaluations};
  for (int i = 0; i < VOLUMES; ++i)
    job->volumes[i] = i < VOLUME_ERROR    ? fit->atmosphere[i]
                      : i < VOLUME_VECTOR ? fit->error[i - VOLUME_ERROR]
                                          : more[i - VOLUME_VECTOR];
  for (int i = 0; i < FIT_MAPS; ++i)
    job->maps[i] = maps[i];
  for (int s = 0; s < 4; ++s)
    job->fitted[s] = fit->stokes[s];
  job->starts[BEGIN_SHIFT] = call->observation->wavelength_shift;
  job->starts[BEGIN_AZIMUTH] = start->first_guess[AZIMUTH];

  int64_t size[3];
  SONDE_TRY(stokes_map_size(context, job->stokes, job->plan.column.lines.model.samples, size));
  SONDE_TRY(sonde_check_inputs(context, "Stokes", job->stokes, 4, job->stokes->size));
  SONDE_TRY(sonde_check_inputs(context, "The first guess", start->first_guess, PARAMETERS, size));
  SONDE_TRY(sonde_check_inputs(context, "WavelengthShift", &job->starts[BEGIN_SHIFT], 1, size));
  SONDE_TRY(sonde_check_inputs(context, "Mask", &start->mask, 1, size));
  SONDE_TRY(sonde_check_outputs(context, "A map of the fit", job->maps, FIT_MAPS, size));
  size[2] = DEPTHS;
  SONDE_TRY(sonde_check_outputs(context, "A volume of the fit", job->volumes, VOLUMES, size));
  return sonde_check_outputs(context, "The fitted cube", job->fitted, 4, job->stokes->size);
}

static sonde_status plan_fit(sonde_context* context, const sonde_atomic_line* atoms,
                             inversion* call) {
  column_fit_plan* plan = &call->whole.plan;
  const sonde_stokes_inversion_params* start = &call->params->start;
  SONDE_TRY(stokes_check_settings(context, start));
  SONDE_TRY(sonde_check_range(context, "Iterations", call->params->iterations, 1, 1000, ""));
  reference_sun sun;
  SONDE_TRY(sonde_plan_columns(context, call->observation, atoms, 1.0 / start->continuum,
                               &plan->column, &sun));
  plan->sketch = plan->column;
  plan->is_sketched = plan->column.lines.model.taps > 1;
  if (plan->is_sketched)
    SONDE_TRY(sonde_plan_sketch(context, call->observation, &plan->sketch));
  int counts[QUANTITIES];
  SONDE_TRY(sonde_choose_nodes(context, call->observation, call->params, counts));
  for (int quantity = 0; quantity < QUANTITIES; ++quantity)
    plan->nodes.first[quantity + 1] = plan->nodes.first[quantity] + counts[quantity];
  const int nodes = plan->nodes.first[QUANTITIES];
  plan->unknowns = nodes + plan->column.lines.model.has_stray_light;

  inversion_plan weighed = {.model = plan->column.lines.model, .free_parameters = plan->unknowns};
  const sonde_status status = stokes_plan_weights(context, start, &weighed);
  plan->weights = weighed.weights;
  SONDE_TRY(status);
  if (!weighed.weighs_intensity)
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "Weights leaves out Stokes I, which gives the temperature. Give it a weight.");
  call->tables = sonde_allocate(context, (int64_t)DEPTHS * (QUANTITIES + nodes), sizeof(float));
  if (!call->tables)
    return SONDE_ERROR_MEMORY;
  float* shapes = call->tables + (ptrdiff_t)DEPTHS * QUANTITIES;
  sonde_shape_nodes(plan->nodes.first, &sun.surveys[START_MODELS - 1], shapes, call->tables);
  plan->nodes.shapes = shapes;
  plan->unresolved = call->tables;
  plan->start_models = (const float*)sonde_start_models;
  for (int i = 0; i < START_MODELS; ++i)
    plan->start_continua[i] = sun.surveys[i].continuum;
  plan->scale = (float)(1.0 / start->continuum);
  plan->photon_noise = start->photon_noise;
  plan->iterations = call->params->iterations;
  const column_survey* quiet = &sun.surveys[START_MODELS - 1];
  plan->start_log_depth = 0.5F * logf(10) * (quiet->core_level + quiet->continuum_level);
  return SONDE_OK;
}

/* Cuts fields down to some of their pixels, with all their planes. */
static void crop(sonde_field* fields, int count, const int64_t first[2], const int64_t size[2]) {
  for (int i = 0; i < count; ++i)
    if (fields[i].data)
      fields[i] = sonde_field_window(&fields[i], (int64_t[]){first[0], first[1], 0},
                                     (int64_t[]){size[0], size[1], fields[i].size[2]});
}

/* Fills the band's first maps. */
static sonde_status find_starts(sonde_context* context, const inversion* call,
                                const int64_t first[2], const int64_t size[2],
                                column_fit_job* band) {
  sonde_stokes_observation observation = *call->observation;
  sonde_stokes_inversion_params params = call->params->start;
  observation.profile_step = sonde_sketch_step(&observation);
  observation.wavelength_shift = band->starts[BEGIN_SHIFT];
  crop(params.first_guess, PARAMETERS, first, size);
  crop(&params.mask, 1, first, size);
  params.first_pixel[0] += first[0];
  params.first_pixel[1] += first[1];
  sonde_stokes_inversion_result fit = {0};
  for (int i = 0; i < FITTED_STARTS; ++i) {
    band->starts[i] =
        sonde_field_dense(call->starts + i * band->pixels, SONDE_FLOAT32, size[0], size[1], 1);
    *(i < PARAMETERS ? &fit.atmosphere[i] : &fit.chi_squared) = band->starts[i];
  }
  return stokes_invert(context, &observation, &params, band->stokes, &fit);
}

static sonde_status invert_band(sonde_context* context, const inversion* call,
                                const int64_t first[2], const int64_t size[2]) {
  column_fit_job band = call->whole;
  const int64_t* map = call->whole.stokes->size;
  band.pixels = size[0] * size[1];
  crop(band.stokes, 4, first, size);
  crop(band.starts, BEGIN_MAPS, first, size);
  crop(band.volumes, VOLUMES, first, size);
  crop(band.maps, FIT_MAPS, first, size);
  crop(band.fitted, 4, first, size);
  const double all = (double)(map[0] * map[1]), share = (double)band.pixels / all;
  const double done = (double)(first[1] * map[0] + first[0]) / all, started = done + 0.1 * share;
  sonde_progress_span(context, done, started);
  SONDE_TRY(find_starts(context, call, first, size, &band));
  sonde_progress_span(context, started, done + share);
  const double spectra_per_pixel = 20.0;
  SONDE_TRY_DRIVER(context, all * spectra_per_pixel * sonde_column_seconds(&band.plan.column),
                   column_fit_driver, sonde_column_fit_f32, &band);
  return SONDE_OK;
}

static sonde_status invert(sonde_context* context, const sonde_atomic_line* atoms,
                           const sonde_stratified_inversion_result* fit, inversion* call) {
  SONDE_TRY(plan_fit(context, atoms, call));
  SONDE_TRY(bind_fields(context, fit, call));
  const int64_t* map = call->whole.stokes->size;
  const int64_t columns = sonde_min(map[0], BAND_PIXELS);
  const int64_t rows = sonde_min(map[1], BAND_PIXELS / columns);
  call->starts = sonde_allocate(context, FITTED_STARTS * rows * columns, sizeof *call->starts);
  if (!call->starts)
    return SONDE_ERROR_MEMORY;
  for (int64_t y = 0; y < map[1]; y += rows)
    for (int64_t x = 0; x < map[0]; x += columns)
      SONDE_TRY(
          invert_band(context, call, (int64_t[]){x, y},
                      (int64_t[]){sonde_min(columns, map[0] - x), sonde_min(rows, map[1] - y)}));
  return SONDE_OK;
}

sonde_status sonde_stratified_invert(sonde_context* context,
                                     const sonde_stokes_observation* observation,
                                     const sonde_atomic_line* atoms,
                                     const sonde_stratified_inversion_params* params,
                                     const sonde_field stokes[4],
                                     const sonde_stratified_inversion_result* fit) {
  SONDE_BEGIN(context);
  if (!observation || !params || !stokes || !fit)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "sonde_stratified_invert was given NULL. Pass all its arguments.");
  inversion call = {observation, params, {.stokes = {stokes[0], stokes[1], stokes[2], stokes[3]}}};
  const sonde_status status = invert(context, atoms, fit, &call);
  if (call.whole.plan.is_sketched)
    sonde_release_sketch(&call.whole.plan.sketch);
  sonde_release_columns(&call.whole.plan.column);
  sonde_free((void*)call.whole.plan.weights);
  sonde_free(call.tables);
  sonde_free(call.starts);
  return status;
}
