// Maps from pixel to pixel on the GPU: one thread a pixel.
#include "core/cuda/launch.cuh"
#include "solar/imagery/imagery_physics.h"

namespace {

using namespace sonde::cuda;

// The result replaces `values`.
struct MapTile {
  pixel_map map;
  real *values, *earlier, *valid;

  __device__ void operator()(int64_t pixel) const {
    values[pixel] =
        map_pixel(&map, values[pixel], map.compares ? earlier[pixel] : REAL(0), valid + pixel);
  }
};

} // namespace

sonde_status SONDE_VARIANT(sonde_map_pixels)(sonde_context* context, const imagery_job* job) {
  return run(context, [&](Session& gpu) {
    constexpr int64_t planes = 3;
    const int64_t tile_bytes = sonde_min(int64_t{48} << 20, gpu.available_bytes() / 4);
    const int64_t length =
        sonde_min(job->pixels, sonde_max(1, tile_bytes / (planes * int64_t{sizeof(real)})));
    const Array<real> memory(gpu, 2 * planes * length);
    const auto on_device = [&](const Tile& tile) {
      real* first = memory.get() + tile.slot * planes * length;
      return MapTile{job->map, first, first + length, first + 2 * length};
    };
    gpu.stream_tiles(
        job->pixels, length,
        [&](const Tile& tile) {
          gpu.upload(job->image, tile.first, tile.count, on_device(tile).values);
          if (job->map.compares)
            gpu.upload(job->earlier, tile.first, tile.count, on_device(tile).earlier);
          gpu.upload(job->valid, tile.first, tile.count, on_device(tile).valid);
        },
        [&](const Tile& tile) { launch_each(gpu, tile.count, on_device(tile)); },
        [&](const Tile& tile) {
          gpu.download(on_device(tile).values, job->result, tile.first, tile.count);
          gpu.download(on_device(tile).valid, job->valid, tile.first, tile.count);
        });
  });
}
