#include "tracking/strain/speckle_survey.h"

#include "core/context.h"

#include <math.h>

enum {
  PATCHES = 32,
  AXIAL_LENGTH = 256,
  MOST_LAGS = 64,
  LATERAL_LENGTH = 32,
  LATERAL_LAGS = 8,
  STRIP = 8 /* neighbouring runs in a lateral patch */
};

/* Runs of samples along one axis, side by side. RF has no second part. */
typedef struct patch {
  int length, runs;
  float parts[2][AXIAL_LENGTH + MOST_LAGS];
} patch;

typedef struct autocorrelation {
  int lags;
  double parts[2][MOST_LAGS + 1];
} autocorrelation;

/* Missing samples become 0. False if they are the most, or if the patch is flat. */
static bool normalise(patch* one, int parts) {
  const int count = one->length * one->runs;
  double squares = 0.0;
  for (int part = 0; part < parts; ++part) {
    float* values = one->parts[part];
    double sum = 0.0, known = 0.0;
    for (int i = 0; i < count; ++i)
      if (isfinite(values[i])) {
        sum += values[i];
        ++known;
      }
    if (known < 0.5 * count)
      return false;
    const double mean = parts == 1 ? sum / known : 0.0;
    for (int i = 0; i < count; ++i) {
      values[i] = isfinite(values[i]) ? (float)(values[i] - mean) : 0.0F;
      squares += (double)values[i] * values[i];
    }
  }
  if (!(squares > 0.0 && isfinite(squares)))
    return false;
  const double scale = 1.0 / sqrt(squares);
  for (int part = 0; part < parts; ++part)
    for (int i = 0; i < count; ++i)
      one->parts[part][i] = (float)(one->parts[part][i] * scale);
  return true;
}

/* sums[lag] += sign a[i] b[i + lag stride], over i. */
static void add_products(const float* a, const float* b, int count, int stride, int lags,
                         double sign, double* sums) {
  float own[MOST_LAGS + 1] = {0};
  for (int i = 0; i < count; ++i)
    if (stride == 1)
      for (int lag = 0; lag <= MOST_LAGS; ++lag) /* a fixed count is vectorised */
        own[lag] += a[i] * b[i + lag];
    else
      for (int lag = 0; lag <= lags; ++lag)
        own[lag] += a[i] * b[i + lag * stride];
  for (int lag = 0; lag <= lags; ++lag)
    sums[lag] += sign * own[lag];
}

/* The mean of the middle half. It sorts the values. */
static double middle_mean(float* values, int count) {
  for (int i = 1; i < count; ++i) {
    const float value = values[i];
    int k = i;
    for (; k > 0 && values[k - 1] > value; --k)
      values[k] = values[k - 1];
    values[k] = value;
  }
  const int dropped = count / 4;
  double sum = 0.0;
  for (int i = dropped; i < count - dropped; ++i)
    sum += values[i];
  return sum / fmax(count - 2 * dropped, 1);
}

/* Each patch counts alike, however bright it is, and those on an edge are passed over. They lie on
 * a golden-ratio lattice. */
static autocorrelation correlate_along(const sonde_matching_frames* frames, int axis) {
  const int64_t* whole = frames->first.size;
  const sonde_field* fields[2] = {&frames->first, &frames->quadrature[0]};
  const int parts = fields[1]->data ? 2 : 1;
  const int64_t size[3] = {sonde_min(whole[0], axis ? STRIP : AXIAL_LENGTH),
                           sonde_min(whole[1], axis ? LATERAL_LENGTH : 1), 1};
  const int length = (int)size[axis], runs = (int)size[1 - axis];
  autocorrelation found = {.lags = (int)sonde_min(axis ? LATERAL_LAGS : MOST_LAGS, length / 3)};
  float of_patches[2][MOST_LAGS + 1][PATCHES];
  int used = 0;
  for (int k = 0; k < PATCHES; ++k) {
    const double place[2] = {fmod(0.3 + 0.618034 * k, 1.0), (k + 0.5) / PATCHES};
    const int64_t first[3] = {(int64_t)(place[0] * (double)(whole[0] - size[0] + 1)),
                              (int64_t)(place[1] * (double)(whole[1] - size[1] + 1)), 0};
    patch one = {.length = length, .runs = runs};
    for (int part = 0; part < parts; ++part) {
      const sonde_field window = sonde_field_window(fields[part], first, size);
      sonde_field_read(&window, 0, size[0] * size[1], SONDE_FLOAT32, one.parts[part]);
    }
    if (!normalise(&one, parts))
      continue;
    double sums[2][MOST_LAGS + 1] = {0};
    for (int a = 0; a < parts; ++a)
      for (int b = 0; b < parts; ++b)
        add_products(one.parts[a], one.parts[b], length * runs, runs, found.lags,
                     a > b ? -1.0 : 1.0, sums[a != b]);
    for (int part = 0; part < parts; ++part)
      for (int lag = 0; lag <= found.lags; ++lag)
        of_patches[part][lag][used] = (float)sums[part][lag];
    ++used;
  }
  for (int part = 0; part < parts; ++part)
    for (int lag = 0; lag <= found.lags; ++lag)
      found.parts[part][lag] = middle_mean(of_patches[part][lag], used) * length / (length - lag);
  return found;
}

