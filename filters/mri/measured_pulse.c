#include "filters/mri/measured_pulse.h"

#include "filters/mri/waveform.h"
#include "mri/bloch/waveform.h"

double gradient_along(const sonde_waveform* rows, int64_t row, const double direction[3]) {
  double sum = 0.0;
  for (int axis = 0; axis < 3; ++axis)
    sum += direction[axis] * waveform_value(rows->gradient[axis], row);
  return sum;
}

static sonde_waveform rows_between(const sonde_waveform* waveform, int64_t first, int64_t end) {
  sonde_waveform part = *waveform;
  part.rows = end - first;
  const double** column;
  for (int number = 0; (column = waveform_member(&part, number)); ++number)
    *column = *column ? *column + first : NULL;
  return part;
}

static bool has_gradient(const sonde_waveform* rows) {
  for (int64_t row = 0; row < rows->rows; ++row)
    for (int axis = 0; axis < 3; ++axis)
      if (fabs(waveform_value(rows->gradient[axis], row)) > 1e-9)
        return true;
  return false;
}

/* Positions are rounded to a nanometre, so that the pulses of one slice stay equal. */
static sonde_slice slice_of(const sonde_waveform* rows, double gamma) {
  sonde_slice slice = sonde_locate_slice(rows, &(sonde_rf_pulse){.end = rows->rows}, gamma);
  slice.position = round(1e9 * slice.position) / 1e9;
  return slice;
}

/* From the position that the pulse would select under 1 mT/m. */
static double frequency_of(sonde_job* job, sonde_waveform rows, double gamma) {
  double* ones = job_allocate(job, rows.rows, sizeof *ones);
  for (int64_t row = 0; row < rows.rows; ++row)
    ones[row] = 1.0;
  rows.gradient[2] = ones;
  const double frequency = 1000 * gamma * slice_of(&rows, gamma).position;
  job_free(ones);
  return isfinite(frequency) ? frequency : 0.0;
}

static void find_selection(sonde_job* job, measured_pulse* p, double gamma) {
  if (!has_gradient(&p->rows)) {
    p->frequency = frequency_of(job, p->rows, gamma);
    return;
  }
  const sonde_slice slice = slice_of(&p->rows, gamma);
  p->selection = isnan(slice.position) ? SELECTS_OTHER : SELECTS_PLANE;
  if (p->selection == SELECTS_OTHER)
    return;
  p->position = slice.position;
  memcpy(p->normal, slice.normal, sizeof p->normal);
  double net = 0.0;
  for (int64_t row = 0; row < p->rows.rows; ++row) {
    const double area = gradient_along(&p->rows, row, p->normal) * p->rows.duration[row];
    net += fabs(gamma) * area;
    p->moment += fabs(gamma * area);
  }
  p->polarity = (net > 0.9 * p->moment) - (net < -0.9 * p->moment);
}

/* In turns/ms: how fast the spins in the pulse's middle lose phase. */
static double precession(const measured_pulse* p, int64_t row, double gamma) {
  return gamma * p->position * gradient_along(&p->rows, row, p->normal) + 1e-3 * p->frequency;
}

static void integrate(measured_pulse* p, double gamma) {
  const sonde_waveform* w = &p->rows;
  double turns = 0.0;
  for (int64_t row = 0; row < w->rows; p->duration += w->duration[row++])
    turns -= precession(p, row, gamma) *
             fmin(fmax(p->place.center - p->duration, 0.0), w->duration[row]);
  p->turns[0] = -turns;
  double highest = 0.0;
  for (int64_t row = 0; row < w->rows; ++row)
    highest = fmax(highest, waveform_rf_amplitude(w, row));
  for (int64_t row = 0; row < w->rows; ++row) {
    const double time = w->duration[row], rate = precession(p, row, gamma);
    const double half = SONDE_PI * time * (rate - 1e-3 * waveform_value(w->rf_frequency, row));
    const double complex b1 = waveform_rf(w, row) * unit_phasor(2 * SONDE_PI * turns + half);
    const double size = waveform_rf_amplitude(w, row);
    p->area += b1 * time * (half == 0.0 ? 1.0 : sin(half) / half);
    p->square_area += b1 * b1 * time;
    p->magnitude_area += size * time;
    p->energy += size * size * time;
    if (p->peak == 0.0 && size >= (1.0 - 1e-5) * highest)
      p->peak = b1;
    turns += rate * time;
  }
  p->turns[1] = turns;
}

measured_pulse measure_pulse(sonde_job* job, const sonde_waveform* waveform, sonde_rf_pulse place,
                             double gamma, bool is_centered) {
  measured_pulse pulse = {.place = place, .rows = rows_between(waveform, place.first, place.end)};
  find_selection(job, &pulse, gamma);
  if (is_centered)
    pulse.position = pulse.frequency = 0.0;
  integrate(&pulse, gamma);
  return pulse;
}

