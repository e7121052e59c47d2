// The waves that a transmit makes at points, on the GPU, and what the sums over sources share.
#ifndef SONDE_ACOUSTICS_WAVES_CUH
#define SONDE_ACOUSTICS_WAVES_CUH

#include "ultrasound/strips.cuh"

#include <optional>

namespace sonde::cuda {

constexpr int warp_threads = 32;
constexpr int warps_in_block = 4, block_threads = warps_in_block * warp_threads;
constexpr unsigned whole_warp = 0xffffffffU;

// Each wave starts in an odd bin, at a multiple of 16 bytes, and has WAVE_MARGIN zeros on each
// side.
struct WaveStore {
  float* samples;
  wave_span* spans;
  int64_t capacity, stride;

  __device__ float* wave(int64_t transmit, int64_t point) const {
    return samples + (transmit * capacity + point) * stride + WAVE_MARGIN;
  }
  __device__ wave_span& span(int64_t transmit, int64_t point) const {
    return spans[transmit * capacity + point];
  }
};

__device__ inline monopole load_monopole(const monopole* source) {
  const float4 a = __ldg(reinterpret_cast<const float4*>(source));
  const float4 b = __ldg(reinterpret_cast<const float4*>(source) + 1);
  return {{a.x, a.y, a.z}, a.w, {b.x, b.y, b.z}, b.w};
}

// The loops over monopoles are bound by their instructions, so the usual medium, with no loss and
// point sources, is compiled apart.
inline bool is_plain(const propagation& medium) {
  return medium.loss == 0.0F && !medium.line_sources;
}
template <bool plain>
__device__ propagation specialised(propagation medium) {
  if (plain)
    medium.loss = 0.0F, medium.line_sources = false;
  return medium;
}

// Counts for each unit of amplitude: a bin gets at most two thirds of SPLINE_SUM times all of it.
__device__ inline float fixed_point_scale(const propagation& medium, float strength,
                                          float nearest) {
  const float most = SPLINE_SUM * strength * spreading(&medium, nearest, 1.0F / nearest);
  return 0x1p31F / fmaxf(most, 1e-25F);
}

__device__ inline void add_shares(int* bins, int step, float amplitude, float fraction) {
  float shares[4];
  spline_shares(amplitude, fraction, shares);
#pragma unroll
  for (int i = 0; i < 4; ++i)
    atomicAdd(bins + i * step, __float2int_rn(shares[i]));
}

template <class Operation, class T>
__device__ T across_warp(T value, Operation operation) {
#pragma unroll
  for (int distance = warp_threads / 2; distance > 0; distance /= 2)
    value = operation(value, __shfl_xor_sync(whole_warp, value, distance));
  return value;
}
__device__ inline float warp_sum(float value) {
  return across_warp(value, [](float a, float b) { return a + b; });
}

// A sender and its points on the GPU, and room for the waves at a batch of those.
class DeviceSender {
public:
  DeviceSender(Session& gpu, const sender& from, const point_list& points);

  const sender& from() const { return from_; }
  const strip_table& strips() const { return strips_; }
  const WaveStore& store() const { return store_; }

  // Makes the waves at each batch, and calls use(first, points). The progress runs on from `done`.
  void for_each_batch(const std::function<void(int64_t, const point_list&)>& use, double done = 0.0,
                      double share = 1.0) const;

private:
  void choose_layout();

  Session& gpu_;
  sender from_;
  int64_t count_;
  strip_table strips_;
  Array<monopole> monopoles_;
  Array<int32_t> element_of_;
  Array<emitter_group> element_groups_;
  Array<firing> firings_;
  Array<emitter_group> groups_;
  Array<float> points_, pulse_;
  std::optional<Array<float>> samples_;
  std::optional<Array<wave_span>> spans_;
  std::optional<Array<int>> spill_; // for bins that shared memory cannot hold
  WaveStore store_{};
  int together_ = warp_threads;
  size_t shared_bytes_ = 0;
};

} // namespace sonde::cuda

#endif
