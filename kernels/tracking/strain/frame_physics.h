/* From the frames as given to the levels of the pyramid. */
#ifndef SONDE_STRAIN_FRAME_PHYSICS_H
#define SONDE_STRAIN_FRAME_PHYSICS_H

#include "tracking/strain/team.h"

LANE_FUNCTION float* line_at(const match_pass* pass, const frame_pair* pair, int frame, int y) {
  return pass->memory + pair->origin + ((int64_t)frame * pair->size[1] + y) * pair->row;
}

/* The samples from x on, with `outside` beyond the line's ends. It may read one lane beyond. */
LANE_FUNCTION lane load_samples(const float* line, int length, int x, float outside) {
  if (x >= 0 && x + LANE_COUNT <= length)
    return lane_load(line + x);
  if (x <= -LANE_COUNT || x >= length)
    return lane_splat(outside);
  return lane_select(lane_and(lanes_before(x, length), lane_not(lanes_before(x, 0))),
                     lane_load(line + x), lane_splat(outside));
}

/* Zero outside the frame. */
LANE_FUNCTION lane load_frame(const match_pass* pass, const frame_pair* pair, int frame, int x,
                              int y) {
  return y < 0 || y >= pair->size[1]
             ? lane_splat(0)
             : load_samples(line_at(pass, pair, frame, y), pair->size[0], x, 0);
}

/* Normalises a line and marks its defects: samples that are missing, at the line's extremes (where
 * clipping puts many) or in a flat run. A saturated patch is blanked, since its still edges would
 * outshine the speckle round it; clipped crests stay, and count for more as they are loud. */
TEAM_FUNCTION void clean_line(const match_pass* pass, int item, float* scratch) {
  (void)scratch;
  const int frame = item / pass->source.size[1], y = item % pass->source.size[1];
  const int length = pass->source.size[0], flat_run = 4;
  const float* line = line_at(pass, &pass->source, frame, y);
  const float offset = pass->offset[frame], gain = pass->gain[frame];
  const lane zero = lane_splat(0), wild = lane_splat(1e9F);
  lane high = lane_splat(-INFINITY), low = lane_splat(INFINITY);
  FOR_EACH_CELL(row, x, 1, length) {
    const lane value = load_samples(line, length, x, NAN);
    const lane_mask present = lane_less(lane_abs((value - offset) * gain), wild);
    high = lane_select(present, lane_max(value, high), high);
    low = lane_select(present, lane_min(value, low), low);
  }
  high = lane_splat(team_max(high));
  low = lane_splat(-team_max(-low));
  FOR_EACH_CELL(row, x, 1, length) {
    const lane value = load_samples(line, length, x, NAN), scaled = (value - offset) * gain;
    const lane_mask missing = lane_not(lane_less(lane_abs(scaled), wild));
    const lane_mask lit = lane_not(lane_less_equal(value, lane_splat(pass->black[frame])));
    lane_mask behind = lit, ahead = lit, repeated = lit;
    for (int k = 1; k <= flat_run && lane_any(lane_or(behind, ahead)); ++k) {
      behind = lane_and(behind, lane_equal(value, load_samples(line, length, x - k, NAN)));
      ahead = lane_and(ahead, lane_equal(value, load_samples(line, length, x + k, NAN)));
      if (k == 1)
        repeated = lane_or(behind, ahead);
    }
    const lane_mask flat = lane_or(behind, ahead);
    const lane_mask extreme =
        lane_and(lit, lane_or(lane_equal(value, high), lane_equal(value, low)));
    lane_store(line_at(pass, &pass->target, frame, y) + x,
               lane_select(lane_or(missing, lane_and(flat, extreme)), zero, scaled));
    /* A block holds so few samples of IQ that a line's two extremes would spoil it. */
    const lane_mask suspect = pass->quadrature.size[0] > 0 ? flat : lane_or(flat, extreme);
    const lane defect = lane_select(lane_or(missing, suspect), lane_splat(1), zero);
    const lane_mask clipped = lane_and(lane_and(extreme, repeated), lane_not(flat));
    lane_store(line_at(pass, &pass->defects, frame, y) + x,
               lane_select(clipped, lane_splat(4), defect));
  }
}

