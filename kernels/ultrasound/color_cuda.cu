// A thread for each entry of the covariance, and then for each pixel.
#include "core/cuda/launch.cuh"
#include "ultrasound/color_physics.h"

namespace {

using namespace sonde::cuda;

struct Covariance {
  color_job job;
  __device__ void operator()(int64_t item) const {
    const int64_t n = item % job.pulses, m = item / job.pulses % job.pulses;
    if (n <= m)
      find_covariance(&job, item / job.pulses / job.pulses, m, n);
  }
};

struct Step {
  color_job job;
  int step;
  __device__ void operator()(int64_t pixel) const {
    take_color_step(&job, step, pixel / job.size[0], pixel % job.size[0]);
  }
};

} // namespace

sonde_status SONDE_VARIANT(sonde_color_sums)(sonde_context* context, const color_job* job) {
  return run(context, [&](Session& gpu) {
    const int64_t rows = job->size[1] * job->size[2], in_maps = MAP_COUNT * rows * job->row_length;
    const int64_t entries =
        job->covariance ? int64_t{COVARIANCE_PARTS} * job->pulses * job->pulses : 0;
    const Array<float> samples(gpu, job->samples,
                               rows * job->groups_in_row * (2 * job->pulses + 1) * PIXEL_GROUP);
    const Array<float> maps(gpu, in_maps), sums(gpu, in_maps);
    const Array<float> x(gpu, job->windows[0], job->reach[0] + 1),
        y(gpu, job->windows[1], job->reach[1] + 1), z(gpu, job->windows[2], job->reach[2] + 1);
    const Array<covariance_entry> covariance(gpu, entries);
    color_job device = *job;
    device.samples = samples.get();
    device.covariance = covariance.get();
    device.windows[0] = x.get(), device.windows[1] = y.get(), device.windows[2] = z.get();
    device.maps = maps.get(), device.sums = sums.get();
    gpu.check(
        cudaMemsetAsync(maps.get(), 0, static_cast<size_t>(in_maps) * sizeof(float), gpu.stream()));
    if (job->covariance) {
      for_each(gpu, entries, Covariance{device});
      gpu.download_bytes(covariance.get(), entries * int64_t{sizeof(covariance_entry)},
                         job->covariance);
    }
    device.rank = job->choose_filter(job->chooser);
    const Array<float> basis(gpu, job->basis, 2 * int64_t{device.rank} * job->pulses);
    device.basis = basis.get();
    for (int step = 0; step < STEP_COUNT; ++step)
      for_each(gpu, rows * job->size[0], Step{device, step});
    gpu.download_bytes(sums.get(), in_maps * int64_t{sizeof(float)}, job->sums);
  });
}
