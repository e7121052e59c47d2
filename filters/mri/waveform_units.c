/* Each test asks for two signs at once, since real sequences reach the extremes one at a time: a
 * pulse of a microsecond is strong, and a weak gradient is long. */
#include "filters/mri/waveform_units.h"

#include "filters/core/text.h"

/* A run of rows with RF. Angles are in degrees. */
typedef struct pulse {
  double duration, peak, rows;
  double turn;     /* the integral of |B1| */
  double net_turn; /* the magnitude of the integral of B1 */
} pulse;

typedef struct survey {
  double duration, rows;
  pulse strongest, farthest; /* by turn, and by net turn */
  double longest_pulse;
  double samples, sampled_time;
  double peak_gradient;
  double largest_lobe;     /* 1/m, on any axis */
  double longest_encoding; /* ms of a slice's or a readout's gradient, in rows of 1 ms or more */
} survey;

static double value_at(const double* column, int64_t row) { return column ? column[row] : 0.0; }

/* fmax() is a call, which a million rows feel. */
static double larger(double a, double b) { return a > b ? a : b; }

static double rf_at(const sonde_waveform* w, int64_t row) {
  const double x = value_at(w->b1[0], row), y = value_at(w->b1[1], row);
  return sqrt(x * x + y * y);
}

static void survey_pulses(const sonde_waveform* w, double gamma, survey* all) {
  const double degrees = 0.36 * gamma; /* for each microtesla and ms */
  for (int64_t row = 0; row < w->rows; ++row) {
    pulse next = {0};
    double area[2] = {0.0, 0.0};
    for (; row < w->rows && rf_at(w, row) > 0.0; ++row) {
      next.duration += w->duration[row];
      next.peak = larger(next.peak, rf_at(w, row));
      next.rows += w->duration[row] > 0.0;
      next.turn += degrees * rf_at(w, row) * w->duration[row];
      for (int part = 0; part < 2; ++part)
        area[part] += value_at(w->b1[part], row) * w->duration[row];
    }
    if (next.peak == 0.0)
      continue;
    next.net_turn = degrees * hypot(area[0], area[1]);
    all->longest_pulse = fmax(all->longest_pulse, next.duration);
    all->strongest = next.turn > all->strongest.turn ? next : all->strongest;
    all->farthest = next.net_turn > all->farthest.net_turn ? next : all->farthest;
  }
}

sonde_vector largest_lobes(const sonde_waveform* rows, double gamma) {
  double lobes[3] = {0.0}, largest[3] = {0.0};
  for (int64_t row = 0; row < rows->rows; ++row)
    for (int axis = 0; axis < 3; ++axis) {
      const double gradient = value_at(rows->gradient[axis], row);
      if (!(lobes[axis] * gradient > 0.0)) {
        largest[axis] = larger(largest[axis], fabs(lobes[axis]));
        lobes[axis] = 0.0;
      }
      lobes[axis] += fabs(gamma) * gradient * rows->duration[row];
    }
  for (int axis = 0; axis < 3; ++axis)
    largest[axis] = larger(largest[axis], fabs(lobes[axis]));
  return vector_of(largest);
}

static survey survey_of(const sonde_waveform* w, double gamma) {
  survey all = {.rows = (double)w->rows};
  /* A pulse that is meant for protons is no slip if it is played on a slower nucleus. */
  const double fastest = fmax(gamma, SONDE_PROTON_GAMMA);
  survey_pulses(w, fastest, &all);
  const sonde_vector lobes = largest_lobes(w, fastest);
  all.largest_lobe = fmax(fmax(lobes.at[0], lobes.at[1]), lobes.at[2]);
  double encoding = 0.0;
  int64_t encoding_rows = 0;
  for (int64_t row = 0; row < w->rows; ++row) {
    const double duration = w->duration[row];
    const bool is_sampled = value_at(w->adc, row) != 0.0;
    all.duration += duration;
    all.samples += is_sampled;
    all.sampled_time += is_sampled ? duration : 0.0;
    double strength = 0.0;
    for (int axis = 0; axis < 3; ++axis)
      strength = larger(strength, fabs(value_at(w->gradient[axis], row)));
    all.peak_gradient = larger(all.peak_gradient, strength);
    const bool encodes =
        duration >= 1.0 && strength * gamma >= 3.0 * SONDE_PROTON_GAMMA &&
        (is_sampled || rf_at(w, row) > 0.0) &&
        value_at(w->rf_frequency, row) == 0.0; /* as in continuous labelling of blood */
    encoding = encodes ? encoding + duration : 0.0;
    encoding_rows = encodes ? encoding_rows + 1 : 0;
    if (encoding_rows >= 8 || rf_at(w, row) > 0.0)
      all.longest_encoding = fmax(all.longest_encoding, encoding);
  }
  return all;
}

