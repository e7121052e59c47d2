/* Reading and writing sheets on lanes. A lane holds neighbouring points along x. */
#ifndef SONDE_TRACKING_SHEET_H
#define SONDE_TRACKING_SHEET_H

#include "core/lanes.h"
#include "tracking/correlation/job.h"
#include "tracking/loops.h"

/* The point that a pass is applied to. */
typedef struct point {
  int x, y, layer;
} point;

LANE_FUNCTION real* sheet_at(const tracking_tile* tile, sheet of, int x, int y, int layer) {
  return tile->memory + (of.origin + x + y * of.row + layer * of.layer);
}
LANE_FUNCTION lane sheet_load(const tracking_tile* tile, sheet of, int x, int y, int layer) {
  return lane_load(sheet_at(tile, of, x, y, layer));
}
LANE_FUNCTION void sheet_store(const tracking_tile* tile, sheet of, int x, int y, int layer,
                               lane value) {
  lane_store(sheet_at(tile, of, x, y, layer), value);
}

LANE_FUNCTION int larger(int a, int b) { return a > b ? a : b; }
LANE_FUNCTION int smaller(int a, int b) { return a < b ? a : b; }
LANE_FUNCTION int magnitude(int a) { return a < 0 ? -a : a; }
LANE_FUNCTION int within(int a, int count) { return smaller(larger(a, 0), count - 1); }

LANE_FUNCTION lane lane_zero(void) { return lane_splat(REAL(0)); }
LANE_FUNCTION lane lane_missing(void) { return lane_splat(REAL(NAN)); }
LANE_FUNCTION lane_mask lane_is_present(lane x) { return lane_equal(x, x); }
LANE_FUNCTION lane lane_or_zero(lane_mask keep, lane x) {
  return lane_select(keep, x, lane_zero());
}
LANE_FUNCTION lane_mask lane_is_positive(lane x) { return lane_less(lane_zero(), x); }
LANE_FUNCTION lane lane_one_if(lane_mask condition) {
  return lane_or_zero(condition, lane_splat(REAL(1)));
}
/* Whether neither component of a vector exceeds the limit. */
LANE_FUNCTION lane_mask lane_is_within(lane x, lane y, real limit) {
  return lane_less_equal(lane_max(lane_abs(x), lane_abs(y)), lane_splat(limit));
}
/* The x of each lane. */
LANE_FUNCTION lane lane_columns(point at) { return lane_index() + REAL(at.x); }
LANE_FUNCTION lane_mask lane_is_before(point at, int column) {
  return lane_less(lane_columns(at), lane_splat(REAL(column)));
}

/* LANE_PICK(low, high, place) has element place(i) of the two lanes, laid end to end, at i. */
#define FOUR_PLACES(place, i) place(i), place((i) + 1), place((i) + 2), place((i) + 3)
#define EIGHT_PLACES(place, i) FOUR_PLACES(place, i), FOUR_PLACES(place, (i) + 4)
#if LANE_COUNT == 4
#define ALL_PLACES(place) FOUR_PLACES(place, 0)
#elif LANE_COUNT == 8
#define ALL_PLACES(place) EIGHT_PLACES(place, 0)
#else
#define ALL_PLACES(place) EIGHT_PLACES(place, 0), EIGHT_PLACES(place, 8)
#endif
#if LANE_COUNT == 1
#define LANE_PICK(low, high, place) (place(0) ? (high) : (low))
#elif defined(__clang__)
#define LANE_PICK(low, high, place) __builtin_shufflevector(low, high, ALL_PLACES(place))
#else
#define LANE_PICK(low, high, place) __builtin_shuffle(low, high, (lane_int){ALL_PLACES(place)})
#endif
#define EVEN_PLACE(i) (2 * (i))
#define ODD_PLACE(i) (2 * (i) + 1)
#define HALF_PLACE(i) ((i) / 2)

/* Splits 2 * LANE_COUNT values into those at even and at odd places. */
LANE_FUNCTION void lane_load_pairs(const real* values, lane* even, lane* odd) {
  const lane low = lane_load(values), high = lane_load(values + LANE_COUNT);
  *even = LANE_PICK(low, high, EVEN_PLACE);
  *odd = LANE_PICK(low, high, ODD_PLACE);
}

/* Each value twice in a row. */
LANE_FUNCTION lane lane_load_doubled(const real* values) {
  const lane all = lane_load(values);
  return LANE_PICK(all, all, HALF_PLACE);
}

LANE_FUNCTION void clear_sheet(const tracking_tile* tile, const tracking_pass* pass, point at) {
  sheet_store(tile, pass->cleared, at.x, at.y, at.layer, lane_zero());
}

#endif
