#include "ultrasound/pulse_table.h"

#include "core/fft.h"

#include <math.h>
#include <string.h>

/* A pulse ends where it has fallen to this share of its peak for good. */
#define NEGLIGIBLE 3e-4
/* The spectrum tilts no further once this many nepers (140 dB) are lost at the centre frequency. */
#define DEEPEST_LOSS 16.0
/* Nepers at the centre frequency between nodes. Interpolation is then good to 1e-3. */
#define LOSS_BETWEEN_NODES 0.16

static double sinc(double u) { return fabs(u) < 1e-9 ? 1.0 : sin(SONDE_PI * u) / (SONDE_PI * u); }

double sonde_spline_gain(double frequency) {
  const double spline_sum = 6.0, droop = sinc(frequency / BINS_PER_PERIOD);
  return spline_sum * droop * droop * droop * droop;
}

double sonde_loss_at(const sonde_medium* medium, double frequency) {
  const double nepers_per_decibel = log(10.0) / 20.0;
  return 0.1 * nepers_per_decibel * medium->attenuation *
         pow(frequency, medium->attenuation_exponent);
}

double sonde_ringing(const sonde_emission* emission) {
  /* A narrow band rings long, and so does a wide one, whose edges are steep. */
  const double band = 0.01 * emission->bandwidth;
  return 7.0 / fmax(fmin(band, 2.0 - band), 0.02);
}

/* The generalised Gaussian of Garcia's SIMUS: -3 dB at the band's edges, and none at 0 and 2. */
static double probe_response(const sonde_emission* emission, double frequency) {
  const double half_band = 0.005 * emission->bandwidth;
  if (half_band >= 1.0)
    return 1.0;
  const double power = log(126.0) / -log(half_band);
  return exp(-0.5 * log(2.0) * pow(fabs(frequency - 1.0) / half_band, power));
}

/* What sampling at four times the frequency folds onto the band's edge is e^-8 of it. A Gaussian
 * does that in a third of the taps that the probe's response takes, unless the band is very wide.
 */
static double limiter_response(const sonde_emission* emission, double frequency) {
  const double edge = 0.005 * emission->bandwidth + 0.05, twice_variance = 0.5 * (1.0 - edge);
  if (edge > 0.6)
    return probe_response(emission, frequency) * (frequency < 2.0) + 1e-30;
  return exp(-pow(frequency - 1.0, 2) / twice_variance) +
         exp(-pow(frequency + 1.0, 2) / twice_variance);
}

/* Without the burst's factor of -i. */
static double amplitude_at(const pulse_recipe* recipe, double frequency) {
  const double cycles = recipe->emission->cycles;
  double amplitude = recipe->gain * sinc(recipe->gate * (frequency - 1.0)) *
                     pow(probe_response(recipe->emission, frequency), recipe->responses) /
                     pow(sonde_spline_gain(frequency), recipe->splines);
  if (recipe->limiter != 0)
    amplitude *= pow(limiter_response(recipe->emission, frequency), recipe->limiter);
  if (recipe->burst)
    amplitude *=
        0.5 * cycles * (sinc(cycles * (frequency - 1.0)) - sinc(cycles * (frequency + 1.0)));
  return amplitude;
}

/* `signal` gets `periods` x rate samples, with time 0 at the first. */
static sonde_status synthesise(sonde_context* context, const pulse_recipe* recipe, double path,
                               int64_t periods, float* signal) {
  const int64_t length = periods * recipe->rate;
  const int quarter_turns = recipe->burst + recipe->quadrature; /* each is a factor of -i */
  const double centre = recipe->emission->frequency;
  const double centre_loss = sonde_loss_at(recipe->medium, centre);
  memset(signal, 0, (size_t)sonde_fft_row_floats(length) * sizeof *signal);
  for (int64_t k = 0; k < (recipe->limiter > 0 ? BINS_PER_PERIOD / 2 : 2) * periods; ++k) {
    const double frequency = (double)k / (double)periods;
    double amplitude = amplitude_at(recipe, frequency) / (double)periods;
    if (path != 0.0 && centre_loss > 0.0)
      amplitude *= exp(fmin(
          (centre_loss - sonde_loss_at(recipe->medium, frequency * centre)) * path, DEEPEST_LOSS));
    signal[2 * k + quarter_turns % 2] = (float)(quarter_turns == 0 ? amplitude : -amplitude);
  }
  return sonde_fft_real_image(context, signal, length, 1, false);
}

