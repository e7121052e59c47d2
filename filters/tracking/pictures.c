#include "filters/tracking/pictures.h"

#include "filters/tracking/overlays.h"

typedef struct reading {
  const sonde_fields* colours;
  int64_t count;
  float *luma[2], *chroma[2][2];
} reading;

enum {
  BATCH = 1024,
  LEVEL_RADIUS = 10
};

/* The weights are those of ITU-R BT.601, as in JPEG. */
static void read_batch(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const reading* all = untyped;
  const int64_t frame = task % 2, first = task / 2 * BATCH;
  const int64_t count = sonde_min(BATCH, all->count - first);
  const sonde_fields colours = all->colours[frame];
  float parts[4][BATCH] = {0};
  for (int k = 0; k < colours.count; ++k)
    sonde_field_read(&colours.at[k], first, count, SONDE_FLOAT32, parts[k]);
  float* luma = all->luma[frame] + first;
  for (int64_t i = 0; i < count; ++i) {
    luma[i] = parts[0][i];
    if (colours.count > 2) {
      luma[i] += 0.587F * (parts[1][i] - parts[0][i]) + 0.114F * (parts[2][i] - parts[0][i]);
      all->chroma[frame][0][first + i] = 0.564F * (parts[2][i] - luma[i]);
      all->chroma[frame][1][first + i] = 0.713F * (parts[0][i] - luma[i]);
    }
    if (!isfinite(luma[i]) || (colours.count % 2 == 0 && !(parts[colours.count - 1][i] > 0.0F)))
      luma[i] = NAN;
  }
}

static uint8_t level_of(float value) {
  return value >= 255.0F ? 255 : value > 0.0F ? (uint8_t)rintf(value) : 0;
}

/* As 8 bits: values up to 255 as they are, and any others stretched over that range. */
static picture_pair levels_of(sonde_job* job, const reading* all, int width) {
  float low = 0.0F, high = 0.0F;
  for (int frame = 0; frame < 2; ++frame)
    for (int64_t i = 0; i < all->count; ++i) {
      low = all->luma[frame][i] < low ? all->luma[frame][i] : low;
      high = all->luma[frame][i] > high ? all->luma[frame][i] : high;
    }
  const bool are_bytes = low == 0.0F && high > 1.001F && high <= 255.001F;
  const float scale = are_bytes || !(high > low) ? 1.0F : 255.0F / (high - low);
  picture_pair pair = {.width = width, .height = (int)(all->count / width)};
  for (int frame = 0; frame < 2; ++frame) {
    uint8_t* levels = pair.luma[frame] = job_allocate(job, all->count, 1);
    for (int64_t i = 0; i < all->count; ++i)
      levels[i] = level_of((all->luma[frame][i] - low) * scale);
    for (int k = 0; k < 2 && all->chroma[frame][k]; ++k) {
      levels = pair.chroma[frame][k] = job_allocate(job, all->count, 1);
      for (int64_t i = 0; i < all->count; ++i)
        levels[i] = level_of(128.0F + all->chroma[frame][k][i] * scale);
    }
  }
  return pair;
}

grey_pair grey_pair_of(sonde_job* job, const sonde_fields colours[2], sonde_plane plane,
                       bool hides_overlays) {
  const int64_t* size = colours->at->size;
  reading all = {colours, size[0] * size[1] * size[2]};
  grey_pair pair;
  for (int frame = 0; frame < 2; ++frame) {
    pair.frames[frame] = *fields_allocate(job, size, 1, SONDE_FLOAT32).at;
    all.luma[frame] = pair.frames[frame].data;
  }
  const sonde_mark mark = job_mark(job);
  for (int k = 0; k < 4; ++k)
    if (colours[k / 2].count > 2)
      all.chroma[k / 2][k % 2] = job_allocate(job, all.count, sizeof(float));
  job_parallel(job, 2 * sonde_divide_up(all.count, BATCH), read_batch, &all);
  if (hides_overlays && all.count > 0) {
    const picture_pair levels = levels_of(job, &all, (int)size[plane.axes[0]]);
    const uint8_t* hidden = find_overlays(job, &levels);
    for (int64_t i = 0; i < all.count; ++i)
      if (hidden[i])
        all.luma[0][i] = all.luma[1][i] = NAN;
  }
  job_rewind(job, mark);
  return pair;
}

/* Running sums over 2 LEVEL_RADIUS + 1 of `length` rows, which have `row` values each. */
static void sum_rows(const double* from, int64_t length, int64_t row, double* to) {
  memset(to, 0, (size_t)row * sizeof *to);
  for (int64_t y = 0; y <= sonde_min(LEVEL_RADIUS, length - 1); ++y)
    for (int64_t x = 0; x < row; ++x)
      to[x] += from[y * row + x];
  for (int64_t y = 1; y < length; ++y)
    for (int64_t x = 0; x < row; ++x)
      to[y * row + x] = to[(y - 1) * row + x] +
                        (y + LEVEL_RADIUS < length ? from[(y + LEVEL_RADIUS) * row + x] : 0.0) -
                        (y > LEVEL_RADIUS ? from[(y - LEVEL_RADIUS - 1) * row + x] : 0.0);
}

void level_grey_pair(sonde_job* job, const grey_pair* pair, sonde_plane plane) {
  const int64_t width = pair->frames->size[plane.axes[0]],
                height = pair->frames->size[plane.axes[1]];
  /* Each pixel has the sum of the known levels round it, and their count. */
  double *sums = job_allocate(job, 4 * width * height, sizeof(double)),
         *along = sums + 2 * width * height;
  for (int frame = 0; frame < 2; ++frame) {
    float* luma = pair->frames[frame].data;
    for (int64_t i = 0; i < width * height; ++i) {
      sums[2 * i] = isnan(luma[i]) ? 0.0 : luma[i];
      sums[2 * i + 1] = !isnan(luma[i]);
    }
    for (int64_t y = 0; y < height; ++y)
      sum_rows(sums + 2 * y * width, width, 2, along + 2 * y * width);
    sum_rows(along, height, 2 * width, sums);
    for (int64_t i = 0; i < width * height; ++i)
      luma[i] -= (float)(sums[2 * i] / fmax(sums[2 * i + 1], 1.0));
  }
  job_free(sums);
}
