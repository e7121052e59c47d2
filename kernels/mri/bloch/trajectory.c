/* A waveform's gradient moments: from pulse to pulse, and at each sample. */
#include "mri/bloch/pathways.h"

#include <string.h>

static inline void add_moment(const sonde_waveform* w, double gamma, int64_t row, double duration,
                              double moment[3]) {
  for (int axis = 0; axis < 3; ++axis)
    moment[axis] +=
        TURNS_PER_MILLITESLA * gamma * waveform_value(w->gradient[axis], row) * duration;
}

static void place_center(const sonde_waveform* w, pulse_interval* interval) {
  int64_t row = interval->pulse.first;
  double left = interval->pulse.center;
  while (row + 1 < interval->pulse.end && left > w->duration[row])
    left -= w->duration[row++];
  interval->center_row = row;
  interval->into_row = fmin(left, w->duration[row]);
}

static sonde_status list_pulses(sonde_context* context, const sonde_waveform* w,
                                pulse_intervals* list) {
  int64_t room = 0;
  for (sonde_rf_pulse pulse = {0}; sonde_next_pulse_rows(w, &pulse);) {
    if (list->count == room) {
      pulse_interval* more = sonde_allocate(context, room = 4 * room + 64, sizeof *more);
      if (more && list->at)
        memcpy(more, list->at, (size_t)list->count * sizeof *more);
      sonde_free(list->at);
      *list = (pulse_intervals){more, more ? list->count : 0};
      if (!more)
        return SONDE_ERROR_MEMORY;
    }
    pulse.center = sonde_pulse_center(w, pulse.first, pulse.end);
    pulse.use = waveform_use(w, pulse.first);
    pulse_interval* interval = &list->at[list->count++];
    *interval = (pulse_interval){pulse, .is_marked = pulse.use != SONDE_RF_UNKNOWN};
    place_center(w, interval);
  }
  return SONDE_OK;
}

/* Welford's update, since diffusion lobes put the mean far beyond the spread. */
static void add_sample(pulse_interval* interval, double time, const double moment[3]) {
  interval->sampled[0] = interval->samples > 0 ? interval->sampled[0] : time;
  interval->sampled[1] = time;
  const double share = 1.0 / (double)++interval->samples;
  double offset[3];
  for (int i = 0; i < 3; ++i) {
    offset[i] = moment[i] - interval->mean[i];
    interval->mean[i] += share * offset[i];
  }
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j < 3; ++j)
      interval->covariance[i][j] =
          (1.0 - share) * (interval->covariance[i][j] + share * offset[i] * offset[j]);
}

/* `next` is NULL after the last pulse. */
static void measure(const sonde_waveform* w, double gamma, pulse_interval* interval,
                    const pulse_interval* next) {
  double time = 0.0, moment[3] = {0.0, 0.0, 0.0}, skipped = interval->into_row;
  for (int64_t row = interval->center_row; row < (next ? next->center_row : w->rows); ++row) {
    add_moment(w, gamma, row, w->duration[row] - skipped, moment);
    time += w->duration[row] - skipped;
    skipped = 0.0;
    if (waveform_is_sampled(w, row))
      add_sample(interval, time, (const double[]){moment[0], moment[1], moment[2]});
  }
  if (next)
    add_moment(w, gamma, next->center_row, next->into_row, moment);
  interval->duration = time + (next ? next->into_row : 0.0);
  for (int axis = 0; axis < 3; ++axis)
    interval->moment[axis] = moment[axis];
}

/* As in a Bloch-Siegert or saturation pulse: the phase runs through many turns, changes of sign
 * aside. That of an adiabatic sweep comes back. */