/* These give what is absurd, or NULL. */

static const char* absurd_times(sonde_job* job, const survey* all) {
  const pulse* rf = &all->strongest;
  const bool is_faint = rf->turn < 0.4; /* a thousandth of a full turn, and a little more */
  if (is_faint && all->duration > 0.0 && all->duration < 0.025 &&
      (rf->turn > 0.0 || all->duration < 1.5e-3 * all->rows))
    return text_of(job, "it lasts only %g ms", all->duration);
  if (rf->turn > 0.0 && ((is_faint && all->longest_pulse < 0.005) ||
                         (rf->turn < 10.0 && rf->duration < 2e-4 * rf->rows)))
    return text_of(job, "its strongest pulse lasts only %g ms, and turns spins by %.2g degrees",
                   rf->duration, rf->turn);
  if (all->samples > 1 && all->sampled_time > 0.0 && all->sampled_time < 7e-5 * all->samples)
    return text_of(job, "its samples are only %g ms apart", all->sampled_time / all->samples);
  if (all->longest_encoding >= 200.0)
    return text_of(job, "a pulse or a readout lasts %g ms under a strong gradient",
                   all->longest_encoding);
  return NULL;
}

static const char* absurd_rf(sonde_job* job, const survey* all, double gamma) {
  const pulse* rf = &all->strongest;
  const double flip = all->farthest.net_turn * fmin(gamma / SONDE_PROTON_GAMMA, 1.0);
  if (rf->turn > 0.0 && rf->turn < 3e-3 && rf->peak < 2e-3)
    return text_of(job, "its RF reaches only %g microtesla", rf->peak);
  /* Hz for microtesla make 30 to 190 degrees into this. A spin lock so strong turns farther. */
  if (all->farthest.peak > 100.0 && flip > 1200.0 && flip < 8100.0)
    return text_of(job, "a pulse of %g microtesla turns spins by %.0f degrees", all->farthest.peak,
                   flip);
  return NULL;
}

static const char* absurd_gradients(sonde_job* job, const survey* all) {
  /* Less than a turn across 25 cm. Values that are smaller still are rounding errors. */
  if (all->peak_gradient > 1e-6 && all->peak_gradient < 0.1 && all->largest_lobe < 4.0)
    return text_of(job, "its gradients reach only %g mT/m", all->peak_gradient);
  if (all->peak_gradient > 4e4)
    return text_of(job, "its gradients reach %g mT/m", all->peak_gradient);
  return NULL;
}

void refuse_absurd_waveform(sonde_job* job, const char* port, const sonde_waveform* rows,
                            double gamma, sonde_waveform_doubts doubts) {
  gamma = fabs(gamma);
  const survey all = survey_of(rows, gamma);
  const bool is_nuclear = gamma < 100.0; /* electrons are pulsed in nanoseconds */
  const char* sign = doubts.time && is_nuclear ? absurd_times(job, &all) : NULL;
  sign = !sign && doubts.rf ? absurd_rf(job, &all, gamma) : sign;
  sign = !sign && doubts.gradient ? absurd_gradients(job, &all) : sign;
  if (sign)
    fail(job,
         "%s does not seem to be in ms, microtesla and mT/m: %s. Set WaveformUnits to SI if it is "
         "in s, T and T/m, or to Native if it is meant so. Or put the units into the columns' "
         "names, as in 'Duration (us)', 'B1x (Hz)' and 'Gx (Hz/m)'.",
         port, sign);
}

void refuse_radians(sonde_job* job, const char* port, const sonde_waveform* rows) {
  double right_angle = 0.0;
  for (int64_t row = 0; rows->adc_phase && row < rows->rows; ++row) {
    const double quarters = fabs(rows->adc_phase[row]) / (0.5 * SONDE_PI);
    if (!(quarters < 4.002))
      return;
    if (quarters > 0.5 && fabs(quarters - round(quarters)) < 2e-5 * quarters)
      right_angle = rows->adc_phase[row];
  }
  if (right_angle != 0.0)
    fail(job,
         "ADCPhase of %s does not seem to be in degrees: it holds %g, and nothing above 2 pi. Call "
         "the column 'ADCPhase (rad)', or set WaveformUnits to Native if it is meant so.",
         port, right_angle);
}
