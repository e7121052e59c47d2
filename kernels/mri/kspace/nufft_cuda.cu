// The NUFFT on the GPU, a slab of layers at a time. Samples are added in double precision, so a
// dense centre keeps its digits and the order of the additions does not show.
#include "core/cuda/fft.cuh"
#include "core/cuda/launch.cuh"
#include "mri/kspace/nufft_drivers.h"

#include <algorithm>

using namespace sonde::cuda;

namespace {

// Half a warp takes a sample: a thread for each part of each cell in a row of the window.
constexpr int team = 2 * NUFFT_MOST_WIDTH;

using Samples = Resident<nufft_sample>;

struct Slab {
  nufft_axis axis[3];
  const nufft_sample* samples;
  int first, layers;
  double* cells; // real and imaginary part

  __host__ __device__ int64_t layer_cells() const { return int64_t{axis[0].fine} * axis[1].fine; }

  __device__ int cell_along(int a, const nufft_sample& sample, int tap) const {
    const int cell = sample.cell[a] + tap;
    return cell >= axis[a].fine ? cell - axis[a].fine : cell;
  }

  // Calls visit(number, window) for each number of the slab that this thread takes of its sample.
  template <class Visit>
  __device__ void visit_window(int64_t thread, Visit visit) const {
    const nufft_sample sample = samples[thread / team];
    const int own_tap = static_cast<int>(thread % team) / 2;
    const unsigned mates = 0xffffU << (threadIdx.x & team);
    const int depth = sample.cell[2] - first + (sample.cell[2] < first ? axis[2].fine : 0);
    if (depth >= layers && depth + axis[2].width <= axis[2].fine)
      return;
    float taps[3];
    for (int a = 0; a < 3; ++a)
      taps[a] = nufft_window(axis[a].beta, (sample.offset[a] + own_tap) * (2.0F / axis[a].width));
    const int in_row = 2 * cell_along(0, sample, own_tap) + static_cast<int>(thread % 2);
    for (int z = 0; z < axis[2].width; ++z) {
      const float outer = taps[0] * __shfl_sync(mates, taps[2], 2 * z, team);
      const int layer = cell_along(2, sample, z) - first;
      for (int y = 0; layer >= 0 && layer < layers && y < axis[1].width; ++y) {
        const float window = outer * __shfl_sync(mates, taps[1], 2 * y, team);
        const int64_t row = int64_t{layer} * axis[1].fine + cell_along(1, sample, y);
        if (own_tap < axis[0].width)
          visit(cells + 2 * row * axis[0].fine + in_row, window);
      }
    }
  }
};

struct Spread {
  Slab slab;
  const float* values;
  __device__ void operator()(int64_t thread) const {
    const float value = values[thread / team * 2 + thread % 2];
    slab.visit_window(thread,
                      [&](double* number, float window) { atomicAdd(number, value * window); });
  }
};

struct ReadBack {
  Slab slab;
  float* sums;
  __device__ void operator()(int64_t thread) const {
    float sum = 0.0F;
    slab.visit_window(thread, [&](const double* number, float window) {
      sum += window * static_cast<float>(*number);
    });
    for (int half = team / 2; half > 1; half /= 2)
      sum += __shfl_down_sync(0xffffU << (threadIdx.x & team), sum, half, team);
    if (thread % team == 0)
      sums[thread / team] += sum;
  }
};

struct Narrow {
  const double2* from;
  float2* to;
  __device__ void operator()(int64_t cell) const {
    to[cell] = {static_cast<float>(from[cell].x), static_cast<float>(from[cell].y)};
  }
};

__device__ int64_t mode_of(nufft_axis axis, int64_t point) {
  return point - axis.size / 2 + (point < axis.size / 2 ? axis.fine : 0);
}

struct CropLayers {
  nufft_axis x, y;
  const float *along_x, *along_y; // corrections
  const float2* from;
  float2* to;
  __device__ void operator()(int64_t point) const {
    const int64_t i = point % x.size, j = point / x.size % y.size, layer = point / x.size / y.size;
    const float2 value = from[(layer * y.fine + mode_of(y, j)) * x.fine + mode_of(x, i)];
    const float factor = along_x[i] * along_y[j];
    to[point] = {factor * value.x, factor * value.y};
  }
};

struct CropColumns {
  nufft_axis z;
  int64_t layer_points;
  const float* correction;
  const float2* from;
  planar to;
  __device__ void operator()(int64_t point) const {
    const int64_t layer = point / layer_points;
    const float2 value = from[point + (mode_of(z, layer) - layer) * layer_points];
    to.re[point] = correction[layer] * value.x;
    to.im[point] = correction[layer] * value.y;
  }
};

// A divisor of the layer count, so that one transform's plan serves all slabs.
int slab_layers(const nufft& plan) {
  constexpr int64_t most_cells = 8 << 20;
  const int64_t layer_cells = int64_t{plan.axis[0].fine} * plan.axis[1].fine;
  auto layers =
      static_cast<int>(std::clamp<int64_t>(most_cells / layer_cells, 1, plan.axis[2].fine));
  while (plan.axis[2].fine % layers != 0)
    --layers;
  return layers;
}

template <class Use>
void spread_slabs(Session& gpu, const nufft& plan, const float* host_values, Use use) {
  Slab slab{{plan.axis[0], plan.axis[1], plan.axis[2]},
            static_cast<const Samples*>(plan.state)->get(),
            0,
            slab_layers(plan),
            nullptr};
  const int64_t numbers = 2 * slab.layer_cells() * slab.layers;
  const Array<float> values(gpu, host_values, 2 * plan.count);
  const Array<double> cells(gpu, numbers);
  slab.cells = cells.get();
  for (; slab.first < plan.axis[2].fine; slab.first += slab.layers) {
    gpu.timed(
        [&] { gpu.check(cudaMemsetAsync(slab.cells, 0, numbers * sizeof(double), gpu.stream())); });
    for_each(gpu, team * plan.count, Spread{slab, values.get()});
    use(slab);
  }
}

} // namespace

