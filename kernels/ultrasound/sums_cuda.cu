// What is made of the waves on the GPU: the field's measures, and the gate's samples.
#include "ultrasound/waves.cuh"

namespace {

using namespace sonde::cuda;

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
