// A tile is guessed with one thread for each pixel. Then teams of threads that stay resident fit
// it, each taking the next pixel when it is done.
#include "solar/stokes/fit.h"
#include "solar/stokes/genetic.h"
#include "solar/stokes/tiles.cuh"

namespace sonde::stokes {
namespace {

constexpr int warp_threads = 32;
constexpr int block_threads = 128;
constexpr int blocks_per_multiprocessor = 2; // a fit fills a thread's 255 registers

// A tile on the device. `starts` and `results` hold one map after another.
struct TileFit {
  Tile tile;
  TileMaps inputs;
  TileCube cube;
  real* starts;
  real* results;
};

__global__ void __launch_bounds__(block_threads)
    guess_pixels(const __grid_constant__ inversion_plan plan, TileFit work) {
  const int64_t pixel = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (pixel >= work.tile.count)
    return;
  lane inputs[INPUTS], start[START_VALUES];
  work.inputs.read(pixel, inputs);
  first_start(&plan, work.cube.at(pixel), inputs, start);
  LANE_UNROLL
  for (int i = 0; i < START_VALUES; ++i)
    work.starts[i * work.tile.count + pixel] = start[i];
  if (start[START_SAMPLES] == 0)
    for (int r = 0; r < RESULTS; ++r)
      work.results[r * work.tile.count + pixel] = blank_result(r);
}

// A warp evolves a pixel's population in shared memory, and makes the fittest model its seed.
__global__ void __launch_bounds__(block_threads)
    evolve_pixels(const __grid_constant__ inversion_plan plan, pixel_keys keys, TileFit work,
                  real* fine) {
  __shared__ population populations[block_threads / warp_threads];
  const int64_t count = work.tile.count, threads = int64_t{gridDim.x} * block_threads;
  const int64_t thread = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  for (int64_t held = thread / warp_threads; held < count; held += threads / warp_threads) {
    real* start = work.starts + held;
    if (start[START_SAMPLES * count] == 0)
      continue;
    const observed pixel{start[START_SHIFT * count],
                         work.cube.at(held),
                         {fine + thread, 4 * threads, threads},
                         {static_cast<int>(thread % warp_threads), warp_threads}};
    lane guess[PARAMETERS], best[PARAMETERS];
    LANE_UNROLL
    for (int p = 0; p < PARAMETERS; ++p)
      guess[p] = start[p * count];
    evolve(&plan, &pixel, pixel_key(&keys, work.tile.first + held), guess,
           &populations[threadIdx.x / warp_threads], best);
    if (pixel.crew.rank == 0) {
      LANE_UNROLL
      for (int p = 0; p < PARAMETERS; ++p)
        start[(START_SEED + p) * count] = best[p];
    }
    __syncwarp();
  }
}

// The next pixel that is to be fitted, or one beyond the tile.
__device__ __forceinline__ int take_pixel(const TileFit& work, int* next) {
  const real* samples = work.starts + START_SAMPLES * work.tile.count;
  int pixel;
  do
    pixel = atomicAdd(next, 1);
  while (pixel < work.tile.count && samples[pixel] == 0);
  return pixel;
}

template <bool direct>
__global__ void __launch_bounds__(block_threads, blocks_per_multiprocessor)
    fit_pixels(const __grid_constant__ inversion_plan plan, pixel_keys keys, TileFit work,
               int team_size, real* fine, int* next) {
  const int64_t count = work.tile.count, points = plan.model.points;
  const int64_t team_index = (blockIdx.x * block_threads + threadIdx.x) / team_size;
  observed pixel{0,
                 work.cube.at(0),
                 {fine + team_index * points * FINE_VALUES, 1, points},
                 {static_cast<int>(threadIdx.x) % team_size, team_size}};
  fit_state fit{};
  uint64_t key = 0;
  int held = 0;
  // A team without a pixel keeps in step with its warp, which shuffles as one.
  for (bool done = true;;) {
    if (done && pixel.crew.rank == 0)
      held = take_pixel(work, next);
    held = __shfl_sync(WHOLE_WARP, held, 0, team_size);
    const bool active = held < count;
    if (!__any_sync(WHOLE_WARP, active))
      return;
    if (done && active) {
      LANE_UNROLL
      for (int i = 0; i < START_VALUES; ++i)
        fit.first[i] = work.starts[i * count + held];
      begin_pixel(&fit, true);
      pixel.stokes = work.cube.at(held);
      pixel.shift = fit.first[START_SHIFT];
      key = pixel_key(&keys, work.tile.first + held);
    }
    __syncwarp();
    done = advance_fit(&plan, &pixel, &key, active, direct, &fit);
    if (done && pixel.crew.rank == 0) {
      lane results[RESULTS];
      fit_results(&plan, &fit, results);
      LANE_UNROLL
      for (int r = 0; r < RESULTS; ++r)
        work.results[r * count + held] = results[r];
    }
  }
}

// Every member repeats the solve, so a team is only as large as leaves each many wavelengths.
// With an instrument it is larger, so that fewer fine grids are in use and they stay in the cache.
int team_size_for(const stokes_model& model) {
  const int least_points_each = model.direct ? 14 : 4;
  int size = 1;
  while (size < warp_threads && model.points >= 2 * size * least_points_each)
    size *= 2;
  return size;
}

class TileInversion {
public:
  TileInversion(Session& gpu, const inversion_plan& plan, const pixel_keys& keys, int64_t pixels)
      : gpu_(gpu), plan_(plan), keys_(keys), team_size_(team_size_for(plan.model)),
        blocks_(
            blocks_within_scratch(gpu,
                                  sonde_min(cuda::blocks_for(pixels * team_size_, block_threads),
                                            gpu.multiprocessors() * blocks_per_multiprocessor),
                                  fine_reals_per_block())),
        genetic_blocks_(
            blocks_within_scratch(gpu, cuda::blocks_for(pixels * warp_threads, block_threads),
                                  genetic_reals_per_block())),
        fine_(gpu, sonde_max(blocks_ * fine_reals_per_block(),
                             genetic_blocks_ * genetic_reals_per_block())),
        next_(gpu, 1) {}

