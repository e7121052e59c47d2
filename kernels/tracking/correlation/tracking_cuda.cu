// Runs a tile's passes on the GPU, a thread to a point.
#include "core/cuda/session.cuh"
#include "tracking/correlation/refine_physics.h"
#include "tracking/correlation/search_physics.h"
#include "tracking/correlation/soft_minimum_physics.h"
#include "tracking/correlation/validate_physics.h"

namespace {

constexpr int threads_x = 32, threads_y = 4;

template <void (*function)(const tracking_tile*, const tracking_pass*, point)>
__global__ void __launch_bounds__(threads_x* threads_y)
    apply(const __grid_constant__ tracking_tile tile, const __grid_constant__ tracking_pass pass) {
  const int x = blockIdx.x * threads_x + threadIdx.x, y = blockIdx.y * threads_y + threadIdx.y;
  if (x < pass.range.width && y < pass.range.height)
    function(&tile, &pass, {pass.range.x + x, pass.range.y + y, static_cast<int>(blockIdx.z)});
}

void launch(const tracking_tile& tile, const tracking_pass& pass, cudaStream_t stream) {
  using sonde::cuda::blocks_for;
  const dim3 blocks(blocks_for(pass.range.width, threads_x),
                    blocks_for(pass.range.height, threads_y), pass.range.layers);
  switch (pass.kind) {
#define LAUNCH(name, function)                                                                     \
  case name:                                                                                       \
    apply<function><<<blocks, dim3(threads_x, threads_y), 0, stream>>>(tile, pass);                \
    break;
    TRACKING_PASSES(LAUNCH)
  }
}

} // namespace

sonde_status SONDE_VARIANT(sonde_track_tile)(sonde_context* context, const tracking_job* job) {
  sonde_progress_span(context, job->progress_from, job->progress_to);
  return sonde::cuda::run(context, [&](sonde::cuda::Session& gpu) {
    const sonde::cuda::Array<real> memory(gpu, job->memory_floats);
    tracking_tile tile = job->tile;
    tile.memory = memory.get();
    for (int layer = 0; layer <= (tile.masked ? FRAME_MASK : SECOND_FRAME); ++layer)
      gpu.upload(job->inputs[layer], 0, int64_t{tile.width} * tile.height,
                 tile.memory + tile.input.origin + layer * tile.input.layer);
    const int64_t guides = 2 * int64_t{tile.guide.layer};
    gpu.upload(sonde_field_dense(job->guide, SONDE_FLOAT32, guides, 1, 1), 0, guides,
               tile.memory + tile.guide.origin);
    gpu.timed([&] {
      for (int i = 0; i < job->pass_count; ++i)
        launch(tile, job->passes[i], gpu.stream());
    });
    const real* result =
        tile.memory + tile.result.origin + job->result_left + job->result_top * tile.result.row;
    for (int layer = 0; layer < FLOW_LAYERS; ++layer)
      gpu.download(result + layer * tile.result.layer, job->outputs[layer], 0,
                   int64_t{job->result_width} * job->result_height);
  });
}
