/* The Bayesian regulariser of McCormick, Rubert and Varghese, in logarithms.
 *
 * A block's message at a shift is the best that its posterior offers near that shift, less a
 * parabola in the distance. That is a dilation, and it separates into one for each axis. Constants
 * move no peak, so nothing is normalised. */
#ifndef SONDE_STRAIN_REGULARISER_PHYSICS_H
#define SONDE_STRAIN_REGULARISER_PHYSICS_H

#include "tracking/strain/team.h"

/* The lags that a message covers, counted in its sender's map. Beyond that, its edges repeat. */
typedef struct lag_box {
  int first[2], size[2];
} lag_box;

/* Two maps that will be needed next, and are fetched into the cache meanwhile. */
typedef struct upcoming_maps {
  const real *read, *written;
} upcoming_maps;

LANE_FUNCTION lane better_offer(lane best, lane before, lane after, lane price) {
  return lane_max(best, lane_max(before, after) - price);
}

/* Dilates the places from `first` on, which lie `stride` apart. Beyond 0 and `last` those two
 * repeat, unless the line is padded. Each step of k moves `above` and `below` by a place, so it
 * loads two for the whole group. */
LANE_FUNCTION void dilate_group(const real* line, int stride, int first, int last, bool is_padded,
                                int reach, lane penalty, lane best[ROW_GROUP]) {
#define VALUE_AT(place)                                                                            \
  lane_load(line + (is_padded ? (place) : clamp_index(place, 0, last)) * stride)
  lane above[ROW_GROUP], below[ROW_GROUP], price = penalty, rise = penalty;
  LANE_UNROLL
  for (int y = 0; y < ROW_GROUP; ++y)
    best[y] = above[y] = below[y] = VALUE_AT(first + y);
  OVERLAP_TURNS
  for (int k = 1; k <= reach; ++k, rise += penalty + penalty, price += rise) {
    LANE_UNROLL
    for (int y = 0; y + 1 < ROW_GROUP; ++y) {
      above[ROW_GROUP - 1 - y] = above[ROW_GROUP - 2 - y];
      below[y] = below[y + 1];
    }
    above[0] = VALUE_AT(first - k);
    below[ROW_GROUP - 1] = VALUE_AT(first + ROW_GROUP - 1 + k);
    LANE_UNROLL
    for (int y = 0; y < ROW_GROUP; ++y)
      best[y] = better_offer(best[y], above[y], below[y], price);
  }
#undef VALUE_AT
}

TEAM_FUNCTION void dilate_across(const match_level* level, int axis, const real* map, lag_box box,
                                 real* rows) {
  const int last = level->lags[1] - 1, reach = level->reach[axis][1], columns = level->lags[0];
  const int map_row = level->map_row, row = level->scratch.dilation_row;
  const lane penalty = lane_splat((real)level->penalty[axis][1]);
  FOR_EACH_CELL(group, x, (box.size[1] + ROW_GROUP - 1) / ROW_GROUP, columns) {
    lane best[ROW_GROUP];
    const int first = group * ROW_GROUP + box.first[1];
    if (first >= reach && first + ROW_GROUP - 1 + reach <= last)
      dilate_group(map + x, map_row, first, last, true, reach, penalty, best);
    else
      dilate_group(map + x, map_row, first, last, false, reach, penalty, best);
    LANE_UNROLL
    for (int y = 0; y < ROW_GROUP; ++y)
      lane_store(rows + (group * ROW_GROUP + y) * row + x, best[y]);
  }
  team_sync();
}

TEAM_FUNCTION void dilate_along(const match_level* level, int axis, real* rows, lag_box box,
                                upcoming_maps upcoming, real* message) {
  const int columns = level->lags[0], reach = level->reach[axis][0];
  const int groups = (box.size[1] + ROW_GROUP - 1) / ROW_GROUP;
  const int row = level->scratch.dilation_row, message_row = level->scratch.message_row;
  const lane penalty = lane_splat((real)level->penalty[axis][0]);

  /* Beyond the reach the message is constant, so no lane need start farther out. */
  const int run = LANE_COUNT > 1 ? LANE_COUNT : ROW_GROUP;
  const int lowest = -reach - run + 1, highest = columns - 1 + reach;
  const int last_start = box.first[0] + (box.size[0] - 1) / run * run;
  const int left = reach - clamp_index(box.first[0], lowest, reach);
  const int right = clamp_index(last_start, 0, highest) + reach + run - columns;
  FOR_EACH_CELL(y, x, groups * ROW_GROUP, left > right ? left : right > 0 ? right : 1) {
    lane_store(rows + y * row - x - LANE_COUNT, lane_splat(rows[y * row]));
    lane_store(rows + y * row + columns + x, lane_splat(rows[y * row + columns - 1]));
  }
  team_sync();

  /* A GPU's thread takes a run of lags as its group, since there loads cost more than maxima. */
  FOR_EACH_CELL(group, y, LANE_COUNT > 1 ? 0 : (box.size[0] + run - 1) / run, box.size[1]) {
    lane best[ROW_GROUP];
    dilate_group(rows + y * row, 1, clamp_index(group * run + box.first[0], lowest, highest), 0,
                 true, reach, penalty, best);
    LANE_UNROLL
    for (int x = 0; x < ROW_GROUP; ++x)
      lane_store(message + y * message_row + group * run + x, best[x]);
  }
  FOR_EACH_CELL(group, x, LANE_COUNT > 1 ? groups : 0, box.size[0]) {
    const real* at =
        rows + group * ROW_GROUP * row + clamp_index(x + box.first[0], lowest, highest);
    lane best[ROW_GROUP], price = penalty, rise = penalty;
    LANE_UNROLL
    for (int y = 0; y < ROW_GROUP; ++y) {
      best[y] = lane_load(at + y * row);
      const int place = (group * ROW_GROUP + y) * level->map_row + x;
      if (place < map_floats(level)) {
        team_prefetch(upcoming.read + place);
        team_prefetch(upcoming.written + place);
      }
    }
    for (int k = 1; k <= reach; ++k, rise += penalty + penalty, price += rise) {
      LANE_UNROLL
      for (int y = 0; y < ROW_GROUP; ++y)
        best[y] =
            better_offer(best[y], lane_load(at + y * row - k), lane_load(at + y * row + k), price);
    }
    LANE_UNROLL
    for (int y = 0; y < ROW_GROUP; ++y)
      lane_store(message + (group * ROW_GROUP + y) * message_row + x, best[y]);
  }
  team_sync();
}

