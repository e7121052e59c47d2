/* Strain tensors, and points that follow the tissue. Matrices are 3 x 3, by rows. */
#ifndef SONDE_STRAIN_STRAIN_PHYSICS_H
#define SONDE_STRAIN_STRAIN_PHYSICS_H

#include "tracking/strain/gradient_physics.h"

/* a' E b */
LANE_FUNCTION lane between(const real a[3], const lane tensor[9], const real b[3]) {
  lane sum = lane_splat(0);
  LANE_UNROLL
  for (int k = 0; k < 9; ++k)
    sum += a[k / 3] * b[k % 3] * tensor[k];
  return sum;
}

LANE_FUNCTION lane cofactor(const lane m[9], int i, int j) {
  const int a = (i + 1) % 3, b = (i + 2) % 3, c = (j + 1) % 3, d = (j + 2) % 3;
  return m[3 * a + c] * m[3 * b + d] - m[3 * a + d] * m[3 * b + c];
}
LANE_FUNCTION lane determinant(const lane m[9]) {
  return m[0] * cofactor(m, 0, 0) + m[1] * cofactor(m, 0, 1) + m[2] * cofactor(m, 0, 2);
}

/* The largest and the smallest eigenvalue within the lattice's line, plane or volume. */
LANE_FUNCTION void principal_strains(const strain_box* box, const lane tensor[9], lane found[2]) {
  const real *first = box->unit[box->axes[0]], *second = box->unit[box->axes[1]];
  if (box->dimensions < 3) {
    const lane a = between(first, tensor, first), shear = between(first, tensor, second);
    const lane b = box->dimensions == 2 ? between(second, tensor, second) : a;
    const lane radius = lane_sqrt(REAL(0.25) * (a - b) * (a - b) + shear * shear);
    found[0] = REAL(0.5) * (a + b) + radius;
    found[1] = REAL(0.5) * (a + b) - radius;
    return;
  }
  const lane mean = (tensor[0] + tensor[4] + tensor[8]) * REAL(1.0 / 3.0), one = lane_splat(1);
  lane deviator[9], squares = lane_splat(0), sine, cosine;
  LANE_UNROLL
  for (int k = 0; k < 9; ++k) {
    deviator[k] = k % 4 ? tensor[k] : tensor[k] - mean;
    squares += deviator[k] * deviator[k];
  }
  const lane size = lane_sqrt(squares * REAL(1.0 / 6.0));
  const lane angle =
      lane_acos(lane_clamp(determinant(deviator) / (REAL(2) * size * size * size), -one, one));
  lane_sincos(angle * REAL(1.0 / 3.0), &sine, &cosine);
  found[0] = mean + REAL(2) * size * cosine;
  found[1] = mean - size * (cosine + REAL(1.7320508075688772) * sine);
}

LANE_FUNCTION void store_strain(const strain_box* box, int64_t at, const lane gradient[9]) {
  const sonde_strain_measure measure = box->parameters.measure;
  const real quadratic = measure == SONDE_STRAIN_GREEN_LAGRANGE  ? REAL(0.5)
                         : measure == SONDE_STRAIN_EULER_ALMANSI ? REAL(-0.5)
                                                                 : REAL(0);
  lane tensor[9], results[RESULT_PLANES], size = lane_splat(0);
  LANE_UNROLL
  for (int k = 0; k < 9; ++k) {
    const int i = k / 3, j = k % 3;
    tensor[k] = REAL(0.5) * (gradient[k] + gradient[3 * j + i]) +
                quadratic * (gradient[i] * gradient[j] + gradient[3 + i] * gradient[3 + j] +
                             gradient[6 + i] * gradient[6 + j]);
    size += lane_abs(tensor[k]);
  }
  LANE_UNROLL
  for (int i = 0; i < 3; ++i) {
    results[PLANE_TENSOR + i] = tensor[4 * i];
    results[PLANE_TENSOR + 3 + i] = tensor[3 * i + (i + 1) % 3];
    results[PLANE_NORMAL + i] = between(box->unit[i], tensor, box->unit[i]);
  }
  principal_strains(box, tensor, results + PLANE_PRINCIPAL);
  results[PLANE_SHEAR] = REAL(0.5) * (results[PLANE_PRINCIPAL] - results[PLANE_PRINCIPAL + 1]);
  results[PLANE_VALID] = lane_splat(1);
  const lane_mask valid = lane_less(size, lane_splat(REAL(1e37))); /* also in single precision */
  LANE_UNROLL
  for (int plane = 0; plane < RESULT_PLANES; ++plane)
    lane_store(
        plane_of(box, &box->results, plane) + at,
        lane_select(valid, results[plane], lane_splat(plane == PLANE_VALID ? 0 : REAL(NAN))));
}

