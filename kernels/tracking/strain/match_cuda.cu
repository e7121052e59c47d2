// Runs the passes on the GPU. A team's scratch is shared memory wherever it fits.
#include "core/cuda/session.cuh"
#include "tracking/strain/lattice_physics.h"

#include <algorithm>
#include <vector>

namespace {

using sonde::cuda::blocks_for;
using sonde::cuda::Session;

constexpr int filter_turns = 4, tile_lags = 9, tile_taps = 8, largest_team = 640;

__host__ __device__ int product_tiles(const match_level& level) {
  return level.lags[1] * ((level.lags[0] + tile_lags - 1) / tile_lags);
}

__host__ __device__ int senders_in_line(const match_pass& pass) {
  return (pass.level.lattice.count[pass.axis] + 3) / 4 * 2;
}

// The matrix units multiply 16 x 8 by 8 x 8. A warp takes 16 lines of so many runs of 8 lags.
constexpr int unit_rows = 16, unit_side = 8, unit_runs = 4;

__host__ __device__ int unit_tiles(const match_level& level, int axis) {
  const int side = axis ? unit_rows : unit_runs * unit_side;
  return (level.lags[axis] + side - 1) / side;
}

#if __CUDA_ARCH__ >= 800
// The units drop the last 13 bits, so half of that is added.
__device__ __forceinline__ unsigned rounded_for_units(float value) {
  return __float_as_uint(value) + 0x1000U;
}

// Each row of the pattern is a band matrix, by which the window's rows are multiplied. The factors
// keep 11 bits, which moves a correlation by about 1e-5. Refinement does not come here.
__device__ __forceinline__ void sum_on_matrix_units(const match_level& level, const float* scratch,
                                                    float* map) {
  const scratch_layout& layout = level.scratch;
  const int width = 2 * level.radius[0] + 1, height = 2 * level.radius[1] + 1;
  const int bands = (width + 2 * unit_side - 2) / unit_side, across = unit_tiles(level, 0);
  const int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  for (int tile = threadIdx.x / 32; tile < across * unit_tiles(level, 1); tile += blockDim.x / 32) {
    const int left = tile % across * unit_runs * unit_side, y = tile / across * unit_rows + group;
    const int runs = min(unit_runs, (level.lags[0] - left + unit_side - 1) / unit_side);
    const float* corner = scratch + layout.window + left + member;
    const float* upper = corner + min(y, level.lags[1] - 1) * layout.window_row;
    const float* lower = corner + min(y + unit_rows / 2, level.lags[1] - 1) * layout.window_row;
    const float* pattern = scratch + layout.pattern;
    float sums[unit_runs][4] = {};
    for (int j = 0; j < height; ++j) {
      unsigned factors[unit_runs][2] = {};
#pragma unroll 4
      for (int step = 0; step < bands + runs - 1; ++step) {
        const int x = step * unit_side;
        const unsigned a[4] = {rounded_for_units(upper[x]), rounded_for_units(lower[x]),
                               rounded_for_units(upper[x + 4]), rounded_for_units(lower[x + 4])};
        LANE_UNROLL
        for (int k = 0; k < 2; ++k) {
          LANE_UNROLL
          for (int run = unit_runs - 1; run > 0; --run)
            factors[run][k] = factors[run - 1][k];
          const int tap = x + member + 4 * k - group;
          factors[0][k] = unsigned(tap) < unsigned(width) ? rounded_for_units(pattern[tap]) : 0U;
        }
        LANE_UNROLL
        for (int run = 0; run < unit_runs; ++run)
          asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, "
              "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
              : "+f"(sums[run][0]), "+f"(sums[run][1]), "+f"(sums[run][2]), "+f"(sums[run][3])
              : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(factors[run][0]),
                "r"(factors[run][1]));
      }
      upper += layout.window_row;
      lower += layout.window_row;
      pattern += layout.pattern_row;
    }
    LANE_UNROLL
    for (int k = 0; k < 4 * unit_runs; ++k) {
      const int row = y + k % 4 / 2 * (unit_rows / 2);
      const int lag = left + k / 4 * unit_side + 2 * member + k % 2;
      if (row < level.lags[1] && lag < level.lags[0])
        map[row * level.map_row + lag] = sums[k / 4][k % 4];
    }
  }
}
#endif

} // namespace

