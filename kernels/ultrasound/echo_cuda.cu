// Echoes on the GPU: each element's response is convolved with the wave, and added to its channel.
#include "core/cuda/launch.cuh"
#include "ultrasound/channel_filter.cuh"
#include "ultrasound/waves.cuh"

#include <climits>

namespace {

using namespace sonde::cuda;

// A thread gives up to four samples in a row. So that a warp's sums still lie side by side, a raw
// channel holds every fourth sample in each of its quarters.
__device__ int quartered(int sample, int length) {
  return (sample & 3) * (length / 4) + (sample >> 2);
}

// A warp's shared memory for one element's response to one point.
struct Response {
  int* bins; // all zero between uses
  float* taps;
  int room; // of each

  // The monopoles of an element arrive within a few bins, so threads get copies of those. Leaves
  // taps that start in an even bin and are followed by zeros up to a multiple of four.
  template <bool plain>
  __device__ wave_span find(const echo_job& job, const emitter_group& group,
                            const float point[3]) const {
    const propagation medium = specialised<plain>(job.from.medium);
    const int thread = threadIdx.x % warp_threads;
    const arrival_bounds bounds = bound_arrivals(&medium, &group, point);
    const int width = min(job.from.element_width,
                          static_cast<int>((bounds.farthest - bounds.nearest) * medium.bins_per_mm +
                                           (group.latest - group.earliest) * medium.bins_per_us) +
                              BIN_MARGIN);
    int copies = warp_threads;
    while (copies > 1 && (copies * width > room || 8 * copies > group.end - group.first))
      copies /= 2;
    const float scale = fixed_point_scale(medium, 1.0F, bounds.nearest),
                weight = 1.0F / group.strength;
    float least = static_cast<float>(width - 4), greatest = 0.0F;
#pragma unroll 4
    for (int i = group.first + thread; i < group.end; i += warp_threads) {
      const monopole source = load_monopole(job.from.sources.receivers + i);
      float distance, fraction;
      const float amplitude = arrival_amplitude(&medium, ray_to(&medium, &source, point),
                                                source.area * weight, &distance);
      const float bin = arrival_bin(&medium, &bounds, width, distance, source.delay, &fraction);
      least = fminf(least, bin), greatest = fmaxf(greatest, bin);
      add_shares(bins + static_cast<int>(bin) * copies + (thread & (copies - 1)), copies,
                 amplitude * scale, fraction);
    }
    const int first =
        static_cast<int>(across_warp(least, [](float a, float b) { return fminf(a, b); }));
    const int count =
        static_cast<int>(across_warp(greatest, [](float a, float b) { return fmaxf(a, b); })) -
        first + 4;
    const int start = static_cast<int>(bounds.first_bin) + first, lead = start & 1;
    const int padded = (count + lead + 3) & ~3;
    __syncwarp();
    for (int i = thread; i < padded; i += warp_threads) {
      int sum = 0;
      for (int copy = 0; copy < copies && i >= lead && i < count + lead; ++copy) {
        int& counts = bins[(first + i - lead) * copies +
                           ((copy + thread * copies / warp_threads) & (copies - 1))];
        sum += counts;
        counts = 0;
      }
      taps[i] = static_cast<float>(sum) / scale;
    }
    __syncwarp();
    return {start - lead, padded};
  }
};

// A thread gives two raw samples. Four floats of a wave are the bins 2n - 1 to 2n + 2.
__device__ void add_echo(const float4* taps, int tap_quads, const float4* __restrict__ wave,
                         int wave_quads, float* channel, int length, int start) {
  const auto quad_at = [&](int i) {
    return static_cast<unsigned>(i) < static_cast<unsigned>(wave_quads) ? __ldg(wave + i)
                                                                        : float4{};
  };
  for (int n = threadIdx.x % warp_threads; n < wave_quads + tap_quads; n += warp_threads) {
    float early = 0.0F, late = 0.0F;
    float4 now = quad_at(n);
    for (int k = 0; k < tap_quads; ++k) {
      const float4 tap = taps[k], before = quad_at(n - k - 1);
      early += tap.x * now.y + tap.y * now.x + tap.z * before.w + tap.w * before.z;
      late += tap.x * now.w + tap.y * now.z + tap.z * now.y + tap.w * now.x;
      now = before;
    }
    atomicAdd(channel + quartered(start + 2 * n, length), early);
    atomicAdd(channel + quartered(start + 2 * n + 1, length), late);
  }
}

// A block for each element and run of points, and a warp for one point at a time.
template <bool plain>
__global__ void __launch_bounds__(block_threads)
    receive_by_monopoles(const __grid_constant__ echo_job job, point_list points, WaveStore store,
                         int room, float* raw) {
  extern __shared__ float4 memory[];
  const int warp = threadIdx.x / warp_threads, warps = blockDim.x / warp_threads;
  int* const own = reinterpret_cast<int*>(memory) + 2 * warp * room;
  const Response response = {own, reinterpret_cast<float*>(own + room), room};
  const emitter_group group = job.from.sources.element_groups[blockIdx.x];
  for (int i = threadIdx.x % warp_threads; i < room; i += warp_threads)
    response.bins[i] = 0;
  __syncwarp();
  for (int64_t i = blockIdx.y * warps + warp; i < points.count && group.strength > 0.0F;
       i += gridDim.y * warps) {
    const float point[3] = {points.position[0][i], points.position[1][i], points.position[2][i]};
    const wave_span taps = response.find<plain>(job, group, point);
    for (int transmit = 0; transmit < job.from.transmits; ++transmit) {
      const wave_span wave = store.span(transmit, i);
      const int start = (wave.first + 1) / 2 + taps.first / 2 - job.raw_first;
      if (start >= 0 && start < job.raw_needed)
        add_echo(reinterpret_cast<const float4*>(response.taps), taps.count / 4,
                 reinterpret_cast<const float4*>(store.wave(transmit, i)), (wave.count + 3) / 4,
                 raw + (transmit * job.from.elements + blockIdx.x) * job.raw_length, job.raw_length,
                 start);
    }
    __syncwarp();
  }
}

constexpr int chunk_quads = 16; // of taps that are applied at once; most responses have fewer
constexpr int half_warp = warp_threads / 2;

struct alignas(16) TapQuad {
  float2 pairs[2];
};

// A chunk of what an element receives of an impulse. Its size keeps a warp's threads in different
// banks.
struct Chunk {
  TapQuad taps[chunk_quads];
  int4 places; // of the first four samples of the present echo, from the warp's first channel
};

// Adds one wave's echoes for the chunks of a warp that have a bit in `heard`, and at most `quads`
// of taps. Each half of the warp takes every second chunk. A thread gives four samples in a row,
// and keeps its part of the wave in registers for all chunks.
template <int quads>
__device__ void add_echoes(const Chunk* chunks, unsigned heard, const float4* __restrict__ wave,
                           int wave_quads, float* channels) {
  const int half = threadIdx.x % warp_threads / half_warp;
  for (int own = 2 * (threadIdx.x % half_warp); own < wave_quads + quads; own += 2 * half_warp) {
    float bins[4 * (quads + 2)];
#pragma unroll
    for (int i = 0; i < quads + 2; ++i) {
      const int at = own - quads + i;
      const float4 quad = at >= 0 && at < wave_quads ? __ldg(wave + at) : float4{};
      bins[4 * i] = quad.x, bins[4 * i + 1] = quad.y;
      bins[4 * i + 2] = quad.z, bins[4 * i + 3] = quad.w;
    }
    float* const samples = channels + own / 2;
#pragma unroll 1
    for (int element = half; element < warp_threads; element += 2) {
      const int4 places = chunks[element].places;
      float sums[4] = {};
#pragma unroll
      for (int k = 0; k < quads; ++k) {
        const TapQuad quad = chunks[element].taps[k];
        const float4 taps = {quad.pairs[0].x, quad.pairs[0].y, quad.pairs[1].x, quad.pairs[1].y};
#pragma unroll
        for (int n = 0; n < 4; ++n) {
          const float* at = bins + 4 * (quads - k) + 2 * n + 1;
          sums[n] = fmaf(taps.w, at[-3],
                         fmaf(taps.z, at[-2], fmaf(taps.y, at[-1], fmaf(taps.x, at[0], sums[n]))));
        }
      }
      if ((heard >> element & 1) != 0) {
        atomicAdd(samples + places.x, sums[0]), atomicAdd(samples + places.y, sums[1]);
        atomicAdd(samples + places.z, sums[2]), atomicAdd(samples + places.w, sums[3]);
      }
    }
  }
}

// Chooses the shortest form of that which holds `needed` quads.
template <int quads = 4, class... Arguments>
__device__ void add_echoes_of(int needed, Arguments... arguments) {
  if constexpr (quads < chunk_quads)
    if (needed > quads)
      return add_echoes_of<quads + 1>(needed, arguments...);
  add_echoes<quads>(arguments...);
}

// An element's strips, as they hear one point.
struct Listener {
  const propagation medium;
  const strip_table& table;
  const int first_strip;
  const float weight, point[3];

