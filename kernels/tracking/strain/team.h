/* A team works on one block: a CPU thread with its lanes, or a block of GPU threads. All members
 * take the same branches, and call team_sync() before they read what another has written. */
#ifndef SONDE_STRAIN_TEAM_H
#define SONDE_STRAIN_TEAM_H

#include "core/lanes.h"
#include "tracking/loops.h"
#include "tracking/strain/match_job.h"

#include <stdlib.h>

#ifdef __CUDACC__

#define TEAM_FUNCTION LANE_FUNCTION
/* Shares out the lanes that start at each column of each row. */
#define FOR_EACH_CELL(row, column, rows, columns)                                                  \
  for ([[maybe_unused]] int cell = threadIdx.x, row, column;                                       \
       row = (int)__fdividef(cell + 0.5F, (columns)), column = cell - row * (columns),             \
                            row < (rows);                                                          \
       cell += blockDim.x)

LANE_FUNCTION void team_sync() { __syncthreads(); }
LANE_FUNCTION void team_prefetch(const real*) {}
LANE_FUNCTION bool team_leads() { return threadIdx.x == 0; }
LANE_FUNCTION real lane_element(lane x, int) { return x; }

template <class Join>
LANE_FUNCTION real team_reduce(real x, real neutral, Join join) {
  __shared__ real of_warp[32];
  const auto over_warp = [&](real value) {
    for (int distance = 16; distance > 0; distance /= 2)
      value = join(value, __shfl_xor_sync(~0U, value, distance));
    return value;
  };
  x = over_warp(x);
  __syncthreads();
  if (threadIdx.x % 32 == 0)
    of_warp[threadIdx.x / 32] = x;
  __syncthreads();
  return over_warp(threadIdx.x % 32 < blockDim.x / 32 ? of_warp[threadIdx.x % 32] : neutral);
}
LANE_FUNCTION real team_sum(lane x) {
  return team_reduce(x, 0, [](real a, real b) { return a + b; });
}
LANE_FUNCTION real team_max(lane x) {
  return team_reduce(x, -INFINITY, [](real a, real b) { return fmax(a, b); });
}

#else

#define TEAM_FUNCTION LANE_RARE_FUNCTION
/* NOLINTBEGIN(bugprone-macro-parentheses): y and x are names. */
#define FOR_EACH_CELL(y, x, rows, columns)                                                         \
  for (int y = 0; y < (rows); ++y)                                                                 \
    for (int x = 0; x < (columns); x += LANE_COUNT)
/* NOLINTEND(bugprone-macro-parentheses) */

LANE_FUNCTION void team_sync(void) {}
LANE_FUNCTION void team_prefetch(const real* at) { __builtin_prefetch(at, 0, 2); }
LANE_FUNCTION bool team_leads(void) { return true; }
LANE_FUNCTION real lane_element(lane x, int i) { return x[i]; }
LANE_FUNCTION real team_sum(lane x) { return lane_sum(x); }
LANE_FUNCTION real team_max(lane x) {
  real largest = x[0];
  for (int i = 1; i < LANE_COUNT; ++i)
    largest = x[i] > largest ? x[i] : largest;
  return largest;
}

#endif

LANE_FUNCTION int clamp_index(int i, int low, int high) {
  return i < low ? low : i > high ? high : i;
}
/* NaN becomes `low`. */
LANE_FUNCTION float clamp_value(float x, float low, float high) {
  return x > high ? high : x > low ? x : low;
}
/* Which lanes from column x on lie before `end`. */
LANE_FUNCTION lane_mask lanes_before(int x, int end) {
  return lane_less(lane_index(), lane_splat((real)(end - x)));
}
LANE_FUNCTION lane zero_from(int x, int end, lane values) {
  return lane_select(lanes_before(x, end), values, lane_splat(0));
}

LANE_FUNCTION block* blocks_at(const match_pass* pass, int64_t origin) {
  return (block*)(pass->memory + origin);
}
LANE_FUNCTION int64_t map_floats(const match_level* level) {
  return (int64_t)level->lags[1] * level->map_row;
}
LANE_FUNCTION float* map_at(const match_pass* pass, int64_t origin, int item) {
  return pass->memory + origin + item * map_floats(&pass->level);
}
/* Where a block lies on its lattice. */
LANE_FUNCTION int place_of(const block_lattice* lattice, int item, int axis) {
  return axis == 0 ? item % lattice->count[0] : item / lattice->count[0];
}
/* In the level's samples. */
LANE_FUNCTION int middle_of(const block_lattice* lattice, int item, int axis) {
  return lattice->first[axis] + place_of(lattice, item, axis) * lattice->pitch[axis];
}
/* The block that lies i and j places from `item`, or -1. */
LANE_FUNCTION int neighbour_of(const block_lattice* lattice, int item, int i, int j) {
  const int x = place_of(lattice, item, 0) + i, y = place_of(lattice, item, 1) + j;
  return x < 0 || x >= lattice->count[0] || y < 0 || y >= lattice->count[1]
             ? -1
             : y * lattice->count[0] + x;
}

#endif
