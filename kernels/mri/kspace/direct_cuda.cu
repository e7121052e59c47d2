// The direct sum on the GPU: a thread takes two points through all samples.
#include "core/cuda/session.cuh"
#include "core/field.h"
#include "mri/kspace/direct_physics.h"

#include <algorithm>

namespace {

constexpr int threads = 128;

// `rows` holds x, y and z, and then the two parts of the sum.
template <bool is_real>
__global__ void __launch_bounds__(threads)
    sum_points(const direct_term* __restrict__ terms, const real* __restrict__ imaginary,
               int64_t samples, const __grid_constant__ sonde_mri_grid grid, sonde::cuda::Tile tile,
               real* rows) {
  const int64_t own = int64_t{blockIdx.x} * threads * DIRECT_LANES + threadIdx.x;
  direct_points points{};
  for (int p = 0; p < DIRECT_LANES; ++p)
    for (int axis = 0; axis < 3; ++axis)
      if (const int64_t i = own + p * threads; i < tile.count)
        points.x[p][axis] =
            direct_coordinate(&grid, tile.first + i, axis, rows[axis * tile.count + i]);
  int64_t m = 0;
  for (; m + DIRECT_BLOCK <= samples; m += DIRECT_BLOCK)
    direct_add(terms + m, imaginary + m, DIRECT_BLOCK, is_real, &points);
  direct_add(terms + m, imaginary + m, static_cast<int>(samples - m), is_real, &points);
  for (int p = 0; p < DIRECT_LANES; ++p)
    for (int part = 0; part < 2; ++part)
      if (const int64_t i = own + p * threads; i < tile.count)
        rows[(3 + part) * tile.count + i] = points.sum[p][part];
}

} // namespace

sonde_status SONDE_VARIANT(sonde_direct_sum)(sonde_context* context, const direct_job* job) {
  using namespace sonde::cuda;
  return run(context, [&](Session& gpu) {
    std::vector<direct_term> host_terms(job->samples);
    std::vector<real> host_imaginary(job->samples);
    direct_fill_terms(job, host_terms.data(), host_imaginary.data());
    const Array<direct_term> terms(gpu, host_terms.data(), job->samples);
    const Array<real> imaginary(gpu, host_imaginary.data(), job->samples);

    constexpr int64_t row_count = 5, most_points = 1 << 19;
    const int64_t count = sonde_sample_count(job->points->grid.size);
    const int64_t tile_size = std::min(count, most_points);
    const Array<real> memory(gpu, 2 * row_count * tile_size);
    const auto row = [&](const Tile& tile, int number) {
      return memory.get() + tile.slot * row_count * tile_size + number * tile.count;
    };
    gpu.stream_tiles(
        count, tile_size,
        [&](const Tile& tile) {
          for (int axis = 0; axis < 3; ++axis)
            gpu.upload(job->points->position[axis], tile.first, tile.count, row(tile, axis));
        },
        [&](const Tile& tile) {
          const auto kernel = job->is_real ? sum_points<true> : sum_points<false>;
          kernel<<<blocks_for(tile.count, threads * DIRECT_LANES), threads, 0, gpu.stream()>>>(
              terms.get(), imaginary.get(), job->samples, job->points->grid, tile, row(tile, 0));
        },
        [&](const Tile& tile) {
          for (int part = 0; part < 2; ++part)
            gpu.download(row(tile, 3 + part), job->sum[part], tile.first, tile.count);
        });
  });
}
