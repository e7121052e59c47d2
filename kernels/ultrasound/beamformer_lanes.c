#include "core/parallel.h"
#include "ultrasound/beamformer_physics.h"
#include "ultrasound/waves_lanes.h"

enum {
  PIXELS_IN_TASK = 2048
};

typedef struct summing {
  const beamformer_job* job;
  float* baseband;
} summing;

static void demodulate(const void* untyped, int64_t channel, void* scratch) {
  (void)scratch;
  const summing* work = untyped;
  const beamformer_job* job = work->job;
  SONDE_VARIANT(sonde_filter_channel)
  (&job->filter, job->input + channel * job->input_length,
   work->baseband + channel * job->filter.outputs);
}

static void sum_pixels(const void* untyped, int64_t task, void* scratch) {
  const summing* work = untyped;
  const beamformer_job job = *work->job;
  const int64_t start = task * PIXELS_IN_TASK,
                count = sonde_min(PIXELS_IN_TASK, job.pixels - start);
  float(*places)[PIXELS_IN_TASK] = scratch;
  int64_t index[3] = {start % job.size[0], start / job.size[0] % job.size[1],
                      start / job.size[0] / job.size[1]};
  for (int64_t i = 0; i < PIXELS_IN_TASK; ++i) {
    for (int axis = 0; axis < 3; ++axis)
      places[axis][i] = job.coordinates[axis][index[axis]];
    for (int axis = 0; axis < 3 && ++index[axis] == job.size[axis]; ++axis)
      index[axis] = 0;
  }
  for (int sum = 0; sum < SUM_COUNT && job.first == 0; ++sum)
    memset(job.sums[sum] + start, 0,
           (size_t)sonde_divide_up(count, LANE_COUNT) * LANE_COUNT * sizeof(float));
  for (int32_t transmit = 0; transmit < job.count; ++transmit)
    for (int64_t i = 0; i < count; i += LANE_COUNT) {
      lane pixel[3], sums[SUM_COUNT];
      for (int axis = 0; axis < 3; ++axis)
        pixel[axis] = lane_load(places[axis] + i);
      for (int sum = 0; sum < SUM_COUNT; ++sum)
        sums[sum] = lane_load(job.sums[sum] + start + i);
      add_transmit(&job, job.first + transmit,
                   work->baseband + (int64_t)transmit * job.elements * job.filter.outputs, pixel,
                   sums);
      for (int sum = 0; sum < SUM_COUNT; ++sum)
        lane_store(job.sums[sum] + start + i, sums[sum]);
    }
}

sonde_status SONDE_VARIANT(sonde_delay_and_sum)(sonde_context* context, const beamformer_job* job) {
  const int64_t channels = (int64_t)job->count * job->elements;
  const summing work = {job,
                        sonde_allocate(context, channels * job->filter.outputs, sizeof(float))};
  if (!work.baseband)
    return SONDE_ERROR_MEMORY;
  const double from = context->span_from, to = context->span_to;
  sonde_progress_span(context, from, from + 0.1 * (to - from));
  sonde_status status = sonde_parallel_for(context, channels, 0, demodulate, &work);
  sonde_progress_span(context, context->span_to, to);
  if (status == SONDE_OK)
    status = sonde_parallel_for(context, sonde_divide_up(job->pixels, PIXELS_IN_TASK),
                                sizeof(float[3][PIXELS_IN_TASK]), sum_pixels, &work);
  sonde_free(work.baseband);
  return status;
}
