/* The equation of state, and the flux through a face. */
#include "mhd.h"

#include <math.h>

static double dot(const double* a, const double* b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
static double lesser(double a, double b) { return a < b ? a : b; }
static double greater(double a, double b) { return a > b ? a : b; }

state to_conserved(const state* primitive, double gamma) {
  const double* w = primitive->q;
  state u = *primitive;
  for (int axis = 0; axis < 3; ++axis)
    u.q[V + axis] *= w[RHO];
  u.q[P] = w[P] / (gamma - 1) + 0.5 * (w[RHO] * dot(w + V, w + V) + dot(w + B, w + B));
  return u;
}

state to_primitive(const state* conserved, double gamma) {
  const double* u = conserved->q;
  state w = *conserved;
  for (int axis = 0; axis < 3; ++axis)
    w.q[V + axis] *= 1 / u[RHO];
  w.q[P] = (gamma - 1) * (u[P] - 0.5 * (dot(u + V, w.q + V) + dot(u + B, u + B)));
  return w;
}

double fast_speed(const state* primitive, int axis, double gamma) {
  const double* w = primitive->q;
  const double sound = gamma * w[P], sum = sound + dot(w + B, w + B);
  const double root = sqrt(greater(sum * sum - 4 * sound * w[B + axis] * w[B + axis], 0));
  return sqrt(0.5 * (sum + root) / w[RHO]);
}

/* A state between two waves of the Riemann fan. A vector's first component is normal to the face.
 */
typedef struct region {
  double rho, v[3], b[3], energy;
  double pressure; /* of gas and field */
} region;

static inline region outer_region(const state* w, int axis, double bn, double gamma) {
  const double* q = w->q;
  const int second = (axis + 1) % 3, third = (axis + 2) % 3;
  region r = {.rho = q[RHO],
              .v = {q[V + axis], q[V + second], q[V + third]},
              .b = {bn, q[B + second], q[B + third]}};
  r.energy = q[P] * (1 / (gamma - 1)) + 0.5 * (r.rho * dot(r.v, r.v) + dot(r.b, r.b));
  r.pressure = q[P] + 0.5 * dot(r.b, r.b);
  return r;
}

/* Behind the fast wave of this speed. */
static inline region behind_fast_wave(region r, double speed, double contact) {
  const double mass = r.rho * (speed - r.v[0]), bn = r.b[0], width = 1 / (speed - contact);
  const double pressure = r.pressure + mass * (contact - r.v[0]);
  const double below = mass * (speed - contact) - bn * bn;
  /* Where the fast and Alfven waves coincide, only the normal components change. */
  const double bend = fabs(below) > 1e-8 * pressure ? (contact - r.v[0]) / below : 0;
  region s = {.rho = mass * width,
              .v = {contact, r.v[1] - bend * bn * r.b[1], r.v[2] - bend * bn * r.b[2]},
              .b = {bn, r.b[1] * (1 + bend * mass), r.b[2] * (1 + bend * mass)},
              .pressure = pressure};
  s.energy = width * ((speed - r.v[0]) * r.energy - r.pressure * r.v[0] + pressure * contact +
                      bn * (dot(r.v, r.b) - dot(s.v, s.b)));
  return s;
}

/* Between the contact and the Alfven wave on its left (side -1) or right (side 1). */
static inline region behind_alfven_wave(region left, region right, int side) {
  const double root_left = sqrt(left.rho), root_right = sqrt(right.rho);
  const double sign = copysign(1, left.b[0]), share = 1 / (root_left + root_right);
  const region outer = side < 0 ? left : right;
  region s = outer;
  for (int t = 1; t < 3; ++t) {
    s.v[t] =
        share * (root_left * left.v[t] + root_right * right.v[t] + sign * (right.b[t] - left.b[t]));
    s.b[t] = share * (root_left * right.b[t] + root_right * left.b[t] +
                      sign * root_left * root_right * (right.v[t] - left.v[t]));
  }
  s.energy +=
      side * sign * (side < 0 ? root_left : root_right) * (dot(outer.v, outer.b) - dot(s.v, s.b));
  return s;
}

static inline region region_at_face(region l, region r, double fastest) {
  const double speed_l = lesser(l.v[0], r.v[0]) - fastest;
  const double speed_r = greater(l.v[0], r.v[0]) + fastest;
  if (speed_l >= 0 || speed_r <= 0)
    return speed_l >= 0 ? l : r;
  const double mass_l = l.rho * (speed_l - l.v[0]), mass_r = r.rho * (speed_r - r.v[0]);
  const double contact =
      (mass_r * r.v[0] - mass_l * l.v[0] - r.pressure + l.pressure) / (mass_r - mass_l);
  const region inner_l = behind_fast_wave(l, speed_l, contact);
  const region inner_r = behind_fast_wave(r, speed_r, contact);
  const region near = contact >= 0 ? inner_l : inner_r;
  if (near.rho * contact * contact >= l.b[0] * l.b[0])
    return near;
  return behind_alfven_wave(inner_l, inner_r, contact >= 0 ? -1 : 1);
}

void face_flux(const state* left, const state* right, int axis, double gamma, double cleaning_speed,
               state* flux) {
  /* The normal field and psi form a linear system of their own. */
  const double jump_b = right->q[B + axis] - left->q[B + axis];
  const double jump_psi = right->q[PSI] - left->q[PSI];
  const double bn = left->q[B + axis] + 0.5 * (jump_b - jump_psi / cleaning_speed);
  const double psi = left->q[PSI] + 0.5 * (jump_psi - jump_b * cleaning_speed);

  const region s =
      region_at_face(outer_region(left, axis, bn, gamma), outer_region(right, axis, bn, gamma),
                     greater(fast_speed(left, axis, gamma), fast_speed(right, axis, gamma)));
  flux->q[RHO] = s.rho * s.v[0];
  flux->q[P] = (s.energy + s.pressure) * s.v[0] - bn * dot(s.v, s.b);
  flux->q[PSI] = cleaning_speed * cleaning_speed * bn;
  for (int t = 0; t < 3; ++t) {
    flux->q[V + (axis + t) % 3] = s.rho * s.v[0] * s.v[t] - bn * s.b[t] + (t == 0 ? s.pressure : 0);
    flux->q[B + (axis + t) % 3] = t == 0 ? psi : s.b[t] * s.v[0] - bn * s.v[t];
  }
}
