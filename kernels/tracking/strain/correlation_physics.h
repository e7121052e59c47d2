/* One block's normalised cross-correlation with the second frame. */
#ifndef SONDE_STRAIN_CORRELATION_PHYSICS_H
#define SONDE_STRAIN_CORRELATION_PHYSICS_H

#include "tracking/strain/frame_physics.h"

/* Each driver has its own loops for map[y][x] = sum of pattern[j][i] window[y + j][x + i]. A
 * search needs fewer digits than a refinement. */
TEAM_FUNCTION void sum_products(const match_level* level, bool is_search, float* scratch,
                                float* map);

/* The Lanczos kernel at t other than 0, but for the factor +-sin(pi t), which is the same for all
 * taps and leaves when the weights are normalised. The window is a fit, good to 1e-4. */
LANE_FUNCTION lane lanczos_weight(lane t) {
  const lane z = t * t * (1.0F / (SINC_RADIUS * SINC_RADIUS));
  return lane_max(1.0F - z, lane_splat(0)) * (1.0F + z * (-0.6443F + z * (0.1637F - z * 0.0194F))) *
         lane_reciprocal(t);
}
LANE_FUNCTION lane off_the_samples(lane position) {
  const lane whole = lane_round(position), least = lane_splat(1e-5F);
  return lane_select(lane_less(lane_abs(position - whole), least), whole + least, position);
}

/* Where the pattern's samples come from: sample (i, j), counted from its middle, is the first
 * frame at middle + start + (scale[0] i + shear j, scale[1] j). */
typedef struct block_warp {
  int middle[2];
  float start[2], scale[2], shear;
} block_warp;

/* `fraction` moves the pattern by that part of a sample. */
LANE_FUNCTION block_warp warp_of(const match_pass* pass, int item, const block* guess,
                                 const float fraction[2]) {
  const block_lattice* lattice = &pass->level.lattice;
  const float most_strain = pass->scaling == SONDE_BLOCK_SCALING_OFF ? 0.0F : 0.2F;
  const float most_shear = pass->scaling == SONDE_BLOCK_SCALING_STRETCH_AND_SHEAR ? 4.0F : 0.0F;
  block_warp warp;
  for (int axis = 0; axis < 2; ++axis) {
    warp.middle[axis] = middle_of(lattice, item, axis);
    warp.scale[axis] =
        1.0F / (1.0F + clamp_value(guess->gradient[axis][axis], -most_strain, most_strain));
  }
  warp.shear = -warp.scale[0] * warp.scale[1] *
               clamp_value(guess->gradient[0][1] * lattice->step[1] / lattice->step[0], -most_shear,
                           most_shear);
  warp.start[0] = -fraction[0] * warp.scale[0] - fraction[1] * warp.shear;
  warp.start[1] = -fraction[1] * warp.scale[1];
  return warp;
}

/* Where one row of the pattern comes from. It is worked out once: computed twice, a position could
 * round to either side of a sample. */
typedef struct row_source {
  float weights[SONDE_WIDEST_LANE]; /* of the lines from `line` on */
  int32_t line, sample;             /* `sample` + `fraction` is the row's first */
  float fraction;
} row_source;

TEAM_FUNCTION void find_sources(const match_level* level, const block_warp* warp,
                                row_source* sources) {
  const int taps = 2 * SINC_RADIUS;
  FOR_EACH_CELL(j, unused, 2 * level->radius[1] + 1, 1) {
    const float away = (float)(j - level->radius[1]);
    const float line = warp->start[1] + warp->scale[1] * away, whole_line = floorf(line);
    const float sample =
        warp->start[0] + warp->shear * away - warp->scale[0] * (float)level->radius[0];
    row_source* source = sources + j;
    source->line = warp->middle[1] + (int)whole_line + 1 - SINC_RADIUS;
    source->sample = warp->middle[0] + (int)floorf(sample);
    source->fraction = sample - floorf(sample);
    const lane between = off_the_samples(lane_splat(line - whole_line));
    for (int k = 0; k < taps; k += LANE_COUNT)
      lane_store(source->weights + k,
                 lanczos_weight(between - (lane_index() + (float)(k + 1 - SINC_RADIUS))));
    float total = 0;
    for (int k = 0; k < taps; k += 2)
      total += source->weights[k] - source->weights[k + 1];
    for (int k = 0; k < taps; ++k)
      source->weights[k] *= (k % 2 ? -1.0F : 1.0F) / total;
  }
  team_sync();
}

