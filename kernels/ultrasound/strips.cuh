// Element tables on the GPU. A thread makes one strip's response, four taps at a time.
#ifndef SONDE_ACOUSTICS_STRIPS_CUH
#define SONDE_ACOUSTICS_STRIPS_CUH

#include "core/cuda/session.cuh"
#include "ultrasound/strip_physics.h"

namespace sonde::cuda {

// The width's taps are a filter in transposed form, through which the blended row streams.
class StripTaps {
public:
  // The response starts in an even bin.
  __device__ StripTaps(const propagation& medium, const strip_table& table, strip_response& found)
      : right_(table.stride / 4), down_(table.stride / 4 * table.sags) {
    sum_across_strips(&medium, &table, STRIP_TAPS - 1, &found);
    const int row_first = static_cast<int>(found.row_first), lead = row_first & 3;
    const int start = static_cast<int>(found.first_bin) + row_first - lead, odd = start & 1;
    const int count = static_cast<int>(strip_tap_count(&found));
    span_ = {start - odd, count > 0 ? count + lead + odd : 0};
    row_ = reinterpret_cast<const float4*>(table.values) + found.row * right_ + row_first / 4;
    row_left_ = count > 0 ? static_cast<int>(found.row_count) + lead : 0;
#pragma unroll
    for (int k = 0; k < STRIP_TAPS; ++k) {
      const float before = k > 0 ? found.across[k - 1] : 0.0F;
      across_[k] = odd ? before : k < STRIP_TAPS - 1 ? found.across[k] : 0.0F;
    }
#pragma unroll
    for (int i = 0; i < 4; ++i)
      weights_[i] = found.row_weights[i];
  }

  __device__ wave_span span() const { return span_; }

  // Zeros follow the response.
  __device__ float4 next() {
    float taps[4] = {};
#pragma unroll
    for (int corner = 0; corner < 4; ++corner)
      if (row_left_ > 0) {
        const float4 quad = __ldg(row_ + corner % 2 * right_ + corner / 2 * down_);
        taps[0] += weights_[corner] * quad.x, taps[1] += weights_[corner] * quad.y;
        taps[2] += weights_[corner] * quad.z, taps[3] += weights_[corner] * quad.w;
      }
    ++row_, row_left_ -= 4;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float input = taps[i];
      taps[i] = open_[0] + across_[0] * input;
#pragma unroll
      for (int k = 1; k < STRIP_TAPS; ++k)
        open_[k - 1] = open_[k] + across_[k] * input;
    }
    return {taps[0], taps[1], taps[2], taps[3]};
  }

private:
  float across_[STRIP_TAPS], open_[STRIP_TAPS] = {}, weights_[4];
  const float4* row_;
  int right_, down_, row_left_;
  wave_span span_;
};

// A tier's table, whose values stay on the GPU for as long as the probe keeps it. No strips if the
// tier has no table.
inline strip_table resident_strips(Session& gpu, const source_list& sources) {
  element_table* table = sources.table;
  if (!table)
    return {};
  if (!table->on_gpu || table->gpu_era != gpu.era() || table->gpu != gpu.device()) {
    sonde_gpu_release(std::exchange(table->on_gpu, nullptr), table->gpu_era);
    const int64_t bytes = table->floats * int64_t{sizeof(float)};
    table->on_gpu = static_cast<float*>(gpu.allocate_lasting(bytes));
    table->gpu_era = gpu.era();
    table->gpu = -1; // until the copy is whole
    gpu.upload_bytes(sources.strips->values, bytes, table->on_gpu);
    gpu.check(cudaStreamSynchronize(gpu.stream()));
    table->gpu = gpu.device();
  }
  strip_table strips = *sources.strips;
  strips.values = table->on_gpu;
  return strips;
}

} // namespace sonde::cuda

#endif
