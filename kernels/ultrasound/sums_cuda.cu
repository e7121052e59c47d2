// What is made of the waves on the GPU: the field's measures, echoes, and the gate's samples.
#include "ultrasound/channel_filter.cuh"
#include "ultrasound/waves.cuh"

namespace {

using namespace sonde::cuda;

constexpr int warps_in_block = 4, block_threads = warps_in_block * warp_threads;

__device__ int64_t warp_number() {
  return blockIdx.x * int64_t{warps_in_block} + threadIdx.x / warp_threads;
}

// A warp for each point. `measures` holds each kind for all of the job's points.
__global__ void measure_waves(const __grid_constant__ pressure_job job, WaveStore store,
                              int64_t count, float* measures) {
  const int64_t point = warp_number();
  if (point >= count)
    return;
  const float* wave = store.wave(0, point);
  const wave_span span = store.span(0, point);
  float squares = 0.0F, peak = 0.0F;
  for (int i = threadIdx.x % warp_threads; i < span.count && !job.continuous; i += warp_threads) {
    squares += wave[i] * wave[i];
    peak = fmaxf(peak, wave_crest(wave + i));
  }
  float found[MEASURE_COUNT];
  found[MEASURE_RMS] = sqrtf(warp_sum(squares) * job.mean_square_per_bin);
  found[MEASURE_PEAK] = across_warp(peak, [](float a, float b) { return fmaxf(a, b); });
  if (threadIdx.x % warp_threads != 0)
    return;
  if (job.continuous)
    measure_continuous(&job, wave, span, found);
  else
    found[MEASURE_PRESSURE] = wave_snapshot(&job, wave, span);
  for (int measure = 0; measure < MEASURE_COUNT; ++measure)
    measures[measure * job.points.count + point] = found[measure];
}

__global__ void sample_gate(const __grid_constant__ gate_job job, WaveStore store, int64_t count,
                            float2* samples) {
  const int64_t point = warp_number(), back = job.from.transmits - 1;
  if (point >= count)
    return;
  const wave_span sent = store.span(0, point), received = store.span(back, point);
  float sums[2] = {0.0F, 0.0F};
  for (int i = threadIdx.x % warp_threads; i < sent.count; i += warp_threads)
    add_gated(&job, store.wave(0, point)[i], sent.first + i, store.wave(back, point), received,
              sums);
  const float2 sample = {warp_sum(sums[0]), warp_sum(sums[1])};
  if (threadIdx.x % warp_threads == 0)
    samples[point] = sample;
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
    const int width = min(job.receive_width,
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
      const monopole source = load_monopole(job.receivers + i);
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
                         int wave_quads, float* channel) {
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
    atomicAdd(channel + 2 * n, early);
    atomicAdd(channel + 2 * n + 1, late);
  }
}

// A block for each element and run of points, and a warp for one point at a time.
template <bool plain>
__global__ void __launch_bounds__(block_threads)
    receive_echoes(const __grid_constant__ echo_job job, point_list points, WaveStore store,
                   int room, float* raw) {
  extern __shared__ float4 memory[];
  const int warp = threadIdx.x / warp_threads, warps = blockDim.x / warp_threads;
  int* const own = reinterpret_cast<int*>(memory) + 2 * warp * room;
  const Response response = {own, reinterpret_cast<float*>(own + room), room};
  const emitter_group group = job.from.element_groups[blockIdx.x];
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
                 raw + (transmit * job.from.elements + blockIdx.x) * job.raw_length + start);
    }
    __syncwarp();
  }
}

} // namespace

sonde_status SONDE_VARIANT(sonde_sum_pressure)(sonde_context* context, const pressure_job* job) {
  return run(context, [&](Session& gpu) {
    const int64_t count = job->points.count;
    const DeviceSender waves(gpu, job->from, job->points);
    const Array<float> measures(gpu, MEASURE_COUNT * count);
    waves.for_each_batch([&](int64_t first, const point_list& batch) {
      measure_waves<<<blocks_for(batch.count, warps_in_block), block_threads, 0, gpu.stream()>>>(
          *job, waves.store(), batch.count, measures.get() + first);
    });
    for (int measure = 0; measure < MEASURE_COUNT; ++measure)
      gpu.download_bytes(measures.get() + measure * count, count * int64_t{sizeof(float)},
                         job->measures[measure]);
  });
}

sonde_status SONDE_VARIANT(sonde_sum_gate)(sonde_context* context, const gate_job* job) {
  return run(context, [&](Session& gpu) {
    const DeviceSender waves(gpu, job->from, job->points);
    const Array<float> real_part(gpu, job->gate[0].values, job->gate[0].stride);
    const Array<float> imaginary_part(gpu, job->gate[1].values, job->gate[1].stride);
    const Array<float2> samples(gpu, job->points.count);
    gate_job device = *job;
    device.gate[0].values = real_part.get(), device.gate[1].values = imaginary_part.get();
    waves.for_each_batch([&](int64_t first, const point_list& batch) {
      sample_gate<<<blocks_for(batch.count, warps_in_block), block_threads, 0, gpu.stream()>>>(
          device, waves.store(), batch.count, samples.get() + first);
    });
    gpu.download_bytes(samples.get(), job->points.count * int64_t{sizeof(float2)}, job->samples);
  });
}

sonde_status SONDE_VARIANT(sonde_sum_echoes)(sonde_context* context, const echo_job* job) {
  return run(context, [&](Session& gpu) {
    const sender& from = job->from;
    const int64_t channels = from.transmits * from.elements;
    const int room = max(512, (job->receive_width + 7) & ~3), warp_bytes = 2 * room * 4;
    const int warps = min(warps_in_block, (48 << 10) / warp_bytes);
    if (warps == 0)
      gpu.check(sonde_fail(context, SONDE_ERROR_BACKEND,
                           "An element spans %d wavelengths, which is too many for the GPU. Set "
                           "Backend to CPU.",
                           job->receive_width / BINS_PER_PERIOD));
    const DeviceSender waves(gpu, from, job->points);
    const DeviceFilter filter(gpu, job->filter);
    const Array<emitter_group> groups(gpu, from.element_groups, from.elements);
    const Array<monopole> receivers(gpu, job->receivers,
                                    job->receivers == from.monopoles ? 0 : from.monopole_count);
    const Array<float> raw(gpu, channels * job->raw_length),
        rf(gpu, channels * job->filter.outputs);
    gpu.check(cudaMemsetAsync(raw.get(), 0,
                              static_cast<size_t>(channels * job->raw_length) * sizeof(float),
                              gpu.stream()));
    echo_job device = *job;
    device.from.element_groups = groups.get();
    device.receivers = receivers.get() ? receivers.get() : waves.from().monopoles;
    waves.for_each_batch([&](int64_t, const point_list& batch) {
      const int64_t runs = sonde_divide_up(128 * int64_t{gpu.multiprocessors()}, from.elements);
      const dim3 blocks(
          static_cast<unsigned>(from.elements),
          static_cast<unsigned>(sonde_min(runs, sonde_divide_up(batch.count, warps))));
      const auto kernel = is_plain(from.medium) ? receive_echoes<true> : receive_echoes<false>;
      kernel<<<blocks, warps * warp_threads, warps * warp_bytes, gpu.stream()>>>(
          device, batch, waves.store(), room, raw.get());
    });
    filter.apply(raw.get(), job->raw_length, channels, rf.get());
    gpu.download(rf.get(), job->rf, 0, channels * job->filter.outputs);
  });
}
