/* The search for each block's shift in whole pixels, around its guide. The second frame's gradients
 * are stored moved back by the guide, so all blocks of a lane try the same shift. The score is the
 * normalised correlation of the frames' gradients, which no gain or offset changes. */
#ifndef SONDE_TRACKING_SEARCH_PHYSICS_H
#define SONDE_TRACKING_SEARCH_PHYSICS_H

#include "tracking/correlation/frame_physics.h"

/* Gradients are stored by block, so that a lane of blocks reads neighbouring values at any shift.
 * A pixel's place in its block goes into the layer. */
LANE_FUNCTION real* gradient_at(const tracking_tile* tile, int frame, int x, int y) {
  const int phase = x & (BLOCK_PIXELS - 1);
  return sheet_at(tile, tile->gradients, x >> 3, y, 2 * (BLOCK_PIXELS * frame + phase));
}

/* The pixel of a frame that is compared with (x, y) at the zero shift. */
LANE_FUNCTION const real* guided_pixel(const tracking_tile* tile, int frame, int x, int y) {
  if (frame == SECOND_FRAME) {
    const real* guide = sheet_at(tile, tile->guide, within(x >> 3, tile->block_columns),
                                 within(y >> 3, tile->block_rows), FLOW_X);
    x += (int)guide[0];
    y += (int)guide[tile->guide.layer];
  }
  return sheet_at(tile, tile->frames, x, y, frame);
}

LANE_FUNCTION lane load_from_blocks(const real* left, const real* right) {
  if (LANE_COUNT <= BLOCK_PIXELS)
    return lane_load(left);
  const lane_mask in_left = lane_less(lane_index(), lane_splat(REAL(BLOCK_PIXELS)));
  return lane_select(in_left, lane_load(left), lane_load(right));
}

/* The length is cut to its square root, so that neither a few bright points nor a wide field of
 * noise decides the match. A missing gradient is zero. */
LANE_FUNCTION void find_gradient(const tracking_tile* tile, point at, lane* x, lane* y) {
  lane pixels[3][3];
  /* The widest lane spans two blocks, each with its own guide. */
  const real* left = guided_pixel(tile, at.layer, at.x, at.y);
  const real* right = LANE_COUNT > BLOCK_PIXELS
                          ? guided_pixel(tile, at.layer, at.x + BLOCK_PIXELS, at.y) - BLOCK_PIXELS
                          : left;
  LANE_UNROLL
  for (int k = 0; k < 9; ++k) {
    const int offset = k % 3 - 1 + (k / 3 - 1) * tile->frames.row;
    pixels[k / 3][k % 3] = load_from_blocks(left + offset, right + offset);
  }
  const texture_sample sample = sample_texture(pixels[0], pixels[1], pixels[2]);
  const lane square = sample.slope_x * sample.slope_x + sample.slope_y * sample.slope_y;
  const lane factor = lane_reciprocal(lane_sqrt(lane_sqrt(square)));
  *x = lane_or_zero(lane_is_positive(square), factor * sample.slope_x);
  *y = lane_or_zero(lane_is_positive(square), factor * sample.slope_y);
}

/* One row of pixels of a lane of blocks. Three splits into even and odd sort them by their place.
 */
