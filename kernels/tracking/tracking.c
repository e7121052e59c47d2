/* Checks a call and cuts it into tiles, which bound the memory at any image size. */
#include "core/field.h"
#include "tracking/schedule.h"

#include <math.h>

enum {
  TILE_SIDE = 1536, /* with its halo: 130 MB */
  LEAST_TILE_CORE = 512
};

sonde_tracking_params sonde_tracking_defaults(void) {
  return (sonde_tracking_params){.method = SONDE_TRACKING_REFINED,
                                 .window_sigma = 5.0,
                                 .search_radius = 5,
                                 .stiffness = 2.0,
                                 .minimum_correlation = 0.2};
}

static sonde_status configure(sonde_context* context, const sonde_tracking_params* given,
                              tracking_tile* tile) {
  const sonde_status bad = SONDE_ERROR_ARGUMENT;
  if (!given)
    return sonde_fail(context, bad, "There are no parameters. Use sonde_tracking_defaults().");
  if (given->method != SONDE_TRACKING_REFINED && given->method != SONDE_TRACKING_SOFT_MINIMUM)
    return sonde_fail(context, bad, "Method is %d. Choose Refined or SoftMinimum.",
                      (int)given->method);
  if (!(given->window_sigma >= 1.0 && given->window_sigma <= LARGEST_SIGMA))
    return sonde_fail(context, bad, "WindowSigma is %g. Give it from 1 to %d pixels.",
                      given->window_sigma, LARGEST_SIGMA);
  if (given->search_radius < 1 || given->search_radius > LARGEST_SEARCH_RADIUS)
    return sonde_fail(context, bad, "SearchRadius is %d. Give it from 1 to %d pixels.",
                      given->search_radius, LARGEST_SEARCH_RADIUS);
  if (!(given->stiffness > 0.0 && given->stiffness <= 1e30))
    return sonde_fail(context, bad, "Stiffness is %g. Give it a positive value, such as 2.",
                      given->stiffness);
  if (!(fabs(given->minimum_correlation) <= 1.0))
    return sonde_fail(context, bad, "MinimumCorrelation is %g. Give it from -1 to 1.",
                      given->minimum_correlation);
  sonde_tracking_configure(given, tile);
  return SONDE_OK;
}

sonde_status sonde_tracking_halo(sonde_context* context, const sonde_tracking_params* parameters,
                                 int64_t* pixels) {
  SONDE_TRY(sonde_begin(context));
  tracking_tile tile = {0};
  SONDE_TRY(configure(context, parameters, &tile));
  if (!pixels)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "There is no place for the halo. Pass one.");
  *pixels = sonde_tracking_reach(&tile);
  return SONDE_OK;
}

/* Pixels counted from the frames' first. */
typedef struct box {
  int64_t first[3], size[3];
} box;

static sonde_status check_fields(sonde_context* context, const sonde_tracking_frames* frames,
                                 const sonde_tracking_result* flow, box* wanted) {
  const sonde_status bad = SONDE_ERROR_ARGUMENT;
  if (!frames || !flow || !frames->first.data || !frames->second.data)
    return sonde_fail(context, bad, "A frame or the flow is absent. Give two images and a flow.");
  const int64_t* size = frames->first.size;
  SONDE_TRY(sonde_check_size(context, "The first frame", size));
  if (size[2] != 1)
    return sonde_fail(context, bad, "The first frame is a volume. Track one plane of it.");
  SONDE_TRY(sonde_check_inputs(context, "The first frame", &frames->first, 1, size));
  SONDE_TRY(sonde_check_inputs(context, "The second frame", &frames->second, 1, size));
  SONDE_TRY(sonde_check_inputs(context, "The mask", &frames->mask, 1, size));
  *wanted = (box){{0, 0, 0}, {size[0], size[1], 1}};
  for (int axis = 0; axis < 2 && (flow->size[0] != 0 || flow->size[1] != 0); ++axis) {
    const double first = (double)flow->first_pixel[axis] - (double)frames->first_pixel[axis];
    if (first < 0.0 || flow->size[axis] < 1 ||
        first + (double)flow->size[axis] > (double)size[axis])
      return sonde_fail(
          context, bad,
          "The flow's pixels do not lie within the frames. Check first_pixel and size.");
    wanted->first[axis] = (int64_t)first;
    wanted->size[axis] = flow->size[axis];
  }
  SONDE_TRY(sonde_check_outputs(context, "displacement", flow->displacement, 2, wanted->size));
  SONDE_TRY(sonde_check_outputs(context, "correlation", &flow->correlation, 1, wanted->size));
  return sonde_check_outputs(context, "valid", &flow->valid, 1, wanted->size);
}