/* The pulse is even or odd, so its later half tells. */
static int64_t half_length(const float* signal, int64_t length) {
  float peak = 0.0F;
  for (int64_t i = 0; i < length / 2; ++i)
    peak = fabsf(signal[i]) > peak ? fabsf(signal[i]) : peak;
  int64_t half = length / 2 - 1;
  while (half > 0 && fabsf(signal[half]) <= (float)NEGLIGIBLE * peak)
    --half;
  return half;
}

static sonde_status fill_table(sonde_context* context, const pulse_recipe* recipe, int64_t periods,
                               double spacing, float* signal, pulse_table* table) {
  const int64_t length = periods * recipe->rate;
  pulse_recipe in_phase = *recipe;
  in_phase.quadrature = false;
  int64_t half = 0;
  for (int node = table->nodes - 1;; node = 0) {
    SONDE_TRY(synthesise(context, &in_phase, recipe->path[0] + node * spacing, periods, signal));
    half = sonde_max(half, half_length(signal, length));
    if (node == 0)
      break;
  }
  table->centre = (int32_t)half;
  table->taps = (int32_t)(2 * half + 1);
  table->stride = table->taps + 2 * PULSE_MARGIN;
  const int64_t floats = (int64_t)table->nodes * table->stride;
  table->values = sonde_allocate_zeros(context, floats, sizeof(float));
  if (!table->values)
    return SONDE_ERROR_MEMORY;
  for (int node = 0; node < table->nodes; ++node) {
    if (node > 0 || recipe->quadrature)
      SONDE_TRY(synthesise(context, recipe, recipe->path[0] + node * spacing, periods, signal));
    float* taps = table->values + (int64_t)node * table->stride + PULSE_MARGIN;
    memcpy(taps, signal + length - half, (size_t)half * sizeof *taps);
    memcpy(taps + half, signal, (size_t)(half + 1) * sizeof *taps);
  }
  return SONDE_OK;
}

sonde_status sonde_tabulate_pulse(sonde_context* context, const pulse_recipe* recipe,
                                  pulse_table* table) {
  const double loss = sonde_loss_at(recipe->medium, recipe->emission->frequency);
  const double range =
      loss > 0.0 ? fmin(recipe->path[1] - recipe->path[0], DEEPEST_LOSS / loss) : 0.0;
  const double intervals = ceil(fmax(range, 0.0) * loss / LOSS_BETWEEN_NODES *
                                fmax(recipe->medium->attenuation_exponent, 1.0));
  const double spacing = intervals > 0.0 ? range / intervals : 0.0;
  *table = (pulse_table){.nodes = (int32_t)intervals + 1,
                         .first = (float)recipe->path[0],
                         .nodes_per_mm = spacing > 0.0 ? (float)(1.0 / spacing) : 0.0F};
  const double duration = (recipe->burst ? recipe->emission->cycles : 0.0) + recipe->gate +
                          2.0 * sonde_ringing(recipe->emission);
  int64_t periods = 16;
  while ((double)periods < 1.25 * duration)
    periods *= 2;
  float* signal =
      sonde_allocate(context, sonde_fft_row_floats(periods * recipe->rate), sizeof *signal);
  if (!signal)
    return SONDE_ERROR_MEMORY;
  const sonde_status status = fill_table(context, recipe, periods, spacing, signal, table);
  sonde_free(signal);
  return status;
}
