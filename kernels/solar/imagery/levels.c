/* A histogram over all floats, whose bins are the values of their leading bits, and its quantiles.
 */
#include "core/field.h"

#include <sonde/imagery.h>

#include <float.h>
#include <math.h>
#include <string.h>

enum {
  DROPPED_BITS = 15,
  ZERO_BIN = SONDE_LEVEL_BINS / 2, /* the negative values lie below it, mirrored */
  PIXELS_AT_ONCE = 4096
};

static int bin_of(float value) {
  const float size = fabsf(value);
  uint32_t bits;
  memcpy(&bits, &size, sizeof bits);
  const int steps = (int)(bits >> DROPPED_BITS);
  return value < 0.0F ? ZERO_BIN - 1 - steps : ZERO_BIN + steps;
}

static double lower_edge(int bin) {
  const uint32_t bits = (uint32_t)(bin < ZERO_BIN ? ZERO_BIN - bin : bin - ZERO_BIN)
                        << DROPPED_BITS;
  float size;
  memcpy(&size, &bits, sizeof size);
  return copysignf(fminf(size, FLT_MAX), (float)(bin - ZERO_BIN));
}

sonde_status sonde_count_levels(sonde_context* context, const sonde_field* values,
                                double histogram[SONDE_LEVEL_BINS]) {
  SONDE_BEGIN(context);
  if (!values || !histogram)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The values or the histogram are NULL. Pass both.");
  SONDE_TRY(sonde_check_size(context, "The image", values->size));
  SONDE_TRY(sonde_check_inputs(context, "The image", values, 1, values->size));
  const int64_t pixels = sonde_sample_count(values->size);
  for (int64_t first = 0; first < pixels; first += PIXELS_AT_ONCE) {
    float run[PIXELS_AT_ONCE];
    const int64_t count = sonde_min(PIXELS_AT_ONCE, pixels - first);
    sonde_field_read(values, first, count, SONDE_FLOAT32, run);
    for (int64_t i = 0; i < count; ++i)
      if (isfinite(run[i]))
        ++histogram[bin_of(run[i])];
  }
  return SONDE_OK;
}

/* Among the bins from `first` on; `first` itself if they are empty. */
static int quantile_bin(const double* histogram, int first, double share) {
  double total = 0.0;
  for (int bin = first; bin < SONDE_LEVEL_BINS; ++bin)
    total += histogram[bin];
  int bin = first;
  for (double below = histogram[bin]; below < share * total;)
    below += histogram[++bin];
  return bin;
}

void sonde_fit_stretch(const double histogram[SONDE_LEVEL_BINS], sonde_stretch_params* parameters) {
  SONDE_MASK_TRAPS();
  const bool logarithmic = parameters->scaling == SONDE_SCALING_LOG;
  const int first = logarithmic ? ZERO_BIN + 1 : bin_of(-FLT_MAX);
  parameters->high = lower_edge(quantile_bin(histogram, first, 0.999) + 1);
  parameters->low = lower_edge(quantile_bin(histogram, first, 0.01));
  if (logarithmic)
    parameters->low = fmax(parameters->low, 1e-4 * parameters->high);
}
