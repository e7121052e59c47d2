/* One pulse's delay and sum, with a pixel in each lane. */
#include "ultrasound/beamformer_physics.h"
#include "ultrasound/beamformer_tasks.h"
#include "ultrasound/waves_lanes.h"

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
  place_pixels(&job, start, scratch);
  for (int sum = 0; sum < job.sum_count && job.first == 0; ++sum)
    memset(job.sums[sum] + start, 0,
           (size_t)sonde_divide_up(count, LANE_COUNT) * LANE_COUNT * sizeof(float));
  for (int32_t transmit = 0; transmit < job.count; ++transmit)
    for (int64_t i = 0; i < count; i += LANE_COUNT) {
      lane pixel[3], sums[SUM_COUNT];
      load_pixels(scratch, i, pixel);
      for (int sum = 0; sum < SUM_COUNT; ++sum)
        sums[sum] = sum < job.sum_count ? lane_load(job.sums[sum] + start + i) : lane_splat(0.0F);
      add_transmit(&job, job.first + transmit,
                   work->baseband + (int64_t)transmit * job.elements * job.filter.outputs, pixel,
                   sums);
      for (int sum = 0; sum < job.sum_count; ++sum)
        lane_store(job.sums[sum] + start + i, sums[sum]);
    }
}

sonde_status SONDE_VARIANT(sonde_delay_and_sum)(sonde_context* context, const beamformer_job* job) {
  const int64_t channels = (int64_t)job->count * job->elements;
  const summing work = {job,
                        sonde_allocate(context, channels * job->filter.outputs, sizeof(float))};
  if (!work.baseband)
    return SONDE_ERROR_MEMORY;
  const sonde_status status =
      demodulate_and_sum(context, job, demodulate, sum_pixels, sizeof(pixel_places), &work);
  sonde_free(work.baseband);
  return status;
}
