/* Converts the caller's arrays, of any type and layout, into a brick's nodes. */
#include "core/parallel.h"
#include "solar/rays/atmosphere.h"
#include "solar/rays/plasma_lanes.h"

/* One task packs one row on this many levels, which uses whole cache lines of an input whose
 * vertical is its fastest axis. */
enum {
  LEVELS_PER_TASK = 16,
  MOST_FIELDS = 2 + VECTOR_COMPONENTS,
  RUN = 8 /* nodes in a partial sum; short sums need not wait for each other */
};

typedef float group __attribute__((vector_size(16), aligned(4), may_alias));

/* A run of a row's nodes that hold consecutive samples. */
typedef struct node_run {
  int64_t node, sample, length;
} node_run;

typedef struct task_result {
  plasma_survey survey;
  double integrals[BRICK_INTEGRALS];
} task_result;

typedef struct pack_job {
  const sonde_atmosphere* atmosphere;
  const ray_block* block;
  const ray_brick* brick;
  node_run runs[3]; /* the samples, and at either end perhaps one repeated */
  int run_count;
  int64_t padded_row;
  int field_count; /* temperature, density and the recipe's vector components */
  float* nodes;
  task_result* results;
  float* shares; /* share_of() for the nodes of a row */
} pack_job;

static bool holds(const sonde_plasma_patch* patch, int axis, int64_t sample) {
  return sample >= patch->first[axis] && sample < patch->first[axis] + patch->size[axis];
}

static void read_row(const pack_job* job, const sonde_plasma_patch* patch, int64_t row,
                     int64_t level, float* values, bool* found) {
  const sonde_field* const fields[MOST_FIELDS] = {
      &patch->temperature,       &patch->density,          &patch->velocity[0],
      &patch->velocity[1],       &patch->velocity[2],      &patch->magnetic_field[0],
      &patch->magnetic_field[1], &patch->magnetic_field[2]};
  const int64_t row_start =
      ((level - patch->first[2]) * patch->size[1] + row - patch->first[1]) * patch->size[0];
  for (int i = 0; i < job->run_count; ++i) {
    const node_run* run = &job->runs[i];
    const int64_t from = sonde_max(run->sample, patch->first[0]);
    const int64_t count =
        sonde_min(run->sample + run->length, patch->first[0] + patch->size[0]) - from;
    if (count <= 0)
      continue;
    const int64_t first = row_start + from - patch->first[0], at = run->node + from - run->sample;
    for (int f = 0; f < job->field_count && f < MOST_FIELDS; ++f)
      sonde_field_read(fields[f], first, count, SONDE_FLOAT32, values + f * job->padded_row + at);
    memset(found + at, true, (size_t)count);
  }
}

/* The cm of one of the brick's axes that a node stands for, in the trapezoid rule. */
static double share_of(const ray_brick* brick, int axis, int64_t node) {
  const double* nodes = brick->axes[axis].nodes + brick->cells.first[axis];
  return 0.5 *
         (nodes[sonde_min(node + 1, brick->cells.count[axis])] - nodes[sonde_max(node - 1, 0)]);
}

static void integrate_row(const pack_job* job, const float* nodes, double area, double* integrals) {
  const int64_t floats = job->atmosphere->recipe.floats, count = job->brick->cells.count[0] + 1;
  if (floats == 1) {
    float sum = 0.0F, squares = 0.0F;
#pragma omp simd reduction(+ : sum, squares)
    for (int64_t i = 0; i < count; ++i) {
      sum += job->shares[i] * nodes[i];
      squares += job->shares[i] * nodes[i] * nodes[i];
    }
    integrals[0] += area * (double)sum;
    integrals[SUMMED_FLOATS] += area * (double)squares;
  }
  for (int64_t first = 0; first + 4 <= sonde_min(floats, SUMMED_FLOATS); first += 4) {
    group sums = {0}, squares = {0};
    for (int64_t start = 0; start < count; start += RUN) {
      group run = {0}, run_squares = {0};
      for (int64_t i = start; i < sonde_min(start + RUN, count); ++i) {
        const group values = *(const group*)(nodes + i * floats + first);
        run += job->shares[i] * values;
        run_squares += job->shares[i] * values * values;
      }
      sums += run;
      squares += run_squares;
    }
    for (int k = 0; k < 4; ++k) {
      integrals[first + k] += area * (double)sums[k];
      integrals[SUMMED_FLOATS + first + k] += area * (double)squares[k];
    }
  }
}