  __device__ strip_response locate(int strip) const {
    strip_response found;
    locate_strips(&medium, &table, first_strip + strip, point, 0.0F, weight, &found);
    return found;
  }

  // It starts in an even bin.
  __device__ wave_span span() const {
    // nvcc 13.0 takes max(end - first, 0) below even where that overflows.
    int first = INT_MAX / 4, end = -first;
    for (int strip = 0; strip < table.strips_in_element; ++strip) {
      const strip_response found = locate(strip);
      const int start = static_cast<int>(found.first_bin + found.row_first);
      const int count = static_cast<int>(strip_tap_count(&found));
      if (count > 0)
        first = min(first, start & ~1), end = max(end, start + count);
    }
    return first < end ? wave_span{first, end - first} : wave_span{0, 0};
  }

  // The taps from an even bin on.
  __device__ void fill(Chunk& chunk, int first_bin) const {
    for (TapQuad& quad : chunk.taps)
      quad = {};
    const auto add = [&](int pair, float even, float odd) {
      if (pair < 0 || pair >= 2 * chunk_quads)
        return;
      float2& sums = chunk.taps[pair / 2].pairs[pair % 2];
      sums = {sums.x + even, sums.y + odd};
    };
    for (int strip = 0; strip < table.strips_in_element; ++strip) {
      strip_response found = locate(strip);
      StripTaps taps(medium, table, found);
      const int start = (taps.span().first - first_bin) / 2;
      const int end = min(start + (taps.span().count + 1) / 2, 2 * chunk_quads);
      for (int pair = start; pair < end; pair += 2) {
        const float4 quad = taps.next();
        add(pair, quad.x, quad.y);
        add(pair + 1, quad.z, quad.w);
      }
    }
  }
};

// A warp for each point and 32 elements.
template <bool plain>
__global__ void __launch_bounds__(block_threads, 4)
    receive_by_table(const __grid_constant__ echo_job job,
                     const __grid_constant__ strip_table table, point_list points, WaveStore store,
                     float* raw) {
  __shared__ Chunk all_chunks[warps_in_block][warp_threads];
  Chunk* const chunks = all_chunks[threadIdx.x / warp_threads];
  const int thread = threadIdx.x % warp_threads, elements = static_cast<int>(job.from.elements);
  const int groups = (elements + warp_threads - 1) / warp_threads;
  const int64_t warp = blockIdx.x * int64_t{warps_in_block} + threadIdx.x / warp_threads;
  const int64_t index = warp / groups;
  if (index >= points.count)
    return;
  const int first_element = static_cast<int>(warp % groups) * warp_threads;
  const Listener listener = {
      specialised<plain>(job.from.medium),
      table,
      min(first_element + thread, elements - 1) * table.strips_in_element,
      first_element + thread < elements ? table.per_area : 0.0F,
      {points.position[0][index], points.position[1][index], points.position[2][index]}};
  const wave_span response = listener.span();
  for (int done = 0; __any_sync(whole_warp, done < response.count); done += 4 * chunk_quads) {
    listener.fill(chunks[thread], response.first + done);
    const int quads =
        across_warp((response.count - done + 3) / 4, [](int a, int b) { return max(a, b); });
    for (int transmit = 0; transmit < job.from.transmits; ++transmit) {
      const wave_span wave = store.span(transmit, index);
      const int start = (wave.first + 1) / 2 + response.first / 2 - job.raw_first;
      const auto place = [&](int sample) {
        return thread * job.raw_length + quartered(start + done / 2 + sample, job.raw_length);
      };
      chunks[thread].places = {place(0), place(1), place(2), place(3)};
      __syncwarp();
      const bool is_heard = done < response.count && start >= 0 && start < job.raw_needed;
      add_echoes_of(quads, chunks, __ballot_sync(whole_warp, is_heard),
                    reinterpret_cast<const float4*>(store.wave(transmit, index)),
                    (wave.count + 3) / 4,
                    raw + (transmit * job.from.elements + first_element) * job.raw_length);
      __syncwarp();
    }
  }
}

void add_tabulated(Session& gpu, const echo_job& job, const DeviceSender& waves, double done,
                   double share, float* raw) {
  const strip_table& table = waves.strips();
  const int64_t groups = sonde_divide_up(job.from.elements, warp_threads);
  const auto kernel = is_plain(job.from.medium) ? receive_by_table<true> : receive_by_table<false>;
  waves.for_each_batch(
      [&](int64_t, const point_list& batch) {
        kernel<<<blocks_for(batch.count * groups, warps_in_block), block_threads, 0,
                 gpu.stream()>>>(job, table, batch, waves.store(), raw);
      },
      done, share);
}

void add_monopoles(sonde_context* context, Session& gpu, echo_job job, const DeviceSender& waves,
                   double done, double share, float* raw) {
  const int room = max(512, (job.from.element_width + 7) & ~3), warp_bytes = 2 * room * 4;
  const int warps = min(warps_in_block, (48 << 10) / warp_bytes);
  if (warps == 0)
    gpu.check(sonde_fail(context, SONDE_ERROR_BACKEND,
                         "An element spans %d wavelengths, which is too many for the GPU. Set "
                         "Backend to CPU.",
                         job.from.element_width / BINS_PER_PERIOD));
  const source_list host = job.from.sources;
  const Array<monopole> receivers(gpu, host.receivers,
                                  host.receivers == host.senders ? 0 : host.count);
  job.from.sources = waves.from().sources;
  job.from.sources.receivers = receivers.get() ? receivers.get() : job.from.sources.senders;
  const auto kernel =
      is_plain(job.from.medium) ? receive_by_monopoles<true> : receive_by_monopoles<false>;
  const int64_t runs = sonde_divide_up(128 * int64_t{gpu.multiprocessors()}, job.from.elements);
  waves.for_each_batch(
      [&](int64_t, const point_list& batch) {
        const dim3 blocks(
            static_cast<unsigned>(job.from.elements),
            static_cast<unsigned>(sonde_min(runs, sonde_divide_up(batch.count, warps))));
        kernel<<<blocks, warps * warp_threads, warps * warp_bytes, gpu.stream()>>>(
            job, batch, waves.store(), room, raw);
      },
      done, share);
}

struct PutInOrder {
  const float* sums;
  float* raw;
  int length;

