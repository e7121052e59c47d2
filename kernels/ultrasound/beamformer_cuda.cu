// A thread for each pixel, and in an ensemble for each group of its pulses.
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
    sums[sum] = job.first > 0 && sum < job.sum_count ? job.sums[sum][at] : 0.0F;
  for (int32_t transmit = 0; transmit < job.count; ++transmit)
    add_transmit(&job, job.first + transmit,
                 baseband + int64_t{transmit} * job.elements * job.filter.outputs, pixel, sums);
  for (int sum = 0; sum < SUM_COUNT; ++sum)
    if (sum < job.sum_count)
      job.sums[sum][at] = sums[sum];
}

// An ensemble's baseband is [channel][pair of pulses][sample]. Neighbouring pixels read
// neighbouring samples, so a warp's loads fall into one or two lines of the cache.
constexpr int pulses_in_thread = 16, samples_in_block = 32;

// Threads run along the pulses first, so they read the input in lines and share the weights.
__global__ void demodulate_ensemble(const __grid_constant__ beamformer_job job,
                                    float4* __restrict__ baseband) {
  const int64_t channel = blockIdx.x, samples = job.filter.outputs / 2;
  const int64_t n = blockIdx.y * int64_t{samples_in_block} + threadIdx.y;
  if (n >= samples)
    return;
  const int quads = job.pulse_stride / 4, taps = static_cast<int>(job.filter.taps);
  const float4* from = reinterpret_cast<const float4*>(job.input) +
                       (channel * job.input_length + job.filter.start[2 * n]) * quads + threadIdx.x;
  const float4* weights = reinterpret_cast<const float4*>(job.filter.weights + 2 * n * taps);
  float4 first{}, second{};
  for (int k = 0; k < taps / 4; ++k) {
    const float4 for_re = __ldg(weights + k), for_im = __ldg(weights + taps / 4 + k);
    const float re[] = {for_re.x, for_re.y, for_re.z, for_re.w},
                im[] = {for_im.x, for_im.y, for_im.z, for_im.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float4 value = __ldg(from + (4 * k + i) * quads);
      first.x += re[i] * value.x, first.y += im[i] * value.x;
      first.z += re[i] * value.y, first.w += im[i] * value.y;
      second.x += re[i] * value.z, second.y += im[i] * value.z;
      second.z += re[i] * value.w, second.w += im[i] * value.w;
    }
  }
  float4* to = baseband + ((channel * quads + threadIdx.x) * 2) * samples + n;
  to[0] = first;
  to[samples] = second;
}

__global__ void __launch_bounds__(threads, 6)
    sum_ensemble(const __grid_constant__ beamformer_job job, const float4* __restrict__ baseband) {
  // The deepest pixels have the widest apertures, so they start first.
  const int64_t at = job.pixels - 1 - (blockIdx.x * int64_t{threads} + threadIdx.x);
  if (at < 0)
    return;
  const int64_t row = at / job.size[0];
  const int32_t plane = static_cast<int32_t>(row / job.size[1]);
  const float pixel[3] = {job.coordinates[0][at % job.size[0]],
                          job.coordinates[1][row % job.size[1]], job.coordinates[2][plane]};
  constexpr int pairs = pulses_in_thread / 2;
  const int32_t samples = static_cast<int32_t>(job.filter.outputs / 2);
  const int64_t channel_length = int64_t{samples} * (job.pulse_stride / 2);
  const int first_pulse = blockIdx.y * pulses_in_thread, pulses = job.pulses - first_pulse;
  float2* iq = reinterpret_cast<float2*>(job.iq) + at * job.pulses + first_pulse;
  bool is_fresh = job.first == 0;
  for (int32_t transmit = 0; transmit < job.count; ++transmit) {
    reception heard;
    if (!begin_reception(&job, job.first + transmit, pixel, &heard))
      continue;
    lane_complex sums[pulses_in_thread] = {};
    const float4* channel = baseband + int64_t{transmit} * job.elements * channel_length +
                            int64_t{blockIdx.y} * pairs * samples;
    for (int32_t element = 0; element < job.elements; ++element, channel += channel_length) {
      receive_tap tap;
      if (!receive(&job, job.receivers + element, pixel, &heard, &tap))
        continue;
#pragma unroll
      for (int i = 0; i < pairs; ++i) {
        const float4* from = channel + (tap.sample + i * samples);
        const float4 earlier = __ldg(from), later = __ldg(from + 1);
        add_echo(&sums[2 * i], &sums[2 * i], {earlier.x, earlier.y}, {later.x, later.y},
                 tap.fraction, tap.turn);
        add_echo(&sums[2 * i + 1], &sums[2 * i + 1], {earlier.z, earlier.w}, {later.z, later.w},
                 tap.fraction, tap.turn);
      }
    }
    const lane_complex factor = baseband_factor(&job, &heard, plane);
#pragma unroll
    for (int i = 0; i < pulses_in_thread; ++i)
      if (i < pulses) {
        const lane_complex value = complex_product(sums[i], factor);
        const float2 before = is_fresh ? float2{} : iq[i];
        iq[i] = {before.x + value.re, before.y + value.im};
      }
    is_fresh = false;
  }
  for (int i = 0; i < min(pulses, pulses_in_thread) && is_fresh; ++i)
    iq[i] = {};
}

