/* The normal equations of one pixel's fit, for any number of unknowns.
 *
 * A matrix has a row for each unknown, J^T J, and a last one with J^T r and then r^T r. Only its
 * lower triangle is set. Its Cholesky factor is in double precision. */
#ifndef SONDE_STRATIFIED_NORMAL_PHYSICS_H
#define SONDE_STRATIFIED_NORMAL_PHYSICS_H

#include "solar/stratified/workspace.h"

/* From the workspace's rows, whose last column is the residual. `weights` are squared already. */
LANE_FUNCTION void form_normal_matrix(const workspace* space, int unknowns, int rows,
                                      const real* weights, real* matrix) {
  const int vectors = unknowns / LANE_COUNT + 1, width = space->width;
  SHARE_EACH(item, (unknowns / NORMAL_ROWS + 1) * vectors) {
    const int first = item / vectors * NORMAL_ROWS, column = item % vectors * LANE_COUNT;
    if (column >= first + NORMAL_ROWS)
      continue;
    lane sums[NORMAL_ROWS];
    LANE_UNROLL
    for (int i = 0; i < NORMAL_ROWS; ++i)
      sums[i] = lane_splat(REAL(0));
    const real* row = space->rows;
    LOAD_AHEAD
    for (int r = 0; r < rows; ++r, row += width) {
      const lane weighted = weights[r] * lane_load(row + column);
      const real* factors = (const real*)__builtin_assume_aligned(row + first, 16);
      LANE_UNROLL
      for (int i = 0; i < NORMAL_ROWS; ++i)
        sums[i] += factors[i] * weighted;
    }
    LANE_UNROLL
    for (int i = 0; i < NORMAL_ROWS; ++i)
      lane_store(matrix + ((first + i) * width + column), sums[i]);
  }
  CREW_WAIT();
}

/* What is added to the normal equations. */
typedef struct restraint {
  const real* stiffness; /* of each unknown: 1 over its variance before the data */
  real scatter;          /* the variance of a weighted sample */
  real damping;          /* Levenberg's lambda */
  int held;              /* an unknown that may not move, or -1 */
} restraint;

LANE_FUNCTION double reciprocal_root(double value) {
#ifdef __CUDACC__
  return rsqrt(value);
#else
  return 1.0 / sqrt(value);
#endif
}

/* The factor's diagonal holds reciprocals. Its last row becomes L^-1 times the descent. */
LANE_FUNCTION void factor_normal_matrix(const workspace* space, int unknowns, const real* matrix,
                                        const real* values, restraint extra) {
  /* The elimination works on the transpose, above the diagonal, and with the diagonal's first
   * values in the last row. */
  const ptrdiff_t size = unknowns + 1;
  double *factor = space->factor, *last = factor + unknowns * size;
  LOAD_AHEAD
  SHARE_ROWS(row, 0, unknowns + 1) {
    SHARE_COLUMNS(column, 0, row < unknowns ? row + 1 : row) {
      double entry = (double)matrix[row * space->width + column];
      if (row == column) /* the margin covers the rounding of the matrix's sums */
        entry = last[column] = entry * (1.0 + 1e-6) +
                               (double)(extra.scatter * (extra.stiffness[column] + extra.damping));
      if (row == unknowns)
        entry -= (double)(extra.scatter * extra.stiffness[column] * values[column]);
      factor[column * size + row] = entry;
    }
  }
  for (int column = 0; column < unknowns; ++column) {
    CREW_WAIT();
    const double* own = factor + column * size;
    const double floor = 1e-7 * last[column];
    const double per_root =
        column == extra.held ? 0.0 : reciprocal_root(own[column] > floor ? own[column] : floor);
    SHARE_ROWS(row, column + 1, unknowns) {
      const double multiple = own[row] * per_root * per_root;
      SHARE_COLUMNS(k, row, unknowns + 1) { factor[row * size + k] -= multiple * own[k]; }
    }
    CREW_WAIT();
    SHARE_EACH(offset, unknowns + 1 - column) {
      factor[(column + offset) * size + column] =
          offset == 0 ? per_root : own[column + offset] * per_root;
    }
  }
  CREW_WAIT();
}

/* Sets the step, and gives the fall of the cost that it promises. */
LANE_FUNCTION real solve_step(const workspace* space, int unknowns, real* step) {
  const ptrdiff_t size = unknowns + 1;
  double *right = space->factor + unknowns * size, promised = 0.0;
  for (int row = 0; row < unknowns; ++row)
    promised += right[row] * right[row];
  CREW_WAIT();
  for (int row = unknowns - 1; row >= 0; --row) {
    const double* own = space->factor + row * size;
    const double value = right[row] * own[row];
    SHARE_EACH(k, row) { right[k] -= own[k] * value; }
    if (CREW_RANK == 0)
      step[row] = (real)value;
    CREW_WAIT();
  }
  return (real)promised;
}

/* Puts the transpose of L^-1 above the diagonal, which the two share. */
LANE_FUNCTION void invert_factor(const workspace* space, int unknowns) {
  const ptrdiff_t size = unknowns + 1;
  SHARE_EACH(column, unknowns) {
    double* inverse = space->factor + column * size;
    for (int row = column + 1; row < unknowns; ++row) {
      const double* own = space->factor + row * size;
      double sum = 0.0;
      LOAD_AHEAD
      for (int k = column; k < row; ++k)
        sum -= own[k] * inverse[k];
      inverse[row] = sum * own[row];
    }
  }
  CREW_WAIT();
}

/* After invert_factor(), for samples of unit variance. */
LANE_FUNCTION real variance_of_one(const workspace* space, int unknowns, int unknown) {
  const double* inverse = space->factor + unknown * (ptrdiff_t)(unknowns + 1);
  double variance = 0.0;
  for (int row = unknown; row < unknowns; ++row)
    variance += inverse[row] * inverse[row];
  return (real)variance;
}

/* The same for the sum of shape[i] times unknown i, from `first` to
 * before `end`. */
LANE_FUNCTION real variance_of(const workspace* space, int unknowns, const float* shape, int first,
                               int end) {
  const ptrdiff_t size = unknowns + 1;
  double variance = 0.0;
  for (int row = first; row < unknowns; ++row) {
    double sum = 0.0;
    for (int k = first; k < end && k <= row; ++k)
      sum += space->factor[k * size + row] * (double)shape[k];
    variance += sum * sum;
  }
  return (real)variance;
}

#endif
