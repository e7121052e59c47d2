// The CUDA driver. A warp takes 32 spins. A design has too few spins to fill a GPU, so without
// relaxation the warps of a block take the same spins through different stretches of the steps.
#include "core/cuda/session.cuh"
#include "mri/pulse/sweep_physics.h"

#include <algorithm>

namespace {

constexpr int warp_threads = 32;
constexpr int stretches = 8;

struct alignas(16) Step {
  real numbers[SWEEP_NUMBERS];
};

struct Launch {
  const real* spins;
  const Step* steps;
  int64_t spin_count;
  int step_count, checkpoint_stride;
  bool second;
  dual* checkpoints; // [checkpoint][block][thread]
  double* sums;      // [block][sum]; zero between sweeps

  __host__ __device__ int64_t sum_count() const { return 2 * static_cast<int64_t>(step_count) + 1; }
};

// Only one thread ever adds to a sum, so the order is fixed. An atomic does not wait for memory.
__device__ void add_to_step(const Launch& launch, int step, vector slope) {
  const bool upper = threadIdx.x >= warp_threads / 2;
  real sum = (upper ? slope.y : slope.x) +
             __shfl_xor_sync(~0U, upper ? slope.x : slope.y, warp_threads / 2);
  LANE_UNROLL
  for (int distance = warp_threads / 4; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % (warp_threads / 2) == 0)
    atomicAdd(launch.sums + blockIdx.x * launch.sum_count() + 2 * step + upper, (double)sum);
}

__device__ void add_misfit(const Launch& launch, double misfit) {
  for (int distance = warp_threads / 2; distance > 0; distance /= 2)
    misfit += __shfl_xor_sync(~0U, misfit, distance);
  if (threadIdx.x == 0 && threadIdx.y == 0)
    atomicAdd(launch.sums + (blockIdx.x + 1) * launch.sum_count() - 1, misfit);
}

template <bool crank_nicolson>
__global__ void __launch_bounds__(warp_threads* stretches, 2)
    sweep_rotations(const __grid_constant__ Launch launch) {
  __shared__ passage passages[stretches][warp_threads];
  const int length = (launch.step_count + stretches - 1) / stretches;
  const int own = static_cast<int>(threadIdx.y);
  const int first = own * length, end = min(first + length, launch.step_count);
  for (int64_t i = blockIdx.x * warp_threads + threadIdx.x; i < launch.spin_count;
       i += gridDim.x * warp_threads) {
    const design_spin s = spin_at(launch.spins + i, launch.spin_count);
    passage p = no_passage();
#pragma unroll 2
    for (int n = first; n < end; ++n) {
      const dual w = field_of(&s, Step(launch.steps[n]).numbers);
      const turn t = turn_of(w.value, crank_nicolson);
      p = passage_after_step(p, &t, w);
    }
    p.whole = normalized(p.whole);
    passages[own][threadIdx.x] = p;
    __syncthreads();
    passage all = no_passage(), later = all;
    for (int stretch = stretches - 1; stretch >= 0; --stretch) {
      later = stretch == own ? all : later;
      all = passages_joined(passages[stretch][threadIdx.x], all);
    }
    __syncthreads();
    real misfit;
    dual torque = passed_back(final_torque(&s, all, &misfit), later);
    add_misfit(launch, misfit);
#pragma unroll 2
    for (int n = end - 1; n >= first; --n) {
      const dual w = field_of(&s, Step(launch.steps[n]).numbers);
      const turn t = turn_of(w.value, crank_nicolson);
      add_to_step(launch, n, slope_by_rf(&s, torque_back(&torque, &t, w), launch.second));
    }
  }
}

template <bool crank_nicolson>
__global__ void __launch_bounds__(warp_threads)
    sweep_with_relaxation(const __grid_constant__ Launch launch) {
  const int64_t thread = blockIdx.x * warp_threads + threadIdx.x,
                threads = gridDim.x * warp_threads;
  const int last = launch.step_count - 1, stride = launch.checkpoint_stride;
  for (int64_t i = thread; i < launch.spin_count; i += threads) {
    const design_spin s = spin_at(launch.spins + i, launch.spin_count);
    fading f{};
    real duration = -1;
    const auto begin_step = [&](int n) {
      const Step step = launch.steps[n];
      if (!crank_nicolson && step.numbers[SWEEP_DURATION] != duration)
        f = fading_over(&s, duration = step.numbers[SWEEP_DURATION]);
      return step;
    };
    dual m = dual_of(s.initial, zero_vector());
    for (int n = 0; n <= last; ++n) {
      const Step step = begin_step(n);
      if ((last - n) % stride == 0)
        launch.checkpoints[(last - n) / stride * threads + thread] = m;
      m = relaxing_step(&s, &f, step.numbers, crank_nicolson, m);
    }
    real misfit;
    dual adjoint = final_adjoint(&s, m, &misfit);
    add_misfit(launch, misfit);
    for (int n = last; n >= 0; --n) {
      const Step step = begin_step(n);
      const dual* kept = (last - n) % stride == 0
                             ? launch.checkpoints + (last - n) / stride * threads + thread
                             : nullptr;
      const dual slope =
          relaxing_step_back(&s, &f, step.numbers, crank_nicolson, kept, &m, &adjoint);
      add_to_step(launch, n, slope_by_rf(&s, slope, launch.second));
    }
  }
}

// Adds up the blocks' sums, and clears them for the next sweep.
__global__ void collect(double* sums, int blocks, int64_t count, double* totals) {
  __shared__ double parts[warp_threads][warp_threads];
  const int64_t i = blockIdx.x * warp_threads + threadIdx.x;
  double part = 0;
  for (int64_t block = threadIdx.y; block < blocks && i < count; block += warp_threads) {
    part += sums[block * count + i];
    sums[block * count + i] = 0;
  }
  parts[threadIdx.y][threadIdx.x] = part;
  __syncthreads();
  if (threadIdx.y > 0 || i >= count)
    return;
  for (int other = 1; other < warp_threads; ++other)
    part += parts[other][threadIdx.x];
  totals[i] = part;
}

struct Driver {
  sonde::cuda::Session& gpu;
  const sweep_job& job;
  Launch launch;
  int blocks;
  real* steps;
  double* totals;