static void pack_rows(const void* data, int64_t task, void* scratch) {
  const pack_job* job = data;
  const ray_brick* brick = job->brick;
  const cell_box* cells = &brick->cells;
  const ray_axis* axes = brick->axes;
  const int64_t row = task % (cells->count[1] + 1), stride = job->padded_row;
  const int64_t first_level = task / (cells->count[1] + 1) * LEVELS_PER_TASK;
  const int64_t levels = sonde_min(LEVELS_PER_TASK, cells->count[2] + 1 - first_level);
  const int64_t level_values = job->field_count * stride;
  float* values = scratch;
  bool* found = (bool*)(values + LEVELS_PER_TASK * level_values);
  memset(found, false, (size_t)(levels * stride));

  const int64_t sample_row = sonde_axis_sample(&axes[1], cells->first[1] + row);
  for (int64_t p = 0; p < job->block->patch_count; ++p) {
    const sonde_plasma_patch* patch = &job->block->patches[p];
    for (int64_t k = 0; k < levels && holds(patch, 1, sample_row); ++k) {
      const int64_t level = sonde_axis_sample(&axes[2], cells->first[2] + first_level + k);
      if (holds(patch, 2, level))
        read_row(job, patch, sample_row, level, values + k * level_values, found + k * stride);
    }
  }
  const node_recipe* recipe = &job->atmosphere->recipe;
  task_result result = {no_survey()};
  for (int64_t k = 0; k < levels; ++k) {
    float* nodes = job->nodes + recipe->floats * ((first_level + k) * brick->level_stride +
                                                  row * brick->row_stride);
    result.survey.missing = memchr(found + k * stride, false, (size_t)cells->count[0] + 1) != NULL;
    if (result.survey.missing)
      break;
    make_row_of_nodes(&job->atmosphere->scales, recipe, values + k * level_values, stride,
                      cells->count[0] + 1, nodes, &result.survey);
    if (recipe->is_summed)
      integrate_row(job, nodes, share_of(brick, 1, row) * share_of(brick, 2, first_level + k),
                    result.integrals);
  }
  job->results[task] = result;
}

static void find_runs(pack_job* job) {
  const cell_box* cells = &job->brick->cells;
  for (int64_t node = 0; node <= cells->count[0]; ++node) {
    const int64_t sample = sonde_axis_sample(&job->brick->axes[0], cells->first[0] + node);
    node_run* last = &job->runs[sonde_max(job->run_count - 1, 0)];
    if (job->run_count > 0 && sample == last->sample + last->length)
      ++last->length;
    else
      job->runs[job->run_count++] = (node_run){node, sample, 1};
  }
}

sonde_status SONDE_VARIANT(sonde_pack_brick)(sonde_context* context,
                                             const sonde_atmosphere* atmosphere,
                                             const ray_block* block, ray_brick* brick,
                                             float* nodes) {
  const int64_t* count = brick->cells.count;
  const int64_t tasks = (count[1] + 1) * sonde_divide_up(count[2] + 1, LEVELS_PER_TASK);
  pack_job job = {.atmosphere = atmosphere,
                  .block = block,
                  .brick = brick,
                  .padded_row = sonde_divide_up(count[0] + 1, LANE_COUNT) * LANE_COUNT,
                  .field_count = 2 + atmosphere->recipe.vector_components,
                  .results = sonde_allocate(context, tasks, sizeof(task_result)),
                  .shares = sonde_allocate(context, count[0] + 1, sizeof(float))};
  if (!job.results || !job.shares) {
    sonde_free(job.results);
    sonde_free(job.shares);
    return SONDE_ERROR_MEMORY;
  }
  for (int64_t i = 0; i <= count[0]; ++i)
    job.shares[i] = (float)share_of(brick, 0, i);
  job.nodes = nodes;
  find_runs(&job);
  const size_t scratch_bytes = (size_t)job.padded_row * LEVELS_PER_TASK *
                               ((size_t)job.field_count * sizeof(float) + sizeof(bool));
  const sonde_status status = sonde_parallel_for(context, tasks, scratch_bytes, pack_rows, &job);
  brick->survey = no_survey();
  memset(brick->integrals, 0, sizeof brick->integrals);
  for (int64_t i = 0; i < tasks && status == SONDE_OK; ++i) {
    add_survey(&brick->survey, &job.results[i].survey);
    for (int k = 0; k < BRICK_INTEGRALS; ++k)
      brick->integrals[k] += job.results[i].integrals[k];
  }
  sonde_free(job.results);
  sonde_free(job.shares);
  return status;
}
