#include "mri/graph/pathways.h"

#include "core/parallel.h"
#include "core/vectors.h"

#include <string.h>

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

static double square_of_turns(const pathways* p, const dephasing* winding) {
  double square = 0.0;
  for (int a = 0; a < 3; ++a)
    square += dot(winding->k, p->band->axes[a]) * dot(winding->k, p->band->axes[a]);
  return square;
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
    row->squares[side] += power * (state->variance + square_of_turns(p, &winding));
    nodes[state->node].next = SIDES * number + side;
  }
  return true;
}

/* The mean and the variance of the windings that went into a state, by their shares of its power.
 */
static void mix_windings(const pathways* p, const open_row* row, const graph_transfer* t, int side,
                         live_state* state) {
  const float shares[SIDES][SIDES] = {{t->kept, t->refocused, t->excited},
                                      {t->refocused, t->kept, t->excited},
                                      {t->stored, t->stored, t->rested}};
  dephasing sum = {{0.0}, 0.0};
  double power = 1e-200, square = 0.0;
  for (int from = 0; from < SIDES; ++from) {
    const double share = (double)shares[side][from] + 1e-30;
    sum = dephasing_plus(sum, share, row->windings[from]);
    power += share * row->powers[from];
    square += share * row->squares[from];
  }
  state->winding =
      dephasing_plus((dephasing){{0.0}, 0.0}, (side == SIDE_MINUS ? -1.0 : 1.0) / power, sum);
  state->variance = square / power - square_of_turns(p, &state->winding);
}

static bool can_return(const pathways* p, int64_t step, const open_row* row) {
  const int side = row->powers[SIDE_Z] > 0.0      ? SIDE_Z
                   : row->powers[SIDE_PLUS] > 0.0 ? SIDE_PLUS
                                                  : SIDE_MINUS;
  return sonde_can_return(
      p, step + 1,
      dephasing_plus((dephasing){{0.0}, 0.0}, 1.0 / row->powers[side], row->windings[side]).k);
}

/* Whether a state that is too weak to be followed for its descendants is followed for its own echo.
 * That is much cheaper, as few states are on their way into the band. */
static bool is_worth_hearing(const pathways* p, int64_t step, double power, double least,
                             const dephasing* winding) {
  const double r2 = least_r2_of(p->rules->tissues);
  return sonde_is_on_course(p, step + 1, winding->k,
                            r2 > 0.0 ? 0.5 * log(power / least) / r2 : INFINITY);
}

/* `least` is a power. */
static void close_row(pathways* p, int64_t step, int32_t number, float least) {
  const open_row* row = &p->rows.at[number];
  const float *powers = p->powers.at + (int64_t)SIDES * number,
              least_heard = least / ON_COURSE_GAIN;
  const bool is_strong = number == 0 || powers[0] > least || powers[1] > least || powers[2] > least;
  const bool matters = number == 0 || !is_strong || can_return(p, step, row);
  for (int side = 0; side < SIDES; ++side) {
    live_state state = {.cell = row->cell, .node = SIDES * number + side};
    bool is_followed = is_strong ? matters && powers[side] > 1e-4F * least
                                 : side != SIDE_Z && powers[side] > least_heard;
    if (state.node == SIDE_Z)
      is_followed = true;
    else if (is_followed)
      mix_windings(p, row, &p->levels.at[step].transfer, side, &state);
    if (is_followed && !is_strong)
      is_followed = is_worth_hearing(p, step, powers[side], least_heard, &state.winding);
    if (is_followed)
      PUSH(p->live, state);
    p->has_dropped |= !is_followed && matters && powers[side] > 0.0F;
    PUSH(p->nodes, (graph_node){powers[side], -1});
    for (int axis = 0; p->rules->diffusivities > 0 && axis < 3; ++axis)
      PUSH(p->windings, (float)state.winding.k[axis]);
  }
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
  center->squares[SIDE_MINUS] = center->squares[SIDE_PLUS];
  p->powers.at[SIDE_MINUS] = 0.0F;

  for (int32_t number = 0; number < p->rows.count; ++number)
    close_row(p, step, number, (float)(threshold * threshold));
  return true;
}

/* ---- Tracing ---- */

static bool start_tracing(pathways* p) {
  p->levels.count = p->nodes.count = p->windings.count = p->echoes.count = p->live.count = 0;
  p->has_dropped = false;
  p->misheard = 0.0;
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
  if (!start_tracing(p) || !sonde_chart_course(p) || !sonde_start_rehearsal(p, sketch))
    return PATHWAYS_NO_MEMORY;
  for (int64_t step = 0, next_look = 0; step < t->steps.count; ++step) {
    if (!sonde_hear_step(p, step))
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
                          p->free_slots.at, p->rows_by_cell.at, p->amplitudes.at, p->states.at,
                          p->earshots.at,   p->course.at};
  FREE_ALL(arrays);
  sonde_release_graph_program(&p->step);
  *p = (pathways){0};
}
