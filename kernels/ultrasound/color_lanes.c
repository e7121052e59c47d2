#include "core/parallel.h"
#include "ultrasound/color_physics.h"

enum {
  ROWS_IN_TASK = 16
};

typedef struct stepping {
  color_job job;
  int step;
} stepping;

static void covariance_row(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const color_job job = *(const color_job*)untyped;
  const int64_t m = task % job.pulses;
  for (int64_t n = 0; n <= m; ++n)
    find_covariance(&job, task / job.pulses, m, n);
}

static void step_rows(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const stepping work = *(const stepping*)untyped;
  const int64_t end = sonde_min((task + 1) * ROWS_IN_TASK, work.job.size[1] * work.job.size[2]);
  for (int64_t row = task * ROWS_IN_TASK; row < end; ++row)
    for (int64_t x = 0; x < work.job.size[0]; x += LANE_COUNT)
      take_color_step(&work.job, work.step, row, x);
}

sonde_status SONDE_VARIANT(sonde_color_sums)(sonde_context* context, const color_job* job) {
  const double from = context->span_from, each = (context->span_to - from) / (STEP_COUNT + 1);
  sonde_progress_span(context, from, from + each);
  if (job->covariance)
    SONDE_TRY(sonde_parallel_for(context, (int64_t)COVARIANCE_PARTS * job->pulses, 0,
                                 covariance_row, job));
  stepping work = {*job};
  work.job.rank = job->choose_filter(job->chooser);
  for (; work.step < STEP_COUNT; ++work.step) {
    sonde_progress_span(context, from + each * (work.step + 1), from + each * (work.step + 2));
    SONDE_TRY(sonde_parallel_for(
        context, sonde_divide_up(job->size[1] * job->size[2], ROWS_IN_TASK), 0, step_rows, &work));
  }
  return SONDE_OK;
}
