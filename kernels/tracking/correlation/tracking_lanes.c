/* Runs a tile's passes on the CPU, a few rows to a task. */
#include "core/parallel.h"
#include "tracking/correlation/refine_physics.h"
#include "tracking/correlation/search_physics.h"
#include "tracking/correlation/soft_minimum_physics.h"
#include "tracking/correlation/validate_physics.h"

#include <string.h>

enum {
  TRANSFER_ROWS = 8,
  TASK_OPERATIONS = 1 << 17,
  FIT_ROWS = 16
};

typedef struct work {
  const tracking_job* job;
  tracking_tile tile;
  const tracking_pass *pass, *last_pass; /* these go through the rows together */
  int task_rows;
} work;

static inline void fetch_layers(const tracking_tile* tile, sheet of, int x, int y, int first,
                                int count) {
  for (int layer = first; layer < first + count; ++layer)
    __builtin_prefetch(sheet_at(tile, of, x, y, layer), 0, 2);
}

/* These passes go through more short runs at once than a processor follows by itself, so each
 * point asks for what the one below it will need. */
static inline void fetch_next_row(tracking_pass_kind kind, const tracking_tile* tile,
                                  const tracking_pass* pass, point at) {
  const int lines = 2 * BLOCK_PIXELS; /* of a frame's gradients in each row */
  if (at.x % SONDE_WIDEST_LANE != 0 || at.y + 1 >= pass->range.y + pass->range.height)
    return;
  if (kind == PASS_CELL) {
    const real* flow = sheet_at(tile, tile->flow, at.x, at.y, FLOW_X);
    const int shift[2] = {(int)flow[0], (int)flow[tile->flow.layer]};
    for (int k = 0; k < 4; ++k) {
      const int x = 2 * at.x + k % 2 * SONDE_WIDEST_LANE, y = 2 * at.y + 3 + k / 2;
      fetch_layers(tile, tile->frames, x, y, FIRST_FRAME, 1);
      fetch_layers(tile, tile->frames, x + shift[0], y + shift[1] + 1, SECOND_FRAME, 1);
    }
    fetch_layers(tile, tile->flow, at.x, at.y + 1, FLOW_X, 2);
  }
  if (kind == PASS_GRADIENT)
    for (int k = 0; k < BLOCK_PIXELS; ++k)
      __builtin_prefetch(
          guided_pixel(tile, at.layer, at.x * BLOCK_PIXELS + k * SONDE_WIDEST_LANE, at.y + 2), 0,
          2);
  if (kind == PASS_ROW)
    fetch_layers(tile, tile->row_moments, at.x, at.y + 1, 0, MOMENT_COUNT);
  if (kind == PASS_SCORE && at.layer < pass->shift_count &&
      at.y + 1 + tile->search_window_radius < tile->block_rows)
    fetch_layers(tile, tile->overlaps, at.x, at.y + 1 + tile->search_window_radius,
                 OVERLAP_SUMS * at.layer, OVERLAP_SUMS);
  if (kind == PASS_OVERLAP) {
    fetch_layers(tile, tile->overlaps, at.x, at.y + 1, GROUPED_SHIFTS * OVERLAP_SUMS * at.layer,
                 GROUPED_SHIFTS * OVERLAP_SUMS);
    if (at.layer < BLOCK_PIXELS)
      fetch_layers(tile, tile->gradients, at.x, (at.y + 1) * BLOCK_PIXELS + at.layer, 0, 2 * lines);
  }
}

/* The local copies tell the compiler that no store changes them. All shifts of an overlap read the
 * same few gradients, so there the layers are the inner loop. The even ones go first, as they read
 * one colour of the chequerboard. */
#define DEFINE_ROW(name, function)                                                                 \
  static void function##_row(const tracking_tile* shared_tile, const tracking_pass* shared_pass,   \
                             int y) {                                                              \
    const tracking_tile tile = *shared_tile;                                                       \
    const tracking_pass pass = *shared_pass;                                                       \
    const int inner = (name) == PASS_OVERLAP ? pass.range.layers : 1;                              \
    for (int outer = 0; outer < pass.range.layers; outer += inner)                                 \
      for (int x = pass.range.x; x < pass.range.x + pass.range.width; x += LANE_COUNT)             \
        for (int turn = 0, evens = (inner + 1) / 2; turn < inner; ++turn) {                        \
          const int layer = outer + (turn < evens ? 2 * turn : 2 * (turn - evens) + 1);            \
          fetch_next_row(name, &tile, &pass, (point){x, y, layer});                                \
          function(&tile, &pass, (point){x, y, layer});                                            \
        }                                                                                          \
  }
TRACKING_PASSES(DEFINE_ROW)

