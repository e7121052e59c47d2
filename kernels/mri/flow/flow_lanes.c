/* The CPU driver. The threads share the nodes of one gather after the other. */
#include "core/parallel.h"
#include "mri/flow/flow_physics.h"

enum {
  TILE_NODES = 256,
  TILE_LANES = TILE_NODES / LANE_COUNT,
  MOST_TASKS = 1024
};

typedef struct tile {
  journey journey;
  flow_emitter emitters[TILE_LANES];
  lane x[TILE_LANES], y[TILE_LANES];
  lane maps[][TILE_LANES]; /* of the coils */
} tile;

/* Each task adds to a signal of its own, so that the threads do not change the order of the sums.
 */
typedef struct sweep {
  const flow_job* job;
  const flow_gather* gather;
  int64_t task_nodes, numbers;
  real *before, *after;
  double* signals;
} sweep;

static void sample(const flow_job* job, const flow_gather* gather, tile* t, int lanes,
                   double* signal) {
  for (int part = 0; part < 2 * job->coils; ++part)
    for (int l = 0; l < lanes; ++l)
      t->maps[part][l] = tissue_at(job, TISSUE_MAPS + part, t->emitters[l].voxel);
  for (int64_t n = 0; n < gather->samples; ++n) {
    real step[STEP_NUMBERS];
    memcpy(step, job->timeline.samples + (gather->first_sample + n) * STEP_NUMBERS, sizeof step);
    if (step[STEP_HEARD] == 0)
      continue;
    for (int l = 0; l < lanes; ++l)
      emit(&t->emitters[l], step, &t->x[l], &t->y[l]);
    for (int part = 0; part < 2 * job->coils; part += 2) {
      vector sum = zero_vector();
      for (int l = 0; l < lanes; ++l)
        sum = plus(sum, times_phasor(vector_of(t->x[l], t->y[l], sum.z), t->maps[part][l],
                                     t->maps[part + 1][l]));
      signal[2 * n * job->coils + part] += (double)lane_sum(sum.x);
      signal[2 * n * job->coils + part + 1] += (double)lane_sum(sum.y);
    }
  }
}

static void run_task(const void* untyped, int64_t task, void* scratch) {
  const sweep* s = untyped;
  const flow_job* job = s->job;
  const int64_t end = sonde_min((task + 1) * s->task_nodes, flow_traced_count(job, s->gather)),
                legs_between_looks = 4096;
  tile* t = scratch;
  double* signal = s->signals + task * s->numbers;
  memset(signal, 0, (size_t)s->numbers * sizeof *signal);
  int lanes = 0;
  for (int64_t node = task * s->task_nodes, legs = 0; node < end; node += LANE_COUNT) {
    const tracer goal = set_out(job, s->gather, node, &t->journey);
    for (int64_t leg = s->gather->end_leg;
         leg-- > s->gather->first_leg && lane_any(t->journey.inside);) {
      if (++legs % legs_between_looks == 0 && !sonde_task_goes_on(scratch))
        return;
      retrace(job, &job->timeline.legs[leg], &t->journey);
    }
    const flow_emitter* e = &t->emitters[lanes];
    t->emitters[lanes] = arrive(job, s->gather, node, goal, &t->journey, s->before, s->after);
    lanes += s->numbers > 0 && (any_weight(e->still.x) || any_weight(e->still.y));
    if (lanes == TILE_LANES || (lanes > 0 && node + LANE_COUNT >= end)) {
      sample(job, s->gather, t, lanes, signal);
      lanes = 0;
    }
  }
}

static sonde_status run_gathers(sonde_context* context, sweep s, int64_t tasks) {
  const flow_job* job = s.job;
  const flow_timeline* timeline = &job->timeline;
  const size_t scratch = sizeof(tile) + (size_t)(2 * job->coils) * sizeof(lane[TILE_LANES]);
  const double start = context->span_from;
  const double share = (context->span_to - start) / (double)timeline->gather_count;
  for (int64_t g = 0; g < timeline->gather_count; ++g) {
    s.gather = &timeline->gathers[g];
    s.numbers = 2 * (int64_t)job->coils * s.gather->samples;
    sonde_progress_span(context, start + share * (double)g, start + share * (double)(g + 1));
    SONDE_TRY(sonde_parallel_for(context, tasks, scratch, run_task, &s));
    for (int64_t task = 0; task < tasks; ++task)
      for (int64_t i = 0; i < s.numbers; ++i)
        job->signal[2 * s.gather->first_sample * job->coils + i] += s.signals[task * s.numbers + i];
    if (s.gather->to.keeps != KEEP_NOTHING) {
      real* const older = s.before;
      s.before = s.after;
      s.after = older;
    }
  }
  return SONDE_OK;
}

sonde_status SONDE_VARIANT(sonde_flow)(sonde_context* context, const flow_job* job) {
  const int64_t state_numbers = flow_state_numbers(job);
  int64_t most_numbers = 0;
  for (int64_t g = 0; g < job->timeline.gather_count; ++g) {
    const flow_gather* gather = &job->timeline.gathers[g];
    most_numbers = sonde_max(most_numbers, 2 * (int64_t)job->coils * gather->samples);
  }
  const int64_t tiles = sonde_divide_up(job->count, (int64_t)TILE_NODES * MOST_TASKS);
  sweep s = {job, .task_nodes = TILE_NODES * sonde_max(tiles, 4)};
  const int64_t tasks = sonde_divide_up(job->count, s.task_nodes);
  real* states = sonde_allocate(context, 2 * state_numbers + 1, sizeof *states);
  s.signals = sonde_allocate(context, tasks * most_numbers + 1, sizeof *s.signals);
  sonde_status status = SONDE_ERROR_MEMORY;
  if (states && s.signals) {
    s.before = states;
    s.after = states + state_numbers;
    status = run_gathers(context, s, tasks);
  }
  sonde_free(states);
  sonde_free(s.signals);
  return status;
}