TEAM_FUNCTION void add_message(const match_level* level, const real* message, const real* from,
                               real* to) {
  const int height = level->lags[1], columns = level->lags[0];
  const int map_row = level->map_row, message_row = level->scratch.message_row;
  FOR_EACH_CELL(group, x, (height + ROW_GROUP - 1) / ROW_GROUP, columns) {
    const int first = group * ROW_GROUP, at = first * map_row + x;
    lane sums[ROW_GROUP];
    LANE_UNROLL
    for (int y = 0; y < ROW_GROUP; ++y) /* all loads come before the stores, and so overlap */
      sums[y] = first + y < height ? lane_load(from + at + y * map_row) +
                                         lane_load(message + (first + y) * message_row + x)
                                   : lane_splat(0);
    LANE_UNROLL
    for (int y = 0; y < ROW_GROUP; ++y)
      if (first + y < height)
        lane_store(to + at + y * map_row, sums[y]);
  }
}

/* Each block hears from one early and one late sender along an axis, so all early senders may work
 * at once, and then all late ones. */
LANE_FUNCTION bool sends_early(int place) { return place % 4 < 2; }

/* Adds a block's message to the new posteriors of its two neighbours along an axis. One dilation
 * serves both, unless they search far apart. Axis 0 goes first; the first message that a block
 * hears is added to its old posterior. */
TEAM_FUNCTION void send_message(const match_level* level, const block* blocks, int item, int axis,
                                const real* posteriors, real* new_posteriors, real* scratch) {
  const block_lattice* lattice = &level->lattice;
  const int place = place_of(lattice, item, axis), count = lattice->count[axis];
  const int stride = axis ? lattice->count[0] : 1;
  if (count < 2)
    return;
  const int64_t size = map_floats(level);
  const int receivers[2] = {place > 0 ? item - stride : item + stride,
                            place + 1 < count ? item + stride : item - stride};
  const int next = place + 4 < count ? item + 4 * stride : item;
  const upcoming_maps upcoming = {posteriors + next * size, new_posteriors + next * size};
  real *rows = scratch + level->scratch.dilation, *message = scratch;

  int first[2][2];
  for (int side = 0; side < 2; ++side)
    for (int j = 0; j < 2; ++j)
      first[side][j] = blocks[receivers[side]].centre[j] - blocks[item].centre[j];
  const int apart[2] = {abs(first[0][0] - first[1][0]), abs(first[0][1] - first[1][1])};
  const bool shared = apart[0] <= SHARED_LAGS && apart[1] <= SHARED_LAGS;
  lag_box box = {{0, 0}, {0, 0}};
  LANE_UNROLL
  for (int side = 0; side < 2; ++side) {
    if (side == 1 && receivers[0] == receivers[1])
      break;
    if (side == 0 || !shared) {
      for (int j = 0; j < 2; ++j) {
        box.first[j] = shared && first[1][j] < first[0][j] ? first[1][j] : first[side][j];
        box.size[j] = level->lags[j] + (shared ? apart[j] : 0);
      }
      dilate_across(level, axis, posteriors + item * size, box, rows);
      dilate_along(level, axis, rows, box, upcoming, message);
    }
    const int beyond = place + (receivers[side] > item ? 2 : -2);
    const bool starts = (axis == 0 || lattice->count[0] == 1) &&
                        (sends_early(place) || beyond < 0 || beyond >= count);
    add_message(level,
                message + (first[side][1] - box.first[1]) * level->scratch.message_row +
                    first[side][0] - box.first[0],
                (starts ? posteriors : new_posteriors) + receivers[side] * size,
                new_posteriors + receivers[side] * size);
  }
}

#endif
