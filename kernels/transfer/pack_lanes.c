/* Converts the caller's arrays, of any type and layout, into a brick's nodes. */
#include "core/lanes.h"
#include "core/parallel.h"
#include "transfer/atmosphere.h"

#include <stdlib.h>

/* One task packs one row on this many levels, which uses whole cache lines of an input whose
 * vertical is its fastest axis. */
enum {
  LEVELS_PER_TASK = 16
};

/* Nodes of a row that are consecutive samples. */
typedef struct node_run {
  int64_t node, sample, length;
} node_run;

typedef struct pack_job {
  const sonde_atmosphere* atmosphere;
  const ray_block* block;
  const ray_brick* brick;
  node_run runs[3]; /* the samples, and at either end perhaps one repeated */
  int run_count;
  int64_t padded_row;
  float* nodes;
  plasma_survey* surveys;
} pack_job;

static bool holds(const sonde_plasma_patch* patch, int axis, int64_t sample) {
  return sample >= patch->first[axis] && sample < patch->first[axis] + patch->size[axis];
}

static void read_row(const pack_job* job, const sonde_plasma_patch* patch, int64_t row,
                     int64_t level, float* temperatures, float* densities, bool* found) {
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
    sonde_field_read(&patch->temperature, first, count, SONDE_FLOAT32, temperatures + at);
    sonde_field_read(&patch->density, first, count, SONDE_FLOAT32, densities + at);
    memset(found + at, true, (size_t)count);
  }
}

static void convert_row(const pack_job* job, float* temperatures, float* densities, float* nodes,
                        plasma_survey* survey) {
  const int64_t count = job->brick->cells.count[0] + 1;
  for (int64_t i = count; i < job->padded_row; ++i) {
    temperatures[i] = temperatures[0];
    densities[i] = densities[0];
  }
  const lane zero = {0}, vacuum = lane_splat(1e-36F), absurd = lane_splat(1e12F);
  lane hottest = lane_splat(survey->hottest), densest = lane_splat(survey->densest);
  for (int64_t i = 0; i < count; i += LANE_COUNT) {
    const lane temperature = lane_load(temperatures + i) * job->atmosphere->temperature_scale;
    const lane density = lane_load(densities + i) * job->atmosphere->density_scale;
    const lane_mask gas = lane_and(lane_less(zero, temperature), lane_less_equal(zero, density));
    const lane_mask empty = lane_and(lane_equal(zero, temperature), lane_equal(zero, density));
    const lane_mask usable = lane_and(
        lane_or(gas, empty), lane_and(lane_less(temperature, absurd), lane_less(density, absurd)));
    const lane node_temperature = lane_select(usable, lane_max(temperature, lane_splat(1e-6F)),
                                              lane_splat(UNUSABLE_TEMPERATURE));
    const lane log_density = lane_log(lane_select(usable, lane_max(density, vacuum), vacuum));
    lane_store(temperatures + i, node_temperature);
    lane_store(densities + i, log_density);
    hottest = lane_max(hottest, node_temperature);
    densest = lane_max(densest, log_density);
    survey->unusable |= !lane_all(usable);
  }
  for (int i = 0; i < LANE_COUNT; ++i) {
    survey->hottest = hottest[i] > survey->hottest ? hottest[i] : survey->hottest;
    survey->densest = densest[i] > survey->densest ? densest[i] : survey->densest;
  }
  for (int64_t i = 0; i < count; ++i) {
    nodes[2 * i] = temperatures[i];
    nodes[2 * i + 1] = densities[i];
  }
}

static void pack_rows(const void* data, int64_t task, void* scratch) {
  const pack_job* job = data;
  const ray_brick* brick = job->brick;
  const cell_box* cells = &brick->cells;
  const ray_axis* axes = job->atmosphere->lattice.axes;
  const int64_t row = task % (cells->count[1] + 1), stride = job->padded_row;
  const int64_t first_level = task / (cells->count[1] + 1) * LEVELS_PER_TASK;
  const int64_t levels = sonde_min(LEVELS_PER_TASK, cells->count[2] + 1 - first_level);
  float *temperatures = scratch, *densities = temperatures + LEVELS_PER_TASK * stride;
  bool* found = (bool*)(densities + LEVELS_PER_TASK * stride);
  memset(found, false, (size_t)(levels * stride));

  const int64_t sample_row = sonde_axis_sample(&axes[1], cells->first[1] + row);
  for (int64_t p = 0; p < job->block->patch_count; ++p) {
    const sonde_plasma_patch* patch = &job->block->patches[p];
    for (int64_t k = 0; k < levels && holds(patch, 1, sample_row); ++k) {
      const int64_t level = sonde_axis_sample(&axes[2], cells->first[2] + first_level + k);
      if (holds(patch, 2, level))
        read_row(job, patch, sample_row, level, temperatures + k * stride, densities + k * stride,
                 found + k * stride);
    }
  }
  plasma_survey survey = {.hottest = -INFINITY, .densest = -INFINITY};
  for (int64_t k = 0; k < levels && !survey.missing; ++k) {
    const int64_t node = (first_level + k) * brick->level_stride + row * brick->row_stride;
    survey.missing = memchr(found + k * stride, false, (size_t)cells->count[0] + 1) != NULL;
    if (!survey.missing)
      convert_row(job, temperatures + k * stride, densities + k * stride, job->nodes + 2 * node,
                  &survey);
  }
  job->surveys[task] = survey;
}

static void find_runs(pack_job* job) {
  const cell_box* cells = &job->brick->cells;
  for (int64_t node = 0; node <= cells->count[0]; ++node) {
    const int64_t sample =
        sonde_axis_sample(&job->atmosphere->lattice.axes[0], cells->first[0] + node);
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
                  .surveys = sonde_allocate(context, tasks, sizeof(plasma_survey))};
  if (!job.surveys)
    return SONDE_ERROR_MEMORY;
  job.nodes = nodes;
  find_runs(&job);
  const size_t scratch_bytes =
      (size_t)job.padded_row * LEVELS_PER_TASK * (2 * sizeof(float) + sizeof(bool));
  const sonde_status status = sonde_parallel_for(context, tasks, scratch_bytes, pack_rows, &job);
  plasma_survey* all = &brick->survey;
  *all = (plasma_survey){.hottest = -INFINITY, .densest = -INFINITY};
  for (int64_t i = 0; i < tasks && status == SONDE_OK; ++i) {
    all->hottest = fmaxf(all->hottest, job.surveys[i].hottest);
    all->densest = fmaxf(all->densest, job.surveys[i].densest);
    all->unusable |= job.surveys[i].unusable;
    all->missing |= job.surveys[i].missing;
  }
  free(job.surveys);
  return status;
}
