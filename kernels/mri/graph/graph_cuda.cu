// The CUDA driver. First a thread takes one layer of a site through the whole program, with its
// states in shared memory where they fit. Then a thread sums one sample over many emitters.
#include "core/cuda/launch.cuh"
#include "mri/graph/graph_physics.h"

#include <algorithm>

namespace {

using namespace sonde::cuda;

constexpr int warp_threads = 32;
constexpr int most_workers = 8;
constexpr int block_samples = 64;
constexpr int emitters_in_block = 4096;
constexpr int most_coils_at_once = 8;

// The job and what it points to, with the device's pointers.
struct Launch {
  graph_job job;
  graph_sequence sequence;
  graph_program program;
  int layers;
  int64_t first, count; // of the threads of all launches, a warp of sites for each layer in turn
  affine_map* maps;     // [map][thread][worker]
  lane_complex* slots;  // [block][slot][thread], unless they are in shared memory
  real* amplitudes;     // [echo][real, imaginary][site]
};

// A block has one layer of 32 sites. Where their states leave room for few blocks, it has several
// warps, the workers, which share the rows. The first does all else.
template <bool in_shared>
__global__ void __launch_bounds__(warp_threads* most_workers)
    play_sites(const __grid_constant__ Launch launch) {
  extern __shared__ __align__(16) char shared[];
  const graph_job* job = &launch.job;
  const int worker = static_cast<int>(threadIdx.y), workers = static_cast<int>(blockDim.y);
  const int64_t thread = int64_t{blockIdx.x} * warp_threads + threadIdx.x;
  const int64_t warp = (launch.first + thread) / warp_threads;
  const int64_t index = warp / launch.layers * warp_threads + threadIdx.x;
  const int layer = static_cast<int>(warp % launch.layers);
  const real weight = index < job->site_count ? layer_weight(job, index, layer) : 0;
  if (!__syncthreads_or(weight != 0))
    return;
  lane_complex* slots =
      in_shared ? reinterpret_cast<lane_complex*>(shared)
                : launch.slots + int64_t{blockIdx.x} * launch.program.slots * warp_threads;
  const states all{slots + threadIdx.x, warp_threads};
  const site own = site_of(job, index, layer);
  if (worker == 0)
    start_states(all, &own.spin);
  cursor at = start_of(&launch.program);
  real* amplitude = launch.amplitudes + index;
  affine_map pulse{};
  int in_registers = -1;
  for (int64_t n = 0; n < launch.program.counts.count; ++n) {
    const graph_step* step = &launch.sequence.steps.at[n];
    const graph_counts counts = launch.program.counts.at[n];
    affine_map* kept = launch.maps + (step->map * launch.count + thread) * workers + worker;
    if (step->solves)
      *kept = pulse = solved_pulse(job, &launch.sequence, index, own.spin, step->kind);
    else if (step->kind >= 0 && step->map != in_registers)
      pulse = *kept;
    in_registers = step->kind >= 0 ? step->map : in_registers;
    const affine_map map = map_of_step(&own.spin, step, &pulse);
    __syncthreads();
    for (int left = counts.echoes; worker == 0 && weight != 0 && left > 0; --left) {
      const lane_complex heard =
          echo_amplitude(&own, &launch.sequence, at.echo++, job->diffusivities, all);
      atomicAdd(amplitude, weight * heard.re);
      atomicAdd(amplitude + job->site_count, weight * heard.im);
      amplitude += 2 * job->site_count;
    }
    if (worker == 0)
      gather_states(&own, &counts, job->diffusivities, &at, all);
    __syncthreads();
    if (worker == workers - 1)
      mix_center(&map, at.row, all);
    mix_rows(map, at.row, 1 + worker * ROWS_AT_ONCE, counts.rows, workers * ROWS_AT_ONCE, all);
    at.row += counts.rows;
  }
}

template <int coils_at_once>
struct alignas(4 * sizeof(real)) SharedEmitter {
  vector position;
  real frequency, r2, r2_prime, turns;
  lane_complex amplitudes[coils_at_once]; // times each coil's sensitivity
};

// A block takes some samples of one echo, and a share of the emitters.
template <int coils_at_once>
__global__ void __launch_bounds__(block_samples)
    add_echoes(const __grid_constant__ Launch launch, const source* sources, int first_coil) {
  __shared__ SharedEmitter<coils_at_once> emitters[block_samples];
  const graph_job* job = &launch.job;
  const int64_t number = launch.first + blockIdx.x;
  const graph_echo* echo = &launch.program.echoes.at[number];
  if (blockIdx.y * block_samples >= echo->count)
    return;
  const graph_readout* readout = &launch.sequence.readouts.at[echo->readout];
  const int place = static_cast<int>(blockIdx.y * block_samples + threadIdx.x);
  const int sample = echo->first + min(place, echo->count - 1);
  const rounded_dephasing state = rounded(echo->state);
  const rounded_dephasing offset =
      rounded(sample_offset(launch.sequence.offsets.at, readout, sample));
  const real* amplitudes = launch.amplitudes + 2 * number * job->site_count;
  const int coils = min(coils_at_once, job->coils - first_coil);
  lane_complex sums[coils_at_once]{};
  const int64_t start = int64_t{blockIdx.z} * emitters_in_block;
  const int64_t end = min(start + emitters_in_block, job->emitter_count);
  for (int64_t first = start; first < end; first += block_samples) {
    SharedEmitter<coils_at_once> own{};
    if (const int64_t i = first + threadIdx.x; i < end) {
      const graph_emitter* e = &job->emitters[i];
      const source s = sources[i];
      own = {s.position, s.frequency, s.r2, s.r2_prime, turns_from_site(&s, &state)};
      const lane_complex amplitude{amplitudes[e->site], amplitudes[job->site_count + e->site]};
      LANE_UNROLL
      for (int coil = 0; coil < coils_at_once; ++coil)
        if (const int part = 2 * (first_coil + coil); coil < coils)
          own.amplitudes[coil] =
              complex_product(amplitude, {(real)source_sensitivity(job, e, part),
                                          (real)source_sensitivity(job, e, part + 1)});
    }
    __syncthreads();
    emitters[threadIdx.x] = own;
    __syncthreads();
#pragma unroll 4
    for (const SharedEmitter<coils_at_once>& other : emitters) {
      const source s{other.position, {}, other.frequency, other.r2, other.r2_prime};
      const lane_complex heard = heard_at_sample(&s, other.turns, &state, &offset);
      LANE_UNROLL
      for (int coil = 0; coil < coils_at_once; ++coil) {
        const lane_complex amplitude = other.amplitudes[coil];
        sums[coil].re = sums[coil].re + heard.re * amplitude.re - heard.im * amplitude.im;
        sums[coil].im = sums[coil].im + heard.re * amplitude.im + heard.im * amplitude.re;
      }
    }
  }
  double* signal = job->signal + 2 * ((readout->first_sample + sample) * job->coils + first_coil);
  LANE_UNROLL
  for (int coil = 0; coil < coils_at_once; ++coil)
    if (place < echo->count && coil < coils) {
      atomicAdd(signal + 2 * coil, (double)sums[coil].re);
      atomicAdd(signal + 2 * coil + 1, (double)sums[coil].im);
    }
}

struct LoadSource {
  graph_job job;
  source* sources;
  __device__ void operator()(int64_t i) const {
    real in[SOURCE_NUMBERS];
    LANE_UNROLL
    for (int number = 0; number < SOURCE_NUMBERS; ++number)
      in[number] = (real)source_number(&job, &job.emitters[i], number);
    sources[i] = source_of(in);
  }
};

// Copies of host arrays, for the length of a call.
class Uploads {
public:
  explicit Uploads(Session& gpu) : gpu_(gpu) {}
  template <class T>
  void replace(T*& pointer, int64_t count) {
    arrays_.push_back(std::make_unique<Array<char>>(gpu_, reinterpret_cast<const char*>(pointer),
                                                    count * static_cast<int64_t>(sizeof(T))));
    pointer = reinterpret_cast<T*>(arrays_.back()->get());
  }
  template <class... Lists>
  void replace_lists(Lists&... lists) {
    (replace(lists.at, lists.count), ...);
  }

private:
  Session& gpu_;
  std::vector<std::unique_ptr<Array<char>>> arrays_;
};

// A launch fits into the memory, and can be aborted within a fraction of a second.
void play_all_sites(Session& gpu, Launch launch) {
  int most_shared = 0;
  gpu.check(
      cudaDeviceGetAttribute(&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu.device()));
  gpu.check(cudaFuncSetAttribute(play_sites<true>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 most_shared));
  const int64_t slot_bytes = launch.program.slots * static_cast<int64_t>(sizeof(lane_complex));
  const bool in_shared = warp_threads * slot_bytes <= most_shared;
  const int64_t blocks_in_processor = most_shared / (warp_threads * slot_bytes) + !in_shared;
  const int workers =
      static_cast<int>(std::clamp<int64_t>(10 / blocks_in_processor, 1, most_workers));
  const int64_t maps_in_thread = int64_t{launch.sequence.maps} * workers;
  const int64_t thread_bytes =
      maps_in_thread * static_cast<int64_t>(sizeof(affine_map)) + (in_shared ? 0 : slot_bytes);
  const int64_t warps = sonde_divide_up(launch.job.site_count, warp_threads) * launch.layers;
  const int64_t work = launch.program.rows.count + launch.sequence.solutions.step_count;
  const int64_t brief = std::max<int64_t>(1'000'000'000 / work, 16 * gpu.multiprocessors());
  const int64_t fitting = gpu.available_bytes() / (2 * warp_threads * thread_bytes);
  const int64_t at_once = std::clamp<int64_t>(std::min(brief, fitting), 1, warps);
  launch.count = at_once * warp_threads;
  const Array<affine_map> maps(gpu, maps_in_thread * launch.count);
  const Array<lane_complex> slots(gpu, in_shared ? 0 : launch.program.slots * launch.count);
  launch.maps = maps.get();
  launch.slots = slots.get();
  const auto kernel = in_shared ? play_sites<true> : play_sites<false>;
  const dim3 threads(warp_threads, static_cast<unsigned>(workers));
  const size_t shared = in_shared ? static_cast<size_t>(warp_threads * slot_bytes) : 0;
  for (int64_t first = 0; first < warps; first += at_once) {
    launch.first = first * warp_threads;
    const auto blocks = static_cast<unsigned>(std::min(at_once, warps - first));
    gpu.timed([&] { kernel<<<blocks, threads, shared, gpu.stream()>>>(launch); });
    if (at_once < warps)
      gpu.check(cudaStreamSynchronize(gpu.stream()));
    gpu.progress(0.7 * static_cast<double>(first) / static_cast<double>(warps));
  }
}

void add_all_echoes(Session& gpu, Launch launch) {
  const graph_job& job = launch.job;
  const Array<source> sources(gpu, job.emitter_count);
  for_each(gpu, job.emitter_count, LoadSource{job, sources.get()});
  const int64_t echoes = launch.program.echoes.count;
  const int64_t at_once = std::max<int64_t>(200'000'000 / (job.emitter_count * job.coils), 64);
  const auto kernel = job.coils == 1 ? add_echoes<1> : add_echoes<most_coils_at_once>;
  for (launch.first = 0; launch.first < echoes; launch.first += at_once) {
    const dim3 blocks(static_cast<unsigned>(std::min(at_once, echoes - launch.first)),
                      LONGEST_READOUT / block_samples,
                      blocks_for(job.emitter_count, emitters_in_block));
    for (int coil = 0; coil < job.coils; coil += most_coils_at_once)
      gpu.timed(
          [&] { kernel<<<blocks, block_samples, 0, gpu.stream()>>>(launch, sources.get(), coil); });
    if (at_once < echoes)
      gpu.check(cudaStreamSynchronize(gpu.stream()));
    gpu.progress(0.7 + 0.3 * static_cast<double>(launch.first) / static_cast<double>(echoes));
  }
}

} // namespace

sonde_status SONDE_VARIANT(sonde_graph)(sonde_context* context, const graph_job* job) {
  return run(context, [&](Session& gpu) {
    Launch launch{*job, *job->sequence, *job->program};
    for (int64_t i = 0; i < job->site_count; ++i)
      launch.layers = std::max(launch.layers, job->sites[i].layers);
    graph_sequence& sequence = launch.sequence;
    graph_program& program = launch.program;
    Uploads uploads(gpu);
    uploads.replace_lists(sequence.steps, sequence.pulses, sequence.readouts, sequence.offsets,
                          program.counts, program.echoes, program.fades, program.b, program.merges,
                          program.clears, program.rows);
    uploads.replace(sequence.solutions.runs, sequence.solutions.run_count);
    auto* steps = static_cast<real*>(sequence.solutions.steps);
    uploads.replace(steps, sequence.solutions.step_count * STEP_NUMBERS);
    sequence.solutions.steps = steps;
    uploads.replace(launch.job.voxels, job->voxel_count * job->voxel_numbers);
    uploads.replace(launch.job.sites, job->site_count);

    const int64_t numbers = 2 * program.echoes.count * job->site_count;
    const Array<real> amplitudes(gpu, numbers);
    launch.amplitudes = amplitudes.get();
    gpu.check(cudaMemsetAsync(amplitudes.get(), 0, static_cast<size_t>(numbers) * sizeof(real),
                              gpu.stream()));
    play_all_sites(gpu, launch);
    if (!job->signal) {
      gpu.download(amplitudes.get(),
                   sonde_field_dense(job->amplitudes, SONDE_FLOAT64, numbers, 1, 1), 0, numbers);
      return;
    }
    const int64_t signal_numbers = 2 * sequence.samples * job->coils;
    uploads.replace(launch.job.emitters, job->emitter_count);
    uploads.replace(launch.job.signal, signal_numbers);
    add_all_echoes(gpu, launch);
    gpu.download_bytes(launch.job.signal, signal_numbers * static_cast<int64_t>(sizeof(double)),
                       job->signal);
  });
}
