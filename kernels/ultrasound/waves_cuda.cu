// The transmit sum on the GPU. A block bins a few points in shared memory, in fixed point: integer
// atomics are native there, and their sum does not depend on the order.
#include "ultrasound/waves.cuh"

namespace sonde::cuda {
namespace {

constexpr int wave_threads = 512, strip_threads = 128;
__host__ __device__ constexpr int threads_for(bool tabulated) {
  return tabulated ? strip_threads : wave_threads;
}
constexpr int64_t batch_bytes = 512 << 20, most_shared_bytes = 60 << 10;

struct BinnedPoint {
  int least, end, first_bin;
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

// One thread's part in the transmit sum at a point.
template <bool tilted>
struct Binner {
  const sender& from;
  const propagation medium;
  const emitter_group group;
  const float* point;
  const arrival_bounds bounds;
  const path_range paths;
  const float scale;
  const int together, plane;
  int least, end; // of the bins that it has used

  __device__ firing firing_of(int element) const {
    const float2 fired =
        __ldg(reinterpret_cast<const float2*>(from.firings) + blockIdx.y * from.elements + element);
    return {fired.x, fired.y};
  }

  // A warp's points share each monopole that is loaded. Its other threads take monopoles far apart,
  // whose arrivals seldom meet.
  __device__ void add_monopoles(int* bins) {
    const source_list& sources = from.sources;
    const int begin = sources.element_groups[group.first].first;
    const int count = sources.element_groups[group.end - 1].end - begin;
    const int parts = warp_threads / together, part = (count + parts - 1) / parts;
    const int start = begin + threadIdx.x % warp_threads / together * part;
    const int stop = min(start + part, begin + count);
    float first = static_cast<float>(least), last = 0.0F;
#pragma unroll 4
    for (int i = start + threadIdx.x / warp_threads; i < stop; i += wave_threads / warp_threads) {
      const firing fired = firing_of(__ldg(sources.element_of + i));
      const monopole source = load_monopole(sources.senders + i);
      float distance, fraction;
      float amplitude = arrival_amplitude(&medium, ray_to(&medium, &source, point),
                                          source.area * fired.weight, &distance) *
                        scale;
      const float delay = source.delay + fired.delay;
      const float bin = arrival_bin(&medium, &bounds, from.width, distance, delay, &fraction);
      int* at = bins + static_cast<int>(bin);
      first = fminf(first, bin), last = fmaxf(last, bin);
      if (tilted) {
        const float far = amplitude * far_share(&from, &paths, distance, delay);
        add_shares(at + plane, 1, far, fraction);
        amplitude -= far;
      }
      add_shares(at, 1, amplitude, fraction);
    }
    least = static_cast<int>(first), end = static_cast<int>(last) + 4;
  }

