// One thread makes one pixel's spectrum.
#include "solar/stokes/tiles.cuh"

namespace sonde::stokes {
namespace {

constexpr int block_threads = 128;

int64_t fine_reals_per_block(const stokes_model& model) {
  return model.taps == 1 ? 0 : int64_t{4} * model.points * block_threads;
}

__global__ void __launch_bounds__(block_threads)
    synthesize(const __grid_constant__ synthesis_plan plan, pixel_keys keys, Tile tile,
               TileMaps maps, TileCube cube, real* fine, real* valid) {
  const int64_t threads = int64_t{gridDim.x} * block_threads;
  const int64_t thread = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  for (int64_t pixel = thread; pixel < tile.count; pixel += threads) {
    lane inputs[INPUTS];
    maps.read(pixel, inputs);
    const uint64_t key = pixel_key(&keys, tile.first + pixel);
    const lane good = synthesize_pixel(
        &plan, inputs, &key, spectra{fine + thread, 4 * threads, threads}, cube.at(pixel));
    if (valid)
      valid[pixel] = good;
  }
}

} // namespace

TileSynthesis::TileSynthesis(Session& gpu, const synthesis_plan& plan, const pixel_keys& keys,
                             int64_t pixels)
    : gpu_(gpu), plan_(plan), keys_(keys),
      blocks_(blocks_within_scratch(gpu, cuda::blocks_for(pixels, block_threads),
                                    fine_reals_per_block(plan.model))),
      fine_(gpu, blocks_ * fine_reals_per_block(plan.model)) {}

void TileSynthesis::launch(const Tile& tile, const TileMaps& maps, const TileCube& cube,
                           real* valid) const {
  synthesize<<<blocks_, block_threads, 0, gpu_.stream()>>>(plan_, keys_, tile, maps, cube,
                                                           fine_.get(), valid);
}

} // namespace sonde::stokes

sonde_status SONDE_VARIANT(sonde_stokes_synthesis)(sonde_context* context,
                                                   const synthesis_job* job) {
  using namespace sonde::stokes;
  return sonde::cuda::run(context, [&](Session& gpu) {
    const DeviceModel model(gpu, job->plan.model);
    synthesis_plan plan = job->plan;
    plan.model = model.get();
    const int64_t cube_reals = 4 * int64_t{plan.model.samples};
    const int64_t length = tile_pixels(gpu, job->pixels, cube_reals + INPUTS + 1);
    const int64_t slots = length < job->pixels ? 2 : 1;
    const Array<real> cubes(gpu, slots * length * cube_reals), inputs(gpu, slots * length * INPUTS),
        valid(gpu, slots * length);
    const TileSynthesis synthesis(gpu, plan, job->keys, length);
    const auto cube_of = [&](const Tile& tile) {
      return TileCube(job->stokes, tile, plan.model.samples,
                      cubes.get() + tile.slot * length * cube_reals);
    };
    TileMaps maps{};
    gpu.stream_tiles(
        job->pixels, length,
        [&](const Tile& tile) {
          maps = upload_maps(gpu, job->inputs, tile, inputs.get() + tile.slot * length * INPUTS);
        },
        [&](const Tile& tile) {
          synthesis.launch(tile, maps, cube_of(tile), valid.get() + tile.slot * length);
        },
        [&](const Tile& tile) {
          cube_of(tile).download(gpu, job->stokes, tile);
          gpu.download(valid.get() + tile.slot * length, job->valid, tile.first, tile.count);
        });
  });
}
