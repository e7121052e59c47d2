// Polarised transfer on the GPU: one thread block a ray, and one thread a wavelength.
#include "solar/stokes/tiles.cuh"
#include "solar/stokes_image/device.cuh"
#include "solar/stokes_image/solver_physics.h"

namespace {

using namespace sonde::cuda;
using sonde::stokes::download_planes;
using sonde::stokes::TileCube;

constexpr int block_threads = 128;

struct TileRays {
  const sampled_ray* rays;
  const sonde_ray_sample* samples;
  ray_survey* surveys;
  int64_t count;
};

// One thread a ray. `maps` is [map][pixel], and a stratification follows it.
__global__ void __launch_bounds__(block_threads)
    survey_rays(const __grid_constant__ solver_optics optics, TileRays tile, float* maps) {
  const int64_t pixel = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (pixel >= tile.count)
    return;
  const sampled_ray ray = tile.rays[pixel];
  const ray_survey survey = survey_ray(&optics, &ray, tile.samples + ray.first);
  float found[RAY_MAPS];
  find_truth(&optics, &ray, tile.samples + ray.first, &survey, found);
  tile.surveys[pixel] = survey;
  for (int i = 0; i < RAY_MAPS; ++i)
    maps[i * tile.count + pixel] = found[i];
  if (optics.stratify)
    find_stratification(&optics, &ray, tile.samples + ray.first, &survey,
                        maps + RAY_MAPS * tile.count + pixel, tile.count);
}

// With a spectral profile the spectra go to `fine`, as [point][Stokes][pixel], and not to the cube.
__global__ void __launch_bounds__(block_threads)
    solve_rays(const __grid_constant__ solver_optics optics, TileRays tile, TileCube cube,
               real* fine) {
  extern __shared__ real run[];
  const stokes_model& model = optics.lines.model;
  const int64_t pixel = blockIdx.x;
  const int point = static_cast<int>(blockIdx.y * blockDim.x + threadIdx.x);
  const real* offsets = model.offsets + int64_t{min(point, model.points - 1)} * model.lines.count;
  const sonde_ray_sample* samples = tile.samples + tile.rays[pixel].first;
  const ray_survey survey = tile.surveys[pixel];
  const real blank = survey.valid ? REAL(0) : REAL(NAN);
  lane stokes[4] = {blank, blank, blank, blank};
  if (survey.valid && survey.end > survey.first) {
    polarised_light light;
    for (int32_t end = survey.end; end > survey.first; end -= LTE_RUN) {
      __syncthreads();
      if (threadIdx.x < LTE_RUN)
        prepare_points(&optics, samples, &survey, end - 1 - static_cast<int>(threadIdx.x),
                       run + threadIdx.x);
      __syncthreads();
      if (end == survey.end)
        light = entering_light(run, survey.lit);
      for (int i = 0, count = min(LTE_RUN, end - survey.first); i < count; ++i)
        step_to(run + i, absorption_at(&model.lines, run + i, offsets, 1), &light);
    }
    emerging_stokes(&light, stokes);
  }
  const spectra out = fine ? spectra{fine + pixel, 4 * tile.count, tile.count} : cube.at(pixel);
  for (int s = 0; s < 4 && point < model.points; ++s)
    *spectra_at(out, point, s) = stokes[s];
}

__global__ void __launch_bounds__(block_threads)
    apply_profile(const __grid_constant__ stokes_model model, real* fine, int64_t pixels,
                  TileCube cube) {
  const int64_t pixel = int64_t{blockIdx.x} * block_threads + threadIdx.x;
  for (int sample = 0; sample < model.samples && pixel < pixels; ++sample) {
    lane stokes[4];
    blur(&model, spectra{fine + pixel, 4 * pixels, pixels}, sample, 0, 4, stokes);
    for (int s = 0; s < 4; ++s)
      *spectra_at(cube.at(pixel), sample, s) = stokes[s];
  }
}

void launch(const Session& gpu, const solver_optics& optics, const TileRays& tile,
            const TileCube& cube, real* fine, float* maps) {
  const stokes_model& model = optics.lines.model;
  const unsigned pixel_blocks = blocks_for(tile.count, block_threads);
  survey_rays<<<pixel_blocks, block_threads, 0, gpu.stream()>>>(optics, tile, maps);
  const unsigned parts = blocks_for(model.points, block_threads);
  const unsigned threads = LTE_RUN * blocks_for(model.points, static_cast<int>(LTE_RUN * parts));
  const size_t run_bytes = sizeof(real) * LTE_RUN * RUN_VALUES(model.lines.count);
  solve_rays<<<dim3(static_cast<unsigned>(tile.count), parts), threads, run_bytes, gpu.stream()>>>(
      optics, tile, cube, fine);
  if (fine)
    apply_profile<<<pixel_blocks, block_threads, 0, gpu.stream()>>>(model, fine, tile.count, cube);
}

} // namespace

sonde_status SONDE_VARIANT(sonde_solve_rays)(sonde_context* context, const solver_job* job) {
  return run(context, [&](Session& gpu) {
    const sonde::stokes::DeviceModel device_model(gpu, job->optics.lines.model);
    solver_optics optics = job->optics;
    const stokes_model& model = optics.lines.model = device_model.get();
    optics.tables = tables_on(gpu, optics.tables, *job->device);
    sonde_ray_sample* samples = samples_on(gpu, job->sample_count, *job->device);
    if (job->samples)
      gpu.upload_bytes(job->samples, job->sample_count * int64_t{sizeof *samples}, samples);
    const Array<sampled_ray> rays(gpu, job->rays, job->pixels);

    // Tiles are small, so that most of their transfers are hidden behind the next one's work.
    const int64_t map_reals = RAY_MAPS + (optics.stratify ? TRUTH_MAPS * LAYERS : 0);
    const int64_t reals = 4 * int64_t{model.samples} + map_reals;
    const int64_t fine_reals = model.taps > 1 ? 4 * int64_t{model.points} : 0;
    const int64_t length = sonde::stokes::tile_pixels(gpu, job->pixels, 10 * reals + fine_reals);
    const Array<real> results(gpu, 2 * length * reals), fine(gpu, length * fine_reals);
    const Array<ray_survey> surveys(gpu, length);
    const auto maps_of = [&](const Tile& tile) {
      return results.get() + tile.slot * length * reals;
    };
    const auto cube_of = [&](const Tile& tile) {
      return TileCube(job->outputs.stokes, tile, model.samples, maps_of(tile) + length * map_reals);
    };
    gpu.stream_tiles(
        job->pixels, length, [](const Tile&) {},
        [&](const Tile& tile) {
          launch(gpu, optics, {rays.get() + tile.first, samples, surveys.get(), tile.count},
                 cube_of(tile), fine.get(), maps_of(tile));
        },
        [&](const Tile& tile) {
          cube_of(tile).download(gpu, job->outputs.stokes, tile);
          real* layers = download_planes(gpu, job->outputs.maps, RAY_MAPS, 1, job->pixels, tile,
                                         maps_of(tile));
          if (optics.stratify)
            download_planes(gpu, job->outputs.layers, TRUTH_MAPS, LAYERS, job->pixels, tile,
                            layers);
        });
  });
}
