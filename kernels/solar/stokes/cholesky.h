/* The normal equations' L D L^T factors, one small system in each lane. */
#ifndef SONDE_STOKES_CHOLESKY_H
#define SONDE_STOKES_CHOLESKY_H

#include "solar/stokes/residuals.h"

typedef struct factors {
  lane lower[TRIANGLE];           /* L, below the diagonal */
  lane inverse_pivot[PARAMETERS]; /* 1 / D; 0 takes an unknown out of the system */
} factors;

/* Factors curvature + diag(extra), over the unknowns that are free. A pivot is kept above the
 * rounding error of its diagonal element. */
LANE_FUNCTION void factorize(const lane curvature[TRIANGLE], const lane extra[PARAMETERS],
                             const lane_mask is_free[PARAMETERS], int count, factors* f) {
  LANE_UNROLL
  for (int row = 0; row < count; ++row) {
    lane scaled[PARAMETERS]; /* this row of L D */
    const lane diagonal = curvature[triangle_index(row, row)];
    lane pivot = diagonal + extra[row];
    LANE_UNROLL
    for (int column = 0; column < row; ++column) {
      scaled[column] = curvature[triangle_index(row, column)];
      LANE_UNROLL
      for (int k = 0; k < column; ++k)
        scaled[column] -= scaled[k] * f->lower[triangle_index(column, k)];
      f->lower[triangle_index(row, column)] = scaled[column] * f->inverse_pivot[column];
      pivot -= scaled[column] * f->lower[triangle_index(row, column)];
    }
    pivot = lane_max(pivot, REAL(1e-6) * diagonal + REAL(1e-30));
    f->inverse_pivot[row] = lane_select(is_free[row], lane_reciprocal(pivot), lane_splat(REAL(0)));
  }
}

/* Gives right . solution. */
LANE_FUNCTION lane solve(const factors* f, const lane right[PARAMETERS], int count,
                         lane solution[PARAMETERS]) {
  lane forward[PARAMETERS], product = lane_splat(REAL(0));
  LANE_UNROLL
  for (int row = 0; row < count; ++row) {
    forward[row] = right[row];
    LANE_UNROLL
    for (int k = 0; k < row; ++k)
      forward[row] -= f->lower[triangle_index(row, k)] * forward[k];
  }
  LANE_UNROLL
  for (int row = count - 1; row >= 0; --row) {
    solution[row] = forward[row] * f->inverse_pivot[row];
    product += solution[row] * forward[row];
    LANE_UNROLL
    for (int k = row + 1; k < count; ++k)
      solution[row] -= f->lower[triangle_index(k, row)] * solution[k];
  }
  return product;
}

LANE_FUNCTION void inverse_diagonal(const factors* f, int count, lane diagonal[PARAMETERS]) {
  LANE_UNROLL
  for (int column = 0; column < count; ++column) {
    lane inverse[PARAMETERS]; /* this column of L^-1 */
    diagonal[column] = f->inverse_pivot[column];
    LANE_UNROLL
    for (int row = column + 1; row < count; ++row) {
      inverse[row] = -f->lower[triangle_index(row, column)];
      LANE_UNROLL
      for (int k = column + 1; k < row; ++k)
        inverse[row] -= f->lower[triangle_index(row, k)] * inverse[k];
      diagonal[column] += inverse[row] * inverse[row] * f->inverse_pivot[row];
    }
  }
}

#endif
