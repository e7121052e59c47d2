/* The Bloch equation over one step of constant field. A step's field is its rotation vector w, in
 * turns: without relaxation, M changes by 2 pi M x w. What one spin does never depends on the
 * spins that share its lane, so results do not depend on how the spins are partitioned. */
#ifndef SONDE_BLOCH_PHYSICS_H
#define SONDE_BLOCH_PHYSICS_H

#include "core/lane_space.h"
#include "core/lane_turns.h"
#include "mri/bloch/bloch_job.h"

typedef struct spin {
  vector position;
  lane frequency; /* turns/ms */
  lane b1_scale;
  lane r1, r2;  /* 1/ms */
  lane density; /* the magnetisation is kept divided by this */
  vector m;
} spin;

/* ---- A spin's start and end ---- */

LANE_FUNCTION lane relaxation_rate(lane time) {
  const lane zero = lane_splat(0), shortest = lane_splat(REAL(1e-12));
  const lane longest = lane_splat(REAL(1e30));
  return lane_select(lane_and(lane_greater(time, zero), lane_less(time, longest)),
                     REAL(1) / lane_max(time, shortest), zero);
}

/* A spin that cannot be computed, or is not there, becomes a harmless one of no density. `usable`
 * is false where something else about it is wrong. Gives the spins that are valid. */
LANE_FUNCTION lane_mask spin_load(spin* s, const lane in[IN_COUNT], lane_mask usable) {
  const lane zero = lane_splat(0);
  LANE_UNROLL
  for (int i = 0; i < IN_COUNT; ++i)
    usable = lane_and(usable, i == IN_T1 || i == IN_T2 ? lane_greater_equal(in[i], zero)
                                                       : lane_is_finite(in[i]));
  lane value[IN_COUNT];
  LANE_UNROLL
  for (int i = 0; i < IN_COUNT; ++i)
    value[i] = lane_select(usable, in[i], zero);
  s->position = vector_of(value[IN_POSITION], value[IN_POSITION + 1], value[IN_POSITION + 2]);
  s->frequency = value[IN_OFF_RESONANCE] / REAL(1000);
  s->b1_scale = value[IN_B1_SCALE];
  s->r1 = relaxation_rate(value[IN_T1]);
  s->r2 = relaxation_rate(value[IN_T2]);
  s->density = value[IN_DENSITY];
  s->m = vector_of(value[IN_INITIAL], value[IN_INITIAL + 1], value[IN_INITIAL + 2]);
  return lane_or(usable, lane_equal(in[IN_DENSITY], zero));
}

LANE_FUNCTION lane_mask spin_is_finite(const spin* s) { return lane_is_finite(dot(s->m, s->m)); }

/* Gives the spins that are still valid. */
LANE_FUNCTION lane_mask spin_store(const spin* s, lane_mask valid, lane out[OUT_COUNT]) {
  const lane transverse = lane_sqrt(s->m.x * s->m.x + s->m.y * s->m.y);
  const vector m = scaled(s->density, s->m);
  const lane values[OUT_VALID] = {m.x, m.y, m.z, lane_abs(s->density) * transverse,
                                  lane_atan2(m.y + REAL(0), m.x + REAL(0)) * REAL(180 / SONDE_PI)};
  valid = lane_and(valid, spin_is_finite(s));
  LANE_UNROLL
  for (int i = 0; i < OUT_VALID; ++i)
    out[i] = lane_select(valid, values[i], lane_splat(REAL(NAN)));
  out[OUT_VALID] = lane_select(valid, lane_splat(1), lane_splat(0));
  return valid;
}

/* ---- The field ---- */

/* Adds the turns of a step's first four numbers: its moment and its duration. */
LANE_FUNCTION lane plus_precession(lane turns, vector position, lane frequency, const real* step) {
  return turns + frequency * step[STEP_DURATION] + position.x * step[STEP_MOMENT] +
         position.y * step[STEP_MOMENT + 1] + position.z * step[STEP_MOMENT + 2];
}

LANE_FUNCTION lane turns_about_z(vector position, lane frequency, const real* step) {
  return plus_precession(lane_splat(step[STEP_FRAME]), position, frequency, step);
}

LANE_FUNCTION vector field_of(const spin* s, const real* step) {
  return vector_of(s->b1_scale * step[STEP_RF], s->b1_scale * step[STEP_RF + 1],
                   turns_about_z(s->position, s->frequency, step));
}

