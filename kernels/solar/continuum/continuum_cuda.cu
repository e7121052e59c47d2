// The continuum on the GPU: one thread a segment, and one launch a brick.
#include "solar/continuum/continuum_physics.h"
#include "solar/rays/bricks.cuh"

namespace {

using namespace sonde::cuda;

__global__ void __launch_bounds__(ray_threads_per_block)
    cross_brick(const __grid_constant__ ray_course course,
                const __grid_constant__ continuum_optics optics, ThreadRecords records) {
  cross_with_walkers(&course, &optics, records.own());
}

} // namespace

sonde_status SONDE_VARIANT(sonde_continuum)(sonde_context* context, const ray_job* job) {
  const auto* stage = static_cast<const continuum_job*>(job->stage);
  sonde_progress_span(context, job->progress.from, job->progress.to);
  return run(context, [&](Session& gpu) {
    if (!is_resident(gpu, *stage->device_table))
      make_resident(gpu, stage->optics.table, OPACITY_TABLE_FLOATS * sizeof(float),
                    *stage->device_table);
    cross_bricks(context, gpu, *job, cross_brick, [&](const ray_brick& brick) {
      continuum_optics optics = sonde_brick_optics(stage, &brick);
      optics.table = static_cast<const float*>(stage->device_table->memory);
      return optics;
    });
  });
}
