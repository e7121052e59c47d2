// The disambiguation on the GPU. The map stays there from the first step to the last.
#include "core/cuda/fft.cuh"
#include "core/cuda/launch.cuh"
#include "solar/azimuth/potential_physics.h"
#include "solar/azimuth/region_physics.h"

using namespace sonde::cuda;

namespace {

struct Pad {
  azimuth_job job;
  float2* image;
  __device__ void operator()(int64_t cell) const {
    const int64_t x = cell % job.padded[0], y = cell / job.padded[0];
    image[cell] = {x < job.map.nx && y < job.map.ny ? *pixel_at(&job.map, FIELD_Z, x, y) : 0, 0};
  }
};

struct Derive {
  azimuth_job job;
  int plane;
  const float2* spectrum;
  float2* derived;
  __device__ void operator()(int64_t cell) const {
    float2 value = spectrum[cell];
    derive_spectrum(&job, plane, cell % job.padded[0], cell / job.padded[0], &value.x, &value.y);
    derived[cell] = value;
  }
};

struct Crop {
  azimuth_job job;
  int plane;
  const float2* image;
  __device__ void operator()(int64_t pixel) const {
    const int64_t x = pixel % job.map.nx, y = pixel / job.map.nx;
    *pixel_at(&job.map, plane, x, y) = image[y * job.padded[0] + x].x;
  }
};

void find_potential_field(Session& gpu, const azimuth_job& job) {
  const FftShape shape{{job.padded[0], job.padded[1], 1}};
  const int64_t cells = job.padded[0] * job.padded[1];
  const Array<float2> spectrum(gpu, cells), work(gpu, cells);
  for_each(gpu, cells, Pad{job, spectrum.get()});
  transform(gpu, shape, spectrum.get(), true);
  for (int plane = RISE; plane <= POTENTIAL_Y; ++plane) {
    for_each(gpu, cells, Derive{job, plane, spectrum.get(), work.get()});
    transform(gpu, shape, work.get(), false);
    for_each(gpu, job.map.nx * job.map.ny, Crop{job, plane, work.get()});
  }
}

template <void (*step)(const azimuth_job*, int64_t, int64_t)>
struct AtPixel {
  azimuth_job job;
  __device__ void operator()(int64_t pixel) const {
    step(&job, pixel % job.map.nx, pixel / job.map.nx);
  }
};

template <void (*step)(const forest*, unsigned)>
struct AtPlace {
  forest all;
  __device__ void operator()(int64_t place) const { step(&all, static_cast<unsigned>(place)); }
};

void orient_regions(Session& gpu, const azimuth_job& job) {
  for_each(gpu, job.map.nx * job.map.ny, AtPixel<measure_pixels>{job});
  const Array<unsigned> links(gpu, job.map.plane), flag(gpu, 1);
  const Array<region> regions(gpu, job.map.plane);
  const forest all{job.map, links.get(), regions.get(), flag.get()};
#define RUN(step) for_each(gpu, job.map.plane, AtPlace<step>{all});
  RUN(plant_region)
  for (unsigned changed = 1; changed;) {
    gpu.check(cudaMemsetAsync(all.changed, 0, sizeof changed, gpu.stream()));
    REGION_ROUND(RUN)
    gpu.download_bytes(all.changed, sizeof changed, &changed);
  }
  RUN(take_sense)
}

// One thread for each pixel with these parities.
struct AnnealQuarter {
  azimuth_job job;
  int x_parity, y_parity;
  uint64_t stream;
  real temperature;
  __device__ void operator()(int64_t thread) const {
    const int64_t columns = (job.map.nx + 1) / 2;
    const int64_t x = 2 * (thread % columns) + x_parity, y = 2 * (thread / columns) + y_parity;
    if (x < job.map.nx && y < job.map.ny)
      anneal_pixels(&job, x, y, x_parity, stream, temperature);
  }
};

void anneal(Session& gpu, const azimuth_job& job) {
  const int64_t count = (job.map.nx + 1) / 2 * ((job.map.ny + 1) / 2);
  const int sweeps_between_reports = 25;
  for (int first = 0; first < job.sweeps; first += sweeps_between_reports) {
    gpu.progress(static_cast<double>(first) / job.sweeps);
    gpu.timed([&] {
      for (int sweep = first; sweep < sonde_min(job.sweeps, first + sweeps_between_reports);
           ++sweep)
        for (int quarter = 0; quarter < 4; ++quarter)
          launch_each(gpu, count,
                      AnnealQuarter{job, quarter % 2, quarter / 2,
                                    sonde_random_bits(job.seed, sweep),
                                    sweep_temperature(&job, sweep)});
    });
    gpu.check(cudaStreamSynchronize(gpu.stream()));
  }
}

} // namespace

sonde_status SONDE_VARIANT(sonde_azimuth)(sonde_context* context, const azimuth_job* job) {
  return run(context, [&](Session& gpu) {
    const magnetogram& host = job->map;
    const int64_t plane_bytes = host.plane * int64_t{sizeof(float)};
    const Array<float> planes(gpu, PLANES * host.plane);
    gpu.check(cudaMemsetAsync(planes.get(), 0, PLANES * plane_bytes, gpu.stream()));
    for (const int plane : {FIELD_X, FIELD_Y, FIELD_Z, VALID})
      gpu.upload_bytes(host.data + plane * host.plane, plane_bytes,
                       planes.get() + plane * host.plane);
    azimuth_job device = *job;
    device.map.data = planes.get();
    find_potential_field(gpu, device);
    for_each(gpu, host.nx * host.ny, AtPixel<choose_acute_angle>{device});
    if (job->sweeps > 0)
      orient_regions(gpu, device);
    anneal(gpu, device);
    gpu.download_bytes(planes.get(), FIELD_Z * plane_bytes, host.data);
  });
}