/* ---- Relaxation alone ---- */

/* The share that is lost, which keeps its digits when it is small. */
typedef struct decay {
  lane transverse, longitudinal;
} decay;

LANE_FUNCTION decay decay_over(const spin* s, real duration) {
  const decay lost = {-lane_expm1(-duration * s->r2), -lane_expm1(-duration * s->r1)};
  return lost;
}

LANE_FUNCTION vector relaxed(vector m, decay lost) {
  return vector_of(m.x - lost.transverse * m.x, m.y - lost.transverse * m.y,
                   m.z + lost.longitudinal * (REAL(1) - m.z));
}

LANE_FUNCTION lane_mask spin_relaxes(const spin* s) {
  return lane_greater(s->r1 + s->r2, lane_splat(0));
}

/* ---- Free precession ---- */

/* Multiplies x + i y by exp(-2 pi i turns). */
LANE_FUNCTION void precess(lane turns, lane* x, lane* y) {
  lane sine, versine;
  lane_sinvers_turns(turns, &sine, &versine);
  const lane old_x = *x, old_y = *y;
  *x = old_x + (sine * old_y - versine * old_x);
  *y = old_y - (sine * old_x + versine * old_y);
}

LANE_FUNCTION void spin_precess(spin* s, const real* step) {
  precess(turns_about_z(s->position, s->frequency, step), &s->m.x, &s->m.y);
  s->m = relaxed(s->m, decay_over(s, step[STEP_DURATION]));
}

/* Under a complex transmit map, a spin is kept in a frame in which the map is real. */
typedef struct shim_frame {
  lane b1_scale; /* the spin's own */
  lane turns;
} shim_frame;

/* A step of BLOCH_SHIM, to the map re + i im. For none, that is 1. */
LANE_RARE_FUNCTION void spin_change_shim(spin* s, shim_frame* frame, lane re, lane im) {
  const lane turns = lane_atan2(im, re) * REAL(0.5 / SONDE_PI);
  precess(turns - frame->turns, &s->m.x, &s->m.y);
  frame->turns = turns;
  s->b1_scale = frame->b1_scale * lane_sqrt(re * re + im * im);
}

/* What a spin gives to the signal, as long as no RF plays. */
typedef struct emitter {
  vector position;
  lane frequency, r2;
  lane x, y;
} emitter;

LANE_FUNCTION emitter emitter_of(const spin* s) {
  const lane_mask finite = spin_is_finite(s);
  const lane zero = lane_splat(0);
  const emitter e = {s->position, s->frequency, s->r2,
                     lane_select(finite, s->density * s->m.x, zero),
                     lane_select(finite, s->density * s->m.y, zero)};
  return e;
}

/* A sample is the emitter's x + i y times the first of these, precessed by the second. */
LANE_FUNCTION lane emitter_fading(const emitter* e, const real* step) {
  return lane_exp(-step[STEP_DURATION] * e->r2);
}
LANE_FUNCTION lane emitter_turns(const emitter* e, const real* step) {
  return turns_about_z(e->position, e->frequency, step);
}

/* ---- Rotation ---- */

typedef struct angle {
  lane turns, inverse;
} angle;

LANE_FUNCTION angle angle_of(vector w) {
  const lane square = REAL(BY_PRECISION(1e-30, 1e-200)) + w.x * w.x + w.y * w.y + w.z * w.z;
  angle a;
  lane_sqrt_and_inverse(square, &a.turns, &a.inverse);
  return a;
}

LANE_FUNCTION rotation rotation_of(vector w, angle a) {
  lane sine;
  rotation r;
  lane_sincos_half_turns(a.turns, &sine, &r.cosine);
  r.axis = scaled(sine * a.inverse, w);
  return r;
}

LANE_FUNCTION rotation rotation_by(vector w) { return rotation_of(w, angle_of(w)); }

/* Under a steady gradient, only the RF's small part of the squared angle changes from step to step.
 * The cosine of half the angle, and its sine over the angle, are then short series in that part. */
typedef struct steady_field {
  lane cosine[3], sine[3];
  lane turns, b1_scale;
} steady_field;