/* Mx + i My after the pulse, of spins in its middle that start along x, y and z. */
static void play(sonde_job* job, const measured_pulse* p, double gamma, double complex after[3]) {
  const double start[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  double end[2][3] = {{0.0}};
  sonde_spins spins = sonde_spins_defaults();
  spins.size[0] = 3;
  spins.size[1] = spins.size[2] = 1;
  spins.length_unit = 1.0;
  spins.off_resonance = sonde_field_constant(p->frequency);
  memset(spins.step, 0, sizeof spins.step);
  for (int axis = 0; axis < 3; ++axis) {
    spins.origin[axis] = p->position * p->normal[axis];
    spins.initial[axis] = sonde_field_dense(start[axis], SONDE_FLOAT64, 3, 1, 1);
  }
  const sonde_bloch_result result = {
      .magnetization = {sonde_field_dense(end[0], SONDE_FLOAT64, 3, 1, 1),
                        sonde_field_dense(end[1], SONDE_FLOAT64, 3, 1, 1)}};
  sonde_waveform rows = p->rows;
  rows.adc = rows.rf_shim = NULL;
  const sonde_bloch_params params = {gamma, SONDE_BLOCH_EXACT, SONDE_FLOAT64};
  job_check(job, sonde_bloch_simulate(job_context(job), &params, &rows, &spins, &result));
  for (int spin = 0; spin < 3; ++spin)
    after[spin] = end[0][spin] + I * end[1][spin];
}

double complex pulse_phasor(sonde_job* job, const measured_pulse* p, bool refocuses, double gamma) {
  double complex value = pulse_acts_at_middle(p) ? p->area : p->peak;
  /* Turns about several axes do not add up as their areas do. */
  if (pulse_acts_at_middle(p) && !pulse_is_real(p)) {
    double complex after[3];
    play(job, p, gamma, after);
    const double complex mirrored =
        (after[0] + I * after[1]) * unit_phasor(2 * SONDE_PI * (p->turns[1] - p->turns[0]));
    const double complex axis = unit_phasor(0.5 * argument(mirrored));
    value = !refocuses ? -I * after[2] * unit_phasor(2 * SONDE_PI * p->turns[1])
            : creal(axis * conj(value)) < 0.0 ? -axis
                                              : axis;
    value *= refocuses ? 1.0 : copysign(1.0, gamma);
  }
  return unit_phasor(argument(value));
}

static bool is_near(double a, double b) { return fabs(a - b) <= 1e-3 * fmax(fabs(a), fabs(b)); }

bool pulses_are_alike(const measured_pulse* a, const measured_pulse* b) {
  return a->selection == b->selection && is_near(a->duration, b->duration) &&
         is_near(a->moment, b->moment) && fabs(a->frequency - b->frequency) < 1.0 &&
         is_near(a->magnitude_area * modulus(b->peak), b->magnitude_area * modulus(a->peak));
}

static pulse_band find_band(sonde_job* job, const measured_pulse* p, double gamma) {
  const sonde_waveform* w = &p->rows;
  const sonde_mark mark = job_mark(job);
  double complex* samples = job_allocate(job, w->rows, sizeof *samples);
  double *lengths = job_allocate(job, w->rows, sizeof *lengths), total = 0.0, highest = 0.0;
  /* Along k, a pulse under a changing gradient is one under a constant gradient. */
  for (int64_t row = 0; row < w->rows; ++row) {
    const double speed = p->polarity != 0 ? fabs(gradient_along(w, row, p->normal)) : 1.0;
    total += lengths[row] = speed * w->duration[row];
    samples[row] = speed > 0.0 ? waveform_rf(w, row) / speed : 0.0;
    highest = fmax(highest, modulus(samples[row]));
  }
  const sonde_rf_profile profile = rf_profile_of(job, samples, lengths, w->rows);
  const pulse_band band = {
      profile.area * highest * radians_per_microtesla(gamma, total) / SONDE_RADIANS_PER_DEGREE,
      p->moment > 0.0 ? profile.width / p->moment : INFINITY, rf_profile_is_swept(&profile)};
  job_rewind(job, mark);
  return band;
}

pulse_band pulse_band_of(sonde_job* job, known_bands* known, const measured_pulse* pulse,
                         double gamma) {
  int64_t i = 0;
  while (i < known->count && !pulses_are_alike(&known->at[i].pulse, pulse))
    ++i;
  if (i == known->count) {
    const known_band found = {*pulse, find_band(job, pulse, gamma)};
    APPEND(job, *known, found);
  }
  pulse_band band = known->at[i].band;
  band.flip *= pulse->magnitude_area / known->at[i].pulse.magnitude_area;
  return band;
}

double pulse_flip(sonde_job* job, known_bands* known, const measured_pulse* pulse, double gamma) {
  return pulse_acts_at_middle(pulse)
             ? modulus(pulse->area) * radians_per_microtesla(gamma, 1.0) / SONDE_RADIANS_PER_DEGREE
             : pulse_band_of(job, known, pulse, gamma).flip;
}
