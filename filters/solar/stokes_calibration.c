#include "filters/solar/stokes_calibration.h"

#include "filters/core/team.h"

#include <sonde/stokes.h>

#include <stdlib.h>

/* Morton, "Atomic data for resonance absorption lines. II". */
double refractive_index_of_air(double wavelength) {
  const double square = 1e8 / (wavelength * wavelength); /* of the wavenumber, in 1/micrometre */
  return 1.0 + 8.34254e-5 + 2.406147e-2 / (130.0 - square) + 1.5998e-4 / (38.9 - square);
}

sonde_numbers preset_line_centres(sonde_job* job) {
  const sonde_numbers centres = numbers_new(job, SONDE_LINES_FE_I_15648 + 1);
  for (int preset = 0; preset < centres.count; ++preset)
    centres.at[preset] =
        sonde_stokes_observation_defaults((sonde_line_preset)preset).lines->wavelength;
  return centres;
}

typedef struct ranked_plane {
  double wavelength;
  int64_t plane;
} ranked_plane;

static int compare_planes(const void* first, const void* second) {
  const ranked_plane *a = first, *b = second;
  if (a->wavelength != b->wavelength)
    return a->wavelength < b->wavelength ? -1 : 1;
  return (a->plane > b->plane) - (a->plane < b->plane);
}

int64_t* planes_by_wavelength(sonde_job* job, sonde_numbers wavelengths) {
  ranked_plane* ranked = NEW(job, ranked_plane, wavelengths.count);
  for (int64_t i = 0; i < wavelengths.count; ++i)
    ranked[i] = (ranked_plane){isnan(wavelengths.at[i]) ? INFINITY : wavelengths.at[i], i};
  qsort(ranked, (size_t)wavelengths.count, sizeof *ranked, compare_planes);
  int64_t* order = NEW(job, int64_t, wavelengths.count);
  for (int64_t i = 0; i < wavelengths.count; ++i)
    order[i] = ranked[i].plane;
  return order;
}

/* ---- Noise ---- */

/* A weighted sum of planes in which the signal cancels. It starts at the ends of the spectrum and
 * slides inwards over their outer sixteenths. */
typedef struct stencil {
  int taps;
  int offsets[4]; /* from the blue end; -1 is the last plane at the red end */
  double weights[4];
} stencil;

static double noise_through(sonde_job* job, sonde_fields owned, int parameter, const int64_t* order,
                            int64_t planes, const stencil* sum) {
  double* histogram = NEW(job, double, SONDE_STOKES_HISTOGRAM_BINS);
  const int64_t slides = owned.count > 0 ? sonde_max(planes / 16, 1) : 0;
  for (int64_t slide = 0; slide < slides; ++slide) {
    int64_t taken[4];
    for (int tap = 0; tap < sum->taps; ++tap) {
      const int offset = sum->offsets[tap];
      taken[tap] = order[offset < 0 ? planes + offset - slide : offset + slide];
    }
    job_check(job, sonde_stokes_count_noise(job_context(job), &owned.at[parameter], taken,
                                            sum->weights, sum->taps, histogram));
  }
  team_reduce(job, histogram, SONDE_STOKES_HISTOGRAM_BINS, SONDE_SUM);
  const double level = sonde_stokes_noise_level(histogram);
  job_free(histogram);
  return level;
}

void measure_stokes_noise(sonde_job* job, sonde_fields owned, sonde_numbers wavelengths,
                          double noise[4]) {
  static const stencil difference = {2, {0, -1}, {1, -1}}, sum = {2, {0, -1}, {1, 1}},
                       third_difference = {4, {0, 1, 2, 3}, {1, -3, 3, -1}};
  const int64_t *order = planes_by_wavelength(job, wavelengths), planes = wavelengths.count;
  /* Q and U are symmetric about the lines. V is antisymmetric, but may have an offset. */
  for (int s = 1; s < 4; ++s)
    noise[s] = noise_through(job, owned, s, order, planes, &difference);
  noise[3] = fmin(noise[3], noise_through(job, owned, 3, order, planes, &sum));
  /* A shifted line's wings do not cancel between the ends. In a third difference they do. */
  for (int s = 1; s < 4 && planes >= 24; ++s)
    noise[s] = fmin(noise[s], noise_through(job, owned, s, order, planes, &third_difference));
  noise[0] = noise[3];
}