/* Interpolates between the first frame's lines. Its edge lines repeat. */
TEAM_FUNCTION void gather_lines(const match_pass* pass, const row_source* sources, float scale,
                                float* lines) {
  const match_level* level = &pass->level;
  const int rows = 2 * level->radius[1] + 1, taps = 2 * SINC_RADIUS, row = level->scratch.line_row;
  const int span = (int)(scale * (float)(2 * level->radius[0])) + 2 * BLOCK_LINE_MARGIN;
  const frame_pair frames = level->frames;
  const float* frame = line_at(pass, &frames, 0, 0);
  FOR_EACH_CELL(j, i, rows, span) {
    const row_source* source = sources + j;
    const int x = source->sample - BLOCK_LINE_MARGIN + i, y = source->line;
    lane sum = lane_splat(0);
    if (x >= 0 && x + LANE_COUNT <= frames.size[0] && y >= 0 && y + taps <= frames.size[1]) {
      LANE_UNROLL
      for (int k = 0; k < taps; ++k)
        sum += source->weights[k] * lane_load(frame + (int64_t)(y + k) * frames.row + x);
    } else {
      for (int k = 0; k < taps; ++k)
        sum += source->weights[k] *
               load_frame(pass, &frames, 0, x, clamp_index(y + k, 0, frames.size[1] - 1));
    }
    lane_store(lines + j * row + i, sum);
  }
  team_sync();
}

/* Fills the pattern with a mean of 0, and gives its energy: 0 if it is flat. */
TEAM_FUNCTION float make_pattern(const match_pass* pass, const block_warp* warp, float* scratch) {
  const match_level* level = &pass->level;
  const scratch_layout layout = level->scratch;
  const int rows = 2 * level->radius[1] + 1, columns = 2 * level->radius[0] + 1;
  row_source* sources = (row_source*)(scratch + layout.spare);
  float *pattern = scratch + layout.pattern, *lines = scratch + layout.spare + rows * SOURCE_FLOATS;
  find_sources(level, warp, sources);
  gather_lines(pass, sources, warp->scale[0], lines);

  /* The lanes drift apart by a few samples. Rather than gather, all take a few more taps. */
  const float drift = warp->scale[0] - 1.0F;
  const int last_lane = LANE_COUNT - 1;
  lane total = lane_splat(0);
  FOR_EACH_CELL(j, i, rows, columns) {
    const float near = sources[j].fraction + drift * (float)i;
    const float far = near + drift * (float)last_lane;
    const int first = (int)floorf(drift < 0 ? far : near) + 1 - SINC_RADIUS;
    const int last = (int)floorf(drift < 0 ? near : far) + SINC_RADIUS;
    const float* line = lines + j * layout.line_row + BLOCK_LINE_MARGIN + i;
    const lane ahead = off_the_samples(near + drift * lane_index());
    lane sum = lane_splat(0), weights = lane_splat(0);
    for (int k = first; k <= last; ++k) {
      const lane weight = lanczos_weight(ahead - (float)k);
      sum = weight * lane_load(line + k) - sum; /* the sinc's signs alternate */
      weights = weight - weights;
    }
    const lane value = zero_from(i, columns, sum * lane_reciprocal(weights));
    lane_store(pattern + j * layout.pattern_row + i, value);
    total += value;
  }
  const float count = (float)(rows * columns), mean = team_sum(total) / count;
  lane squares = lane_splat(0);
  FOR_EACH_CELL(j, i, rows, layout.pattern_row) {
    float* at = pattern + j * layout.pattern_row + i;
    const lane value = zero_from(i, columns, lane_load(at) - mean);
    lane_store(at, value);
    squares += value * value;
  }
  const float energy = team_sum(squares);
  return energy > count * (1e-11F * mean * mean + 1e-16F) ? energy : 0.0F;
}

