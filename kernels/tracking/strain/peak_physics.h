/* From a block's maps to its shift. */
#ifndef SONDE_STRAIN_PEAK_PHYSICS_H
#define SONDE_STRAIN_PEAK_PHYSICS_H

#include "tracking/strain/correlation_physics.h"
#include "tracking/strain/regulariser_physics.h"

/* Each driver has its own order of senders. */
TEAM_FUNCTION void regularise(const match_pass* pass, int item, float* scratch);

LANE_FUNCTION void send_from(const match_pass* pass, int line, int place, float* scratch) {
  const int length = pass->level.lattice.count[0];
  send_message(&pass->level, blocks_at(pass, pass->blocks),
               pass->axis ? place * length + line : line * length + place, pass->axis,
               pass->memory + pass->posterior, pass->memory + pass->new_posterior, scratch);
}

TEAM_FUNCTION void locate_peak(const match_pass* pass, int item, float* scratch) {
  (void)scratch;
  const match_level* level = &pass->level;
  const float* map = map_at(pass, pass->posterior, item);
  const lane none = lane_splat(-INFINITY);
  lane best = none, where = lane_splat(0);
  FOR_EACH_CELL(y, x, level->lags[1], level->lags[0]) {
    const lane value = lane_load(map + y * level->map_row + x);
    const lane_mask better = lane_and(lanes_before(x, level->lags[0]), lane_greater(value, best));
    best = lane_select(better, value, best);
    where = lane_select(better, lane_index() + (float)(y * level->lags[0] + x), where);
  }
  const lane_mask highest = lane_equal(best, lane_splat(team_max(best)));
  const int first = (int)-team_max(lane_select(highest, -where, none));
  if (team_leads()) {
    block* own = blocks_at(pass, pass->blocks) + item;
    own->peak[0] = first % level->lags[0];
    own->peak[1] = first / level->lags[0];
  }
}

/* The edges repeat. */
LANE_FUNCTION float map_value(const match_level* level, const float* map, int x, int y) {
  return map[clamp_index(y, 0, level->lags[1] - 1) * level->map_row +
             clamp_index(x, 0, level->lags[0] - 1)];
}

/* To the nearest summit. False if that is on the map's edge, so the true one may lie beyond. */
LANE_FUNCTION bool climb(const match_level* level, const float* map, int peak[2]) {
  for (bool moved = true; moved;) {
    const int x = peak[0], y = peak[1];
    float best = map_value(level, map, x, y);
    moved = false;
    for (int k = 0; k < 9; ++k) {
      const float value = map_value(level, map, x + k % 3 - 1, y + k / 3 - 1);
      if (value > best) {
        best = value;
        peak[0] = clamp_index(x + k % 3 - 1, 0, level->lags[0] - 1);
        peak[1] = clamp_index(y + k / 3 - 1, 0, level->lags[1] - 1);
        moved = true;
      }
    }
  }
  return peak[0] > 0 && peak[0] < level->lags[0] - 1 && peak[1] > 0 && peak[1] < level->lags[1] - 1;
}

/* The summit of the quadratic through 3 x 3 values, within one step of their middle; gives its
 * height. Along an axis with no summit it goes uphill. */
LANE_FUNCTION float quadratic_summit(const float v[9], float offset[2]) {
  const float slope[2] = {0.5F * (v[5] - v[3]), 0.5F * (v[7] - v[1])};
  const float bend[2] = {2.0F * v[4] - v[3] - v[5], 2.0F * v[4] - v[1] - v[7]};
  const float twist = 0.25F * (v[2] + v[6] - v[0] - v[8]);
  const float determinant = bend[0] * bend[1] - twist * twist;
  for (int axis = 0; axis < 2; ++axis) {
    float step = slope[axis] > 0.0F ? 1.0F : slope[axis] < 0.0F ? -1.0F : 0.0F;
    if (bend[0] > 0.0F && bend[1] > 0.0F && determinant > 0.1F * bend[0] * bend[1])
      step = (slope[axis] * bend[1 - axis] - twist * slope[1 - axis]) / determinant;
    else if (bend[axis] > 0.0F)
      step = slope[axis] / bend[axis];
    offset[axis] = clamp_value(step, -1.0F, 1.0F);
  }
  return v[4] + 0.5F * (slope[0] * offset[0] + slope[1] * offset[1]);
}

/* Maps hold logarithms. The values are relative to the one at the peak. */
LANE_FUNCTION void values_round(const match_level* level, const float* map, const int peak[2],
                                int radius, float* values) {
  const float top = map_value(level, map, peak[0], peak[1]);
  for (int y = -radius; y <= radius; ++y)
    for (int x = -radius; x <= radius; ++x)
      *values++ = expf(map_value(level, map, peak[0] + x, peak[1] + y) - top) - 1.0F;
}

