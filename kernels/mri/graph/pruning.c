/* Most of the states that are strong are never heard. Going back through the graph gives each row a
 * score, as if the pathways added up in power. That is only a guess, so the cutoff is found by
 * playing what it leaves. */
#include "core/parallel.h"
#include "mri/graph/pathways.h"

/* The echoes' power that a unit of power in one side of a row leads to. */
static float worth_before(const graph_transfer* t, const float* row, bool is_center, int side) {
  const float plus = row[SIDE_PLUS], minus = row[is_center ? SIDE_PLUS : SIDE_MINUS];
  const float stored = (is_center ? 2.0F : 1.0F) * t->stored * row[SIDE_Z];
  return side == SIDE_PLUS ? t->kept * plus + t->refocused * minus + stored
         : side == SIDE_MINUS
             ? t->kept * minus + t->refocused * plus + stored
             : t->excited * (is_center ? plus : plus + minus) + t->rested * row[SIDE_Z];
}

/* With `by_threshold`, a row's score is the square of the highest threshold that follows it, and a
 * state's worth is above 0 if it is heard without another flip. */
static bool score_level(pathways* p, int64_t number, bool by_threshold) {
  const graph_transfer* transfer =
      by_threshold ? &(const graph_transfer){.kept = 1.0F} : &p->levels.at[number].transfer;
  const graph_level* level = &p->levels.at[number];
  const graph_node* nodes = p->nodes.at + SIDES * level->first_row;
  const int64_t count = SIDES * rows_in_level(p, number);
  SWAP(p->worth, p->next_worth);
  if (!RESERVE(p->worth, count))
    return false;
  for (int64_t node = 0; node < count; ++node) {
    const int32_t next = nodes[node].next;
    p->worth.at[node] = next < 0 ? 0.0F
                                 : worth_before(transfer, p->next_worth.at + (next - next % SIDES),
                                                next < SIDES, next % SIDES);
  }
  for (int64_t i = level->first_echo; i < level[1].first_echo; ++i)
    p->worth.at[p->echoes.at[i].slot] += p->echoes.at[i].weight * p->echoes.at[i].weight;
  for (int64_t node = 0; node < count; ++node) {
    float* score = &p->scores.at[level->first_row + node / SIDES];
    const float before = node % SIDES ? *score : 0.0F, power = nodes[node].power,
                worth = p->worth.at[node];
    *score = by_threshold ? fmaxf(before, worth > 0.0F ? ON_COURSE_GAIN * power : power)
                          : before + power * worth;
  }
  return true;
}

static bool score_rows(pathways* p, bool by_threshold) {
  bool has_memory = RESERVE(p->scores, p->nodes.count / SIDES);
  for (int64_t level = p->rules->timeline->steps.count; level >= 0 && has_memory; --level)
    has_memory = score_level(p, level, by_threshold);
  p->prunes_echoes = !by_threshold;
  return has_memory;
}

static pathway_outcome rehearse(pathways* p, double cutoff, echo_sketch* sketch) {
  if (!sonde_start_rehearsal(p, sketch))
    return PATHWAYS_NO_MEMORY;
  for (int64_t step = 0; step < p->rules->timeline->steps.count; ++step) {
    if (!sonde_rehearse_step(p, step, cutoff, sketch))
      return PATHWAYS_NO_MEMORY;
    if ((step % 64 == 63 || p->step.rows.count > 1000) && !sonde_task_goes_on(p->task))
      return PATHWAYS_CANCELLED;
  }
  return PATHWAYS_DONE;
}

pathway_outcome sonde_echoes_at_threshold(pathways* p, double threshold, echo_sketch* sketch) {
  return score_rows(p, true) ? rehearse(p, threshold * threshold, sketch) : PATHWAYS_NO_MEMORY;
}

pathway_outcome sonde_prune_pathways(pathways* p, const echo_sketch* whole, double budget,
                                     graph_program* program) {
  const int64_t steps = p->rules->timeline->steps.count;
  if (!score_rows(p, false))
    return PATHWAYS_NO_MEMORY;

  double cutoff = 0.0, decades = -5.0; /* below the budget's square */
  for (int trial = 0; trial < 4; ++trial) {
    const double tried = budget * budget * pow(10.0, decades);
    echo_sketch sketch;
    const pathway_outcome outcome = rehearse(p, tried, &sketch);
    if (outcome != PATHWAYS_DONE)
      return outcome;
    const bool is_close = sonde_sketch_distance(&sketch, whole) <= budget;
    cutoff = is_close ? tried : cutoff;
    decades += (is_close ? 2.0 : -2.0) / (1 << trial);
  }
  bool has_memory = sonde_start_program(p, program);
  for (int64_t step = 0; step < steps && has_memory; ++step)
    has_memory = sonde_compile_step(p, step, cutoff, program);
  return has_memory ? PATHWAYS_DONE : PATHWAYS_NO_MEMORY;
}
