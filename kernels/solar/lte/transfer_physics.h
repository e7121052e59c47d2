/* Polarised transfer through a list of points, from the back: dI/ds = -K (I - B e).
 *
 * Each step is linear DELO (Rees, Murphy and Durrant, "Stokes profile analysis and vector magnetic
 * fields. II"). With R = K / K11 - 1, from the far point 0 to the near point 1:
 *
 *     (1 + p R1) I1 = E I0 + q (B0 e - R0 (I0 - B0 e)) + p B1 (1 + R1) e
 *
 * It is exact where K is constant and B is linear in the optical depth. As in stokes_physics.h, K
 * is built in the field's own frame, so the Stokes vector is turned from each point's to the next.
 *
 * What does not depend on the wavelength is prepared for a run of points at once, with one point a
 * lane. Then each lane takes one wavelength through the run. */
#ifndef SONDE_LTE_TRANSFER_PHYSICS_H
#define SONDE_LTE_TRANSFER_PHYSICS_H

#include "solar/continuum/step_physics.h"
#include "solar/lte/atoms.h"
#include "solar/lte/wing_physics.h"
#include "solar/stokes/stokes_physics.h"

/* The points of a run: a multiple of the lane count. A driver may choose its own. */
#ifndef LTE_RUN
#define LTE_RUN 32
#endif

/* A run is an array [value][LTE_RUN], with the deepest point first. */
enum {
  POINT_DISTANCE,
  POINT_EXTINCTION,
  POINT_SOURCE,
  POINT_VELOCITY,
  POINT_FIELD,
  POINT_SINE_SQUARED,
  POINT_COSINE,
  POINT_TURN_SINE, /* of twice the azimuth */
  POINT_TURN_COSINE,
  POINT_LINES,
  /* Then for each line: */
  LINE_OPACITY = 0, /* a quarter of it, over the continuum's */
  LINE_PER_WIDTH,
  LINE_EVEN,
  LINE_ODD = LINE_EVEN + FADDEEVA_DEGREE,
  LINE_NORM = LINE_ODD + FADDEEVA_DEGREE,
  LINE_WINGS = LINE_NORM + FADDEEVA_DEGREE + 1,
  LINE_VALUES = LINE_WINGS + WING_VALUES
};

#define RUN_VALUES(lines) (POINT_LINES + LINE_VALUES * (lines))
#define IN_RUN(run, value) ((run) + (ptrdiff_t)LTE_RUN * (value))

/* The gas at the lanes' points, as a line sees it. */
typedef struct line_gas {
  lane temperature, log_temperature;
  lane turbulence_squared; /* (km/s)^2 */
  lane log_hydrogen;
  lane log_absorbers; /* of the line's species, over the continuum's extinction */
} line_gas;

typedef struct line_broadening {
  lane per_speed;  /* 1 over the Doppler speed in km/s */
  lane collisions; /* their part of the damping */
} line_broadening;

/* `run` points at the lanes' place in it, and holds their field. */
LANE_FUNCTION void store_profile(const lte_lines* lines, int line, lane per_speed, lane opacity,
                                 lane damping, real* run) {
  real* values = IN_RUN(run, RUN_VALUES(line));
  lane wings[WING_VALUES];
  prepare_wings(&lines->moments[line], lane_load(IN_RUN(run, POINT_FIELD)) * per_speed, damping,
                wings);
  LANE_UNROLL
  for (int k = 0; k < WING_VALUES; ++k)
    lane_store(IN_RUN(values, LINE_WINGS + k), wings[k]);
  lane_store(IN_RUN(values, LINE_PER_WIDTH), per_speed / lines->model.lines.doppler[line]);
  faddeeva profile;
  faddeeva_prepare(damping, &profile);
  lane_store(IN_RUN(values, LINE_OPACITY), REAL(0.25) * opacity);
  LANE_UNROLL
  for (int k = 0; k < FADDEEVA_DEGREE; ++k) {
    lane_store(IN_RUN(values, LINE_EVEN + k), profile.even[k]);
    lane_store(IN_RUN(values, LINE_ODD + k), profile.odd[k]);
  }
  LANE_UNROLL
  for (int k = 0; k <= FADDEEVA_DEGREE; ++k)
    lane_store(IN_RUN(values, LINE_NORM + k), profile.norm[k]);
}

