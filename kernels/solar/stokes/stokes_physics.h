/* The Milne-Eddington atmosphere: the Stokes vector at one wavelength, and its derivatives.
 *
 *     Stokes = S0 e + mu S1 K^-1 e,   e = (1, 0, 0, 0)
 *
 * K is built in the field's own frame, where it has no U terms, and the result is turned by twice
 * the azimuth. x grows with wavelength, which fixes the sign of the magneto-optical terms. */
#ifndef SONDE_STOKES_PHYSICS_H
#define SONDE_STOKES_PHYSICS_H

#include "core/faddeeva.h"
#include "solar/stokes/job.h"

/* What does not depend on the wavelength. */
typedef struct milne_eddington {
  faddeeva profile;
  lane damping, per_width, splitting; /* splitting: G over the Doppler width */
  lane velocity, shift;
  lane opacity; /* a quarter of it */
  lane sine, cosine, turn_sine, turn_cosine;
  lane source, slope; /* slope: mu S1 */
} milne_eddington;

LANE_FUNCTION void atmosphere_prepare(const stokes_model* model, const lane parameters[PARAMETERS],
                                      lane shift, milne_eddington* gas) {
  gas->damping = parameters[DAMPING];
  faddeeva_prepare(gas->damping, &gas->profile);
  gas->per_width = REAL(1) / parameters[WIDTH];
  gas->splitting = parameters[FIELD] * gas->per_width;
  gas->velocity = parameters[VELOCITY] + model->velocity_zero;
  gas->shift = shift;
  gas->opacity = REAL(0.25) * parameters[OPACITY];
  lane_sincos(parameters[INCLINATION], &gas->sine, &gas->cosine);
  lane_sincos(REAL(2) * parameters[AZIMUTH], &gas->turn_sine, &gas->turn_cosine);
  gas->source = parameters[SOURCE];
  gas->slope = model->mu * parameters[GRADIENT];
}

/* Each group's sum of w and, for the derivatives, of y = -w'/2 = (x + i a) w - i / sqrt(pi). */
typedef struct group_sums {
  lane_complex w[GROUPS], y[GROUPS], shift_y[GROUPS], x_y[GROUPS];
} group_sums;

LANE_FUNCTION void add_scaled(lane_complex* sum, lane factor, lane_complex term) {
  sum->re += factor * term.re;
  sum->im += factor * term.im;
}

LANE_FUNCTION void clear_groups(group_sums* sums) {
  const lane_complex zero = {lane_splat(REAL(0)), lane_splat(REAL(0))};
  LANE_UNROLL
  for (int group = 0; group < GROUPS; ++group)
    sums->w[group] = sums->y[group] = sums->shift_y[group] = sums->x_y[group] = zero;
}

/* `centre` is the distance from the line's, in Doppler widths. Of `gas` this reads the profile and
 * the splitting, and for the derivatives the damping. */
LANE_FUNCTION void add_line(const line_table* lines, int line, const milne_eddington* gas,
                            lane centre, bool derivatives, group_sums* sums) {
  const lane zero = lane_splat(REAL(0)), one = lane_splat(REAL(1));
  LANE_UNROLL
  for (int group = 0; group < GROUPS; ++group) {
    const int end = lines->first[line * GROUPS + group + 1];
    LANE_KEEP_LOOP
    for (int k = lines->first[line * GROUPS + group]; k < end; ++k) {
      const line_component component = lines->components[k];
      const lane x = centre - component.shift * gas->splitting;
      lane_complex w = faddeeva_at(&gas->profile, derivatives ? x : faddeeva_within_reach(x),
                                   component.strength);
      if (!derivatives)
        w.re = lane_max(zero, w.re); /* without damping it may round to below 0 */
      add_scaled(&sums->w[group], one, w);
      if (!derivatives)
        continue;
      const lane_complex y = {x * w.re - gas->damping * w.im,
                              x * w.im +
                                  (gas->damping * w.re - FADDEEVA_ASYMPTOTE * component.strength)};
      add_scaled(&sums->y[group], one, y);
      add_scaled(&sums->shift_y[group], lane_splat(component.shift), y);
      add_scaled(&sums->x_y[group], x, y);
    }
  }
}