/* Down a column of lanes, so that the window's rows stay in the nearest cache. */
static void fit_rows(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const tracking_tile tile = ((const work*)shared)->tile;
  const tracking_pass pass = *((const work*)shared)->pass;
  const int first = (int)task * FIT_ROWS, end = smaller(first + FIT_ROWS, pass.range.height);
  for (int x = 0; x < pass.range.width; x += LANE_COUNT)
    for (int y = first; y < end; ++y) {
      for (int k = 2 * (y - first); k < 2 * (y - first + 1) && x % SONDE_WIDEST_LANE == 0; ++k)
        fetch_layers(&tile, tile.row_moments, x + SONDE_WIDEST_LANE,
                     within(first - tile.window_radius + k, tile.cell_rows), 0, MOMENT_COUNT);
      fit_window(&tile, &pass, (point){x, y, 0});
    }
}

/* A sheet that is used up row by row stays in the cache if each thread keeps to one of its rows.
 * No more threads run than there are rows. */
static sheet one_row_of(sheet all, const void* scratch) {
  return (sheet){all.origin + sonde_worker_of(scratch) * all.row, 0, all.layer};
}

static void run_rows(const void* shared, int64_t task, void* scratch) {
#define ROW_OF(name, function) function##_row,
  static void (*const rows[])(const tracking_tile*, const tracking_pass*,
                              int) = {TRACKING_PASSES(ROW_OF)};
  const work* all = shared;
  const tracking_range range = all->pass->range;
  tracking_tile tile = all->tile;
  tile.cell_moments = one_row_of(tile.cell_moments, scratch);
  tile.scores = one_row_of(tile.scores, scratch);
  tile.picks = one_row_of(tile.picks, scratch);
  const int first = range.y + (int)task * all->task_rows;
  for (int y = first; y < smaller(first + all->task_rows, range.y + range.height); ++y)
    for (const tracking_pass* pass = all->pass; pass <= all->last_pass; ++pass)
      rows[pass->kind](&tile, pass, y);
}

static void read_rows(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const work* all = shared;
  const tracking_tile* tile = &all->tile;
  const int first = (int)task * TRANSFER_ROWS, rows = smaller(TRANSFER_ROWS, tile->height - first);
  for (int layer = 0; layer <= (tile->masked ? FRAME_MASK : SECOND_FRAME); ++layer)
    sonde_field_read(&all->job->inputs[layer], (int64_t)first * tile->width,
                     (int64_t)rows * tile->width, REAL_TYPE,
                     sheet_at(tile, tile->input, 0, first, layer));
}

static void write_rows(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const work* all = shared;
  const tracking_job* job = all->job;
  const int first = (int)task * TRANSFER_ROWS;
  for (int y = first; y < smaller(first + TRANSFER_ROWS, job->result_height); ++y)
    for (int layer = 0; layer < FLOW_LAYERS; ++layer)
      sonde_field_write(
          &job->outputs[layer], (int64_t)y * job->result_width, job->result_width, REAL_TYPE,
          sheet_at(&all->tile, all->tile.result, job->result_left, job->result_top + y, layer));
}

sonde_status SONDE_VARIANT(sonde_track_tile)(sonde_context* context, const tracking_job* job) {
  work all = {.job = job, .tile = job->tile};
  memcpy(sheet_at(&all.tile, all.tile.guide, 0, 0, FLOW_X), job->guide,
         2 * sizeof(float) * (size_t)all.tile.guide.layer);
  double done = job->progress_from;
  sonde_progress_span(context, done, done);
  SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(all.tile.height, TRANSFER_ROWS), 0,
                               read_rows, &all));
  for (all.pass = job->passes; all.pass < job->passes + job->pass_count;
       all.pass = all.last_pass + 1) {
    /* A row of cells is joined, and a row of scores picked both ways, while it is in the cache. */
    all.last_pass = all.pass + (all.pass->kind == PASS_SCORE ? 2 : all.pass->kind == PASS_CELL);
    const tracking_range range = all.pass->range;
    const int64_t row_operations = (int64_t)range.width * range.layers * all.pass->cost;
    const bool fits = all.pass->kind == PASS_FIT;
    all.task_rows = fits ? FIT_ROWS : (int)sonde_divide_up(TASK_OPERATIONS, row_operations);
    sonde_progress_span(context, done, all.last_pass->progress);
    done = all.last_pass->progress;
    SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(range.height, all.task_rows), 0,
                                 fits ? fit_rows : run_rows, &all));
  }
  sonde_progress_span(context, done, done);
  return sonde_parallel_for(context, sonde_divide_up(job->result_height, TRANSFER_ROWS), 0,
                            write_rows, &all);
}
