/* The NUFFT on the CPU. A task spreads one layer of the fine grid and transforms it while it is in
 * the cache. So no two threads write to one cell, and the fine grid never exists as a whole. */
#include "core/parallel.h"
#include "mri/kspace/columns.h"
#include "mri/kspace/nufft_drivers.h"

enum {
  WINDOW_SAMPLES = 1024, /* in a task; a multiple of PLANAR_PADDING */
  CROWD = 2048           /* so many samples are summed apart, or a dense centre would lose digits */
};

/* A row of the window, whatever the lanes' width. */
typedef float strip __attribute__((vector_size(4 * NUFFT_MOST_WIDTH), aligned(4), may_alias));

typedef struct state {
  sonde_fft_line* backward[3];
  float* taps; /* for each sample, its window along x, y and z */
} state;

void SONDE_VARIANT(sonde_nufft_window)(float beta, int64_t count, float* offsets) {
  for (int64_t i = 0; i < count; i += LANE_COUNT)
    lane_store(offsets + i, nufft_window(beta, lane_load(offsets + i)));
}

static int64_t taps_per_sample(const nufft* plan) {
  return plan->axis[0].width + plan->axis[1].width + plan->axis[2].width;
}

static void find_taps(const void* shared, int64_t task, void* scratch) {
  const nufft* plan = shared;
  const int64_t first = task * WINDOW_SAMPLES,
                count = sonde_min(WINDOW_SAMPLES, plan->count - first);
  const strip cells = {0, 1, 2, 3, 4, 5, 6, 7};
  float *taps = scratch, *next = taps;
  for (int64_t m = first; m < first + count; ++m)
    for (int a = 0; a < 3; next += plan->axis[a++].width)
      *(strip*)next = (plan->samples[m].offset[a] + cells) * (2.0F / (float)plan->axis[a].width);
  /* The axes that have a width all have the same window; on the others the offset is 0. */
  SONDE_VARIANT(sonde_nufft_window)(plan->axis[0].beta, next - taps, taps);
  memcpy(((const state*)plan->state)->taps + first * taps_per_sample(plan), taps,
         (size_t)(next - taps) * sizeof *taps);
}

sonde_status SONDE_VARIANT(sonde_open_nufft)(sonde_context* context, nufft* plan) {
  state* own = plan->state = sonde_allocate(context, 1, sizeof *own);
  if (!own)
    return SONDE_ERROR_MEMORY;
  *own = (state){0};
  const int64_t taps = plan->count * taps_per_sample(plan);
  own->taps = sonde_allocate(context, taps + NUFFT_MOST_WIDTH, sizeof(float));
  for (int axis = 0; axis < 3; ++axis)
    own->backward[axis] = sonde_fft_line_create(context, plan->axis[axis].fine, false);
  if (!own->taps || !own->backward[0] || !own->backward[1] || !own->backward[2])
    return SONDE_ERROR_MEMORY;
  memset(own->taps + taps, 0, sizeof(strip));
  return sonde_parallel_for(context, sonde_divide_up(plan->count, WINDOW_SAMPLES),
                            (3 * WINDOW_SAMPLES + 2) * sizeof(strip), find_taps, plan);
}

void SONDE_VARIANT(sonde_close_nufft)(nufft* plan) {
  state* own = plan->state;
  if (!own)
    return;
  for (int axis = 0; axis < 3; ++axis)
    sonde_fft_line_destroy(own->backward[axis]);
  sonde_free(own->taps);
  sonde_free(own);
  plan->state = NULL;
}

/* ---- Spreading. A layer's row holds the real parts, then the imaginary ones. Windows that wrap
 * run on into margins. ---- */

typedef struct work {
  const nufft* plan;
  const float *values, *taps;
  int64_t part_floats, rows; /* with the margins */
  float in_window[NUFFT_MOST_WIDTH];
  pair* layers;
  float* shares; /* of each sample's sum, for each layer in its window */
} work;

static work work_for(const nufft* plan, const float* values) {
  work all = {.plan = plan,
              .values = values,
              .taps = ((const state*)plan->state)->taps,
              .part_floats = planar_floats(plan->axis[0].fine + NUFFT_MOST_WIDTH) + PLANAR_PADDING,
              .rows = plan->axis[1].fine + plan->axis[1].width - 1};
  for (int i = 0; i < plan->axis[0].width; ++i)
    all.in_window[i] = 1.0F;
  return all;
}