  void sweep(const double* host_steps, bool second, double* sums) {
    gpu.progress(0.0);
    const int64_t numbers = job.step_count * SWEEP_NUMBERS, count = launch.sum_count();
    gpu.upload(sonde_field_dense(host_steps, SONDE_FLOAT64, numbers, 1, 1), 0, numbers, steps);
    launch.second = second;
    const auto kernel =
        job.relaxes
            ? (job.crank_nicolson ? sweep_with_relaxation<true> : sweep_with_relaxation<false>)
            : (job.crank_nicolson ? sweep_rotations<true> : sweep_rotations<false>);
    gpu.timed([&] {
      kernel<<<blocks, dim3(warp_threads, job.relaxes ? 1 : stretches), 0, gpu.stream()>>>(launch);
      collect<<<sonde::cuda::blocks_for(count, warp_threads), dim3(warp_threads, warp_threads), 0,
                gpu.stream()>>>(launch.sums, blocks, count, totals);
    });
    gpu.download(totals, sonde_field_dense(sums, SONDE_FLOAT64, count, 1, 1), 0, count);
  }
};

// The caller is C, which an exception must not pass through.
sonde_status run_sweep(void* driver, const double* steps, bool second, double* sums) {
  try {
    static_cast<Driver*>(driver)->sweep(steps, second, sums);
  } catch (const sonde::cuda::Failure& failure) {
    return failure.status;
  }
  return SONDE_OK;
}

} // namespace

sonde_status SONDE_VARIANT(sonde_sweep)(sonde_context* context, const sweep_job* job) {
  using namespace sonde::cuda;
  return run(context, [&](Session& gpu) {
    Launch launch{};
    launch.spin_count = job->spin_count;
    launch.step_count = static_cast<int>(job->step_count);
    launch.checkpoint_stride = static_cast<int>(job->checkpoint_stride);
    const int64_t kept =
        job->relaxes ? sonde_divide_up(job->step_count, job->checkpoint_stride) * warp_threads : 0;
    const int64_t most_bytes = 256 << 20;
    const int64_t block_bytes = 8 * launch.sum_count() + kept * static_cast<int64_t>(sizeof(dual));
    const int blocks = static_cast<int>(
        std::min({job->spin_count / warp_threads, most_bytes / block_bytes + 1,
                  static_cast<int64_t>(gpu.multiprocessors()) * (job->relaxes ? 12 : 2)}));

    const int64_t numbers = job->spin_count * SPIN_ROWS;
    const Array<real> spins(gpu, numbers), steps(gpu, job->step_count * SWEEP_NUMBERS);
    const Array<dual> checkpoints(gpu, blocks * kept);
    const Array<double> sums(gpu, blocks * launch.sum_count()), totals(gpu, launch.sum_count());
    gpu.upload(sonde_field_dense(job->spins, SONDE_FLOAT64, numbers, 1, 1), 0, numbers,
               spins.get());
    gpu.check(
        cudaMemsetAsync(sums.get(), 0, blocks * launch.sum_count() * sizeof(double), gpu.stream()));
    launch.spins = spins.get();
    launch.steps = reinterpret_cast<const Step*>(steps.get());
    launch.checkpoints = checkpoints.get();
    launch.sums = sums.get();
    Driver driver{gpu, *job, launch, blocks, steps.get(), totals.get()};
    const sweeper sweeps{run_sweep, &driver};
    gpu.check(job->work(job->user, &sweeps));
  });
}