static bool is_far_off(const sonde_waveform* w, const pulse_interval* interval) {
  for (int axis = 0; axis < 3; ++axis)
    if (waveform_value(w->gradient[axis], interval->center_row) != 0.0)
      return false;
  double complex last = 0.0;
  double turns = 0.0;
  for (int64_t row = interval->pulse.first; row < interval->pulse.end; ++row) {
    const double complex step = waveform_rf(w, row) * conj(last);
    if (creal(step) != 0.0 && cimag(step) != 0.0)
      turns -= atan(cimag(step) / creal(step)) / (2.0 * SONDE_PI);
    turns += 1e-3 * waveform_value(w->rf_frequency, row) * w->duration[row];
    last = waveform_rf_after(w, row, w->duration[row]);
  }
  return fabs(turns) > 8.0;
}

sonde_status sonde_find_pathways(sonde_context* context, const sonde_waveform* waveform,
                                 double gamma, pulse_intervals* found) {
  *found = (pulse_intervals){0};
  SONDE_TRY(list_pulses(context, waveform, found));
  for (int64_t i = 0; i < found->count; ++i) {
    const sonde_rf_pulse* pulse = &found->at[i].pulse;
    measure(waveform, gamma, &found->at[i], i + 1 < found->count ? &found->at[i + 1] : NULL);
    if (found->at[i].is_marked)
      continue;
    found->at[i].flip = sonde_pulse_flip(waveform, gamma, pulse->first, pulse->end);
    found->at[i].is_far_off = is_far_off(waveform, &found->at[i]);
  }
  pulse_interval lead_in = {0};
  if (found->count > 0)
    measure(waveform, gamma, &lead_in, found->at);
  sonde_choose_pathways(*found, lead_in.moment);
  return SONDE_OK;
}

void sonde_write_uses(pulse_intervals found, double* rf_use) {
  for (int64_t i = 0; i < found.count; ++i) {
    const sonde_rf_pulse* pulse = &found.at[i].pulse;
    for (int64_t row = pulse->first; !found.at[i].is_marked && row < pulse->end; ++row)
      rf_use[row] = pulse->use;
  }
}

void sonde_trace_samples(const sonde_waveform* w, double gamma, pulse_intervals found, double* time,
                         double* const k[3]) {
  double now = 0.0, moment[3] = {0.0, 0.0, 0.0};
  for (int64_t row = 0, sample = 0, next = 0; row < w->rows; ++row) {
    double duration = w->duration[row];
    now += duration;
    if (next < found.count && row == found.at[next].center_row) {
      memcpy(moment, found.at[next].k, sizeof moment);
      duration -= found.at[next++].into_row;
    }
    add_moment(w, gamma, row, duration, moment);
    if (!waveform_is_sampled(w, row))
      continue;
    if (time)
      time[sample] = now;
    for (int axis = 0; k && axis < 3; ++axis)
      if (k[axis])
        k[axis][sample] = moment[axis];
    ++sample;
  }
}

sonde_status sonde_waveform_trajectory(sonde_context* context, const sonde_waveform* waveform,
                                       double gamma, double* time, double* const k[3]) {
  SONDE_BEGIN(context);
  SONDE_TRY(sonde_waveform_check(context, waveform, gamma));
  pulse_intervals found;
  SONDE_TRY(sonde_find_pathways(context, waveform, gamma, &found));
  sonde_trace_samples(waveform, gamma, found, time, k);
  sonde_free(found.at);
  return SONDE_OK;
}

sonde_status sonde_waveform_find_uses(sonde_context* context, const sonde_waveform* waveform,
                                      double gamma, double* rf_use) {
  SONDE_BEGIN(context);
  SONDE_TRY(sonde_waveform_check(context, waveform, gamma));
  if (!rf_use)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "The uses are NULL. Pass a number a row.");
  pulse_intervals found;
  SONDE_TRY(sonde_find_pathways(context, waveform, gamma, &found));
  for (int64_t row = 0; rf_use != waveform->rf_use && row < waveform->rows; ++row)
    rf_use[row] = waveform_value(waveform->rf_use, row);
  sonde_write_uses(found, rf_use);
  sonde_free(found.at);
  return SONDE_OK;
}
