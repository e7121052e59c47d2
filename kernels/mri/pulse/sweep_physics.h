/* The first and second derivatives of the discrete Bloch equation by the RF.
 *
 * A step turns M by the field w: M' = R M. A change dw of the field adds M' x (J dw), where
 *
 *     J v = a v + b v x w + c (w.v) w    and    R v = v + (J v) x w.
 *
 * Exact rotation and Crank-Nicolson differ only in a, b and c. With the adjoint P, the misfit's
 * derivative by w is J' (P x M) after the step. Each quantity is carried with its change along the
 * direction, which gives the Hessian's action in the same sweep. */
#ifndef SONDE_PULSE_SWEEP_PHYSICS_H
#define SONDE_PULSE_SWEEP_PHYSICS_H

#include "core/lane_space.h"
#include "core/lane_turns.h"
#include "mri/pulse/sweep_job.h"

typedef struct dual {
  vector value, change;
} dual;

typedef struct design_spin {
  vector position;
  lane frequency, b1_scale, r1, r2, weight;
  vector initial, target;
} design_spin;

LANE_FUNCTION dual dual_of(vector value, vector change) {
  const dual d = {value, change};
  return d;
}
LANE_FUNCTION dual dual_cross(dual a, dual b) {
  return dual_of(cross(a.value, b.value), plus(cross(a.change, b.value), cross(a.value, b.change)));
}
LANE_FUNCTION dual dual_mix(lane a, dual first, lane b, dual second) {
  return dual_of(plus_scaled(scaled(a, first.value), b, second.value),
                 plus_scaled(scaled(a, first.change), b, second.change));
}
LANE_FUNCTION dual dual_negated(dual d) { return dual_of(negated(d.value), negated(d.change)); }

LANE_FUNCTION design_spin spin_at(const real* rows, int64_t pitch) {
  lane in[SPIN_ROWS];
  LANE_UNROLL
  for (int row = 0; row < SPIN_ROWS; ++row)
    in[row] = lane_load(rows + row * pitch);
  const design_spin s = {vector_of(in[SPIN_POSITION], in[SPIN_POSITION + 1], in[SPIN_POSITION + 2]),
                         in[SPIN_FREQUENCY],
                         in[SPIN_B1_SCALE],
                         in[SPIN_R1],
                         in[SPIN_R2],
                         in[SPIN_WEIGHT],
                         vector_of(in[SPIN_INITIAL], in[SPIN_INITIAL + 1], in[SPIN_INITIAL + 2]),
                         vector_of(in[SPIN_TARGET], in[SPIN_TARGET + 1], in[SPIN_TARGET + 2])};
  return s;
}

LANE_FUNCTION dual field_of(const design_spin* s, const real* step) {
  const lane about_z = s->frequency * step[SWEEP_DURATION] + s->position.x * step[SWEEP_MOMENT] +
                       s->position.y * step[SWEEP_MOMENT + 1] +
                       s->position.z * step[SWEEP_MOMENT + 2];
  return dual_of(vector_of(s->b1_scale * step[SWEEP_RF], s->b1_scale * step[SWEEP_RF + 1], about_z),
                 vector_of(s->b1_scale * step[SWEEP_CHANGE], s->b1_scale * step[SWEEP_CHANGE + 1],
                           lane_splat(0)));
}

/* The adjoint after the last step. */
LANE_FUNCTION dual final_adjoint(const design_spin* s, dual m, lane* misfit) {
  const vector error = minus(m.value, s->target);
  *misfit = REAL(0.5) * s->weight * dot(error, error);
  return dual_of(scaled(s->weight, error), scaled(s->weight, m.change));
}

/* ---- One step's rotation ---- */

typedef struct turn {
  lane a, b, c;
  lane da, db, dc;   /* their derivatives by w.w */
  lane sine, cosine; /* of half the angle; the sine over |w| */
} turn;

LANE_FUNCTION turn exact_turn(vector w) {
  const lane x = REAL(1e-20) + dot(w, w);
  lane angle, inverse, sine;
  turn t;
  lane_sqrt_and_inverse(x, &angle, &inverse);
  lane_sincos_half_turns(angle * REAL(0.5 / SONDE_PI), &sine, &t.cosine);
  t.sine = sine * inverse;
  t.a = (t.sine + t.sine) * t.cosine;
  t.b = (t.sine + t.sine) * t.sine;
  /* The differences lose digits at small angles, but w then makes their terms small too. */
  const lane_mask small = lane_less(x, lane_splat(REAL(BY_PRECISION(1e-2, 1e-5))));
  const lane over_x = inverse * inverse;
  t.c = lane_select(small, REAL(1.0 / 6) - REAL(1.0 / 120) * x, over_x - t.a * over_x);
  t.da = REAL(0.5) * (t.c - t.b);
  t.db = lane_select(small, lane_splat(REAL(-1.0 / 24)), (REAL(0.5) * t.a - t.b) * over_x);
  t.dc = lane_select(small, lane_splat(REAL(-1.0 / 120)),
                     (REAL(0.5) * t.b - REAL(1.5) * t.c) * over_x);
  return t;
}

