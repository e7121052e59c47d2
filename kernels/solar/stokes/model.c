#include "solar/stokes/model.h"

#include "core/field.h"

#include <math.h>

const char* const stokes_parameter_names[PARAMETERS] = {
    "FieldStrength", "Inclination", "Azimuth",        "DopplerVelocity", "DopplerWidth",
    "LineOpacity",   "Damping",     "SourceConstant", "SourceGradient",  "FillingFactor"};

/* In single precision an absolute wavelength would be uncertain by 20 m/s. */
static sonde_status tabulate_offsets(sonde_context* context,
                                     const sonde_stokes_observation* observation,
                                     const double* points, stokes_model* model) {
  const int lines = observation->line_count;
  float* offsets = sonde_allocate(context, (int64_t)model->points * lines, sizeof *offsets);
  model->offsets = offsets;
  if (!offsets)
    return SONDE_ERROR_MEMORY;
  for (int point = 0; point < model->points; ++point)
    for (int line = 0; line < lines; ++line)
      *offsets++ = (float)(points[point] - observation->lines[line].wavelength);
  return SONDE_OK;
}

static sonde_status tabulate_stray_light(sonde_context* context, const double* profile,
                                         double scale, stokes_model* model) {
  float* stray_light = sonde_allocate(context, model->samples, sizeof *stray_light);
  model->stray_light = stray_light;
  if (!stray_light)
    return SONDE_ERROR_MEMORY;
  for (int i = 0; i < model->samples; ++i) {
    const double value = profile ? profile[i] * scale : 0.0;
    if (!(fabs(value) < 1e30))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "StrayLightProfile is %g at wavelength %d. Give finite intensities.", value,
                        i);
    stray_light[i] = (float)value;
  }
  return SONDE_OK;
}

sonde_status stokes_model_build(sonde_context* context, const sonde_stokes_observation* observation,
                                double scale, stokes_model* model) {
  *model = (stokes_model){0};
  SONDE_TRY(stokes_line_table(context, observation, &model->lines));
  SONDE_TRY(
      stokes_check_wavelengths(context, observation->wavelengths, observation->wavelength_count));
  if (!(observation->mu >= 1e-6 && observation->mu <= 1.0))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Mu is %g. Give the cosine of the heliocentric angle: above 0, at most 1.",
                      observation->mu);
  if (!(fabs(observation->velocity_zero) < LIGHT_SPEED_KM_S))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "VelocityZero is %g. Give it in km/s.",
                      observation->velocity_zero);
  model->samples = (int)observation->wavelength_count;
  model->mu = (float)observation->mu;
  model->velocity_zero = (float)observation->velocity_zero;
  model->has_stray_light = observation->stray_light != NULL;
  SONDE_TRY(tabulate_stray_light(context, observation->stray_light, scale, model));

  double* points = NULL;
  sonde_status status = stokes_response(context, observation, model, &points);
  if (status == SONDE_OK)
    status = tabulate_offsets(context, observation, points, model);
  sonde_free(points);
  model->direct = model->taps == 1 && !model->has_stray_light;
  return status;
}

void stokes_model_release(stokes_model* model) {
  sonde_free((void*)model->offsets);
  sonde_free((void*)model->first_tap);
  sonde_free((void*)model->response);
  sonde_free((void*)model->stray_light);
}

double stokes_model_seconds(const stokes_model* model) {
  const int components = model->lines.first[(ptrdiff_t)model->lines.count * GROUPS];
  return 0.7e-9 * model->points * (components + 4);
}

sonde_status stokes_map_size(sonde_context* context, const sonde_field* intensity, int samples,
                             int64_t map_size[3]) {
  if (!intensity->data)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Stokes I has no data. Give it an array: its size is the cube's.");
  SONDE_TRY(sonde_check_size(context, "Stokes", intensity->size));
  if (intensity->size[2] != samples)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Stokes has %lld planes along z, but there are %d wavelengths. Give one "
                      "wavelength for each plane.",
                      (long long)intensity->size[2], samples);
  map_size[0] = intensity->size[0];
  map_size[1] = intensity->size[1];
  map_size[2] = 1;
  return SONDE_OK;
}
