/* The direct sum on the CPU: a task takes a few hundred points through all samples. */
#include "core/field.h"
#include "core/parallel.h"
#include "mri/kspace/direct_physics.h"

enum {
  TASK_POINTS = 128,
  GROUP_POINTS = DIRECT_LANES * LANE_COUNT
};

typedef struct work {
  const direct_job* job;
  direct_term* terms;
  real* imaginary;
} work;

static void sum_points(const void* shared, int64_t task, void* scratch) {
  const work* all = shared;
  const direct_job* job = all->job;
  const int64_t first = task * TASK_POINTS;
  const int64_t count = sonde_min(TASK_POINTS, sonde_sample_count(job->points->grid.size) - first);
  direct_points groups[TASK_POINTS / GROUP_POINTS] = {0};
  real values[TASK_POINTS] = {0};
  for (int axis = 0; axis < 3; ++axis) {
    sonde_field_read(&job->points->position[axis], first, count, REAL_TYPE, values);
    for (int64_t i = 0; i < count; ++i)
      values[i] = direct_coordinate(&job->points->grid, first + i, axis, values[i]);
    for (int64_t i = 0; i < count; i += LANE_COUNT)
      groups[i / GROUP_POINTS].x[i / LANE_COUNT % DIRECT_LANES][axis] = lane_load(values + i);
  }
  for (int64_t m = 0; m < job->samples; m += DIRECT_BLOCK) {
    if (m / DIRECT_BLOCK % 256 == 255 && !sonde_task_goes_on(scratch))
      return;
    const int length = (int)sonde_min(DIRECT_BLOCK, job->samples - m);
    for (int64_t group = 0; group * GROUP_POINTS < count; ++group)
      if (job->is_real)
        direct_add(all->terms + m, NULL, length, true, &groups[group]);
      else
        direct_add(all->terms + m, all->imaginary + m, length, false, &groups[group]);
  }
  for (int part = 0; part < 2; ++part) {
    for (int64_t i = 0; i < count; i += LANE_COUNT)
      lane_store(values + i, groups[i / GROUP_POINTS].sum[i / LANE_COUNT % DIRECT_LANES][part]);
    sonde_field_write(&job->sum[part], first, count, REAL_TYPE, values);
  }
}

sonde_status SONDE_VARIANT(sonde_direct_sum)(sonde_context* context, const direct_job* job) {
  const work all = {job, sonde_allocate(context, job->samples, sizeof(direct_term)),
                    sonde_allocate(context, job->samples, sizeof(real))};
  sonde_status status = SONDE_ERROR_MEMORY;
  if (all.terms && all.imaginary) {
    direct_fill_terms(job, all.terms, all.imaginary);
    const int64_t tasks = sonde_divide_up(sonde_sample_count(job->points->grid.size), TASK_POINTS);
    status = sonde_parallel_for(context, tasks, 0, sum_points, &all);
  }
  sonde_free(all.terms);
  sonde_free(all.imaginary);
  return status;
}
