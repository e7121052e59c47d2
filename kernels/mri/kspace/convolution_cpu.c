/* The convolution with Q on the CPU. After the transform along z, each layer goes to its spectrum
 * and back while it is in the cache, so the doubled grid never exists as a whole. */
#include "core/parallel.h"
#include "mri/kspace/columns.h"

#include <string.h>

typedef struct state {
  sonde_fft_line *forward[3], *backward[3];
  float* spectrum; /* Q's, which is real: [z][x][y] */
  pair* layers;
} state;

typedef struct layer_job {
  const state* own;
  line_span span[3];
  pair* layers;
} layer_job;

/* One layer with its rows transformed, and lines to work in. */
typedef struct sheet {
  pair *layer, *rows, *from, *to;
  int64_t stride;
  float* spectrum;
} sheet;

static int64_t line_pairs(const layer_job* job) {
  return sonde_max(pair_stride(job->span[0].length), block_pairs(job->span[1].length));
}

static sheet transform_rows(const layer_job* job, int64_t z, pair* scratch) {
  const line_span x = job->span[0], y = job->span[1];
  const sheet all = {.layer = job->layers + z * pair_stride(x.count * y.count),
                     .from = scratch,
                     .to = scratch + line_pairs(job),
                     .rows = scratch + 2 * line_pairs(job),
                     .stride = pair_stride(x.length),
                     .spectrum = job->own->spectrum + z * x.length * y.length};
  for (int64_t row = 0; row < y.count; ++row) {
    sonde_fill_line(all.layer + row * x.count, x, all.from);
    sonde_fft_line_run(job->own->forward[0], &all.from->re, &all.rows[row * all.stride].re);
  }
  return all;
}

static void transform_columns(const layer_job* job, const sheet* all, int64_t x) {
  sonde_fill_block(all->rows + x, all->stride, job->span[1], all->from);
  sonde_transform_block(job->own->forward[1], job->span[1].length, all->from, all->to);
}

static void keep_real_part(const pair* line, int64_t count, float factor, float* spectrum) {
  for (int64_t i = 0; i < count; ++i)
    spectrum[i] = factor * line[i].re;
}

static void find_spectrum(const void* shared, int64_t z, void* scratch) {
  const layer_job* job = shared;
  const int64_t nx = job->span[0].length, ny = job->span[1].length;
  const float factor = (float)(2.0 / (double)(nx * ny * job->span[2].length));
  const sheet all = transform_rows(job, z, scratch);
  if (ny == 1)
    keep_real_part(all.rows, nx, factor, all.spectrum);
  for (int64_t x = 0; ny > 1 && x < nx; ++x) {
    if (x % BLOCK_COLUMNS == 0)
      transform_columns(job, &all, x);
    keep_real_part(all.to + x % BLOCK_COLUMNS * pair_stride(ny), ny, factor, all.spectrum + x * ny);
  }
}

static void multiply(pair* restrict line, int64_t count, const float* restrict spectrum) {
  for (int64_t i = 0; i < count; ++i)
    line[i] = (pair){line[i].re * spectrum[i], line[i].im * spectrum[i]};
}

static void convolve_layer(const void* shared, int64_t z, void* scratch) {
  const layer_job* job = shared;
  const int64_t nx = job->span[0].length, ny = job->span[1].length;
  const sheet all = transform_rows(job, z, scratch);
  if (ny == 1)
    multiply(all.rows, nx, all.spectrum);
  for (int64_t x = 0; ny > 1 && x < nx; x += BLOCK_COLUMNS) {
    sonde_fill_block(all.rows + x, all.stride, job->span[1], all.from);
    for (int64_t c = 0; c < sonde_min(BLOCK_COLUMNS, nx - x); ++c) {
      pair* line = all.from + c * pair_stride(ny);
      sonde_fft_line_run(job->own->forward[1], &line->re, &all.to->re);
      multiply(all.to, ny, all.spectrum + (x + c) * ny);
      sonde_fft_line_run(job->own->backward[1], &all.to->re, &line->re);
    }
    sonde_take_block(all.from, job->span[1], all.rows + x, all.stride);
  }
  for (int64_t row = 0; row < job->span[1].count; ++row) {
    sonde_fft_line_run(job->own->backward[0], &all.rows[row * all.stride].re, &all.to->re);
    sonde_take_line(all.to, job->span[0], all.layer + row * job->span[0].count);
  }
}

static layer_transform along_z(const layer_job* job, const sonde_fft_line* plan, planar image) {
  return (layer_transform){plan,  job->span[2], job->span[0].count * job->span[1].count,
                           image, job->layers,  NULL};
}

static sonde_status run_layers(sonde_context* context, const layer_job* job, planar image,
                               sonde_task* run) {
  const layer_transform forward = along_z(job, job->own->forward[2], image);
  SONDE_TRY(sonde_transform_to_layers(context, &forward));
  const int64_t pairs = 2 * line_pairs(job) + job->span[1].count * pair_stride(job->span[0].length);
  return sonde_parallel_for(context, job->span[2].length, (size_t)pairs * sizeof(pair), run, job);
}

static pair* allocate_layers(sonde_context* context, int64_t points, int64_t layers) {
  return sonde_allocate(context, pair_stride(points) * layers, sizeof(pair));
}

sonde_status sonde_open_cpu_convolution(sonde_context* context, convolution* plan, planar half) {
  state* own = plan->state = sonde_allocate(context, 1, sizeof *own);
  if (!own)
    return SONDE_ERROR_MEMORY;
  *own = (state){0};
  layer_job job = {.own = own};
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t length = plan->padded[axis], shift = axis < 2 ? plan->size[axis] - 1 : 0;
    job.span[axis] = (line_span){length, plan->size[axis] + shift, shift};
    own->forward[axis] = sonde_fft_line_create(context, length, true);
    own->backward[axis] = sonde_fft_line_create(context, length, false);
    if (!own->forward[axis] || !own->backward[axis])
      return SONDE_ERROR_MEMORY;
  }
  const int64_t depth = plan->padded[2];
  own->spectrum = sonde_allocate(context, depth * plan->padded[1] * plan->padded[0], sizeof(float));
  job.layers = allocate_layers(context, job.span[0].count * job.span[1].count, depth);
  const sonde_status status = own->spectrum && job.layers
                                  ? run_layers(context, &job, half, find_spectrum)
                                  : SONDE_ERROR_MEMORY;
  sonde_free(job.layers);
  SONDE_TRY(status);
  own->layers = allocate_layers(context, (int64_t)plan->size[0] * plan->size[1], depth);
  return own->layers ? SONDE_OK : SONDE_ERROR_MEMORY;
}

void sonde_close_cpu_convolution(convolution* plan) {
  state* own = plan->state;
  if (!own)
    return;
  for (int axis = 0; axis < 3; ++axis) {
    sonde_fft_line_destroy(own->forward[axis]);
    sonde_fft_line_destroy(own->backward[axis]);
  }
  sonde_free(own->spectrum);
  sonde_free(own->layers);
  sonde_free(own);
  plan->state = NULL;
}

sonde_status sonde_convolve_on_cpu(sonde_context* context, const convolution* plan, planar from,
                                   planar to) {
  const state* own = plan->state;
  layer_job job = {.own = own, .layers = own->layers};
  for (int axis = 0; axis < 3; ++axis)
    job.span[axis] = (line_span){plan->padded[axis], plan->size[axis], 0};
  SONDE_TRY(run_layers(context, &job, from, convolve_layer));
  const layer_transform backward = along_z(&job, own->backward[2], to);
  return sonde_transform_to_image(context, &backward);
}
