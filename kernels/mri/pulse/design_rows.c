#include "mri/bloch/waveform.h"
#include "mri/pulse/design_problem.h"

#include <math.h>
#include <stdlib.h>

enum {
  DURATION,
  B1,
  GRADIENT = B1 + 2,
  USE = GRADIENT + 3,
  CENTER,
  ADC, /* this and the later ones belong to a row's end */
  ADC_PHASE,
  READOUT,
  SLICE,
  REPETITION,
  COLUMNS
};

/* The pulse starts with a row, and may end within one. */
typedef struct window {
  int64_t first;
  double duration;
} window;

static bool belongs_to_pulse(const sonde_waveform* w, int64_t row) {
  return waveform_has_rf(w, row) || waveform_value(w->rf_use, row) != 0.0;
}

static window longest_plateau(const sonde_waveform* w) {
  window best = {0, 0.0}, run = best;
  double total = 0.0;
  for (int64_t row = 0; row < w->rows; ++row) {
    double size = 0.0, change = 0.0;
    for (int axis = 0; axis < 3; ++axis) {
      size += fabs(waveform_value(w->gradient[axis], row));
      change += fabs(waveform_value(w->gradient[axis], row) -
                     waveform_value(w->gradient[axis], run.first));
    }
    run = change > 1e-6 * size ? (window){row, 0.0} : run;
    run.duration += w->duration[row];
    best = size > 0.0 && run.duration > best.duration * (1.0 + 1e-9) ? run : best;
    total += w->duration[row];
  }
  /* A spiral, or no gradient at all. */
  return best.duration < 0.25 * total ? (window){0, total} : best;
}

static sonde_status find_window(sonde_context* context, const sonde_waveform* w, double duration,
                                window* found) {
  int64_t first = 0, end = w->rows;
  while (first < end && !belongs_to_pulse(w, first))
    ++first;
  while (first < end && !belongs_to_pulse(w, end - 1))
    --end;
  *found = (window){first < end ? first : 0, 0.0};
  for (int64_t row = first; row < end; ++row)
    found->duration += w->duration[row];
  if (duration > 0.0)
    found->duration = duration;
  else if (first == end)
    *found = longest_plateau(w);
  double left = 0.0;
  for (int64_t row = found->first; row < w->rows; ++row)
    left += w->duration[row];
  if (left == 0.0 || found->duration == 0.0 || found->duration > left * (1.0 + 1e-5))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "PulseDuration is %g ms, but the waveform has %g ms from the pulse's start "
                      "on. Shorten the pulse, or lengthen the waveform.",
                      duration, left);
  return SONDE_OK;
}

/* Runs twice: without memory it only counts. */
typedef struct divider {
  const sonde_waveform* given;
  const double* from[COLUMNS];
  double* to;
  int64_t room;
  design_rows* rows;
  double count;
} divider;

static void add_rows(divider* d, int64_t origin, double duration, double parts, bool in_pulse,
                     bool ends_origin) {
  for (int64_t part = 0; d->to && part < (int64_t)parts; ++part) {
    const int64_t row = (int64_t)d->count + part;
    const bool at_end = ends_origin && part + 1 == (int64_t)parts;
    for (int column = in_pulse ? B1 : GRADIENT; column < (at_end ? COLUMNS : USE); ++column)
      if (column != USE && column != CENTER)
        d->to[column * d->room + row] = waveform_value(d->from[column], origin);
    if (in_pulse && d->given->rf_frequency) {
      const double complex rf =
          waveform_rf_after(d->given, origin, ((double)part + 0.5) * duration / parts);
      d->to[B1 * d->room + row] = creal(rf);
      d->to[(B1 + 1) * d->room + row] = cimag(rf);
    }
    d->to[row] = duration / parts;
    d->rows->origins[row] = origin;
    d->rows->count += in_pulse;
  }
  d->count += parts;
}

