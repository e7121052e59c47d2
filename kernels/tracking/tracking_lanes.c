/* Runs a tile's passes on the CPU, a few rows to a task. */
#include "core/parallel.h"
#include "tracking/refine_physics.h"
#include "tracking/search_physics.h"
#include "tracking/soft_minimum_physics.h"

#include <stdlib.h>

enum {
  TRANSFER_ROWS = 32,
  TASK_OPERATIONS = 1 << 19
};

typedef struct work {
  const tracking_job* job;
  tracking_tile tile;
  const tracking_pass* pass;
  int task_rows;
} work;

/* The local copies tell the compiler that no store changes them. */
#define DEFINE_TASK(name, function)                                                                \
  static void function##_task(const void* shared, int64_t task, void* scratch) {                   \
    (void)scratch;                                                                                 \
    const work* all = shared;                                                                      \
    const tracking_tile tile = all->tile;                                                          \
    const tracking_pass pass = *all->pass;                                                         \
    const int first = pass.range.y + (int)task * all->task_rows;                                   \
    const int end = smaller(first + all->task_rows, pass.range.y + pass.range.height);             \
    for (int y = first; y < end; ++y)                                                              \
      for (int x = pass.range.x; x < pass.range.x + pass.range.width; x += LANE_COUNT)             \
        for (int layer = 0; layer < pass.range.layers; ++layer)                                    \
          function(&tile, &pass, (point){x, y, layer});                                            \
  }
TRACKING_PASSES(DEFINE_TASK)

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

static sonde_status run_passes(sonde_context* context, work* all) {
#define TASK_OF(name, function) function##_task,
  static sonde_task* const tasks[] = {TRACKING_PASSES(TASK_OF)};
  const tracking_job* job = all->job;
  double done = job->progress_from;
  sonde_progress_span(context, done, done);
  SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(all->tile.height, TRANSFER_ROWS), 0,
                               read_rows, all));
  for (all->pass = job->passes; all->pass < job->passes + job->pass_count; ++all->pass) {
    const tracking_range range = all->pass->range;
    const int64_t row_operations = (int64_t)range.width * range.layers * all->pass->cost;
    all->task_rows = (int)sonde_divide_up(TASK_OPERATIONS, row_operations);
    sonde_progress_span(context, done, all->pass->progress);
    done = all->pass->progress;
    SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(range.height, all->task_rows), 0,
                                 tasks[all->pass->kind], all));
  }
  sonde_progress_span(context, done, done);
  return sonde_parallel_for(context, sonde_divide_up(job->result_height, TRANSFER_ROWS), 0,
                            write_rows, all);
}

sonde_status SONDE_VARIANT(sonde_track_tile)(sonde_context* context, const tracking_job* job) {
  work all = {.job = job, .tile = job->tile};
  all.tile.memory = sonde_allocate(context, job->memory_floats, sizeof(real));
  if (!all.tile.memory)
    return SONDE_ERROR_MEMORY;
  const sonde_status status = run_passes(context, &all);
  free(all.tile.memory);
  return status;
}
