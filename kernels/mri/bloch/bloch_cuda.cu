// The CUDA driver. A thread keeps one spin in registers through the whole program.
#include "core/cuda/session.cuh"
#include "mri/bloch/pulse_map.h"

#include <algorithm>

namespace {

constexpr int block_spins = 128;
constexpr int warp_threads = 32;

// An input row of a tile; the constant where there is none.
struct Source {
  const real* values;
  real constant;
  __device__ real at(int64_t i) const { return values ? values[i] : constant; }
};

struct Launch {
  const bloch_run* runs;
  int64_t run_count;
  const real* steps;
  bloch_lattice lattice;
  int64_t first, count, pitch;
  Source inputs[IN_COUNT];
  const real* maps; // rows `pitch` apart
  int coil_parts, map_count;
  affine_map* pulses; // likewise
  real* outputs;      // rows `pitch` apart
  double* signal;
  unsigned long long* invalid;
};

struct alignas(4 * sizeof(real)) Step {
  real numbers[STEP_NUMBERS];
};
struct alignas(4 * sizeof(real)) SharedEmitter {
  emitter value;
};

__device__ bool load(const Launch& launch, int64_t i, spin& s, vector& velocity, real& weight) {
  const int64_t index = launch.first + i, row = index / launch.lattice.size[0];
  real in[IN_COUNT];
  LANE_UNROLL
  for (int input = 0; input < IN_COUNT; ++input)
    in[input] = launch.inputs[input].at(i);
  LANE_UNROLL
  for (int axis = 0; axis < 3; ++axis)
    in[IN_POSITION + axis] += (real)bloch_lattice_position(
        &launch.lattice, index % launch.lattice.size[0], row % launch.lattice.size[1],
        row / launch.lattice.size[1], axis);
  weight = in[IN_WEIGHT];
  velocity = velocity_of(in);
  bool usable = true;
  for (int part = 0; part < launch.map_count; ++part)
    usable = usable && lane_is_finite(weight * launch.maps[part * launch.pitch + i]);
  return spin_load(&s, in, usable);
}

template <class RotationOfStep>
__device__ void turn(spin& s, int count, const Step* steps, bool relaxes,
                     RotationOfStep rotation_of_step) {
  if (relaxes) {
    const decay half_step = decay_over(&s, REAL(0.5) * steps[0].numbers[STEP_DURATION]);
#pragma unroll 4
    for (int n = 0; n < count; ++n)
      s.m = rotated_and_relaxed(s.m, rotation_of_step(Step(steps[n]).numbers), half_step);
  } else {
#pragma unroll 4
    for (int n = 0; n < count; ++n)
      s.m = rotated(s.m, rotation_of_step(Step(steps[n]).numbers));
  }
}

__device__ void drive(spin& s, const bloch_run& run, const Step* steps) {
  // A warp stays together: no relaxation is a special case of splitting.
  const bool relaxes = __any_sync(~0U, spin_relaxes(&s));
  if (spin_needs_series(&s, &run, steps[0].numbers[STEP_DURATION])) {
    for (int n = 0; n < run.count; ++n)
      s.m = evolved(&s, Step(steps[n]).numbers);
  } else if (run.action == BLOCH_STEADY_DRIVE) {
    const steady_field field = steady_field_of(&s, Step(steps[0]).numbers);
    turn(s, run.count, steps, relaxes,
         [&](const real* step) { return steady_rotation(&field, step); });
  } else {
    turn(s, run.count, steps, relaxes,
         [&](const real* step) { return rotation_by(field_of(&s, step)); });
  }
}

// The threads change roles: each takes a sample and sums over the block's spins, so there is no
// reduction across threads. With few samples, the warps also divide the spins.
template <bool moves>
__device__ void sample(const Launch& launch, const bloch_run& run, const Step* steps, const spin& s,
                       vector velocity, real weight, int64_t i) {
  __shared__ SharedEmitter emitters[block_spins];
  __shared__ vector velocities[moves ? block_spins : 1];
  if (moves)
    velocities[threadIdx.x] = velocity;
  const bool relaxes = __syncthreads_or(spin_relaxes(&s));
  const int width = run.count <= warp_threads       ? warp_threads
                    : run.count <= 2 * warp_threads ? 2 * warp_threads
                                                    : block_spins;
  const int first_spin = static_cast<int>(threadIdx.x) / width * width;
  for (int part = 0; part < launch.coil_parts; part += 2) {
    emitter own = emitter_of(&s);
    if (s.density != 0) {
      const real re = weight * launch.maps[part * launch.pitch + i];
      const real im = weight * launch.maps[(part + 1) * launch.pitch + i], x = own.x;
      own.x = re * x - im * own.y;
      own.y = re * own.y + im * x;
    }
    emitters[threadIdx.x].value = own;
    __syncthreads();
    for (int n = static_cast<int>(threadIdx.x) % width; n < run.count; n += width) {
      const Step step = steps[n];
      real sum_x = 0, sum_y = 0;
#pragma unroll 4
      for (int other = first_spin; other < first_spin + width; ++other) {
        SharedEmitter source = emitters[other];
        if (moves)
          source.value.frequency += drift_of(velocities[other], step.numbers);
        const real fading = relaxes ? emitter_fading(&source.value, step.numbers) : 1;
        real x = source.value.x, y = source.value.y;
        precess(emitter_turns(&source.value, step.numbers), &x, &y);
        sum_x += fading * x;
        sum_y += fading * y;
      }
      double* signal = launch.signal + (run.first_sample + n) * launch.coil_parts + part;
      atomicAdd(signal, (double)sum_x);
      atomicAdd(signal + 1, (double)sum_y);
    }
    __syncthreads();
  }
}

__device__ void change_shim(const Launch& launch, int shim, int64_t i, spin& s, shim_frame& frame) {
  const bool has_map = shim >= 0 && s.density != 0;
  const real* map = launch.maps + (has_map ? (launch.coil_parts + 2 * shim) * launch.pitch + i : 0);
  spin_change_shim(&s, &frame, has_map ? map[0] : 1, has_map ? map[launch.pitch] : 0);
}

// Kept pulses and shims take registers, which a waveform without them is spared.
template <bool moves, bool has_extras>
__global__ void __launch_bounds__(block_spins) simulate(const __grid_constant__ Launch launch) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * block_spins + threadIdx.x;
  spin s{};
  vector velocity{};
  real weight = 0;
  const bool valid = i < launch.count && load(launch, i, s, velocity, weight);
  shim_frame frame{s.b1_scale, 0};
  const int64_t run_count = __syncthreads_or(s.density != 0) ? launch.run_count : 0;
  for (int64_t r = 0; r < run_count; ++r) {
    const bloch_run run = launch.runs[r];
    const Step* steps = reinterpret_cast<const Step*>(launch.steps) + run.first_step;
    if (moves && run.action != BLOCH_SAMPLE && run.action != BLOCH_SHIM) {
      for (int n = 0; n < run.count; ++n)
        s.m = stepped_in_motion(s, velocity, run.action, Step(steps[n]).numbers);
      continue;
    }
    switch (run.action) {
    case BLOCH_DRIVE:
    case BLOCH_STEADY_DRIVE:
      drive(s, run, steps);
      break;
    case BLOCH_PRECESS:
      spin_precess(&s, Step(steps[0]).numbers);
      break;
    case BLOCH_SAMPLE:
      sample<moves>(launch, run, steps, s, velocity, weight, i);
      break;
    case BLOCH_CRANK_NICOLSON:
#pragma unroll 2
      for (int n = 0; n < run.count; ++n)
        spin_crank_nicolson(&s, Step(steps[n]).numbers);
      break;
    case BLOCH_SHIM:
      if (has_extras)
        change_shim(launch, run.index, i, s, frame);
      break;
    case BLOCH_SOLVE:
      if (!moves && has_extras && i < launch.count)
        launch.pulses[run.index * launch.pitch + i] =
            map_of_pulse(s, launch.runs + r + 1, launch.steps);
      while (launch.runs[r + 1].action != BLOCH_PULSE)
        ++r;
      break;
    case BLOCH_PULSE:
      if (!moves && has_extras && i < launch.count)
        s.m = after_pulse(s.m, &launch.pulses[run.index * launch.pitch + i], steps[0].numbers);
      break;
    }
  }
  if (i >= launch.count)
    return;
  real out[OUT_COUNT];
  if (!spin_store(&s, valid, out))
    atomicAdd(launch.invalid, 1ULL);
  LANE_UNROLL
  for (int output = 0; output < OUT_COUNT; ++output)
    launch.outputs[output * launch.pitch + i] = out[output];
}

