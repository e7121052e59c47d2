/* Checks a call to block matching, and runs its job. */
#include "core/field.h"
#include "core/random.h"
#include "tracking/strain/crests.h"
#include "tracking/strain/match_schedule.h"

#include <inttypes.h>
#include <stdlib.h>

struct sonde_matching_plan {
  float* memory;
  int64_t allocated, used; /* floats */
};

sonde_matching_params sonde_matching_defaults(void) {
  return (sonde_matching_params){.upsampling = {2, 1},
                                 .levels = 3,
                                 .level = {{{8, 1}, {12, 10}, {0, 0}, {12, 10}, true},
                                           {{4, 1}, {14, 7}, {15, 4}, {14, 8}, true},
                                           {{1, 1}, {31, 6}, {15, 4}, {24, 6}, false}},
                                 .iterations = 2,
                                 .strain_sigma = {0.07, 0.07},
                                 .strain_limit = 0.15,
                                 .scaling = SONDE_BLOCK_SCALING_STRETCH_AND_SHEAR,
                                 .peak_source = SONDE_PEAK_CORRELATION,
                                 .refinements = 3,
                                 .minimum_correlation = 0.7,
                                 .fit_blocks = true,
                                 .most_defects = 0.1F};
}

sonde_matching_params sonde_matching_paper(void) {
  return (sonde_matching_params){.upsampling = {2, 2},
                                 .levels = 3,
                                 .level = {{{3, 2}, {28, 15}, {40, 33}, {56, 30}, false},
                                           {{2, 1}, {23, 12}, {29, 20}, {46, 24}, false},
                                           {{1, 1}, {18, 10}, {20, 11}, {36, 20}, false}},
                                 .iterations = 3,
                                 .strain_sigma = {0.07, 0.07},
                                 .strain_limit = 0.075,
                                 .scaling = SONDE_BLOCK_SCALING_STRETCH,
                                 .peak_source = SONDE_PEAK_POSTERIOR,
                                 .refinements = 0,
                                 .minimum_correlation = 0.5,
                                 .most_defects = 0.1F};
}

sonde_matching_plan* sonde_matching_plan_create(void) {
  return calloc(1, sizeof(sonde_matching_plan));
}

void sonde_matching_plan_destroy(sonde_matching_plan* plan) {
  if (plan)
    sonde_free(plan->memory);
  free(plan);
}

int64_t sonde_matching_plan_bytes(const sonde_matching_plan* plan) {
  return plan ? plan->used * (int64_t)sizeof(float) : 0;
}

static sonde_status check_parameters(sonde_context* context, const sonde_matching_params* given) {
  if (!given)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "There are no parameters. Use sonde_matching_defaults().");
  SONDE_TRY(sonde_check_range(context, "Levels", given->levels, 1, SONDE_MATCHING_LEVELS, ""));
  for (int axis = 0; axis < 2; ++axis) {
    SONDE_TRY(
        sonde_check_range(context, "Upsampling", given->upsampling[axis], 1, axis ? 4 : 128, ""));
    SONDE_TRY(sonde_check_range(context, "StrainSigma", given->strain_sigma[axis], 1e-4, 1, ""));
    for (int i = SONDE_MATCHING_LEVELS - given->levels; i < SONDE_MATCHING_LEVELS; ++i) {
      const sonde_matching_level* level = &given->level[i];
      SONDE_TRY(sonde_check_range(context, "Decimation", level->decimation[axis], 1, 16, ""));
      SONDE_TRY(sonde_check_range(context, "BlockRadius", level->block_radius[axis], 2, 256, ""));
      SONDE_TRY(sonde_check_range(context, "SearchRadius", level->search_radius[axis], 0, 256, ""));
      SONDE_TRY(sonde_check_range(context, "BlockPitch", level->block_pitch[axis], 1, 1024, ""));
    }
  }
  SONDE_TRY(sonde_check_range(context, "Iterations", given->iterations, 0, MOST_ITERATIONS, ""));
  SONDE_TRY(sonde_check_range(context, "Refinements", given->refinements, 0, MOST_REFINEMENTS, ""));
  SONDE_TRY(sonde_check_range(context, "StrainLimit", given->strain_limit, 1e-3, 1, ""));
  SONDE_TRY(sonde_check_range(context, "BlockScaling", given->scaling, 0, 2, ""));
  SONDE_TRY(sonde_check_range(context, "PeakSource", given->peak_source, 0, 1, ""));
  SONDE_TRY(sonde_check_range(context, "The share of defects", given->most_defects, 0, 1, ""));
  return sonde_check_range(context, "MinimumCorrelation", given->minimum_correlation, 0, 1, "");
}