/* Copies the second frame round `centre`, less its mean there. Rows are padded for the drivers. */
TEAM_FUNCTION void make_window(const match_pass* pass, const block_warp* warp, const int centre[2],
                               float* scratch) {
  const match_level* level = &pass->level;
  const int row = level->scratch.window_row;
  const int rows = level->lags[1] + 2 * level->radius[1];
  const int columns = level->lags[0] + 2 * level->radius[0];
  const int left = warp->middle[0] + centre[0] - columns / 2;
  const int top = warp->middle[1] + centre[1] - rows / 2;
  const frame_pair frames = level->frames;
  float* window = scratch + level->scratch.window;
  lane total = lane_splat(0);
  const int groups = (rows + ROW_GROUP - 1) / ROW_GROUP;
  const bool inside = left >= 0 && left + row <= frames.size[0] && top >= 0 &&
                      top + groups * ROW_GROUP <= frames.size[1];
  FOR_EACH_CELL(group, x, groups, row) {
    const int y = group * ROW_GROUP;
    lane values[ROW_GROUP];
    if (inside) {
      const float* first = line_at(pass, &frames, 1, top + y) + left + x;
      LANE_UNROLL
      for (int k = 0; k < ROW_GROUP; ++k)
        values[k] = lane_load(first + k * frames.row);
    } else {
      LANE_UNROLL
      for (int k = 0; k < ROW_GROUP; ++k)
        values[k] = load_frame(pass, &frames, 1, left + x, top + y + k);
    }
    LANE_UNROLL
    for (int k = 0; k < ROW_GROUP; ++k) {
      const lane value = y + k < rows ? zero_from(x, columns, values[k]) : lane_splat(0);
      lane_store(window + (y + k) * row + x, value);
      total += value;
    }
  }
  const float mean = team_sum(total) / (float)(rows * columns);
  FOR_EACH_CELL(group, x, groups + 1, row) {
    LANE_UNROLL
    for (int k = 0; k < ROW_GROUP; ++k) {
      const int y = group * ROW_GROUP + k;
      if (y < rows + ROW_GROUP)
        lane_store(window + y * row + x,
                   y < rows ? lane_load(window + y * row + x) - mean : lane_splat(0));
    }
  }
  team_sync();
}

/* Sums the window and its square over the block's rows, for each lateral lag. Nothing is ever
 * subtracted: a running sum would lose a dark block beside a bright one. */
TEAM_FUNCTION void sum_columns(const match_level* level, const float* window, float* sums,
                               float* squares) {
  const int row = level->scratch.window_row, height = 2 * level->radius[1] + 1;
  FOR_EACH_CELL(group, x, (level->lags[1] + ROW_GROUP - 1) / ROW_GROUP,
                level->lags[0] + 2 * level->radius[0]) {
    const int first = group * ROW_GROUP * row + x;
    lane sum = lane_splat(0), square = lane_splat(0);
    for (int j = ROW_GROUP - 1; j < height; ++j) { /* the rows that the whole group has */
      const lane value = lane_load(window + first + j * row);
      sum += value;
      square += value * value;
    }
    LANE_UNROLL
    for (int y = 0; y < ROW_GROUP; ++y) {
      lane own_sum = sum, own_square = square;
      LANE_UNROLL
      for (int j = y; j < y + ROW_GROUP - 1; ++j) {
        const lane value =
            lane_load(window + first + (j < ROW_GROUP - 1 ? j : height + j - ROW_GROUP + 1) * row);
        own_sum += value;
        own_square += value * value;
      }
      lane_store(sums + first + y * row, own_sum);
      lane_store(squares + first + y * row, own_square);
    }
  }
  team_sync();
}

/* With lanes, unaligned loads are dear, so runs of columns are added up beforehand. A GPU has no
 * room for those, and a thread takes a few lags, which share most columns. */
enum {
  COLUMN_RUN = LANE_COUNT > 1 ? 6 : 1,
  LAG_GROUP = LANE_COUNT > 1 ? 1 : 5
};