LANE_FUNCTION turn crank_nicolson_turn(vector w) {
  lane root;
  turn t;
  lane_sqrt_and_inverse(REAL(1) + REAL(0.25) * dot(w, w), &root, &t.cosine);
  t.sine = REAL(0.5) * t.cosine;
  t.a = t.cosine * t.cosine;
  t.b = REAL(0.5) * t.a;
  t.db = REAL(-0.5) * t.b * t.b;
  t.da = t.db + t.db;
  t.c = t.dc = lane_splat(0);
  return t;
}

LANE_FUNCTION turn turn_of(vector w, bool crank_nicolson) {
  return crank_nicolson ? crank_nicolson_turn(w) : exact_turn(w);
}

LANE_FUNCTION rotation rotation_of_turn(const turn* t, vector w) {
  const rotation r = {scaled(t->sine, w), t->cosine};
  return r;
}

/* J v. With the field negated, this gives the transpose. */
LANE_FUNCTION vector averaged(const turn* t, vector w, vector v) {
  return plus_scaled(plus_scaled(scaled(t->a, v), t->b, cross(v, w)), t->c * dot(w, v), w);
}

LANE_FUNCTION dual dual_averaged(const turn* t, dual w, dual v) {
  const lane dx = REAL(2) * (w.value.x * w.change.x + w.value.y * w.change.y);
  const dual across = dual_cross(v, w);
  const lane along = dot(w.value, v.value);
  const lane along_change =
      dot(w.value, v.change) + w.change.x * v.value.x + w.change.y * v.value.y;
  vector change = plus_scaled(scaled(t->a, v.change), t->da * dx, v.value);
  change = plus_scaled(plus_scaled(change, t->b, across.change), t->db * dx, across.value);
  change = plus_scaled(change, t->c * along_change + t->dc * dx * along, w.value);
  return dual_of(averaged(t, w.value, v.value), plus_scaled(change, t->c * along, w.change));
}

/* ---- Without relaxation ----
 *
 * Any stretch of steps is one rotation, so stretches can be swept side by side. The torque P x M
 * turns with the spin, so the backward sweep needs neither P nor M. */

/* Along the direction, the rotated vector v changes by v x twist. */
typedef struct passage {
  rotation whole;
  vector twist;
} passage;

LANE_FUNCTION passage no_passage(void) {
  const passage p = {{zero_vector(), lane_splat(1)}, zero_vector()};
  return p;
}

LANE_FUNCTION passage passage_after_step(passage p, const turn* t, dual w) {
  const passage next = {
      followed_by(p.whole, rotation_of_turn(t, w.value)),
      plus(p.twist, averaged(t, w.value, plus(cross(p.twist, w.value), w.change)))};
  return next;
}

LANE_FUNCTION passage passages_joined(passage first, passage second) {
  const passage both = {followed_by(first.whole, second.whole),
                        plus(rotated(first.twist, second.whole), second.twist)};
  return both;
}

LANE_FUNCTION dual passed(dual v, passage p) {
  const vector value = rotated(v.value, p.whole);
  return dual_of(value, plus(rotated(v.change, p.whole), cross(value, p.twist)));
}

LANE_FUNCTION dual passed_back(dual v, passage p) {
  const rotation back = reversed(p.whole);
  return dual_of(rotated(v.value, back), rotated(minus(v.change, cross(v.value, p.twist)), back));
}

/* After all steps, whose passage is `all`. */
LANE_FUNCTION dual final_torque(const design_spin* s, passage all, lane* misfit) {
  all.whole = normalized(all.whole);
  const dual m = passed(dual_of(s->initial, zero_vector()), all);
  return dual_cross(final_adjoint(s, m, misfit), m);
}

/* Takes the torque back to the step's start, and gives the derivative by the field. */
LANE_FUNCTION dual torque_back(dual* torque, const turn* t, dual w) {
  const dual slope = dual_averaged(t, dual_negated(w), *torque);
  const dual turned = dual_cross(w, slope);
  *torque = dual_of(plus(torque->value, turned.value), plus(torque->change, turned.change));
  return slope;
}

/* ---- With relaxation ---- */

