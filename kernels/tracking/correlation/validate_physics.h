/* Which cells are valid. A match that leaves almost no residual is certain. Any other may be
 * chance, whatever its correlation: it needs the support of the blocks around it, and must agree
 * with the cells a window away. */
#ifndef SONDE_TRACKING_VALIDATE_PHYSICS_H
#define SONDE_TRACKING_VALIDATE_PHYSICS_H

#include "tracking/correlation/refine_physics.h"

enum {
  NEIGHBOURS = 8
};

/* Neighbours k and 7 - k lie opposite each other. */
LANE_FUNCTION lane neighbour_of(const tracking_tile* tile, point at, int k, int distance,
                                int layer) {
  const int place = k + (k >= NEIGHBOURS / 2);
  return sheet_load(tile, tile->flow, at.x + (place % 3 - 1) * distance,
                    at.y + (place / 3 - 1) * distance, layer);
}

LANE_FUNCTION void put_in_order(lane* low, lane* high) {
  const lane least = lane_min(*low, *high);
  *high = lane_max(*low, *high);
  *low = least;
}

/* Sorts each half, whose smaller and larger four then follow by comparing them crosswise. */
LANE_FUNCTION lane median_of(lane values[NEIGHBOURS]) {
  LANE_UNROLL
  for (int first = 0; first < NEIGHBOURS; first += 4) {
    lane* half = values + first;
    put_in_order(&half[0], &half[1]);
    put_in_order(&half[2], &half[3]);
    put_in_order(&half[0], &half[2]);
    put_in_order(&half[1], &half[3]);
    put_in_order(&half[1], &half[2]);
  }
  LANE_UNROLL
  for (int k = 0; k < 4; ++k)
    put_in_order(&values[k], &values[NEIGHBOURS - 1 - k]);
  return REAL(0.5) * (lane_max(lane_max(values[0], values[1]), lane_max(values[2], values[3])) +
                      lane_min(lane_min(values[4], values[5]), lane_min(values[6], values[7])));
}

/* The normalised median test (Westerweel and Scarano, "Universal outlier detection for PIV data"),
 * with an allowance of 0.8 pixels for noise. Missing neighbours
 * count as very high and very low in turn, which leaves the median among the others. */
LANE_FUNCTION lane_mask passes_median_test(const tracking_tile* tile, point at) {
  lane_mask present[NEIGHBOURS];
  lane stand_in[NEIGHBOURS], extreme = lane_splat(REAL(1e30)), count = lane_zero();
  LANE_UNROLL
  for (int k = 0; k < NEIGHBOURS; ++k) {
    present[k] = lane_is_positive(neighbour_of(tile, at, k, tile->neighbour_distance, FLOW_MISFIT));
    stand_in[k] = extreme;
    extreme = lane_select(present[k], extreme, -extreme);
    count += lane_one_if(present[k]);
  }
  lane_mask passed = lane_less_equal(lane_splat(REAL(2)), count);
  LANE_UNROLL
  for (int axis = FLOW_X; axis <= FLOW_Y; ++axis) {
    lane flow[NEIGHBOURS], sorted[NEIGHBOURS];
    LANE_UNROLL
    for (int k = 0; k < NEIGHBOURS; ++k) {
      flow[k] = neighbour_of(tile, at, k, tile->neighbour_distance, axis);
      sorted[k] = lane_select(present[k], flow[k], stand_in[k]);
    }
    const lane median = median_of(sorted);
    LANE_UNROLL
    for (int k = 0; k < NEIGHBOURS; ++k)
      sorted[k] = lane_select(present[k], lane_abs(flow[k] - median), stand_in[k]);
    const lane off = lane_abs(sheet_load(tile, tile->flow, at.x, at.y, axis) - median);
    passed = lane_and(passed, lane_less(off, REAL(2) * median_of(sorted) + REAL(0.8)));
  }
  return passed;
}

