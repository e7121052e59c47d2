/* Carries scatterers through a flow.
 *
 * Each starts at a uniformly drawn place in the blood and at a uniformly drawn pulse, and is
 * followed both ways until it leaves the box. A path is then drawn in proportion to the length of
 * its stay, so dividing its power by that length fills the box evenly, whatever the flow is. */
#include "core/parallel.h"
#include "core/random.h"
#include "core/vectors.h"
#include "ultrasound/blood.h"

#include <string.h>

enum {
  SCATTERERS_IN_TASK = 16,
  MOST_TRIES = 200, /* for each scatterer */
  /* The box is cut up until these many trials find blood so often. */
  TRIALS = 256,
  ENOUGH_HITS = 16,
  MOST_PARTS = 1 << 15,
  MOST_CUTS = 14,
  MOST_STEPS = 32 /* from one pulse to the next */
};

/* Equal parts of the box, which hold all of its blood. */
typedef struct part_list {
  int64_t count;
  double (*low)[3], side[3];
} part_list;

typedef struct tracing {
  const sonde_doppler_plan* plan;
  placed_frame* frames;
  int64_t frame_count;
  double first_time, interval; /* of the pulses, in seconds */
  double offsets[4];
  double mm_per_pulse[3][3]; /* a velocity in the world, to the gate's frame */
  double most_bend;          /* in mm, by which a step may leave the tangent */
  part_list parts;
  track* tracks;
  float* places;
} tracing;

/* Gives the move until the next pulse, or false if the place is outside the box or the blood. */
static bool step_at(const tracing* job, const double place[3], double pulse, double step[3]) {
  const double *low = job->plan->low, *high = job->plan->high;
  for (int axis = 0; axis < 3; ++axis)
    if (low[axis] < high[axis] && (place[axis] < low[axis] || place[axis] > high[axis]))
      return false;
  double velocity[3];
  if (!sonde_blood_velocity(job->frames, job->frame_count, place,
                            job->first_time + pulse * job->interval, velocity))
    return false;
  for (int axis = 0; axis < 3; ++axis)
    step[axis] = dot(job->mm_per_pulse[axis], velocity);
  return true;
}

/* A point of Roberts' additive sequence, which covers the parts and the pulses more evenly than
 * random points do. Gives false if there is no blood. */
static bool try_start(const tracing* job, int64_t number, double place[3], int32_t* pulse,
                      double step[3]) {
  static const double strides[] = {0.8566748838545029, 0.7338918566271260, 0.6287067210378086,
                                   0.5385972572236101};
  double shares[4];
  for (int i = 0; i < 4; ++i) {
    shares[i] = job->offsets[i] + (double)number * strides[i];
    shares[i] -= (double)(int64_t)shares[i];
  }
  /* The parts are lined up along the first axis. */
  const int64_t part = (int64_t)(shares[0] * (double)job->parts.count);
  shares[0] = shares[0] * (double)job->parts.count - (double)part;
  for (int axis = 0; axis < 3; ++axis)
    place[axis] = job->parts.low[part][axis] + shares[axis] * job->parts.side[axis];
  *pulse = (int32_t)(shares[3] * (double)job->plan->params.pulses);
  return step_at(job, place, *pulse, step);
}

static bool is_mostly_empty(const tracing* job) {
  int hits = 0;
  for (int64_t number = 0; number < TRIALS && hits < ENOUGH_HITS; ++number)
    hits += try_start(job, number, (double[3]){0.0}, &(int32_t){0}, (double[3]){0.0});
  return hits < ENOUGH_HITS;
}

/* Halves the parts along each axis, and keeps those that may hold blood. */
static sonde_status cut_parts(sonde_context* context, tracing* job) {
  const part_list whole = job->parts;
  part_list cut = {0,
                   sonde_allocate(context, 8 * whole.count, sizeof *cut.low),
                   {0.5 * whole.side[0], 0.5 * whole.side[1], 0.5 * whole.side[2]}};
  if (!cut.low)
    return SONDE_ERROR_MEMORY;
  for (int64_t i = 0; i < 8 * whole.count; ++i) {
    bool is_part = true, has_blood = false;
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_upper = (i >> axis & 1) != 0;
      is_part = is_part && (!is_upper || cut.side[axis] > 0.0);
      cut.low[cut.count][axis] = whole.low[i / 8][axis] + (is_upper ? cut.side[axis] : 0.0);
    }
    for (int64_t frame = 0; frame < job->frame_count && is_part && !has_blood; ++frame)
      has_blood = sonde_may_hold_blood(&job->frames[frame], cut.low[cut.count], cut.side);
    cut.count += has_blood;
  }
  sonde_free(whole.low);
  job->parts = cut;
  return sonde_poll(context);
}

/* The move in one pulse, and its change in one pulse. */
typedef struct motion {
  double place[3], rate[3], bend[3];
} motion;