enum {
  SINC_SIDE = 2 * SINC_RADIUS + 1
};

/* Normalised weights of the Welch-windowed sinc, for the samples round t = 0. */
LANE_FUNCTION void welch_weights(float t, float weights[SINC_SIDE]) {
  float total = 0;
  LANE_UNROLL
  for (int k = 0; k < SINC_SIDE; ++k) {
    const float distance = t - (float)(k - SINC_RADIUS);
    const float window = 1.0F - distance * distance * (1.0F / (SINC_RADIUS * SINC_RADIUS));
    weights[k] = (window > 0.0F ? window : 0.0F) / (fabsf(distance) < 1e-7F ? 1e-7F : distance);
    weights[k] = k % 2 ? -weights[k] : weights[k];
    total += weights[k];
  }
  LANE_UNROLL
  for (int k = 0; k < SINC_SIDE; ++k)
    weights[k] *= 1.0F / total;
}

/* The summit of the sinc interpolant. A grid of 3 x 3 points shrinks round it, and moves to the
 * summit of the quadratic through them: 36 values, where a plain grid search takes thousands. */
LANE_FUNCTION float sinc_summit(const float values[SINC_SIDE * SINC_SIDE], float offset[2]) {
  float height = 0, spread = 0.5F;
  offset[0] = offset[1] = 0;
  for (int round = 0; round < 4; ++round, spread *= 0.4F) {
    float along[3][SINC_SIDE], grid[9], step[2];
    for (int i = 0; i < 3; ++i)
      welch_weights(offset[0] + spread * (float)(i - 1), along[i]);
    for (int j = 0; j < 3; ++j) {
      float across[SINC_SIDE], line[SINC_SIDE] = {0};
      welch_weights(offset[1] + spread * (float)(j - 1), across);
      for (int y = 0; y < SINC_SIDE; ++y)
        for (int x = 0; x < SINC_SIDE; ++x)
          line[x] += across[y] * values[y * SINC_SIDE + x];
      for (int i = 0; i < 3; ++i) {
        grid[3 * j + i] = 0;
        for (int x = 0; x < SINC_SIDE; ++x)
          grid[3 * j + i] += along[i][x] * line[x];
      }
    }
    height = quadratic_summit(grid, step);
    offset[0] += spread * step[0];
    offset[1] += spread * step[1];
  }
  return height;
}

/* `height` is relative to the map's value at the peak. */
LANE_FUNCTION float correlation_at(const match_level* level, const float* evidence,
                                   const int peak[2], float height) {
  return clamp_value(expf(map_value(level, evidence, peak[0], peak[1])) * (1.0F + height) - 1.0F,
                     -1.0F, 1.0F);
}

/* The posterior picks the peak. It is too sharp to interpolate, so the correlation places it. */
TEAM_FUNCTION void interpolate_peak(const match_pass* pass, int item) {
  const match_level* level = &pass->level;
  block* own = blocks_at(pass, pass->blocks) + item;
  const float* evidence = map_at(pass, pass->evidence, item);
  const float* map = pass->on_posterior ? map_at(pass, pass->posterior, item) : evidence;
  int peak[2] = {own->peak[0], own->peak[1]};
  float values[SINC_SIDE * SINC_SIDE], offset[2] = {0, 0}, height = 0;
  const bool inside = climb(level, map, peak);
  if (inside && pass->by_sinc) {
    values_round(level, map, peak, SINC_RADIUS, values);
    height = sinc_summit(values, offset);
  } else if (inside) {
    values_round(level, map, peak, 1, values);
    height = quadratic_summit(values, offset);
  }
  for (int axis = 0; axis < 2; ++axis) {
    const int whole = own->centre[axis] + peak[axis] - level->lags[axis] / 2;
    own->shift[axis] = ((float)whole + offset[axis]) * level->lattice.step[axis];
  }
  own->correlation = correlation_at(level, evidence, peak, pass->on_posterior ? 0.0F : height);
  own->state = inside && own->correlation != 0.0F && own->correlation >= pass->minimum_correlation
                   ? BLOCK_MEASURED
                   : BLOCK_UNKNOWN;
}

/* The correlation's slopes at a lag, from what the window there leaves of the pattern. A block's
 * edges make its map lopsided, so the map's own differences are not 0 at a perfect match; these
 * are. */