LANE_FUNCTION steady_field steady_field_of(const spin* s, const real* step) {
  const real pi = REAL(SONDE_PI), cube = pi * pi * pi;
  const lane turns = turns_about_z(s->position, s->frequency, step);
  const lane size = lane_max(lane_abs(turns), lane_splat(REAL(1e-12))), x = size * size;
  lane sine, cosine;
  lane_sincos_half_turns(size, &sine, &cosine);
  sine = sine / size;
  /* The first two derivatives of the sine by x. Near 0, their differences would lose all digits. */
  const lane_mask small = lane_less(x, lane_splat(REAL(BY_PRECISION(0.04, 0.004))));
  const lane a = pi * pi * x;
  const lane first =
      lane_select(small,
                  cube * (REAL(-1.0 / 6) +
                          a * (REAL(1.0 / 60) + a * (REAL(-1.0 / 1680) + a * REAL(1.0 / 90720)))),
                  (pi * cosine - sine) / (x + x));
  const lane second = lane_select(
      small, cube * pi * pi * (REAL(1.0 / 60) + a * (REAL(-1.0 / 840) + a * REAL(1.0 / 30240))),
      (REAL(-0.5) * pi * pi * sine - REAL(3) * first) / (x + x));
  const lane q = s->b1_scale * s->b1_scale;
  const steady_field f = {{cosine, REAL(-0.5) * pi * sine * q, REAL(-0.25) * pi * first * q * q},
                          {sine, first * q, REAL(0.5) * second * q * q},
                          turns,
                          s->b1_scale};
  return f;
}

LANE_FUNCTION rotation steady_rotation(const steady_field* f, const real* step) {
  const real q = step[STEP_RF_SQUARE];
  const lane sine = f->sine[0] + q * (f->sine[1] + q * f->sine[2]), across = sine * f->b1_scale;
  const rotation r = {
      vector_of(across * step[STEP_RF], across * step[STEP_RF + 1], sine * f->turns),
      f->cosine[0] + q * (f->cosine[1] + q * f->cosine[2])};
  return r;
}

/* ---- Rotation and relaxation at once ---- */

/* The equation over a step, or a part of it: dM = M x w - (r2 Mx, r2 My, r1 (Mz - equilibrium)),
 * with w in radians. */
typedef struct generator {
  vector w;
  lane r1, r2;
} generator;

LANE_FUNCTION generator generator_of(const spin* s, const real* step, lane part) {
  const generator g = {scaled(REAL(2 * SONDE_PI) * part, field_of(s, step)),
                       part * step[STEP_DURATION] * s->r1, part * step[STEP_DURATION] * s->r2};
  return g;
}

LANE_FUNCTION vector rate_of_change(const generator* g, vector m, real equilibrium) {
  const vector turn = cross(m, g->w);
  return vector_of(turn.x - g->r2 * m.x, turn.y - g->r2 * m.y,
                   turn.z + g->r1 * (equilibrium - m.z));
}

/* The change of m, by the exponential's series. The generator's size is at most 1. */
LANE_FUNCTION vector series_change(const generator* g, vector m, real equilibrium) {
  const vector first = rate_of_change(g, m, equilibrium);
  vector sum = first;
  LANE_UNROLL
  for (int term = BY_PRECISION(10, 17); term > 1; --term)
    sum = plus_scaled(first, lane_splat(REAL(1.0 / term)), rate_of_change(g, sum, 0));
  return sum;
}

/* Gives x m.x + y m.y + z m.z + offset. In this file, that is the change of m. */
typedef struct affine_map {
  vector x, y, z, offset;
} affine_map;

LANE_FUNCTION vector linear_part(const affine_map* a, vector m) {
  return plus_scaled(plus_scaled(scaled(m.x, a->x), m.y, a->y), m.z, a->z);
}

/* A column of the change over twice the time: (1 + A)^2 - 1 = 2 A + A^2. */
LANE_FUNCTION vector doubled(const affine_map* a, vector column, lane_mask wanted) {
  return vector_select(wanted, plus_scaled(linear_part(a, column), lane_splat(2), column), column);
}

