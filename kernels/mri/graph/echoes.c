/* Which states are heard, now or later. */
#include "core/vectors.h"
#include "mri/graph/pathways.h"

static void turns_along_axes(const pathways* p, const double k[3], double turns[3]) {
  for (int a = 0; a < 3; ++a)
    turns[a] = dot(k, p->band->axes[a]);
}

static bool is_within(const earshot* box, const double turns[3]) {
  return fabs(turns[0] - box->middle[0]) <= box->slack[0] &&
         fabs(turns[1] - box->middle[1]) <= box->slack[1] &&
         fabs(turns[2] - box->middle[2]) <= box->slack[2];
}

/* The last step's readout is the end of the waveform. */
static bool listens_in(const pathways* p, int64_t step) {
  return p->rules->for_signal == (step + 1 < p->rules->timeline->steps.count);
}

/* ---- Echoes ---- */

typedef struct hearing {
  pathways* p;
  const graph_node* nodes;
  const live_state* state;
  int64_t number;
  const graph_readout* readout;
  const timed_readout* timed;
  dephasing start;
} hearing;

static double dephasing_time(const hearing* h, int sample) {
  return h->start.time +
         sample_offset(h->p->rules->timeline->sequence.offsets.at, h->readout, sample).time;
}

/* How near the centre a state comes among these samples, as if the readout were straight, in turns
 * along the axes. Layers resolve the pulses and not the tissue, so their axis is left out. */
static double miss_of_center(const hearing* h, dephasing start, int first, int end) {
  const dephasing* offsets = h->p->rules->timeline->sequence.offsets.at;
  double from[3], way[3];
  turns_along_axes(h->p, dephasing_plus(start, 1.0, sample_offset(offsets, h->readout, first)).k,
                   from);
  turns_along_axes(h->p, dephasing_plus(start, 1.0, sample_offset(offsets, h->readout, end - 1)).k,
                   way);
  for (int a = 0; a < 3; ++a) {
    way[a] = a == h->p->band->across ? 0.0 : way[a] - from[a];
    from[a] = a == h->p->band->across ? 0.0 : from[a];
  }
  const double share = fmin(fmax(-dot(from, way) / (dot(way, way) + 1e-30), 0.0), 1.0);
  for (int a = 0; a < 3; ++a)
    from[a] += share * way[a];
  return sqrt(dot(from, from));
}

/* Tissue has little to give far from the centre of k-space. So an echo that misses it by more than
 * the trajectory does counts less, as it would for a disc ten voxels wide. */
static double weight_in_signal(const hearing* h, int first, int end) {
  const graph_timeline* t = h->p->rules->timeline;
  const double core = 0.05;
  const double meant = miss_of_center(h, meant_winding(t, h->readout->first_sample), first, end);
  return sqrt((end - first) / (double)t->sequence.samples) *
         fmin((core + meant) / (core + miss_of_center(h, h->start, first, end)), 1.0);
}

/* Each merge blurs a state's winding, and after many some of its pathways are half a band from
 * where they are heard. The share is a Gaussian's tail, fitted to the errors against point spins.
 */
static double share_misheard(const live_state* state) {
  return state->variance > 1e-3 ? 0.5 * exp(-0.125 / state->variance) : 0.0;
}

static bool add_echo(const hearing* h, int first, int end) {
  pathways* p = h->p;
  const pathway_rules* rules = p->rules;
  const bool along_z = is_longitudinal(h->state);
  graph_echo heard = {.state = h->start,
                      .slot = h->state->node,
                      .readout = (int32_t)h->number,
                      .first = (int16_t)first,
                      .count = (int16_t)(end - first),
                      .along_z = (int16_t)(along_z * (h->state->node < SIDES ? 1 : 2))};
  if (rules->diffusivities > 0)
    sonde_diffusion_weights(rules->timeline, h->state->winding.k, &h->timed->to_middle, !along_z,
                            rules->diffusivities, heard.b);
  double weight = rules->for_signal ? weight_in_signal(h, first, end) : fmax(heard.along_z, 1.0);
  if (rules->time_cells > 0.0)
    weight *= exp(-rules->tissues->least_r2_prime *
                  fmin(fabs(dephasing_time(h, first)), fabs(dephasing_time(h, end - 1))));
  heard.weight = (float)weight;
  p->misheard += h->nodes[heard.slot].power * weight * weight * share_misheard(h->state);
  if (!RESERVE(p->echoes, 1))
    return false;
  PUSH(p->echoes, heard);
  return true;
}

/* In two, if a spin echo lies among these samples. */
static bool add_echoes(const hearing* h, int first, int end) {
  int turn = first;
  while (h->start.time < 0.0 && turn < end && dephasing_time(h, turn) < 0.0)
    ++turn;
  return (turn <= first || add_echo(h, first, turn)) && (turn >= end || add_echo(h, turn, end));
}

static bool hear_steady_readout(const hearing* h) {
  const dephasing step = sample_offset(h->p->rules->timeline->sequence.offsets.at, h->readout, 1);
  double first = 0.0, last = h->readout->count - 1.0;
  for (int a = 0; a < 3; ++a) {
    const double start = dot(h->start.k, h->p->band->axes[a]);
    const double rate = dot(step.k, h->p->band->axes[a]);
    if (fabs(rate) < 1e-12) {
      last = fabs(start) <= HALF_BAND ? last : -1.0;
      continue;
    }
    const double edge = rate > 0.0 ? HALF_BAND : -HALF_BAND;
    first = fmax(first, (-edge - start) / rate);
    last = fmin(last, (edge - start) / rate);
  }
  return !(first <= last) || add_echoes(h, (int)ceil(first), (int)last + 1);
}

