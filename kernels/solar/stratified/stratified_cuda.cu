// Stratified atmospheres on the GPU: one thread block a column, and one thread a wavelength. The
// blocks stay resident, and each takes the next column when it is done.
#define LTE_RUN                                                                                    \
  1 // no padding, so that three blocks with Hinode's sketch fit into the shared memory

#include "solar/stokes/tiles.cuh"
#include "solar/stratified/result_physics.h"

namespace {

using namespace sonde::cuda;
using sonde::stokes::download_planes;
using sonde::stokes::TileCube;
using sonde::stokes::upload_planes;

constexpr int most_threads = 128;

// A plan whose gas and levels are on the device already.
class DeviceWavelengths {
public:
  DeviceWavelengths(Session& gpu, const column_plan& host, const float* gas_table,
                    const float* log_depths)
      : model_(gpu, host.lines.model),
        offsets_(gpu, host.offsets, int64_t{host.point_stride} * host.lines.model.lines.count),
        plan_(host) {
    plan_.lines.model = model_.get();
    plan_.gas_table = gas_table;
    plan_.log_depths = log_depths;
    plan_.offsets = offsets_.get();
  }
  const column_plan& get() const { return plan_; }

private:
  sonde::stokes::DeviceModel model_;
  Array<float> offsets_;
  column_plan plan_;
};

class DeviceColumn {
public:
  DeviceColumn(Session& gpu, const column_plan& host)
      : gas_table_(gpu, host.gas_table, gas_table_floats(&host)),
        log_depths_(gpu, host.log_depths, padded(host.levels)),
        wavelengths_(gpu, host, gas_table_.get(), log_depths_.get()) {}
  const column_plan& get() const { return wavelengths_.get(); }

private:
  Array<float> gas_table_, log_depths_;
  DeviceWavelengths wavelengths_;
};

// A tile's columns, and the memory of the blocks that take them.
struct Queue {
  workspace_layout layout;
  real* scratch;
  int64_t block_reals;
  unsigned* taken;
  unsigned count;
};

template <bool on_chip, class Work>
__global__ void __launch_bounds__(most_threads, 3)
    take_columns(const __grid_constant__ Work work, const Queue queue) {
  extern __shared__ __align__(16) real shared[];
  __shared__ unsigned pixel;
  real* own = queue.scratch + blockIdx.x * queue.block_reals;
  const workspace space =
      workspace_at(&queue.layout, on_chip ? shared : own + queue.layout.far_reals, own);
  for (;;) {
    __syncthreads();
    if (threadIdx.x == 0)
      pixel = atomicAdd(queue.taken, 1);
    __syncthreads();
    if (pixel >= queue.count)
      return;
    work(space, pixel, queue.count);
  }
}

// The whole warps that waste the fewest threads on a spectrum's last round.
int threads_for(int points) {
  int best = most_threads;
  for (int threads = most_threads - 32; threads >= 64; threads -= 32)
    if (blocks_for(points, threads) * threads < blocks_for(points, best) * best)
      best = threads;
  return best;
}

// The near part of the workspace lies in shared memory, unless many lines or levels outgrow that.
template <class Work>
class Launcher {
public:
  Launcher(Session& gpu, const column_plan& plan, const node_table* nodes, int unknowns,
           int exact_points, int64_t pixels)
      : gpu_(gpu), threads_(threads_for(plan.lines.model.points)),
        layout_(workspace_layout_of(&plan, nodes, unknowns, exact_points, threads_)),
        bytes_(shared_bytes()),
        kernel_(bytes_ > 0 ? take_columns<true, Work> : take_columns<false, Work>),
        block_reals_(layout_.far_reals + (bytes_ > 0 ? 0 : layout_.near_reals)),
        blocks_(resident_blocks(pixels)), scratch_(gpu, blocks_ * block_reals_), taken_(gpu, 1) {}

  void launch(const Work& work, int64_t count) const {
    gpu_.check(cudaMemsetAsync(taken_.get(), 0, sizeof(unsigned), gpu_.stream()));
    kernel_<<<blocks_, threads_, bytes_, gpu_.stream()>>>(
        work, {layout_, scratch_.get(), block_reals_, taken_.get(), static_cast<unsigned>(count)});
  }

private:
  int shared_bytes() const {
    int most = 0;
    gpu_.check(
        cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu_.device()));
    most -= 256; // for the kernel's own variables
    gpu_.check(cudaFuncSetAttribute(take_columns<true, Work>,
                                    cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    const int bytes = layout_.near_reals * int{sizeof(real)};
    return bytes <= most ? bytes : 0;
  }

  unsigned resident_blocks(int64_t pixels) const {
    int each = 0;
    gpu_.check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel_, threads_, bytes_));
    return sonde::stokes::blocks_within_scratch(
        gpu_, sonde_min(pixels, int64_t{each} * gpu_.multiprocessors()), block_reals_);
  }

  Session& gpu_;
  int threads_;
  workspace_layout layout_;
  int bytes_;
  void (*kernel_)(Work, Queue);
  int64_t block_reals_;
  unsigned blocks_;
  Array<real> scratch_;
  Array<unsigned> taken_;
};

struct Synthesis {
  column_synthesis_plan plan;
  real *given, *valid;
  TileCube cube;