static int64_t layer_floats(const work* all) { return 2 * all->part_floats * all->rows; }

/* The samples whose window has its tap number `tap` on this layer. */
static const int64_t* samples_on(const nufft* plan, int64_t layer, int tap) {
  return plan->layer_start + (layer - tap + plan->axis[2].fine) % plan->axis[2].fine;
}

static void spread_samples(const work* all, int64_t first, int64_t end, int tap, float* layer) {
  const nufft_sample* samples = all->plan->samples;
  const int64_t width = all->plan->axis[0].width, height = all->plan->axis[1].width;
  const int64_t part = all->part_floats, stride = taps_per_sample(all->plan);
  const strip in_window = *(const strip*)all->in_window;
  const float *taps = all->taps + first * stride, *values = all->values;
  for (int64_t m = first; m < end; ++m, taps += stride) {
    const strip along_x = *(const strip*)taps * in_window * taps[width + height + tap];
    const strip re = along_x * values[2 * m], im = along_x * values[2 * m + 1];
    float* row = layer + 2 * part * samples[m].cell[1] + samples[m].cell[0];
    for (int64_t y = 0; y < height; ++y, row += 2 * part) {
      const float along_y = taps[width + y];
      *(strip*)row += along_y * re;
      *(strip*)(row + part) += along_y * im;
    }
  }
}

static void add_floats(float* restrict to, const float* restrict from, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    to[i] += from[i];
}

static void spread_crowd(const work* all, int64_t first, int64_t end, int tap, float* layer,
                         float* apart) {
  const int64_t top = all->plan->samples[first].cell[1] / NUFFT_BAND_ROWS * NUFFT_BAND_ROWS;
  const int64_t bottom = all->plan->samples[end - 1].cell[1] | (NUFFT_BAND_ROWS - 1);
  const int64_t start = 2 * all->part_floats * top;
  const int64_t floats =
      2 * all->part_floats * sonde_min(bottom + all->plan->axis[1].width, all->rows) - start;
  memset(apart + start, 0, (size_t)floats * sizeof *apart);
  spread_samples(all, first, end, tap, apart);
  add_floats(layer + start, apart + start, floats);
}

/* `layer` is followed by room for a second one. */
static void spread_layer(const work* all, int64_t z, float* layer) {
  const nufft_axis* axis = all->plan->axis;
  memset(layer, 0, (size_t)layer_floats(all) * sizeof *layer);
  for (int tap = 0; tap < axis[2].width; ++tap) {
    const int64_t* range = samples_on(all->plan, z, tap);
    if (range[1] - range[0] <= 2 * CROWD)
      spread_samples(all, range[0], range[1], tap, layer);
    else
      for (int64_t first = range[0]; first < range[1]; first += CROWD)
        spread_crowd(all, first, sonde_min(first + CROWD, range[1]), tap, layer,
                     layer + layer_floats(all));
  }
  const int64_t part = all->part_floats;
  add_floats(layer, layer + 2 * part * axis[1].fine, 2 * part * (axis[1].width - 1));
  for (float* row = layer; row < layer + 2 * part * axis[1].fine; row += part)
    add_floats(row, row + axis[0].fine, axis[0].width - 1);
}

/* ---- The transform ---- */

static line_span span_of(nufft_axis axis) {
  return (line_span){axis.fine, axis.size, axis.size / 2};
}

static int64_t line_pairs(const nufft* plan) {
  return sonde_max(pair_stride(plan->axis[0].fine), block_pairs(plan->axis[1].fine));
}

static void transform_layer(const void* shared, int64_t z, void* scratch) {
  const work* all = shared;
  const nufft* plan = all->plan;
  const state* own = plan->state;
  const line_span x = span_of(plan->axis[0]), y = span_of(plan->axis[1]);
  const int64_t stride = pair_stride(x.count);
  pair *from = scratch, *to = from + line_pairs(plan), *rows = to + line_pairs(plan);
  float* layer = &rows[y.length * stride].re;
  spread_layer(all, z, layer);
  for (int64_t row = 0; row < y.length; ++row) {
    const float* restrict re = layer + 2 * all->part_floats * row;
    const float* restrict im = re + all->part_floats;
    for (int64_t i = 0; i < x.length; ++i)
      from[i] = (pair){re[i], im[i]};
    sonde_fft_line_run(own->backward[0], &from->re, &to->re);
    sonde_take_line(to, x, rows + row * stride);
  }
  for (int64_t column = 0; y.length > 1 && column < x.count; column += BLOCK_COLUMNS) {
    sonde_fill_block(rows + column, stride, whole_line(y.length), from);
    sonde_transform_block(own->backward[1], y.length, from, to);
    sonde_take_block(to, y, rows + column, stride);
  }
  pair* restrict result = all->layers + z * pair_stride(x.count * y.count);
  for (int64_t row = 0; row < y.count; ++row)
    for (int64_t i = 0; i < x.count; ++i) {
      const float factor = plan->correction[0][i] * plan->correction[1][row];
      const pair value = rows[row * stride + i];
      result[row * x.count + i] = (pair){factor * value.re, factor * value.im};
    }
}

