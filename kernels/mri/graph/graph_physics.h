/* The states of a site through one step, and what an echo gives to a sample.
 *
 * Around a site, Mx + i My is the sum of F(K) exp(-2 pi i K.u) and Mz that of Z(K) exp(-2 pi i
 * K.u), where u is the way from the site. So the states carry the phase that a spin at the site
 * gets, and free precession multiplies all F by one factor. */
#ifndef SONDE_GRAPH_PHYSICS_H
#define SONDE_GRAPH_PHYSICS_H

#include "core/lane_complex.h"
#include "mri/bloch/pulse_map.h"
#include "mri/graph/graph_job.h"

/* exp(-loss - 2 pi i turns) */
LANE_FUNCTION lane_complex spiral(lane loss, lane turns) {
  lane sine, cosine;
  lane_sincos_turns(turns - lane_round(turns), &sine, &cosine);
  const lane size = lane_exp(-loss);
  const lane_complex p = {size * cosine, -size * sine};
  return p;
}

typedef struct rounded_dephasing {
  real numbers[4];
} rounded_dephasing;

LANE_FUNCTION rounded_dephasing rounded(dephasing d) {
  const rounded_dephasing r = {{(real)d.k[0], (real)d.k[1], (real)d.k[2], (real)d.time}};
  return r;
}

/* ---- Sites ---- */

typedef struct site {
  spin spin;
  lane diffusivity[6];
} site;

/* For the sites from `first` on. Beyond the last, it is repeated. */
#define OVER_SITES(job, first, result, value_of_own)                                               \
  do {                                                                                             \
    real values[LANE_COUNT];                                                                       \
    for (int64_t n = 0, last = (job)->site_count - 1; n < LANE_COUNT; ++n) {                       \
      const graph_site* own = &(job)->sites[(first) + n < last ? (first) + n : last];              \
      values[n] = (real)(value_of_own);                                                            \
    }                                                                                              \
    (result) = lane_load(values);                                                                  \
  } while (0)

LANE_RARE_FUNCTION lane tissue_value(const graph_job* job, int64_t first, int number) {
  lane value;
  OVER_SITES(job, first, value, job->voxels[(int64_t)own->voxel * job->voxel_numbers + number]);
  return value;
}

LANE_RARE_FUNCTION site site_of(const graph_job* job, int64_t first, int layer) {
  lane in[IN_COUNT];
  for (int input = 0; input < IN_COUNT; ++input)
    in[input] = tissue_value(job, first, input);
  for (int axis = 0; axis < 3; ++axis)
    OVER_SITES(job, first, in[IN_POSITION + axis],
               own->position[axis] + layer * job->layer_step[axis]);
  site s;
  spin_load(&s.spin, in, lane_is_finite(in[IN_DENSITY]));
  for (int part = 0; part < 6; ++part)
    s.diffusivity[part] = tissue_value(job, first, VOXEL_DIFFUSIVITY + part);
  return s;
}

/* How much a layer counts in its site's echoes. */
LANE_FUNCTION lane layer_weight(const graph_job* job, int64_t first, int layer) {
  lane weight;
  OVER_SITES(job, first, weight, layer < own->layers ? job->layer_weights[layer] : 0.0);
  return weight;
}

LANE_FUNCTION affine_map solved_pulse(const graph_job* job, const graph_sequence* sequence,
                                      int64_t first, spin s, int kind) {
  const graph_pulse pulse = sequence->pulses.at[kind];
  shim_frame frame = {s.b1_scale, lane_splat(0)};
  if (pulse.shim >= 0)
    spin_change_shim(&s, &frame, tissue_value(job, first, VOXEL_MAPS + 2 * pulse.shim),
                     tissue_value(job, first, VOXEL_MAPS + 2 * pulse.shim + 1));
  const affine_map map = map_of_pulse(s, sequence->solutions.runs + pulse.first_run,
                                      (const real*)sequence->solutions.steps);
  lane sine, cosine;
  lane_sincos_turns(frame.turns, &sine, &cosine);
  return pulse.shim >= 0 ? phase_shifted(map, cosine, sine) : map;
}

LANE_FUNCTION lane diffusion_loss(const site* s, const float* b, int diffusivities) {
  lane loss = (real)b[0] * s->diffusivity[0];
  if (diffusivities > 1) {
    LANE_UNROLL
    for (int part = 1; part < 6; ++part)
      loss += (real)b[part] * s->diffusivity[part];
  }
  return lane_max(loss, lane_splat(0)); /* a measured tensor may have a negative eigenvalue */
}