LANE_FUNCTION void sum_groups(const stokes_model* model, const milne_eddington* gas, int point,
                              bool derivatives, group_sums* sums) {
  const line_table* lines = &model->lines;
  const float* offsets = model->offsets + (int64_t)point * lines->count;
  clear_groups(sums);
  for (int line = 0; line < lines->count; ++line) {
    lane centre =
        (offsets[line] - gas->shift - lines->doppler[line] * gas->velocity) * gas->per_width;
    if (derivatives)
      centre = faddeeva_within_reach(centre); /* a fit rejects what overflows nonetheless */
    add_line(lines, line, gas, centre, derivatives, sums);
  }
}

/* The lines' part of K: eta_I - 1, eta_Q + i rho_Q and eta_V + i rho_V. */
typedef struct absorption {
  lane_complex i, q, v; /* i.im is not in K, but the derivative by the damping needs it */
} absorption;

/* The inclination enters through sin^2 and cos alone, and linearly: `level` is 1 for K itself and
 * 0 for its derivative by the inclination. */
LANE_FUNCTION absorption mix_groups(const lane_complex w[GROUPS], lane opacity, real level,
                                    lane sine_squared, lane cosine) {
  const lane_complex sigma = {w[BLUE].re + w[RED].re, w[BLUE].im + w[RED].im};
  const lane linear = opacity * sine_squared, circular = REAL(2) * opacity * cosine;
  absorption k;
  k.q.re = linear * (REAL(2) * w[CENTRAL].re - sigma.re);
  k.q.im = linear * (REAL(2) * w[CENTRAL].im - sigma.im);
  k.i.re = k.q.re + (REAL(2) * level) * opacity * sigma.re;
  k.i.im = k.q.im + (REAL(2) * level) * opacity * sigma.im;
  k.v.re = circular * (w[RED].re - w[BLUE].re);
  k.v.im = circular * (w[RED].im - w[BLUE].im);
  return k;
}

LANE_FUNCTION absorption absorption_of(const milne_eddington* gas, const lane_complex w[GROUPS],
                                       lane factor) {
  return mix_groups(w, gas->opacity * factor, REAL(1), gas->sine * gas->sine, gas->cosine);
}

/* K^-1, as column[j][i], by the Schur complement of its polarised 3 x 3 block. The compiler drops
 * the columns that a caller does not read. */
LANE_FUNCTION void invert_propagation(absorption k, lane column[4][4]) {
  const lane eta = REAL(1) + k.i.re, rho_q = k.q.im, rho_v = k.v.im;
  const lane norm = lane_reciprocal(eta * (eta * eta + rho_q * rho_q + rho_v * rho_v));
  const lane scaled = eta * norm, uu = eta * scaled;
  const lane qq = uu + rho_q * rho_q * norm, vv = uu + rho_v * rho_v * norm;
  const lane qv = rho_q * rho_v * norm, uq = rho_v * scaled, vu = rho_q * scaled;
  const lane q = qq * k.q.re + qv * k.v.re, v = qv * k.q.re + vv * k.v.re;
  const lane u = uq * k.q.re - vu * k.v.re;
  const lane first = lane_reciprocal(eta - k.q.re * q - k.v.re * v);
  const lane zero = lane_splat(REAL(0));
  const lane block[3][4] = {{zero, qq, uq, qv}, {zero, -uq, uu, vu}, {zero, qv, -vu, vv}};
  const lane row[3] = {-q, u, -v};
  column[0][0] = first;
  column[0][1] = -q * first;
  column[0][2] = -u * first;
  column[0][3] = -v * first;
  LANE_UNROLL
  for (int j = 0; j < 3; ++j) {
    column[j + 1][0] = row[j] * first;
    LANE_UNROLL
    for (int i = 1; i < 4; ++i)
      column[j + 1][i] = block[j][i] + row[j] * column[0][i];
  }
}

