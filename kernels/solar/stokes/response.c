/* The spectral profile, as weights on a fine lattice of wavelengths.
 *
 * The spectrum between lattice points is the polynomial through eight, and a weight is the integral
 * of the profile against that point's share of it. So a profile may be narrow or have edges: only
 * the spectrum has to be resolved. */
#include "solar/stokes/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  STENCIL = 8,
  STENCIL_BEFORE = 3, /* points below the interval that it interpolates */
  MOST_TAPS = 4096,
  MOST_WEIGHTS = 1 << 22
};
static const double gaussian_reach = 4.5; /* standard deviations */

static double gaussian_sigma(const sonde_stokes_observation* observation) {
  return observation->profile_width / sqrt(8.0 * log(2.0));
}

/* The profile is smooth between its knots. */
static int64_t knot_count(const sonde_stokes_observation* observation) {
  return observation->profile_count > 0 ? observation->profile_count : 19;
}

static double knot(const sonde_stokes_observation* observation, int64_t i) {
  if (observation->profile_count > 0)
    return observation->profile_offsets[i];
  return gaussian_sigma(observation) * gaussian_reach *
         (2.0 * (double)i / (double)(knot_count(observation) - 1) - 1.0);
}

/* At the share `t` of the way from knot i to the next. */
static double profile_at(const sonde_stokes_observation* observation, int64_t i, double t) {
  if (observation->profile_count > 0)
    return (1.0 - t) * observation->profile_values[i] + t * observation->profile_values[i + 1];
  const double x = ((1.0 - t) * knot(observation, i) + t * knot(observation, i + 1)) /
                   gaussian_sigma(observation);
  return exp(-0.5 * x * x);
}

