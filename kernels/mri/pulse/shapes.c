#include "mri/pulse/rules.h"
#include "mri/pulse/slr.h"

#include <complex.h>
#include <math.h>

enum {
  DURATION,
  B1_X,
  B1_Y,
  GRADIENT_Z,
  RF_USE,
  RF_CENTER,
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
                              .ramp_time = 0.1,
                              .slices = 1,
                              .slice_separation = 25.0,
                              .pass_ripple = 0.01,
                              .stop_ripple = 0.01};
}

static sonde_status check(sonde_context* context, const sonde_pulse_params* p) {
  const bool hard = p->shape == SONDE_PULSE_HARD, slr = p->shape == SONDE_PULSE_SLR;
  const double most_rows = 1e7;
  const double farthest =
      fabs(p->slice_position) + (p->slices > 1 ? 0.5 * (p->slices - 1) * p->slice_separation : 0.0);
  /* The turns of the envelope and of the wave that moves the slice. */
  const double cycles = p->time_bandwidth * (0.5 + farthest / p->slice_thickness);
  const parameter_rule rules[] = {
      {(unsigned)p->shape <= SONDE_PULSE_SLR, "Shape", p->shape, "Use Hard, Sinc or SLR"},
      {(unsigned)p->use <= SONDE_RF_REFOCUSING, "Use", p->use,
       "Use Other, Excitation or Refocusing"},
      {isfinite(p->flip_angle), "FlipAngle", p->flip_angle, "Give it in degrees"},
      {isfinite(p->phase), "Phase", p->phase, "Give it in degrees"},
      {p->duration > 0.0 && isfinite(p->duration), "PulseDuration", p->duration,
       "Give it a positive time in ms"},
      {isnormal(p->gamma), "Gamma", p->gamma, "Give it in MHz/T, such as 42.577478 for protons"},
      {hard || (p->time_bandwidth > 0.0 && isfinite(p->time_bandwidth)), "TimeBandwidth",
       p->time_bandwidth, "Give it a positive value, such as 4"},
      {hard || (p->apodization >= 0.0 && p->apodization <= 0.5), "Apodization", p->apodization,
       "Give it a value from 0 to 0.5"},
      {hard || (p->slice_thickness > 0.0 && isfinite(p->slice_thickness)), "SliceThickness",
       p->slice_thickness, "Give it a positive length in mm"},
      {hard || isfinite(p->slice_position), "SlicePosition", p->slice_position, "Give it in mm"},
      {hard || within(p->slices, 1, 1000), "Slices", p->slices, "Use 1 to 1000"},
      {hard || p->slices == 1 || within(p->slice_separation, p->slice_thickness, 1e9),
       "SliceSeparation", p->slice_separation,
       "Give the distance between centres in mm, at least SliceThickness"},
      {!slr || fabs(p->flip_angle) <= 180.0, "FlipAngle", p->flip_angle,
       "Give an SLR pulse at most 180 degrees"},
      {!slr || (unsigned)p->filter <= SONDE_SLR_MINIMUM_PHASE, "FilterType", p->filter,
       "Use Auto, LeastSquares, Equiripple or MinimumPhase"},
      {!slr || within(p->pass_ripple, 1e-4, 0.2), "PassRipple", p->pass_ripple,
       "Give it a value from 1e-4 to 0.2"},
      {!slr || within(p->stop_ripple, 1e-4, 0.2), "StopRipple", p->stop_ripple,
       "Give it a value from 1e-4 to 0.2"},
      {hard || (p->ramp_time >= 0.0 && isfinite(p->ramp_time)), "RampTime", p->ramp_time,
       "Give it a time in ms, or 0"},
      {hard || p->raster_time * most_rows > 1.5 * p->duration + 4.0 * p->ramp_time, "RasterTime",
       p->raster_time, "Raise it, so that the pulse has under ten million rows"},
      {hard || 4.0 * cycles * p->raster_time <= p->duration, "RasterTime", p->raster_time,
       "Lower it, so that the pulse's fastest wave has four rows or more"}};
  return sonde_check_rules(context, rules, sizeof rules / sizeof *rules);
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

/* The radians of each row, before the slices are moved. */
typedef struct envelope {
  double* angles;
  int64_t rows;
  double center; /* the share of the pulse before it */
} envelope;

static void windowed_sinc(const sonde_pulse_params* p, envelope* e) {
  double area = 0.0;
  for (int64_t row = 0; row < e->rows; ++row) {
    const double time = ((double)row + 0.5) / (double)e->rows - 0.5;
    area += e->angles[row] = sinc(p->time_bandwidth * time) *
                             (1.0 - p->apodization + p->apodization * cos(2.0 * SONDE_PI * time));
  }
  for (int64_t row = 0; row < e->rows; ++row)
    e->angles[row] *= p->flip_angle * SONDE_RADIANS_PER_DEGREE / area;
}

/* The sum of the waves that move the slices. `time` is in pulse lengths from the centre. */
static double complex modulation(const sonde_pulse_params* p, int64_t rows, double time) {
  double complex sum = 0.0;
  for (int slice = 0; slice < p->slices; ++slice) {
    const double z = p->slice_position +
                     (p->slices > 1 ? (slice - 0.5 * (p->slices - 1)) * p->slice_separation : 0.0);
    const double turns = copysign(p->time_bandwidth, p->gamma) * z / p->slice_thickness;
    /* Holding each row's phase costs the slice a little of the flip, which is made up here. */
    sum += (p->caipirinha && slice % 2 ? -1.0 : 1.0) * cexp(-2.0 * SONDE_PI * I * turns * time) /
           sinc(turns / (double)rows);
  }
  return p->caipirinha && p->slices % 2 == 0 ? -I * sum : sum;
}

static sonde_status add_rf(sonde_context* context, table* t, const sonde_pulse_params* p,
                           const envelope* e, double gradient) {
  const double step = p->duration / (double)e->rows, center = e->center * (double)e->rows;
  const double complex per_radian =
      cexp(I * p->phase * SONDE_RADIANS_PER_DEGREE) / (2e-3 * SONDE_PI * p->gamma * step);
  for (int64_t row = 0; row < e->rows; ++row) {
    if (row % 1024 == 1023)
      SONDE_TRY(sonde_progress(context, (double)row / (double)e->rows));
    const double to_center = center - (double)row, time = (0.5 - to_center) / (double)e->rows;
    const double complex b1 = per_radian * e->angles[row] *
                              (p->shape == SONDE_PULSE_HARD ? 1.0 : modulation(p, e->rows, time));
    t->column[B1_X][t->rows] = creal(b1);
    t->column[B1_Y][t->rows] = cimag(b1);
    t->column[RF_USE][t->rows] = p->use;
    t->column[RF_CENTER][t->rows] = to_center > 0.0 && to_center <= 1.0 ? to_center : 0.0;
    add_gradient(t, step, gradient);
  }
  return SONDE_OK;
}

static sonde_status add_selective_pulse(sonde_context* context, table* t,
                                        const sonde_pulse_params* p) {
  envelope e = {.rows = rows_for(p->duration, p->raster_time), .center = 0.5};
  e.angles = sonde_allocate(context, e.rows, sizeof *e.angles);
  sonde_status status = e.angles ? SONDE_OK : SONDE_ERROR_MEMORY;
  if (e.angles && p->shape == SONDE_PULSE_SLR)
    status = sonde_slr_pulse(context, p, e.rows, e.angles, &e.center);
  else if (e.angles)
    windowed_sinc(p, &e);
  const double gradient =
      p->time_bandwidth / (p->duration * fabs(p->gamma) * 1e-3 * p->slice_thickness);
  if (status == SONDE_OK) {
    add_ramp(t, p, p->ramp_time, 0.0, gradient);
    status = add_rf(context, t, p, &e, gradient);
    add_ramp(t, p, p->ramp_time, gradient, 0.0);
  }
  sonde_free(e.angles);
  if (status != SONDE_OK || p->use != SONDE_RF_EXCITATION)
    return status;
  /* The rephaser undoes the area since the pulse's centre; with long ramps it is a triangle. Its
   * plateau fills whole rows, so that the waveform keeps to a scanner's raster. */
  const double area = gradient * ((1.0 - e.center) * p->duration + 0.5 * p->ramp_time);
  const double plateau =
      2.0 * p->raster_time *
      (double)rows_for(fmax(area / gradient - p->ramp_time, 0.0), 2.0 * p->raster_time);
  const double height = area > 0.0 ? -area / (plateau + p->ramp_time) : 0.0;
  add_ramp(t, p, p->ramp_time, 0.0, height);
  add_ramp(t, p, plateau, height, height);
  add_ramp(t, p, p->ramp_time, height, 0.0);
  return SONDE_OK;
}

sonde_status sonde_pulse_create(sonde_context* context, const sonde_pulse_params* params,
                                sonde_waveform* waveform) {
  SONDE_BEGIN(context);
  if (!params || !waveform)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "An argument is NULL. Pass the parameters and the waveform.");
  *waveform = (sonde_waveform){0};
  SONDE_TRY(check(context, params));
  const bool hard = params->shape == SONDE_PULSE_HARD;
  const int64_t room = hard ? 1
                            : 2 * rows_for(params->duration, params->raster_time) +
                                  4 * rows_for(params->ramp_time, params->raster_time) + 3;
  double* memory = sonde_allocate_zeros(context, room * COLUMNS, sizeof *memory);
  if (!memory)
    return SONDE_ERROR_MEMORY;
  table t = {0};
  for (int column = 0; column < COLUMNS; ++column)
    t.column[column] = memory + column * room;
  double flip = params->flip_angle * SONDE_RADIANS_PER_DEGREE;
  const sonde_status status = hard ? add_rf(context, &t, params, &(envelope){&flip, 1, 0.5}, 0.0)
                                   : add_selective_pulse(context, &t, params);
  if (status != SONDE_OK) {
    sonde_free(memory);
    return status;
  }
  *waveform = (sonde_waveform){.rows = t.rows,
                               .duration = t.column[DURATION],
                               .b1 = {t.column[B1_X], t.column[B1_Y]},
                               .gradient = {[2] = t.column[GRADIENT_Z]},
                               .rf_use = t.column[RF_USE],
                               .rf_center = t.column[RF_CENTER]};
  return SONDE_OK;
}

void sonde_pulse_release(sonde_waveform* waveform) {
  if (!waveform)
    return;
  sonde_free((void*)waveform->duration);
  *waveform = (sonde_waveform){0};
}