/* Across a tear in the flow a window blends both sides, and the median test sees nothing amiss. But
 * the flow then changes as much within half a window as within a whole one. */
LANE_FUNCTION lane_mask is_continuous(const tracking_tile* tile, point at) {
  const int far = tile->neighbour_distance, near = far / 2;
  lane step = lane_zero();
  LANE_UNROLL
  for (int k = 1; k < NEIGHBOURS / 2; k += 2) {
    const int opposite = NEIGHBOURS - 1 - k;
    const lane_mask known =
        lane_is_positive(lane_min(neighbour_of(tile, at, k, far, FLOW_MISFIT),
                                  neighbour_of(tile, at, opposite, far, FLOW_MISFIT)));
    LANE_UNROLL
    for (int axis = FLOW_X; axis <= FLOW_Y; ++axis) {
      const lane inner =
          neighbour_of(tile, at, k, near, axis) - neighbour_of(tile, at, opposite, near, axis);
      const lane outer =
          neighbour_of(tile, at, k, far, axis) - neighbour_of(tile, at, opposite, far, axis);
      step = lane_max(step, lane_or_zero(known, lane_abs(inner - REAL(0.5) * outer)));
    }
  }
  return lane_less(step, lane_splat(REAL(1)));
}

/* Beside an edge the window is lopsided, and gives the flow of a point further in. That is wrong
 * where the flow changes fast towards the edge. */
LANE_FUNCTION lane_mask is_sheared_at_edge(const tracking_tile* tile, point at) {
  const int far = tile->neighbour_distance, near = far / 2;
  lane change = lane_zero();
  const int sides[4] = {1, 3, 4, 6};
  LANE_UNROLL
  for (int side = 0; side < 4; ++side) {
    const int outwards = sides[side], inwards = NEIGHBOURS - 1 - outwards;
    const lane_mask at_edge =
        lane_and(lane_not(lane_is_positive(neighbour_of(tile, at, outwards, near, FLOW_COVERED))),
                 lane_is_positive(neighbour_of(tile, at, inwards, far, FLOW_MISFIT)));
    LANE_UNROLL
    for (int axis = FLOW_X; axis <= FLOW_Y; ++axis)
      change = lane_max(
          change, lane_or_zero(at_edge, lane_abs(neighbour_of(tile, at, inwards, far, axis) -
                                                 neighbour_of(tile, at, inwards, near, axis))));
  }
  /* In a poor match such a change is noise, which the median test judges. */
  const lane misfit = sheet_load(tile, tile->flow, at.x, at.y, FLOW_MISFIT);
  return lane_and(lane_less(lane_splat(REAL(0.8)), change), lane_less(misfit, lane_splat(REAL(2))));
}

LANE_FUNCTION void validate_cell(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  const lane misfit = sheet_load(tile, tile->flow, at.x, at.y, FLOW_MISFIT);
  lane_mask valid = lane_is_positive(misfit);
  const lane_mask certain = lane_less(misfit, lane_splat(REAL(0.1)));
  if (!tile->soft_minimum && lane_any(lane_and(valid, lane_not(certain)))) {
    lane_mask trusted = lane_and(
        lane_is_positive(block_of_cell(tile, at, BLOCK_SUPPORTED)),
        lane_is_within(
            sheet_load(tile, tile->flow, at.x, at.y, FLOW_X) - block_of_cell(tile, at, FLOW_X),
            sheet_load(tile, tile->flow, at.x, at.y, FLOW_Y) - block_of_cell(tile, at, FLOW_Y),
            REAL(2)));
    if (!tile->rough)
      trusted = lane_and(lane_and(trusted, passes_median_test(tile, at)),
                         lane_and(is_continuous(tile, at), lane_not(is_sheared_at_edge(tile, at))));
    valid = lane_and(valid, lane_or(certain, trusted));
  }
  sheet_store(tile, tile->flow, at.x, at.y, FLOW_VALID, lane_one_if(valid));
}

#endif
