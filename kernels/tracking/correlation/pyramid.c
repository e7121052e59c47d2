#include "tracking/correlation/pyramid.h"

#include "core/parallel.h"
#include "tracking/correlation/repeats.h"

#include <math.h>
#include <string.h>

enum {
  MOST_LEVELS = 12,
  LEAST_SIDE = 24,    /* of a level: three blocks */
  TOP_RADIUS = 12,    /* halving ends once the largest shift is within it */
  WIDEST_RADIUS = 32, /* on the coarsest level of a long, thin image */
  TASK_ROWS = 16
};

typedef struct halving {
  sonde_field sources[2], mask; /* masked pixels are left out */
  float* halves;                /* both frames, one after the other */
  int64_t width, height;        /* of the halves */
} halving;

static const float halving_weights[4] = {0.125F, 0.375F, 0.375F, 0.125F};

/* A row with its first and last pixels repeated. */
static void read_padded_row(const halving* job, int frame, int64_t y, float* row, float* mask) {
  const sonde_field* source = &job->sources[frame];
  const int64_t width = source->size[0],
                first = sonde_min(sonde_max(y, 0), source->size[1] - 1) * width;
  sonde_field_read(source, first, width, SONDE_FLOAT32, row + 1);
  if (job->mask.data) {
    sonde_field_read(&job->mask, first, width, SONDE_FLOAT32, mask);
    for (int64_t x = 0; x < width; ++x)
      row[x + 1] = fabsf(mask[x]) > 0.0F ? row[x + 1] : NAN;
  }
  row[0] = row[1];
  row[width + 1] = row[width];
}

/* The weighted mean of the finite pixels, or NaN if they hold less than half of the weight. */
static float mean_of_present(float* const rows[4], int64_t x) {
  float sum = 0.0F, total = 0.0F;
  for (int k = 0; k < 16; ++k) {
    const float value = rows[k / 4][x + k % 4],
                weight = halving_weights[k / 4] * halving_weights[k % 4];
    if (isfinite(value)) {
      sum += weight * value;
      total += weight;
    }
  }
  return total >= 0.5F ? sum / total : NAN;
}

static float binomial(float a, float b, float c, float d) {
  return halving_weights[0] * (a + d) + halving_weights[1] * (b + c);
}

static void halve_rows(const void* shared, int64_t task, void* scratch) {
  const halving* job = shared;
  const int frame = (int)(task % 2);
  const int64_t padded = job->sources[0].size[0] + 2, first = task / 2 * TASK_ROWS;
  float* const ring = scratch; /* source row y lies at (y + 1) % 4 */
  float* restrict mixed = ring + 4 * padded;
  int64_t next = 2 * first - 1;
  for (int64_t y = first; y < sonde_min(first + TASK_ROWS, job->height); ++y) {
    for (; next <= 2 * y + 2; ++next)
      read_padded_row(job, frame, next, ring + (next + 1) % 4 * padded, mixed);
    float* rows[4];
    for (int k = 0; k < 4; ++k)
      rows[k] = ring + (2 * y + k) % 4 * padded;
    for (int64_t x = 0; x < padded; ++x)
      mixed[x] = binomial(rows[0][x], rows[1][x], rows[2][x], rows[3][x]);
    float* restrict half = job->halves + (frame * job->height + y) * job->width;
    int unsound = 0;
    for (int64_t x = 0; x < job->width; ++x) {
      half[x] = binomial(mixed[2 * x], mixed[2 * x + 1], mixed[2 * x + 2], mixed[2 * x + 3]);
      unsound |= !isfinite(half[x]);
    }
    for (int64_t x = 0; unsound && x < job->width; ++x)
      if (!isfinite(half[x]))
        half[x] = mean_of_present(rows, 2 * x);
  }
}

/* The caller frees the data of the halves' first frame. */
static sonde_status halve(sonde_context* context, const sonde_tracking_frames* frames,
                          sonde_tracking_frames* halves) {
  halving job = {{frames->first, frames->second},
                 frames->mask,
                 NULL,
                 frames->first.size[0] / 2,
                 frames->first.size[1] / 2};
  job.halves = sonde_allocate(context, job.width * job.height, 2 * sizeof(float));
  if (!job.halves)
    return SONDE_ERROR_MEMORY;
  halves->first = sonde_field_dense(job.halves, SONDE_FLOAT32, job.width, job.height, 1);
  halves->second = sonde_field_dense(job.halves + job.width * job.height, SONDE_FLOAT32, job.width,
                                     job.height, 1);
  return sonde_parallel_for(context, 2 * sonde_divide_up(job.height, TASK_ROWS),
                            5 * (size_t)(frames->first.size[0] + 2) * sizeof(float), halve_rows,
                            &job);
}