/* Exact for any step: a long one is halved until the series holds, and then doubled back. */
LANE_RARE_FUNCTION vector evolved(const spin* s, const real* step) {
  const lane zero = lane_splat(0), one = lane_splat(1);
  generator g = generator_of(s, step, one);
  const lane size = lane_sqrt(dot(g.w, g.w)) + lane_max(g.r1, g.r2);
  const lane_mask is_short = lane_less_equal(size, one);
  const vector direct = plus_scaled(s->m, one, series_change(&g, s->m, 1));
  if (lane_all(is_short))
    return direct;

  lane part = one;
  lane_mask too_long = lane_and(lane_greater(size, one), lane_is_finite(size));
  for (; lane_any(too_long); too_long = lane_and(too_long, lane_greater(size * part, one)))
    part = lane_select(too_long, REAL(0.5) * part, part);
  g = generator_of(s, step, part);
  affine_map a = {series_change(&g, vector_of(one, zero, zero), 0),
                  series_change(&g, vector_of(zero, one, zero), 0),
                  series_change(&g, vector_of(zero, zero, one), 0),
                  series_change(&g, vector_of(zero, zero, zero), 1)};
  for (; lane_any(too_long = lane_less(part, one)); part = part + part) {
    const affine_map twice = {doubled(&a, a.x, too_long), doubled(&a, a.y, too_long),
                              doubled(&a, a.z, too_long), doubled(&a, a.offset, too_long)};
    a = twice;
  }
  const vector change = plus_scaled(a.offset, one, linear_part(&a, s->m));
  return vector_select(is_short, direct, plus_scaled(s->m, one, change));
}

/* Half the relaxation, the rotation and the other half err by about the step's relaxation times
 * its flip, over 12. On a scanner's raster that is below what single precision resolves. Gives
 * the spins that need evolved() in this run, whose steps have this duration. */
LANE_FUNCTION lane_mask spin_needs_series(const spin* s, const bloch_run* run, real duration) {
  const real flip = (real)run->largest_flip;
  const real most_scale =
      run->action == BLOCH_STEADY_DRIVE ? REAL(BLOCH_STEADY_B1_SCALE) : REAL(INFINITY);
  const lane error = lane_max(s->r1, s->r2) * duration *
                     (REAL(1) + REAL(8 * SONDE_PI) * flip * lane_abs(s->b1_scale));
  return lane_or(lane_greater(error, lane_splat(REAL(BY_PRECISION(2e-4, 1e-9)))),
                 lane_greater(lane_abs(s->b1_scale), lane_splat(most_scale)));
}

LANE_FUNCTION vector rotated_and_relaxed(vector m, rotation r, decay half_step) {
  return relaxed(rotated(relaxed(m, half_step), r), half_step);
}

/* ---- Crank-Nicolson ---- */

/* The step's middle is m + d, where (1 - G/2) d is half the rate of change at m. */
LANE_FUNCTION void spin_crank_nicolson(spin* s, const real* step) {
  const generator half = generator_of(s, step, lane_splat(REAL(0.5)));
  const vector d = solve_damped_turn(half.w, REAL(1) + half.r1, REAL(1) + half.r2,
                                     rate_of_change(&half, s->m, 1));
  s->m = plus_scaled(s->m, lane_splat(2), d);
}

/* ---- Motion ---- */

/* Of a spin that cannot be computed, it is 0. */
LANE_FUNCTION vector velocity_of(const lane in[IN_COUNT]) {
  const vector v = vector_of(in[IN_VELOCITY], in[IN_VELOCITY + 1], in[IN_VELOCITY + 2]);
  return vector_select(lane_is_finite(v.x + v.y + v.z), v, zero_vector());
}

/* Over one step, the way that a spin has come since the start acts as a frequency. */
LANE_FUNCTION lane drift_of(vector velocity, const real* step) {
  return velocity.x * step[STEP_DRIFT] + velocity.y * step[STEP_DRIFT + 1] +
         velocity.z * step[STEP_DRIFT + 2];
}

/* A step of any action but sampling. */
LANE_RARE_FUNCTION vector stepped_in_motion(spin s, vector velocity, bloch_action action,
                                            const real* step) {
  s.frequency += drift_of(velocity, step);
  if (action == BLOCH_PRECESS)
    spin_precess(&s, step);
  else if (action == BLOCH_CRANK_NICOLSON)
    spin_crank_nicolson(&s, step);
  else if (lane_any(spin_relaxes(&s)))
    s.m = evolved(&s, step);
  else
    s.m = rotated(s.m, rotation_by(field_of(&s, step)));
  return s.m;
}

#endif