LANE_FUNCTION void measure_sample(const strain_box* box, int64_t at) {
  lane gradient[9];
  for (int k = 0; k < 9; ++k)
    gradient[k] = lane_load(plane_of(box, &box->lattice, PLANE_GRADIENT + k) + at);
  store_strain(box, at, gradient);
}

/* Interpolates the displacement and its gradient between the valid corners of each point's cell.
 * Where some are missing, the gradient bridges the way from their centroid, so a linear field is
 * still exact. Both are NaN if there is none. */
LANE_FUNCTION void interpolate_motion(const strain_box* box, const lane position[3], lane vector[3],
                                      lane gradient[9]) {
  const lane zero = lane_splat(0), one = lane_splat(1);
  lane place[3], total = zero, away[3] = {zero, zero, zero};
  for (int k = 0; k < 9; ++k)
    gradient[k] = vector[k % 3] = zero;
  for (int axis = 0; axis < 3; ++axis) {
    place[axis] = zero;
    for (int i = 0; i < 3; ++i)
      place[axis] += (position[i] - box->origin[i]) * (box->unit[axis][i] / box->spacing[axis]);
  }
  for (int corner = 0; corner < 1 << box->dimensions; ++corner) {
    lane weight = one, index = zero, offset[3] = {zero, zero, zero};
    for (int turn = 0; turn < box->dimensions; ++turn) {
      const int axis = box->axes[turn];
      const lane node = lane_clamp(lane_floor(place[axis]) + (real)(corner >> turn & 1), zero,
                                   lane_splat((real)(box->size[axis] - 1)));
      weight *= lane_max(REAL(1.000001) - lane_abs(place[axis] - node), zero);
      index += node * (real)box->stride[axis];
      for (int i = 0; i < 3; ++i)
        offset[i] += (place[axis] - node) * (box->spacing[axis] * box->unit[axis][i]);
    }
    const lane_int sample = lane_to_int(index);
    const real* gradients = plane_of(box, &box->lattice, PLANE_GRADIENT);
    const lane_mask counts =
        lane_and(lane_greater(weight, zero), lane_is_finite(lane_gather(gradients, sample)));
    total += lane_select(counts, weight, zero);
    for (int k = 0; k < 9; ++k)
      gradient[k] += lane_select(
          counts, weight * lane_gather(gradients + k * box->lattice.plane, sample), zero);
    for (int i = 0; i < 3; ++i) {
      const lane known = lane_gather(plane_of(box, &box->lattice, PLANE_VECTOR + i), sample);
      vector[i] += lane_select(counts, weight * known, zero);
      away[i] += lane_select(counts, weight * offset[i], zero);
    }
  }
  const lane share = lane_select(lane_greater(total, zero), one / total, lane_splat(REAL(NAN)));
  for (int k = 0; k < 9; ++k) {
    gradient[k] *= share;
    vector[k / 3] += gradient[k] * away[k % 3];
  }
  for (int i = 0; i < 3; ++i)
    vector[i] *= share;
}

LANE_FUNCTION void follow_point(const strain_box* box, int64_t at) {
  lane position[3], before[9], vector[3], step[9], after[9];
  for (int i = 0; i < 3; ++i)
    position[i] = lane_load(plane_of(box, &box->results, PLANE_POSITION + i) + at);
  for (int k = 0; k < 9; ++k)
    before[k] = lane_load(plane_of(box, &box->results, PLANE_DEFORMATION + k) + at);
  interpolate_motion(box, position, vector, step);
  LANE_UNROLL
  for (int k = 0; k < 9; ++k) { /* (I + step)(I + before) - I */
    const int row = k / 3 * 3, j = k % 3;
    after[k] = before[k] + step[k] + step[row] * before[j] + step[row + 1] * before[3 + j] +
               step[row + 2] * before[6 + j];
    lane_store(plane_of(box, &box->results, PLANE_DEFORMATION + k) + at, after[k]);
  }
  for (int i = 0; i < 3; ++i)
    lane_store(plane_of(box, &box->results, PLANE_POSITION + i) + at,
               lane_select(lane_is_finite(after[0]), position[i] + vector[i], position[i]));

  if (box->parameters.measure == SONDE_STRAIN_EULER_ALMANSI) { /* the gradient is I - 1/F there */
    lane deformation[9];
    LANE_UNROLL
    for (int k = 0; k < 9; ++k)
      deformation[k] = after[k] + (k % 4 ? REAL(0) : REAL(1));
    const lane inverse = REAL(1) / determinant(deformation);
    LANE_UNROLL
    for (int k = 0; k < 9; ++k)
      after[k] = (k % 4 ? REAL(0) : REAL(1)) - inverse * cofactor(deformation, k % 3, k / 3);
  }
  store_strain(box, at, after);
}

#endif
