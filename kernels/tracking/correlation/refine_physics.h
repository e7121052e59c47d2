/* The sub-pixel fit. Each cell moves the second frame back by its own flow u, which leaves b. In a
 * window that moves by v, with the first frame's value a and gradient g, to first order
 *
 *     a + g.u = gain b + offset + g.v
 *
 * and least squares give v: the method of Lucas and Kanade with a free gain and offset. */
#ifndef SONDE_TRACKING_REFINE_PHYSICS_H
#define SONDE_TRACKING_REFINE_PHYSICS_H

#include "tracking/correlation/error_physics.h"
#include "tracking/correlation/frame_physics.h"

/* A layer of the block that holds each cell. */
LANE_FUNCTION lane block_of_cell(const tracking_tile* tile, point at, int layer) {
  const int cells = BLOCK_PIXELS / 2;
  return lane_gather(sheet_at(tile, tile->block_flow, 0, at.y / cells, layer),
                     lane_to_int(lane_columns(at) / REAL(cells)));
}

LANE_FUNCTION void seed_flow(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  for (int axis = FLOW_X; axis <= FLOW_Y; ++axis) {
    lane flow;
    if (tile->soft_minimum) {
      lane even[2], odd[2];
      for (int j = 0; j < 2; ++j)
        lane_load_pairs(sheet_at(tile, tile->soft_flow, 2 * at.x, 2 * at.y + j, axis), &even[j],
                        &odd[j]);
      flow = REAL(0.25) * (even[0] + odd[0] + even[1] + odd[1]);
      flow = lane_or_zero(lane_is_present(flow), flow);
    } else {
      flow = block_of_cell(tile, at, axis);
    }
    sheet_store(tile, tile->flow, at.x, at.y, axis, flow);
  }
}

/* The weights of four pixels at a distance t past the second. */
LANE_FUNCTION void spline_weights(lane t, lane weights[4]) {
  const lane s = REAL(1) - t;
  weights[0] = s * s * (s * REAL(1.0 / 6));
  weights[1] = REAL(2.0 / 3) + t * t * (REAL(0.5) * t - REAL(1));
  weights[2] = REAL(2.0 / 3) + s * s * (REAL(0.5) * s - REAL(1));
  weights[3] = t * t * (t * REAL(1.0 / 6));
}
LANE_FUNCTION lane spline_mix(const lane weights[4], const lane* values) {
  return weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2] +
         weights[3] * values[3];
}

LANE_FUNCTION real first_of(lane x) {
  real each[LANE_COUNT];
  lane_store(each, x);
  return each[0];
}

/* For whole shifts that take two neighbouring values at most: the lower. */
LANE_FUNCTION real lower_shift(lane whole) {
  const real first = first_of(whole);
  return lane_any(lane_less(whole, lane_splat(first))) ? first - REAL(1) : first;
}

LANE_FUNCTION void load_six(const real* pixels, lane row[6]) {
  LANE_UNROLL
  for (int i = 0; i < 6; i += 2)
    lane_load_pairs(pixels + i, &row[i], &row[i + 1]);
}

/* The five rows of pixels around each cell, after its whole shift, mixed along x for its two
 * columns. Neighbouring cells mostly differ in that shift by one at most, and then need no gather.
 */
