/* Polarised transfer through one ray's samples, from the back: dI/ds = -K (I - B e).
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
#ifndef SONDE_STOKES_IMAGE_SOLVER_PHYSICS_H
#define SONDE_STOKES_IMAGE_SOLVER_PHYSICS_H

#include "solar/continuum/step_physics.h"
#include "solar/stokes/stokes_physics.h"
#include "solar/stokes_image/survey_physics.h"
#include "solar/stokes_image/wing_physics.h"

enum {
  RUN = 32 /* points; a multiple of every lane count */
};

/* A run is an array [value][RUN], with the deepest point first. */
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
#define IN_RUN(run, value) ((run) + (ptrdiff_t)RUN * (value))

/* `run` points at the lanes' place in it, and holds their field. `per_speed` is 1 over the thermal
 * speed. */
LANE_FUNCTION void store_line(const solver_optics* optics, real* run, int line, lane per_speed,
                              lane opacity, lane damping) {
  real* values = IN_RUN(run, RUN_VALUES(line));
  lane wings[WING_VALUES];
  prepare_wings(&optics->moments[line], lane_load(IN_RUN(run, POINT_FIELD)) * per_speed, damping,
                wings);
  LANE_UNROLL
  for (int k = 0; k < WING_VALUES; ++k)
    lane_store(IN_RUN(values, LINE_WINGS + k), wings[k]);
  lane_store(IN_RUN(values, LINE_PER_WIDTH), per_speed / optics->model.lines.doppler[line]);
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

/* Without a field both cosine and sine are 0, which leaves no polarisation at all. */
LANE_FUNCTION void store_field(real* run, const lane field[3]) {
  const lane zero = lane_splat(REAL(0)), tiny = lane_splat(REAL(1e-20));
  const lane across = field[0] * field[0] + field[1] * field[1];
  const lane square = across + field[2] * field[2], strength = lane_sqrt(square);
  const lane_mask any = lane_greater(square, tiny), tilted = lane_greater(across, tiny);
  lane_store(IN_RUN(run, POINT_FIELD), lane_min(strength, lane_splat(REAL(1e6))));
  lane_store(IN_RUN(run, POINT_SINE_SQUARED), lane_select(any, across / square, zero));
  lane_store(IN_RUN(run, POINT_COSINE), lane_select(any, field[2] / strength, zero));
  lane_store(IN_RUN(run, POINT_TURN_SINE),
             lane_select(tilted, REAL(2) * field[0] * field[1] / across, zero));
  lane_store(IN_RUN(run, POINT_TURN_COSINE),
             lane_select(tilted, (field[0] * field[0] - field[1] * field[1]) / across,
                         lane_splat(REAL(1))));
}

/* Prepares the samples `deepest`, `deepest` - 1, ... in the lanes. */
LANE_FUNCTION void prepare_points(const solver_optics* optics, const sonde_ray_sample* samples,
                                  const ray_survey* survey, int32_t deepest, real* run) {
  const lane number = lane_max((real)deepest - lane_index(), lane_splat(REAL(0)));
  lane gas[4], vectors[4];
  lane_gather_quad((const float*)samples, 2 * lane_to_int(number), gas);
  lane_gather_quad((const float*)samples + 4, 2 * lane_to_int(number), vectors);
  const ray_plasma plasma = {gas[2], gas[3]};
  const lane temperature = lane_max(plasma.temperature, lane_splat(OPACITY_COLDEST));
  const lane log_extinction = lane_clamp(log_extinction_of(optics->tables + OPACITY_TABLE, plasma),
                                         lane_splat(REAL(-80)), lane_splat(REAL(10)));
  const lane per_speed = REAL(1) / lane_sqrt(optics->speed_squared_per_kelvin * temperature);
  const lane shining =
      lane_select(lane_less(number, lane_splat((real)survey->thick)),
                  lane_min(plasma.temperature, lane_splat(survey->hottest)), plasma.temperature);
  lane_store(IN_RUN(run, POINT_DISTANCE), gas[0]);
  lane_store(IN_RUN(run, POINT_EXTINCTION), lane_exp(log_extinction));
  lane_store(IN_RUN(run, POINT_SOURCE), planck_function(optics->planck, shining));
  lane_store(IN_RUN(run, POINT_VELOCITY), vectors[0]);
  store_field(run, vectors + 1);

  const lane log_iron = log_extinction_of(optics->tables + IRON_TABLE, plasma) - log_extinction;
  const lane log_hydrogen = log_extinction_of(optics->tables + HYDROGEN_TABLE, plasma);
  const lane log_temperature = lane_log(temperature), per_kelvin = REAL(1) / temperature;
  LANE_KEEP_LOOP
  for (int line = 0; line < optics->model.lines.count; ++line) {
    const iron_terms* iron = &optics->iron[line];
    const lane opacity = lane_exp(iron->log_strength - iron->excitation * per_kelvin + log_iron);
    const lane rate = iron->radiation + lane_exp(iron->log_collisions + log_hydrogen +
                                                 iron->collision_exponent * log_temperature);
    store_line(optics, run, line, per_speed, lane_min(opacity * per_speed, lane_splat(REAL(1e6))),
               lane_min(rate * per_speed, lane_splat(REAL(100))));
  }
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
    const real per_width = *IN_RUN(values, LINE_PER_WIDTH);
    const real shift = lines->doppler[line] * *IN_RUN(point, POINT_VELOCITY);
    const real opacity = *IN_RUN(values, LINE_OPACITY);
    const lane centre = (lane_load(offsets + line * stride) - shift) * per_width;
    if (add_wings(IN_RUN(values, LINE_WINGS), RUN, centre, opacity, groups))
      continue;
    milne_eddington gas;
    gas.damping = zero;
    gas.splitting = lane_splat(*IN_RUN(point, POINT_FIELD) * per_width);
    LANE_UNROLL
    for (int k = 0; k < FADDEEVA_DEGREE; ++k) {
      gas.profile.even[k] = lane_splat(*IN_RUN(values, LINE_EVEN + k));
      gas.profile.odd[k] = lane_splat(*IN_RUN(values, LINE_ODD + k));
    }
    LANE_UNROLL
    for (int k = 0; k <= FADDEEVA_DEGREE; ++k)
      gas.profile.norm[k] = lane_splat(*IN_RUN(values, LINE_NORM + k));
    group_sums sums;
    clear_groups(&sums);
    add_line(lines, line, &gas, centre, false, &sums);
    LANE_UNROLL
    for (int group = 0; group < GROUPS; ++group)
      add_scaled(&groups[group], lane_splat(opacity), sums.w[group]);
  }
  return mix_groups(groups, lane_splat(REAL(1)), REAL(1),
                    lane_splat(*IN_RUN(point, POINT_SINE_SQUARED)),
                    lane_splat(*IN_RUN(point, POINT_COSINE)));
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

LANE_FUNCTION void step_to(const real* point, absorption k, polarised_light* light) {
  const lane zero = lane_splat(REAL(0)), one = lane_splat(REAL(1));
  const real source = *IN_RUN(point, POINT_SOURCE), distance = *IN_RUN(point, POINT_DISTANCE);
  const lane extinction = *IN_RUN(point, POINT_EXTINCTION) * (one + k.i.re);
  const lane d = (light->distance - distance) * logarithmic_mean(light->extinction, extinction);
  const lane passed = lane_exp(-d), per_total = lane_reciprocal(one + k.i.re);
  lane p, q;
  step_weights(d, one, passed, &p, &q);

  const real sine = *IN_RUN(point, POINT_TURN_SINE), cosine = *IN_RUN(point, POINT_TURN_COSINE);
  milne_eddington turn;
  turn.turn_sine = lane_splat(light->turn_sine * cosine - light->turn_cosine * sine);
  turn.turn_cosine = lane_splat(light->turn_cosine * cosine + light->turn_sine * sine);
  lane carried[4], right[4], inverse[4][4];
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    carried[s] = passed * light->stokes[s] + q * light->emission[s];
  turn_to_observer(&turn, carried, one, right);

  const lane_complex r_q = {k.q.re * per_total, k.q.im * per_total};
  const lane_complex r_v = {k.v.re * per_total, k.v.im * per_total};
  const absorption step = {{zero, zero}, {p * r_q.re, p * r_q.im}, {p * r_v.re, p * r_v.im}};
  right[0] += p * source;
  right[1] += step.q.re * source;
  right[3] += step.v.re * source;
  invert_propagation(step, inverse);
  lane* stokes = light->stokes;
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    stokes[s] = inverse[0][s] * right[0] + inverse[1][s] * right[1] + inverse[2][s] * right[2] +
                inverse[3][s] * right[3];

  const lane excess = stokes[0] - source;
  light->emission[0] = source - r_q.re * stokes[1] - r_v.re * stokes[3];
  light->emission[1] = -r_q.re * excess - r_v.im * stokes[2];
  light->emission[2] = r_v.im * stokes[1] - r_q.im * stokes[3];
  light->emission[3] = r_q.im * stokes[2] - r_v.re * excess;
  light->extinction = extinction;
  light->distance = distance;
  light->turn_sine = sine;
  light->turn_cosine = cosine;
}

LANE_FUNCTION void emerging_stokes(const polarised_light* light, lane stokes[4]) {
  milne_eddington turn;
  turn.turn_sine = lane_splat(light->turn_sine);
  turn.turn_cosine = lane_splat(light->turn_cosine);
  turn_to_observer(&turn, light->stokes, lane_splat(REAL(1)), stokes);
}

#endif
