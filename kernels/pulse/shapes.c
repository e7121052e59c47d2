#include "core/context.h"

#include <sonde/pulse.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  DURATION,
  B1_X,
  B1_Y,
  GRADIENT_Z,
  RF_USE,
  COLUMNS
};

/* One allocation, which starts with the durations. */
typedef struct table {
  double* column[COLUMNS];
  int64_t rows;
} table;

sonde_pulse_params sonde_pulse_defaults(void) {
  return (sonde_pulse_params){.shape = SONDE_PULSE_SINC,
                              .use = SONDE_RF_EXCITATION,
                              .flip_angle = 90.0,
                              .duration = 2.0,
                              .raster_time = 0.005,
                              .gamma = SONDE_PROTON_GAMMA,
                              .time_bandwidth = 4.0,
                              .apodization = 0.46,
                              .slice_thickness = 5.0,
                              .ramp_time = 0.1};
}

static sonde_status check(sonde_context* context, const sonde_pulse_params* p) {
  const bool sinc = p->shape == SONDE_PULSE_SINC;
  const double most_rows = 1e7;
  /* The turns between rows of the sinc and of the wave that moves the slice. */
  const double cycles = p->time_bandwidth * (0.5 + fabs(p->slice_position) / p->slice_thickness);
  const struct {
    bool good;
    const char* name;
    double value;
    const char* remedy;
  } rules[] = {
      {sinc || p->shape == SONDE_PULSE_HARD, "Shape", p->shape, "Use Hard or Sinc"},
      {(unsigned)p->use <= SONDE_RF_REFOCUSING, "Use", p->use,
       "Use Other, Excitation or Refocusing"},
      {isfinite(p->flip_angle), "FlipAngle", p->flip_angle, "Give it in degrees"},
      {isfinite(p->phase), "Phase", p->phase, "Give it in degrees"},
      {p->duration > 0.0 && isfinite(p->duration), "PulseDuration", p->duration,
       "Give it a positive time in ms"},
      {isnormal(p->gamma), "Gamma", p->gamma, "Give it in MHz/T, such as 42.577478 for protons"},
      {!sinc || (p->time_bandwidth > 0.0 && isfinite(p->time_bandwidth)), "TimeBandwidth",
       p->time_bandwidth, "Give it a positive value, such as 4"},
      {!sinc || (p->apodization >= 0.0 && p->apodization <= 0.5), "Apodization", p->apodization,
       "Give it a value from 0 to 0.5"},
      {!sinc || (p->slice_thickness > 0.0 && isfinite(p->slice_thickness)), "SliceThickness",
       p->slice_thickness, "Give it a positive length in mm"},
      {!sinc || isfinite(p->slice_position), "SlicePosition", p->slice_position, "Give it in mm"},
      {!sinc || (p->ramp_time >= 0.0 && isfinite(p->ramp_time)), "RampTime", p->ramp_time,
       "Give it a time in ms, or 0"},
      {!sinc || p->raster_time * most_rows > 1.5 * p->duration + 4.0 * p->ramp_time, "RasterTime",
       p->raster_time, "Raise it, so that the pulse has under ten million rows"},
      {!sinc || 4.0 * cycles * p->raster_time <= p->duration, "RasterTime", p->raster_time,
       "Lower it, so that the pulse's fastest wave has four rows or more"}};
  for (size_t i = 0; i < sizeof rules / sizeof *rules; ++i)
    if (!rules[i].good)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT, "%s is %g. %s.", rules[i].name,
                        rules[i].value, rules[i].remedy);
  return SONDE_OK;
}

static int64_t rows_for(double duration, double raster_time) {
  return (int64_t)ceil(duration / raster_time * (1.0 - 1e-9));
}

static void add_gradient(table* t, double duration, double gradient) {
  t->column[DURATION][t->rows] = duration;
  t->column[GRADIENT_Z][t->rows++] = gradient;
}

static void add_ramp(table* t, const sonde_pulse_params* p, double duration, double from,
                     double to) {
  const int64_t rows = rows_for(duration, p->raster_time);
  for (int64_t row = 0; row < rows; ++row)
    add_gradient(t, duration / (double)rows,
                 from + (to - from) * ((double)row + 0.5) / (double)rows);
}