LANE_FUNCTION void warp_rows(const real* corner, int pitch, lane whole_x, lane whole_y,
                             const lane weights[4], lane columns[2][6]) {
  const real base_x = lower_shift(whole_x), base_y = lower_shift(whole_y);
  const lane right = whole_x - base_x, down = whole_y - base_y;
  const lane_mask is_right = lane_is_positive(right), is_down = lane_is_positive(down);
  const bool near = lane_all(lane_less(
      lane_max(lane_abs(right - REAL(0.5)), lane_abs(down - REAL(0.5))), lane_splat(REAL(1))));
  const bool together = LANE_COUNT == 1 || (near && !lane_any(lane_is_positive(right + down)));
  const real* first = corner + ((int)base_x + (int)base_y * pitch);
  lane row[6];
  if (together) {
    LANE_UNROLL
    for (int j = 0; j < 5; ++j, first += pitch) {
      load_six(first, row);
      columns[0][j] = spline_mix(weights, row);
      columns[1][j] = spline_mix(weights, row + 1);
    }
  } else if (near) {
    LANE_UNROLL
    for (int j = 0; j < 6; ++j, first += pitch) {
      load_six(first, row);
      LANE_UNROLL
      for (int i = 0; i < 5; ++i)
        row[i] = lane_select(is_right, row[i + 1], row[i]);
      columns[0][j] = spline_mix(weights, row);
      columns[1][j] = spline_mix(weights, row + 1);
    }
    LANE_UNROLL
    for (int k = 0; k < 10; ++k)
      columns[k % 2][k / 2] =
          lane_select(is_down, columns[k % 2][k / 2 + 1], columns[k % 2][k / 2]);
  } else {
    const lane_int index =
        lane_to_int(whole_x + REAL(2) * lane_index()) + lane_to_int(whole_y) * pitch;
    LANE_UNROLL
    for (int j = 0; j < 5; ++j, corner += pitch) {
      LANE_UNROLL
      for (int i = 0; i < 5; ++i)
        row[i] = lane_gather(corner + i, index);
      columns[0][j] = spline_mix(weights, row);
      columns[1][j] = spline_mix(weights, row + 1);
    }
  }
}

/* The second frame at a cell's four pixels, moved by (u, v). */
LANE_FUNCTION void warp_cell(const tracking_tile* tile, point at, lane u, lane v, lane warped[4]) {
  const lane whole_x = lane_floor(u), whole_y = lane_floor(v);
  lane weights_x[4], weights_y[4], columns[2][6];
  spline_weights(u - whole_x, weights_x);
  spline_weights(v - whole_y, weights_y);
  warp_rows(sheet_at(tile, tile->frames, 2 * at.x - 1, 2 * at.y - 1, SECOND_FRAME),
            tile->frames.row, whole_x, whole_y, weights_x, columns);
  LANE_UNROLL
  for (int k = 0; k < 4; ++k)
    warped[k] = spline_mix(weights_y, columns[k % 2] + k / 2);
}

/* 1 / weight, or 0 for an empty set. */
LANE_FUNCTION lane inverse_weight(lane weight) {
  return lane_or_zero(lane_is_positive(weight), lane_reciprocal(weight));
}