LANE_FUNCTION lane_complex free_evolution(const spin* s, lane loss, dephasing free) {
  const rounded_dephasing d = rounded(free);
  return spiral(loss + d.numbers[STEP_DURATION] * s->r2,
                plus_precession(lane_splat(0), s->position, s->frequency, d.numbers));
}

/* ---- A step ---- */

/* Free precession and the pulse, whose own map is `pulse` unless the step has none. */
LANE_FUNCTION affine_map map_of_step(const spin* s, const graph_step* step,
                                     const affine_map* pulse) {
  const lane zero = lane_splat(0), one = lane_splat(1);
  affine_map map = {vector_of(one, zero, zero), vector_of(zero, one, zero),
                    vector_of(zero, zero, one), zero_vector()};
  if (step->kind >= 0)
    map =
        phase_shifted(*pulse, lane_splat((real)step->phasor[0]), lane_splat((real)step->phasor[1]));
  const lane_complex precession = free_evolution(s, zero, step->free);
  const lane recovered = decay_over(s, (real)step->free.time).longitudinal;
  map = after_phasor(map, precession.re, precession.im);
  map.offset = plus_scaled(map.offset, recovered, map.z);
  map.z = plus_scaled(map.z, -recovered, map.z);
  return map;
}

/* A site's slots lie `stride` apart. */
typedef struct states {
  lane_complex* first;
  int stride;
} states;

LANE_FUNCTION lane_complex* state_in(states all, int32_t slot) {
  return all.first + slot * all.stride;
}

LANE_FUNCTION void start_states(states all, const spin* s) {
  const lane_complex transverse = {s->m.x, s->m.y}, longitudinal = {s->m.z, lane_splat(0)};
  *state_in(all, 0) = transverse;
  *state_in(all, 1) = longitudinal;
}

/* A place in a program. */
typedef struct cursor {
  const graph_echo* echo;
  const int32_t *fade, *clear;
  const float* b;
  const graph_merge* merge;
  const graph_row* row;
} cursor;

LANE_FUNCTION cursor start_of(const graph_program* p) {
  const cursor c = {p->echoes.at, p->fades.at, p->clears.at, p->b.at, p->merges.at, p->rows.at};
  return c;
}

/* At its readout's first sample. */
LANE_FUNCTION lane_complex echo_amplitude(const site* s, const graph_sequence* sequence,
                                          const graph_echo* echo, int diffusivities, states all) {
  return complex_product(*state_in(all, echo->slot),
                         free_evolution(&s->spin, diffusion_loss(s, echo->b, diffusivities),
                                        sequence->readouts.at[echo->readout].lead));
}

/* The Fourier coefficients of Mx and My at K are (F(K) + F*(-K))/2 and (F(K) - F*(-K))/2i. The map
 * is real, so it acts on their real and imaginary parts in turn. `half` has the halves in it. */
LANE_FUNCTION void mix_row(const affine_map* half, lane_complex row[SIDES]) {
  const lane_complex p = row[SIDE_PLUS], n = row[SIDE_MINUS], z = row[SIDE_Z];
  const vector re = linear_part(half, vector_of(p.re + n.re, p.im + n.im, z.re));
  const vector im = linear_part(half, vector_of(p.im - n.im, n.re - p.re, z.im));
  row[SIDE_PLUS].re = re.x - im.y;
  row[SIDE_PLUS].im = re.y + im.x;
  row[SIDE_MINUS].re = re.x + im.y;
  row[SIDE_MINUS].im = re.y - im.x;
  row[SIDE_Z].re = re.z;
  row[SIDE_Z].im = im.z;
}

/* A GPU thread loads several rows before it stores any, so that their waits overlap. */
enum {
  ROWS_AT_ONCE = LANE_COUNT == 1 ? 4 : 1
};

LANE_FUNCTION void mix_center(const affine_map* map, const graph_row* row, states all) {
  lane_complex *transverse = state_in(all, row->slots[SIDE_PLUS]),
               *longitudinal = state_in(all, row->slots[SIDE_Z]);
  const vector m = plus(
      map->offset, linear_part(map, vector_of(transverse->re, transverse->im, longitudinal->re)));
  transverse->re = m.x;
  transverse->im = m.y;
  longitudinal->re = m.z;
}

/* Any rows but the first. After each ROWS_AT_ONCE it goes on by `jump`, so that several threads can
 * share them. */