static sonde_status check_profile(sonde_context* context,
                                  const sonde_stokes_observation* observation) {
  const int64_t count = observation->profile_count;
  if (!(observation->profile_width >= 0.0 && isfinite(observation->profile_width)) ||
      !(observation->profile_step >= 0.0 && isfinite(observation->profile_step)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "ProfileWidth is %g and ProfileStep %g. Give lengths in Angstrom, or 0.",
                      observation->profile_width, observation->profile_step);
  if (count == 0)
    return SONDE_OK;
  if (observation->profile_width > 0.0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The spectral profile has both a width and a table. Give only one.");
  bool usable = count >= 2 && observation->profile_offsets && observation->profile_values;
  double area = 0.0;
  for (int64_t i = 0; usable && i + 1 < count; ++i) {
    const double length = knot(observation, i + 1) - knot(observation, i);
    usable = length > 0.0;
    area += length * profile_at(observation, i, 0.5);
  }
  if (!usable || !(area > 0.0 && isfinite(area)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "ProfileTable cannot be used. Give two or more rows with ascending offsets "
                      "in Angstrom, and finite responses with a positive sum.");
  return SONDE_OK;
}

static sonde_status check_prefilter(sonde_context* context,
                                    const sonde_stokes_observation* observation) {
  const int64_t count = observation->prefilter_count;
  const double *at = observation->prefilter_wavelengths, *values = observation->prefilter_values;
  bool usable = count >= 2 && at && values;
  for (int64_t i = 0; usable && i < count; ++i)
    usable = isfinite(at[i] + values[i]) && values[i] >= 0.0 && (i == 0 || at[i] > at[i - 1]);
  if (count == 0 || usable)
    return SONDE_OK;
  return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                    "PrefilterTable cannot be used. Give two or more rows with ascending "
                    "wavelengths in Angstrom, and transmissions of 0 or more.");
}

static double prefilter_at(const sonde_stokes_observation* observation, double wavelength) {
  const double *at = observation->prefilter_wavelengths, *values = observation->prefilter_values;
  int64_t low = 0, high = observation->prefilter_count - 1;
  if (high < 0)
    return 1.0;
  if (!(wavelength >= at[low] && wavelength <= at[high]))
    return 0.0;
  while (high - low > 1) {
    const int64_t middle = (low + high) / 2;
    *(wavelength < at[middle] ? &high : &low) = middle;
  }
  return values[low] + (values[high] - values[low]) * (wavelength - at[low]) / (at[high] - at[low]);
}

/* A filtergraph's side lobes reach far into the continuum. So with a prefilter all samples share
 * one range around the lines, and the light beyond it counts as that at its ends. */
static void filtered_range(const sonde_stokes_observation* observation, double range[2]) {
  range[0] = range[1] = observation->lines[0].wavelength;
  for (int i = 0; i < observation->line_count; ++i) {
    const sonde_spectral_line* line = &observation->lines[i];
    range[0] = fmin(range[0], line->wavelength - 1.25 * stokes_line_reach(line));
    range[1] = fmax(range[1], line->wavelength + 1.25 * stokes_line_reach(line));
  }
}

/* Adds `amount` at the lattice coordinate x to the weights of the points around it. */
static void spread(double amount, double x, int taps, double* weights) {
  const int cell = (int)fmin(fmax(floor(x) - STENCIL_BEFORE, 0.0), taps - STENCIL);
  for (int k = 0; k < STENCIL; ++k) {
    double above = amount, below = 1.0;
    for (int other = 0; other < STENCIL; ++other)
      if (other != k) {
        above *= x - (cell + other);
        below *= k - other;
      }
    weights[cell + k] += above / below;
  }
}

/* `centre` is the sample's place in steps from its first tap. False if it receives no light. */
static bool weigh_taps(const sonde_stokes_observation* observation, double wavelength, double step,
                       double centre, int taps, float* response) {
  double weights[MOST_TAPS], sum = 0.0;
  memset(weights, 0, (size_t)taps * sizeof *weights);
  const double gauss_nodes[] = {0.5 - 0.5 / sqrt(3.0), 0.5 + 0.5 / sqrt(3.0)};
  for (int64_t i = 0; i + 1 < knot_count(observation); ++i) {
    const double from = knot(observation, i) / step;
    const double length = knot(observation, i + 1) / step - from;
    const int parts = 1 + (int)(4.0 * length);
    for (int node = 0; node < 2 * parts; ++node) {
      const int part = node / 2;
      const double t = (part + gauss_nodes[node % 2]) / parts;
      const double offset = from + t * length;
      const double amount = profile_at(observation, i, t) *
                            prefilter_at(observation, wavelength + offset * step) * length / parts;
      spread(amount, fmin(fmax(centre + offset, 0.0), taps - 1), taps, weights);
      sum += amount;
    }
  }
  for (int k = 0; k < taps; ++k)
    response[k] = (float)(weights[k] / sum);
  return sum > 0.0;
}

typedef struct window {
  double first; /* lattice index of the first tap */
  int sample;
} window;

static int by_first(const void* a, const void* b) {
  const double left = ((const window*)a)->first, right = ((const window*)b)->first;
  return (left > right) - (left < right);
}

/* The points are those of the lattice that some sample reads. */
static sonde_status lay_lattice(sonde_context* context, const sonde_stokes_observation* observation,
                                double step, stokes_model* model, int32_t* first_tap,
                                float* response, double* points) {
  window* windows = sonde_allocate(context, model->samples, sizeof *windows);
  if (!windows)
    return SONDE_ERROR_MEMORY;
  const double origin = observation->lines[0].wavelength;
  double range[2];
  filtered_range(observation, range);
  for (int i = 0; i < model->samples; ++i) {
    const double wavelength = observation->wavelengths[i], place = (wavelength - origin) / step;
    const double start = observation->prefilter_count > 0 ? (range[0] - origin) / step
                                                          : place + knot(observation, 0) / step;
    windows[i] = (window){floor(start) - STENCIL_BEFORE, i};
    if (!weigh_taps(observation, wavelength, step, place - windows[i].first, model->taps,
                    response + (int64_t)i * model->taps)) {
      sonde_free(windows);
      return sonde_fail(
          context, SONDE_ERROR_ARGUMENT,
          "PrefilterTable passes no light at %.8g Angstrom. Let it cover all wavelengths.",
          wavelength);
    }
  }
  qsort(windows, (size_t)model->samples, sizeof *windows, by_first);
  model->points = 0;
  for (int i = 0; i < model->samples; ++i) {
    const int fresh =
        i == 0 ? model->taps : (int)fmin(windows[i].first - windows[i - 1].first, model->taps);
    for (int k = model->taps - fresh; k < model->taps; ++k)
      points[model->points++] = origin + (windows[i].first + k) * step;
    first_tap[windows[i].sample] = model->points - model->taps;
  }
  sonde_free(windows);
  return SONDE_OK;
}

sonde_status stokes_response(sonde_context* context, const sonde_stokes_observation* observation,
                             stokes_model* model, double** points) {
  SONDE_TRY(check_profile(context, observation));
  SONDE_TRY(check_prefilter(context, observation));
  const double wavelength = observation->lines[0].wavelength;
  const double step = observation->profile_step > 0.0
                          ? fmax(observation->profile_step, 1e-12 * wavelength)
                          : 1.5e-6 * wavelength;
  const double span = knot(observation, knot_count(observation) - 1) - knot(observation, 0);
  const bool blurred = span > 1e-9 * step;
  double range[2];
  filtered_range(observation, range);
  const double resolved = observation->prefilter_count > 0 ? range[1] - range[0] : span;
  const double taps = blurred ? ceil(resolved / step) + STENCIL : 1.0;
  if (!(fmax(taps, span / step) <= MOST_TAPS && taps * model->samples <= MOST_WEIGHTS))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The spectral profile spans %g Angstrom, which is too many steps of %g. Give "
                      "it in Angstrom, not in mA, or raise ProfileStep.",
                      span, step);
  model->taps = (int)taps;
  const int64_t weights = (int64_t)model->samples * model->taps;
  int32_t* first_tap = sonde_allocate(context, model->samples, sizeof *first_tap);
  float* response = sonde_allocate(context, weights, sizeof *response);
  model->first_tap = first_tap;
  model->response = response;
  *points = sonde_allocate(context, weights, sizeof **points);
  if (!first_tap || !response || !*points)
    return SONDE_ERROR_MEMORY;
  if (blurred)
    return lay_lattice(context, observation, step, model, first_tap, response, *points);
  model->points = model->samples;
  for (int i = 0; i < model->samples; ++i) {
    first_tap[i] = i;
    response[i] = 1.0F;
    (*points)[i] = observation->wavelengths[i];
  }
  return SONDE_OK;
}
