/* The search for each block's shift in whole pixels. Every shift is tried at full resolution, as a
 * pyramid would lose fine texture. The score is the normalised correlation of the frames'
 * gradients, which no gain or offset changes. */
#ifndef SONDE_TRACKING_SEARCH_PHYSICS_H
#define SONDE_TRACKING_SEARCH_PHYSICS_H

#include "tracking/frame_physics.h"

/* Gradients are stored by block, so that a lane of blocks reads neighbouring values at any shift.
 * A pixel's place in its block goes into the layer. */
LANE_FUNCTION real* gradient_at(const tracking_tile* tile, int frame, int x, int y) {
  const int phase = x & (BLOCK_PIXELS - 1);
  return sheet_at(tile, tile->gradients, x >> 3, y, 2 * (BLOCK_PIXELS * frame + phase));
}

/* The length is cut to its square root, so that neither a few bright points nor a wide field of
 * noise decides the match. A missing gradient is zero. */
LANE_FUNCTION void store_gradient(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  lane pixels[3][3];
  LANE_UNROLL
  for (int k = 0; k < 9; ++k)
    pixels[k / 3][k % 3] =
        sheet_load(tile, tile->frames, at.x + k % 3 - 1, at.y + k / 3 - 1, at.layer);
  const texture_sample sample = sample_texture(pixels[0], pixels[1], pixels[2]);
  const lane square = sample.slope_x * sample.slope_x + sample.slope_y * sample.slope_y;
  const lane factor = lane_reciprocal(lane_sqrt(lane_sqrt(square)));
  real x[LANE_COUNT], y[LANE_COUNT];
  lane_store(x, lane_or_zero(lane_is_positive(square), factor * sample.slope_x));
  lane_store(y, lane_or_zero(lane_is_positive(square), factor * sample.slope_y));
  LANE_UNROLL
  for (int i = 0; i < LANE_COUNT; ++i) {
    real* target = gradient_at(tile, at.layer, at.x + i, at.y);
    target[0] = x[i];
    target[tile->gradients.layer] = y[i];
  }
}

/* Groups of even and of odd rows take turns. The last may reach beyond the search radius. */
LANE_FUNCTION void shift_of(const tracking_tile* tile, int index, int* x, int* y) {
  const int side = 2 * tile->search_radius + 1, group = index / GROUPED_SHIFTS, row = group / side;
  *x = group % side - tile->search_radius;
  *y = row / 2 * 2 * GROUPED_SHIFTS + row % 2 + 2 * (index % GROUPED_SHIFTS) - tile->search_radius;
}

typedef struct gradient {
  lane x, y, energy;
  lane present; /* 0 or 1 */
} gradient;

LANE_FUNCTION gradient load_gradient(const tracking_tile* tile, const real* column, int row) {
  const int offset = row * tile->gradients.row;
  gradient loaded;
  loaded.x = lane_load(column + offset);
  loaded.y = lane_load(column + offset + tile->gradients.layer);
  loaded.energy = loaded.x * loaded.x + loaded.y * loaded.y;
  loaded.present = lane_or_zero(lane_is_positive(loaded.energy), lane_splat(REAL(1)));
  return loaded;
}

/* Sums over the pixels of a block that are present in both frames, on a chequerboard: neighbouring
 * gradients say much the same. A layer is a group of shifts, which share most of their loads. The
 * one after the batch compares the first frame with itself. */
LANE_FUNCTION void sum_overlap(const tracking_tile* tile, const tracking_pass* pass, point at) {
  const int first = GROUPED_SHIFTS * at.layer;
  const bool own = first == pass->shift_count;
  int shift_x = 0, shift_y = 0;
  if (!own)
    shift_of(tile, pass->first_shift + first, &shift_x, &shift_y);
  lane sums[GROUPED_SHIFTS][OVERLAP_SUMS];
  LANE_UNROLL
  for (int k = 0; k < GROUPED_SHIFTS * OVERLAP_SUMS; ++k)
    sums[k / OVERLAP_SUMS][k % OVERLAP_SUMS] = lane_zero();
  for (int i = 0; i < BLOCK_PIXELS; ++i) {
    const int x = at.x * BLOCK_PIXELS + i, y = at.y * BLOCK_PIXELS + i % 2;
    const real* still = gradient_at(tile, FIRST_FRAME, x, y);
    const real* moved =
        gradient_at(tile, own ? FIRST_FRAME : SECOND_FRAME, x + shift_x, y + shift_y);
    LANE_UNROLL
    for (int j = 0; j < BLOCK_PIXELS; j += 2) {
      const gradient a = load_gradient(tile, still, j);
      LANE_UNROLL
      for (int k = 0; k < GROUPED_SHIFTS; ++k) {
        const gradient b = load_gradient(tile, moved, j + 2 * k);
        sums[k][OVERLAP_PRODUCT] += a.x * b.x;
        sums[k][OVERLAP_FIRST_ENERGY] += a.energy * b.present;
        sums[k][OVERLAP_SECOND_ENERGY] += b.energy * a.present;
        sums[k][OVERLAP_PRODUCT] += a.y * b.y;
      }
    }
  }
  LANE_UNROLL
  for (int k = 0; k < GROUPED_SHIFTS * OVERLAP_SUMS; ++k)
    sheet_store(tile, tile->overlaps, at.x, at.y, OVERLAP_SUMS * first + k,
                sums[k / OVERLAP_SUMS][k % OVERLAP_SUMS]);
}

