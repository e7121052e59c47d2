#include "mri/kspace/samples.h"

#include "core/field.h"
#include "core/parallel.h"
#include "core/system.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
  RUN = 1024,
  TASK_SAMPLES = 8 * RUN,
  MOST_SURVEY_TASKS = 128
};

sonde_mri_grid sonde_mri_unit_grid(int64_t nx, int64_t ny, int64_t nz) {
  sonde_mri_grid grid = {.size = {nx, ny, nz}};
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t middle = grid.size[axis] / 2;
    grid.step[axis][axis] = 1.0 / (double)sonde_max(grid.size[axis], 1);
    grid.origin[axis] = -(double)middle * grid.step[axis][axis];
  }
  return grid;
}

sonde_status sonde_check_mri_grid(sonde_context* context, const sonde_mri_grid* grid) {
  for (int axis = 0; axis < 3; ++axis)
    if (!isfinite(grid->origin[axis] + grid->step[0][axis] + grid->step[1][axis] +
                  grid->step[2][axis]))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The grid's origin or spacing is not finite. Give it finite values.");
  return sonde_check_size(context, "The grid", grid->size);
}

sonde_status sonde_check_room(sonde_context* context, double nx, double ny, double nz) {
  const double bytes_for_a_point = nx > 1.0 && ny > 1.0 && nz > 1.0 ? 150.0 : 100.0;
  const double needed = nx * ny * nz * bytes_for_a_point;
  const double present = sonde_physical_memory();
  if (needed > present)
    return sonde_fail(
        context, SONDE_ERROR_MEMORY,
        "An image of %.0f x %.0f x %.0f points takes %.3g GB to reconstruct, and this "
        "machine has %.3g. Give smaller Dimensions.",
        nx, ny, nz, 1e-9 * needed, 1e-9 * present);
  return SONDE_OK;
}

typedef struct survey_job {
  const sonde_field* fields;
  int parts;
  int64_t count, task_values;
  field_survey* found; /* by each task */
} survey_job;

static void survey_some(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const survey_job* job = shared;
  const int64_t end = sonde_min((task + 1) * job->task_values, job->count);
  double values[RUN], largest = 0.0, squares = 0.0, probe = 0.0;
  for (int64_t first = task * job->task_values; first < end; first += RUN)
    for (int part = 0; part < job->parts; ++part) {
      const int64_t length = sonde_min(RUN, end - first);
      sonde_field_read(&job->fields[part], first, length, SONDE_FLOAT64, values);
#pragma omp simd reduction(+ : squares, probe) reduction(max : largest)
      for (int64_t i = 0; i < length; ++i) {
        const double size = fabs(values[i]);
        largest = size > largest ? size : largest;
        squares += size * size <= DBL_MAX ? size * size : 0.0;
        probe += 0.0 * size; /* NaN unless the value is finite */
      }
    }
  job->found[task] = (field_survey){largest, squares / (double)job->count, probe == 0.0};
}

sonde_status sonde_survey_fields(sonde_context* context, const sonde_field* fields, int parts,
                                 int64_t count, field_survey* survey) {
  field_survey found[MOST_SURVEY_TASKS];
  const int64_t task_values = sonde_max(sonde_divide_up(count, MOST_SURVEY_TASKS), TASK_SAMPLES);
  const int64_t tasks = sonde_divide_up(count, task_values);
  SONDE_TRY(sonde_parallel_step(context, tasks, survey_some,
                                &(survey_job){fields, parts, count, task_values, found}));
  *survey = (field_survey){.all_finite = true};
  for (int64_t task = 0; task < tasks; ++task) {
    survey->largest = fmax(survey->largest, found[task].largest);
    survey->mean_square += found[task].mean_square;
    survey->all_finite = survey->all_finite && found[task].all_finite;
  }
  return SONDE_OK;
}

static sonde_status check_finite(sonde_context* context, const char* name,
                                 const sonde_field* fields, int parts, int64_t count,
                                 field_survey* survey) {
  SONDE_TRY(sonde_survey_fields(context, fields, parts, count, survey));
  for (int64_t m = 0; m < count && !survey->all_finite; ++m)
    for (int part = 0; part < parts; ++part) {
      double value;
      sonde_field_read(&fields[part], m, 1, SONDE_FLOAT64, &value);
      if (!isfinite(value))
        return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                          "%s of sample %lld is %s. Remove that sample, or give it a finite value.",
                          name, (long long)m, isnan(value) ? "NaN" : "infinite");
    }
  return SONDE_OK;
}

typedef struct reading {
  const sonde_kspace* kspace;
  kspace_samples* samples;
  int coil;
  const float* density;
} reading;