/* In the last step g.u is left out, so the fit gives what the flow still lacks. */
LANE_FUNCTION void sum_cell(const tracking_tile* tile, const tracking_pass* pass, point at) {
  const lane u = sheet_load(tile, tile->flow, at.x, at.y, FLOW_X);
  const lane v = sheet_load(tile, tile->flow, at.x, at.y, FLOW_Y);
  lane a[4], b[4], x[4], y[4], pixels[4][4], sums[MOMENT_COUNT];
  lane_mask present[4];
  warp_cell(tile, at, u, v, b);
  LANE_UNROLL
  for (int k = 0; k < 16; k += 2)
    lane_load_pairs(
        sheet_at(tile, tile->frames, 2 * at.x - 1 + k % 4, 2 * at.y - 1 + k / 4, FIRST_FRAME),
        &pixels[k / 4][k % 4], &pixels[k / 4][k % 4 + 1]);
  LANE_UNROLL
  for (int m = 0; m < MOMENT_COUNT; ++m)
    sums[m] = lane_zero();

  const real carried = pass->last ? REAL(0) : REAL(1);
  LANE_UNROLL
  for (int k = 0; k < 4; ++k) {
    const int i = k % 2, j = k / 2;
    const texture_sample first =
        sample_texture(pixels[j] + i, pixels[j + 1] + i, pixels[j + 2] + i);
    present[k] = lane_is_present(first.value + b[k]);
    x[k] = lane_or_zero(present[k], first.slope_x);
    y[k] = lane_or_zero(present[k], first.slope_y);
    a[k] = first.value + x[k] * (carried * u) + y[k] * (carried * v);
    sums[MOMENT_WEIGHT] += lane_or_zero(present[k], lane_splat(REAL(1)));
    sums[MOMENT_MEAN_A] += lane_or_zero(present[k], a[k]);
    sums[MOMENT_MEAN_B] += lane_or_zero(present[k], b[k]);
  }
  sums[MOMENT_MEAN_A] *= inverse_weight(sums[MOMENT_WEIGHT]);
  sums[MOMENT_MEAN_B] *= inverse_weight(sums[MOMENT_WEIGHT]);
  LANE_UNROLL
  for (int k = 0; k < 4; ++k) {
    const lane da = lane_or_zero(present[k], a[k] - sums[MOMENT_MEAN_A]);
    const lane db = lane_or_zero(present[k], b[k] - sums[MOMENT_MEAN_B]);
    sums[MOMENT_X] += x[k];
    sums[MOMENT_Y] += y[k];
    sums[MOMENT_XX] += x[k] * x[k];
    sums[MOMENT_XY] += x[k] * y[k];
    sums[MOMENT_YY] += y[k] * y[k];
    sums[MOMENT_AA] += da * da;
    sums[MOMENT_AB] += da * db;
    sums[MOMENT_BB] += db * db;
    sums[MOMENT_XA] += x[k] * da;
    sums[MOMENT_YA] += y[k] * da;
    sums[MOMENT_XB] += x[k] * db;
    sums[MOMENT_YB] += y[k] * db;
  }
  LANE_UNROLL
  for (int m = 0; m < MOMENT_COUNT; ++m)
    sheet_store(tile, tile->cell_moments, at.x, at.y, m, sums[m]);
}

LANE_FUNCTION lane moment_of(const real* part, int layer, int moment) {
  const int offset = layer * moment;
  return lane_load(part + offset);
}

/* Joins the sets from `from` to `to` steps away from `centre`, weighted by the window. */
LANE_FUNCTION void join_between(const tracking_tile* tile, const real* centre, int layer, int step,
                                int from, int to, lane sums[MOMENT_COUNT]) {
  const int first = from * step;
  LANE_UNROLL
  for (int m = 0; m < MOMENT_COUNT; ++m)
    sums[m] = lane_zero();
  const real* part = centre + first;
  for (int k = from; k <= to; ++k, part += step) {
    const real share = tile->window[magnitude(k)];
    const lane weight = share * moment_of(part, layer, MOMENT_WEIGHT);
    sums[MOMENT_WEIGHT] += weight;
    LANE_UNROLL
    for (int m = MOMENT_X; m <= MOMENT_YY; ++m)
      sums[m] += share * moment_of(part, layer, m);
    sums[MOMENT_MEAN_A] += weight * moment_of(part, layer, MOMENT_MEAN_A);
    sums[MOMENT_MEAN_B] += weight * moment_of(part, layer, MOMENT_MEAN_B);
  }
  sums[MOMENT_MEAN_A] *= inverse_weight(sums[MOMENT_WEIGHT]);
  sums[MOMENT_MEAN_B] *= inverse_weight(sums[MOMENT_WEIGHT]);
  part = centre + first;
  for (int k = from; k <= to; ++k, part += step) {
    const real share = tile->window[magnitude(k)];
    const lane da = moment_of(part, layer, MOMENT_MEAN_A) - sums[MOMENT_MEAN_A];
    const lane db = moment_of(part, layer, MOMENT_MEAN_B) - sums[MOMENT_MEAN_B];
    const lane weight = moment_of(part, layer, MOMENT_WEIGHT);
    const lane x = moment_of(part, layer, MOMENT_X), y = moment_of(part, layer, MOMENT_Y);
    sums[MOMENT_AA] += share * (moment_of(part, layer, MOMENT_AA) + weight * da * da);
    sums[MOMENT_AB] += share * (moment_of(part, layer, MOMENT_AB) + weight * da * db);
    sums[MOMENT_BB] += share * (moment_of(part, layer, MOMENT_BB) + weight * db * db);
    sums[MOMENT_XA] += share * (moment_of(part, layer, MOMENT_XA) + x * da);
    sums[MOMENT_YA] += share * (moment_of(part, layer, MOMENT_YA) + y * da);
    sums[MOMENT_XB] += share * (moment_of(part, layer, MOMENT_XB) + x * db);
    sums[MOMENT_YB] += share * (moment_of(part, layer, MOMENT_YB) + y * db);
  }
}

