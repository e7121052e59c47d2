#include "tracking/correlation/flow_mean.h"

#include "core/parallel.h"

#include <math.h>
#include <string.h>

/* Until the mean is finished, a pixel's velocity holds these sums over the flows. */
enum tally {
  TIME, /* in units of the first interval */
  TRACKED,
  SCORED
};

static double displacement_of(const pixel_flow* flow, int k, double i, double j, double shift_i,
                              double shift_j) {
  return flow->offset[k] + (i * flow->skews[0][k] + j * flow->skews[1][k] +
                            shift_i * flow->steps[0][k] + shift_j * flow->steps[1][k]);
}

flow_sums flow_sum_row(const pixel_flow* flow, int64_t width, int64_t j, int64_t first,
                       int64_t end) {
  double shift_i = 0.0, shift_j = 0.0, textured = 0.0;
  int64_t places = 0, count = 0;
  for (int64_t i = first; i < end; ++i) {
    const float* pixel = flow->pixels + 3 * (j * width + i);
    textured += fabsf(pixel[2]) > 0.0f;
    if (!isnan(pixel[0])) {
      shift_i += pixel[0];
      shift_j += pixel[1];
      places += i;
      ++count;
    }
  }
  flow_sums sums = {.textured = textured, .valid = (double)count};
  const double share = 1.0 / fmax(sums.valid, 1.0);
  for (int k = 0; k < 3; ++k)
    sums.displacement[k] = sums.valid * displacement_of(flow, k, (double)places * share, (double)j,
                                                        shift_i * share, shift_j * share);
  return sums;
}

/* displacement_of() along one row, in single precision. */
typedef struct row_motion {
  float start[3], skew[3], across[3], down[3];
} row_motion;

static row_motion motion_of(const pixel_flow* flow, int64_t j) {
  row_motion motion;
  for (int k = 0; k < 3; ++k) {
    motion.start[k] = (float)displacement_of(flow, k, 0.0, (double)j, 0.0, 0.0);
    motion.skew[k] = (float)flow->skews[0][k];
    motion.across[k] = (float)flow->steps[0][k];
    motion.down[k] = (float)flow->steps[1][k];
  }
  return motion;
}

static inline float motion_at(const row_motion* motion, int64_t i, const float* pixel, int k) {
  return motion->start[k] + (float)i * motion->skew[k] + pixel[0] * motion->across[k] +
         pixel[1] * motion->down[k];
}

static void add_row(const flow_mean* mean, int64_t j) {
  const int64_t width = mean->width, first = j * width;
  float* restrict moved = mean->displacement + 3 * first;
  float* restrict tally = mean->velocity + 3 * first;
  float* restrict correlation = mean->correlation + first;
  if (mean->flows <= 1) {
    memset(moved, 0, 3 * (size_t)width * sizeof(float));
    memset(tally, 0, 3 * (size_t)width * sizeof(float));
    memset(correlation, 0, (size_t)width * sizeof(float));
  }
  if (mean->flows == 0)
    return;
  const row_motion motion = motion_of(&mean->latest, j);
  const float time = (float)(mean->latest.interval / mean->time_unit);
  const float* restrict pixel = mean->latest.pixels + 3 * first;
  for (int64_t i = 0; i < width; ++i, pixel += 3, moved += 3, tally += 3) {
    if (!isnan(pixel[2])) {
      correlation[i] += pixel[2];
      ++tally[SCORED];
    }
    if (isnan(pixel[0]))
      continue;
    for (int k = 0; k < 3; ++k)
      moved[k] += motion_at(&motion, i, pixel, k);
    tally[TIME] += time;
    ++tally[TRACKED];
  }
}

static void finish_row(const flow_mean* mean, int64_t j) {
  const float per_unit = mean->flows > 0 ? (float)(1.0 / mean->time_unit) : 1.0f;
  const float least = 0.5f * (float)sonde_max(mean->flows, 1);
  const int64_t width = mean->width, first = j * width;
  float* restrict moved = mean->displacement + 3 * first;
  float* restrict velocity = mean->velocity + 3 * first;
  float* restrict correlation = mean->correlation + first;
  uint8_t* restrict valid = mean->valid + first;
  for (int64_t i = 0; i < width; ++i, moved += 3, velocity += 3) {
    const bool enough = velocity[TRACKED] >= least;
    const float per_time = enough ? per_unit / velocity[TIME] : NAN;
    const float per_flow = enough ? 1.0f / velocity[TRACKED] : NAN;
    correlation[i] /= velocity[SCORED] > 0.0f ? velocity[SCORED] : NAN;
    valid[i] = enough;
    for (int k = 0; k < 3; ++k) {
      velocity[k] = moved[k] * per_time;
      moved[k] *= per_flow;
    }
  }
}

/* add_row() and finish_row() at once, for a single flow. */
static void convert_row(const flow_mean* mean, int64_t j) {
  const row_motion motion = motion_of(&mean->latest, j);
  const float per_time = (float)(1.0 / mean->time_unit);
  const int64_t width = mean->width, first = j * width;
  const float* restrict pixel = mean->latest.pixels + 3 * first;
  float* restrict moved = mean->displacement + 3 * first;
  float* restrict velocity = mean->velocity + 3 * first;
  float* restrict correlation = mean->correlation + first;
  uint8_t* restrict valid = mean->valid + first;
  for (int64_t i = 0; i < width; ++i, pixel += 3, moved += 3, velocity += 3) {
    for (int k = 0; k < 3; ++k) {
      moved[k] = motion_at(&motion, i, pixel, k);
      velocity[k] = moved[k] * per_time;
    }
    correlation[i] = pixel[2];
    valid[i] = !isnan(pixel[0]);
  }
}

static void add_task(const void* mean, int64_t j, void* scratch) {
  (void)scratch;
  add_row(mean, j);
}

sonde_status flow_mean_add(sonde_context* context, flow_mean* mean, const pixel_flow* flow) {
  if (mean->flows == 0)
    mean->time_unit = flow->interval;
  else
    SONDE_TRY(sonde_parallel_moment(context, mean->height, add_task, mean));
  mean->latest = *flow;
  ++mean->flows;
  return SONDE_OK;
}

static void finish_task(const void* untyped, int64_t j, void* scratch) {
  (void)scratch;
  const flow_mean* mean = untyped;
  if (mean->flows == 1) {
    convert_row(mean, j);
    return;
  }
  add_row(mean, j);
  finish_row(mean, j);
}

sonde_status flow_mean_finish(sonde_context* context, const flow_mean* mean) {
  return sonde_parallel_moment(context, mean->height, finish_task, mean);
}
