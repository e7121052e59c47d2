/* Schuck's differential affine velocity estimator for vector magnetograms. In a window, the
 * velocity (u, v, w) is linear in the offsets X and Y, and least squares fit it to
 *
 *     dBz/dt + d(Bz u - w Bx)/dx + d(Bz v - w By)/dy = 0 */
#ifndef SONDE_DAVE4VM_FLOW_PHYSICS_H
#define SONDE_DAVE4VM_FLOW_PHYSICS_H

#include "solar/dave4vm/window_physics.h"

/* The velocity comes after its gradients, so that no gradient need be solved for. */
enum {
  FIRST_SPEED = 6,
  UNKNOWNS = 9,
  EQUATION_ROWS /* the last is the change of Bz */
};

/* What multiplies an unknown in the equation: a term, plus another term times X or Y. */
typedef struct coefficient {
  int plain, ramped; /* -1 for none */
  int is_ramped_by_y;
} coefficient;

LANE_FUNCTION coefficient coefficient_of(int unknown) {
  const coefficient all[EQUATION_ROWS] = {{TERM_Z, TERM_SLOPE_X, 0},     /* du/dx */
                                          {TERM_Z, TERM_SLOPE_Y, 1},     /* dv/dy */
                                          {-1, TERM_SLOPE_X, 1},         /* du/dy */
                                          {-1, TERM_SLOPE_Y, 0},         /* dv/dx */
                                          {TERM_X, TERM_CONVERGENCE, 0}, /* dw/dx */
                                          {TERM_Y, TERM_CONVERGENCE, 1}, /* dw/dy */
                                          {TERM_SLOPE_X, -1, 0},         /* u */
                                          {TERM_SLOPE_Y, -1, 0},         /* v */
                                          {TERM_CONVERGENCE, -1, 0},     /* w */
                                          {TERM_CHANGE, -1, 0}};
  return all[unknown];
}

/* The window's sum of two terms times X^x_power Y^y_power. */
LANE_FUNCTION lane moment(const window_sums* sums, int a, int b, int x_power, int y_power) {
  if (a < 0 || b < 0)
    return lane_splat(REAL(-0.0)); /* adding it costs nothing */
  return sums->of[(a < b ? column_sum_of(a, b) : column_sum_of(b, a)) + y_power][x_power];
}

LANE_FUNCTION lane normal_entry(const window_sums* sums, int row, int column) {
  const coefficient a = coefficient_of(row), b = coefficient_of(column);
  const int ay = a.is_ramped_by_y, by = b.is_ramped_by_y;
  return moment(sums, a.plain, b.plain, 0, 0) + moment(sums, a.ramped, b.plain, 1 - ay, ay) +
         moment(sums, a.plain, b.ramped, 1 - by, by) +
         moment(sums, a.ramped, b.ramped, 2 - ay - by, ay + by);
}

typedef struct window_fit {
  lane shift[3]; /* in pixels */
  /* The weighted sum of the squared residuals; NaN where the field leaves a part of the shift open.
   */
  lane residual;
  lane leverage; /* the most that a stray term of unit power can add to the horizontal shift,
                    squared */
} window_fit;

/* Solves the normal equations by L D L^T. A gradient that the field leaves open is taken to be 0.
 */
LANE_FUNCTION window_fit solve_window(const window_sums* sums) {
  const real rounding = REAL(1e-5); /* of a pivot, over its diagonal element */
  lane lower[EQUATION_ROWS][UNKNOWNS], inverse[EQUATION_ROWS], pivot = lane_splat(0);
  lane_mask determined = lane_equal(pivot, pivot);
  LANE_UNROLL
  for (int row = 0; row < EQUATION_ROWS; ++row) {
    lane scaled[UNKNOWNS]; /* this row of L D */
    const lane diagonal = normal_entry(sums, row, row);
    pivot = diagonal;
    LANE_UNROLL
    for (int column = 0; column < row; ++column) {
      scaled[column] = normal_entry(sums, row, column);
      LANE_UNROLL
      for (int k = 0; k < column; ++k)
        scaled[column] -= scaled[k] * lower[column][k];
      lower[row][column] = scaled[column] * inverse[column];
      pivot -= scaled[column] * lower[row][column];
    }
    const lane_mask holds = lane_greater(pivot, rounding * diagonal + REAL(1e-30));
    inverse[row] = lane_select(holds, lane_reciprocal(pivot), lane_splat(0));
    if (row >= FIRST_SPEED && row < UNKNOWNS)
      determined = lane_and(determined, holds);
  }
  window_fit fit;
  LANE_UNROLL
  for (int k = 2; k >= 0; --k) {
    fit.shift[k] = -lower[UNKNOWNS][FIRST_SPEED + k];
    LANE_UNROLL
    for (int later = k + 1; later < 3; ++later)
      fit.shift[k] -= lower[FIRST_SPEED + later][FIRST_SPEED + k] * fit.shift[later];
  }
  fit.residual = lane_select(determined, pivot, lane_splat(REAL(NAN)));
  /* The inverse matrix's diagonal elements for u and v. */
  const int u = FIRST_SPEED, v = u + 1, w = u + 2;
  const lane w_on_u = lower[w][v] * lower[v][u] - lower[w][u];
  fit.leverage = inverse[u] + (REAL(1) + lower[v][u] * lower[v][u]) * inverse[v] +
                 (lower[w][v] * lower[w][v] + w_on_u * w_on_u) * inverse[w];
  return fit;
}

/* Whether half of the window is present, and its field stands out of the noise. White noise that
 * leaves this residual has slopes of its own, which pull the flow towards 0: the window's must have
 * four times their power. Nor may Bz change by more than the largest shift along those slopes
 * gives, as it does between unrelated frames. */
