// DAVE4VM on the GPU: bands of rows, and one thread a pixel in each of four passes.
#include "core/cuda/session.cuh"
#include "solar/dave4vm/flow_physics.h"

namespace {

using namespace sonde::cuda;

constexpr int block_threads = 128;

// A band of the result, and how far a pass reaches beyond it.
struct Range {
  int64_t columns, rows, side, above;
  __host__ __device__ int64_t width() const { return columns + 2 * side; }
  __host__ __device__ int64_t count() const { return width() * (rows + 2 * above); }
};

template <void (*step)(const flow_model*, const flow_patch*, int64_t, int64_t)>
__global__ void __launch_bounds__(block_threads)
    apply(const __grid_constant__ flow_model model, const __grid_constant__ flow_patch patch,
          const Range range) {
  if (const int64_t i = int64_t{blockIdx.x} * block_threads + threadIdx.x; i < range.count())
    step(&model, &patch, i % range.width() - range.side, i / range.width() - range.above);
}

template <void (*step)(const flow_model*, const flow_patch*, int64_t, int64_t)>
void launch(Session& gpu, const flow_model& model, const flow_patch& patch, const Range& range) {
  apply<step><<<blocks_for(range.count(), block_threads), block_threads, 0, gpu.stream()>>>(
      model, patch, range);
}

// Whole rows of the frames, as they were uploaded.
struct FrameRows {
  float* values;
  int64_t width, first_row, rows, plane;
};

// Copies the rows into the patch, whose first pixel is (left, top) of the frames.
__global__ void __launch_bounds__(block_threads)
    place(const FrameRows given, int64_t left, int64_t top, const plane_stack frames,
          const Range range) {
  const int64_t i = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (i >= range.count())
    return;
  const int64_t x = i % range.width() - range.side, y = i / range.width() - range.above;
  const int64_t column = left + x, row = top + y - given.first_row;
  const bool is_inside = column >= 0 && column < given.width && row >= 0 && row < given.rows;
  for (int plane = 0; plane < FRAME_PLANES; ++plane)
    *stack_at(frames, x, y, plane) =
        is_inside ? given.values[plane * given.plane + row * given.width + column] : NAN;
}

plane_stack stack_over(float* memory, const Range& range) {
  return {memory + range.side + range.above * range.width(), range.width(), range.count()};
}

} // namespace

sonde_status SONDE_VARIANT(sonde_dave4vm)(sonde_context* context, const dave4vm_job* job) {
  return run(context, [&](Session& gpu) {
    const int64_t reach = job->model.reach, halo = reach + SLOPE_REACH, columns = job->size[0];
    const int64_t planes = 3 * FRAME_PLANES + TERMS + COLUMN_SUMS + 2 * (2 + FLOW_MAPS);
    const int64_t row_bytes = planes * (job->frame_size[0] + 2 * halo) * int64_t{sizeof(float)};
    const int64_t band_bytes = sonde_min(int64_t{512} << 20, gpu.available_bytes() / 2);
    const int64_t band = sonde_min(job->size[1], sonde_max(8, band_bytes / row_bytes - 2 * halo));
    const Range of_frames{columns, band, halo, halo}, of_terms{columns, band, reach, reach},
        of_sums{columns, band, reach, 0}, of_maps{columns, band, 0, 0};
    const int64_t given_plane = job->frame_size[0] * (band + 2 * halo);
    const int64_t slots = band < job->size[1] ? 2 : 1;
    const Array<float> given(gpu, slots * FRAME_PLANES * given_plane),
        frames(gpu, FRAME_PLANES * of_frames.count()), terms(gpu, TERMS * of_terms.count()),
        sums(gpu, COLUMN_SUMS * of_sums.count()), potential(gpu, slots * 2 * of_maps.count()),
        maps(gpu, slots * FLOW_MAPS * of_maps.count());

    const auto patch_of = [&](const Tile& tile) {
      return flow_patch{stack_over(frames.get(), of_frames), stack_over(terms.get(), of_terms),
                        stack_over(sums.get(), of_sums),
                        stack_over(potential.get() + tile.slot * 2 * of_maps.count(), of_maps),
                        stack_over(maps.get() + tile.slot * FLOW_MAPS * of_maps.count(), of_maps)};
    };
    const auto rows_of = [&](const Tile& tile) {
      const int64_t top = job->first_pixel[1] + tile.first, first = sonde_max(top - halo, 0);
      return FrameRows{given.get() + tile.slot * FRAME_PLANES * given_plane, job->frame_size[0],
                       first, sonde_min(top + tile.count + halo, job->frame_size[1]) - first,
                       given_plane};
    };
    gpu.stream_tiles(
        job->size[1], band,
        [&](const Tile& tile) {
          const FrameRows rows = rows_of(tile);
          for (int plane = 0; plane < FRAME_PLANES; ++plane)
            gpu.upload(job->frames[plane], rows.first_row * rows.width, rows.rows * rows.width,
                       rows.values + plane * rows.plane);
          for (int k = 0; k < 2; ++k)
            gpu.upload(job->potential[k], tile.first * columns, tile.count * columns,
                       patch_of(tile).potential.origin + k * of_maps.count());
        },
        [&](const Tile& tile) {
          const flow_patch patch = patch_of(tile);
          const Range whole{columns, tile.count, halo, halo};
          place<<<blocks_for(whole.count(), block_threads), block_threads, 0, gpu.stream()>>>(
              rows_of(tile), job->first_pixel[0], job->first_pixel[1] + tile.first, patch.frames,
              whole);
          launch<join_frames>(gpu, job->model, patch, whole);
          launch<store_terms>(gpu, job->model, patch, {columns, tile.count, reach, reach});
          launch<sum_columns>(gpu, job->model, patch, {columns, tile.count, reach, 0});
          launch<fit_flow>(gpu, job->model, patch, {columns, tile.count, 0, 0});
        },
        [&](const Tile& tile) {
          for (int map = 0; map < FLOW_MAPS; ++map)
            gpu.download(patch_of(tile).maps.origin + map * of_maps.count(), job->maps[map],
                         tile.first * columns, tile.count * columns);
        });
  });
}