TEAM_FUNCTION void residual_slopes(const match_level* level, const float* scratch,
                                   const int peak[2], float correlation, float slopes[2]) {
  const int rows = 2 * level->radius[1] + 1, columns = 2 * level->radius[0] + 1;
  const int row = level->scratch.window_row, pattern_row = level->scratch.pattern_row;
  const float* pattern = scratch + level->scratch.pattern;
  const float* window = scratch + level->scratch.window + peak[1] * row + peak[0];
  lane total = lane_splat(0), squares[2] = {total, total}, sums[2] = {total, total};
  FOR_EACH_CELL(y, x, rows, columns)
    total += zero_from(x, columns, lane_load(window + y * row + x));
  const float mean = team_sum(total) / (float)(rows * columns);
  FOR_EACH_CELL(y, x, rows, columns) {
    const lane own = lane_load(pattern + y * pattern_row + x);
    const lane found = zero_from(x, columns, lane_load(window + y * row + x) - mean);
    squares[0] += own * own;
    squares[1] += found * found;
  }
  const float norms[2] = {1.0F / sqrtf(team_sum(squares[0])), 1.0F / sqrtf(team_sum(squares[1]))};
  FOR_EACH_CELL(y, x, rows, columns) {
    const float* at = window + y * row + x;
    const lane residual = zero_from(x, columns,
                                    norms[0] * lane_load(pattern + y * pattern_row + x) -
                                        correlation * norms[1] * (lane_load(at) - mean));
    sums[0] += residual * (lane_load(at + 1) - lane_load(at - 1));
    sums[1] += residual * (lane_load(at + row) - lane_load(at - row));
  }
  for (int axis = 0; axis < 2; ++axis)
    slopes[axis] = 0.5F * norms[1] * team_sum(sums[axis]);
}

/* The map round the guess, with the pattern moved by its fraction of a sample. A peak there then
 * lies on a sample, where interpolation has no bias. */
TEAM_FUNCTION void correlate_round(const match_pass* pass, int item, block* guess, float* scratch) {
  float fraction[2];
  for (int axis = 0; axis < 2; ++axis) {
    const float shift = guess->shift[axis] / pass->level.lattice.step[axis];
    guess->centre[axis] = (int)rintf(shift);
    fraction[axis] = shift - rintf(shift);
  }
  correlate(pass, item, guess, guess->centre, fraction, false, scratch,
            scratch + pass->level.scratch.map);
}

TEAM_FUNCTION block rematch(const match_pass* pass, int item, block guess, float* scratch) {
  const match_level* level = &pass->level;
  const float* map = scratch + level->scratch.map;
  float values[9], offset[2] = {0, 0}, height = 0;
  int peak[2] = {level->lags[0] / 2, level->lags[1] / 2};
  correlate_round(pass, item, &guess, scratch);
  const bool inside = climb(level, map, peak);
  const float correlation = correlation_at(level, map, peak, 0.0F);
  if (inside && correlation > 0.0F) {
    float slopes[2];
    residual_slopes(level, scratch, peak, correlation, slopes);
    values_round(level, map, peak, 1, values);
    for (int axis = 0, step = 1; axis < 2; ++axis, step = 3) {
      const float even_part = 0.5F * (values[4 - step] + values[4 + step]);
      values[4 - step] = even_part - slopes[axis] / (1.0F + correlation);
      values[4 + step] = even_part + slopes[axis] / (1.0F + correlation);
    }
    height = quadratic_summit(values, offset);
  }
  for (int axis = 0; axis < 2; ++axis) {
    const int whole = peak[axis] - level->lags[axis] / 2;
    guess.shift[axis] += ((float)whole + offset[axis]) * level->lattice.step[axis];
  }
  guess.correlation = correlation_at(level, map, peak, height);
  guess.state =
      inside && guess.correlation != 0.0F && guess.correlation >= pass->minimum_correlation
          ? BLOCK_MEASURED
          : BLOCK_UNKNOWN;
  team_sync();
  return guess;
}

/* A crest is sought near its place, in each line of the map. Its height is that of a cosine
 * through three values, which a parabola would leave too low between the samples. */