LANE_FUNCTION void store_gradient(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  lane slopes[2][BLOCK_PIXELS];
  for (int k = 0; k < BLOCK_PIXELS; ++k) {
    const point first = {at.x * BLOCK_PIXELS + k * LANE_COUNT, at.y, at.layer};
    lane x = lane_zero(), y = lane_zero();
    if (first.x < tile->searched_columns)
      find_gradient(tile, first, &x, &y);
    slopes[0][k] = x;
    slopes[1][k] = y;
  }
  LANE_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    lane rounds[4][BLOCK_PIXELS];
    LANE_UNROLL
    for (int k = 0; k < BLOCK_PIXELS; ++k)
      rounds[0][k] = slopes[axis][k];
    LANE_UNROLL
    for (int k = 0; k < 3 * BLOCK_PIXELS; k += 2) {
      const lane* from = rounds[k / BLOCK_PIXELS] + k % BLOCK_PIXELS;
      lane* to = rounds[k / BLOCK_PIXELS + 1] + k % BLOCK_PIXELS / 2;
      to[0] = LANE_PICK(from[0], from[1], EVEN_PLACE);
      to[BLOCK_PIXELS / 2] = LANE_PICK(from[0], from[1], ODD_PLACE);
    }
    LANE_UNROLL
    for (int k = 0; k < BLOCK_PIXELS; ++k)
      sheet_store(tile, tile->gradients, at.x, at.y, 2 * (BLOCK_PIXELS * at.layer + k) + axis,
                  rounds[3][k]);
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

/* The block nearest to a distance in pixels. */
LANE_FUNCTION int nearest_block(int pixels) { return (pixels + BLOCK_PIXELS / 2) >> 3; }

/* The layers hold the batch's shifts, and then those of the search back. That uses the same
 * overlaps: its window is centred on a block of the second frame, which is the shift away from the
 * first frame's. */
LANE_FUNCTION void score_window(const tracking_tile* tile, const tracking_pass* pass, point at,
                                int radius) {
  const bool backward = at.layer >= pass->shift_count;
  const int shift = at.layer - (backward ? pass->shift_count : 0);
  const int layer = tile->overlaps.layer, sums = OVERLAP_SUMS * shift * layer;
  const int own = (OVERLAP_SUMS * pass->shift_count + OVERLAP_FIRST_ENERGY) * layer;
  int shift_x = 0, shift_y = 0;
  if (backward)
    shift_of(tile, pass->first_shift + shift, &shift_x, &shift_y);
  const int centre_x = nearest_block(-shift_x), centre_y = nearest_block(-shift_y);
  lane product = lane_zero(), first = lane_zero(), second = lane_zero(), whole = lane_zero();
  for (int j = -radius; j <= radius; ++j) {
    const int y = at.y + centre_y + j;
    if (y < 0 || y >= tile->block_rows)
      continue;
    const real* row = sheet_at(tile, tile->overlaps, at.x + centre_x, y, 0);
    const real row_weight = tile->search_window[magnitude((centre_y + j) * BLOCK_PIXELS + shift_y)];
    for (int i = -radius; i <= radius; ++i) {
      const real weight =
          row_weight * tile->search_window[magnitude((centre_x + i) * BLOCK_PIXELS + shift_x)];
      product += weight * lane_load(row + (i + sums + OVERLAP_PRODUCT * layer));
      first += weight * lane_load(row + (i + sums + OVERLAP_FIRST_ENERGY * layer));
      second += weight * lane_load(row + (i + sums + OVERLAP_SECOND_ENERGY * layer));
      whole += weight * lane_load(row + (i + own));
    }
  }
  /* A small overlap matches well by chance, and is trusted less. */
  const lane score = product * lane_sqrt(first / second) / (first + REAL(0.1) * whole);
  sheet_store(tile, tile->scores, at.x, at.y, at.layer,
              lane_or_zero(lane_is_positive(first), score));
}

/* The usual window gets a copy with unrolled loops. */
LANE_FUNCTION void score_shift(const tracking_tile* tile, const tracking_pass* pass, point at) {
  if (tile->search_window_radius == 1)
    score_window(tile, pass, at, 1);
  else
    score_window(tile, pass, at, tile->search_window_radius);
}

/* A layer is one part of the batch, in one direction. A block with nothing to match keeps the zero
 * shift and a zero score. */
LANE_FUNCTION void pick_shift(const tracking_tile* tile, const tracking_pass* pass, point at) {
  const int length = (pass->shift_count + pass->pick_count - 1) / pass->pick_count;
  const int first = at.layer / 2 * length, first_score = at.layer % 2 * pass->shift_count;
  lane best[MATCH_LAYERS] = {lane_zero(), lane_zero(), lane_zero()};
  /* Of the equal matches in a repeating pattern, the one that moves least wins. */
  const real penalty = REAL(0.04) / REAL(tile->search_radius);
  const lane guide_x = sheet_load(tile, tile->guide, at.x, at.y, FLOW_X);
  const lane guide_y = sheet_load(tile, tile->guide, at.x, at.y, FLOW_Y);
  const lane guide_length = lane_abs(guide_x) + lane_abs(guide_y);
  const lane_mask inside = lane_is_before(at, tile->block_columns);
  OVERLAP_TURNS
  for (int k = first; k < smaller(first + length, pass->shift_count); ++k) {
    int x = 0, y = 0;
    shift_of(tile, pass->first_shift + k, &x, &y);
    const lane further = lane_abs(guide_x + REAL(x)) + lane_abs(guide_y + REAL(y)) - guide_length;
    const lane match =
        lane_or_zero(inside, sheet_load(tile, tile->scores, at.x, at.y, first_score + k));
    const lane score = y > tile->search_radius ? lane_zero() : match - penalty * further;
    const lane_mask better = lane_and(lane_less(best[MATCH_SCORE], score), lane_is_positive(match));
    best[MATCH_X] = lane_select(better, lane_splat(REAL(x)), best[MATCH_X]);
    best[MATCH_Y] = lane_select(better, lane_splat(REAL(y)), best[MATCH_Y]);
    best[MATCH_SCORE] = lane_select(better, score, best[MATCH_SCORE]);
  }
  LANE_UNROLL
  for (int layer = 0; layer < MATCH_LAYERS; ++layer)
    sheet_store(tile, tile->picks, at.x, at.y, MATCH_LAYERS * at.layer + layer, best[layer]);
}

/* Keeps the best of the parts' picks and of the earlier batches'. A layer is a direction. */
LANE_FUNCTION void merge_picks(const tracking_tile* tile, const tracking_pass* pass, point at) {
  lane best[MATCH_LAYERS];
  LANE_UNROLL
  for (int layer = 0; layer < MATCH_LAYERS; ++layer)
    best[layer] = sheet_load(tile, tile->best, at.x, at.y, MATCH_LAYERS * at.layer + layer);
  lane winner = lane_splat(REAL(-1));
  OVERLAP_TURNS
  for (int part = 0; part < pass->pick_count; ++part) {
    const int first = MATCH_LAYERS * (2 * part + at.layer);
    const lane score = sheet_load(tile, tile->picks, at.x, at.y, first + MATCH_SCORE);
    winner = lane_select(lane_less(best[MATCH_SCORE], score), lane_splat(REAL(first)), winner);
    best[MATCH_SCORE] = lane_max(best[MATCH_SCORE], score);
  }
  const lane_int place =
      lane_to_int(lane_max(winner, lane_zero())) * tile->picks.layer + lane_to_int(lane_index());
  LANE_UNROLL
  for (int layer = MATCH_X; layer <= MATCH_Y; ++layer)
    best[layer] = lane_select(lane_less(winner, lane_zero()), best[layer],
                              lane_gather(sheet_at(tile, tile->picks, at.x, at.y, layer), place));
  LANE_UNROLL
  for (int layer = 0; layer < MATCH_LAYERS; ++layer)
    sheet_store(tile, tile->best, at.x, at.y, MATCH_LAYERS * at.layer + layer, best[layer]);
}

/* Tracking back: the block of the second frame at which a match ends must find the same shift. */
LANE_FUNCTION void confirm_shift(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  const lane x = sheet_load(tile, tile->best, at.x, at.y, MATCH_X);
  const lane y = sheet_load(tile, tile->best, at.x, at.y, MATCH_Y);
  const real per_block = REAL(1) / REAL(BLOCK_PIXELS);
  const lane column = lane_clamp(lane_columns(at) + lane_floor(x * per_block + REAL(0.5)),
                                 lane_zero(), lane_splat(REAL(tile->block_columns - 1)));
  const lane row = lane_clamp(REAL(at.y) + lane_floor(y * per_block + REAL(0.5)), lane_zero(),
                              lane_splat(REAL(tile->block_rows - 1)));
  const lane_int end = lane_to_int(column + (row - REAL(at.y)) * REAL(tile->best.row));
  const lane back_x = lane_gather(sheet_at(tile, tile->best, 0, at.y, MATCH_LAYERS + MATCH_X), end);
  const lane back_y = lane_gather(sheet_at(tile, tile->best, 0, at.y, MATCH_LAYERS + MATCH_Y), end);
  const lane_mask matched = lane_is_positive(sheet_load(tile, tile->best, at.x, at.y, MATCH_SCORE));
  sheet_store(tile, tile->best, at.x, at.y, MATCH_MUTUAL,
              lane_one_if(lane_and(matched, lane_is_within(back_x - x, back_y - y, REAL(1)))));
}

/* Near the edge the true match may lie outside, and then a false one wins. */
LANE_FUNCTION lane trust_in_block(const tracking_tile* tile, point at, lane guide_x, lane guide_y) {
  const lane x = lane_columns(at) * REAL(BLOCK_PIXELS) - REAL(tile->left) + guide_x;
  const lane y = REAL(at.y * BLOCK_PIXELS - tile->top) + guide_y;
  const lane to_edge = lane_min(lane_min(x, REAL(tile->width - BLOCK_PIXELS) - x),
                                lane_min(y, REAL(tile->height - BLOCK_PIXELS) - y));
  const lane mutual = sheet_load(tile, tile->best, at.x, at.y, MATCH_MUTUAL);
  return lane_select(lane_less(to_edge, lane_splat(REAL(tile->search_radius))),
                     lane_splat(REAL(0.8)), lane_splat(REAL(1))) *
         (REAL(0.8) + REAL(0.2) * mutual);
}

/* Whether enough of the blocks around, each by itself, found this shift and found their way back.
 * A chance match is shared only by the few blocks whose windows overlap. */
LANE_FUNCTION lane_mask is_supported(const tracking_tile* tile, point at, lane shift_x,
                                     lane shift_y) {
  lane asked = lane_zero(), agreed = lane_zero();
  for (int j = -SUPPORT_STEPS; j <= SUPPORT_STEPS; ++j) {
    const int y = at.y + j * tile->support_step;
    if (y < 0 || y >= tile->block_rows)
      continue;
    LANE_UNROLL
    for (int i = -SUPPORT_STEPS; i <= SUPPORT_STEPS; ++i) {
      const int x = at.x + i * tile->support_step;
      /* A coarse level has no guide yet that would take out a rotation. */
      const real tolerance = REAL(tile->rough && magnitude(i) + magnitude(j) > 2 ? 2 : 1);
      const lane_mask same =
          lane_is_within(sheet_load(tile, tile->best, x, y, MATCH_X) - shift_x,
                         sheet_load(tile, tile->best, x, y, MATCH_Y) - shift_y, tolerance);
      asked += lane_one_if(lane_is_positive(sheet_load(tile, tile->best, x, y, MATCH_SCORE)));
      agreed += lane_or_zero(same, sheet_load(tile, tile->best, x, y, MATCH_MUTUAL));
    }
  }
  /* 15 of 25, or 8 of the 9 in a corner: unrelated frames pass on under 1% of their blocks. */
  return lane_less_equal(REAL(4) + REAL(0.43) * asked, agreed);
}

/* A block that has no good match, as when its texture has left the image, takes the shift of a
 * clearly better neighbour. */
LANE_FUNCTION void adopt_shift(const tracking_tile* tile, const tracking_pass* pass, point at) {
  (void)pass;
  const int radius = tile->adoption_radius;
  const lane guide_x = sheet_load(tile, tile->guide, at.x, at.y, FLOW_X);
  const lane guide_y = sheet_load(tile, tile->guide, at.x, at.y, FLOW_Y);
  lane shift_x = lane_zero(), shift_y = lane_zero(), best = lane_zero();
  for (int y = larger(at.y - radius, 0); y <= smaller(at.y + radius, tile->block_rows - 1); ++y)
    for (int x = at.x - radius; x <= at.x + radius; ++x) {
      const point neighbour = {x, y, 0};
      const int distance = magnitude(x - at.x) + magnitude(y - at.y);
      const real discount =
          distance ? REAL(0.9) - REAL(0.15) * REAL(distance) / REAL(radius) : REAL(1);
      const lane score = discount * trust_in_block(tile, neighbour, guide_x, guide_y) *
                         sheet_load(tile, tile->best, x, y, MATCH_SCORE);
      const lane_mask better = lane_less(best, score);
      shift_x = lane_select(better, sheet_load(tile, tile->best, x, y, MATCH_X), shift_x);
      shift_y = lane_select(better, sheet_load(tile, tile->best, x, y, MATCH_Y), shift_y);
      best = lane_select(better, score, best);
    }
  sheet_store(tile, tile->block_flow, at.x, at.y, FLOW_X, guide_x + shift_x);
  sheet_store(tile, tile->block_flow, at.x, at.y, FLOW_Y, guide_y + shift_y);
  sheet_store(tile, tile->block_flow, at.x, at.y, BLOCK_SUPPORTED,
              lane_one_if(is_supported(tile, at, shift_x, shift_y)));
}

#endif