static sonde_status find_grid(sonde_context* context, const sonde_matching_params* parameters,
                              const int64_t size[2], sonde_block_grid* grid) {
  SONDE_TRY(check_parameters(context, parameters));
  SONDE_TRY(sonde_check_size(context, "The first frame", (int64_t[]){size[0], size[1], 1}));
  if (size[0] > 1 << 20 || size[1] > 1 << 20 || size[0] * size[1] > 1 << 26)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The frames have %" PRId64 " samples on %" PRId64 " lines, which is too "
                      "many. Match parts of up to 2^26 samples, and 2^20 along an axis.",
                      size[0], size[1]);
  const match_level last = sonde_matching_level_for(parameters, SONDE_MATCHING_LEVELS - 1, size);
  int64_t needed[2];
  for (int axis = 0; axis < 2; ++axis) {
    const double step = (double)parameters->level[SONDE_MATCHING_LEVELS - 1].decimation[axis] /
                        parameters->upsampling[axis];
    needed[axis] = (int64_t)ceil(2 * last.radius[axis] * step) + 1;
    grid->size[axis] = last.lattice.count[axis];
    grid->first[axis] = last.lattice.first[axis] * step;
    grid->pitch[axis] = last.lattice.pitch[axis] * step;
  }
  if (size[0] < needed[0] || size[1] < needed[1])
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The frames have %" PRId64 " samples on %" PRId64 " lines, and are smaller "
                      "than a block of %" PRId64 " on %" PRId64 ". Check AxialAxis, or lower "
                      "BlockRadius.",
                      size[0], size[1], needed[0], needed[1]);
  return SONDE_OK;
}

sonde_status sonde_matching_grid(sonde_context* context, const sonde_matching_params* parameters,
                                 const int64_t frame_size[2], sonde_block_grid* grid) {
  SONDE_BEGIN(context);
  if (!frame_size || !grid)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "The size or the grid is absent. Pass both.");
  return find_grid(context, parameters, frame_size, grid);
}

static sonde_status check_spacing(sonde_context* context, const double spacing[2]) {
  const double ratio = spacing[1] / spacing[0];
  return spacing[0] > 0.0 && ratio >= 1e-3 && ratio <= 1e3
             ? SONDE_OK
             : sonde_fail(context, SONDE_ERROR_ARGUMENT,
                          "The spacing is %g along the lines and %g between them. Give both in one "
                          "unit of length.",
                          spacing[0], spacing[1]);
}

static sonde_status check_frames(sonde_context* context, const sonde_matching_frames* frames) {
  const int64_t *size = frames->first.size, *other = frames->second.size;
  if (size[2] != 1)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The first frame is a volume. Match one plane of it.");
  if (size[0] != other[0] || size[1] != other[1])
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The frames differ in size: %" PRId64 " x %" PRId64 " and %" PRId64
                      " x %" PRId64 ". Crop them to one size.",
                      size[0], size[1], other[0], other[1]);
  SONDE_TRY(sonde_check_inputs(context, "The first frame", &frames->first, 1, size));
  SONDE_TRY(sonde_check_inputs(context, "The second frame", &frames->second, 1, size));
  SONDE_TRY(sonde_check_inputs(context, "A quadrature", frames->quadrature, 2, size));
  if (!frames->quadrature[0].data != !frames->quadrature[1].data)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Only one frame has a quadrature. Give IQ or RF for both.");
  if (frames->quadrature[0].data && !isnan(frames->carrier))
    SONDE_TRY(sonde_check_range(context, "The carrier", frames->carrier, -16, 16, ""));
  return check_spacing(context, frames->spacing);
}

static int compare_floats(const void* a, const void* b) {
  return (*(const float*)a > *(const float*)b) - (*(const float*)a < *(const float*)b);
}

/* The median and the spread of a few samples, passing over the wildest. */
static void survey_frame(const sonde_field* field, int frame, match_pass* pass) {
  enum {
    SAMPLES = 255
  };
  float values[SAMPLES];
  int count = 0;
  for (int i = 0; i < SAMPLES; ++i) {
    const uint64_t at = sonde_random_bits(0, i) % (uint64_t)sonde_sample_count(field->size);
    sonde_field_read(field, (int64_t)at, 1, SONDE_FLOAT32, values + count);
    count += isfinite(values[count]) != 0;
  }
  if (count == 0)
    values[count++] = 0.0F;
  qsort(values, count, sizeof *values, compare_floats);
  const float spread = 0.5F * values[count - 1 - count / 64] - 0.5F * values[count / 64];
  pass->offset[frame] = values[count / 2];
  pass->gain[frame] = spread > 1e-37F ? ldexpf(1.0F, -ilogbf(spread)) : 1.0F;
  pass->black[frame] = values[0] >= 0.0F ? values[0] : NAN;
}