/* Of an exact step: what is left after half its relaxation. It has one half before its rotation
 * and one after. */
typedef struct fading {
  lane transverse, longitudinal;
  lane undo_transverse, undo_longitudinal;
} fading;

LANE_FUNCTION fading fading_over(const design_spin* s, real duration) {
  const lane least = lane_splat(REAL(1e-6));
  fading f;
  f.transverse = lane_exp(REAL(-0.5) * duration * s->r2);
  f.longitudinal = lane_exp(REAL(-0.5) * duration * s->r1);
  f.undo_transverse = lane_reciprocal(lane_max(f.transverse, least));
  f.undo_longitudinal = lane_reciprocal(lane_max(f.longitudinal, least));
  return f;
}

/* The equilibrium is 1 for M, and 0 for the adjoint. */
LANE_FUNCTION dual faded(dual v, lane transverse, lane longitudinal, real equilibrium) {
  return dual_of(
      vector_of(transverse * v.value.x, transverse * v.value.y,
                equilibrium + longitudinal * (v.value.z - equilibrium)),
      vector_of(transverse * v.change.x, transverse * v.change.y, longitudinal * v.change.z));
}

/* Crank-Nicolson's middle n of a step from v: n - (n x w - relaxation)/2 = v. With the field
 * negated it serves the adjoint, and with the duration too it starts from the step's end. */
LANE_FUNCTION dual middle_of(const design_spin* s, dual v, dual w, real duration,
                             real equilibrium) {
  const dual h =
      dual_of(scaled(lane_splat(REAL(0.5)), w.value), scaled(lane_splat(REAL(0.5)), w.change));
  const lane r1 = REAL(0.5) * duration * s->r1, d2 = REAL(1) + REAL(0.5) * duration * s->r2;
  v.value.z += equilibrium * r1;
  const vector n = solve_damped_turn(h.value, REAL(1) + r1, d2, v.value);
  return dual_of(n,
                 solve_damped_turn(h.value, REAL(1) + r1, d2, plus(v.change, cross(n, h.change))));
}

LANE_FUNCTION dual mirrored(dual v, dual middle) {
  return dual_mix(lane_splat(2), middle, lane_splat(-1), v);
}

LANE_FUNCTION passage passage_of_step(const turn* t, dual w) {
  const passage p = {rotation_of_turn(t, w.value), averaged(t, w.value, w.change)};
  return p;
}

LANE_FUNCTION dual relaxing_step(const design_spin* s, const fading* f, const real* step,
                                 bool crank_nicolson, dual m) {
  const dual w = field_of(s, step);
  if (crank_nicolson)
    return mirrored(m, middle_of(s, m, w, step[SWEEP_DURATION], 1));
  const turn t = exact_turn(w.value);
  m = passed(faded(m, f->transverse, f->longitudinal, 1), passage_of_step(&t, w));
  return faded(m, f->transverse, f->longitudinal, 1);
}

/* Takes M and the adjoint back to the step's start, and gives the derivative by the field. `kept`
 * is M there, or NULL. */
LANE_FUNCTION dual relaxing_step_back(const design_spin* s, const fading* f, const real* step,
                                      bool crank_nicolson, const dual* kept, dual* m,
                                      dual* adjoint) {
  const dual w = field_of(s, step), back = dual_negated(w);
  if (crank_nicolson) {
    const lane half = lane_splat(REAL(0.5));
    const dual n =
        kept ? dual_mix(half, *kept, half, *m) : middle_of(s, *m, back, -step[SWEEP_DURATION], 1);
    const dual p = middle_of(s, *adjoint, back, step[SWEEP_DURATION], 0);
    *m = mirrored(*m, n);
    *adjoint = mirrored(*adjoint, p);
    return dual_cross(p, n);
  }
  const turn t = exact_turn(w.value);
  const passage through = passage_of_step(&t, w);
  const dual p = passed_back(faded(*adjoint, f->transverse, f->longitudinal, 0), through);
  const dual n = kept
                     ? faded(*kept, f->transverse, f->longitudinal, 1)
                     : passed_back(faded(*m, f->undo_transverse, f->undo_longitudinal, 1), through);
  *m = kept ? *kept : faded(n, f->undo_transverse, f->undo_longitudinal, 1);
  *adjoint = faded(p, f->transverse, f->longitudinal, 0);
  return dual_averaged(&t, w, dual_cross(p, n));
}

/* What a spin adds to a step's two sums. */
LANE_FUNCTION vector slope_by_rf(const design_spin* s, dual slope, bool second) {
  return scaled(s->b1_scale, second ? slope.change : slope.value);
}

#endif