/* Turns the sums of products into log(1 + correlation). A flat place has the correlation 0. */
TEAM_FUNCTION void normalise_map(const match_level* level, float energy, float* scratch,
                                 float* map) {
  const int row = level->scratch.window_row, width = 2 * level->radius[0] + 1;
  const int plane = (level->lags[1] + ROW_GROUP) * row, runs = COLUMN_RUN > 1 ? 2 * plane : 0;
  float *sums = scratch + level->scratch.spare, *squares = sums + plane;
  sum_columns(level, scratch + level->scratch.window, sums, squares);
  if (COLUMN_RUN > 1) {
    FOR_EACH_CELL(y, x, level->lags[1], level->lags[0] + width - COLUMN_RUN) {
      lane sum = lane_splat(0), square = lane_splat(0);
      LANE_UNROLL
      for (int i = 0; i < COLUMN_RUN; ++i) {
        sum += lane_load(sums + y * row + x + i);
        square += lane_load(squares + y * row + x + i);
      }
      lane_store(sums + runs + y * row + x, sum);
      lane_store(squares + runs + y * row + x, square);
    }
  }
  const float count = (float)(width * (2 * level->radius[1] + 1)), norm = 1.0F / sqrtf(energy);
  FOR_EACH_CELL(y, group, level->lags[1], (level->lags[0] + LAG_GROUP - 1) / LAG_GROUP) {
    const int first = y * row + group * LAG_GROUP;
    lane shared_sum = lane_splat(0), shared_square = lane_splat(0);
    int i = first + LAG_GROUP - 1;
    for (; i + COLUMN_RUN <= first + width; i += COLUMN_RUN) {
      shared_sum += lane_load(sums + runs + i);
      shared_square += lane_load(squares + runs + i);
    }
    for (; i < first + width; ++i) {
      shared_sum += lane_load(sums + i);
      shared_square += lane_load(squares + i);
    }
    lane ends[2][2 * LAG_GROUP - 1], products[LAG_GROUP];
    float* at = map + y * level->map_row + group * LAG_GROUP;
    const int lags = level->lags[0] - group * LAG_GROUP;
    LANE_UNROLL
    for (int k = 0; k < 2 * LAG_GROUP - 2; ++k) {
      const int column = first + (k < LAG_GROUP - 1 ? k : width + k - (LAG_GROUP - 1));
      ends[0][k] = lane_load(sums + column);
      ends[1][k] = lane_load(squares + column);
    }
    LANE_UNROLL
    for (int k = 0; k < LAG_GROUP; ++k)
      products[k] = k < lags ? lane_load(at + k) : lane_splat(0);
    LANE_UNROLL
    for (int k = 0; k < LAG_GROUP; ++k) {
      lane sum = shared_sum, square = shared_square;
      LANE_UNROLL
      for (int end = k; end < k + LAG_GROUP - 1; ++end) {
        sum += ends[0][end];
        square += ends[1][end];
      }
      const lane variance = square - sum * sum * (1.0F / count);
      const lane_mask textured = lane_greater(variance, 1e-5F * square + 1e-16F * count);
      lane root, inverse;
      lane_sqrt_and_inverse(variance, &root, &inverse);
      const lane correlation = lane_select(textured, products[k] * inverse * norm, lane_splat(0));
      if (k < lags)
        lane_store(at + k,
                   lane_log(lane_clamp(1.0F + correlation, lane_splat(1e-7F), lane_splat(2))));
    }
  }
}

/* The map of log(1 + correlation) for the shifts round centre + fraction. */
TEAM_FUNCTION void correlate(const match_pass* pass, int item, const block* guess,
                             const int centre[2], const float fraction[2], bool is_search,
                             float* scratch, float* map) {
  const match_level* level = &pass->level;
  const block_warp warp = warp_of(pass, item, guess, fraction);
  const float energy = make_pattern(pass, &warp, scratch);
  if (energy > 0.0F) {
    make_window(pass, &warp, centre, scratch);
    sum_products(level, is_search, scratch, map);
    normalise_map(level, energy, scratch, map);
  } else {
    FOR_EACH_CELL(y, x, level->lags[1], level->lags[0])
      lane_store(map + y * level->map_row + x, lane_splat(0));
  }
  team_sync();
}

TEAM_FUNCTION void match_block(const match_pass* pass, int item, float* scratch) {
  const block guess = blocks_at(pass, pass->blocks)[item];
  const float fraction[2] = {0, 0};
  correlate(pass, item, &guess, guess.centre, fraction, true, scratch,
            map_at(pass, pass->evidence, item));
}

#endif
