/* The CPU's loops for a block's sums of products. Lanes run along the axial lags. */
#ifndef SONDE_STRAIN_PRODUCTS_LANES_H
#define SONDE_STRAIN_PRODUCTS_LANES_H

#include "tracking/strain/correlation_physics.h"

/* out[y][x] = sum of pattern[j][i] window[y + j][x + i]. */
typedef struct products {
  const float *pattern, *window;
  float* out;
  int pattern_row, window_row, out_row;
  int height, width; /* of the pattern */
  int rows, columns; /* of out; the window must be readable for two more rows */
} products;

enum {
  TILE_ROWS = 9,
  TILE_DEPTH = 4
};

/* One load of the window serves up to `depth` rows of the pattern. */
LANE_FUNCTION void add_pattern_rows(const products* p, const float* pattern, const float* window,
                                    int rows, int depth, lane* sums) {
  const ptrdiff_t pattern_row = p->pattern_row, window_row = p->window_row;
  for (const float* end = pattern + p->width; pattern < end; ++pattern, ++window) {
    lane factors[TILE_DEPTH];
    LANE_UNROLL
    for (int j = 0; j < depth; ++j)
      factors[j] = lane_splat(pattern[j * pattern_row]);
    LANE_UNROLL
    for (int line = 0; line < rows + depth - 1; ++line) {
      lane value = lane_load(window + line * window_row);
#ifdef LANE_IN_REGISTER
      __asm__("" : LANE_IN_REGISTER(value)); /* or the unaligned load is repeated in each product */
#endif
      LANE_UNROLL
      for (int j = 0; j < depth; ++j)
        if (line - j >= 0 && line - j < rows)
          sums[line - j] += factors[j] * value;
    }
  }
}

LANE_FUNCTION void sum_tile(const products* p, int y, int x, int rows) {
  lane sums[TILE_ROWS];
  LANE_UNROLL
  for (int k = 0; k < rows; ++k)
    sums[k] = lane_splat(0);
  for (int j = 0; j < p->height;) {
    const float *pattern = p->pattern + j * p->pattern_row,
                *window = p->window + (y + j) * p->window_row + x;
    const int left = p->height - j, depth = left < 3 ? 1 : left % 3 == 0 && left < 12 ? 3 : 4;
    if (depth == 4)
      add_pattern_rows(p, pattern, window, rows, 4, sums);
    else if (depth == 3)
      add_pattern_rows(p, pattern, window, rows, 3, sums);
    else
      add_pattern_rows(p, pattern, window, rows, 1, sums);
    j += depth;
  }
  LANE_UNROLL
  for (int k = 0; k < rows; ++k)
    if (y + k < p->rows)
      lane_store(p->out + (y + k) * p->out_row + x, sums[k]);
}

static void sum_directly(const products* p) {
  for (int y = 0; y < p->rows;) {
    const int left = (p->rows - y + 2) / 3 * 3, rows = left == 12 ? 6 : left > 9 ? 9 : left;
    for (int x = 0; x < p->columns; x += LANE_COUNT)
      if (rows == 9)
        sum_tile(p, y, x, 9);
      else if (rows == 6)
        sum_tile(p, y, x, 6);
      else
        sum_tile(p, y, x, 3);
    y += rows;
  }
}

/* Across the lines, four lags of four rows take 7 products of rows instead of 16: Winograd's
 * F(4, 4), by evaluation at these points and interpolation. */
enum {
  FOLD = 4,
  POINTS = 2 * FOLD - 1
};
static const float fold_powers[POINTS][FOLD] = {{1, 0, 0, 0},
                                                {1, 1, 1, 1},
                                                {1, -1, 1, -1},
                                                {1, 2, 4, 8},
                                                {1, -2, 4, -8},
                                                {1, 0.5F, 0.25F, 0.125F},
                                                {1, -0.5F, 0.25F, -0.125F}};
