// The CUDA driver. A launch is one gather, and a thread one node.
#include "core/cuda/session.cuh"
#include "mri/flow/flow_physics.h"

#include <algorithm>

namespace {

constexpr int block_nodes = 128;

// The threads change roles: each takes a sample, and sums over the block's nodes.
__device__ void sample(const flow_job& job, const flow_gather& gather, const flow_emitter& own) {
  __shared__ flow_emitter emitters[block_nodes];
  for (int part = 0; part < 2 * job.coils; part += 2) {
    const vector seen = times_phasor(vector_of(own.still.x, own.still.y, 0),
                                     tissue_at(&job, TISSUE_MAPS + part, own.voxel),
                                     tissue_at(&job, TISSUE_MAPS + part + 1, own.voxel));
    emitters[threadIdx.x] = own;
    emitters[threadIdx.x].still.x = seen.x;
    emitters[threadIdx.x].still.y = seen.y;
    __syncthreads();
    for (int n = static_cast<int>(threadIdx.x); n < gather.samples; n += block_nodes) {
      const int64_t number = gather.first_sample + n;
      real step[STEP_NUMBERS], sum_x = 0, sum_y = 0;
      LANE_UNROLL
      for (int i = 0; i < STEP_NUMBERS; ++i)
        step[i] = job.timeline.samples[number * STEP_NUMBERS + i];
      if (step[STEP_HEARD] == 0)
        continue;
      for (const flow_emitter& other : emitters) {
        real x, y;
        emit(&other, step, &x, &y);
        sum_x += x;
        sum_y += y;
      }
      atomicAdd(job.signal + 2 * number * job.coils + part, (double)sum_x);
      atomicAdd(job.signal + 2 * number * job.coils + part + 1, (double)sum_y);
    }
    __syncthreads();
  }
}

__global__ void __launch_bounds__(block_nodes)
    trace(const __grid_constant__ flow_job job, const __grid_constant__ flow_gather gather,
          int64_t first, const real* before, real* after) {
  const int64_t node = first + static_cast<int64_t>(blockIdx.x) * block_nodes + threadIdx.x;
  flow_emitter own{};
  if (node < job.count) {
    journey j;
    const tracer goal = set_out(&job, &gather, node, &j);
    for (int64_t leg = gather.end_leg; leg-- > gather.first_leg && j.inside;)
      retrace(&job, &job.timeline.legs[leg], &j);
    own = arrive(&job, &gather, node, goal, &j, before, after);
  }
  if (gather.samples > 0 && __syncthreads_or(own.still.x != 0 || own.still.y != 0))
    sample(job, gather, own);
}

} // namespace

sonde_status SONDE_VARIANT(sonde_flow)(sonde_context* context, const flow_job* job) {
  using namespace sonde::cuda;
  return run(context, [&](Session& gpu) {
    const flow_field& field = job->field;
    const flow_timeline& timeline = job->timeline;
    const int64_t signal_numbers = job->signal ? 2 * timeline.sample_count * job->coils : 0;
    const int64_t result_numbers = job->magnetization ? 3 * job->pitch : 0;
    const int64_t state_numbers = flow_state_numbers(job);
    const Array<int32_t> numbers(gpu, field.numbers,
                                 int64_t{field.size[0]} * field.size[1] * field.size[2]);
    const Array<real> velocity(gpu, field.velocity, 3 * field.frames * field.count);
    const Array<flow_leg> legs(gpu, timeline.legs, timeline.leg_count);
    const Array<real> steps(gpu, timeline.steps, timeline.step_count * STEP_NUMBERS);
    const Array<real> samples(gpu, timeline.samples, timeline.sample_count * STEP_NUMBERS);
    const Array<real> tissue(gpu, job->tissue, int64_t{flow_tissue_rows(job)} * field.count);
    const Array<real> places(gpu, job->places, 3 * job->pitch);
    const Array<double> signal(gpu, job->signal, signal_numbers);
    const Array<real> states(gpu, 2 * state_numbers), magnetization(gpu, result_numbers);
    flow_job device = *job;
    device.field.numbers = numbers.get();
    device.field.velocity = velocity.get();
    device.timeline.legs = legs.get();
    device.timeline.steps = steps.get();
    device.timeline.samples = samples.get();
    device.tissue = tissue.get();
    device.places = places.get();
    device.signal = signal.get();
    device.magnetization = job->magnetization ? magnetization.get() : nullptr;

    // The host waits after so many legs of nodes, a tenth of a second or less, and may abort.
    const int64_t between_looks = 100'000'000, fewest_nodes = int64_t{1024} * block_nodes;
    real *before = states.get(), *after = before + state_numbers;
    for (int64_t g = 0, queued = 0; g < timeline.gather_count; ++g) {
      const flow_gather& gather = timeline.gathers[g];
      const int64_t work = gather.end_leg - gather.first_leg + 1 + job->orders;
      const int64_t traced = flow_traced_count(job, &gather);
      const int64_t at_once =
          fewest_nodes * std::max<int64_t>(between_looks / work / fewest_nodes, 1);
      for (int64_t first = 0; first < traced; first += at_once) {
        const int64_t count = std::min(at_once, traced - first);
        gpu.timed([&] {
          trace<<<blocks_for(count, block_nodes), block_nodes, 0, gpu.stream()>>>(
              device, gather, first, before, after);
        });
        queued += work * std::max(count, fewest_nodes);
        if (queued >= between_looks) {
          gpu.check(cudaStreamSynchronize(gpu.stream()));
          queued = 0;
        }
        gpu.progress(((double)g + (double)first / (double)traced) / (double)timeline.gather_count);
      }
      if (gather.to.keeps != KEEP_NOTHING)
        std::swap(before, after);
    }
    gpu.download_bytes(signal.get(), signal_numbers * int64_t{sizeof(double)}, job->signal);
    gpu.download_bytes(magnetization.get(), result_numbers * int64_t{sizeof(real)},
                       job->magnetization);
  });
}