  __device__ void operator()(int64_t i) const {
    const int sample = static_cast<int>(i % length);
    raw[i] = sums[i - sample + quartered(sample, length)];
  }
};

} // namespace

sonde_status SONDE_VARIANT(sonde_sum_echoes)(sonde_context* context, const echo_job* job) {
  return run(context, [&](Session& gpu) {
    const int64_t channels = job->from.transmits * job->from.elements;
    const int64_t samples = channels * job->raw_length;
    const Array<float> sums(gpu, samples);
    gpu.check(
        cudaMemsetAsync(sums.get(), 0, static_cast<size_t>(samples) * sizeof(float), gpu.stream()));
    double done = 0.0;
    for (const tier* at = job->tiers; at < job->tiers + job->tier_count; ++at) {
      echo_job part = *job;
      part.from.sources = at->sources;
      const DeviceSender waves(gpu, part.from, at->points);
      const double share = tier_share(job, at);
      if (at->sources.table)
        add_tabulated(gpu, part, waves, done, share, sums.get());
      else
        add_monopoles(context, gpu, part, waves, done, share, sums.get());
      done += share;
    }
    const DeviceFilter filter(gpu, job->filter);
    const Array<float> raw(gpu, samples), rf(gpu, channels * job->filter.outputs);
    for_each(gpu, samples, PutInOrder{sums.get(), raw.get(), job->raw_length});
    filter.apply(raw.get(), job->raw_length, channels, rf.get());
    gpu.download(rf.get(), job->rf, 0, channels * job->filter.outputs);
  });
}