/* A GPU gets a copy with unrolled loops for the usual window, whose loads then overlap. */
LANE_FUNCTION void join_moments(const tracking_tile* tile, const real* centre, int layer, int step,
                                int from, int to, lane sums[MOMENT_COUNT]) {
  if (LANE_COUNT == 1 && from == -USUAL_WINDOW_RADIUS && to == USUAL_WINDOW_RADIUS)
    join_between(tile, centre, layer, step, -USUAL_WINDOW_RADIUS, USUAL_WINDOW_RADIUS, sums);
  else
    join_between(tile, centre, layer, step, from, to, sums);
}

LANE_FUNCTION void sum_window_row(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  lane sums[MOMENT_COUNT];
  join_moments(tile, sheet_at(tile, tile->cell_moments, at.x, at.y, 0), tile->cell_moments.layer, 1,
               -tile->window_radius, tile->window_radius, sums);
  LANE_UNROLL
  for (int m = 0; m < MOMENT_COUNT; ++m)
    sheet_store(tile, tile->row_moments, at.x, at.y, m, sums[m]);
}

/* Whether a variance is more than the rounding of its mean, and the window more than a sliver. */
LANE_FUNCTION lane_mask has_texture(lane variation, lane mean, lane weight) {
  const lane rounding = REAL(6e-7) * mean;
  return lane_and(lane_less(weight * rounding * rounding, variation),
                  lane_less(lane_splat(REAL(0.03 * 4)), weight));
}

/* Solves the window's least squares. False where its texture does not fix both components.
 * `contrast` is the sum of the squared slopes along the direction in which they are weakest.
 * `looseness` is the diagonal of the inverse of the slopes' matrix. */
LANE_FUNCTION lane_mask solve_window(const lane sums[MOMENT_COUNT], lane* u, lane* v,
                                     lane* contrast, lane looseness[2]) {
  const lane inverse = inverse_weight(sums[MOMENT_WEIGHT]);
  const lane mean_x = sums[MOMENT_X] * inverse, mean_y = sums[MOMENT_Y] * inverse;
  lane xx = sums[MOMENT_XX] - mean_x * sums[MOMENT_X];
  lane xy = sums[MOMENT_XY] - mean_x * sums[MOMENT_Y];
  lane yy = sums[MOMENT_YY] - mean_y * sums[MOMENT_Y];
  const lane trace = xx + yy, per_trace = lane_reciprocal(trace);
  xx *= per_trace;
  xy *= per_trace;
  yy *= per_trace;
  const lane determinant = xx * yy - xy * xy;
  const lane factor = per_trace * lane_reciprocal(determinant);
  looseness[0] = yy * factor;
  looseness[1] = xx * factor;
  const lane ua = (yy * sums[MOMENT_XA] - xy * sums[MOMENT_YA]) * factor;
  const lane va = (xx * sums[MOMENT_YA] - xy * sums[MOMENT_XA]) * factor;
  const lane ub = (yy * sums[MOMENT_XB] - xy * sums[MOMENT_YB]) * factor;
  const lane vb = (xx * sums[MOMENT_YB] - xy * sums[MOMENT_XB]) * factor;
  /* The gain equals the variances that no shift explains. A regression would lower it in noise. */
  const lane rest_a = sums[MOMENT_AA] - ua * sums[MOMENT_XA] - va * sums[MOMENT_YA];
  const lane rest_b = sums[MOMENT_BB] - ub * sums[MOMENT_XB] - vb * sums[MOMENT_YB];
  const lane gain = lane_sqrt(lane_max(rest_a, REAL(1e-6) * sums[MOMENT_AA]) /
                              lane_max(rest_b, REAL(1e-6) * sums[MOMENT_BB]));
  *u = ua - gain * ub;
  *v = va - gain * vb;
  *contrast = trace * (REAL(0.5) - lane_sqrt(lane_max(REAL(0.25) - determinant, lane_zero())));
  const lane_mask not_stripes = lane_less(lane_splat(REAL(1e-4)), determinant);
  const lane_mask not_ramp = lane_less(REAL(1e-4) * (sums[MOMENT_XX] + sums[MOMENT_YY]), trace);
  const lane_mask not_flat = has_texture(REAL(4) * trace, sums[MOMENT_MEAN_A], sums[MOMENT_WEIGHT]);
  return lane_and(lane_and(not_stripes, not_ramp), lane_and(not_flat, lane_is_finite(*u + *v)));
}

