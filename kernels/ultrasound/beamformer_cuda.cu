// A thread for each pixel.
#include "ultrasound/beamformer_physics.h"
#include "ultrasound/channel_filter.cuh"

namespace {

using namespace sonde::cuda;

constexpr int threads = 128;

__global__ void __launch_bounds__(threads)
    delay_and_sum(const __grid_constant__ beamformer_job job, const float* __restrict__ baseband) {
  const int64_t at = blockIdx.x * int64_t{threads} + threadIdx.x;
  if (at >= job.pixels)
    return;
  const int64_t row = at / job.size[0];
  const float pixel[3] = {job.coordinates[0][at % job.size[0]],
                          job.coordinates[1][row % job.size[1]],
                          job.coordinates[2][row / job.size[1]]};
  float sums[SUM_COUNT];
  for (int sum = 0; sum < SUM_COUNT; ++sum)
    sums[sum] = job.first > 0 ? job.sums[sum][at] : 0.0F;
  for (int32_t transmit = 0; transmit < job.count; ++transmit)
    add_transmit(&job, job.first + transmit,
                 baseband + int64_t{transmit} * job.elements * job.filter.outputs, pixel, sums);
  for (int sum = 0; sum < SUM_COUNT; ++sum)
    job.sums[sum][at] = sums[sum];
}

} // namespace

sonde_status SONDE_VARIANT(sonde_delay_and_sum)(sonde_context* context, const beamformer_job* job) {
  return run(context, [&](Session& gpu) {
    const int64_t channels = int64_t{job->count} * job->elements;
    const int64_t sum_bytes = job->pixels * int64_t{sizeof(float)};
    const Array<float> input(gpu, job->input, channels * job->input_length);
    const Array<float> baseband(gpu, channels * job->filter.outputs);
    const DeviceFilter filter(gpu, job->filter);
    filter.apply(input.get(), job->input_length, channels, baseband.get());

    const Array<float> x(gpu, job->coordinates[0], job->size[0]),
        y(gpu, job->coordinates[1], job->size[1]), z(gpu, job->coordinates[2], job->size[2]),
        sums(gpu, SUM_COUNT * job->pixels);
    const Array<receiver> receivers(gpu, job->receivers, job->elements);
    const Array<sent_beam> beams(gpu, job->beams, job->beam_count);
    beamformer_job device = *job;
    device.coordinates[0] = x.get(), device.coordinates[1] = y.get(),
    device.coordinates[2] = z.get();
    device.receivers = receivers.get();
    device.beams = beams.get();
    for (int sum = 0; sum < SUM_COUNT; ++sum) {
      device.sums[sum] = sums.get() + sum * job->pixels;
      if (job->first > 0)
        gpu.upload_bytes(job->sums[sum], sum_bytes, device.sums[sum]);
    }
    gpu.timed([&] {
      delay_and_sum<<<blocks_for(job->pixels, threads), threads, 0, gpu.stream()>>>(device,
                                                                                    baseband.get());
    });
    const bool is_last = job->first + job->count == job->beam_count;
    for (int sum = 0; sum < SUM_COUNT; ++sum)
      if (sum != SUM_IMAGINARY || !is_last)
        gpu.download_bytes(device.sums[sum], sum_bytes, job->sums[sum]);
  });
}