sonde_status SONDE_VARIANT(sonde_nufft_transform)(sonde_context* context, const nufft* plan,
                                                  const float* values, planar image) {
  const nufft_axis* axis = plan->axis;
  const int64_t points = (int64_t)axis[0].size * axis[1].size;
  work all = work_for(plan, values);
  all.layers = sonde_allocate(context, pair_stride(points) * axis[2].fine, sizeof(pair));
  if (!all.layers)
    return SONDE_ERROR_MEMORY;
  const int64_t pairs =
      2 * line_pairs(plan) + axis[1].fine * pair_stride(axis[0].size) + layer_floats(&all);
  const double from = context->span_from, to = context->span_to;
  sonde_progress_span(context, from, from + 0.8 * (to - from));
  sonde_status status = sonde_parallel_for(context, axis[2].fine, (size_t)pairs * sizeof(pair),
                                           transform_layer, &all);
  sonde_progress_span(context, context->span_to, to);
  const layer_transform along_z = {((const state*)plan->state)->backward[2],
                                   span_of(axis[2]),
                                   points,
                                   image,
                                   all.layers,
                                   plan->correction[2]};
  if (status == SONDE_OK)
    status = sonde_transform_to_image(context, &along_z);
  sonde_free(all.layers);
  return status;
}

/* ---- Reading back ---- */

static void smooth_layer(const void* shared, int64_t z, void* scratch) {
  const work* all = shared;
  const nufft* plan = all->plan;
  const nufft_axis x = plan->axis[0], y = plan->axis[1];
  const int64_t row_floats = 2 * all->part_floats;
  float* layer = scratch;
  spread_layer(all, z, layer);
  for (int64_t row = 0; row < y.fine; ++row)
    memcpy(layer + row * row_floats + x.fine, layer + row * row_floats,
           (size_t)(x.width - 1) * sizeof *layer);
  memcpy(layer + y.fine * row_floats, layer, (size_t)((y.width - 1) * row_floats) * sizeof *layer);
  for (int tap = 0; tap < plan->axis[2].width; ++tap) {
    const int64_t* range = samples_on(plan, z, tap);
    for (int64_t m = range[0]; m < range[1]; ++m) {
      const float* taps = all->taps + m * taps_per_sample(plan);
      const float* corner =
          layer + row_floats * plan->samples[m].cell[1] + plan->samples[m].cell[0];
      strip column_sums = {0};
      for (int row = 0; row < y.width; ++row)
        column_sums += taps[x.width + row] * *(const strip*)(corner + row * row_floats);
      float sum = 0.0F;
      for (int i = 0; i < x.width; ++i)
        sum += taps[i] * column_sums[i];
      all->shares[tap * plan->count + m] = sum * taps[x.width + y.width + tap];
    }
  }
}

sonde_status SONDE_VARIANT(sonde_nufft_smooth)(sonde_context* context, const nufft* plan,
                                               const float* values, float* sums) {
  work all = work_for(plan, values);
  all.shares = sonde_allocate(context, plan->count * plan->axis[2].width, sizeof(float));
  if (!all.shares)
    return SONDE_ERROR_MEMORY;
  const sonde_status status =
      sonde_parallel_for(context, plan->axis[2].fine,
                         2 * (size_t)layer_floats(&all) * sizeof(float), smooth_layer, &all);
  memset(sums, 0, (size_t)plan->count * sizeof *sums);
  for (int tap = 0; tap < plan->axis[2].width && status == SONDE_OK; ++tap)
    add_floats(sums, all.shares + tap * plan->count, plan->count);
  sonde_free(all.shares);
  return status;
}
