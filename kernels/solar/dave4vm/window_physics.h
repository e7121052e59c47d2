/* The sums over a window that DAVE4VM's normal equations are made of: the products of two terms,
 * times powers of the offsets X and Y from the window's centre. They are taken along y, then
 * along x. */
#ifndef SONDE_DAVE4VM_WINDOW_PHYSICS_H
#define SONDE_DAVE4VM_WINDOW_PHYSICS_H

#include "core/lanes.h"
#include "solar/dave4vm/job.h"

LANE_FUNCTION real* stack_at(plane_stack stack, int64_t x, int64_t y, int plane) {
  return stack.origin + (x + y * stack.row + plane * stack.plane);
}
LANE_FUNCTION lane stack_load(plane_stack stack, int64_t x, int64_t y, int plane) {
  return lane_load(stack_at(stack, x, y, plane));
}

/* Turns the two frames into their mean and the change of Bz, along the image's axes. A strong
 * horizontal field that turns round by over 120 degrees was disambiguated wrongly in one frame. */
LANE_FUNCTION void join_frames(const flow_model* model, const flow_patch* patch, int64_t x,
                               int64_t y) {
  lane field[2][3];
  LANE_UNROLL
  for (int i = 0; i < FRAME_PLANES; ++i) {
    const float* axis = model->axes[i % 3];
    const int first = i / 3 * 3;
    field[i / 3][i % 3] = axis[0] * stack_load(patch->frames, x, y, first) +
                          axis[1] * stack_load(patch->frames, x, y, first + 1) +
                          axis[2] * stack_load(patch->frames, x, y, first + 2);
  }
  const lane *a = field[0], *b = field[1];
  const lane before = a[0] * a[0] + a[1] * a[1], after = b[0] * b[0] + b[1] * b[1];
  const lane along = a[0] * b[0] + a[1] * b[1];
  const lane_mask reversed = lane_and(
      lane_less(lane_splat(model->reversal_field * model->reversal_field), lane_min(before, after)),
      lane_less(REAL(2) * along, -lane_sqrt(before * after)));
  const lane_mask usable =
      lane_and(lane_not(reversed),
               lane_less(before + after + a[2] * a[2] + b[2] * b[2], lane_splat(REAL(1e30))));
  const lane half = lane_select(usable, lane_splat(REAL(0.5)), lane_splat(REAL(NAN)));
  LANE_UNROLL
  for (int k = 0; k < 3; ++k)
    lane_store(stack_at(patch->frames, x, y, MEAN_X + k), half * (a[k] + b[k]));
  lane_store(stack_at(patch->frames, x, y, CHANGE_Z), b[2] - a[2]);
}

LANE_FUNCTION lane slope_along(const real* centre, int64_t step) {
  return SLOPE_NEAR * (lane_load(centre + step) - lane_load(centre - step)) +
         SLOPE_FAR * (lane_load(centre + 2 * step) - lane_load(centre - 2 * step));
}

LANE_FUNCTION lane fourth_difference(const real* centre, int64_t step) {
  return (lane_load(centre + 2 * step) + lane_load(centre - 2 * step)) -
         REAL(4) * (lane_load(centre + step) + lane_load(centre - step)) +
         REAL(6) * lane_load(centre);
}

/* The power of Bz's fourth differences, less six times that of its slopes. Over a window this is 0
 * for waves of 4.3 pixels, whose slopes come out 12% too small, and for ridges 2.3 pixels wide at
 * half their height. */
LANE_FUNCTION lane roughness_at(const real* centre, int64_t row, lane slope_x, lane slope_y) {
  const lane along_x = fourth_difference(centre, 1), along_y = fourth_difference(centre, row);
  return along_x * along_x + along_y * along_y - REAL(6) * (slope_x * slope_x + slope_y * slope_y);
}

