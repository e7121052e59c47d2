#include "filters/mri/gradient_gap.h"

#define NO_GRADIENT 1e-9 /* mT/m: what a rotation leaves on the other axes */

enum {
  /* The Pulseq writer needs two cells of a line to find its corners. */
  SHORTEST_LINE = 2,
  /* A lobe that is both longer and larger, 4 ms and 50 mT/m ms, weights for diffusion. */
  LONGEST_CRUSHER = 400,
  LARGEST_CRUSHER = 5000,
  /* A lobe this near to a slice's gradient is its rephaser or its crusher. */
  FARTHEST_NEIGHBOUR = 50
};

static double microseconds(int64_t edge) { return CELL_MICROSECONDS * (double)edge; }

double gradient_area(const raster_column* column, double from, double to) {
  return to > from ? raster_mean(column, from, to) * (to - from) / CELL_MICROSECONDS : 0.0;
}

static double area_of(const raster_column* column, int64_t begin, int64_t end) {
  return gradient_area(column, microseconds(begin), microseconds(end));
}

bool gradient_stays_at(const raster_column* column, int64_t begin, int64_t end, double value,
                       double tolerance) {
  for (int64_t row = raster_row_at(column, microseconds(begin));
       row < column->rows && column->times[row] < microseconds(end); ++row)
    if (fabs((column->values ? column->values[row] : 0.0) - value) > tolerance + NO_GRADIENT)
      return false;
  return true;
}

/* The gradient at an edge, from the two cells after it, or with a `direction` of -1 before it. */
static double level_at(const raster_column* column, int64_t edge, int direction) {
  const int64_t cell = direction > 0 ? edge : edge - 1;
  const double nearest = area_of(column, cell, cell + 1);
  if (fabs(nearest) <= NO_GRADIENT)
    return 0.0;
  const double next = area_of(column, cell + direction, cell + direction + 1);
  const double level = 1.5 * nearest - 0.5 * next;
  return fabs(level) <= 1e-3 * fabs(nearest) ? 0.0 : level;
}

/* ---- Bridges: a ramp from one level to a plateau, and a ramp from there to another ---- */

typedef struct bridge {
  double from, to, area;
  int64_t cells;
  int64_t rise, fall;
  double height;
} bridge;

static bool shape_bridge(bridge* b, gradient_limits limits) {
  if (b->from == 0.0 && b->to == 0.0 && fabs(b->area) <= NO_GRADIENT)
    return b->cells >= 0;
  for (b->rise = b->fall = SHORTEST_LINE; b->rise + b->fall <= b->cells;) {
    const double rise = (double)b->rise, fall = (double)b->fall;
    b->height = (b->area - 0.5 * (b->from * rise + b->to * fall)) /
                ((double)b->cells - 0.5 * (rise + fall));
    const double up = fabs(b->height - b->from) / rise, down = fabs(b->height - b->to) / fall;
    if (fmax(up, down) <= limits.step && b->cells - b->rise - b->fall != 1)
      return fabs(b->height) <= limits.amplitude;
    ++*(up > down ? &b->rise : &b->fall);
  }
  return false;
}

static bridge side_bridge(const gradient_gap* gap, int side, int64_t cells) {
  const gap_side* s = &gap->sides[side];
  return (bridge){side == 0 ? s->level : 0.0, side == 0 ? 0.0 : s->level, s->area, cells};
}

static bool side_fits(const gradient_gap* gap, int side, int64_t cells) {
  bridge b = side_bridge(gap, side, cells);
  return shape_bridge(&b, gap->limits);
}

static bridge whole_bridge(const gradient_gap* gap, int64_t cells) {
  const gap_side* s = gap->sides;
  return (bridge){s[0].level, s[1].level,
                  area_of(&gap->old, gap->begin, gap->end) + s[0].owed + s[1].owed, cells};
}

/* ---- The old gradient ---- */

static void find_lobes(sonde_job* job, gradient_gap* gap) {
  const raster_column* old = &gap->old;
  for (int64_t row = raster_row_at(old, microseconds(gap->begin));
       old->values && row < old->rows && old->times[row] < microseconds(gap->end); ++row) {
    const int64_t begin =
        sonde_max((int64_t)floor(old->times[row] / CELL_MICROSECONDS), gap->begin);
    const int64_t end = sonde_min((int64_t)ceil(old->times[row + 1] / CELL_MICROSECONDS), gap->end);
    if (fabs(old->values[row]) <= NO_GRADIENT || end <= begin)
      continue;
    const int64_t last_end = gap->lobes.count > 0 ? gap->lobes.at[gap->lobes.count - 1].end : -1;
    if (begin > last_end ||
        (begin == last_end && level_at(old, begin, -1) == 0.0 && level_at(old, begin, 1) == 0.0))
      APPEND(job, gap->lobes, (gradient_lobe){.begin = begin});
    gradient_lobe* lobe = &gap->lobes.at[gap->lobes.count - 1];
    lobe->end = end;
    lobe->areas[old->values[row] < 0.0] +=
        fabs(old->values[row]) * (old->times[row + 1] - old->times[row]) / CELL_MICROSECONDS;
  }
}