static sonde_status run_job(sonde_context* context, bool on_gpu, sonde_matching_plan* plan,
                            match_job* job) {
  plan->used = job->memory_floats;
  if (!on_gpu && plan->allocated < job->memory_floats) {
    sonde_free(plan->memory);
    plan->memory = sonde_allocate(context, job->memory_floats, sizeof(float));
    plan->allocated = plan->memory ? job->memory_floats : 0;
    if (!plan->memory)
      return SONDE_ERROR_MEMORY;
  }
  job->memory = plan->memory;
  return SONDE_DRIVER(context, on_gpu, match_driver, sonde_match_f32)(context, job);
}

static void write_result(block* blocks, const sonde_block_grid* grid,
                         const sonde_matching_result* result) {
  enum {
    BATCH = 256
  };
  const int64_t count = grid->size[0] * grid->size[1];
  const sonde_field* fields[] = {&result->displacement[0], &result->displacement[1],
                                 &result->correlation, &result->valid};
  for (int64_t first = 0; first < count; first += BATCH) {
    const int64_t length = sonde_min(BATCH, count - first);
    float values[4][BATCH];
    for (int64_t i = 0; i < length; ++i) {
      const block* own = blocks + first + i;
      const bool valid = own->state == BLOCK_MEASURED;
      values[0][i] = valid ? own->shift[0] : NAN;
      values[1][i] = valid ? own->shift[1] : NAN;
      values[2][i] = own->correlation;
      values[3][i] = valid;
    }
    for (int k = 0; k < 4; ++k)
      sonde_field_write(fields[k], first, length, SONDE_FLOAT32, values[k]);
  }
}

static sonde_status match(sonde_context* context, sonde_matching_plan* plan,
                          const sonde_matching_params* parameters,
                          const sonde_matching_frames* frames, match_job* job) {
  match_pass common = {.aspect = (float)(frames->spacing[1] / frames->spacing[0])};
  for (int frame = 0; frame < 2; ++frame) {
    job->frames[0][frame] = frame ? frames->second : frames->first;
    job->frames[1][frame] = frames->quadrature[frame];
    survey_frame(&job->frames[0][frame], frame, &common);
    if (frames->quadrature[0].data) { /* an offset would turn the phase */
      common.offset[frame] = 0.0F;
      common.black[frame] = NAN;
    }
  }
  job->choose_crests = choose_crests;
  const match_design design = design_matching(parameters, frames);
  const double samples =
      (double)sonde_sample_count(frames->first.size) * design.parameters.upsampling[0];
  bool on_gpu = false;
  SONDE_TRY(sonde_choose_backend(context, 1.5e-7 * samples, &on_gpu));
  for (;; on_gpu = false) {
    job->lanes = on_gpu ? 1 : SONDE_WIDEST_LANE;
    sonde_schedule_matching(&design, frames, &common, job);
    const sonde_status status = run_job(context, on_gpu, plan, job);
    if (!sonde_falls_back_to_cpu(context, on_gpu, status))
      return status;
  }
}

sonde_status sonde_match_blocks(sonde_context* context, sonde_matching_plan* plan,
                                const sonde_matching_params* parameters,
                                const sonde_matching_frames* frames,
                                const sonde_matching_result* result) {
  SONDE_BEGIN(context);
  if (!frames || !result || !frames->first.data || !frames->second.data)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "A frame or the result is absent. Give two frames and a result.");
  sonde_block_grid grid = {0};
  SONDE_TRY(check_frames(context, frames));
  SONDE_TRY(find_grid(context, parameters, frames->first.size, &grid));
  if (!frames->quadrature[0].data)
    SONDE_TRY(sonde_check_range(context, "Upsampling", parameters->upsampling[0], 1, 4, ""));
  const int64_t size[3] = {grid.size[0], grid.size[1], 1};
  SONDE_TRY(sonde_check_outputs(context, "displacement", result->displacement, 2, size));
  SONDE_TRY(sonde_check_outputs(context, "correlation", &result->correlation, 1, size));
  SONDE_TRY(sonde_check_outputs(context, "valid", &result->valid, 1, size));

  sonde_matching_plan own_plan = {0};
  match_job* job = sonde_allocate(context, 1, sizeof *job);
  block* blocks = sonde_allocate(context, size[0] * size[1], sizeof *blocks);
  sonde_status status = SONDE_ERROR_MEMORY;
  if (job && blocks) {
    job->given = (match_transfer){0};
    job->wanted.host = blocks;
    status = match(context, plan ? plan : &own_plan, parameters, frames, job);
  }
  if (status == SONDE_OK)
    write_result(blocks, &grid, result);
  sonde_free(own_plan.memory);
  sonde_free(blocks);
  sonde_free(job);
  return status;
}

