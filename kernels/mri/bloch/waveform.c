#include "mri/bloch/waveform.h"

#include <inttypes.h>
#include <math.h>

/* -1 if there is none. */
static int64_t first_misfit(const double* values, int64_t rows, double lowest, double highest,
                            bool whole) {
  for (int64_t row = 0; values && row < rows; ++row) {
    const double value = values[row];
    if (!(value >= lowest && value <= highest) || (whole && value != (double)(int32_t)value))
      return row;
  }
  return -1;
}

sonde_status sonde_waveform_check(sonde_context* context, const sonde_waveform* waveform,
                                  double gamma) {
  SONDE_BEGIN(context);
  if (!isnormal(gamma))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Gamma is %g. Give it in MHz/T, such as 42.577478 for protons.", gamma);
  if (!waveform || waveform->rows < 1 || !waveform->duration)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The waveform is empty. Give it at least one row with a duration.");
  const struct {
    const char* name;
    const double* values;
    const char* allowed;
    double lowest, highest;
    bool whole;
  } columns[] = {
      {"Duration", waveform->duration, "0 or more, so that time runs forwards", 0, 1e12, false},
      {"B1x", waveform->b1[0], "a number of microtesla", -1e12, 1e12, false},
      {"B1y", waveform->b1[1], "a number of microtesla", -1e12, 1e12, false},
      {"Gx", waveform->gradient[0], "a number of mT/m", -1e12, 1e12, false},
      {"Gy", waveform->gradient[1], "a number of mT/m", -1e12, 1e12, false},
      {"Gz", waveform->gradient[2], "a number of mT/m", -1e12, 1e12, false},
      {"ADC", waveform->adc, "0 or 1", 0, 1, true},
      {"ADCPhase", waveform->adc_phase, "a number of degrees", -1e15, 1e15, false},
      {"RFFrequency", waveform->rf_frequency, "a number of Hz", -1e12, 1e12, false},
      {"RFShim", waveform->rf_shim, "a whole number from 0 to 63", 0, SONDE_MOST_SHIMS - 1, true},
      {"RFUse", waveform->rf_use, "0, 1 or 2", 0, 2, true},
      {"RFCenter", waveform->rf_center, "a share of the row, from 0 to 1", 0, 1, false},
      {"Readout", waveform->readout, "a whole number of 0 or more", 0, INT32_MAX, true},
      {"Slice", waveform->slice, "a whole number from 0 to 65535", 0, 65535, true},
      {"Repetition", waveform->repetition, "a whole number of 0 or more", 0, INT32_MAX, true}};
  for (size_t c = 0; c < sizeof columns / sizeof *columns; ++c) {
    const int64_t row = first_misfit(columns[c].values, waveform->rows, columns[c].lowest,
                                     columns[c].highest, columns[c].whole);
    if (row >= 0)
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "%s is %g in row %" PRId64 " of the waveform. Make it %s.", columns[c].name,
                        columns[c].values[row], row, columns[c].allowed);
  }
  return SONDE_OK;
}

int64_t sonde_waveform_sample_count(const sonde_waveform* waveform) {
  SONDE_MASK_TRAPS();
  int64_t count = 0;
  for (int64_t row = 0; waveform && row < waveform->rows; ++row)
    count += waveform_is_sampled(waveform, row);
  return count;
}

/* A row at a zero crossing has no RF, but does not end the pulse. */
static bool continues_pulse(const sonde_waveform* waveform, int64_t row) {
  const double use = waveform_value(waveform->rf_use, row);
  if (use != 0.0 || waveform_has_rf(waveform, row))
    return use == waveform_value(waveform->rf_use, row - 1) || !waveform_has_rf(waveform, row - 1);
  return row + 1 < waveform->rows && waveform_has_rf(waveform, row + 1) && row >= 2 &&
         waveform_has_rf(waveform, row - 2) && !waveform_is_sampled(waveform, row) &&
         waveform->duration[row] <= 1.001 * waveform->duration[row - 1];
}