/* Replaces an image by its Laplacian, so that shading and other smooth backgrounds, which often
 * stand still, do not hold back the texture. The border is lost. */
static void keep_detail(float* image, int64_t width, int64_t height, float* copy) {
  memcpy(copy, image, (size_t)(width * height) * sizeof *copy);
  for (int64_t i = width; i < width * (height - 1); ++i)
    image[i] =
        copy[i] - 0.25F * ((copy[i - 1] + copy[i + 1]) + (copy[i - width] + copy[i + width]));
  for (int64_t x = 0; x < width; ++x)
    image[x] = image[(height - 1) * width + x] = NAN;
  for (int64_t y = 0; y < height; ++y)
    image[y * width] = image[y * width + width - 1] = NAN;
}

/* Tracks a coarse level, and makes its flow the guide of one that is `ratio` times as fine. */
static sonde_status improve_guide(sonde_context* context, tracking_level level, bool in_detail,
                                  int ratio, tracking_guide* guide) {
  const int64_t width = level.frames.first.size[0], height = level.frames.first.size[1];
  float(*flow)[2] = sonde_allocate(context, width * height, sizeof *flow);
  if (!flow)
    return SONDE_ERROR_MEMORY;
  if (in_detail) {
    keep_detail(level.frames.first.data, width, height, flow[0]);
    keep_detail(level.frames.second.data, width, height, flow[0]);
  }
  level.wanted = (pixel_box){{0, 0, 0}, {width, height, 1}};
  for (int axis = 0; axis < 2; ++axis)
    level.flow.displacement[axis] =
        sonde_field_component(flow, SONDE_FLOAT32, width, height, 1, 2, axis);
  sonde_status status = sonde_track_level(context, &level);
  if (status == SONDE_OK)
    status = sonde_guide_from_flow(context, (const float(*)[2])flow, width, height, ratio, guide);
  sonde_free(flow);
  return status;
}

sonde_status sonde_track_coarse_levels(sonde_context* context, tracking_level* finest,
                                       tracking_guide* guide) {
  const int64_t* size = finest->frames.first.size;
  int64_t side = sonde_min(size[0], size[1]), radius = finest->parameters.largest_shift;
  if (radius == 0)
    radius = sonde_min(sonde_divide_up(sonde_max(size[0], size[1]), 4), LARGEST_SHIFT);
  int top = 0;
  for (; radius > TOP_RADIUS && side / 2 >= LEAST_SIDE; ++top) {
    side /= 2;
    radius = sonde_divide_up(radius, 2);
  }
  const int top_radius =
      (int)sonde_max(sonde_min(radius, sonde_min(side, WIDEST_RADIUS)), NEAR_SEARCH_RADIUS);
  if (top == 0) {
    finest->parameters.search_radius = top_radius;
    return SONDE_OK;
  }

  sonde_tracking_frames frames[MOST_LEVELS] = {finest->frames};
  if (!finest->parameters.exclude_masked)
    frames[0].mask.data = NULL;
  sonde_status status = SONDE_OK;
  sonde_progress_span(context, 0.0, 0.0);
  for (int level = 1; level <= top && status == SONDE_OK; ++level)
    status = halve(context, &frames[level - 1], &frames[level]);

  tracking_level coarse = {
      .parameters = sonde_tracking_defaults(), .guide = guide, .is_coarse = true};
  /* Half resolution would cost a quarter of the whole, and the near search bridges the gap. */
  const int last = top > 2 ? 2 : 1;
  for (int level = top; level >= last && status == SONDE_OK; --level) {
    coarse.parameters.search_radius = level == top ? top_radius : NEAR_SEARCH_RADIUS;
    coarse.frames = frames[level];
    coarse.progress_from = coarse.progress_to;
    coarse.progress_to = ldexp(1.0, -2 * level);
    status = improve_guide(context, coarse, level == last && level < top,
                           level == last ? 1 << last : 2, guide);
  }
  finest->progress_from = coarse.progress_to;
  for (int level = 1; level <= top; ++level)
    sonde_free(frames[level].first.data);
  bool repeats = false;
  if (status == SONDE_OK)
    status = sonde_pattern_repeats(context, finest, &repeats);
  if (repeats)
    sonde_guide_release(guide);
  return status;
}