static bool may_weight(const gradient_lobe* lobe) {
  return lobe->end - lobe->begin > LONGEST_CRUSHER &&
         lobe->areas[0] + lobe->areas[1] > LARGEST_CRUSHER;
}

/* Whether only its area matters, as for a rephaser, a crusher or an encoding gradient. */
static bool is_plain(const gradient_lobe* lobe) {
  return !may_weight(lobe) && fmin(lobe->areas[0], lobe->areas[1]) == 0.0;
}

/* Gives a side the nearest lobe, if that lies within `distance` of what the side has. */
static bool take_lobe(gradient_gap* gap, int side, int64_t distance, bool only_plain) {
  if (gap->lobes.count == 0)
    return false;
  const gradient_lobe* lobe = &gap->lobes.at[side == 0 ? 0 : gap->lobes.count - 1];
  const int64_t away = side == 0 ? lobe->begin - gap->begin : gap->end - lobe->end;
  if (away - gap->sides[side].reach > distance || (only_plain && !is_plain(lobe)))
    return false;
  gap->sides[side].reach = away + lobe->end - lobe->begin;
  gap->lobes.at += side == 0;
  --gap->lobes.count;
  return true;
}

static void measure_side(sonde_job* job, gradient_gap* gap, int side) {
  gap_side* s = &gap->sides[side];
  s->shortest = s->reach;
  if (!s->is_rebuilt)
    return;
  const int64_t begin = side == 0 ? gap->begin : gap->end - s->reach;
  s->area = s->owed + area_of(&gap->old, begin, begin + s->reach);
  s->shortest = (int64_t)(fabs(s->area) / gap->limits.amplitude);
  for (; !side_fits(gap, side, s->shortest); s->shortest += 1 + s->shortest / 1000)
    job_poll(job);
}

void gap_analyse(sonde_job* job, gradient_gap* gap) {
  find_lobes(job, gap);
  const double levels[2] = {level_at(&gap->old, gap->begin, -1), level_at(&gap->old, gap->end, 1)};
  for (int side = 0; side < 2; ++side) {
    if (levels[side] != 0.0)
      take_lobe(gap, side, 0, false);
    if (!gap->sides[side].is_rebuilt)
      gap->sides[side].level = levels[side];
  }
  gap->never_rests =
      levels[0] != 0.0 && levels[1] != 0.0 && gap->sides[0].reach == gap->end - gap->begin;
  for (int side = 0; side < 2; ++side) {
    if (gap->sides[side].is_rebuilt && levels[side] != 0.0)
      take_lobe(gap, side, FARTHEST_NEIGHBOUR, true);
    measure_side(job, gap, side);
  }
  /* Several lobes may encode flow, and a long one diffusion, which their area does not tell. */
  gap->may_join = gap->only_area_matters || gap->lobes.count == 0 ||
                  (gap->lobes.count == 1 && is_plain(gap->lobes.at));
}

/* ---- The new gradient ---- */

int64_t gap_length(const gradient_gap* gap, int64_t change) {
  return gap->end - gap->begin + change - gap->sides[0].intrusion - gap->sides[1].intrusion;
}

static bool stays_whole(const gradient_gap* gap, int64_t change) {
  return !gap->sides[0].is_rebuilt && !gap->sides[1].is_rebuilt && gap->never_rests &&
         gap_length(gap, change) == gap->end - gap->begin;
}

/* The cells that are left if all lobes keep their shapes. */
static int64_t slack_of(const gradient_gap* gap, int64_t change) {
  int64_t slack = gap_length(gap, change) - gap->sides[0].shortest - gap->sides[1].shortest;
  for (int64_t i = 0; i < gap->lobes.count; ++i)
    slack -= gap->lobes.at[i].end - gap->lobes.at[i].begin;
  return gap->never_rests ? -1 : slack;
}

