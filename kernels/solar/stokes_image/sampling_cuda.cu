// Sampling rays on the GPU: one thread a passage, and one launch a brick.
#include "solar/stokes_image/device.cuh"
#include "solar/stokes_image/sampling_physics.h"

namespace {

using namespace sonde::cuda;

__global__ void __launch_bounds__(ray_threads_per_block)
    cross_brick(const __grid_constant__ ray_course course,
                const __grid_constant__ sampling_optics optics, ThreadRecords records) {
  cross_with_walkers(&course, &optics, records.own());
}

} // namespace

sonde_status SONDE_VARIANT(sonde_sample_rays)(sonde_context* context, const ray_job* job) {
  const auto& stage = *static_cast<const sampling_job*>(job->stage);
  sonde_progress_span(context, job->progress.from, job->progress.to);
  return run(context, [&](Session& gpu) {
    sampling_optics optics = stage.optics;
    optics.tables = tables_on(gpu, optics.tables, *stage.device);
    optics.samples = samples_on(gpu, stage.sample_count, *stage.device);
    cross_bricks(context, gpu, *job, cross_brick, [&](const ray_brick&) { return optics; });
    if (!stage.to_host)
      return;
    const auto* passages = static_cast<const ray_passage*>(job->records);
    const ray_passage& last = passages[job->count - 1];
    const int64_t first = passages[0].first, count = last.first + last.room - first;
    gpu.download_bytes(optics.samples + first, count * int64_t{sizeof(sonde_ray_sample)},
                       stage.optics.samples + first);
  });
}
