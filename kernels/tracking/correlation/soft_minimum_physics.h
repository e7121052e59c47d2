/* The soft minimum: every whole shift s votes with the weight exp(-k C(s) / S(s)). */
#ifndef SONDE_TRACKING_SOFT_MINIMUM_PHYSICS_H
#define SONDE_TRACKING_SOFT_MINIMUM_PHYSICS_H

#include "tracking/correlation/sheet.h"

/* The weights are kept relative to the best shift so far, so they cannot all underflow. */
typedef struct soft_votes {
  lane least, total, x, y;
} soft_votes;

LANE_FUNCTION lane binomial_sum(const lane values[5]) {
  return (values[0] + values[4]) + REAL(4) * (values[1] + values[3]) + REAL(6) * values[2];
}

/* A shift with S = 0, such as the zero shift or any in a flat patch, has no vote. */
LANE_FUNCTION void cast_vote(soft_votes* votes, lane cross, lane self, real stiffness, real x,
                             real y) {
  const lane ratio = (cross - self) / self; /* less 1: exactly 0 for equal frames */
  const lane_mask counts = lane_is_finite(ratio);
  const lane_mask best = lane_and(counts, lane_less(ratio, votes->least));
  const lane factor = lane_exp(-stiffness * lane_abs(ratio - votes->least));
  const lane one = lane_splat(REAL(1));
  const lane kept = lane_select(best, factor, one);
  const lane weight = lane_select(best, one, lane_or_zero(counts, factor));
  votes->least = lane_select(best, ratio, votes->least);
  votes->total = kept * votes->total + weight;
  votes->x = kept * votes->x + weight * x;
  votes->y = kept * votes->y + weight * y;
}

/* One row of C and S. A pixel that is missing in either is left out of both. */
LANE_FUNCTION void sum_differences(const real* first, const real* moved_first,
                                   const real* moved_second, lane* cross, lane* self) {
  lane crosses[5], selves[5];
  LANE_UNROLL
  for (int i = 0; i < 5; ++i) {
    const lane here = lane_load(first + i);
    const lane c = lane_load(moved_second + i) - here, s = lane_load(moved_first + i) - here;
    const lane_mask present = lane_is_present(c + s);
    crosses[i] = lane_or_zero(present, c * c);
    selves[i] = lane_or_zero(present, s * s);
  }
  *cross = binomial_sum(crosses);
  *self = binomial_sum(selves);
}

/* A point is a strip of rows, which share their sums along x. */
LANE_FUNCTION void weigh_shifts(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  const int top = at.y * SOFT_STRIP_ROWS, radius = tile->search_radius;
  soft_votes votes[SOFT_STRIP_ROWS];
  LANE_UNROLL
  for (int j = 0; j < SOFT_STRIP_ROWS; ++j) {
    votes[j].least = lane_splat(REAL(3e38));
    votes[j].total = votes[j].x = votes[j].y = lane_zero();
  }
  for (int y = -radius; y <= radius; ++y)
    for (int x = -radius; x <= radius; ++x) {
      lane cross[SOFT_STRIP_ROWS + 4], self[SOFT_STRIP_ROWS + 4];
      LANE_UNROLL
      for (int j = 0; j < SOFT_STRIP_ROWS + 4; ++j) {
        const int left = at.x - 2, row = top + j - 2;
        sum_differences(sheet_at(tile, tile->frames, left, row, FIRST_FRAME),
                        sheet_at(tile, tile->frames, left + x, row + y, FIRST_FRAME),
                        sheet_at(tile, tile->frames, left + x, row + y, SECOND_FRAME), &cross[j],
                        &self[j]);
      }
      LANE_UNROLL
      for (int j = 0; j < SOFT_STRIP_ROWS; ++j)
        cast_vote(&votes[j], binomial_sum(cross + j), binomial_sum(self + j), tile->stiffness,
                  REAL(x), REAL(y));
    }
  LANE_UNROLL
  for (int j = 0; j < SOFT_STRIP_ROWS; ++j) {
    sheet_store(tile, tile->soft_flow, at.x, top + j, FLOW_X, votes[j].x / votes[j].total);
    sheet_store(tile, tile->soft_flow, at.x, top + j, FLOW_Y, votes[j].y / votes[j].total);
  }
}

#endif