/* Upsamples IQ from sample x on, and puts it back on its carrier or takes its magnitude. */
LANE_FUNCTION void modulate_line(const match_pass* pass, int item, int x) {
  const int length = pass->source.size[0], up = pass->target.size[0] / length;
  const float* lines[2] = {line_at(pass, &pass->source, 0, item),
                           line_at(pass, &pass->quadrature, 0, item)};
  float* target = line_at(pass, &pass->target, 0, item) + x * up;
  /* The sinc passes a band round 0, so the samples are turned back to that from sample x on. */
  const float two_pi = (float)(2.0 * SONDE_PI);
  lane near[2][2 * IQ_RADIUS], sine, cosine, step[2];
  lane_sincos(lane_splat(two_pi * pass->band_offset), step + 1, step);
  lane_sincos(lane_splat(two_pi * pass->band_offset * (float)(IQ_RADIUS - 1)), &sine, &cosine);
  LANE_UNROLL
  for (int k = 0; k < 2 * IQ_RADIUS; ++k) {
    const lane i = load_samples(lines[0], length, x + k + 1 - IQ_RADIUS, 0);
    const lane q = load_samples(lines[1], length, x + k + 1 - IQ_RADIUS, 0);
    const lane next_sine = sine * step[0] - cosine * step[1];
    near[0][k] = i * cosine - q * sine;
    near[1][k] = q * cosine + i * sine;
    cosine = cosine * step[0] + sine * step[1];
    sine = next_sine;
  }
  const bool has_carrier = pass->carrier == pass->carrier;
  const float carrier = has_carrier ? (float)pass->carrier : 0.0F;
  const double start = has_carrier ? pass->carrier * x : 0.0;
  const lane turns = (float)(start - floor(start)) + (carrier - floorf(carrier)) * lane_index();
  for (int phase = 0; phase < up; ++phase) {
    const float fraction = ((float)phase + 1e-5F) / (float)up;
    lane sums[2] = {lane_splat(0), lane_splat(0)};
    float total = 0;
    LANE_UNROLL
    for (int k = 0; k < 2 * IQ_RADIUS; ++k) { /* a sinc, but for the factor that all taps share */
      const float t = fraction - (float)(k + 1 - IQ_RADIUS);
      const float window = 1.0F - t * t * (1.0F / (IQ_RADIUS * IQ_RADIUS));
      const float weight = (k % 2 ? -window : window) * window / t;
      total += weight;
      sums[0] += weight * near[0][k];
      sums[1] += weight * near[1][k];
    }
    const lane own = turns + (carrier + pass->band_offset) * fraction;
    lane_sincos((own - lane_round(own)) * two_pi, &sine, &cosine);
    const lane i = sums[0] * (1.0F / total), q = sums[1] * (1.0F / total);
    const lane value = has_carrier ? i * cosine - q * sine : lane_sqrt(i * i + q * q);
    for (int k = 0; k < LANE_COUNT && x + k < length; ++k)
      target[k * up + phase] = lane_element(value, k);
  }
}

/* Filters the source from sample x on, and keeps those results that the target has a place for. */
LANE_FUNCTION void filter_along(const match_pass* pass, int item, int x) {
  const line_filter* filter = &pass->filter;
  const int length = pass->source.size[0], up = filter->up, down = filter->down;
  const float* line = line_at(pass, &pass->source, 0, item);
  float* target = line_at(pass, &pass->target, 0, item);
  const int first = (x + down - 1) / down, end = clamp_index(length - x, 0, LANE_COUNT);
  for (int phase = 0; phase < up; ++phase) {
    lane sum = lane_splat(0);
    const float* weights = filter->weights + phase * filter->taps;
    const int from = x + filter->first_tap;
    if (from >= 0 && from + filter->taps + LANE_COUNT <= length)
      for (int k = 0; k < filter->taps; ++k)
        sum += weights[k] * lane_load(line + from + k);
    else
      for (int k = 0; k < filter->taps; ++k)
        sum += weights[k] * load_samples(line, length, from + k, 0);
    if (filter->root)
      sum = lane_sqrt(sum);
    for (int i = first * down - x, at = first * up + phase; i < end; i += down, at += up)
      target[at] = lane_element(sum, i);
  }
}

/* The edge lines repeat. */
LANE_FUNCTION void filter_across(const match_pass* pass, int item, int x) {
  const line_filter* filter = &pass->filter;
  const int frame = item / pass->target.size[1], y = item % pass->target.size[1];
  const int first = y / filter->up * filter->down + filter->first_tap;
  const float* weights = filter->weights + y % filter->up * filter->taps;
  const float* column = line_at(pass, &pass->source, frame, 0) + x;
  lane sum = lane_splat(0);
  if (first >= 0 && first + filter->taps <= pass->source.size[1] && !filter->square) {
    column += (int64_t)first * pass->source.row;
    OVERLAP_TURNS
    for (int k = 0; k < filter->taps; ++k, column += pass->source.row)
      sum += weights[k] * lane_load(column);
    lane_store(line_at(pass, &pass->target, frame, y) + x, sum);
    return;
  }
  for (int k = 0; k < filter->taps; ++k) {
    if (weights[k] == 0.0F) /* a line that is only copied */
      continue;
    const int64_t line = clamp_index(first + k, 0, pass->source.size[1] - 1);
    const lane value = lane_load(column + line * pass->source.row);
    sum += weights[k] * (filter->square ? value * value : value);
  }
  lane_store(line_at(pass, &pass->target, frame, y) + x, sum);
}

#endif
