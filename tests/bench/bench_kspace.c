/* The direct sum at the size of Parboil's large set, and a radial scan at that of Stone et al. */
#define _GNU_SOURCE /* NOLINT: for sincosf() */
#include "measure.h"
#include "support/kspace_reference.h"

#include <stdio.h>
#include <string.h>

typedef struct work {
  scan data;
  sonde_mriq_params params;
  sonde_mriq_points points;
  sonde_mri_params solver;
  sonde_mri_plan* plan;
  float *x, *sum;
  sonde_field parts[2];
} work;

static void add_result(work* job) {
  const int64_t* size = job->points.grid.size;
  job->sum = test_memory(2 * sonde_sample_count(size), sizeof(float));
  for (int part = 0; part < 2; ++part)
    job->parts[part] =
        sonde_field_component(job->sum, SONDE_FLOAT32, size[0], size[1], size[2], 2, part);
}

static sonde_status find_sum(sonde_context* context, void* shared) {
  const work* job = shared;
  return sonde_mriq(context, &job->params, &job->data.kspace, &job->points,
                    &(sonde_mriq_result){.sum = job->parts});
}

enum {
  PARBOIL_SAMPLES = 2048,
  PLAIN_POINTS = 8192
};

static sonde_status find_q_plainly(sonde_context* context, void* shared) {
  (void)context;
  const work* job = shared;
  float terms[PARBOIL_SAMPLES][4];
  for (int64_t m = 0; m < PARBOIL_SAMPLES; ++m) {
    for (int axis = 0; axis < 3; ++axis)
      terms[m][axis] = (float)job->data.k[3 * m + axis];
    terms[m][3] = (float)pow(cabs(job->data.signal[m]), 2);
  }
  for (int64_t i = 0; i < PLAIN_POINTS; ++i) {
    const float* x = job->x + 3 * (i * (job->points.grid.size[0] - 1) / PLAIN_POINTS);
    float re = 0.0F, im = 0.0F, sine, cosine;
    for (int m = 0; m < PARBOIL_SAMPLES; ++m) {
      sincosf(6.2831853F * (terms[m][0] * x[0] + terms[m][1] * x[1] + terms[m][2] * x[2]), &sine,
              &cosine);
      re += terms[m][3] * cosine;
      im += terms[m][3] * sine;
    }
    job->sum[2 * i] = re;
    job->sum[2 * i + 1] = im;
  }
  return SONDE_OK;
}

/* Parboil's large set, if the reference data are there. */
static bool read_parboil(work* job, int64_t count) {
  const test_array file = test_read_float32("kspace/parboil/64_64_64_dataset.bin");
  if (file.count != 2 + 5 * PARBOIL_SAMPLES + 3 * count)
    return false;
  const double *k = file.values + 2, *x = k + 3 * PARBOIL_SAMPLES, *phi = x + 3 * count;
  for (int64_t i = 0; i < 3 * PARBOIL_SAMPLES; ++i)
    job->data.k[i] = k[i % 3 * PARBOIL_SAMPLES + i / 3];
  for (int64_t m = 0; m < PARBOIL_SAMPLES; ++m)
    job->data.signal[m] = phi[m] + I * phi[PARBOIL_SAMPLES + m];
  for (int64_t i = 0; i < 3 * count; ++i)
    job->x[i] = (float)x[i % 3 * count + i / 3];
  return true;
}

static void time_direct_sum(const bench* settings) {
  const sonde_mri_grid grid = sonde_mri_unit_grid(64, 64, lround(64 * settings->scale));
  const int64_t count = sonde_sample_count(grid.size);
  work job = {.data = radial_scan(8, PARBOIL_SAMPLES / 8, 16.0, false),
              .params = sonde_mriq_defaults(),
              .points.grid.size = {count, 1, 1},
              .x = test_memory(3 * count, sizeof(float))};
  for (int64_t i = 0; i < 3 * count; ++i)
    job.x[i] = (float)grid_coordinate(&grid, i / 3, (int)(i % 3));
  for (int axis = 0; axis < 3; ++axis)
    job.points.position[axis] = sonde_field_component(job.x, SONDE_FLOAT32, count, 1, 1, 3, axis);
  add_result(&job);
  const bool is_official = read_parboil(&job, count);
  bench_workload workload = {.name = "MRI-Q, direct",
                             .note = is_official ? "Parboil's large set" : "spokes on a grid",
                             .unit = "terms",
                             .items = (double)count * PARBOIL_SAMPLES,
                             .run = find_sum,
                             .job = &job};
  bench_measure(settings, &workload);
  workload.peer = "a scalar loop with sincosf";
  workload.items = (double)PLAIN_POINTS * PARBOIL_SAMPLES;
  workload.run = find_q_plainly;
  workload.note = NULL;
  if (settings->inputs && count >= PLAIN_POINTS)
    bench_measure(settings, &workload);
}

static sonde_status reconstruct(sonde_context* context, void* shared) {
  const work* job = shared;
  sonde_mri_result result = {.image = {job->parts[0], job->parts[1]}};
  return sonde_mri_reconstruct(
      context, job->plan, &job->solver,
      &(sonde_mri_problem){.kspace = job->data.kspace, .grid = job->points.grid}, &result);
}

static double error_at_some_points(const work* job) {
  const int64_t count = sonde_sample_count(job->points.grid.size), stride = count / 60 | 1;
  double complex* sum = test_memory(count, sizeof *sum);
  for (int64_t i = 0; i < count; i += stride)
    sum[i] = job->sum[2 * i] + I * job->sum[2 * i + 1];
  return relative_error(sum, exact_sum(&job->data, &job->points.grid, stride), count, stride);
}

static void time_radial_scan(const bench* settings) {
  const int64_t side = 2 * lround(64 * cbrt(settings->scale)), length = 132;
  work job = {.data = radial_scan(lround(2156 * settings->scale), length, 0.5 * (double)side, true),
              .params = {SONDE_MRIQ_FHD, SONDE_MRIQ_NUFFT, 1e-4},
              .points.grid = sonde_mri_unit_grid(side, side, side),
              .solver = sonde_mri_defaults()};
  const int64_t samples = job.data.kspace.samples;
  add_result(&job);
  bench_save_input(settings, "kspace_k", job.data.k, SONDE_FLOAT64, 3,
                   (int64_t[]){samples / length, length, 3});
  bench_save_input(settings, "kspace_signal", job.data.signal, SONDE_FLOAT64, 2,
                   (int64_t[]){samples, 2});
  char note[64] = "";
  if (find_sum(settings->context, &job) == SONDE_OK)
    snprintf(note, sizeof note, "error %.1e", error_at_some_points(&job));
  bench_workload workload = {.name = "NUFFT, 128^3",
                             .unit = "samples",
                             .items = (double)samples,
                             .run = find_sum,
                             .job = &job,
                             .note = note};
  bench_measure(settings, &workload);

  job.solver.iterations = 60;
  job.solver.tolerance = 0.0;
  workload = (bench_workload){.name = "MRI reconstruction, 128^3",
                              .unit = "iterations",
                              .items = job.solver.iterations,
                              .run = reconstruct,
                              .job = &job};
  bench_measure(settings, &workload);
  if (settings->on_gpu) {
    job.plan = sonde_mri_plan_create();
    workload.name = "MRI reconstruction, Q kept";
    bench_measure(settings, &workload);
    sonde_mri_plan_destroy(job.plan);
  }
}

int main(int argc, char** argv) {
  bench settings = bench_start(argc, argv);
  time_direct_sum(&settings);
  time_radial_scan(&settings);
  return bench_finish(&settings);
}