static double sinc(double x) { return x == 0.0 ? 1.0 : sin(SONDE_PI * x) / (SONDE_PI * x); }

/* `time` runs from -1/2 to 1/2. */
static double envelope(const sonde_pulse_params* p, double time) {
  if (p->shape == SONDE_PULSE_HARD)
    return 1.0;
  return sinc(p->time_bandwidth * time) *
         (1.0 - p->apodization + p->apodization * cos(2.0 * SONDE_PI * time));
}

static void add_rf(table* t, const sonde_pulse_params* p, int64_t rows, double gradient) {
  const double step = p->duration / (double)rows;
  const double turns_to_slice = 1e-3 * p->gamma * gradient * p->slice_position * p->duration;
  double area = 0.0;
  for (int64_t row = 0; row < rows; ++row)
    area += step * envelope(p, ((double)row + 0.5) / (double)rows - 0.5);
  /* Holding each row's phase costs the slice a little of the flip, which is made up here. */
  const double peak =
      p->flip_angle / (0.36 * p->gamma * area * sinc(turns_to_slice / (double)rows));
  for (int64_t row = 0; row < rows; ++row) {
    const double time = ((double)row + 0.5) / (double)rows - 0.5;
    const double phase =
        p->phase * SONDE_RADIANS_PER_DEGREE - 2.0 * SONDE_PI * turns_to_slice * time;
    t->column[B1_X][t->rows] = peak * envelope(p, time) * cos(phase);
    t->column[B1_Y][t->rows] = peak * envelope(p, time) * sin(phase);
    t->column[RF_USE][t->rows] = p->use;
    add_gradient(t, step, gradient);
  }
}

static void add_selective_pulse(table* t, const sonde_pulse_params* p) {
  const double gradient =
      p->time_bandwidth / (p->duration * fabs(p->gamma) * 1e-3 * p->slice_thickness);
  add_ramp(t, p, p->ramp_time, 0.0, gradient);
  add_rf(t, p, rows_for(p->duration, p->raster_time), gradient);
  add_ramp(t, p, p->ramp_time, gradient, 0.0);
  if (p->use != SONDE_RF_EXCITATION)
    return;
  /* The rephaser undoes the area since the pulse's centre; with long ramps it is a triangle. */
  const double area = 0.5 * gradient * (p->duration + p->ramp_time);
  const double plateau = fmax(area / gradient - p->ramp_time, 0.0);
  const double height = -area / (plateau + p->ramp_time);
  add_ramp(t, p, p->ramp_time, 0.0, height);
  add_ramp(t, p, plateau, height, height);
  add_ramp(t, p, p->ramp_time, height, 0.0);
}

sonde_status sonde_pulse_create(sonde_context* context, const sonde_pulse_params* params,
                                sonde_waveform* waveform) {
  SONDE_TRY(sonde_begin(context));
  if (!params || !waveform)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "An argument is NULL. Pass the parameters and the waveform.");
  *waveform = (sonde_waveform){0};
  SONDE_TRY(check(context, params));
  const bool hard = params->shape == SONDE_PULSE_HARD;
  const int64_t room = hard ? 1
                            : 2 * rows_for(params->duration, params->raster_time) +
                                  4 * rows_for(params->ramp_time, params->raster_time) + 1;
  double* memory = sonde_allocate(context, room * COLUMNS, sizeof *memory);
  if (!memory)
    return SONDE_ERROR_MEMORY;
  memset(memory, 0, (size_t)(room * COLUMNS) * sizeof *memory);
  table t = {0};
  for (int column = 0; column < COLUMNS; ++column)
    t.column[column] = memory + column * room;
  if (hard)
    add_rf(&t, params, 1, 0.0);
  else
    add_selective_pulse(&t, params);
  *waveform = (sonde_waveform){.rows = t.rows,
                               .duration = t.column[DURATION],
                               .b1 = {t.column[B1_X], t.column[B1_Y]},
                               .gradient = {[2] = t.column[GRADIENT_Z]},
                               .rf_use = t.column[RF_USE]};
  return SONDE_OK;
}

void sonde_pulse_release(sonde_waveform* waveform) {
  if (!waveform)
    return;
  free((void*)waveform->duration);
  *waveform = (sonde_waveform){0};
}