  // A warp takes neighbouring strips at one point, which mostly read the same rows.
  __device__ void add_strips(const strip_table& table, int* bins) {
    const int each = table.strips_in_element;
    const int team = strip_threads / together;
    for (int strip = group.first * each + threadIdx.x % team; strip < group.end * each;
         strip += team) {
      const firing fired = firing_of(static_cast<int>(strip_column(&table, STRIP_ELEMENT, strip)));
      strip_response found;
      locate_strips(&medium, &table, strip, point, fired.delay, fired.weight * scale, &found);
      StripTaps taps(medium, table, found);
      const int count = (taps.span().count + 3) & ~3;
      if (count == 0)
        continue;
      const int first =
          min(max(taps.span().first - static_cast<int>(bounds.first_bin), 0), from.width - count);
      const float far = far_share(&from, &paths, found.distance, fired.delay + table.mean_lens);
      least = min(least, first), end = max(end, first + count);
      for (int* at = bins + first; at < bins + first + count; at += 4) {
        const float4 quad = taps.next();
        const float values[4] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (tilted)
            atomicAdd(at + plane + i, __float2int_rn(values[i] * far));
          atomicAdd(at + i, __float2int_rn(tilted ? values[i] * (1.0F - far) : values[i]));
        }
      }
    }
  }
};

// A block takes `together` points, a power of two.
template <bool plain, bool tilted, bool tabulated>
__global__ void __launch_bounds__(threads_for(tabulated), tabulated ? 5 : 2)
    make_waves(const __grid_constant__ sender from, const __grid_constant__ strip_table table,
               point_list points, int together, int* spill, WaveStore store) {
  extern __shared__ int shared_bins[];
  __shared__ BinnedPoint binned[warp_threads];
  const int row = from.width | 1, plane = together * row, planes = tilted ? 2 : 1;
  constexpr int threads = threads_for(tabulated);
  const int transmit = blockIdx.y, team = threads / together, mine = threadIdx.x / team;
  const int own = tabulated ? mine : threadIdx.x % together;
  const int64_t first_point = blockIdx.x * int64_t{together};
  const int64_t index = min(first_point + own, points.count - 1);
  const float point[3] = {points.position[0][index], points.position[1][index],
                          points.position[2][index]};
  const propagation medium = specialised<plain>(from.medium);
  const emitter_group group = from.groups[transmit];
  arrival_bounds bounds = bound_arrivals(&medium, &group, point);
  bounds.first_bin -= tabulated ? STRIP_MARGIN : 0;
  const path_range paths = bound_paths(&from, &group, &bounds);
  const float scale = fixed_point_scale(medium, group.strength, bounds.nearest);
  if (tabulated ? threadIdx.x % team == 0 : threadIdx.x < together)
    binned[own] = {from.width - 4,
                   4,
                   static_cast<int>(bounds.first_bin),
                   points.amplitude[index] / scale,
                   {paths.least, paths.greatest}};

  const auto sum_into = [&](int* bins) {
    for (int i = threadIdx.x; i < planes * plane; i += threads)
      bins[i] = 0;
    __syncthreads();
    Binner<tilted> binner = {from,  medium,   group, point,          bounds, paths,
                             scale, together, plane, from.width - 4, 4};
    if constexpr (tabulated)
      binner.add_strips(table, bins + own * row);
    else
      binner.add_monopoles(bins + own * row);
    atomicMin(&binned[own].least, binner.least);
    atomicMax(&binned[own].end, binner.end);
    __syncthreads();

    // From here on each point has its own run of threads.
    const BinnedPoint found = binned[mine];
    const int count = max(found.end - found.least, 4);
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

using Kernel = void (*)(sender, strip_table, point_list, int, int*, WaveStore);

template <bool tabulated>
Kernel kernel_in_medium(const sender& from) {
  return from.tilted             ? make_waves<false, true, tabulated>
         : is_plain(from.medium) ? make_waves<true, false, tabulated>
                                 : make_waves<false, false, tabulated>;
}

Kernel kernel_for(const sender& from) {
  return from.sources.table ? kernel_in_medium<true>(from) : kernel_in_medium<false>(from);
}

} // namespace

DeviceSender::DeviceSender(Session& gpu, const sender& from, const point_list& points)
    : gpu_(gpu), from_(from), count_(points.count), strips_(resident_strips(gpu, from.sources)),
      monopoles_(gpu, from.sources.senders, from.sources.count),
      element_of_(gpu, from.sources.element_of, from.sources.count),
      element_groups_(gpu, from.sources.element_groups, from.sources.table ? 0 : from.elements),
      firings_(gpu, from.firings, from.transmits * from.elements),
      groups_(gpu, from.groups, from.transmits), points_(gpu, 4 * points.count),
      pulse_(gpu, from.pulse.values, int64_t{from.pulse.nodes} * from.pulse.stride) {
  from_.sources.senders = monopoles_.get(), from_.sources.element_of = element_of_.get();
  from_.sources.element_groups = element_groups_.get();
  from_.firings = firings_.get(), from_.groups = groups_.get(), from_.pulse.values = pulse_.get();
  for (int i = 0; i < 4; ++i)
    gpu.upload_bytes(i < 3 ? points.position[i] : points.amplitude, count_ * int64_t{sizeof(float)},
                     points_.get() + i * count_);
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

void DeviceSender::for_each_batch(const std::function<void(int64_t, const point_list&)>& use,
                                  double done, double share) const {
  for (int64_t first = 0; first < count_; first += store_.capacity) {
    if (first > 0) {
      gpu_.check(cudaStreamSynchronize(gpu_.stream()));
      gpu_.progress(done + share * static_cast<double>(first) / static_cast<double>(count_));
    }
    float* at = points_.get() + first;
    const point_list batch = {sonde_min(store_.capacity, count_ - first),
                              {at, at + count_, at + 2 * count_},
                              at + 3 * count_};
    const dim3 blocks(blocks_for(batch.count, together_), static_cast<unsigned>(from_.transmits));
    gpu_.timed([&] {
      kernel_for(from_)<<<blocks, threads_for(from_.sources.table != nullptr), shared_bytes_,
                          gpu_.stream()>>>(from_, strips_, batch, together_,
                                           spill_ ? spill_->get() : nullptr, store_);
      use(first, batch);
    });
  }
}

void DeviceSender::choose_layout() {
  const int64_t bins = (from_.tilted ? 2 : 1) * int64_t{from_.width | 1};
  const int64_t wanted_blocks = 4 * int64_t{gpu_.multiprocessors()};
  if (from_.sources.table)
    together_ = from_.elements * strips_.strips_in_element > strip_threads / 2 ? 1 : 4;
  while (together_ > 1 && (together_ * bins * 4 > most_shared_bytes ||
                           store_.capacity * from_.transmits < together_ * wanted_blocks))
    together_ /= 2;
  if (bins * 4 > most_shared_bytes)
    spill_.emplace(gpu_, from_.transmits * store_.capacity * bins);
  else
    shared_bytes_ = static_cast<size_t>(together_ * bins * 4);
  gpu_.check(cudaFuncSetAttribute(kernel_for(from_), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(most_shared_bytes)));
}

} // namespace sonde::cuda