  void launch(const TileFit& work) const {
    const cudaStream_t stream = gpu_.stream();
    gpu_.check(cudaMemsetAsync(next_.get(), 0, sizeof(int), stream));
    guess_pixels<<<cuda::blocks_for(work.tile.count, block_threads), block_threads, 0, stream>>>(
        plan_, work);
    if (plan_.generations > 0)
      evolve_pixels<<<genetic_blocks_, block_threads, 0, stream>>>(plan_, keys_, work, fine_.get());
    const auto kernel = plan_.model.direct ? fit_pixels<true> : fit_pixels<false>;
    kernel<<<blocks_, block_threads, 0, stream>>>(plan_, keys_, work, team_size_, fine_.get(),
                                                  next_.get());
  }

private:
  int64_t fine_reals_per_block() const {
    const int64_t teams = block_threads / team_size_;
    return plan_.model.direct ? 0 : teams * plan_.model.points * FINE_VALUES;
  }
  int64_t genetic_reals_per_block() const {
    const bool needed = plan_.generations > 0 && !plan_.model.direct;
    return needed ? int64_t{4} * plan_.model.points * block_threads : 0;
  }

  Session& gpu_;
  inversion_plan plan_;
  pixel_keys keys_;
  int team_size_;
  unsigned blocks_, genetic_blocks_;
  Array<real> fine_;
  Array<int> next_;
};

TileMaps fitted_atmosphere(const TileFit& work) {
  TileMaps maps = work.inputs;
  for (int p = 0; p < PARAMETERS; ++p)
    maps.map[p] = work.results + p * work.tile.count;
  return maps;
}

void invert(Session& gpu, const inversion_job& job) {
  const DeviceModel model(gpu, job.plan.model);
  const int samples = job.plan.model.samples;
  const int64_t cube_reals = 4 * int64_t{samples};
  const Array<float> weights(gpu, job.plan.weights, cube_reals);
  const Array<guess_sample> guess_samples(gpu, job.plan.guess.samples, job.plan.guess.count);
  inversion_plan plan = job.plan;
  plan.model = model.get();
  plan.weights = weights.get();
  plan.guess.samples = guess_samples.get();

  const int64_t pixel_reals = cube_reals + INPUTS + START_VALUES + RESULTS;
  // A tile cannot be cancelled, and a genetic one is slow.
  const int64_t longest = plan.generations > 0 ? 1 << 15 : job.pixels;
  const int64_t length = sonde_min(longest, tile_pixels(gpu, job.pixels, pixel_reals));
  const Array<real> slots(gpu, (length < job.pixels ? 2 : 1) * length * pixel_reals);
  const TileInversion inversion(gpu, plan, job.keys, length);
  const TileSynthesis synthesis(gpu, fitted_cube_plan(&plan), job.keys,
                                job.wants_fitted ? length : 0);
  const auto slot_of = [&](const Tile& tile) {
    return slots.get() + tile.slot * length * pixel_reals;
  };
  // The fitted cube takes the observed one's place.
  const auto cube_of = [&](const sonde_field* fields, const Tile& tile) {
    return TileCube(fields, tile, samples, slot_of(tile) + length * (pixel_reals - cube_reals));
  };
  TileMaps inputs{};
  gpu.stream_tiles(
      job.pixels, length,
      [&](const Tile& tile) {
        cube_of(job.stokes, tile).upload(gpu, job.stokes, tile);
        inputs =
            upload_maps(gpu, job.inputs, tile, slot_of(tile) + length * (RESULTS + START_VALUES));
      },
      [&](const Tile& tile) {
        const TileFit work{tile, inputs, cube_of(job.stokes, tile),
                           slot_of(tile) + length * RESULTS, slot_of(tile)};
        inversion.launch(work);
        if (job.wants_fitted)
          synthesis.launch(tile, fitted_atmosphere(work), cube_of(job.fitted, tile), nullptr);
      },
      [&](const Tile& tile) {
        for (int r = 0; r < RESULTS; ++r)
          gpu.download(slot_of(tile) + r * tile.count, job.results[r], tile.first, tile.count);
        if (job.wants_fitted)
          cube_of(job.fitted, tile).download(gpu, job.fitted, tile);
      });
}

} // namespace
} // namespace sonde::stokes

sonde_status SONDE_VARIANT(sonde_stokes_inversion)(sonde_context* context,
                                                   const inversion_job* job) {
  return sonde::cuda::run(context,
                          [&](sonde::cuda::Session& gpu) { sonde::stokes::invert(gpu, *job); });
}