LANE_FUNCTION void store_terms(const flow_model* model, const flow_patch* patch, int64_t x,
                               int64_t y) {
  const plane_stack mean = patch->frames;
  lane terms[TERMS];
  terms[TERM_SLOPE_X] = slope_along(stack_at(mean, x, y, MEAN_Z), 1);
  terms[TERM_SLOPE_Y] = slope_along(stack_at(mean, x, y, MEAN_Z), mean.row);
  terms[TERM_CONVERGENCE] =
      -model->per_pixel[0] * slope_along(stack_at(mean, x, y, MEAN_X), 1) -
      model->per_pixel[1] * slope_along(stack_at(mean, x, y, MEAN_Y), mean.row);
  terms[TERM_Z] = stack_load(mean, x, y, MEAN_Z);
  terms[TERM_X] = -model->per_pixel[0] * stack_load(mean, x, y, MEAN_X);
  terms[TERM_Y] = -model->per_pixel[1] * stack_load(mean, x, y, MEAN_Y);
  terms[TERM_CHANGE] = stack_load(mean, x, y, CHANGE_Z);
  terms[TERM_PRESENT] = lane_splat(REAL(1));
  terms[TERM_ROUGHNESS] = roughness_at(stack_at(mean, x, y, MEAN_Z), mean.row, terms[TERM_SLOPE_X],
                                       terms[TERM_SLOPE_Y]);
  const lane_mask present = lane_is_finite(terms[TERM_CONVERGENCE] + terms[TERM_Z]);
  LANE_UNROLL
  for (int i = 0; i < TERMS; ++i)
    lane_store(stack_at(patch->terms, x, y, i), lane_select(present, terms[i], lane_splat(0)));
}

/* The highest power of the offsets that the product of two terms is needed with. */
LANE_FUNCTION int degree_of(int first, int second) {
  return (first < SLOPE_TERMS) + (second < SLOPE_TERMS);
}

/* The plane of a product's column sum with Y^0; those with higher powers follow it. `first` is not
 * after `second`. The window's last plane has the sum of TERM_PRESENT. */
LANE_FUNCTION int column_sum_of(int first, int second) {
  const int starts[TERM_PRESENT] = {0, 17, 31, 42, 46, 49, 51};
  int plane = starts[first];
  LANE_UNROLL
  for (int earlier = 0; earlier < TERM_PRESENT; ++earlier)
    plane += earlier >= first && earlier < second ? degree_of(first, earlier) + 1 : 0;
  return plane;
}

/* All products whose first term lies from `from` to before `to`, in one pass down the window. */
LANE_FUNCTION void sum_some_columns(const flow_model* model, const flow_patch* patch, int64_t x,
                                    int64_t y, int from, int to) {
  lane sums[WINDOW_SUMS];
  const int first_sum = column_sum_of(from, from);
  const int end_sum = to < TERM_PRESENT ? column_sum_of(to, to) : WINDOW_SUMS;
  LANE_UNROLL
  for (int i = first_sum; i < end_sum; ++i)
    sums[i] = lane_splat(0);
  LANE_KEEP_LOOP
  for (int k = -model->radius; k <= model->radius; ++k) {
    const real weight = model->weights[0][k < 0 ? -k : k];
    LANE_UNROLL
    for (int first = from; first < to; ++first) {
      lane weighted[3];
      weighted[0] = weight * stack_load(patch->terms, x, y + k, first);
      weighted[1] = (real)k * weighted[0];
      weighted[2] = (real)k * weighted[1];
      LANE_UNROLL
      for (int second = first; second < TERM_PRESENT; ++second) {
        const lane other = stack_load(patch->terms, x, y + k, second);
        LANE_UNROLL
        for (int power = 0; power <= degree_of(first, second); ++power)
          sums[column_sum_of(first, second) + power] += weighted[power] * other;
      }
    }
    if (to == TERM_PRESENT)
      sums[WINDOW_SUMS - 1] += weight * stack_load(patch->terms, x, y + k, TERM_PRESENT);
  }
  LANE_UNROLL
  for (int i = first_sum; i < end_sum; ++i)
    lane_store(stack_at(patch->column_sums, x, y, i), sums[i]);
}

