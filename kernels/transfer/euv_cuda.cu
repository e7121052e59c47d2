// Thin emission on the GPU: one thread a segment, and one launch a brick.
#include "transfer/bricks.cuh"
#include "transfer/euv_physics.h"

namespace {

using namespace sonde::cuda;

// Two kernels, since a single channel needs far fewer registers.
template <bool singles>
__global__ void __launch_bounds__(ray_threads_per_block)
    cross_brick(const __grid_constant__ ray_course course,
                const __grid_constant__ euv_optics optics, sonde_euv_segment* segments,
                int64_t count) {
  const int64_t number = int64_t{blockIdx.x} * ray_threads_per_block + threadIdx.x;
  const record_run record{reinterpret_cast<char*>(segments + number), sizeof *segments, 1};
  euv_walker walker;
  if (number >= count || !enter_brick(&course, &optics.layout, &record, &walker))
    return;
  do {
    if constexpr (singles)
      cross_cell_of_singles(&course, &walker);
    else
      cross_cell_of_groups(&course, &optics, &walker);
  } while (next_cell(&course, &walker));
  leave_brick(&optics.layout, &walker, &record);
}

} // namespace

sonde_status SONDE_VARIANT(sonde_euv)(sonde_context* context, const ray_job* job) {
  const auto& optics = *static_cast<const euv_optics*>(job->stage);
  sonde_progress_span(context, job->progress.from, job->progress.to);
  return run(context, [&](Session& gpu) {
    cross_bricks(context, gpu, *job,
                 optics.layout.groups == 0 ? cross_brick<true> : cross_brick<false>,
                 [&](const ray_brick&) { return optics; });
  });
}