/* By the two-step rule of Adams and Bashforth. `lapse` is in pulses, and may be negative. */
static bool advance(const tracing* job, double pulse, double lapse, motion* now) {
  double rate[3];
  for (int axis = 0; axis < 3; ++axis)
    now->place[axis] += lapse * (now->rate[axis] + 0.5 * lapse * now->bend[axis]);
  if (!step_at(job, now->place, pulse + lapse, rate))
    return false;
  for (int axis = 0; axis < 3; ++axis) {
    now->bend[axis] = (rate[axis] - now->rate[axis]) / lapse;
    now->rate[axis] = rate[axis];
  }
  return true;
}

/* Gives the last pulse of the stay. Steps are cut where they would leave a thin, curved vessel. */
static int32_t follow(const tracing* job, motion now, int32_t pulse, int32_t direction,
                      float* places) {
  for (;; pulse += direction) {
    for (int axis = 0; axis < 3; ++axis)
      places[3 * pulse + axis] = (float)now.place[axis];
    if (pulse + direction < 0 || pulse + direction >= job->plan->params.pulses)
      return pulse;
    const double squared = dot(now.bend, now.bend) / (4.0 * job->most_bend * job->most_bend);
    const int steps = squared > 1.0 ? (int)fmin(ceil(sqrt(sqrt(squared))), MOST_STEPS) : 1;
    const double lapse = (double)direction / steps;
    for (int step = 0; step < steps; ++step)
      if (!advance(job, pulse + step * lapse, lapse, &now))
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
    motion start = {0};
    int32_t pulse;
    if (!try_start(job, own->tries - 1, start.place, &pulse, start.rate))
      continue;
    motion ahead = start;
    if (advance(job, pulse, 1.0 / MOST_STEPS, &ahead))
      memcpy(start.bend, ahead.bend, sizeof start.bend);
    float* places = job->places + 3 * scatterer * plan->params.pulses;
    own->first = follow(job, start, pulse, -1, places);
    own->count = follow(job, start, pulse, 1, places) + 1 - own->first;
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

static double finest_spacing(const flow_frame* frames, int64_t count) {
  double squared = 1e12;
  for (const flow_frame* frame = frames; frame < frames + count; ++frame) {
    const flow_level* level = &frame->levels[frame->count - 1];
    for (int axis = 0; axis < 3; ++axis)
      if (level->size[axis] > 1)
        squared = fmin(squared, dot(level->step[axis], level->step[axis]));
  }
  return sqrt(squared);
}

static sonde_status seed_and_trace(sonde_context* context, tracing* job, double* volume) {
  const int64_t count = job->plan->params.scatterers;
  part_list* parts = &job->parts;
  for (int cuts = 0;
       cuts < MOST_CUTS && parts->count > 0 && parts->count < MOST_PARTS && is_mostly_empty(job);
       ++cuts)
    SONDE_TRY(cut_parts(context, job));
  if (parts->count == 0) {
    memset(job->tracks, 0, (size_t)count * sizeof *job->tracks);
    *volume = 0.0;
    return SONDE_OK;
  }
  find_starts(job);
  /* Each try, whether or not it found blood, stands for an equal share of the parts. */
  *volume = (double)parts->count / (double)job->tracks[count - 1].tries;
  for (int axis = 0; axis < 3; ++axis)
    *volume *= parts->side[axis] > 0.0 ? parts->side[axis] : 1.0;
  return sonde_parallel_for(context, sonde_divide_up(count, SCATTERERS_IN_TASK), 0, trace, job);
}

sonde_status sonde_trace_scatterers(sonde_context* context, const sonde_doppler_plan* plan,
                                    const flow_frame* frames, int64_t count, double time,
                                    uint64_t seed, track_list* found) {
  tracing job = {.plan = plan,
                 .frames = sonde_allocate(context, count, sizeof *job.frames),
                 .frame_count = count,
                 .interval = 1e-3 / plan->params.prf,
                 .most_bend = 0.1 * finest_spacing(frames, count),
                 .parts = {1, sonde_allocate(context, 1, sizeof *job.parts.low)},
                 .tracks = found->tracks,
                 .places = found->places};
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
  for (int i = 0; i < 4; ++i)
    job.offsets[i] = sonde_random_uniform(seed, (uint64_t)i);
  sonde_status status = SONDE_ERROR_MEMORY;
  if (job.frames && job.parts.low) {
    for (int64_t i = 0; i < count; ++i)
      job.frames[i] = sonde_place_frame(&frames[i], plan->info.gate, axes);
    for (int axis = 0; axis < 3; ++axis) {
      job.parts.low[0][axis] = plan->low[axis];
      job.parts.side[axis] = plan->high[axis] - plan->low[axis];
    }
    status = seed_and_trace(context, &job, &found->volume);
  }
  sonde_free(job.frames);
  sonde_free(job.parts.low);
  return status;
}
