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

LANE_FUNCTION void shift_of(const tracking_tile* tile, int index, int* x, int* y) {
  const int side = 2 * tile->search_radius + 1;
  *x = index % side - tile->search_radius;
  *y = index / side - tile->search_radius;
}

/* Sums over the pixels of a block that are present in both frames, on a chequerboard: neighbouring
 * gradients say much the same. The layer after the batch compares the first frame with itself. */
LANE_FUNCTION void sum_overlap(const tracking_tile* tile, const tracking_pass* pass, point at) {
  const bool own = at.layer == pass->shift_count;
  int shift_x = 0, shift_y = 0;
  if (!own)
    shift_of(tile, pass->first_shift + at.layer, &shift_x, &shift_y);
  const int x = at.x * BLOCK_PIXELS, y = at.y * BLOCK_PIXELS;
  const int row = tile->gradients.row, layer = tile->gradients.layer;
  lane along_x = lane_zero(), along_y = lane_zero(), first = lane_zero(), second = lane_zero();
  for (int i = 0; i < BLOCK_PIXELS; ++i) {
    const real* a = gradient_at(tile, FIRST_FRAME, x + i, y + i % 2);
    const real* b =
        gradient_at(tile, own ? FIRST_FRAME : SECOND_FRAME, x + i + shift_x, y + i % 2 + shift_y);
    LANE_UNROLL
    for (int j = 0; j < BLOCK_PIXELS; j += 2) {
      const int offset = j * row;
      const lane ax = lane_load(a + offset), ay = lane_load(a + offset + layer);
      const lane bx = lane_load(b + offset), by = lane_load(b + offset + layer);
      const lane aa = ax * ax + ay * ay, bb = bx * bx + by * by;
      along_x += ax * bx;
      along_y += ay * by;
      first += lane_or_zero(lane_is_positive(bb), aa);
      second += lane_or_zero(lane_is_positive(aa), bb);
    }
  }
  const int sums = OVERLAP_SUMS * at.layer;
  sheet_store(tile, tile->overlaps, at.x, at.y, sums + OVERLAP_PRODUCT, along_x + along_y);
  sheet_store(tile, tile->overlaps, at.x, at.y, sums + OVERLAP_FIRST_ENERGY, first);
  sheet_store(tile, tile->overlaps, at.x, at.y, sums + OVERLAP_SECOND_ENERGY, second);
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