static sonde_status for_each_run(sonde_context* context, sonde_task* run, reading job) {
  return sonde_parallel_step(context, sonde_divide_up(job.samples->count, TASK_SAMPLES), run, &job);
}

static int64_t run_length(const reading* job, int64_t task) {
  return sonde_min(TASK_SAMPLES, job->samples->count - task * TASK_SAMPLES);
}

static void read_k(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const reading* job = shared;
  const int64_t first = task * TASK_SAMPLES;
  for (int axis = 0; axis < 3; ++axis)
    sonde_field_read(&job->kspace->k[axis], first, run_length(job, task), SONDE_FLOAT64,
                     job->samples->k[axis] + first);
}

sonde_status sonde_read_samples(sonde_context* context, const sonde_kspace* kspace,
                                kspace_samples* samples) {
  const int64_t count = kspace->samples, size[3] = {count, 1, 1};
  *samples = (kspace_samples){.count = count};
  SONDE_TRY(sonde_check_size(context, "The list of samples", size));
  SONDE_TRY(sonde_check_inputs(context, "The trajectory", kspace->k, 3, size));
  double* memory = sonde_allocate(context, 5 * count, sizeof(double));
  if (!memory)
    return SONDE_ERROR_MEMORY;
  samples->weights = memory;
  for (int axis = 0; axis < 3; ++axis)
    samples->k[axis] = memory + (2 + axis) * count;
  SONDE_TRY(for_each_run(context, read_k, (reading){.kspace = kspace, .samples = samples}));
  for (int axis = 0; axis < 3; ++axis) {
    const sonde_field k = sonde_field_dense(samples->k[axis], SONDE_FLOAT64, count, 1, 1);
    field_survey survey;
    SONDE_TRY(
        check_finite(context, (const char*[]){"Kx", "Ky", "Kz"}[axis], &k, 1, count, &survey));
    samples->mean_square[axis] = survey.mean_square;
  }
  return SONDE_OK;
}

void sonde_release_samples(kspace_samples* samples) {
  sonde_free(samples->weights);
  *samples = (kspace_samples){0};
}

sonde_status sonde_check_signal(sonde_context* context, const sonde_kspace* kspace,
                                double* largest) {
  if (kspace->coils < 1 || kspace->coils > MOST_COILS || !kspace->signal)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There are %d coils. Give the signal of 1 to %d of them.",
                      kspace->signal ? kspace->coils : 0, MOST_COILS);
  SONDE_TRY(sonde_check_inputs(context, "Signal", kspace->signal, 2 * kspace->coils,
                               (int64_t[]){kspace->samples, 1, 1}));
  field_survey survey;
  SONDE_TRY(
      check_finite(context, "Signal", kspace->signal, 2 * kspace->coils, kspace->samples, &survey));
  *largest = survey.largest;
  return SONDE_OK;
}

static void read_signal(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const reading* job = shared;
  const int64_t end = task * TASK_SAMPLES + run_length(job, task);
  double values[RUN];
  for (int64_t first = task * TASK_SAMPLES; first < end; first += RUN)
    for (int part = 0; part < 2; ++part) {
      const int64_t count = sonde_min(RUN, end - first);
      sonde_field_read(&job->kspace->signal[2 * job->coil + part], first, count, SONDE_FLOAT64,
                       values);
      for (int64_t i = 0; i < count; ++i)
        job->samples->weights[2 * (first + i) + part] =
            job->density ? values[i] * (double)job->density[first + i] : values[i];
    }
}

sonde_status sonde_weigh_by_signal(sonde_context* context, const sonde_kspace* kspace, int coil,
                                   const float* density, kspace_samples* samples) {
  return for_each_run(context, read_signal, (reading){kspace, samples, coil, density});
}

static void read_power(const void* shared, int64_t task, void* scratch) {
  (void)scratch;
  const reading* job = shared;
  const int64_t end = task * TASK_SAMPLES + run_length(job, task);
  double values[RUN];
  for (int64_t first = task * TASK_SAMPLES; first < end; first += RUN) {
    const int64_t count = sonde_min(RUN, end - first);
    double* weights =
        memset(job->samples->weights + 2 * first, 0, 2 * (size_t)count * sizeof(double));
    for (int part = 0; part < 2 * job->kspace->coils; ++part) {
      sonde_field_read(&job->kspace->signal[part], first, count, SONDE_FLOAT64, values);
      for (int64_t i = 0; i < count; ++i)
        weights[2 * i] += values[i] * values[i];
    }
  }
}

sonde_status sonde_weigh_by_power(sonde_context* context, const sonde_kspace* kspace,
                                  kspace_samples* samples) {
  return for_each_run(context, read_power, (reading){.kspace = kspace, .samples = samples});
}
