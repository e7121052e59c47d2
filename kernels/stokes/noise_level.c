/* The noise of a cube, from the two ends of its spectra. There Q and U are symmetric about the
 * line, and V antisymmetric, so a difference or a sum holds noise alone. */
#include "core/field.h"
#include "stokes/histogram.h"

#include <math.h>

enum {
  RUN = 256,
  Q_DIFFERENCE = 0,
  U_DIFFERENCE,
  V_DIFFERENCE, /* of an offset that is the same at both ends */
  V_SUM
};

sonde_status sonde_stokes_count_noise(sonde_context* context, const sonde_field stokes[4],
                                      int64_t blue, int64_t red, double* histograms) {
  SONDE_TRY(sonde_begin(context));
  if (!stokes || !histograms || sonde_min(blue, red) < 0 || sonde_max(blue, red) >= stokes->size[2])
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The noise needs a cube, two of its planes and room for the histograms.");
  SONDE_TRY(sonde_check_size(context, "Stokes", stokes->size));
  SONDE_TRY(sonde_check_inputs(context, "Stokes", stokes, 4, stokes->size));
  const int64_t pixels = stokes->size[0] * stokes->size[1];
  for (int64_t kind = Q_DIFFERENCE; kind <= V_SUM; ++kind)
    for (int64_t first = 0; first < pixels; first += RUN) {
      const int64_t count = sonde_min(RUN, pixels - first);
      const sonde_field* field = &stokes[kind == V_SUM ? 3 : kind + 1];
      float a[RUN], b[RUN];
      sonde_field_read(field, blue * pixels + first, count, SONDE_FLOAT32, a);
      sonde_field_read(field, red * pixels + first, count, SONDE_FLOAT32, b);
      for (int64_t i = 0; i < count; ++i)
        histogram_count(histograms + kind * SONDE_STOKES_HISTOGRAM_BINS,
                        fabsf(kind == V_SUM ? a[i] + b[i] : a[i] - b[i]));
    }
  return SONDE_OK;
}

void sonde_stokes_noise_level(const double* histograms, double noise[4]) {
  const double sigmas_per_median = 1.4826 / sqrt(2.0); /* of a difference of two */
  double sigma[V_SUM + 1];
  for (int64_t kind = Q_DIFFERENCE; kind <= V_SUM; ++kind)
    sigma[kind] = sigmas_per_median *
                  histogram_quantile(histograms + kind * SONDE_STOKES_HISTOGRAM_BINS, 0.0, 0.5);
  noise[1] = sigma[Q_DIFFERENCE];
  noise[2] = sigma[U_DIFFERENCE];
  noise[0] = noise[3] = fmin(sigma[V_DIFFERENCE], sigma[V_SUM]);
}
