/* Transforms along one axis on the CPU, of lines that are mostly zeros or mostly thrown away.
 * Skipping the lines that hold only padding saves 5/12 of a doubled cube's transforms. */
#ifndef SONDE_KSPACE_COLUMNS_H
#define SONDE_KSPACE_COLUMNS_H

#include "core/fft.h"
#include "mri/kspace/engine.h"

typedef struct pair {
  float re, im;
} pair;

enum {
  BLOCK_COLUMNS = 8, /* a cache line's worth */
  TILE_COLUMNS = 64
};

/* The values of a periodic line that are in use: value j has the place (j - shift) mod length. */
typedef struct line_span {
  int64_t length, count, shift;
} line_span;

static inline line_span whole_line(int64_t length) { return (line_span){length, length, 0}; }

/* An odd number of cache lines, so that a column's values fall into different sets of the cache. */
static inline int64_t pair_stride(int64_t count) {
  return (sonde_divide_up(count, BLOCK_COLUMNS) | 1) * BLOCK_COLUMNS;
}

/* Into a line, with zeros in its other places; and out of one. */
void sonde_fill_line(const pair* values, line_span span, pair* line);
void sonde_take_line(const pair* line, line_span span, pair* values);

/* The same for BLOCK_COLUMNS neighbouring columns, whose rows lie `stride` apart. Their lines lie
 * pair_stride(length) apart. */
void sonde_fill_block(const pair* columns, int64_t stride, line_span span, pair* lines);
void sonde_take_block(const pair* lines, line_span span, pair* columns, int64_t stride);
void sonde_transform_block(const sonde_fft_line* plan, int64_t length, const pair* from, pair* to);
static inline int64_t block_pairs(int64_t length) { return BLOCK_COLUMNS * pair_stride(length); }

/* The transform along z between an image, whose layers hold `layer_points` and are those of `span`,
 * and `span.length` layers of pairs that lie pair_stride(layer_points) apart. */
typedef struct layer_transform {
  const sonde_fft_line* plan;
  line_span span;
  int64_t layer_points;
  planar image;
  pair* layers;
  const float* factors; /* for each layer of a resulting image; may be NULL */
} layer_transform;
sonde_status sonde_transform_to_layers(sonde_context* context, const layer_transform* job);
sonde_status sonde_transform_to_image(sonde_context* context, const layer_transform* job);

/* The CPU engines' convolution. */
sonde_status sonde_open_cpu_convolution(sonde_context* context, convolution* plan, planar half);
void sonde_close_cpu_convolution(convolution* plan);
sonde_status sonde_convolve_on_cpu(sonde_context* context, const convolution* plan, planar from,
                                   planar to);

#endif