LANE_FUNCTION line_broadening store_line(const lte_lines* lines, int line, const line_gas* gas,
                                         real* run) {
  const line_terms* terms = &lines->terms[line];
  const lane per_speed = REAL(1) / lane_sqrt(terms->speed_squared_per_kelvin * gas->temperature +
                                             gas->turbulence_squared);
  const lane opacity = per_speed * lane_exp(terms->log_strength + gas->log_absorbers -
                                            terms->excitation / gas->temperature);
  const lane collisions = per_speed * lane_exp(terms->log_collisions + gas->log_hydrogen +
                                               terms->collision_exponent * gas->log_temperature);
  store_profile(lines, line, per_speed, lane_min(opacity, lane_splat(REAL(1e6))),
                lane_min(terms->radiation * per_speed + collisions, lane_splat(REAL(100))), run);
  const line_broadening broadening = {per_speed, collisions};
  return broadening;
}

/* The distance of the lanes' wavelengths from a line's centre, in Doppler widths. `offsets` is
 * that distance at rest, in Angstrom. */
LANE_FUNCTION lane from_centre(const line_table* lines, int line, const real* point,
                               const real* offsets) {
  return (lane_load(offsets) - lines->doppler[line] * *IN_RUN(point, POINT_VELOCITY)) *
         *IN_RUN(point, RUN_VALUES(line) + LINE_PER_WIDTH);
}

/* Sums the line's Zeeman components one by one. */
LANE_FUNCTION void sum_components(const line_table* lines, int line, const real* point, lane centre,
                                  bool derivatives, group_sums* sums) {
  const real* values = IN_RUN(point, RUN_VALUES(line));
  milne_eddington gas;
  gas.damping = lane_splat(*IN_RUN(values, LINE_WINGS + WING_DAMPING));
  gas.splitting = lane_splat(*IN_RUN(point, POINT_FIELD) * *IN_RUN(values, LINE_PER_WIDTH));
  LANE_UNROLL
  for (int k = 0; k < FADDEEVA_DEGREE; ++k) {
    gas.profile.even[k] = lane_splat(*IN_RUN(values, LINE_EVEN + k));
    gas.profile.odd[k] = lane_splat(*IN_RUN(values, LINE_ODD + k));
  }
  LANE_UNROLL
  for (int k = 0; k <= FADDEEVA_DEGREE; ++k)
    gas.profile.norm[k] = lane_splat(*IN_RUN(values, LINE_NORM + k));
  clear_groups(sums);
  add_line(lines, line, &gas, derivatives ? faddeeva_within_reach(centre) : centre, derivatives,
           sums);
}

LANE_FUNCTION absorption mix_at(const real* point, const lane_complex groups[GROUPS]) {
  return mix_groups(groups, lane_splat(REAL(1)), REAL(1),
                    lane_splat(*IN_RUN(point, POINT_SINE_SQUARED)),
                    lane_splat(*IN_RUN(point, POINT_COSINE)));
}

/* The lines' part of K at one point, over the continuum's extinction. `offsets` has each line's
 * distance from the lanes' wavelengths, `stride` apart. */
LANE_FUNCTION absorption absorption_at(const line_table* lines, const real* point,
                                       const real* offsets, int64_t stride) {
  const lane zero = lane_splat(REAL(0));
  lane_complex groups[GROUPS] = {{zero, zero}, {zero, zero}, {zero, zero}};
  LANE_KEEP_LOOP
  for (int line = 0; line < lines->count; ++line) {
    const real* values = IN_RUN(point, RUN_VALUES(line));
    const real opacity = *IN_RUN(values, LINE_OPACITY);
    const lane centre = from_centre(lines, line, point, offsets + line * stride);
    if (add_wings(IN_RUN(values, LINE_WINGS), LTE_RUN, centre, opacity, groups))
      continue;
    group_sums sums;
    sum_components(lines, line, point, centre, false, &sums);
    LANE_UNROLL
    for (int group = 0; group < GROUPS; ++group)
      add_scaled(&groups[group], lane_splat(opacity), sums.w[group]);
  }
  return mix_at(point, groups);
}

/* The light at the last point reached, in that point's frame. */
typedef struct polarised_light {
  lane stokes[4];
  lane emission[4]; /* B e - R (I - B e) */
  lane extinction;  /* K11 */
  real distance, turn_sine, turn_cosine;
} polarised_light;

/* The light that enters behind the deepest point, whose `run` this is. The step to that point has
 * no length. */