// A job whose geometry is on the GPU.
class DeviceJob {
public:
  DeviceJob(Session& gpu, const beamformer_job& host)
      : job(host), x_(gpu, host.coordinates[0], host.size[0]),
        y_(gpu, host.coordinates[1], host.size[1]), z_(gpu, host.coordinates[2], host.size[2]),
        input_(gpu, host.input,
               int64_t{host.count} * host.elements * host.input_length * host.pulse_stride),
        receivers_(gpu, host.receivers, host.elements), beams_(gpu, host.beams, host.beam_count) {
    job.coordinates[0] = x_.get(), job.coordinates[1] = y_.get(), job.coordinates[2] = z_.get();
    job.input = input_.get();
    job.receivers = receivers_.get();
    job.beams = beams_.get();
  }

  beamformer_job job;

private:
  Array<float> x_, y_, z_, input_;
  Array<receiver> receivers_;
  Array<sent_beam> beams_;
};

} // namespace

sonde_status SONDE_VARIANT(sonde_delay_and_sum)(sonde_context* context, const beamformer_job* job) {
  return run(context, [&](Session& gpu) {
    const int64_t channels = int64_t{job->count} * job->elements;
    const int64_t sum_bytes = job->pixels * int64_t{sizeof(float)};
    DeviceJob resident(gpu, *job);
    beamformer_job& device = resident.job;
    const Array<float> baseband(gpu, channels * job->filter.outputs);
    const DeviceFilter filter(gpu, job->filter);
    filter.apply(device.input, job->input_length, channels, baseband.get());

    const Array<float> sums(gpu, job->sum_count * job->pixels);
    for (int sum = 0; sum < job->sum_count; ++sum) {
      device.sums[sum] = sums.get() + sum * job->pixels;
      if (job->first > 0)
        gpu.upload_bytes(job->sums[sum], sum_bytes, device.sums[sum]);
    }
    gpu.timed([&] {
      delay_and_sum<<<blocks_for(job->pixels, threads), threads, 0, gpu.stream()>>>(device,
                                                                                    baseband.get());
    });
    for (int sum = 0; sum < job->sum_count; ++sum)
      gpu.download_bytes(device.sums[sum], sum_bytes, job->sums[sum]);
  });
}

sonde_status SONDE_VARIANT(sonde_sum_ensemble)(sonde_context* context, const beamformer_job* job) {
  return run(context, [&](Session& gpu) {
    const int64_t channels = int64_t{job->count} * job->elements, samples = job->filter.outputs / 2;
    DeviceJob resident(gpu, *job);
    beamformer_job& device = resident.job;
    const DeviceFilter filter(gpu, job->filter);
    const Array<float4> baseband(gpu, channels * samples * (job->pulse_stride / 2));
    const Array<float> to_baseband(gpu, job->to_baseband, 2 * job->size[2]),
        iq(gpu, 2 * job->pulses * job->pixels);
    device.filter = filter.get();
    device.to_baseband = to_baseband.get();
    device.iq = iq.get();
    device.iq_stride = 2 * job->pulses;
    const sonde_field host = {
        job->iq, SONDE_FLOAT32, {device.iq_stride, job->pixels, 1}, {1, job->iq_stride, 0}, 0.0};
    if (job->first > 0)
      gpu.upload(host, 0, device.iq_stride * job->pixels, iq.get());
    gpu.timed([&] {
      const dim3 filters(static_cast<unsigned>(channels), blocks_for(samples, samples_in_block));
      demodulate_ensemble<<<filters, dim3(job->pulse_stride / 4, samples_in_block), 0,
                            gpu.stream()>>>(device, baseband.get());
    });
    gpu.timed([&] {
      const dim3 blocks(blocks_for(job->pixels, threads),
                        blocks_for(job->pulses, pulses_in_thread));
      sum_ensemble<<<blocks, threads, 0, gpu.stream()>>>(device, baseband.get());
    });
    gpu.download(iq.get(), host, 0, device.iq_stride * job->pixels);
  });
}
