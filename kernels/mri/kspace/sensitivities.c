#include "mri/kspace/sensitivities.h"

#include "core/field.h"
#include "core/parallel.h"
#include "mri/kspace/samples.h"

#include <math.h>

static bool has_own_grid(const sonde_mri_problem* problem) {
  return problem->sensitivity_grid.size[0] != 0;
}

sonde_status sonde_check_sensitivities(sonde_context* context, const sonde_mri_problem* problem) {
  if (!problem->sensitivities)
    return SONDE_OK;
  const sonde_mri_grid* grid = has_own_grid(problem) ? &problem->sensitivity_grid : &problem->grid;
  SONDE_TRY(sonde_check_mri_grid(context, grid));
  return sonde_check_inputs(context, "Sensitivities", problem->sensitivities,
                            2 * problem->kspace.coils, grid->size);
}

typedef struct resampling {
  const sonde_mri_grid *from, *to;
  float *source, *target;
} resampling;

static float interpolate(const resampling* job, const double offset[3]) {
  int64_t corner = 0, stride = 1, next[3];
  double share[3];
  for (int a = 0; a < 3; ++a) {
    const double* step = job->from->step[a];
    const double along = (offset[0] * step[0] + offset[1] * step[1] + offset[2] * step[2]) /
                         (step[0] * step[0] + step[1] * step[1] + step[2] * step[2]);
    const double at = fmin(fmax(along, 0.0), (double)(job->from->size[a] - 1));
    share[a] = at - floor(at);
    next[a] = share[a] > 0.0 ? stride : 0;
    corner += (int64_t)at * stride;
    stride *= job->from->size[a];
  }
  double sum = 0.0;
  for (int sides = 0; sides < 8; ++sides) {
    double weight = 1.0;
    int64_t index = corner;
    for (int a = 0; a < 3; ++a) {
      weight *= sides >> a & 1 ? share[a] : 1.0 - share[a];
      index += sides >> a & 1 ? next[a] : 0;
    }
    sum += weight * (double)job->source[index];
  }
  return (float)sum;
}

static void resample_row(const void* shared, int64_t row, void* scratch) {
  (void)scratch;
  const resampling* job = shared;
  const sonde_mri_grid* to = job->to;
  const int64_t j = row % to->size[1], k = row / to->size[1];
  for (int64_t i = 0; i < to->size[0]; ++i) {
    double offset[3];
    for (int axis = 0; axis < 3; ++axis)
      offset[axis] = to->origin[axis] - job->from->origin[axis] + (double)i * to->step[0][axis] +
                     (double)j * to->step[1][axis] + (double)k * to->step[2][axis];
    job->target[row * to->size[0] + i] = interpolate(job, offset);
  }
}

static sonde_status load_part(sonde_context* context, const kspace_engine* engine,
                              const sonde_mri_problem* problem, const sonde_field* field,
                              float* part) {
  const int64_t *size = problem->grid.size, count = sonde_sample_count(size);
  if (!has_own_grid(problem))
    return engine->load(context, field, count, part);
  const int64_t own_count = sonde_sample_count(problem->sensitivity_grid.size);
  float* memory = sonde_allocate(context, own_count + count, sizeof(float));
  if (!memory)
    return SONDE_ERROR_MEMORY;
  const resampling job = {&problem->sensitivity_grid, &problem->grid, memory, memory + own_count};
  sonde_field_read(field, 0, own_count, SONDE_FLOAT32, job.source);
  sonde_status status = sonde_parallel_for(context, size[1] * size[2], 0, resample_row, &job);
  const sonde_field resampled = sonde_field_dense(job.target, SONDE_FLOAT32, count, 1, 1);
  if (status == SONDE_OK)
    status = engine->load(context, &resampled, count, part);
  sonde_free(memory);
  return status;
}

sonde_status sonde_load_sensitivity(sonde_context* context, const kspace_engine* engine,
                                    const sonde_mri_problem* problem, int coil, planar image) {
  const sonde_field* parts = problem->sensitivities + (ptrdiff_t)2 * coil;
  SONDE_TRY(load_part(context, engine, problem, &parts[0], image.re));
  return load_part(context, engine, problem, &parts[1], image.im);
}