// A thread slides along a row with nine lags in registers. Neighbours take neighbouring rows, whose
// odd length keeps them in different banks. In a small map, several share the pattern's rows.
TEAM_FUNCTION void sum_products(const match_level* level, [[maybe_unused]] bool is_search,
                                float* scratch, float* map) {
  const scratch_layout& layout = level->scratch;
#if __CUDA_ARCH__ >= 800
  if (is_search) {
    sum_on_matrix_units(*level, scratch, map);
    team_sync();
    return;
  }
#endif
  const int tiles = product_tiles(*level), height = 2 * level->radius[1] + 1;
  int sharers = 1;
  while (sharers < 16 && 2 * sharers * tiles <= static_cast<int>(blockDim.x))
    sharers *= 2;
  for (int first = 0; first < tiles * sharers; first += blockDim.x) {
    const int tile = (first + threadIdx.x) / sharers, share = threadIdx.x % sharers;
    const int y = tile % level->lags[1], x = tile / level->lags[1] * tile_lags;
    float sums[tile_lags] = {};
    for (int j = share; j < height && tile < tiles; j += sharers) {
      const float* window = scratch + layout.window + (y + j) * layout.window_row + x;
      const auto* pattern =
          reinterpret_cast<const float4*>(scratch + layout.pattern + j * layout.pattern_row);
      float values[tile_lags + tile_taps - 1];
      LANE_UNROLL
      for (int k = 0; k < tile_lags - 1; ++k)
        values[tile_taps + k] = window[k];
#pragma unroll 2
      for (int i = 0; i < layout.pattern_row; i += tile_taps) {
        LANE_UNROLL
        for (int k = 0; k < tile_lags + tile_taps - 1; ++k)
          values[k] = k < tile_lags - 1 ? values[tile_taps + k] : window[i + k];
        const float4 a = pattern[i / 4], b = pattern[i / 4 + 1];
        const float factors[tile_taps] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
        LANE_UNROLL
        for (int tap = 0; tap < tile_taps; ++tap) {
          LANE_UNROLL
          for (int k = 0; k < tile_lags; ++k)
            sums[k] += factors[tap] * values[tap + k];
        }
      }
    }
    LANE_UNROLL
    for (int k = 0; k < tile_lags; ++k) {
      for (int distance = sharers / 2; distance > 0; distance /= 2)
        sums[k] += __shfl_xor_sync(~0U, sums[k], distance);
      if (share == 0 && tile < tiles && x + k < level->lags[0])
        map[y * level->map_row + x + k] = sums[k];
    }
  }
  team_sync();
}

// A launch has half the senders of each line: the early ones, or with `late` the others.
TEAM_FUNCTION void regularise(const match_pass* pass, int item, float* scratch) {
  const int count = pass->level.lattice.count[pass->axis], turns = senders_in_line(*pass);
  const int place = item % turns / 2 * 4 + item % 2 + 2 * pass->late;
  if (place < count)
    send_from(pass, item / turns, place, scratch);
}