LANE_FUNCTION lane_mask is_trusted(const flow_model* model, const window_sums* sums,
                                   lane residual) {
  const real noise_gain = SLOPE_NEAR * SLOPE_NEAR + SLOPE_FAR * SLOPE_FAR;
  const lane slopes = moment(sums, TERM_SLOPE_X, TERM_SLOPE_X, 0, 0) +
                      moment(sums, TERM_SLOPE_Y, TERM_SLOPE_Y, 0, 0);
  const lane largest_change = (slopes + moment(sums, TERM_CONVERGENCE, TERM_CONVERGENCE, 0, 0)) *
                              (model->maximum_shift * model->maximum_shift);
  const lane_mask is_small =
      lane_less_equal(moment(sums, TERM_CHANGE, TERM_CHANGE, 0, 0), largest_change);
  return lane_and(lane_and(is_small, lane_less(REAL(4) * noise_gain * residual, slopes)),
                  lane_less(lane_splat(REAL(0.499)), sums->of[WINDOW_SUMS - 1][0]));
}

/* Whether the field has the features to tell motion from compression. A flow that is not linear
 * compresses Bz unevenly, and the fit takes that for a shift, `gain` times as large as the flow's
 * departure over the window. A high gain does no harm only if the residual shows no such flow. */
LANE_FUNCTION lane_mask has_features(const flow_model* model, const window_sums* sums,
                                     const window_fit* fit) {
  const lane gain = lane_sqrt(moment(sums, TERM_Z, TERM_Z, 0, 0) * fit->leverage) *
                    (REAL(1) / (real)(2 * model->radius + 1));
  const lane shift = fit->shift[0] * fit->shift[0] + fit->shift[1] * fit->shift[1];
  return lane_or(lane_less(gain, lane_splat(REAL(3))),
                 lane_less_equal(gain * fit->leverage * fit->residual, REAL(1.5) * shift));
}

LANE_FUNCTION void store_vector(const flow_model* model, const flow_patch* patch, int64_t x,
                                int64_t y, int map, const lane vector[3]) {
  LANE_UNROLL
  for (int k = 0; k < 3; ++k)
    lane_store(stack_at(patch->maps, x, y, map + k), model->axes[0][k] * vector[0] +
                                                         model->axes[1][k] * vector[1] +
                                                         model->axes[2][k] * vector[2]);
}

LANE_FUNCTION void fit_flow(const flow_model* model, const flow_patch* patch, int64_t x,
                            int64_t y) {
  window_sums sums;
  lane velocity[3], field[3], across[3];
  sum_rows(model, patch, x, y, &sums);
  const window_fit fit = solve_window(&sums);

  lane squared = lane_splat(0), along = squared;
  LANE_UNROLL
  for (int k = 0; k < 3; ++k) {
    velocity[k] = fit.shift[k] * model->speeds[k];
    field[k] = stack_load(patch->frames, x, y, MEAN_X + k);
    squared += field[k] * field[k];
    along += field[k] * velocity[k];
  }
  along /= squared;
  lane moved = lane_splat(0); /* in pixels, squared */
  LANE_UNROLL
  for (int k = 0; k < 3; ++k) {
    across[k] = velocity[k] - along * field[k];
    moved += across[k] * across[k] * (REAL(1) / (model->speeds[k] * model->speeds[k]));
  }
  const lane_mask has_signal = lane_and(
      lane_and(is_trusted(model, &sums, fit.residual),
               lane_less_equal(moved, lane_splat(model->maximum_shift * model->maximum_shift))),
      lane_greater_equal(squared, lane_splat(model->minimum_field * model->minimum_field)));
  const lane roughness =
      sum_within_reach(model, stack_at(patch->column_sums, x, y, ROUGHNESS_SUM), 1);
  lane flaw = lane_select(has_features(model, &sums, &fit), lane_splat(SONDE_DAVE4VM_NO_FLAW),
                          lane_splat(SONDE_DAVE4VM_FEATURELESS));
  flaw =
      lane_select(lane_less(roughness, lane_splat(0)), flaw, lane_splat(SONDE_DAVE4VM_UNRESOLVED));
  flaw = lane_select(has_signal, flaw, lane_splat(SONDE_DAVE4VM_NO_SIGNAL));
  lane_store(stack_at(patch->maps, x, y, MAP_FLAW), flaw);
  const lane_mask valid = lane_equal(flaw, lane_splat(SONDE_DAVE4VM_NO_FLAW));
  LANE_UNROLL
  for (int k = 0; k < 3; ++k) {
    velocity[k] = lane_select(valid, velocity[k], lane_splat(REAL(NAN)));
    across[k] = lane_select(valid, across[k], lane_splat(REAL(NAN)));
  }
  store_vector(model, patch, x, y, MAP_VELOCITY, velocity);
  store_vector(model, patch, x, y, MAP_PERPENDICULAR, across);

  /* Both fluxes are a horizontal vector, B or the potential, dotted into w B - Bz V. */
  lane energy = lane_splat(0), helicity = energy;
  LANE_UNROLL
  for (int k = 0; k < 2; ++k) {
    const lane transport = across[2] * field[k] - field[2] * across[k];
    energy += field[k] * transport;
    helicity += stack_load(patch->potential, x, y, k) * transport;
  }
  const real centimetres = REAL(1e5); /* in a km */
  lane_store(stack_at(patch->maps, x, y, MAP_POYNTING), centimetres / REAL(4 * SONDE_PI) * energy);
  lane_store(stack_at(patch->maps, x, y, MAP_HELICITY),
             REAL(2) * centimetres * centimetres * helicity);
  lane_store(stack_at(patch->maps, x, y, MAP_VALID),
             lane_select(valid, lane_splat(REAL(1)), lane_splat(0)));
}

#endif
