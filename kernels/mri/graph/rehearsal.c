/* Turns the graph's steps into a program, and plays them on the probes. */
#include "core/random.h"
#include "core/vectors.h"
#include "mri/graph/pathways.h"

#include <string.h>

/* ---- Compiling ---- */

static void empty_program(graph_program* program) {
  program->counts.count = program->echoes.count = program->fades.count = program->b.count = 0;
  program->merges.count = program->clears.count = program->rows.count = 0;
}

bool sonde_start_program(pathways* p, graph_program* program) {
  empty_program(program);
  program->slots = 2;
  p->slots.count = p->free_slots.count = 0;
  if (!RESERVE(p->slots, SIDES))
    return false;
  PUSH(p->slots, 0);
  PUSH(p->slots, -1);
  PUSH(p->slots, 1);
  return true;
}

void sonde_release_graph_program(graph_program* program) {
  void* const arrays[] = {program->counts.at, program->echoes.at, program->fades.at, program->b.at,
                          program->merges.at, program->clears.at, program->rows.at};
  FREE_ALL(arrays);
  *program = (graph_program){0};
}

static bool keeps_row(const pathways* p, int64_t level, int64_t row, double cutoff) {
  return cutoff < 0.0 || row == 0 || p->scores.at[p->levels.at[level].first_row + row] > cutoff;
}

static bool keeps_echo(const pathways* p, int64_t step, const graph_echo* heard, double cutoff) {
  const graph_node* node = &p->nodes.at[SIDES * p->levels.at[step].first_row + heard->slot];
  return p->slots.at[heard->slot] >= 0 &&
         (!p->prunes_echoes || node->power * heard->weight * heard->weight > cutoff);
}

static void add_fade(const pathways* p, int64_t step, int64_t node, graph_program* program) {
  const float* winding = p->windings.at + 3 * (SIDES * p->levels.at[step].first_row + node);
  float b[6];
  sonde_diffusion_weights(p->rules->timeline, (double[]){winding[0], winding[1], winding[2]},
                          &p->rules->timeline->steps.at[step].to_center, node % SIDES != SIDE_Z,
                          p->rules->diffusivities, b);
  PUSH(program->fades, p->slots.at[node]);
  for (int part = 0; part < p->rules->diffusivities; ++part)
    PUSH(program->b, b[part]);
}

/* A state keeps its slot in the row that takes it, unless another has come there first. */
static void pass_states_on(pathways* p, int64_t step, double cutoff, graph_program* program) {
  const graph_node* nodes = p->nodes.at + SIDES * p->levels.at[step].first_row;
  for (int64_t node = 0; node < p->slots.count; ++node) {
    const int32_t slot = p->slots.at[node], next = nodes[node].next;
    if (slot < 0)
      continue;
    const bool goes_on = next >= 0 && keeps_row(p, step + 1, next / SIDES, cutoff);
    if (goes_on && p->rules->diffusivities > 0 && node != SIDE_Z)
      add_fade(p, step, node, program);
    if (goes_on && p->next_slots.at[next] < 0) {
      p->next_slots.at[next] = slot;
      continue;
    }
    if (goes_on)
      PUSH(program->merges, (graph_merge){slot, p->next_slots.at[next]});
    PUSH(p->free_slots, slot);
  }
}

static void add_row(pathways* p, int64_t number, graph_program* program) {
  int32_t* slots = p->next_slots.at + SIDES * number;
  graph_row row;
  for (int side = 0; side < SIDES; ++side) {
    const bool is_used = number > 0 || side != SIDE_MINUS;
    if (is_used && slots[side] < 0) {
      slots[side] =
          p->free_slots.count > 0 ? p->free_slots.at[--p->free_slots.count] : program->slots++;
      PUSH(program->clears, slots[side]);
    }
    row.slots[side] = slots[is_used ? side : SIDE_PLUS];
  }
  PUSH(program->rows, row);
}

static graph_counts totals_of(const graph_program* program, graph_counts less) {
  /* Only the differences count, and those fit. */
  return (graph_counts){
      (int32_t)(program->echoes.count - less.echoes), (int32_t)(program->fades.count - less.fades),
      (int32_t)(program->merges.count - less.merges),
      (int32_t)(program->clears.count - less.clears), (int32_t)(program->rows.count - less.rows)};
}

