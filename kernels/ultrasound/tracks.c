/* Carries scatterers through a flow.
 *
 * Each starts at a uniformly drawn place in the blood and at a uniformly drawn pulse, and is
 * followed both ways until it leaves the box. A path is then drawn in proportion to the length of
 * its stay, so dividing its power by that length fills the box evenly, whatever the flow is. */
#include "core/parallel.h"
#include "core/random.h"
#include "core/vectors.h"
#include "ultrasound/doppler_plan.h"

enum {
  SCATTERERS_IN_TASK = 16,
  MOST_TRIES = 200 /* for each scatterer */
};

typedef struct tracing {
  const sonde_doppler_plan* plan;
  const sonde_flow* flow;
  double first_time, interval; /* of the pulses, in seconds */
  double offsets[4];
  double gate_node[3], nodes_per_mm[3][3]; /* the flow's lattice, from the gate's frame */
  double mm_per_pulse[3][3];               /* a velocity in the world, to the gate's frame */
  track* tracks;
  float* places;
} tracing;

/* A node without blood is at rest, or else outside the mesh and of no weight. */
typedef struct blend {
  float velocity[3], weight, blood;
} blend;

static inline blend blend_frame(const sonde_field velocity[3], const int64_t node[3],
                                const int64_t next[3], const float weights[8]) {
  float values[3][8];
  for (int k = 0; k < 3; ++k) {
    const int64_t* stride = velocity[k].stride;
    const float* first = (const float*)velocity[k].data + node[0] * stride[0] +
                         node[1] * stride[1] + node[2] * stride[2];
    const int64_t x = next[0] * stride[0], y = next[1] * stride[1], z = next[2] * stride[2];
    const int64_t offsets[8] = {0, x, y, x + y, z, z + x, z + y, z + x + y};
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; ++corner)
      values[k][corner] = first[offsets[corner]];
  }
  blend sum = {{0.0F, 0.0F, 0.0F}, 0.0F, 0.0F};
#pragma GCC unroll 8
  for (int corner = 0; corner < 8; ++corner) {
    const float size =
        fabsf(values[0][corner]) + fabsf(values[1][corner]) + fabsf(values[2][corner]);
    if (!(size < 1e30F))
      continue;
    for (int k = 0; k < 3; ++k)
      sum.velocity[k] += weights[corner] * values[k][corner];
    sum.weight += weights[corner];
    sum.blood += size > 0.0F ? weights[corner] : 0.0F;
  }
  return sum;
}

/* Gives the move until the next pulse, or false if the place is outside the box or the blood. */
static bool step_at(const tracing* job, const double place[3], int32_t pulse, double step[3]) {
  const sonde_flow* flow = job->flow;
  int64_t node[3], next[3];
  float share[3][2], weights[8];
  for (int axis = 0; axis < 3; ++axis) {
    const double index = job->gate_node[axis] + dot(job->nodes_per_mm[axis], place);
    const bool is_flat = job->plan->low[axis] == job->plan->high[axis];
    if (!(index >= 0.0 && index <= (double)(flow->size[axis] - 1)) ||
        (!is_flat && (place[axis] < job->plan->low[axis] || place[axis] > job->plan->high[axis])))
      return false;
    node[axis] = (int64_t)index;
    next[axis] = node[axis] + 1 < flow->size[axis];
    share[axis][1] = (float)(index - (double)node[axis]);
    share[axis][0] = 1.0F - share[axis][1];
  }
#pragma GCC unroll 8
  for (int corner = 0; corner < 8; ++corner)
    weights[corner] = share[0][corner & 1] * share[1][corner >> 1 & 1] * share[2][corner >> 2];

  const double time = job->first_time + pulse * job->interval;
  int64_t frame = 0;
  while (frame + 1 < flow->frames && flow->time[frame + 1] <= time)
    ++frame;
  blend sum = blend_frame(flow->velocity + 3 * frame, node, next, weights);
  if (frame + 1 < flow->frames && time > flow->time[frame]) {
    const blend later = blend_frame(flow->velocity + 3 * (frame + 1), node, next, weights);
    const float on =
        (float)((time - flow->time[frame]) / (flow->time[frame + 1] - flow->time[frame]));
    for (int k = 0; k < 3; ++k)
      sum.velocity[k] += on * (later.velocity[k] - sum.velocity[k]);
    sum.weight += on * (later.weight - sum.weight);
    sum.blood = later.blood > sum.blood ? later.blood : sum.blood;
  }
  if (sum.blood < 0.5F || !(sum.weight > 0.0F))
    return false;
  const double velocity[3] = {sum.velocity[0], sum.velocity[1], sum.velocity[2]},
               scale = 1.0F / sum.weight;
  for (int axis = 0; axis < 3; ++axis)
    step[axis] = scale * dot(job->mm_per_pulse[axis], velocity);
  return true;
}

