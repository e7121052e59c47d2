#include "mri/graph/pathways.h"

#include "core/parallel.h"
#include "core/vectors.h"

#include <string.h>

/* In turns along an axis. A sample on the band's edge is heard, however its k was rounded. */
#define HALF_BAND 0.502

static bool is_longitudinal(const live_state* state) { return state->node % SIDES == SIDE_Z; }

/* ---- Echoes ---- */

typedef struct hearing {
  pathways* p;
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
  double weight = rules->for_signal
                      ? sqrt((end - first) / (double)rules->timeline->sequence.samples)
                      : fmax(heard.along_z, 1.0);
  if (rules->time_cells > 0.0)
    weight *= exp(-rules->tissues->least_r2_prime *
                  fmin(fabs(dephasing_time(h, first)), fabs(dephasing_time(h, end - 1))));
  heard.weight = (float)weight;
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

/* The least turns in a step that an echo has, if its readout is taken as straight. Layers resolve
 * the pulses and not the tissue, so their axis is left out. */
static double miss_of_center(const pathways* p, const graph_echo* echo) {
  const graph_sequence* sequence = &p->rules->timeline->sequence;
  double ends[2][3];
  for (int end = 0; end < 2; ++end) {
    const dephasing at =
        dephasing_plus(echo->state, 1.0,
                       sample_offset(sequence->offsets.at, &sequence->readouts.at[echo->readout],
                                     echo->first + end * (echo->count - 1)));
    for (int a = 0; a < 3; ++a)
      ends[end][a] = a == p->band->across ? 0.0 : dot(at.k, p->band->axes[a]);
  }
  const double way[3] = {ends[1][0] - ends[0][0], ends[1][1] - ends[0][1], ends[1][2] - ends[0][2]};
  const double share = fmin(fmax(-dot(ends[0], way) / (dot(way, way) + 1e-30), 0.0), 1.0);
  for (int a = 0; a < 3; ++a)
    ends[0][a] += share * way[a];
  return sqrt(dot(ends[0], ends[0]));
}

/* Tissue has little to give far from the centre of k-space. So an echo that misses it by more than
 * the readout's strongest does counts less, as it would for a disc ten voxels wide. */
static void weigh_by_spectrum(pathways* p, int64_t step, int64_t first) {
  const double core = 0.05;
  const graph_node* nodes = p->nodes.at + SIDES * p->levels.at[step].first_row;
  graph_echo *strongest = p->echoes.at + first, *end = p->echoes.at + p->echoes.count;
  for (graph_echo* echo = strongest; echo < end; ++echo)
    if (nodes[echo->slot].power * echo->weight * echo->weight >
        nodes[strongest->slot].power * strongest->weight * strongest->weight)
      strongest = echo;
  const double meant = core + miss_of_center(p, strongest);
  for (graph_echo* echo = p->echoes.at + first; echo < end; ++echo)
    echo->weight *= (float)fmin(meant / (core + miss_of_center(p, echo)), 1.0);
}

static bool hear_readout(pathways* p, int64_t step, int64_t number) {
  const graph_timeline* t = p->rules->timeline;
  const int64_t first = p->echoes.count;
  hearing h = {p,       NULL, number, &t->sequence.readouts.at[number], &t->readouts.at[number],
               {{0}, 0}};
  /* A state can be heard only if its turns along each axis are within `slack` of `middle`. */
  double middle[3] = {0.0}, slack[3] = {HALF_BAND, HALF_BAND, HALF_BAND};
  for (int a = 0; a < 3; ++a)
    for (int i = 0; i < 3; ++i) {
      const double along = p->band->axes[a][i];
      middle[a] -= along * (h.timed->to_start.k[i] + 0.5 * (h.timed->low[i] + h.timed->high[i]));
      slack[a] += fabs(along) * 0.5 * (h.timed->high[i] - h.timed->low[i]);
    }
  for (h.state = p->live.at; h.state < p->live.at + p->live.count; ++h.state) {
    bool is_near = !p->rules->for_signal || !is_longitudinal(h.state);
    for (int a = 0; a < 3 && is_near; ++a)
      is_near = fabs(dot(h.state->winding.k, p->band->axes[a]) - middle[a]) <= slack[a];
    if (!is_near)
      continue;
    h.start = dephasing_plus(h.state->winding, 1.0, h.timed->to_start);
    h.start.time = p->rules->time_cells > 0.0 ? h.start.time : 0.0;
    if (!(h.readout->is_steady ? hear_steady_readout(&h) : hear_each_sample(&h)))
      return false;
  }
  if (p->rules->for_signal && p->echoes.count > first + 1)
    weigh_by_spectrum(p, step, first);
  return true;
}

/* ---- Rows ---- */

static uint64_t rounded_bits(double value) {
  const double shifted = value + 0x1.8p52;
  uint64_t bits;
  memcpy(&bits, &shifted, sizeof bits);
  return bits - UINT64_C(0x4338000000000000);
}

/* A hash that is linear in the cell's four numbers, so that the opposite cell has its negative. */
static uint64_t cell_of(const pathway_rules* rules, const dephasing* winding) {
  return rounded_bits(dot(winding->k, rules->cells[0])) * UINT64_C(0x9e3779b97f4a7c15) +
         rounded_bits(dot(winding->k, rules->cells[1])) * UINT64_C(0xbf58476d1ce4e5b9) +
         rounded_bits(dot(winding->k, rules->cells[2])) * UINT64_C(0x94d049bb133111eb) +
         rounded_bits(winding->time * rules->time_cells) * UINT64_C(0xd6e8feb86659fd93);
}

static int32_t row_of_cell(pathways* p, uint64_t cell) {
  const uint64_t mask = (uint64_t)p->rows_by_cell.count - 1;
  for (uint64_t place = cell >> 32 & mask;; place = (place + 1) & mask) {
    int32_t* row = &p->rows_by_cell.at[place];
    if (*row < 0) {
      *row = (int32_t)p->rows.count;
      PUSH(p->rows, (open_row){.cell = cell});
    }
    if (p->rows.at[*row].cell == cell)
      return *row;
  }
}

static bool open_rows(pathways* p, int64_t step) {
  int64_t places = 4;
  while (places < 2 * p->live.count + 2)
    places *= 2;
  p->rows.count = p->rows_by_cell.count = 0;
  if (!RESERVE(p->rows, p->live.count + 1) || !RESERVE(p->rows_by_cell, places))
    return false;
  p->rows_by_cell.count = places;
  memset(p->rows_by_cell.at, 0xff, (size_t)places * sizeof *p->rows_by_cell.at);
  row_of_cell(p, 0);

  const dephasing wound = p->rules->timeline->steps.at[step].to_center.total;
  graph_node* nodes = p->nodes.at + SIDES * p->levels.at[step].first_row;
  for (const live_state* state = p->live.at; state < p->live.at + p->live.count; ++state) {
    const bool along_z = is_longitudinal(state);
    const dephasing winding = dephasing_plus(state->winding, !along_z, wound);
    const uint64_t cell = along_z ? state->cell : cell_of(p->rules, &winding);
    const int side = along_z ? SIDE_Z : cell >> 63 ? SIDE_MINUS : SIDE_PLUS;
    const int32_t number = row_of_cell(p, side == SIDE_MINUS ? -cell : cell);
    open_row* row = &p->rows.at[number];
    const double power = (double)nodes[state->node].power + 1e-40;
    row->windings[side] =
        dephasing_plus(row->windings[side], side == SIDE_MINUS ? -power : power, winding);
    row->powers[side] += power;
    nodes[state->node].next = SIDES * number + side;
  }
  return true;
}

/* The mean of the windings that went into a state, by their shares of its power. */
static dephasing mixed_winding(const open_row* row, double sign, double plus, double minus,
                               double z) {
  const double shares[SIDES] = {plus + 1e-30, minus + 1e-30, z + 1e-30};
  dephasing sum = {{0.0}, 0.0};
  double power = 1e-200;
  for (int side = 0; side < SIDES; ++side) {
    sum = dephasing_plus(sum, shares[side], row->windings[side]);
    power += shares[side] * row->powers[side];
  }
  return dephasing_plus((dephasing){{0.0}, 0.0}, sign / power, sum);
}

static dephasing winding_after(const open_row* row, const graph_transfer* t, int side) {
  return side == SIDE_PLUS    ? mixed_winding(row, 1.0, t->kept, t->refocused, t->excited)
         : side == SIDE_MINUS ? mixed_winding(row, -1.0, t->refocused, t->kept, t->excited)
                              : mixed_winding(row, 1.0, t->stored, t->stored, t->rested);
}

/* Whether the gradients that are left could bring a row back into the band. */
static bool can_return(const pathways* p, const open_row* row) {
  const dephasing winding = mixed_winding(row, 1.0, 1.0, 1.0, 1.0);
  bool can = true;
  for (int a = 0; a < 3; ++a)
    can &= fabs(dot(winding.k, p->band->axes[a])) <= p->turns_left[a];
  return can;
}

/* Makes the next level's nodes, and the states that are followed further. */
static bool close_rows(pathways* p, int64_t step, double threshold) {
  const int64_t count = SIDES * p->rows.count;
  const bool diffuses = p->rules->diffusivities > 0;
  p->live.count = 0;
  if (!RESERVE(p->nodes, count) || !RESERVE(p->live, count) ||
      (diffuses && !RESERVE(p->windings, 3 * count)))
    return false;
  open_row* center = p->rows.at; /* its F is its own opposite */
  center->windings[SIDE_MINUS] =
      dephasing_plus((dephasing){{0.0}, 0.0}, -1.0, center->windings[SIDE_PLUS]);
  center->powers[SIDE_MINUS] = center->powers[SIDE_PLUS];
  p->powers.at[SIDE_MINUS] = 0.0F;

  const graph_transfer* transfer = &p->levels.at[step].transfer;
  const float least = (float)(threshold * threshold);
  bool is_strong = true, matters = true;
  for (int32_t node = 0; node < count; ++node) {
    const int32_t number = node / SIDES, side = node % SIDES;
    const float *powers = p->powers.at + (int64_t)SIDES * number, power = powers[side];
    if (side == 0 && number > 0) {
      is_strong = powers[0] > least || powers[1] > least || powers[2] > least;
      matters = !is_strong || can_return(p, &p->rows.at[number]);
    }
    const bool is_followed = node == SIDE_Z || (is_strong && matters && power > 1e-4F * least);
    live_state state = {.cell = p->rows.at[number].cell, .node = node};
    if (is_followed && node != SIDE_Z)
      state.winding = winding_after(&p->rows.at[number], transfer, side);
    if (is_followed)
      PUSH(p->live, state);
    p->has_dropped |= !is_followed && matters && power > 0.0F;
    PUSH(p->nodes, (graph_node){power, -1});
    for (int axis = 0; diffuses && axis < 3; ++axis)
      PUSH(p->windings, (float)state.winding.k[axis]);
  }
  return true;
}

/* ---- Tracing ---- */

static bool start_tracing(pathways* p) {
  p->levels.count = p->nodes.count = p->windings.count = p->echoes.count = p->live.count = 0;
  p->has_dropped = false;
  if (!RESERVE(p->levels, p->rules->timeline->steps.count + 2) || !RESERVE(p->nodes, SIDES) ||
      !RESERVE(p->windings, (int64_t)3 * SIDES) || !RESERVE(p->live, 2))
    return false;
  PUSH(p->levels, (graph_level){0});
  PUSH(p->levels, (graph_level){.first_row = 1});
  for (int side = 0; side < SIDES; ++side) {
    PUSH(p->nodes, (graph_node){side == SIDE_Z ? 1.0F : side == SIDE_PLUS ? 1e-3F : 0.0F, -1});
    for (int axis = 0; axis < 3; ++axis)
      PUSH(p->windings, 0.0F);
    if (side != SIDE_MINUS)
      PUSH(p->live, (live_state){.node = side});
  }
  return true;
}

static void count_turns_left(pathways* p, int64_t step, double sign) {
  for (int a = 0; a < 3; ++a)
    p->turns_left[a] +=
        sign * fabs(dot(p->rules->timeline->steps.at[step].to_center.total.k, p->band->axes[a]));
}

/* All that the steps wind, the most that a readout does, the band and a cell to spare. */
static void start_turns_left(pathways* p) {
  const graph_timeline* t = p->rules->timeline;
  for (int a = 0; a < 3; ++a) {
    double most = 0.0;
    for (const timed_readout* r = t->readouts.at; r < t->readouts.at + t->readouts.count; ++r) {
      double turns = fabs(dot(r->to_start.k, p->band->axes[a]));
      for (int i = 0; i < 3; ++i)
        turns += fabs(p->band->axes[a][i]) * (r->high[i] - r->low[i]);
      most = turns > most ? turns : most;
    }
    p->turns_left[a] = most + 2.0 * HALF_BAND;
  }
  for (int64_t step = 0; step < t->steps.count; ++step)
    count_turns_left(p, step, 1.0);
}

/* Judged by the present rows, so that the error comes early. */
static bool outgrows_memory(const pathways* p, int64_t step) {
  const double steps_left = (double)(p->rules->timeline->steps.count - step);
  const double nodes = (double)p->nodes.count + SIDES * (double)p->rows.count * steps_left;
  /* An array that grows takes three times its size for a moment. */
  const double node_bytes = 3.0 * sizeof(graph_node) * (p->rules->diffusivities > 0 ? 2.5 : 1.0);
  return p->rows.count > p->rules->most_rows || nodes * node_bytes > p->rules->most_bytes;
}

pathway_outcome sonde_trace_pathways(pathways* p, double threshold, echo_sketch* sketch) {
  const graph_timeline* t = p->rules->timeline;
  if (!start_tracing(p) || !sonde_start_rehearsal(p, sketch))
    return PATHWAYS_NO_MEMORY;
  start_turns_left(p);
  for (int64_t step = 0, next_look = 0; step < t->steps.count; ++step) {
    count_turns_left(p, step, -1.0);
    const timed_step* timed = &t->steps.at[step];
    const bool listens = p->rules->for_signal == (step + 1 < t->steps.count);
    for (int64_t readout = timed->first_readout; listens && readout < timed->end_readout; ++readout)
      if (!hear_readout(p, step, readout))
        return PATHWAYS_NO_MEMORY;
    p->levels.at[step + 1].first_echo = p->echoes.count;
    if (!open_rows(p, step))
      return PATHWAYS_NO_MEMORY;
    if (outgrows_memory(p, step))
      return PATHWAYS_TOO_MANY;
    PUSH(p->levels, (graph_level){.first_row = p->levels.at[step + 1].first_row + p->rows.count,
                                  .first_echo = p->echoes.count});
    if (!sonde_rehearse_step(p, step, KEEP_ALL, sketch) || !close_rows(p, step, threshold))
      return PATHWAYS_NO_MEMORY;
    if (p->nodes.count > next_look) {
      next_look = p->nodes.count + 30000;
      if (!sonde_task_goes_on(p->task))
        return PATHWAYS_CANCELLED;
    }
  }
  return PATHWAYS_DONE;
}

void sonde_release_pathways(pathways* p) {
  void* const arrays[] = {p->levels.at,     p->nodes.at,        p->windings.at,   p->echoes.at,
                          p->live.at,       p->rows.at,         p->powers.at,     p->scores.at,
                          p->worth.at,      p->next_worth.at,   p->slots.at,      p->next_slots.at,
                          p->free_slots.at, p->rows_by_cell.at, p->amplitudes.at, p->states.at};
  FREE_ALL(arrays);
  sonde_release_graph_program(&p->step);
  *p = (pathways){0};
}