/* The binary exponent of a frame's bright pixels, from a sample that passes over a few wild ones.
 */
static int bright_exponent(const sonde_field* frame) {
  enum {
    ROWS = 32,
    PASSED_OVER = 3
  };
  int exponents[PASSED_OVER + 1] = {0}, found = 0; /* the largest rows', in falling order */
  float row[TILE_SIDE];
  const int64_t length = sonde_min(frame->size[0], TILE_SIDE);
  for (int64_t y = 0; y < frame->size[1]; y += sonde_divide_up(frame->size[1], ROWS)) {
    sonde_field_read(frame, y * frame->size[0], length, SONDE_FLOAT32, row);
    float largest = 0.0F;
    for (int64_t x = 0; x < length; ++x)
      if (isfinite(row[x]) && fabsf(row[x]) > largest)
        largest = fabsf(row[x]);
    if (largest == 0.0F)
      continue;
    int exponent = ilogbf(largest);
    for (int k = 0; k < found; ++k)
      if (exponent > exponents[k]) {
        const int smaller = exponents[k];
        exponents[k] = exponent;
        exponent = smaller;
      }
    if (found <= PASSED_OVER)
      exponents[found++] = exponent;
  }
  return exponents[found > PASSED_OVER ? PASSED_OVER : 0];
}

/* A power of 4 changes no digit of any result, square roots included, so tiles need not agree. */
static float scale_for(int exponent) {
  const int target = 16;
  return ldexpf(1.0F, (int)sonde_min((target - exponent) / 2 * 2, 126));
}

static sonde_field part_of(const sonde_field* field, const int64_t first[3], const box* part) {
  return field->data ? sonde_field_window(field, first, part->size) : *field;
}

static void place_tile(const sonde_tracking_frames* frames, const sonde_tracking_result* flow,
                       const box* wanted, const box* core, tracking_job* job) {
  tracking_tile* tile = &job->tile;
  const int reach = sonde_tracking_reach(tile);
  box read = *core;
  int64_t in_flow[3] = {0}, phase[2];
  for (int axis = 0; axis < 2; ++axis) {
    read.first[axis] = sonde_max(core->first[axis] - reach, 0);
    read.size[axis] =
        sonde_min(core->first[axis] + core->size[axis] + reach, frames->first.size[axis]) -
        read.first[axis];
    in_flow[axis] = core->first[axis] - wanted->first[axis];
    phase[axis] =
        (frames->first_pixel[axis] % BLOCK_PIXELS + BLOCK_PIXELS + read.first[axis]) % BLOCK_PIXELS;
  }
  tile->width = (int32_t)read.size[0];
  tile->height = (int32_t)read.size[1];
  tile->left = (int32_t)phase[0];
  tile->top = (int32_t)phase[1];
  job->result_left = (int32_t)(phase[0] + core->first[0] - read.first[0]);
  job->result_top = (int32_t)(phase[1] + core->first[1] - read.first[1]);
  job->result_width = (int32_t)core->size[0];
  job->result_height = (int32_t)core->size[1];
  job->inputs[FIRST_FRAME] = part_of(&frames->first, read.first, &read);
  job->inputs[SECOND_FRAME] = part_of(&frames->second, read.first, &read);
  job->inputs[FRAME_MASK] = part_of(&frames->mask, read.first, &read);
  job->outputs[FLOW_X] = part_of(&flow->displacement[0], in_flow, core);
  job->outputs[FLOW_Y] = part_of(&flow->displacement[1], in_flow, core);
  job->outputs[FLOW_QUALITY] = part_of(&flow->correlation, in_flow, core);
  job->outputs[FLOW_VALID] = part_of(&flow->valid, in_flow, core);
  tile->scale[FIRST_FRAME] = scale_for(bright_exponent(&job->inputs[FIRST_FRAME]));
  tile->scale[SECOND_FRAME] = tile->soft_minimum
                                  ? tile->scale[FIRST_FRAME]
                                  : scale_for(bright_exponent(&job->inputs[SECOND_FRAME]));
}

