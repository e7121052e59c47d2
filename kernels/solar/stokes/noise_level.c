/* The noise of a cube, from sums of its planes in which the signal cancels. */
#include "core/field.h"
#include "solar/stokes/histogram.h"

#include <math.h>

enum {
  RUN = 256
};

sonde_status sonde_stokes_count_noise(sonde_context* context, const sonde_field* parameter,
                                      const int64_t* planes, const double* weights, int count,
                                      double histogram[SONDE_STOKES_HISTOGRAM_BINS]) {
  SONDE_BEGIN(context);
  bool is_usable = parameter && planes && weights && count > 0 && histogram;
  double variance = 0.0;
  for (int k = 0; is_usable && k < count; ++k) {
    is_usable = planes[k] >= 0 && planes[k] < parameter->size[2];
    variance += weights[k] * weights[k];
  }
  if (!is_usable)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The noise needs a cube, some of its planes and room for the histogram.");
  SONDE_TRY(sonde_check_size(context, "Stokes", parameter->size));
  SONDE_TRY(sonde_check_inputs(context, "Stokes", parameter, 1, parameter->size));
  const int64_t pixels = parameter->size[0] * parameter->size[1];
  for (int64_t first = 0; first < pixels; first += RUN) {
    const int64_t length = sonde_min(RUN, pixels - first);
    double sums[RUN] = {0}, values[RUN];
    for (int k = 0; k < count; ++k) {
      sonde_field_read(parameter, planes[k] * pixels + first, length, SONDE_FLOAT64, values);
      for (int64_t i = 0; i < length; ++i)
        sums[i] += weights[k] * values[i];
    }
    for (int64_t i = 0; i < length; ++i)
      histogram_count(histogram, (float)(fabs(sums[i]) / sqrt(variance)));
  }
  return SONDE_OK;
}

double sonde_stokes_noise_level(const double histogram[SONDE_STOKES_HISTOGRAM_BINS]) {
  SONDE_MASK_TRAPS();
  const double sigmas_per_median = 1.4826;
  return histogram ? sigmas_per_median * histogram_quantile(histogram, 0.0, 0.5) : 0.0;
}
