#include "azimuth/azimuth_physics.h"
#include "core/parallel.h"

/* Every other row, a few for each task. */
typedef struct half_sweep {
  const anneal_job* job;
  int64_t first_row, rows_per_task;
  uint64_t stream;
  real temperature;
} half_sweep;

static void anneal_rows(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const half_sweep* half = data;
  const anneal_job job = *half->job; /* or each store would make the compiler read it again */
  const int64_t first = half->first_row + 2 * task * half->rows_per_task;
  for (int64_t y = first; y < sonde_min(job.map.ny, first + 2 * half->rows_per_task); y += 2)
    for (int parity = 0; parity < 2; ++parity)
      /* Every other vector, since a load just after an overlapping store has to wait. */
      for (int64_t start = 0; start <= LANE_COUNT; start += LANE_COUNT)
        for (int64_t x = start; x < job.map.nx; x += (int64_t)2 * LANE_COUNT)
          anneal_pixels(&job, x, y, parity, half->stream, half->temperature);
}

sonde_status SONDE_VARIANT(sonde_azimuth_anneal)(sonde_context* context, const anneal_job* job) {
  const double from = context->span_from, span = context->span_to - from;
  const int64_t rows_per_task = sonde_divide_up(4096, job->map.nx);
  const int halves = 2 * job->sweeps;
  for (int i = 0; i < halves; ++i) {
    const half_sweep half = {job, i % 2, rows_per_task,
                             sonde_random_bits(job->seed, (uint64_t)i / 2),
                             sweep_temperature(job, i / 2)};
    sonde_progress_span(context, from + span * i / halves, from + span * (i + 1) / halves);
    SONDE_TRY(sonde_parallel_for(context, sonde_divide_up(job->map.ny, 2 * rows_per_task), 0,
                                 anneal_rows, &half));
  }
  return SONDE_OK;
}