static sonde_status track_tiles(sonde_context* context, const sonde_tracking_frames* frames,
                                const sonde_tracking_result* flow, const box* wanted, bool on_gpu,
                                tracking_job* job) {
  const int64_t side = sonde_max(TILE_SIDE - 2 * sonde_tracking_reach(&job->tile), LEAST_TILE_CORE);
  int64_t cuts[2];
  for (int axis = 0; axis < 2; ++axis)
    cuts[axis] =
        frames->first.size[axis] <= TILE_SIDE ? 1 : sonde_divide_up(wanted->size[axis], side);
  const int64_t tiles = cuts[0] * cuts[1];
  int64_t allocated = 0;
  for (int64_t i = 0; i < tiles; ++i) {
    box core = *wanted;
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t step = sonde_divide_up(wanted->size[axis], cuts[axis]);
      const int64_t before = step * (axis ? i / cuts[0] : i % cuts[0]);
      core.first[axis] += before;
      core.size[axis] = sonde_min(step, wanted->size[axis] - before);
    }
    place_tile(frames, flow, wanted, &core, job);
    job->progress_from = (double)i / (double)tiles;
    job->progress_to = (double)(i + 1) / (double)tiles;
    sonde_tracking_schedule(job);
    if (!on_gpu && job->memory_floats > allocated) {
      allocated = job->memory_floats + (tiles > 1 ? job->memory_floats / 4 : 0); /* for the next */
      sonde_free(job->tile.memory);
      job->tile.memory = sonde_allocate(context, allocated, sizeof(float));
      if (!job->tile.memory)
        return SONDE_ERROR_MEMORY;
    }
    SONDE_TRY(SONDE_DRIVER(context, on_gpu, tracking_driver, sonde_track_tile_f32)(context, job));
  }
  return SONDE_OK;
}

sonde_status sonde_track(sonde_context* context, const sonde_tracking_params* parameters,
                         const sonde_tracking_frames* frames, const sonde_tracking_result* flow) {
  SONDE_TRY(sonde_begin(context));
  tracking_job job = {0};
  box wanted = {{0}, {0}};
  SONDE_TRY(configure(context, parameters, &job.tile));
  SONDE_TRY(check_fields(context, frames, flow, &wanted));
  job.tile.masked = frames->mask.data != NULL;

  const double side = 2.0 * job.tile.search_radius + 1.0;
  const double pixel_seconds = 3e-8 + side * side * (job.tile.soft_minimum ? 2e-9 : 1e-10);
  const double seconds = pixel_seconds * (double)sonde_sample_count(wanted.size);
  job.passes = sonde_allocate(context, sonde_tracking_most_passes(&job.tile), sizeof *job.passes);
  if (!job.passes)
    return SONDE_ERROR_MEMORY;
  bool on_gpu;
  sonde_status status;
  do {
    status = sonde_choose_backend(context, seconds, &on_gpu);
    job.lanes = on_gpu ? 1 : SONDE_WIDEST_LANE;
    if (status == SONDE_OK)
      status = track_tiles(context, frames, flow, &wanted, on_gpu, &job);
  } while (sonde_falls_back_to_cpu(context, on_gpu, status));
  sonde_free(job.tile.memory);
  sonde_free(job.passes);
  return status;
}
