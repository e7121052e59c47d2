/* The shapes of which a DEM is made: overlapping Gaussians in log T, cut off at the range's ends.
 */
#include "solar/dem/dem_job.h"

#include <math.h>

enum {
  STEPS = 500 /* of the integrals over the range */
};
/* In log T. The sigma is about that of one ion's emission, below which nothing can be resolved. */
static const double shape_sigma = 0.1, widest_spacing = 0.1;
static const double unit_measure = 1e27; /* 1/cm^5 */

static double centre_of(const double range[2], int shape, int count) {
  return range[0] + (range[1] - range[0]) * shape / (count - 1);
}

static double share_below(double centre, double log_t) {
  return 0.5 * erf((log_t - centre) / (sqrt(2.0) * shape_sigma));
}

/* A shape's share in one of `parts` equal parts of the range. */
static double share_in(const double range[2], double centre, int part, int parts) {
  const double width = (range[1] - range[0]) / parts, from = range[0] + part * width;
  return (share_below(centre, from + width) - share_below(centre, from)) /
         (share_below(centre, range[1]) - share_below(centre, range[0]));
}

/* Each shape gets the emission measure `unit_measure`, and its signals in DN/s. */
static sonde_status integrate(sonde_context* context, const sonde_dem_params* parameters,
                              dem_shape* shapes, int count) {
  const double* range = parameters->log_temperature;
  double log_t[STEPS], responses[CHANNELS][STEPS];
  for (int i = 0; i < STEPS; ++i)
    log_t[i] = range[0] + (range[1] - range[0]) * (i + 0.5) / STEPS;
  for (int c = 0; c < CHANNELS; ++c)
    SONDE_TRY(
        sonde_euv_response(context, &parameters->channels[c].response, log_t, STEPS, responses[c]));
  for (int j = 0; j < count; ++j) {
    shapes[j] = (dem_shape){.moments = {unit_measure}};
    for (int i = 0; i < STEPS; ++i) {
      const double measure = unit_measure * share_in(range, centre_of(range, j, count), i, STEPS);
      shapes[j].moments[1] += measure * log_t[i];
      shapes[j].moments[2] += measure * log_t[i] * log_t[i];
      for (int c = 0; c < CHANNELS; ++c)
        shapes[j].signal[c] += measure * responses[c][i] * parameters->channels[c].degradation;
    }
  }
  return SONDE_OK;
}

static void normalize(dem_shape* shapes, int count, double peaks[CHANNELS]) {
  for (int c = 0; c < CHANNELS; ++c) {
    double peak = 0.0;
    for (int j = 0; j < count; ++j)
      peak = fmax(peak, shapes[j].signal[c]);
    for (int j = 0; j < count && peak > 0.0; ++j)
      shapes[j].signal[c] /= peak;
    peaks[c] *= peak;
  }
}

/* Gas that the channels hardly see could be added at will, so its shapes are made dearer. */
static void weigh_by_visibility(dem_shape* shapes, int count) {
  double squares[MOST_SHAPES] = {0}, largest = 0.0;
  for (int j = 0; j < count; ++j) {
    for (int c = 0; c < CHANNELS; ++c)
      squares[j] += shapes[j].signal[c] * shapes[j].signal[c];
    largest = fmax(largest, squares[j]);
  }
  for (int j = 0; j < count && largest > 0.0; ++j) {
    const double weight = pow(squares[j] / largest, 0.25);
    for (int c = 0; c < CHANNELS; ++c)
      shapes[j].signal[c] *= weight;
    for (int k = 0; k < 3; ++k)
      shapes[j].moments[k] *= weight;
  }
}

sonde_status sonde_dem_basis(sonde_context* context, const sonde_dem_params* parameters,
                             dem_shape shapes[MOST_SHAPES], int* count, double* profiles,
                             double peaks[CHANNELS]) {
  const double* range = parameters->log_temperature;
  const int n = (int)ceil((range[1] - range[0]) / widest_spacing - 1e-6) + 1;
  *count = n;
  SONDE_TRY(integrate(context, parameters, shapes, n));
  for (int c = 0; c < CHANNELS; ++c)
    peaks[c] = 1.0;
  normalize(shapes, n, peaks);
  weigh_by_visibility(shapes, n);
  normalize(shapes, n, peaks);
  const double bin_width = (range[1] - range[0]) / parameters->bins;
  for (int bin = 0; bin < parameters->bins; ++bin)
    for (int j = 0; j < n; ++j)
      *profiles++ = shapes[j].moments[0] / bin_width *
                    share_in(range, centre_of(range, j, n), bin, parameters->bins);
  return SONDE_OK;
}
