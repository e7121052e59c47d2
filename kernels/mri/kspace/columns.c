#include "mri/kspace/columns.h"

#include "core/parallel.h"

#include <string.h>

static void clear_gap(line_span span, pair* line) {
  memset(line + span.count - span.shift, 0, (size_t)(span.length - span.count) * sizeof *line);
}

void sonde_fill_line(const pair* values, line_span span, pair* line) {
  memcpy(line + span.length - span.shift, values, (size_t)span.shift * sizeof *line);
  memcpy(line, values + span.shift, (size_t)(span.count - span.shift) * sizeof *line);
  clear_gap(span, line);
}

void sonde_take_line(const pair* line, line_span span, pair* values) {
  memcpy(values, line + span.length - span.shift, (size_t)span.shift * sizeof *line);
  memcpy(values + span.shift, line, (size_t)(span.count - span.shift) * sizeof *line);
}

/* Moves pairs as whole words, two of two rows at a time. */
typedef uint64_t two_pairs __attribute__((vector_size(16), aligned(4), may_alias));
static inline void transpose_four(const pair* from, int64_t from_stride, pair* to,
                                  int64_t to_stride) {
  const two_pairs a = *(const two_pairs*)from, b = *(const two_pairs*)(from + from_stride);
  *(two_pairs*)to = (two_pairs){a[0], b[0]};
  *(two_pairs*)(to + to_stride) = (two_pairs){a[1], b[1]};
}

static void rows_to_lines(const pair* rows, int64_t stride, int64_t count, pair* lines,
                          int64_t line_stride) {
  int64_t row = 0;
  for (; row + 1 < count; row += 2) {
    __builtin_prefetch(rows + row * stride + BLOCK_COLUMNS, 0, 2);
    __builtin_prefetch(rows + (row + 1) * stride + BLOCK_COLUMNS, 0, 2);
    for (int64_t c = 0; c < BLOCK_COLUMNS; c += 2)
      transpose_four(rows + row * stride + c, stride, lines + c * line_stride + row, line_stride);
  }
  for (int64_t c = 0; row < count && c < BLOCK_COLUMNS; ++c)
    lines[c * line_stride + row] = rows[row * stride + c];
}

static void lines_to_rows(const pair* lines, int64_t line_stride, int64_t count, pair* rows,
                          int64_t stride) {
  int64_t row = 0;
  for (; row + 1 < count; row += 2) {
    __builtin_prefetch(rows + row * stride + BLOCK_COLUMNS, 1, 2);
    __builtin_prefetch(rows + (row + 1) * stride + BLOCK_COLUMNS, 1, 2);
    for (int64_t c = 0; c < BLOCK_COLUMNS; c += 2)
      transpose_four(lines + c * line_stride + row, line_stride, rows + row * stride + c, stride);
  }
  for (int64_t c = 0; row < count && c < BLOCK_COLUMNS; ++c)
    rows[row * stride + c] = lines[c * line_stride + row];
}

void sonde_fill_block(const pair* columns, int64_t stride, line_span span, pair* lines) {
  const int64_t line_stride = pair_stride(span.length);
  rows_to_lines(columns, stride, span.shift, lines + span.length - span.shift, line_stride);
  rows_to_lines(columns + span.shift * stride, stride, span.count - span.shift, lines, line_stride);
  for (int64_t c = 0; c < BLOCK_COLUMNS; ++c)
    clear_gap(span, lines + c * line_stride);
}

void sonde_take_block(const pair* lines, line_span span, pair* columns, int64_t stride) {
  const int64_t line_stride = pair_stride(span.length);
  lines_to_rows(lines + span.length - span.shift, line_stride, span.shift, columns, stride);
  lines_to_rows(lines, line_stride, span.count - span.shift, columns + span.shift * stride, stride);
}

void sonde_transform_block(const sonde_fft_line* plan, int64_t length, const pair* from, pair* to) {
  for (int64_t at = 0; at < block_pairs(length); at += pair_stride(length))
    sonde_fft_line_run(plan, &from[at].re, &to[at].re);
}

/* ---- Along z. A task takes TILE_COLUMNS points of each layer, through a tile of pairs. ---- */

typedef struct tile {
  int64_t first, columns, stride;
  pair *values, *from, *to;
} tile;

static tile tile_of(const layer_transform* job, int64_t task, pair* scratch) {
  const int64_t first = task * TILE_COLUMNS, block = block_pairs(job->span.length);
  return (tile){.first = first,
                .columns = sonde_min(TILE_COLUMNS, job->layer_points - first),
                .stride = pair_stride(TILE_COLUMNS),
                .from = scratch,
                .to = scratch + block,
                .values = scratch + 2 * block};
}

static void tile_to_layers(const void* shared, int64_t task, void* scratch) {
  const layer_transform* job = shared;
  const tile part = tile_of(job, task, scratch);
  for (int64_t z = 0; z < job->span.count; ++z) {
    const float* restrict re = job->image.re + z * job->layer_points + part.first;
    const float* restrict im = job->image.im + z * job->layer_points + part.first;
    pair* restrict row = part.values + z * part.stride;
    for (int64_t c = 0; c < part.columns; ++c)
      row[c] = (pair){re[c], im[c]};
    for (int64_t c = part.columns; c % BLOCK_COLUMNS != 0; ++c)
      row[c] = (pair){0};
  }
  for (int64_t c = 0; c < part.columns; c += BLOCK_COLUMNS) {
    sonde_fill_block(part.values + c, part.stride, job->span, part.from);
    sonde_transform_block(job->plan, job->span.length, part.from, part.to);
    sonde_take_block(part.to, whole_line(job->span.length), job->layers + part.first + c,
                     pair_stride(job->layer_points));
  }
}

static void tile_to_image(const void* shared, int64_t task, void* scratch) {
  const layer_transform* job = shared;
  const tile part = tile_of(job, task, scratch);
  for (int64_t c = 0; c < part.columns; c += BLOCK_COLUMNS) {
    sonde_fill_block(job->layers + part.first + c, pair_stride(job->layer_points),
                     whole_line(job->span.length), part.from);
    sonde_transform_block(job->plan, job->span.length, part.from, part.to);
    sonde_take_block(part.to, job->span, part.values + c, part.stride);
  }
  for (int64_t z = 0; z < job->span.count; ++z) {
    float* restrict re = job->image.re + z * job->layer_points + part.first;
    float* restrict im = job->image.im + z * job->layer_points + part.first;
    const pair* restrict row = part.values + z * part.stride;
    const float factor = job->factors ? job->factors[z] : 1.0F;
    for (int64_t c = 0; c < part.columns; ++c) {
      re[c] = factor * row[c].re;
      im[c] = factor * row[c].im;
    }
  }
}

static sonde_status run_tiles(sonde_context* context, const layer_transform* job, sonde_task* run) {
  const int64_t pairs =
      2 * block_pairs(job->span.length) + job->span.count * pair_stride(TILE_COLUMNS);
  return sonde_parallel_for(context, sonde_divide_up(job->layer_points, TILE_COLUMNS),
                            (size_t)pairs * sizeof(pair), run, job);
}

sonde_status sonde_transform_to_layers(sonde_context* context, const layer_transform* job) {
  return run_tiles(context, job, tile_to_layers);
}

sonde_status sonde_transform_to_image(sonde_context* context, const layer_transform* job) {
  return run_tiles(context, job, tile_to_image);
}