using Kernel = void (*)(Launch);

// A tile fills the GPU a whole number of times. It fits, it can be aborted within a tenth of a
// second, and it is a small enough part of the job for the transfers to overlap the others' steps.
int64_t spins_per_tile(const sonde::cuda::Session& gpu, Kernel kernel, const bloch_job& job,
                       int rows) {
  int blocks = 0;
  gpu.check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, block_spins, 0));
  const int64_t filling = int64_t{gpu.multiprocessors()} * blocks * block_spins;
  const int64_t fitting = gpu.available_bytes() / (2 * rows * static_cast<int64_t>(sizeof(real)));
  const int64_t wanted = std::min(20'000'000'000 / (job.program.step_count + 1), job.count / 4);
  const int64_t brief = filling * std::clamp<int64_t>(wanted / filling, 2, 16);
  return std::min(job.count, std::max<int64_t>(std::min(fitting, brief), block_spins));
}

} // namespace

sonde_status SONDE_VARIANT(sonde_bloch)(sonde_context* context, const bloch_job* job) {
  using namespace sonde::cuda;
  return run(context, [&](Session& gpu) {
    const bloch_program& program = job->program;
    const int coil_parts = 2 * job->coils, map_count = bloch_map_count(job);
    const int64_t signal_numbers = program.sample_count * coil_parts;
    const Array<bloch_run> runs(gpu, program.runs, program.run_count);
    const Array<real> steps(gpu, static_cast<const real*>(program.steps),
                            program.step_count * STEP_NUMBERS);
    const Array<double> signal(gpu, job->signal, signal_numbers);
    unsigned long long invalid_count = 0;
    const Array<unsigned long long> invalid(gpu, &invalid_count, 1);

    // A slot's rows are the outputs, the maps and the inputs that are arrays.
    const int rows = OUT_COUNT + map_count +
                     static_cast<int>(std::count_if(job->inputs, job->inputs + IN_COUNT,
                                                    [](const sonde_field& f) { return f.data; }));
    const Kernel kernel = program.moves                   ? simulate<true, true>
                          : program.maps + job->shims > 0 ? simulate<false, true>
                                                          : simulate<false, false>;
    const int pulse_rows = program.maps * static_cast<int>(sizeof(affine_map) / sizeof(real));
    const int64_t pitch = spins_per_tile(gpu, kernel, *job, rows + pulse_rows / 2);
    const Array<affine_map> pulses(gpu, program.maps * pitch);
    const Array<real> slots(gpu, (pitch < job->count ? 2 : 1) * rows * pitch);
    Launch launch{runs.get(), program.run_count, steps.get(), job->lattice};
    launch.pitch = pitch;
    launch.coil_parts = coil_parts;
    launch.map_count = map_count;
    launch.pulses = pulses.get();
    launch.signal = signal.get();
    launch.invalid = invalid.get();

    const auto upload = [&](const Tile& tile) {
      launch.first = tile.first;
      launch.count = tile.count;
      launch.outputs = slots.get() + tile.slot * rows * pitch;
      real* row = launch.outputs + OUT_COUNT * pitch;
      launch.maps = row;
      for (int part = 0; part < map_count; ++part, row += pitch)
        gpu.upload(job->maps[part], tile.first, tile.count, row);
      for (int input = 0; input < IN_COUNT; ++input) {
        const sonde_field& field = job->inputs[input];
        launch.inputs[input] = {field.data ? row : nullptr, (real)field.constant};
        if (field.data) {
          gpu.upload(field, tile.first, tile.count, row);
          row += pitch;
        }
      }
    };
    const auto compute = [&](const Tile& tile) {
      kernel<<<blocks_for(tile.count, block_spins), block_spins, 0, gpu.stream()>>>(launch);
    };
    const auto download = [&](const Tile& tile) {
      for (int output = 0; output < OUT_COUNT; ++output)
        gpu.download(slots.get() + (tile.slot * rows + output) * pitch, job->outputs[output],
                     tile.first, tile.count);
    };
    gpu.stream_tiles(job->count, pitch, upload, compute, download);
    gpu.download_bytes(signal.get(), signal_numbers * static_cast<int64_t>(sizeof(double)),
                       job->signal);
    gpu.download_bytes(invalid.get(), sizeof invalid_count, &invalid_count);
    *job->invalid += static_cast<int64_t>(invalid_count);
  });
}
