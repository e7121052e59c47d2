#include "ultrasound/clutter.h"

#include <string.h>

enum {
  MOST_ITERATIONS = 300
};

/* Tissue is slower than both: in m/s, and in turns a pulse. */
static const double fastest_tissue = 0.03, fastest_turns = 0.05;
/* The width of the blood's spectrum over its mean: that of a flow at 70 degrees to a beam of
 * f-number 1. Then the widest, in radians a pulse. */
static const double relative_width = 1.0 / 3.0, widest = 0.5;

static double complex inner(const double complex* a, const double complex* b, int64_t count) {
  double complex sum = 0.0;
  for (int64_t n = 0; n < count; ++n)
    sum += conj(a[n]) * b[n];
  return sum;
}

static double complex* vectors_of(const clutter_filter* filter) {
  return filter->work + 2 * filter->pulses * filter->pulses;
}

/* Makes vector `index` orthogonal to those before it, and of length 1. Gives the length it had. */
static double orthonormalize(const clutter_filter* filter, int64_t index) {
  const int64_t count = filter->pulses;
  double complex *vectors = vectors_of(filter), *own = vectors + index * count;
  for (int64_t k = 0; k < 2 * index; ++k) { /* twice, or strong clutter would return by rounding */
    const double complex* other = vectors + k % index * count;
    const double complex amount = inner(other, own, count);
    for (int64_t n = 0; n < count; ++n)
      own[n] -= amount * other[n];
  }
  const double length = sqrt(creal(inner(own, own, count)));
  for (int64_t n = 0; n < count && length > 0.0; ++n)
    own[n] /= length;
  return length;
}

/* Vector `index` becomes the polynomial of that degree, if those before it are the lower ones. */
static void start_vector(const clutter_filter* filter, int64_t index) {
  const int64_t count = filter->pulses;
  double complex* own = vectors_of(filter) + index * count;
  for (int64_t n = 0; n < count; ++n)
    own[n] = index == 0 ? 1.0 : own[n - count] * (2.0 * (double)n / (double)(count - 1) - 1.0);
  orthonormalize(filter, index);
}

/* ---- The SVD, after Demene and others, "Spatiotemporal Clutter Filtering of Ultrafast Ultrasound
 * Data Highly Increases Doppler and fUltrasound Sensitivity" ---- */

static void join_parts(const clutter_filter* filter) {
  const int64_t count = filter->pulses;
  for (int64_t m = 0; m < count; ++m)
    for (int64_t n = 0; n <= m; ++n) {
      double complex sums[2] = {0.0, 0.0};
      for (int64_t part = 0; part < COVARIANCE_PARTS; ++part) {
        const covariance_entry* entry = &filter->parts[(part * count + m) * count + n];
        sums[0] += entry->plain[0] + I * entry->plain[1];
        sums[1] += entry->weighted[0] + I * entry->weighted[1];
      }
      for (int64_t k = 0; k < 2; ++k) {
        filter->work[(k * count + m) * count + n] = sums[k];
        filter->work[(k * count + n) * count + m] = conj(sums[k]);
      }
    }
}

static void multiply(const double complex* matrix, const double complex* vector, int64_t count,
                     double complex* product) {
  for (int64_t m = 0; m < count; ++m) {
    product[m] = 0.0;
    for (int64_t n = 0; n < count; ++n)
      product[m] += matrix[m * count + n] * vector[n];
  }
}

typedef struct component {
  double power;
  double weighted; /* the same from the weighted covariance */
  double complex lag;
} component;

/* The next eigenvector, by power iteration. Among eigenvalues that lie too close for it to tell
 * apart, any vector serves. */
static component find_component(const clutter_filter* filter, int64_t index) {
  const int64_t count = filter->pulses;
  double complex *own = vectors_of(filter) + index * count,
                 *before = vectors_of(filter) + count * count;
  component found = {0};
  start_vector(filter, index);
  for (int64_t n = 0; n < count; ++n) /* so that no eigenvector is missing from the start */
    own[n] += 0.1 * cexp(I * (double)(n * n)) / sqrt((double)count);
  for (int iteration = 0; iteration < MOST_ITERATIONS; ++iteration) {
    memcpy(before, own, (size_t)count * sizeof *own);
    multiply(filter->work, before, count, own);
    const double power = orthonormalize(filter, index);
    const bool has_settled = fabs(power - found.power) <= 1e-9 * power;
    found.power = power;
    if (has_settled)
      break;
  }
  multiply(filter->work + count * count, own, count, before);
  found.weighted = creal(inner(own, before, count));
  found.lag = inner(own, own + 1, count - 1);
  return found;
}

static bool is_slow(const clutter_filter* filter, component found) {
  const double turns = fabs(carg(found.lag)) / (2.0 * SONDE_PI);
  return turns < fastest_turns &&
         2.0 * turns * sonde_nyquist_velocity(filter->params) < fastest_tissue &&
         cabs(found.lag) > 0.3;
}

/* Of the plain or the weighted covariance, `below` its diagonal. */
static double complex diagonal_mean(const clutter_filter* filter, int64_t matrix, int64_t below) {
  const int64_t count = filter->pulses;
  double complex sum = 0.0;
  for (int64_t m = below; m < count; ++m)
    sum += filter->work[(matrix * count + m) * count + m - below];
  return sum / (double)(count - below);
}

/* Tissue is slow, and either far the strongest component or hardly changes with time. Its further
 * components lie where the first does, as in Baranger and others, "Adaptive Spatiotemporal SVD
 * Clutter Filtering for Ultrafast Doppler Imaging Using Similarity of Spatial Singular Vectors":
 * in pixels that are about as bright, while blood lies in dark ones. */