LANE_FUNCTION void mix_rows(affine_map map, const graph_row* rows, int first, int end, int jump,
                            states all) {
  map.x = scaled(lane_splat(REAL(0.5)), map.x);
  map.y = scaled(lane_splat(REAL(0.5)), map.y);
  for (; first < end; first += jump) {
    lane_complex *places[ROWS_AT_ONCE][SIDES], values[ROWS_AT_ONCE][SIDES];
    LANE_UNROLL
    for (int n = 0; n < ROWS_AT_ONCE * SIDES; ++n) {
      const int row = first + n / SIDES < end ? first + n / SIDES : end - 1;
      places[n / SIDES][n % SIDES] = state_in(all, rows[row].slots[n % SIDES]);
      values[n / SIDES][n % SIDES] = *places[n / SIDES][n % SIDES];
    }
    LANE_UNROLL
    for (int n = 0; n < ROWS_AT_ONCE; ++n)
      mix_row(&map, values[n]);
    LANE_UNROLL
    for (int n = 0; n < ROWS_AT_ONCE * SIDES; ++n)
      *places[n / SIDES][n % SIDES] = values[n / SIDES][n % SIDES];
  }
}

/* What comes between a step's echoes and its rows. */
LANE_FUNCTION void gather_states(const site* s, const graph_counts* counts, int diffusivities,
                                 cursor* at, states all) {
  for (int n = counts->fades; n > 0; --n, at->b += diffusivities) {
    lane_complex* state = state_in(all, *at->fade++);
    const lane left = lane_exp(-diffusion_loss(s, at->b, diffusivities));
    state->re *= left;
    state->im *= left;
  }
  for (int n = counts->merges; n > 0; --n, ++at->merge) {
    state_in(all, at->merge->into)->re += state_in(all, at->merge->from)->re;
    state_in(all, at->merge->into)->im += state_in(all, at->merge->from)->im;
  }
  const lane_complex nothing = {lane_splat(0), lane_splat(0)};
  for (int n = counts->clears; n > 0; --n)
    *state_in(all, *at->clear++) = nothing;
}

/* ---- Emitters ---- */

typedef struct source {
  vector position, from_site;
  lane frequency, r2;
  lane r2_prime; /* 1/T2* - 1/T2 */
} source;

enum {
  SOURCE_NUMBERS = 9
};

/* `in` has the position, the site's position, the off-resonance, T2 and T2*. */
LANE_FUNCTION source source_of(const lane in[SOURCE_NUMBERS]) {
  const vector position = vector_of(in[0], in[1], in[2]);
  const lane r2 = relaxation_rate(in[7]);
  const source s = {position, minus(position, vector_of(in[3], in[4], in[5])), in[6] / REAL(1000),
                    r2, lane_max(relaxation_rate(in[8]) - r2, lane_splat(0))};
  return s;
}

GRAPH_FUNCTION double source_number(const graph_job* job, const graph_emitter* e, int number) {
  const int in_voxel = number == 6 ? IN_OFF_RESONANCE : number == 7 ? IN_T2 : VOXEL_T2_STAR;
  return number < 3   ? e->position[number]
         : number < 6 ? job->sites[e->site].position[number - 3]
                      : job->voxels[(int64_t)e->voxel * job->voxel_numbers + in_voxel];
}

/* The real part of a coil's sensitivity is part 2 coil. With the emitter's density and weight. */
GRAPH_FUNCTION double source_sensitivity(const graph_job* job, const graph_emitter* e, int part) {
  return e->weight *
         job->voxels[(int64_t)e->voxel * job->voxel_numbers + VOXEL_MAPS + 2 * job->shims + part];
}

/* The turns that a state has at the emitter, beyond those at its site. */
LANE_FUNCTION lane turns_from_site(const source* s, const rounded_dephasing* state) {
  return plus_precession(lane_splat(0), s->from_site, lane_splat(0), state->numbers);
}

/* What a sample hears of an echo's amplitude. The frequencies in a voxel have a Lorentzian spread.
 */
LANE_FUNCTION lane loss_at_sample(const source* s, const rounded_dephasing* state,
                                  const rounded_dephasing* offset) {
  const real time = offset->numbers[STEP_DURATION], dephased = state->numbers[STEP_DURATION] + time;
  return time * s->r2 + (dephased < 0 ? -dephased : dephased) * s->r2_prime;
}
LANE_FUNCTION lane_complex heard_at_sample(const source* s, lane turns,
                                           const rounded_dephasing* state,
                                           const rounded_dephasing* offset) {
  return spiral(loss_at_sample(s, state, offset),
                plus_precession(turns, s->position, s->frequency, offset->numbers));
}

#endif