sonde_status SONDE_VARIANT(sonde_open_nufft)(sonde_context* context, nufft* plan) {
  return run(context, [&](Session& gpu) {
    auto* samples = new Samples(gpu, plan->count);
    plan->state = samples;
    gpu.upload_bytes(plan->samples, plan->count * sizeof(nufft_sample), samples->get());
  });
}

void SONDE_VARIANT(sonde_close_nufft)(nufft* plan) {
  delete static_cast<Samples*>(std::exchange(plan->state, nullptr));
}

sonde_status SONDE_VARIANT(sonde_nufft_transform)(sonde_context* context, const nufft* plan,
                                                  const float* values, planar image) {
  return run(context, [&](Session& gpu) {
    const nufft_axis x = plan->axis[0], y = plan->axis[1], z = plan->axis[2];
    const int64_t points = int64_t{x.size} * y.size;
    const Array<float> along_x(gpu, plan->correction[0], x.size);
    const Array<float> along_y(gpu, plan->correction[1], y.size);
    const Array<float> along_z(gpu, plan->correction[2], z.size);
    const Array<float2> fine(gpu, int64_t{x.fine} * y.fine * slab_layers(*plan));
    const Array<float2> layers(gpu, points * z.fine);
    spread_slabs(gpu, *plan, values, [&](const Slab& slab) {
      for_each(gpu, slab.layer_cells() * slab.layers,
               Narrow{reinterpret_cast<const double2*>(slab.cells), fine.get()});
      transform(gpu, {{x.fine, y.fine, 1}, slab.layers}, fine.get(), false);
      for_each(gpu, points * slab.layers,
               CropLayers{x, y, along_x.get(), along_y.get(), fine.get(),
                          layers.get() + points * slab.first});
    });
    transform(gpu, {{z.fine, 1, 1}, points, points, 1}, layers.get(), false);
    for_each(gpu, points * z.size, CropColumns{z, points, along_z.get(), layers.get(), image});
  });
}

sonde_status SONDE_VARIANT(sonde_nufft_smooth)(sonde_context* context, const nufft* plan,
                                               const float* values, float* sums) {
  return run(context, [&](Session& gpu) {
    const int64_t bytes = plan->count * sizeof(float);
    const Array<float> device_sums(gpu, plan->count);
    gpu.check(cudaMemsetAsync(device_sums.get(), 0, bytes, gpu.stream()));
    spread_slabs(gpu, *plan, values, [&](const Slab& slab) {
      for_each(gpu, team * plan->count, ReadBack{slab, device_sums.get()});
    });
    gpu.download_bytes(device_sums.get(), bytes, sums);
  });
}