LANE_FUNCTION polarised_light entering_light(const real* run, bool lit) {
  const lane zero = lane_splat(REAL(0));
  const polarised_light light = {
      {lane_splat(lit ? *IN_RUN(run, POINT_SOURCE) : 0), zero, zero, zero},
      {zero, zero, zero, zero},
      zero,
      *IN_RUN(run, POINT_DISTANCE),
      0,
      1};
  return light;
}

/* The mean of an exponential between a and b, by Carlson's approximation. */
LANE_FUNCTION lane logarithmic_mean(lane a, lane b) {
  return REAL(1.0 / 6) * (a + b) + REAL(2.0 / 3) * lane_sqrt(a * b);
}

/* K without its diagonal, times a Stokes vector. */
LANE_FUNCTION void couple_stokes(const absorption* k, const lane from[4], lane to[4]) {
  to[0] = k->q.re * from[1] + k->v.re * from[3];
  to[1] = k->q.re * from[0] + k->v.im * from[2];
  to[2] = k->q.im * from[3] - k->v.im * from[1];
  to[3] = k->v.re * from[0] - k->q.im * from[2];
}

/* The matrix is given by columns. */
LANE_FUNCTION void apply_matrix(lane matrix[4][4], const lane from[4], lane to[4]) {
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    to[s] = matrix[0][s] * from[0] + matrix[1][s] * from[1] + matrix[2][s] * from[2] +
            matrix[3][s] * from[3];
}

/* The terms of a step, for its derivatives. The compiler drops what a caller does not read. */
typedef struct delo_step {
  lane thickness, passed, p, q;
  lane per_total;       /* the continuum's share of K11 */
  absorption r;         /* R at the near point */
  lane inverse[4][4];   /* (1 + p R)^-1, by columns */
  milne_eddington turn; /* from the far point's frame to the near one's */
} delo_step;

LANE_FUNCTION void take_step(const real* point, absorption k, polarised_light* light,
                             delo_step* step) {
  const lane zero = lane_splat(REAL(0)), one = lane_splat(REAL(1));
  const real source = *IN_RUN(point, POINT_SOURCE), distance = *IN_RUN(point, POINT_DISTANCE);
  const lane extinction = *IN_RUN(point, POINT_EXTINCTION) * (one + k.i.re);
  step->thickness = (light->distance - distance) * logarithmic_mean(light->extinction, extinction);
  step->passed = lane_exp(-step->thickness);
  step_weights(step->thickness, one, step->passed, &step->p, &step->q);

  const real sine = *IN_RUN(point, POINT_TURN_SINE), cosine = *IN_RUN(point, POINT_TURN_COSINE);
  step->turn.turn_sine = lane_splat(light->turn_sine * cosine - light->turn_cosine * sine);
  step->turn.turn_cosine = lane_splat(light->turn_cosine * cosine + light->turn_sine * sine);
  lane carried[4], right[4];
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    carried[s] = step->passed * light->stokes[s] + step->q * light->emission[s];
  turn_to_observer(&step->turn, carried, one, right);

  const lane per_total = step->per_total = lane_reciprocal(one + k.i.re), p = step->p;
  const absorption r = {{zero, zero},
                        {k.q.re * per_total, k.q.im * per_total},
                        {k.v.re * per_total, k.v.im * per_total}};
  const absorption near = {{zero, zero}, {p * r.q.re, p * r.q.im}, {p * r.v.re, p * r.v.im}};
  step->r = r;
  right[0] += p * source;
  right[1] += near.q.re * source;
  right[3] += near.v.re * source;
  invert_propagation(near, step->inverse);
  apply_matrix(step->inverse, right, light->stokes);

  const lane* stokes = light->stokes;
  const lane deficit[4] = {source - stokes[0], -stokes[1], -stokes[2], -stokes[3]};
  couple_stokes(&r, deficit, light->emission);
  light->emission[0] += source;
  light->extinction = extinction;
  light->distance = distance;
  light->turn_sine = sine;
  light->turn_cosine = cosine;
}

LANE_FUNCTION void step_to(const real* point, absorption k, polarised_light* light) {
  delo_step step;
  take_step(point, k, light, &step);
}

LANE_FUNCTION void emerging_stokes(const polarised_light* light, lane stokes[4]) {
  milne_eddington turn;
  turn.turn_sine = lane_splat(light->turn_sine);
  turn.turn_cosine = lane_splat(light->turn_cosine);
  turn_to_observer(&turn, light->stokes, lane_splat(REAL(1)), stokes);
}

#endif