bool gap_fits(const gradient_gap* gap, int64_t change) {
  if (stays_whole(gap, change) || slack_of(gap, change) >= 0)
    return true;
  bridge whole = whole_bridge(gap, gap_length(gap, change));
  return gap->may_join && shape_bridge(&whole, gap->limits);
}

static void add_step(sonde_job* job, gradient_steps* steps, double end, double value) {
  gradient_step* last = steps->count > 0 ? &steps->at[steps->count - 1] : NULL;
  if (end <= (last ? last->end : 0.0))
    return;
  if (last && last->value == value)
    last->end = end;
  else
    APPEND(job, *steps, (gradient_step){end, value});
}

static void add_ramp(sonde_job* job, gradient_steps* steps, int64_t start, int64_t cells,
                     double from, double to) {
  for (int64_t cell = 0; cell < cells; ++cell)
    add_step(job, steps, microseconds(start + cell + 1),
             from + (to - from) * ((double)cell + 0.5) / (double)cells);
}

static void add_bridge(sonde_job* job, gradient_steps* steps, int64_t start, bridge b,
                       gradient_limits limits) {
  shape_bridge(&b, limits);
  add_step(job, steps, microseconds(start), 0.0);
  add_ramp(job, steps, start, b.rise, b.from, b.height);
  add_step(job, steps, microseconds(start + b.cells - b.fall), b.height);
  add_ramp(job, steps, start + b.cells - b.fall, b.fall, b.height, b.to);
}

static void add_copy(sonde_job* job, gradient_steps* steps, int64_t start, const raster_column* old,
                     int64_t begin, int64_t end) {
  add_step(job, steps, microseconds(start), 0.0);
  for (int64_t row = raster_row_at(old, microseconds(begin));
       old->values && row < old->rows && old->times[row] < microseconds(end); ++row)
    add_step(job, steps, fmin(old->times[row + 1], microseconds(end)) + microseconds(start - begin),
             old->values[row]);
}

static void add_side(sonde_job* job, gradient_steps* steps, const gradient_gap* gap, int side,
                     int64_t start, int64_t cells) {
  const int64_t begin = side == 0 ? gap->begin : gap->end - cells;
  if (gap->sides[side].is_rebuilt)
    add_bridge(job, steps, start, side_bridge(gap, side, cells), gap->limits);
  else
    add_copy(job, steps, start, &gap->old, begin, begin + cells);
}

bool gap_fill(sonde_job* job, const gradient_gap* gap, int64_t change, gradient_steps* steps) {
  const int64_t length = gap_length(gap, change);
  int64_t slack = slack_of(gap, change);
  steps->count = 0;
  if (stays_whole(gap, change))
    add_copy(job, steps, 0, &gap->old, gap->begin, gap->end);
  else if (slack < 0)
    add_bridge(job, steps, 0, whole_bridge(gap, length), gap->limits);
  if (slack < 0)
    return false;

  int64_t cells[2];
  for (int side = 0; side < 2; ++side) {
    const gap_side* s = &gap->sides[side];
    const int64_t gentler = sonde_min(s->reach - s->intrusion, s->shortest + slack);
    cells[side] = s->is_rebuilt && gentler > s->shortest && side_fits(gap, side, gentler)
                      ? gentler
                      : s->shortest;
    slack -= cells[side] - s->shortest;
  }
  /* A rest is a line too, so none may last for one cell. */
  for (int side = 0; side < 2 && slack == 1; ++side)
    if (gap->sides[side].is_rebuilt && side_fits(gap, side, cells[side] + 1))
      cells[side] += slack--;
  add_side(job, steps, gap, 0, 0, cells[0]);
  const int64_t offset = (gap->keeps_to_end ? change : 0) - gap->begin - gap->sides[0].intrusion;
  int64_t now = cells[0];
  bool has_moved = false;
  for (int64_t i = 0; i < gap->lobes.count; ++i) {
    const gradient_lobe* lobe = &gap->lobes.at[i];
    const int64_t wanted = lobe->begin + offset - now;
    int64_t rest = sonde_min(wanted < SHORTEST_LINE ? 0 : wanted, slack);
    rest += slack - rest == 1;
    has_moved |= (rest > wanted + 1 || rest < wanted - 1) && may_weight(lobe);
    add_copy(job, steps, now + rest, &gap->old, lobe->begin, lobe->end);
    now += rest + lobe->end - lobe->begin;
    slack -= rest;
  }
  add_side(job, steps, gap, 1, length - cells[1], cells[1]);
  add_step(job, steps, microseconds(length), 0.0);
  return has_moved;
}
