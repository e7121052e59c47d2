#include "core/parallel.h"
#include "tracking/strain/outline_physics.h"

enum {
  TASK_POINTS = 1024
};

static void run_task(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const outline_job* job = shared;
  for (int64_t at = task * TASK_POINTS; at < sonde_min((task + 1) * TASK_POINTS, job->count);
       at += LANE_COUNT)
    find_tangent(job, at);
}

sonde_status SONDE_VARIANT(sonde_outline)(sonde_context* context, const outline_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->count, TASK_POINTS), 0, run_task, job);
}