/* ---- Air or vacuum ---- */

/* Within 15 km/s, by which a line may be shifted or broadened. */
static bool is_near_line(double wavelength, sonde_numbers centres) {
  for (int64_t i = 0; i < centres.count; ++i)
    if (fabs(wavelength / centres.at[i] - 1.0) < 5e-5)
      return true;
  return false;
}

static bool covers_a_line(sonde_numbers wavelengths, double factor, sonde_numbers centres) {
  for (int64_t i = 0; i < wavelengths.count; ++i)
    if (is_near_line(wavelengths.at[i] * factor, centres))
      return true;
  return false;
}

typedef struct plane_sums {
  const sonde_field* intensity;
  int64_t pixels;
  double *sums, *counts;
} plane_sums;

static void sum_plane(const void* untyped, int64_t plane, void* scratch) {
  (void)scratch;
  const plane_sums* all = untyped;
  double values[512], sum = 0.0, count = 0.0;
  for (int64_t done = 0; done < all->pixels; done += COUNT_OF(values)) {
    const int64_t length = sonde_min(COUNT_OF(values), all->pixels - done);
    sonde_field_read(all->intensity, plane * all->pixels + done, length, SONDE_FLOAT64, values);
    for (int64_t i = 0; i < length; ++i) {
      sum += isfinite(values[i]) ? values[i] : 0.0;
      count += isfinite(values[i]) ? 1.0 : 0.0;
    }
  }
  all->sums[plane] = sum;
  all->counts[plane] = count;
}

/* Collective. The mean of the finite values of I in each plane. */
static const double* mean_intensity(sonde_job* job, sonde_fields owned, int64_t planes) {
  double *sums = NEW(job, double, 2 * planes), *counts = sums + planes;
  const int64_t pixels = owned.count > 0 ? owned.at->size[0] * owned.at->size[1] : 0;
  job_parallel(job, planes, sum_plane, &(plane_sums){owned.at, pixels, sums, counts});
  team_reduce(job, sums, 2 * planes, SONDE_SUM);
  for (int64_t plane = 0; plane < planes; ++plane)
    sums[plane] /= counts[plane];
  return sums;
}

/* How far the mean spectrum dips where the lines would lie on this scale. */
static double line_depth(const double* mean, sonde_numbers wavelengths, double factor,
                         sonde_numbers centres) {
  double brightest = 0.0, depth = 0.0;
  for (int64_t i = 0; i < wavelengths.count; ++i)
    brightest = fmax(brightest, mean[i]);
  for (int64_t i = 0; i < wavelengths.count; ++i)
    if (is_near_line(wavelengths.at[i] * factor, centres))
      depth = fmax(depth, brightest - mean[i]);
  return depth;
}

double factor_to_air(sonde_job* job, sonde_fields owned, sonde_numbers wavelengths,
                     sonde_numbers centres) {
  centres = centres.count > 0 ? centres : preset_line_centres(job);
  const double index = refractive_index_of_air(wavelengths.at[wavelengths.count / 2]);
  /* The last undoes a conversion of air wavelengths that a header called WAVE. */
  const double candidates[] = {1.0, 1.0 / index, index};
  double factors[COUNT_OF(candidates)] = {1.0};
  int possible = 0;
  for (int i = 0; i < COUNT_OF(candidates); ++i)
    if (covers_a_line(wavelengths, candidates[i], centres))
      factors[possible++] = candidates[i];
  if (possible < 2)
    return factors[0];

  const double* mean = mean_intensity(job, owned, wavelengths.count);
  double best = factors[0], deepest = 0.0;
  for (int i = 0; i < possible; ++i) {
    const double depth = line_depth(mean, wavelengths, factors[i], centres);
    /* Another line may lie where the other scale expects this one, so it takes a clear lead. */
    if (depth > 3.0 * deepest) {
      best = factors[i];
      deepest = depth;
    }
  }
  return best;
}