LANE_FUNCTION void score_shift(const tracking_tile* tile, const tracking_pass* pass, point at) {
  const int radius = tile->search_window_radius, sums = OVERLAP_SUMS * at.layer;
  const int own = OVERLAP_SUMS * pass->shift_count + OVERLAP_FIRST_ENERGY;
  lane product = lane_zero(), first = lane_zero(), second = lane_zero(), whole = lane_zero();
  for (int y = larger(at.y - radius, 0); y <= smaller(at.y + radius, tile->block_rows - 1); ++y)
    for (int x = at.x - radius; x <= at.x + radius; ++x) {
      const real weight =
          tile->search_window[magnitude(x - at.x)] * tile->search_window[magnitude(y - at.y)];
      product += weight * sheet_load(tile, tile->overlaps, x, y, sums + OVERLAP_PRODUCT);
      first += weight * sheet_load(tile, tile->overlaps, x, y, sums + OVERLAP_FIRST_ENERGY);
      second += weight * sheet_load(tile, tile->overlaps, x, y, sums + OVERLAP_SECOND_ENERGY);
      whole += weight * sheet_load(tile, tile->overlaps, x, y, own);
    }
  /* A small overlap matches well by chance, and is trusted less. */
  const lane score = product * lane_sqrt(first / second) / (first + REAL(0.1) * whole);
  sheet_store(tile, tile->scores, at.x, at.y, at.layer,
              lane_or_zero(lane_is_positive(first), score));
}

/* A block with nothing to match keeps the zero shift and a zero score. */
LANE_FUNCTION void pick_shift(const tracking_tile* tile, const tracking_pass* pass, point at) {
  lane best[FLOW_VALID];
  LANE_UNROLL
  for (int layer = 0; layer < FLOW_VALID; ++layer)
    best[layer] = sheet_load(tile, tile->best, at.x, at.y, layer);
  /* Of the equal matches in a repeating pattern, the nearest wins. */
  const real penalty = REAL(0.04) / REAL(tile->search_radius);
  for (int k = 0; k < pass->shift_count; ++k) {
    int x = 0, y = 0;
    shift_of(tile, pass->first_shift + k, &x, &y);
    if (y > tile->search_radius)
      continue;
    const lane score =
        sheet_load(tile, tile->scores, at.x, at.y, k) - penalty * REAL(magnitude(x) + magnitude(y));
    const lane_mask better = lane_less(best[FLOW_QUALITY], score);
    best[FLOW_X] = lane_select(better, lane_splat(REAL(x)), best[FLOW_X]);
    best[FLOW_Y] = lane_select(better, lane_splat(REAL(y)), best[FLOW_Y]);
    best[FLOW_QUALITY] = lane_select(better, score, best[FLOW_QUALITY]);
  }
  LANE_UNROLL
  for (int layer = 0; layer < FLOW_VALID; ++layer)
    sheet_store(tile, tile->best, at.x, at.y, layer, best[layer]);
}

/* Near the edge the true match may lie outside, and then a false one wins. */
LANE_FUNCTION lane trust_in_block(const tracking_tile* tile, point at) {
  const lane x = lane_columns(at) * REAL(BLOCK_PIXELS) - REAL(tile->left);
  const int y = at.y * BLOCK_PIXELS - tile->top;
  const lane to_edge = lane_min(lane_min(x, REAL(tile->width - BLOCK_PIXELS) - x),
                                lane_splat(REAL(smaller(y, tile->height - BLOCK_PIXELS - y))));
  return lane_select(lane_less(to_edge, lane_splat(REAL(tile->search_radius))),
                     lane_splat(REAL(0.8)), lane_splat(REAL(1)));
}

/* A block that has no good match, as when its texture has left the image, takes the shift of a
 * clearly better neighbour. */
LANE_FUNCTION void adopt_shift(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  const int radius = tile->adoption_radius;
  lane shift_x = lane_zero(), shift_y = lane_zero(), best = lane_zero();
  for (int y = larger(at.y - radius, 0); y <= smaller(at.y + radius, tile->block_rows - 1); ++y)
    for (int x = at.x - radius; x <= at.x + radius; ++x) {
      const point neighbour = {x, y, 0};
      const int distance = magnitude(x - at.x) + magnitude(y - at.y);
      const real discount =
          distance ? REAL(0.9) - REAL(0.15) * REAL(distance) / REAL(radius) : REAL(1);
      const lane score = discount * trust_in_block(tile, neighbour) *
                         sheet_load(tile, tile->best, x, y, FLOW_QUALITY);
      const lane_mask better = lane_less(best, score);
      shift_x = lane_select(better, sheet_load(tile, tile->best, x, y, FLOW_X), shift_x);
      shift_y = lane_select(better, sheet_load(tile, tile->best, x, y, FLOW_Y), shift_y);
      best = lane_select(better, score, best);
    }
  sheet_store(tile, tile->block_flow, at.x, at.y, FLOW_X, shift_x);
  sheet_store(tile, tile->block_flow, at.x, at.y, FLOW_Y, shift_y);
}

#endif