static double size_at(const autocorrelation* found, int lag) {
  return hypot(found->parts[0][lag], found->parts[1][lag]);
}

static double sum_of_powers(const autocorrelation* found, int power) {
  double sum = 0.0;
  for (int lag = 0; lag <= found->lags; ++lag)
    sum += (lag > 0 ? 2.0 : 1.0) * pow(size_at(found, lag), power);
  return sum;
}

/* A real autocorrelation between its lags, by Lanczos' kernel. */
static double interpolated(const autocorrelation* found, double lag) {
  double sum = 0.0;
  for (int k = (int)lag - 3; k <= (int)lag + 4; ++k) {
    const double t = SONDE_PI * (lag - k) + 1e-9;
    sum += found->parts[0][sonde_min(k < 0 ? -k : k, found->lags)] * 4.0 * sin(t) * sin(0.25 * t) /
           (t * t);
  }
  return sum;
}

/* The lag between `from` and `to` at which `sign` times the autocorrelation is highest. */
static double summit_between(const autocorrelation* found, double from, double to, double sign) {
  double best = from, height = -INFINITY;
  for (int step = 0; step <= 40; ++step) {
    const double lag = from + (to - from) * step / 40.0, value = sign * interpolated(found, lag);
    best = value > height ? lag : best;
    height = fmax(value, height);
  }
  return best;
}

static void find_period(const autocorrelation* found, speckle_survey* survey) {
  int lowest = 0;
  for (int lag = 1; lag <= found->lags; ++lag)
    if (found->parts[0][lag] < fmin(found->parts[0][lowest], -0.2))
      lowest = lag;
    else if (lowest > 0 && found->parts[0][lag] > 0.0)
      break;
  if (lowest == 0 || lowest == found->lags)
    return;
  const double half = summit_between(found, fmax(lowest - 1.0, 1.0), lowest + 1.0, -1.0);
  survey->period = 2.0 * half;
  if (2.4 * half > found->lags)
    return;
  survey->period = summit_between(found, 1.7 * half, 2.4 * half, 1.0);
  /* A Gaussian band falls four times as far, in logarithms, in a period as in half of one. */
  const double ratio = interpolated(found, survey->period) / -interpolated(found, half);
  survey->crest = pow(fmin(fmax(ratio, 0.0), 1.0), 4.0 / 3.0);
}

speckle_survey survey_speckle(const sonde_matching_frames* frames) {
  const autocorrelation axial = correlate_along(frames, 0), lateral = correlate_along(frames, 1);
  speckle_survey survey = {.cell = {sum_of_powers(&axial, 2), sum_of_powers(&lateral, 2)}};
  if (!frames->quadrature[0].data) {
    find_period(&axial, &survey);
    return survey;
  }
  survey.overlap = size_at(&axial, 1);
  if (survey.overlap > 0.05) /* else its angle is noise */
    survey.offset = atan2(axial.parts[1][1], axial.parts[0][1]) / (2.0 * SONDE_PI);
  /* Of a Gaussian band, whose squared autocorrelation has that sum. */
  survey.width = 1.0 / (2.0 * sqrt(SONDE_PI) * fmax(survey.cell[0], 1.0));
  if (isnan(frames->carrier)) { /* an envelope's autocorrelation is the square of the signal's */
    survey.cell[0] = sum_of_powers(&axial, 4);
    survey.cell[1] = sum_of_powers(&lateral, 4);
    return survey;
  }
  survey.period = 1.0 / fmax(fabs(frames->carrier + survey.offset), 1.0 / MOST_LAGS);
  survey.crest = exp(-2.0 * pow(SONDE_PI * survey.width * survey.period, 2.0));
  survey.cell[0] *= 0.5; /* the mean of a squared cosine */
  return survey;
}
