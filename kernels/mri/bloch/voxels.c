/* Several spins for each voxel. They are made, simulated and averaged a batch of voxels at a time.
 */
#include "mri/bloch/bloch_job.h"

#include <math.h>

typedef struct batch {
  const bloch_job* voxels;
  const int* shape;
  int64_t spins; /* in each voxel */
  int64_t first, count;
  double* memory;
  sonde_field* maps;
} batch;

static double* take(double** memory, int64_t count) { return (*memory += count) - count; }

/* A view in which all spins of a voxel have its value. */
static sonde_field shared(const batch* b, const sonde_field* field, double** memory) {
  if (!field->data)
    return *field;
  double* values = take(memory, b->count);
  sonde_field_read(field, b->first, b->count, SONDE_FLOAT64, values);
  return (sonde_field){values, SONDE_FLOAT64, {b->spins, b->count, 1}, {0, 1, 0}, 0.0};
}

static sonde_field place_spins(const batch* b, int axis, double** memory) {
  const bloch_lattice* lattice = &b->voxels->lattice;
  double *offsets = take(memory, b->spins), *centers = take(memory, b->count);
  double* positions = take(memory, b->spins * b->count);
  for (int64_t s = 0; s < b->spins; ++s) {
    offsets[s] = 0.0;
    for (int64_t side = 0, rest = s; side < 3; rest /= b->shape[side++])
      offsets[s] += (((double)(rest % b->shape[side]) + 0.5) / b->shape[side] - 0.5) *
                    lattice->step[side][axis];
  }
  sonde_field_read(&b->voxels->inputs[IN_POSITION + axis], b->first, b->count, SONDE_FLOAT64,
                   centers);
  for (int64_t v = 0; v < b->count; ++v) {
    const int64_t index = b->first + v, row = index / lattice->size[0];
    const double center =
        centers[v] + bloch_lattice_position(lattice, index % lattice->size[0],
                                            row % lattice->size[1], row / lattice->size[1], axis);
    for (int64_t s = 0; s < b->spins; ++s)
      positions[v * b->spins + s] = center + offsets[s];
  }
  return sonde_field_dense(positions, SONDE_FLOAT64, b->spins, b->count, 1);
}

/* `means` has a row for each output. An invalid spin makes its voxel's mean NaN. */
static void average(const batch* b, const bloch_job* spins, double* means) {
  const int64_t n = b->count;
  for (int axis = 0; axis < 3; ++axis) {
    const double* m = spins->outputs[OUT_MAGNETIZATION + axis].data;
    for (int64_t v = 0; v < n; ++v) {
      double sum = 0.0;
      for (int64_t s = 0; s < b->spins; ++s)
        sum += *m++;
      means[(OUT_MAGNETIZATION + axis) * n + v] = sum / (double)b->spins;
    }
  }
  sonde_store_magnetization(b->voxels, b->first, n, means);
}

static sonde_status run_batch(sonde_context* context, bloch_driver* driver, const batch* b) {
  double* memory = b->memory;
  bloch_job job = *b->voxels;
  job.count = b->spins * b->count;
  job.lattice = (bloch_lattice){.size = {b->spins, b->count, 1}};
  for (int input = 0; input < IN_COUNT; ++input)
    job.inputs[input] = input < IN_POSITION + 3 ? place_spins(b, input - IN_POSITION, &memory)
                                                : shared(b, &job.inputs[input], &memory);
  for (int part = 0; part < bloch_map_count(&job); ++part)
    b->maps[part] = shared(b, &job.maps[part], &memory);
  job.maps = b->maps;
  for (int output = 0; output < OUT_COUNT; ++output)
    job.outputs[output] =
        sonde_field_dense(output < OUT_TRANSVERSE ? take(&memory, job.count) : NULL, SONDE_FLOAT64,
                          b->spins, b->count, 1);
  SONDE_TRY(driver(context, &job));
  average(b, &job, memory);
  return SONDE_OK;
}

sonde_status sonde_simulate_voxels(sonde_context* context, bloch_driver* driver,
                                   const bloch_job* job, const int shape[3]) {
  batch b = {.voxels = job, .shape = shape, .spins = (int64_t)shape[0] * shape[1] * shape[2]};
  const int64_t per_voxel = 6 * b.spins + IN_COUNT + OUT_COUNT + bloch_map_count(job);
  const int64_t most_numbers = 1 << 23, most = sonde_min(most_numbers / per_voxel + 1, job->count);
  b.memory = sonde_allocate(context, most * per_voxel + 3 * b.spins, sizeof *b.memory);
  b.maps = sonde_allocate(context, bloch_map_count(job), sizeof *b.maps);
  sonde_status status = b.memory && b.maps ? SONDE_OK : SONDE_ERROR_MEMORY;
  for (; status == SONDE_OK && b.first < job->count; b.first += most) {
    b.count = sonde_min(most, job->count - b.first);
    sonde_progress_span(context, (double)b.first / (double)job->count,
                        (double)(b.first + b.count) / (double)job->count);
    status = run_batch(context, driver, &b);
  }
  for (int64_t i = 0; i < job->program.sample_count * job->coils * 2; ++i)
    job->signal[i] /= (double)b.spins;
  sonde_free(b.memory);
  sonde_free(b.maps);
  return status;
}