bool sonde_compile_step(pathways* p, int64_t step, double cutoff, graph_program* program) {
  const graph_level* level = &p->levels.at[step];
  const int64_t states = p->slots.count, rows = rows_in_level(p, step + 1);
  const int64_t fades = p->rules->diffusivities > 0 ? states : 0;
  p->next_slots.count = 0;
  if (!RESERVE(p->next_slots, SIDES * rows) || !RESERVE(p->free_slots, states) ||
      !RESERVE(program->counts, 1) ||
      !RESERVE(program->echoes, level[1].first_echo - level->first_echo) ||
      !RESERVE(program->fades, fades) || !RESERVE(program->b, fades * p->rules->diffusivities) ||
      !RESERVE(program->merges, states) || !RESERVE(program->clears, SIDES * rows) ||
      !RESERVE(program->rows, rows))
    return false;
  const graph_counts before = totals_of(program, (graph_counts){0});
  for (int64_t i = level->first_echo; i < level[1].first_echo; ++i)
    if (keeps_echo(p, step, &p->echoes.at[i], cutoff)) {
      PUSH(program->echoes, p->echoes.at[i]);
      program->echoes.at[program->echoes.count - 1].slot = p->slots.at[p->echoes.at[i].slot];
    }
  p->next_slots.count = SIDES * rows;
  memset(p->next_slots.at, 0xff, (size_t)p->next_slots.count * sizeof *p->next_slots.at);
  pass_states_on(p, step, cutoff, program);
  for (int64_t row = 0; row < rows; ++row)
    if (keeps_row(p, step + 1, row, cutoff))
      add_row(p, row, program);
  PUSH(program->counts, totals_of(program, before));
  SWAP(p->slots, p->next_slots);
  return true;
}

/* ---- Playing ---- */

static bool make_room_for_states(pathways* p) {
  graph_probes* probes = &p->probes->probes;
  const int64_t bytes = 2 * (int64_t)p->rules->real_bytes * probes->job.site_count * p->step.slots;
  if (!RESERVE(p->states, bytes - p->states.count))
    return false;
  p->states.count = bytes;
  probes->slots = p->states.at;
  probes->job.program = &p->step;
  return true;
}

bool sonde_start_rehearsal(pathways* p, echo_sketch* sketch) {
  *sketch = (echo_sketch){{0.0}};
  p->states.count = 0;
  if (!sonde_start_program(p, &p->step) || !make_room_for_states(p))
    return false;
  p->rules->prober(&p->probes->probes, PROBES_START, 0, NULL, NULL);
  return true;
}

static void sketch_echo(const pathways* p, const graph_echo* echo, const double* amplitudes,
                        echo_sketch* sketch) {
  const zone_probes* zone = p->probes;
  const bool is_in_half_band =
      p->hears_misses &&
      2.0 * fabs(dot(echo->state.k, p->band->axes[p->band->across])) <= HALF_BAND;
  double weights[MOST_LAYERS];
  for (int layer = 0; layer < zone->layers; ++layer)
    weights[layer] = (is_in_half_band && (zone->first_layer + layer) % 2 == 0 ? -1.0 : 1.0) *
                     zone->weights[layer];
  const double weight = echo->weight / sqrt(zone->columns);
  const uint64_t stream = 2 * (uint64_t)echo->readout + (echo->along_z > 0);
  for (int column = 0; column < zone->columns; ++column) {
    const uint64_t bits = sonde_random_bits(stream, (uint64_t)column);
    double* bucket = sketch->at + 2 * (bits % (SKETCH_NUMBERS / 2));
    for (int part = 0; part < (echo->along_z > 0 ? 1 : 2); ++part) {
      double sum = 0.0;
      for (int64_t layer = 0; layer < zone->layers; ++layer)
        sum += weights[layer] *
               amplitudes[part * zone->probes.job.site_count + layer * zone->columns + column];
      bucket[part] += (bits >> 63 ? weight : -weight) * sum;
    }
  }
}

bool sonde_rehearse_step(pathways* p, int64_t step, double cutoff, echo_sketch* sketch) {
  graph_probes* probes = &p->probes->probes;
  const int64_t numbers = 2 * probes->job.site_count;
  empty_program(&p->step);
  if (!sonde_compile_step(p, step, cutoff, &p->step) || !make_room_for_states(p) ||
      !RESERVE(p->amplitudes, numbers * p->step.echoes.count) ||
      !RESERVE(p->powers, SIDES * p->step.rows.count))
    return false;
  probes->job.amplitudes = p->amplitudes.at;
  p->rules->prober(probes, PROBES_PLAY, step, &p->levels.at[step].transfer,
                   cutoff < 0.0 ? p->powers.at : NULL);
  for (int64_t i = 0; i < p->step.echoes.count; ++i)
    sketch_echo(p, &p->step.echoes.at[i], p->amplitudes.at + i * numbers, sketch);
  return true;
}

double sonde_sketch_distance(const echo_sketch* a, const echo_sketch* b) {
  double square = 0.0;
  for (int i = 0; i < SKETCH_NUMBERS; ++i) {
    const double difference = a->at[i] - (b ? b->at[i] : 0.0);
    square += difference * difference;
  }
  return sqrt(square);
}