static bool hear_each_sample(const hearing* h) {
  const dephasing* offsets = h->p->rules->timeline->sequence.offsets.at;
  for (int sample = 0, first = 0; sample <= h->readout->count; ++sample) {
    bool is_heard = sample < h->readout->count;
    for (int a = 0; a < 3 && is_heard; ++a)
      is_heard =
          fabs(dot(dephasing_plus(h->start, 1.0, sample_offset(offsets, h->readout, sample)).k,
                   h->p->band->axes[a])) <= HALF_BAND;
    if (!is_heard && !add_echoes(h, first, sample))
      return false;
    first = is_heard ? first : sample + 1;
  }
  return true;
}

static bool hear_readout(pathways* p, int64_t step, int64_t number) {
  const graph_timeline* t = p->rules->timeline;
  hearing h = {.p = p,
               .nodes = p->nodes.at + SIDES * p->levels.at[step].first_row,
               .number = number,
               .readout = &t->sequence.readouts.at[number],
               .timed = &t->readouts.at[number]};
  for (h.state = p->live.at; h.state < p->live.at + p->live.count; ++h.state) {
    double turns[3];
    turns_along_axes(p, h.state->winding.k, turns);
    if ((p->rules->for_signal && is_longitudinal(h.state)) ||
        !is_within(&p->earshots.at[number], turns))
      continue;
    h.start = dephasing_plus(h.state->winding, 1.0, h.timed->to_start);
    h.start.time = p->rules->time_cells > 0.0 ? h.start.time : 0.0;
    if (!(h.readout->is_steady ? hear_steady_readout(&h) : hear_each_sample(&h)))
      return false;
  }
  return true;
}

bool sonde_hear_step(pathways* p, int64_t step) {
  const timed_step* timed = &p->rules->timeline->steps.at[step];
  for (int64_t readout = timed->first_readout; listens_in(p, step) && readout < timed->end_readout;
       ++readout)
    if (!hear_readout(p, step, readout))
      return false;
  return true;
}

/* ---- Looking ahead ---- */

static earshot earshot_of(const pathways* p, const timed_readout* readout) {
  earshot box = {{0.0}, {HALF_BAND, HALF_BAND, HALF_BAND}};
  for (int a = 0; a < 3; ++a)
    for (int i = 0; i < 3; ++i) {
      const double along = p->band->axes[a][i];
      box.middle[a] -=
          along * (readout->to_start.k[i] + 0.5 * (readout->low[i] + readout->high[i]));
      box.slack[a] += fabs(along) * 0.5 * (readout->high[i] - readout->low[i]);
    }
  return box;
}

bool sonde_chart_course(pathways* p) {
  const graph_timeline* t = p->rules->timeline;
  if (!RESERVE(p->earshots, t->readouts.count) || !RESERVE(p->course, t->steps.count + 1))
    return false;
  for (int a = 0; a < 3; ++a)
    p->farthest_heard[a] = p->longest_step[a] = 1e-9;
  for (int64_t readout = 0; readout < t->readouts.count; ++readout) {
    const earshot box = p->earshots.at[readout] = earshot_of(p, &t->readouts.at[readout]);
    for (int a = 0; a < 3; ++a)
      p->farthest_heard[a] = fmax(p->farthest_heard[a], fabs(box.middle[a]) + box.slack[a]);
  }
  waypoint* at = p->course.at;
  *at = (waypoint){{0.0}, {0.0}, 0.0};
  for (const timed_step* step = t->steps.at; step < t->steps.at + t->steps.count; ++step, ++at) {
    double turns[3];
    turns_along_axes(p, step->to_center.total.k, turns);
    for (int a = 0; a < 3; ++a) {
      at[1].turns[a] = at->turns[a] + turns[a];
      at[1].travel[a] = at->travel[a] + fabs(turns[a]);
      p->longest_step[a] = fmax(p->longest_step[a], fabs(turns[a]));
    }
    at[1].time = at->time + step->to_center.total.time;
  }
  return true;
}

bool sonde_can_return(const pathways* p, int64_t step, const double k[3]) {
  const waypoint *now = &p->course.at[step], *end = &p->course.at[p->rules->timeline->steps.count];
  double turns[3];
  turns_along_axes(p, k, turns);
  bool can = true;
  for (int a = 0; a < 3; ++a) /* with room for the states that merge with it */
    can &= fabs(turns[a]) <= end->travel[a] - now->travel[a] + p->farthest_heard[a] + HALF_BAND;
  return can;
}

bool sonde_is_on_course(const pathways* p, int64_t step, const double k[3], double lifetime) {
  const graph_timeline* t = p->rules->timeline;
  const waypoint* now = &p->course.at[step];
  double start[3];
  turns_along_axes(p, k, start);
  int64_t later = p->rules->for_signal ? step : t->steps.count - 1;
  for (int hops = 0; hops < 64 && later < t->steps.count; ++hops) {
    if (p->course.at[later].time - now->time > lifetime)
      return false;
    double turns[3], steps_away = 0.0;
    for (int a = 0; a < 3; ++a) {
      turns[a] = start[a] + p->course.at[later].turns[a] - now->turns[a];
      const double steps = (fabs(turns[a]) - p->farthest_heard[a]) / p->longest_step[a];
      steps_away = steps > steps_away ? steps : steps_away;
    }
    const timed_step* timed = &t->steps.at[later];
    for (int64_t readout = timed->first_readout; steps_away == 0.0 && readout < timed->end_readout;
         ++readout)
      if (listens_in(p, later) && is_within(&p->earshots.at[readout], turns))
        return true;
    later += steps_away < 1e9 ? (int64_t)steps_away + 1 : t->steps.count;
  }
  return false;
}
