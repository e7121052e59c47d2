// The transmit sum on the GPU. A block bins a few points in shared memory, in fixed point: integer
// atomics are native there, and their sum does not depend on the order.
#ifndef SONDE_ACOUSTICS_WAVES_CUH
#define SONDE_ACOUSTICS_WAVES_CUH

#include "core/cuda/session.cuh"
#include "ultrasound/acoustics_physics.h"

#include <optional>

namespace sonde::cuda {

constexpr int wave_threads = 512, warp_threads = 32;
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

struct BinnedPoint {
  int least, greatest, first_bin;
  float unit, paths[2];
};

template <bool tilted>
__device__ float convolved(const pulse_table& table, const float* taps, int count, float path,
                           int at) {
  float beyond = 0.0F, sum = 0.0F;
  const float* pulse =
      (tilted ? pulse_after(&table, path, &beyond) : table.values + PULSE_MARGIN) + at;
  const int end = min(count, at + 1);
#pragma unroll 4
  for (int i = max(at - table.taps + 1, 0); i < end; ++i)
    sum += taps[i] * (tilted ? lane_mix(__ldg(pulse - i), __ldg(pulse + table.stride - i), beyond)
                             : __ldg(pulse - i));
  return sum;
}

// `together` points, a power of two, share each monopole that is loaded. The other threads of a
// warp take monopoles far apart, whose arrivals seldom meet.
template <bool plain, bool tilted>
__global__ void __launch_bounds__(wave_threads, 2)
    make_waves(const __grid_constant__ sender from, point_list points, int together, int* spill,
               WaveStore store) {
  extern __shared__ int shared_bins[];
  __shared__ BinnedPoint binned[warp_threads];
  const int row = from.width | 1, plane = together * row, planes = tilted ? 2 : 1;
  const int transmit = blockIdx.y, own = threadIdx.x % together;
  const int64_t first_point = blockIdx.x * int64_t{together};
  const int64_t index = min(first_point + own, points.count - 1);
  const float point[3] = {points.position[0][index], points.position[1][index],
                          points.position[2][index]};
  const propagation medium = specialised<plain>(from.medium);
  const emitter_group group = from.groups[transmit];
  const arrival_bounds bounds = bound_arrivals(&medium, &group, point);
  const path_range paths = bound_paths(&from, &group, &bounds);
  const float scale = fixed_point_scale(medium, group.strength, bounds.nearest);
  if (threadIdx.x < together)
    binned[own] = {from.width - 4,
                   0,
                   static_cast<int>(bounds.first_bin),
                   points.amplitude[index] / scale,
                   {paths.least, paths.greatest}};

  const auto sum_into = [&](int* bins) {
    for (int i = threadIdx.x; i < planes * plane; i += wave_threads)
      bins[i] = 0;
    __syncthreads();
    const int parts = warp_threads / together, part = (group.end - group.first + parts - 1) / parts;
    const int start = group.first + threadIdx.x % warp_threads / together * part;
    const int end = min(start + part, group.end);
    const float2* firings =
        reinterpret_cast<const float2*>(from.firings + transmit * from.elements);
    float least = static_cast<float>(from.width - 4), greatest = 0.0F;
#pragma unroll 4
    for (int i = start + threadIdx.x / warp_threads; i < end; i += wave_threads / warp_threads) {
      const float2 fired = __ldg(firings + __ldg(from.element_of + i));
      const monopole source = load_monopole(from.monopoles + i);
      float distance, fraction;
      float amplitude = arrival_amplitude(&medium, ray_to(&medium, &source, point),
                                          source.area * fired.y, &distance) *
                        scale;
      const float delay = source.delay + fired.x;
      const float bin = arrival_bin(&medium, &bounds, from.width, distance, delay, &fraction);
      int* at = bins + own * row + static_cast<int>(bin);
      least = fminf(least, bin), greatest = fmaxf(greatest, bin);
      if (tilted) {
        const float far = amplitude * far_share(&from, &paths, distance, delay);
        add_shares(at + plane, 1, far, fraction);
        amplitude -= far;
      }
      add_shares(at, 1, amplitude, fraction);
    }
    atomicMin(&binned[own].least, static_cast<int>(least));
    atomicMax(&binned[own].greatest, static_cast<int>(greatest));
    __syncthreads();

    // From here on each point has its own run of threads.
    const int team = wave_threads / together, mine = threadIdx.x / team;
    const BinnedPoint found = binned[mine];
    const int count = found.greatest - found.least + 4;
    int* counts = bins + mine * row + found.least;
    float* taps = reinterpret_cast<float*>(counts);
    for (int i = threadIdx.x % team; i < count; i += team)
      for (int p = 0; p < planes; ++p)
        taps[p * plane + i] = static_cast<float>(counts[p * plane + i]) * found.unit;
    __syncthreads();
    if (first_point + mine >= points.count)
      return;
    const int first = found.first_bin + found.least - from.pulse.centre, lead = ~first & 1;
    const wave_span span = {first - lead, count + from.pulse.taps - 1 + lead};
    float* wave = store.wave(transmit, first_point + mine);
    for (int i = threadIdx.x % team - WAVE_MARGIN; i < span.count + WAVE_MARGIN; i += team) {
      const int at = i - lead;
      float sum = 0.0F;
      if (!from.pulse.values)
        sum = at >= 0 && at < count ? taps[at] : 0.0F;
      else
        for (int p = 0; p < planes; ++p)
          sum += convolved<tilted>(from.pulse, taps + p * plane, count, found.paths[p], at);
      wave[i] = sum;
    }
    if (threadIdx.x % team == 0)
      store.span(transmit, first_point + mine) = span;
  };
  // Two calls, so that the compiler knows which memory each one uses.
  if (spill)
    sum_into(spill + (blockIdx.y * int64_t{gridDim.x} + blockIdx.x) * planes * plane);
  else
    sum_into(shared_bins);
}

// A sender and its points on the GPU, and room for the waves at a batch of those.
class DeviceSender {
public:
  DeviceSender(Session& gpu, const sender& from, const point_list& points)
      : gpu_(gpu), from_(from), count_(points.count),
        monopoles_(gpu, from.monopoles, from.monopole_count),
        element_of_(gpu, from.element_of, from.monopole_count),
        firings_(gpu, from.firings, from.transmits * from.elements),
        groups_(gpu, from.groups, from.transmits), points_(gpu, 4 * points.count),
        pulse_(gpu, from.pulse.values, int64_t{from.pulse.nodes} * from.pulse.stride) {
    from_.monopoles = monopoles_.get(), from_.element_of = element_of_.get();
    from_.firings = firings_.get(), from_.groups = groups_.get(), from_.pulse.values = pulse_.get();
    for (int i = 0; i < 4; ++i)
      gpu.upload_bytes(i < 3 ? points.position[i] : points.amplitude,
                       count_ * int64_t{sizeof(float)}, points_.get() + i * count_);
    const int64_t stride = wave_floats(&from), point_bytes = 2 * from.transmits * stride * 4;
    int64_t budget = batch_bytes;
    if (count_ * point_bytes > budget / 8)
      budget = sonde_min(budget, gpu.available_bytes() / 2);
    const int64_t capacity = sonde_max(sonde_min(budget / point_bytes, count_), 1);
    samples_.emplace(gpu, from.transmits * capacity * stride);
    spans_.emplace(gpu, from.transmits * capacity);
    store_ = {samples_->get(), spans_->get(), capacity, stride};
    choose_layout();
  }