static void divide(divider* d, const sonde_waveform* w, window pulse, double raster_time) {
  /* Times that have been through a file are not exact. */
  const double slack = 1e-3;
  double left = pulse.duration;
  d->count = 0.0;
  for (int64_t row = 0; row < w->rows; ++row) {
    const double duration = w->duration[row];
    double inside = row < pulse.first ? 0.0 : fmin(left, duration);
    const double near = slack * fmin(duration, pulse.duration);
    inside = inside < near ? 0.0 : inside > duration - near ? duration : inside;
    left -= row < pulse.first ? 0.0 : fmin(left, duration);
    /* Controls stand still, so RF that turns is cut into fiftieths of a turn, down to 1 us. */
    const double hertz = fabs(waveform_value(w->rf_frequency, row));
    const double steady = hertz > 0.0 ? fmax(20.0 / hertz, 0.001) : inside;
    const double longest =
        raster_time > 0.0
            ? raster_time
            : fmin(steady,
                   inside > pulse.duration / 32.0 ? fmax(0.005, pulse.duration / 4096.0) : inside);
    /* A row of no length would be a control without effect, so within the pulse it is dropped. */
    if (inside > 0.0)
      add_rows(d, row, inside, fmax(ceil(inside / longest - slack), 1.0), true, inside == duration);
    if (inside < duration)
      add_rows(d, row, duration - inside, 1.0, false, true);
    else if (duration == 0.0 && (row < pulse.first || left <= slack * pulse.duration / 4096.0))
      add_rows(d, row, 0.0, 1.0, false, true);
  }
}

/* Marks the pulse's use and its middle. */
static void mark_pulse(design_rows* rows, double* use, double* center, sonde_rf_use kind) {
  const double* duration = rows->waveform.duration;
  double half = 0.0, total = 0.0;
  for (int64_t row = 0; row < rows->waveform.rows; ++row) {
    total += duration[row];
    rows->before += row < rows->first ? duration[row] : 0.0;
    half += row >= rows->first && row < rows->first + rows->count ? 0.5 * duration[row] : 0.0;
  }
  rows->before += half;
  rows->after = total - rows->before;
  for (int64_t row = rows->first; row < rows->first + rows->count; half -= duration[row++]) {
    use[row] = kind;
    center[row] = half > 0.0 && half <= duration[row] ? half / duration[row] : 0.0;
  }
}

sonde_status sonde_design_rows(sonde_context* context, const sonde_design_params* params,
                               const sonde_waveform* w, design_rows* rows) {
  *rows = (design_rows){0};
  window pulse;
  SONDE_TRY(find_window(context, w, params->duration, &pulse));
  divider d = {.given = w,
               .from = {w->duration, w->b1[0], w->b1[1], w->gradient[0], w->gradient[1],
                        w->gradient[2], NULL, NULL, w->adc, w->adc_phase, w->readout, w->slice,
                        w->repetition},
               .rows = rows};
  divide(&d, w, pulse, params->raster_time);
  if (d.count > 1e6)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The waveform would have %.0f rows. Keep it under a million: give one pulse "
                      "with its gradients, and raise RasterTime.",
                      d.count);
  const int64_t n = d.room = (int64_t)d.count;
  double* c = d.to = sonde_allocate_zeros(context, n * COLUMNS, sizeof *c);
  rows->waveform.duration = c;
  rows->origins = sonde_allocate(context, n, sizeof *rows->origins);
  if (!c || !rows->origins)
    return SONDE_ERROR_MEMORY;
  rows->waveform = (sonde_waveform){
      .rows = n,
      .duration = c,
      .b1 = {c + B1 * n, c + (B1 + 1) * n},
      .gradient = {c + GRADIENT * n, c + (GRADIENT + 1) * n, c + (GRADIENT + 2) * n},
      .adc = c + ADC * n,
      .adc_phase = c + ADC_PHASE * n,
      .rf_use = c + USE * n,
      .rf_center = c + CENTER * n,
      .readout = w->readout ? c + READOUT * n : NULL,
      .slice = w->slice ? c + SLICE * n : NULL,
      .repetition = w->repetition ? c + REPETITION * n : NULL};
  rows->first = pulse.first;
  divide(&d, w, pulse, params->raster_time);
  mark_pulse(rows, c + USE * n, c + CENTER * n, params->use);
  return SONDE_OK;
}
