// A channel_filter on the GPU.
#ifndef SONDE_ACOUSTICS_CHANNEL_FILTER_CUH
#define SONDE_ACOUSTICS_CHANNEL_FILTER_CUH

#include "core/cuda/session.cuh"
#include "ultrasound/job.h"

namespace sonde::cuda {

constexpr int channels_in_thread = 4; // they share the weights

static __global__ void filter_channels(channel_filter filter, const float* __restrict__ input,
                                       int64_t input_length, int64_t channels,
                                       float* __restrict__ output) {
  const int64_t n = blockIdx.y * int64_t{blockDim.x} + threadIdx.x;
  const int64_t first = blockIdx.x * int64_t{channels_in_thread};
  if (n >= filter.outputs)
    return;
  const float4* weights = reinterpret_cast<const float4*>(filter.weights + n * filter.taps);
  float sums[channels_in_thread] = {};
  for (int k = 0; k < filter.taps / 4; ++k) {
    const float4 w = __ldg(weights + k);
#pragma unroll
    for (int i = 0; i < channels_in_thread; ++i) {
      const float* at =
          input + min(first + i, channels - 1) * input_length + filter.start[n] + 4 * k;
      sums[i] += w.x * at[0] + w.y * at[1] + w.z * at[2] + w.w * at[3];
    }
  }
#pragma unroll
  for (int i = 0; i < channels_in_thread; ++i)
    if (first + i < channels)
      output[(first + i) * filter.outputs + n] = sums[i];
}

class DeviceFilter {
public:
  DeviceFilter(Session& gpu, const channel_filter& filter)
      : gpu_(gpu), start_(gpu, filter.start, filter.outputs),
        weights_(gpu, filter.weights, filter.outputs * filter.taps), filter_{filter.outputs,
                                                                             filter.taps,
                                                                             start_.get(),
                                                                             weights_.get()} {}

  const channel_filter& get() const { return filter_; }

  void apply(const float* input, int64_t input_length, int64_t channels, float* output) const {
    const int threads = filter_.outputs > 128 * 65535 ? 1024 : 128;
    const dim3 blocks(blocks_for(channels, channels_in_thread),
                      blocks_for(filter_.outputs, threads));
    gpu_.timed([&] {
      filter_channels<<<blocks, threads, 0, gpu_.stream()>>>(filter_, input, input_length, channels,
                                                             output);
    });
  }

private:
  Session& gpu_;
  Array<int32_t> start_;
  Array<float> weights_;
  channel_filter filter_;
};

} // namespace sonde::cuda

#endif