/* From the field's frame to the observer's, times a factor. */
LANE_FUNCTION void turn_to_observer(const milne_eddington* gas, const lane from[4], lane factor,
                                    lane to[4]) {
  const lane cosine = factor * gas->turn_cosine, sine = factor * gas->turn_sine;
  to[0] = factor * from[0];
  to[1] = cosine * from[1] - sine * from[2];
  to[2] = sine * from[1] + cosine * from[2];
  to[3] = factor * from[3];
}

LANE_FUNCTION void emergent_stokes(const milne_eddington* gas, const lane first_column[4],
                                   lane stokes[4]) {
  turn_to_observer(gas, first_column, gas->slope, stokes);
  stokes[0] += gas->source;
}

LANE_FUNCTION void stokes_at(const stokes_model* model, const milne_eddington* gas, int point,
                             lane stokes[4]) {
  group_sums sums;
  lane inverse[4][4];
  sum_groups(model, gas, point, false, &sums);
  invert_propagation(absorption_of(gas, sums.w, lane_splat(REAL(1))), inverse);
  emergent_stokes(gas, inverse[0], stokes);
}

/* jacobian[p] is the derivative by parameter p; for the width and the opacity, by its logarithm.
 * The filling factor's row is left alone. */
LANE_FUNCTION void stokes_and_jacobian_at(const stokes_model* model, const milne_eddington* gas,
                                          int point, lane stokes[4], lane jacobian[PARAMETERS][4]) {
  group_sums sums;
  sum_groups(model, gas, point, true, &sums);
  const lane zero = lane_splat(REAL(0)), one = lane_splat(REAL(1)), two = lane_splat(REAL(2));
  absorption change[SOURCE];
  change[OPACITY] = absorption_of(gas, sums.w, one);
  change[INCLINATION] =
      mix_groups(sums.w, gas->opacity, REAL(0), two * gas->sine * gas->cosine, -gas->sine);
  change[FIELD] = absorption_of(gas, sums.shift_y, two * gas->per_width);
  change[WIDTH] = absorption_of(gas, sums.x_y, two);
  /* d/dx of w is -2 y, and d/da is i times that. The velocity's unit is applied below. */
  const absorption y = absorption_of(gas, sums.y, two);
  const absorption turned = {{y.i.im, zero}, {y.q.im, -y.q.re}, {y.v.im, -y.v.re}};
  change[VELOCITY] = y;
  change[DAMPING] = turned;

  lane inverse[4][4], out[4][4];
  invert_propagation(change[OPACITY], inverse);
  emergent_stokes(gas, inverse[0], stokes);
  LANE_UNROLL
  for (int j = 0; j < 4; ++j)
    turn_to_observer(gas, inverse[j], -gas->slope, out[j]);

  /* d(K^-1 e) = -K^-1 dK u, with u = K^-1 e, one element of K at a time. */
  const lane* u = inverse[0];
  LANE_UNROLL
  for (int s = 0; s < 4; ++s) {
    const lane by_i = out[0][s] * u[0] + out[1][s] * u[1] + out[2][s] * u[2] + out[3][s] * u[3];
    const lane by_q = out[0][s] * u[1] + out[1][s] * u[0];
    const lane by_v = out[0][s] * u[3] + out[3][s] * u[0];
    const lane by_rho_q = out[2][s] * u[3] - out[3][s] * u[2];
    const lane by_rho_v = out[1][s] * u[2] - out[2][s] * u[1];
    LANE_UNROLL
    for (int p = 0; p < SOURCE; ++p)
      if (p != AZIMUTH)
        jacobian[p][s] = by_i * change[p].i.re + by_q * change[p].q.re + by_v * change[p].v.re +
                         by_rho_q * change[p].q.im + by_rho_v * change[p].v.im;
    jacobian[VELOCITY][s] *= model->lines.doppler[0] * gas->per_width;
    jacobian[AZIMUTH][s] = s == 1 ? -two * stokes[2] : s == 2 ? two * stokes[1] : zero;
    jacobian[SOURCE][s] = s == 0 ? one : zero;
  }
  turn_to_observer(gas, u, lane_splat(model->mu), jacobian[GRADIENT]);
}

#endif