  __device__ __forceinline__ void operator()(const workspace& space, int64_t pixel,
                                             int64_t count) const {
    synthesize_column(&plan, &space, {given + pixel, count}, cube.at(pixel), valid + pixel);
  }
};

struct Fit {
  column_fit_plan plan;
  real *starts, *volumes, *maps;
  TileCube cube, fitted;

  __device__ __forceinline__ void operator()(const workspace& space, int64_t pixel,
                                             int64_t count) const {
    const pixel_results out = {{volumes + pixel, count}, {maps + pixel, count}, fitted.at(pixel)};
    fit_column(&plan, &space, cube.at(pixel), {starts + pixel, count}, &out);
  }
};

} // namespace

sonde_status SONDE_VARIANT(sonde_column_synthesis)(sonde_context* context,
                                                   const column_synthesis_job* job) {
  return run(context, [&](Session& gpu) {
    const DeviceColumn column(gpu, job->plan.column);
    const Array<level_source> sources(gpu, job->plan.sources, job->plan.column.levels);
    const column_synthesis_plan plan = {column.get(), sources.get(), job->plan.planes};
    const int samples = plan.column.lines.model.samples;
    const int64_t given = int64_t{QUANTITIES} * plan.planes + 1, reals = given + 1 + 4 * samples;
    const int64_t length = sonde::stokes::tile_pixels(gpu, job->pixels, 4 * reals);
    const Array<real> tiles(gpu, 2 * length * reals);
    const Launcher<Synthesis> launcher(gpu, plan.column, nullptr, 0, 0, length);
    const auto work_on = [&](const Tile& tile) {
      real *own = tiles.get() + tile.slot * length * reals, *valid = own + given * length;
      return Synthesis{plan, own, valid, TileCube(job->stokes, tile, samples, valid + length)};
    };
    gpu.stream_tiles(
        job->pixels, length,
        [&](const Tile& tile) {
          real* shifts = upload_planes(gpu, job->volumes, QUANTITIES, plan.planes, job->pixels,
                                       tile, work_on(tile).given);
          gpu.upload(job->shift, tile.first, tile.count, shifts);
        },
        [&](const Tile& tile) { launcher.launch(work_on(tile), tile.count); },
        [&](const Tile& tile) {
          const Synthesis work = work_on(tile);
          work.cube.download(gpu, job->stokes, tile);
          gpu.download(work.valid, job->valid, tile.first, tile.count);
        });
  });
}

sonde_status SONDE_VARIANT(sonde_column_fit)(sonde_context* context, const column_fit_job* job) {
  return run(context, [&](Session& gpu) {
    column_fit_plan plan = job->plan;
    const int samples = plan.column.lines.model.samples;
    const int64_t cube = int64_t{4} * samples;
    const DeviceColumn column(gpu, plan.column);
    const DeviceWavelengths sketch(gpu, plan.sketch, column.get().gas_table,
                                   column.get().log_depths);
    const Array<float> shapes(gpu, plan.nodes.shapes, DEPTHS * plan.nodes.first[QUANTITIES]),
        unresolved(gpu, plan.unresolved, QUANTITIES * DEPTHS),
        start_models(gpu, plan.start_models, START_MODELS * DEPTHS),
        weights(gpu, plan.weights, cube);
    plan.column = column.get();
    plan.sketch = sketch.get();
    plan.nodes.shapes = shapes.get();
    plan.unresolved = unresolved.get();
    plan.start_models = start_models.get();
    plan.weights = weights.get();

    const int64_t reals = BEGIN_MAPS + VOLUMES * DEPTHS + FIT_MAPS + 2 * cube;
    const int64_t length = sonde::stokes::tile_pixels(gpu, job->pixels, 2 * reals);
    const Array<real> tiles(gpu, 2 * length * reals);
    const Launcher<Fit> launcher(gpu, plan.sketch, &plan.nodes, plan.unknowns,
                                 plan.column.lines.model.points, length);
    const auto work_on = [&](const Tile& tile) {
      real* starts = tiles.get() + tile.slot * length * reals;
      real *volumes = starts + BEGIN_MAPS * length, *maps = volumes + VOLUMES * DEPTHS * length;
      real* cubes = maps + FIT_MAPS * length;
      return Fit{plan,
                 starts,
                 volumes,
                 maps,
                 TileCube(job->stokes, tile, samples, cubes),
                 TileCube(job->fitted, tile, samples, cubes + cube * length)};
    };
    gpu.stream_tiles(
        job->pixels, length,
        [&](const Tile& tile) {
          const Fit work = work_on(tile);
          upload_planes(gpu, job->starts, BEGIN_MAPS, 1, job->pixels, tile, work.starts);
          work.cube.upload(gpu, job->stokes, tile);
        },
        [&](const Tile& tile) { launcher.launch(work_on(tile), tile.count); },
        [&](const Tile& tile) {
          const Fit work = work_on(tile);
          download_planes(gpu, job->volumes, VOLUMES, DEPTHS, job->pixels, tile, work.volumes);
          download_planes(gpu, job->maps, FIT_MAPS, 1, job->pixels, tile, work.maps);
          work.fitted.download(gpu, job->fitted, tile);
        });
  });
}