/* ---- The regulariser alone ---- */

static sonde_status check_maps(sonde_context* context, const sonde_correlation_maps* maps,
                               const double* posterior) {
  if (!maps || !maps->centers || !maps->correlation || !posterior)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The maps, their centres or the posterior are absent. Pass all three.");
  for (int axis = 0; axis < 2; ++axis) {
    SONDE_TRY(
        sonde_check_range(context, "The count of blocks", maps->blocks[axis], 1, 1 << 14, ""));
    SONDE_TRY(sonde_check_range(context, "The count of lags", maps->lags[axis], 1, 1025, ""));
    SONDE_TRY(sonde_check_range(context, "The pitch", maps->pitch[axis], 1e-3, 1e6, ""));
  }
  for (int i = 0; i < 2 * maps->blocks[0] * maps->blocks[1]; ++i)
    SONDE_TRY(sonde_check_range(context, "A centre", maps->centers[i], -1e9, 1e9, ""));
  return check_spacing(context, maps->spacing);
}

static void pack_maps(const sonde_correlation_maps* maps, int row, const match_job* job) {
  const int64_t count = (int64_t)maps->blocks[0] * maps->blocks[1];
  block* blocks = job->given.host;
  for (int64_t i = 0; i < count; ++i)
    blocks[i] = (block){.centre = {maps->centers[2 * i], maps->centers[2 * i + 1]}};
  float* packed = (float*)job->given.host + job->given.floats - job->wanted.floats;
  for (int64_t y = 0; y < count * maps->lags[1]; ++y)
    for (int x = 0; x < row; ++x) {
      const float value = x < maps->lags[0] ? maps->correlation[y * maps->lags[0] + x] : 0.0F;
      packed[y * row + x] = isfinite(value) ? logf(fmaxf(1.0F + value, 1e-7F)) : 0.0F;
    }
}

static void unpack_maps(const sonde_correlation_maps* maps, int row, const float* packed,
                        double* posterior) {
  const int width = maps->lags[0], size = width * maps->lags[1];
  for (int i = 0; i < maps->blocks[0] * maps->blocks[1]; ++i) {
    double top = -INFINITY, total = 0.0;
    for (int k = 0; k < size; ++k) {
      posterior[k] = packed[k / width * row + k % width];
      top = fmax(top, posterior[k]);
    }
    for (int k = 0; k < size; ++k) {
      posterior[k] = exp(posterior[k] - top);
      total += posterior[k];
    }
    for (int k = 0; k < size; ++k)
      posterior[k] /= total;
    posterior += size;
    packed += maps->lags[1] * row;
  }
}

static sonde_status regularise_maps(sonde_context* context, bool on_gpu,
                                    const sonde_matching_params* parameters,
                                    const sonde_correlation_maps* maps, double* posterior) {
  match_job* job = sonde_allocate(context, 1, sizeof *job);
  if (!job)
    return SONDE_ERROR_MEMORY;
  *job = (match_job){.lanes = on_gpu ? 1 : SONDE_WIDEST_LANE};
  const int row = sonde_schedule_regulariser(parameters, maps, job).map_row;
  sonde_matching_plan plan = {0};
  sonde_status status = SONDE_ERROR_MEMORY;
  job->wanted.host = job->given.host = sonde_allocate(context, job->given.floats, sizeof(float));
  if (job->given.host) {
    pack_maps(maps, row, job);
    status = run_job(context, on_gpu, &plan, job);
  }
  if (status == SONDE_OK)
    unpack_maps(maps, row, job->wanted.host, posterior);
  sonde_free(plan.memory);
  sonde_free(job->given.host);
  sonde_free(job);
  return status;
}

sonde_status sonde_regularize_maps(sonde_context* context, const sonde_matching_params* parameters,
                                   const sonde_correlation_maps* maps, double* posterior) {
  SONDE_BEGIN(context);
  SONDE_TRY(check_parameters(context, parameters));
  SONDE_TRY(check_maps(context, maps, posterior));
  const double seconds = 2e-8 * maps->blocks[0] * maps->blocks[1] * maps->lags[0] * maps->lags[1];
  bool on_gpu = false;
  sonde_status status;
  do {
    SONDE_TRY(sonde_choose_backend(context, seconds, &on_gpu));
    status = regularise_maps(context, on_gpu, parameters, maps, posterior);
  } while (sonde_falls_back_to_cpu(context, on_gpu, status));
  return status;
}