namespace {

// On one multiprocessor. The regulariser gives up registers to have so many.
#if __CUDA_ARCH__ >= 800
constexpr int most_large_teams = 2;
#else
constexpr int most_large_teams = 1;
#endif

using TeamStep = void(const match_pass*, int, float*);

template <void (*step)(const match_pass*, int, int)>
__global__ void run_filter(const __grid_constant__ match_pass pass, int stride) {
  LANE_UNROLL
  for (int k = 0; k < filter_turns; ++k) // which share the work on their indices
    if (const int x = ((blockIdx.y * filter_turns + k) * blockDim.x + threadIdx.x) * stride;
        x < pass.source.size[0])
      step(&pass, blockIdx.x, x);
}

template <void (*step)(const match_pass*, int)>
__global__ void run_blocks(const __grid_constant__ match_pass pass) {
  if (const int item = blockIdx.x * blockDim.x + threadIdx.x; item < pass.items)
    step(&pass, item);
}

template <TeamStep* step>
__global__ void __launch_bounds__(largest_team, step == regularise ? most_large_teams : 1)
    run_teams(const __grid_constant__ match_pass pass) {
  extern __shared__ float4 shared[];
  step(&pass, blockIdx.x, reinterpret_cast<float*>(shared));
}

template <TeamStep* step>
__global__ void __launch_bounds__(largest_team)
    run_large_teams(const __grid_constant__ match_pass pass, float* scratch) {
  for (int item = blockIdx.x; item < pass.items; item += gridDim.x) {
    step(&pass, item, scratch + int64_t{blockIdx.x} * pass.scratch_floats);
    team_sync();
  }
}

int team_size(const match_pass& pass) {
  const match_level& level = pass.level;
  int wanted = 128;
  if (pass.kind == PASS_MATCH)
    wanted = std::max(32 * unit_tiles(level, 0) * unit_tiles(level, 1), wanted);
  else if (pass.kind == PASS_REGULARISE)
    wanted = (level.lags[1] + ROW_GROUP) / ROW_GROUP * (level.lags[0] + 2) / 2;
  else if (pass.kind == PASS_SCREEN)
    wanted = 64;
  const int turns = blocks_for(wanted, largest_team);
  return 32 * blocks_for(blocks_for(wanted, turns), 32);
}

template <TeamStep* step>
void launch_teams(Session& gpu, const match_pass& pass, int shared_limit) {
  const int64_t bytes = pass.scratch_floats * int64_t{sizeof(float)};
  if (bytes <= shared_limit) {
    if (bytes > 47 << 10)
      gpu.check(cudaFuncSetAttribute(run_teams<step>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     shared_limit));
    run_teams<step><<<pass.items, team_size(pass), bytes, gpu.stream()>>>(pass);
    return;
  }
  const int teams = std::min(pass.items, 2 * gpu.multiprocessors());
  const sonde::cuda::Array<float> scratch(gpu, int64_t{teams} * pass.scratch_floats);
  run_large_teams<step><<<teams, team_size(pass), 0, gpu.stream()>>>(pass, scratch.get());
}

void launch(Session& gpu, const match_pass& pass, int shared_limit) {
  constexpr int filter_threads = 128, block_threads = 32;
  const int stride = pass.kind == PASS_FILTER_ALONG ? pass.filter.down : 1;
  const dim3 lines(pass.items,
                   blocks_for(pass.source.size[0], filter_turns * filter_threads * stride));
  switch (pass.kind) {
#define LAUNCH_FILTER(name, function)                                                              \
  case name:                                                                                       \
    run_filter<function><<<lines, filter_threads, 0, gpu.stream()>>>(pass, stride);                \
    break;
#define LAUNCH_TEAMS(name, function)                                                               \
  case name:                                                                                       \
    launch_teams<function>(gpu, pass, shared_limit);                                               \
    break;
#define LAUNCH_BLOCKS(name, function)                                                              \
  case name:                                                                                       \
    run_blocks<function>                                                                           \
        <<<blocks_for(pass.items, block_threads), block_threads, 0, gpu.stream()>>>(pass);         \
    break;
    FILTER_PASSES(LAUNCH_FILTER)
    TEAM_PASSES(LAUNCH_TEAMS)
    BLOCK_PASSES(LAUNCH_BLOCKS)
  }
}

// Launches the passes from `first` on, up to one whose result the host needs. Gives the next.
int launch_passes(Session& gpu, const match_job& job, int first, float* memory, int shared_limit) {
  for (int i = first; i < job.pass_count; ++i) {
    match_pass pass = job.passes[i];
    pass.memory = memory;
    if (pass.kind == PASS_REGULARISE) {
      pass.items *= senders_in_line(pass);
      launch(gpu, pass, shared_limit);
      pass.late = true;
    }
    launch(gpu, pass, shared_limit);
    if (pass.kind == PASS_CRESTS)
      return i + 1;
  }
  return job.pass_count;
}

void choose_on_host(Session& gpu, sonde_context* context, const match_job& job,
                    const match_pass& pass, float* memory) {
  std::vector<block_crests> crests(pass.items);
  std::vector<block> chosen(pass.items);
  gpu.download_bytes(memory + pass.evidence, pass.items * sizeof(block_crests), crests.data());
  gpu.check(job.choose_crests(context, &pass, crests.data(), chosen.data()));
  gpu.upload_bytes(chosen.data(), pass.items * sizeof(block), memory + pass.blocks);
}

} // namespace

sonde_status SONDE_VARIANT(sonde_match)(sonde_context* context, const match_job* job) {
  return sonde::cuda::run(context, [&](Session& gpu) {
    int shared_limit = 0;
    gpu.check(cudaDeviceGetAttribute(&shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                     gpu.device()));
    shared_limit -= 1 << 10; // for the teams' reductions
    const sonde::cuda::Array<float> memory(gpu, job->memory_floats);
    for (int part = 0; part < 2; ++part) {
      const frame_pair& input = job->inputs[part];
      const int64_t samples = int64_t{input.size[0]} * input.size[1];
      for (int frame = 0; frame < 2 && samples > 0; ++frame)
        gpu.upload(job->frames[part][frame], 0, samples,
                   memory.get() + input.origin + frame * samples);
    }
    gpu.upload_bytes(job->given.host, job->given.floats * sizeof(float),
                     memory.get() + job->given.origin);
    for (int next = 0; next < job->pass_count;) {
      gpu.timed([&] { next = launch_passes(gpu, *job, next, memory.get(), shared_limit); });
      if (job->passes[next - 1].kind == PASS_CRESTS)
        choose_on_host(gpu, context, *job, job->passes[next - 1], memory.get());
    }
    gpu.download_bytes(memory.get() + job->wanted.origin, job->wanted.floats * sizeof(float),
                       job->wanted.host);
  });
}