/* A point of Roberts' additive sequence, which covers the box and the pulses more evenly than
 * random points do. Gives false if there is no blood. */
static bool try_start(const tracing* job, int64_t number, double place[3], int32_t* pulse,
                      double step[3]) {
  static const double strides[] = {0.8566748838545029, 0.7338918566271260, 0.6287067210378086,
                                   0.5385972572236101};
  const sonde_doppler_plan* plan = job->plan;
  double shares[4];
  for (int i = 0; i < 4; ++i) {
    shares[i] = job->offsets[i] + (double)number * strides[i];
    shares[i] -= (double)(int64_t)shares[i];
  }
  for (int axis = 0; axis < 3; ++axis)
    place[axis] = plan->low[axis] + shares[axis] * (plan->high[axis] - plan->low[axis]);
  *pulse = (int32_t)(shares[3] * (double)plan->params.pulses);
  return step_at(job, place, *pulse, step);
}

/* By the two-step rule of Adams and Bashforth. Gives the last pulse of the stay. */
static int32_t follow(const tracing* job, const double start[3], const double first_step[3],
                      int32_t pulse, int32_t direction, float* places) {
  double place[3], step[3], before[3];
  for (int axis = 0; axis < 3; ++axis)
    place[axis] = start[axis], step[axis] = before[axis] = first_step[axis];
  for (;; pulse += direction) {
    for (int axis = 0; axis < 3; ++axis) {
      places[3 * pulse + axis] = (float)place[axis];
      place[axis] += direction * (1.5 * step[axis] - 0.5 * before[axis]);
      before[axis] = step[axis];
    }
    const int32_t next = pulse + direction;
    if (next < 0 || next >= job->plan->params.pulses || !step_at(job, place, next, step))
      return pulse;
  }
}

static void trace(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const tracing* job = untyped;
  const sonde_doppler_plan* plan = job->plan;
  const int64_t end = sonde_min((task + 1) * SCATTERERS_IN_TASK, plan->params.scatterers);
  for (int64_t scatterer = task * SCATTERERS_IN_TASK; scatterer < end; ++scatterer) {
    track* own = &job->tracks[scatterer];
    double place[3], step[3];
    int32_t pulse;
    if (!try_start(job, own->tries - 1, place, &pulse, step))
      continue;
    float* places = job->places + 3 * scatterer * plan->params.pulses;
    own->first = follow(job, place, step, pulse, -1, places);
    own->count = follow(job, place, step, pulse, 1, places) + 1 - own->first;
  }
}

/* If the tries run out, the remaining scatterers stand on the last one, which has no blood. */
static void find_starts(const tracing* job) {
  const int64_t count = job->plan->params.scatterers;
  int64_t tries = 0;
  bool found = true;
  for (int64_t scatterer = 0; scatterer < count; ++scatterer) {
    double place[3], step[3];
    int32_t pulse;
    for (bool searching = found; searching; searching = !found && tries < MOST_TRIES * count)
      found = try_start(job, tries++, place, &pulse, step);
    job->tracks[scatterer] = (track){.tries = tries};
  }
}

sonde_status sonde_trace_scatterers(sonde_context* context, const sonde_doppler_plan* plan,
                                    const sonde_flow* flow, double time, uint64_t seed,
                                    track* tracks, float* places) {
  tracing job = {.plan = plan,
                 .flow = flow,
                 .interval = 1e-3 / plan->params.prf,

                 .tracks = tracks,
                 .places = places};
  job.first_time = time - 0.5 * (double)(plan->params.pulses - 1) * job.interval;
  double axes[3][3] = {{0}}; /* of the gate's frame, in the world */
  for (int axis = 0; axis < 3; ++axis)
    for (int k = 0; k < 3; ++k) {
      for (int i = 0; i < 3; ++i)
        axes[axis][k] += plan->axes[axis][i] * plan->probe->info.axes[i][k];
      /* Line sources do not hear motion along them. */
      job.mm_per_pulse[axis][k] =
          plan->low[axis] < plan->high[axis] ? 1e3 * job.interval * axes[axis][k] : 0.0;
    }
  for (int along = 0; along < 3; ++along) {
    const double* step = flow->step[along];
    if (flow->size[along] == 1)
      continue;
    job.gate_node[along] = (dot(plan->info.gate, step) - dot(flow->origin, step)) / dot(step, step);
    for (int axis = 0; axis < 3; ++axis)
      job.nodes_per_mm[along][axis] = dot(axes[axis], step) / dot(step, step);
  }
  for (int i = 0; i < 4; ++i)
    job.offsets[i] = sonde_random_uniform(seed, (uint64_t)i);
  find_starts(&job);
  return sonde_parallel_for(context, sonde_divide_up(plan->params.scatterers, SCATTERERS_IN_TASK),
                            0, trace, &job);
}
