/* Reading and writing sheets on lanes. A lane holds neighbouring points along x. */
#ifndef SONDE_TRACKING_SHEET_H
#define SONDE_TRACKING_SHEET_H

#include "core/lanes.h"
#include "tracking/job.h"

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

LANE_FUNCTION lane lane_zero(void) { return lane_splat(REAL(0)); }
LANE_FUNCTION lane lane_missing(void) { return lane_splat(REAL(NAN)); }
LANE_FUNCTION lane_mask lane_is_present(lane x) { return lane_equal(x, x); }
LANE_FUNCTION lane lane_or_zero(lane_mask keep, lane x) {
  return lane_select(keep, x, lane_zero());
}
LANE_FUNCTION lane_mask lane_is_positive(lane x) { return lane_less(lane_zero(), x); }
/* The x of each lane. */
LANE_FUNCTION lane lane_columns(point at) { return lane_index() + REAL(at.x); }

/* Splits 2 * LANE_COUNT values into those at even and at odd places. */
LANE_FUNCTION void lane_load_pairs(const real* values, lane* even, lane* odd) {
#if LANE_COUNT == 1
  *even = values[0];
  *odd = values[1];
#else
#if LANE_COUNT == 4
#define EVERY_OTHER(i) i, (i) + 2, (i) + 4, (i) + 6
#elif LANE_COUNT == 8
#define EVERY_OTHER(i) i, (i) + 2, (i) + 4, (i) + 6, (i) + 8, (i) + 10, (i) + 12, (i) + 14
#else
#define EIGHT_FROM(i) i, (i) + 2, (i) + 4, (i) + 6, (i) + 8, (i) + 10, (i) + 12, (i) + 14
#define EVERY_OTHER(i) EIGHT_FROM(i), EIGHT_FROM((i) + 16)
#endif
  const lane low = lane_load(values), high = lane_load(values + LANE_COUNT);
#ifdef __clang__
  *even = __builtin_shufflevector(low, high, EVERY_OTHER(0));
  *odd = __builtin_shufflevector(low, high, EVERY_OTHER(1));
#else
  *even = __builtin_shuffle(low, high, (lane_int){EVERY_OTHER(0)});
  *odd = __builtin_shuffle(low, high, (lane_int){EVERY_OTHER(1)});
#endif
#endif
}

LANE_FUNCTION void clear_sheet(const tracking_tile* tile, const tracking_pass* pass, point at) {
  sheet_store(tile, pass->cleared, at.x, at.y, at.layer, lane_zero());
}

#endif