/* The coefficients of each point's Lagrange polynomial, and its value at that point. */
static const float fold_basis[POINTS][POINTS] = {
    {-1, 0, 5.25F, 0, -5.25F, 0, 1},        {0, 1, 1, -4.25F, -4.25F, 1, 1},
    {0, -1, 1, 4.25F, -4.25F, -1, 1},       {0, 0.5F, 0.25F, -2.5F, -1.25F, 2, 1},
    {0, -0.5F, 0.25F, 2.5F, -1.25F, -2, 1}, {0, 2, 4, -2.5F, -5, 0.5F, 1},
    {0, -2, 4, 2.5F, -5, -0.5F, 1}};
static const float fold_norms[POINTS] = {-1, -4.5F, -4.5F, 90, 90, 1.40625F, 1.40625F};

/* Row g of plane p becomes the sum of table[p][k] times row FOLD g + k. */
LANE_FUNCTION void fold_rows(const float* from, int rows, int row, const float* table, int terms,
                             int groups, float* planes) {
  FOR_EACH_CELL(group, x, groups, row) {
    lane values[POINTS];
    LANE_UNROLL
    for (int k = 0; k < terms; ++k)
      values[k] =
          FOLD * group + k < rows ? lane_load(from + (FOLD * group + k) * row + x) : lane_splat(0);
    LANE_UNROLL
    for (int point = 0; point < POINTS; ++point) {
      lane sum = lane_splat(0);
      LANE_UNROLL
      for (int k = 0; k < terms; ++k)
        if (table[point * terms + k] != 0.0F)
          sum += table[point * terms + k] * values[k];
      lane_store(planes + (point * groups + group) * row + x, sum);
    }
  }
}

static void sum_folded(const products* whole, float* spare) {
  products part = *whole;
  part.height = (whole->height + FOLD - 1) / FOLD;
  part.rows = (whole->rows + FOLD - 1) / FOLD;
  const int lines = part.rows + part.height - 1, out_plane = part.rows * part.out_row;
  float *windows = spare, *patterns = windows + POINTS * lines * part.window_row;
  float* outs = patterns + POINTS * part.height * part.pattern_row;
  fold_rows(whole->window, whole->rows + whole->height - 1, part.window_row,
            (const float*)fold_basis, POINTS, lines, windows);
  fold_rows(whole->pattern, whole->height, part.pattern_row, (const float*)fold_powers, FOLD,
            part.height, patterns);
  for (int point = 0; point < POINTS; ++point) {
    part.window = windows + point * lines * part.window_row;
    part.pattern = patterns + point * part.height * part.pattern_row;
    part.out = outs + point * out_plane;
    sum_directly(&part);
  }
  FOR_EACH_CELL(y, x, whole->rows, whole->columns) {
    lane sum = lane_splat(0);
    LANE_UNROLL
    for (int point = 0; point < POINTS; ++point)
      sum += fold_powers[point][y % FOLD] * (1.0F / fold_norms[point]) *
             lane_load(outs + point * out_plane + y / FOLD * part.out_row + x);
    lane_store(whole->out + y * whole->out_row + x, sum);
  }
}

TEAM_FUNCTION void sum_products(const match_level* level, bool is_search, float* scratch,
                                float* map) {
  (void)is_search;
  const scratch_layout* layout = &level->scratch;
  const products all = {.pattern = scratch + layout->pattern,
                        .window = scratch + layout->window,
                        .out = map,
                        .pattern_row = layout->pattern_row,
                        .window_row = layout->window_row,
                        .out_row = level->map_row,
                        .height = 2 * level->radius[1] + 1,
                        .width = 2 * level->radius[0] + 1,
                        .rows = level->lags[1],
                        .columns = level->lags[0]};
  if (all.rows >= 9 && all.height >= 9)
    sum_folded(&all, scratch + layout->spare);
  else
    sum_directly(&all);
}

#endif