bool sonde_next_pulse_rows(const sonde_waveform* waveform, sonde_rf_pulse* pulse) {
  int64_t first = pulse->end;
  while (first < waveform->rows && !waveform_has_rf(waveform, first))
    ++first;
  if (first >= waveform->rows)
    return false;
  pulse->first = first;
  pulse->end = first + 1;
  while (pulse->end < waveform->rows && continues_pulse(waveform, pulse->end))
    ++pulse->end;
  return true;
}

double sonde_pulse_center(const sonde_waveform* waveform, int64_t first, int64_t end) {
  double highest = 0.0;
  for (int64_t row = first; row < end; ++row)
    highest = fmax(highest, waveform_rf_amplitude(waveform, row));
  double time = 0.0, peak_start = -1.0, peak_end = 0.0;
  for (int64_t row = first; row < end; time += waveform->duration[row++]) {
    if (waveform_value(waveform->rf_center, row) > 0.0)
      return time + waveform->rf_center[row] * waveform->duration[row];
    if (waveform_rf_amplitude(waveform, row) >= (1.0 - 1e-5) * highest) {
      peak_start = peak_start < 0.0 ? time : peak_start;
      peak_end = time + waveform->duration[row];
    }
  }
  return 0.5 * (peak_start + peak_end);
}

bool sonde_waveform_next_pulse(const sonde_waveform* waveform, double gamma,
                               sonde_rf_pulse* pulse) {
  SONDE_MASK_TRAPS();
  if (!waveform || !waveform->duration || !pulse)
    return false;
  const bool follows_another = pulse->end > 0;
  if (!sonde_next_pulse_rows(waveform, pulse))
    return false;
  const int64_t first = pulse->first;
  pulse->use = (sonde_rf_use)waveform_value(waveform->rf_use, first);
  pulse->center = sonde_pulse_center(waveform, first, pulse->end);
  if (pulse->use != SONDE_RF_UNKNOWN)
    return true;
  double area[2] = {0.0, 0.0};
  for (int64_t row = first; row < pulse->end; ++row)
    for (int part = 0; part < 2; ++part)
      area[part] += waveform_value(waveform->b1[part], row) * waveform->duration[row];
  const double degrees = 360.0 * TURNS_PER_MICROTESLA * fabs(gamma) * hypot(area[0], area[1]);
  pulse->use = follows_another && degrees > SONDE_LEAST_REFOCUSING_FLIP ? SONDE_RF_REFOCUSING
                                                                        : SONDE_RF_EXCITATION;
  return true;
}

sonde_status sonde_waveform_trajectory(sonde_context* context, const sonde_waveform* waveform,
                                       double gamma, double* time, double* const k[3]) {
  SONDE_BEGIN(context);
  SONDE_TRY(sonde_waveform_check(context, waveform, gamma));
  sonde_rf_pulse current = {0};
  double now = 0.0, to_center = INFINITY, moment[3] = {0.0, 0.0, 0.0};
  for (int64_t row = 0, sample = 0; row < waveform->rows; ++row) {
    if (row >= current.end && waveform_has_rf(waveform, row) &&
        sonde_waveform_next_pulse(waveform, gamma, &current))
      to_center = current.center;
    const double duration = waveform->duration[row];
    const bool at_center = to_center <= duration || (isfinite(to_center) && row + 1 == current.end);
    const double before = at_center ? fmin(to_center, duration) : duration;
    for (int axis = 0; axis < 3; ++axis) {
      const double rate =
          TURNS_PER_MILLITESLA * gamma * waveform_value(waveform->gradient[axis], row);
      moment[axis] += rate * before;
      if (at_center)
        moment[axis] =
            (current.use == SONDE_RF_REFOCUSING ? -moment[axis] : 0.0) + rate * (duration - before);
    }
    to_center = at_center ? INFINITY : to_center - duration;
    now += duration;
    if (!waveform_is_sampled(waveform, row))
      continue;
    if (time)
      time[sample] = now;
    for (int axis = 0; k && axis < 3; ++axis)
      if (k[axis])
        k[axis][sample] = moment[axis];
    ++sample;
  }
  return SONDE_OK;
}