static void decompose(clutter_filter* filter) {
  const bool is_given = filter->params->rank >= 0;
  const int64_t most = is_given ? filter->params->rank : sonde_max(filter->pulses / 3, 1);
  join_parts(filter);
  const component first = find_component(filter, 0);
  component next = find_component(filter, 1);
  const bool is_steady = /* by two lags, which noise does not lower */
      cabs(diagonal_mean(filter, 0, 2)) > 0.96 * cabs(diagonal_mean(filter, 0, 1));
  if (most == 0 ||
      !(is_given || (is_slow(filter, first) && (first.power > 10.0 * next.power || is_steady))))
    return;
  double removed = first.weighted;
  for (filter->rank = 1; filter->rank < most; next = find_component(filter, ++filter->rank)) {
    const bool lies_in_tissue = next.weighted * first.power > 0.25 * first.weighted * next.power;
    if (!is_given && !(is_slow(filter, next) && lies_in_tissue))
      break;
    removed += next.weighted;
  }
  const double all = (double)filter->pulses * creal(diagonal_mean(filter, 1, 0));
  filter->residual = removed > 0.0 ? all / removed - 1.0 : 0.0;
}

int32_t sonde_choose_clutter_filter(void* untyped) {
  clutter_filter* filter = untyped;
  filter->rank = 0;
  if (filter->params->filter == SONDE_CLUTTER_SVD)
    decompose(filter);
  for (; filter->params->filter == SONDE_CLUTTER_REGRESSION && filter->rank < filter->params->rank;
       ++filter->rank)
    start_vector(filter, filter->rank);
  for (int64_t i = 0; i < filter->rank * filter->pulses; ++i) {
    filter->basis[2 * i] = (float)creal(vectors_of(filter)[i]);
    filter->basis[2 * i + 1] = (float)cimag(vectors_of(filter)[i]);
  }
  return filter->rank;
}

/* ---- The response to blood ---- */

/* The filtered signal's power and lag product are sums over the autocorrelation at each lag, from
 * 1 - pulses up. These are their coefficients. */
static void find_coefficients(const clutter_filter* filter, double complex* of_power,
                              double complex* of_lag) {
  const int64_t count = filter->pulses;
  const double complex* vectors = vectors_of(filter);
  double complex* projection = filter->work;
  for (int64_t m = 0; m < count; ++m)
    for (int64_t n = 0; n < count; ++n) {
      projection[m * count + n] = m == n;
      for (int64_t k = 0; k < filter->rank; ++k)
        projection[m * count + n] -= vectors[k * count + m] * conj(vectors[k * count + n]);
    }
  memset(of_power, 0, (size_t)(2 * count - 1) * sizeof *of_power);
  memset(of_lag, 0, (size_t)(2 * count - 1) * sizeof *of_lag);
  for (int64_t a = 0; a < count; ++a)
    for (int64_t b = 0; b < count; ++b) {
      const double complex *row_a = projection + a * count, *row_b = projection + b * count;
      of_power[a - b + count - 1] += row_b[a] / (double)count;
      of_lag[a - b + count - 1] += inner(row_a + 1, row_b, count - 1) / (double)(count - 1);
    }
}

void sonde_find_filter_response(const clutter_filter* filter, filter_response* response) {
  *response = (filter_response){.least_coherence = 1.0};
  if (filter->rank == 0)
    return;
  const int64_t count = filter->pulses, middle = count - 1;
  double complex *of_power = vectors_of(filter) + count * count, *of_lag = of_power + 2 * count;
  find_coefficients(filter, of_power, of_lag);
  response->noise_lag[0] = (float)creal(of_lag[middle] / of_power[middle]);
  response->noise_lag[1] = (float)cimag(of_lag[middle] / of_power[middle]);
  const double step = 2.0 * SONDE_PI / PHASE_NODES;
  double seen[PHASE_NODES];
  for (int node = 0; node < PHASE_NODES; ++node) {
    const double phase = step * (node + 0.5) - SONDE_PI;
    const double width = fmin(relative_width * fabs(phase), widest);
    double complex power = 0.0, lag = 0.0;
    for (int64_t i = -middle; i <= middle; ++i) {
      const double complex correlation =
          cexp((double)i * (I * phase - 0.5 * width * width * (double)i));
      power += of_power[middle + i] * correlation;
      lag += of_lag[middle + i] * correlation;
    }
    lag /= fmax(creal(power), 1e-12);
    float parts[2] = {(float)creal(lag), (float)cimag(lag)};
    sonde_lag_without_noise(response, 1.0F, parts);
    seen[node] = atan2f(parts[1], parts[0]);
    if (creal(power) > 0.05)
      response->least_coherence = fmin(response->least_coherence, cabs(lag));
  }
  /* The mean of the phases that are seen as this one. There may be several, or none. */
  for (int node = 0; node <= PHASE_NODES; ++node) {
    double sum = 0.0, total = 0.0;
    for (int other = 0; other < PHASE_NODES; ++other) {
      const double gap = fabs(step * node - SONDE_PI - seen[other]) / (2.0 * step);
      const double near = fmin(gap, 0.5 * PHASE_NODES - gap),
                   weight = 1.0 / (1.0 + near * near * near * near);
      const double turn = step * (other + 0.5) - SONDE_PI - seen[other];
      sum += weight * (fabs(turn) > SONDE_PI ? turn - copysign(2.0 * SONDE_PI, turn) : turn);
      total += weight;
    }
    response->turn[node] = (float)(sum / total);
  }
}