TEAM_FUNCTION void measure_crests(const match_pass* pass, int item, float* scratch) {
  const match_level* level = &pass->level;
  block_crests* own = (block_crests*)(pass->memory + pass->evidence) + item;
  block found = blocks_at(pass, pass->blocks)[item];
  const bool measured = found.state == BLOCK_MEASURED;
  if (team_leads())
    own->found = found;
  if (measured)
    correlate_round(pass, item, &found, scratch);
  const float* map = scratch + level->scratch.map;
  const float period = pass->period / level->lattice.step[0],
              turn = (float)(2.0 * SONDE_PI) / period;
  FOR_EACH_CELL(k, unused, CRESTS, 1) {
    int peak[2] = {level->lags[0] / 2 + (int)rintf((float)(k - CREST_REACH) * period),
                   level->lags[1] / 2};
    float values[9], offset[2] = {0, 0}, correlation = 0;
    if (measured) {
      climb(level, map, peak);
      values_round(level, map, peak, 1, values);
      quadratic_summit(values, offset);
      const float middle = correlation_at(level, map, peak, 0.0F), scale = 1.0F + middle;
      const float slope = 0.5F * scale * (values[5] - values[3]) / sinf(turn);
      correlation = middle > 0.0F ? sqrtf(middle * middle + slope * slope) +
                                        0.25F * scale * (values[7] - values[1]) * offset[1]
                                  : 0.0F;
    }
    own->correlation[k] = clamp_value(correlation, 0.0F, 1.0F);
    for (int axis = 0; axis < 2; ++axis) {
      const int whole = peak[axis] - level->lags[axis] / 2;
      own->offset[k][axis] = ((float)whole + offset[axis]) * level->lattice.step[axis];
    }
  }
}

/* What `from` expects at a point that lies (x, y) of the input's samples from it. */
LANE_FUNCTION block extrapolated(block from, float x, float y) {
  for (int axis = 0; axis < 2; ++axis)
    from.shift[axis] += from.gradient[axis][0] * x + from.gradient[axis][1] * y;
  return from;
}

LANE_FUNCTION bool lie_within(const block* a, const block* b, float axial, float lateral) {
  return fabsf(a->shift[0] - b->shift[0]) <= axial && fabsf(a->shift[1] - b->shift[1]) <= lateral;
}

/* A block also tries the motion of neighbours that match better and move otherwise. That carries
 * each wall's motion up to a slip that coarser blocks straddled. */
TEAM_FUNCTION void refine_block(const match_pass* pass, int item, float* scratch) {
  const block_lattice* lattice = &pass->level.lattice;
  const block* blocks = blocks_at(pass, pass->blocks);
  const float clearly_better = 0.02F;
  block best = blocks[item], tried = best;
  LANE_KEEP_LOOP
  for (int k = -1; k < 12; ++k) {
    if (k >= 0) {
      const int distance = (k % 2 * 2 - 1) * (1 << (k / 4));
      const int i = k / 2 % 2 ? 0 : distance, j = distance - i;
      const int other = neighbour_of(lattice, item, i, j);
      if (other < 0 || blocks[other].state != BLOCK_MEASURED ||
          blocks[other].correlation < best.correlation + clearly_better)
        continue;
      const block offer =
          extrapolated(blocks[other], (float)(-i * lattice->pitch[0]) * lattice->step[0],
                       (float)(-j * lattice->pitch[1]) * lattice->step[1]);
      const float near = 2.0F * lattice->step[0];
      if (lie_within(&offer, &best, near, 1.0F) || lie_within(&offer, &tried, near, 1.0F))
        continue;
      tried = offer;
    }
    const block found = rematch(pass, item, tried, scratch);
    if (k < 0 ||
        (found.state == BLOCK_MEASURED && found.correlation > best.correlation + clearly_better))
      best = found;
  }
  if (team_leads())
    blocks_at(pass, pass->new_blocks)[item] = best;
}

/* Rejects a block that has left the frame, or that has too many defects in either frame. */
TEAM_FUNCTION void screen_block(const match_pass* pass, int item, float* scratch) {
  (void)scratch;
  const match_level* level = &pass->level;
  block* own = blocks_at(pass, pass->blocks) + item;
  bool sound = true;
  for (int frame = 0; frame < 2; ++frame) {
    int first[2], size[2];
    for (int axis = 0; axis < 2; ++axis) {
      const float step = level->lattice.step[axis];
      const int corner = middle_of(&level->lattice, item, axis) - level->radius[axis];
      first[axis] = (int)rintf((float)corner * step + (frame ? own->shift[axis] : 0.0F));
      size[axis] = (int)((float)(2 * level->radius[axis]) * step) + 1;
      sound =
          sound && first[axis] >= -1 && first[axis] + size[axis] <= pass->defects.size[axis] + 1;
    }
    lane defects = lane_splat(0);
    FOR_EACH_CELL(y, x, size[1], size[0])
      defects += zero_from(x, size[0],
                           load_frame(pass, &pass->defects, frame, first[0] + x, first[1] + y));
    sound = team_sum(defects) <= pass->most_defects * (float)(size[0] * size[1]) && sound;
  }
  if (!sound && team_leads())
    own->state = BLOCK_UNKNOWN;
}

#endif