LANE_FUNCTION void fit_window(const tracking_tile* tile, const tracking_pass* pass, point at) {
  lane sums[MOMENT_COUNT], u, v, contrast, looseness[2];
  join_moments(tile, sheet_at(tile, tile->row_moments, at.x, at.y, 0), tile->row_moments.layer,
               tile->row_moments.row, larger(-tile->window_radius, -at.y),
               smaller(tile->window_radius, tile->cell_rows - 1 - at.y), sums);
  sums[MOMENT_WEIGHT] = lane_or_zero(lane_is_before(at, tile->cell_columns), sums[MOMENT_WEIGHT]);
  const lane_mask textured =
      lane_and(has_texture(sums[MOMENT_AA], sums[MOMENT_MEAN_A], sums[MOMENT_WEIGHT]),
               has_texture(sums[MOMENT_BB], sums[MOMENT_MEAN_B], sums[MOMENT_WEIGHT]));
  lane_mask solved = lane_and(textured, solve_window(sums, &u, &v, &contrast, looseness));
  const lane remainder[2] = {u, v};
  const lane old_u = sheet_load(tile, tile->flow, at.x, at.y, FLOW_X);
  const lane old_v = sheet_load(tile, tile->flow, at.x, at.y, FLOW_Y);
  if (pass->last) {
    /* The remainder restores detail that the window has blurred, and brings noise with it. */
    const real share = REAL(0.75);
    u = old_u + share * u;
    v = old_v + share * v;
  }
  const lane reach = lane_max(lane_abs(u), lane_abs(v));
  solved = lane_and(solved, lane_less(reach, lane_splat(tile->flow_limit)));
  sheet_store(tile, tile->flow, at.x, at.y, FLOW_X, lane_select(solved, u, old_u));
  sheet_store(tile, tile->flow, at.x, at.y, FLOW_Y, lane_select(solved, v, old_v));
  if (!pass->last)
    return;
  const lane correlation = lane_or_zero(
      textured, sums[MOMENT_AB] / (lane_sqrt(sums[MOMENT_AA]) * lane_sqrt(sums[MOMENT_BB])));
  const lane_mask matched = lane_less_equal(lane_splat(tile->minimum_correlation), correlation);
  sheet_store(tile, tile->flow, at.x, at.y, FLOW_QUALITY, correlation);
  sheet_store(tile, tile->flow, at.x, at.y, FLOW_COVERED,
              lane_one_if(lane_less(lane_splat(REAL(0.5 * 4)), sums[MOMENT_WEIGHT])));
  const lane residual = REAL(2) * (REAL(1) - correlation) * sums[MOMENT_AA];
  LANE_UNROLL
  for (int axis = 0; axis < 2; ++axis)
    sheet_store(tile, tile->flow, at.x, at.y, FLOW_ERROR_X + axis,
                flow_error(tile, residual * looseness[axis], remainder[axis], sums[MOMENT_WEIGHT]));
  sheet_store(tile, tile->flow, at.x, at.y, FLOW_MISFIT,
              lane_or_zero(lane_and(solved, matched),
                           lane_max(residual / contrast, lane_splat(REAL(1e-6)))));
}

#endif