/* Of the values `step` apart about `centre`. */
LANE_FUNCTION lane sum_within_reach(const flow_model* model, const real* centre, int64_t step) {
  lane sum = model->reach_weights[0] * lane_load(centre);
  LANE_KEEP_LOOP
  for (int k = 1; k <= model->reach; ++k)
    sum += model->reach_weights[k] * (lane_load(centre + k * step) + lane_load(centre - k * step));
  return sum;
}

/* In four parts, so that each part's sums stay in registers. */
LANE_FUNCTION void sum_columns(const flow_model* model, const flow_patch* patch, int64_t x,
                               int64_t y) {
  sum_some_columns(model, patch, x, y, TERM_SLOPE_X, TERM_SLOPE_Y);
  sum_some_columns(model, patch, x, y, TERM_SLOPE_Y, TERM_CONVERGENCE);
  sum_some_columns(model, patch, x, y, TERM_CONVERGENCE, TERM_Z);
  sum_some_columns(model, patch, x, y, TERM_Z, TERM_PRESENT);
  lane_store(
      stack_at(patch->column_sums, x, y, ROUGHNESS_SUM),
      sum_within_reach(model, stack_at(patch->terms, x, y, TERM_ROUGHNESS), patch->terms.row));
}

/* A window's sums, by the plane of the column sums and the power of X. */
typedef struct window_sums {
  lane of[WINDOW_SUMS][3];
} window_sums;

/* The highest power of X that a plane of the column sums is needed with. */
LANE_FUNCTION int degree_along_x(int plane) {
  int degree = 0;
  LANE_UNROLL
  for (int first = 0; first < SLOPE_TERMS; ++first) {
    LANE_UNROLL
    for (int second = first; second < TERM_PRESENT; ++second) {
      const int left = degree_of(first, second) - (plane - column_sum_of(first, second));
      degree = left >= 0 && left <= degree_of(first, second) ? left : degree;
    }
  }
  return degree;
}

enum {
  PLANES_TOGETHER = 6 /* whose sums stay in registers */
};

/* The planes from `first` on, in one pass across the window. */
LANE_FUNCTION void sum_some_rows(const flow_model* model, const flow_patch* patch, int64_t x,
                                 int64_t y, int first, window_sums* all) {
  const int count = WINDOW_SUMS - first < PLANES_TOGETHER ? WINDOW_SUMS - first : PLANES_TOGETHER;
  lane sums[PLANES_TOGETHER][3];
  LANE_UNROLL
  for (int i = 0; i < count; ++i) {
    sums[i][0] = model->weights[0][0] * stack_load(patch->column_sums, x, y, first + i);
    sums[i][1] = sums[i][2] = lane_splat(0);
  }
  LANE_KEEP_LOOP
  for (int k = 1; k <= model->radius; ++k) {
    LANE_UNROLL
    for (int i = 0; i < count; ++i) {
      lane right = stack_load(patch->column_sums, x + k, y, first + i);
      lane left = stack_load(patch->column_sums, x - k, y, first + i);
#ifdef LANE_IN_REGISTER /* these loads straddle cache lines, and must not be repeated */
      __asm__("" : LANE_IN_REGISTER(right), LANE_IN_REGISTER(left));
#endif
      LANE_UNROLL
      for (int power = 0; power <= degree_along_x(first + i); ++power)
        sums[i][power] += model->weights[power][k] * (power == 1 ? right - left : right + left);
    }
  }
  LANE_UNROLL
  for (int i = 0; i < 3 * count; ++i)
    if (i % 3 <= degree_along_x(first + i / 3))
      all->of[first + i / 3][i % 3] = sums[i / 3][i % 3];
#ifdef LANE_IN_REGISTER /* GCC would keep the running sums in memory too, for the fit's sake */
  __asm__("" : : "r"(all) : "memory");
#endif
}

LANE_FUNCTION void sum_rows(const flow_model* model, const flow_patch* patch, int64_t x, int64_t y,
                            window_sums* sums) {
  LANE_UNROLL
  for (int first = 0; first < WINDOW_SUMS; first += PLANES_TOGETHER)
    sum_some_rows(model, patch, x, y, first, sums);
}

#endif