  const sender& from() const { return from_; }
  const WaveStore& store() const { return store_; }

  // Makes the waves at each batch, and calls use(first, points).
  template <class Use>
  void for_each_batch(Use use) const {
    for (int64_t first = 0; first < count_; first += store_.capacity) {
      if (first > 0) {
        gpu_.check(cudaStreamSynchronize(gpu_.stream()));
        gpu_.progress(static_cast<double>(first) / static_cast<double>(count_));
      }
      float* at = points_.get() + first;
      const point_list batch = {sonde_min(store_.capacity, count_ - first),
                                {at, at + count_, at + 2 * count_},
                                at + 3 * count_};
      const dim3 blocks(blocks_for(batch.count, together_), static_cast<unsigned>(from_.transmits));
      gpu_.timed([&] {
        kernel()<<<blocks, wave_threads, shared_bytes_, gpu_.stream()>>>(
            from_, batch, together_, spill_ ? spill_->get() : nullptr, store_);
        use(first, batch);
      });
    }
  }

private:
  static constexpr int64_t batch_bytes = 512 << 20, most_shared_bytes = 60 << 10;

  using Kernel = void (*)(sender, point_list, int, int*, WaveStore);
  Kernel kernel() const {
    return from_.tilted             ? make_waves<false, true>
           : is_plain(from_.medium) ? make_waves<true, false>
                                    : make_waves<false, false>;
  }

  void choose_layout() {
    const int64_t bins = (from_.tilted ? 2 : 1) * int64_t{from_.width | 1};
    const int64_t wanted_blocks = 4 * int64_t{gpu_.multiprocessors()};
    while (together_ > 1 && (together_ * bins * 4 > most_shared_bytes ||
                             store_.capacity * from_.transmits < together_ * wanted_blocks))
      together_ /= 2;
    if (bins * 4 > most_shared_bytes)
      spill_.emplace(gpu_, from_.transmits * store_.capacity * bins);
    else
      shared_bytes_ = static_cast<size_t>(together_ * bins * 4);
    gpu_.check(cudaFuncSetAttribute(kernel(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(most_shared_bytes)));
  }

  Session& gpu_;
  sender from_;
  int64_t count_;
  Array<monopole> monopoles_;
  Array<int32_t> element_of_;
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
