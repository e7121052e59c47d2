#include "azimuth/azimuth_physics.h"
#include "core/cuda/session.cuh"

namespace {

constexpr int block_threads = 256;

// One thread for each pixel with these parities.
__global__ void anneal_quarter(const __grid_constant__ anneal_job job, int x_parity, int y_parity,
                               uint64_t stream, real temperature) {
  const int64_t columns = (job.map.nx + 1) / 2;
  const int64_t thread = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  const int64_t x = 2 * (thread % columns) + x_parity, y = 2 * (thread / columns) + y_parity;
  if (x < job.map.nx && y < job.map.ny)
    anneal_pixels(&job, x, y, x_parity, stream, temperature);
}

} // namespace

sonde_status SONDE_VARIANT(sonde_azimuth_anneal)(sonde_context* context, const anneal_job* job) {
  return sonde::cuda::run(context, [&](sonde::cuda::Session& gpu) {
    const magnetogram& host = job->map;
    const sonde::cuda::Array<float> planes(gpu, host.data, PLANES * host.plane);
    anneal_job device = *job;
    device.map.data = planes.get();
    const unsigned blocks =
        sonde::cuda::blocks_for((host.nx + 1) / 2 * ((host.ny + 1) / 2), block_threads);
    const int sweeps_between_reports = 25;
    for (int first = 0; first < job->sweeps; first += sweeps_between_reports) {
      gpu.progress(static_cast<double>(first) / job->sweeps);
      gpu.timed([&] {
        for (int sweep = first; sweep < sonde_min(job->sweeps, first + sweeps_between_reports);
             ++sweep)
          for (int quarter = 0; quarter < 4; ++quarter)
            anneal_quarter<<<blocks, block_threads, 0, gpu.stream()>>>(
                device, quarter % 2, quarter / 2, sonde_random_bits(job->seed, sweep),
                sweep_temperature(job, sweep));
      });
      gpu.check(cudaStreamSynchronize(gpu.stream()));
    }
    gpu.download_bytes(planes.get(), FIELD_Z * host.plane * int64_t{sizeof(float)}, host.data);
  });
}
