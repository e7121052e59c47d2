#include "filters/io/pulseq_gradients.h"

#define RASTER ((double)PULSEQ_GRADIENT_RASTER)

static void find_knots(sonde_job* job, const pulseq_export* from, const raster_frame* frame,
                       raster_knots knots[3]) {
  for (int axis = 0; axis < 3; ++axis) {
    const raster_column column = export_column(from, from->rows.gradient[axis]);
    job_free(knots[axis].at);
    knots[axis].count = raster_gradient(&column, frame, NULL);
    knots[axis].at = job_allocate(job, knots[axis].count, sizeof(raster_knot));
    raster_gradient(&column, frame, knots[axis].at);
  }
}

/* The cells in which the gradient can get between 0 and its mean in the waveform's first or last
 * `cell`. It needs none if the line's `end` there is 0 already. */
static int64_t ramp_cells(sonde_job* job, const raster_column* column, int64_t cell,
                          raster_knot end, double most_per_cell) {
  const double height =
      fabs(raster_mean(column, (double)cell * RASTER, (double)(cell + 1) * RASTER));
  if (height > 1e5 * most_per_cell)
    fail(job, "The gradient would take over 1 s to reach %g mT/m. Raise SlewRate.", height);
  return end.value == 0 ? 0 : sonde_max((int64_t)ceil(height / most_per_cell), 2);
}

/* In mT/m for each cell. */
static double steepest_slope(raster_knots knots) {
  double steepest = 0.0;
  for (const raster_knot* knot = knots.at + 1; knot < knots.at + knots.count; ++knot)
    steepest =
        fmax(steepest, fabs(knot->value - knot[-1].value) / (double)(knot->edge - knot[-1].edge));
  return steepest;
}

pulseq_gradients pulseq_find_gradients(sonde_job* job, const pulseq_export* from,
                                       double slew_rate) {
  const double most_per_cell = 1e-3 * slew_rate * RASTER; /* mT/m */
  raster_frame frame = {.cells =
                            sonde_max((int64_t)ceil(from->edges[from->rows.rows] / RASTER), 1)};
  pulseq_gradients found = {0};
  find_knots(job, from, &frame, found.knots);
  for (int axis = 0; axis < 3; ++axis) {
    const raster_column column = export_column(from, from->rows.gradient[axis]);
    const raster_knots knots = found.knots[axis];
    frame.rise = sonde_max(frame.rise, ramp_cells(job, &column, 0, knots.at[0], most_per_cell));
    frame.fall = sonde_max(frame.fall, ramp_cells(job, &column, frame.cells - 1,
                                                  knots.at[knots.count - 1], most_per_cell));
  }
  if (frame.rise + frame.fall > 0)
    find_knots(job, from, &frame, found.knots);
  found.begin = -3 * frame.rise;
  found.end = frame.cells + 3 * frame.fall;

  double steepest = 0.0;
  for (int axis = 0; axis < 3; ++axis) {
    const raster_knots knots = found.knots[axis];
    knots.at[0].value = knots.at[knots.count - 1].value = 0.0;
    steepest = fmax(steepest, steepest_slope(knots));
    for (int64_t i = 0; i < knots.count; ++i)
      knots.at[i].edge += found.begin; /* they counted from the frame's start */
  }
  if (steepest > 1.01 * most_per_cell)
    fail(job,
         "The gradients change by up to %g T/m/s, but SlewRate is %g. Give them longer ramps, or "
         "set SlewRate to the scanner's limit.",
         round(slew_rate * steepest / most_per_cell), slew_rate);
  return found;
}

/* The number of the first knot beyond `edge`, or else their count. */
static int64_t knot_after(raster_knots knots, int64_t edge) {
  int64_t low = 0;
  for (int64_t high = knots.count; low < high;) {
    const int64_t middle = (low + high) / 2;
    if (knots.at[middle].edge <= edge)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static double value_at(raster_knots knots, int64_t edge) {
  const int64_t after = knot_after(knots, edge);
  if (after == 0 || after == knots.count)
    return 0.0;
  const raster_knot last = knots.at[after - 1], next = knots.at[after];
  return last.value +
         (next.value - last.value) * (double)(edge - last.edge) / (double)(next.edge - last.edge);
}

/* A scanner needs time after the first event and more before the second, and prefers a border at
 * which all gradients rest. */
int64_t pulseq_choose_border(const pulseq_gradients* gradients, int64_t earliest, int64_t latest) {
  const int64_t ringdown = 3, margin = sonde_min(ringdown, (latest - earliest) / 4);
  for (int64_t edge = earliest + margin; edge <= latest - margin;) {
    bool rests = true;
    int64_t next = latest + 1;
    for (int axis = 0; axis < 3; ++axis) {
      const raster_knots knots = gradients->knots[axis];
      const int64_t after = knot_after(knots, edge);
      rests = rests && value_at(knots, edge) == 0;
      next = after < knots.count ? sonde_min(next, knots.at[after].edge) : next;
    }
    if (rests)
      return edge;
    edge = next;
  }
  return earliest + margin;
}

/* The knots between two edges, with one on each. */
static raster_knots cut_out(sonde_job* job, raster_knots knots, int64_t first, int64_t last) {
  const int64_t from = knot_after(knots, first), inner = knot_after(knots, last - 1) - from;
  const raster_knots part = {job_allocate(job, inner + 2, sizeof(raster_knot)), inner + 2};
  part.at[0] = (raster_knot){first, value_at(knots, first)};
  memcpy(part.at + 1, knots.at + from, (size_t)inner * sizeof(raster_knot));
  part.at[inner + 1] = (raster_knot){last, value_at(knots, last)};
  return part;
}

/* Without the rests at both ends. One knot is left if the gradient is 0 throughout. */
static raster_knots trimmed(raster_knots knots) {
  while (knots.count > 1 && knots.at[knots.count - 1].value == 0 &&
         knots.at[knots.count - 2].value == 0)
    --knots.count;
  while (knots.count > 1 && knots.at[0].value == 0 && knots.at[1].value == 0)
    knots = (raster_knots){knots.at + 1, knots.count - 1};
  return knots;
}

/* As a shape of values and one of their times, in a block that starts at `first`. */
static int add_line(sonde_job* job, const pulseq_export* from, raster_knots line, int64_t first) {
  double peak = 0.0;
  for (int64_t i = 0; i < line.count; ++i)
    peak = fabs(line.at[i].value) > fabs(peak) ? line.at[i].value : peak;
  double *values = job_allocate(job, 2 * line.count, sizeof(double)), *times = values + line.count;
  for (int64_t i = 0; i < line.count; ++i) {
    values[i] = line.at[i].value / peak;
    times[i] = (double)(line.at[i].edge - line.at[0].edge);
  }
  const double hertz = 1000 * from->gamma; /* Hz/m for each mT/m */
  pulseq_entry entry = {PULSEQ_GRADIENTS,
                        {[GRADIENT_AMPLITUDE] = hertz * peak,
                         [GRADIENT_FIRST] = hertz * line.at[0].value,
                         [GRADIENT_LAST] = hertz * line.at[line.count - 1].value,
                         [GRADIENT_DELAY] = RASTER * (double)(line.at[0].edge - first)}};
  entry.at[GRADIENT_SHAPE] = pulseq_add_shape(job, from->text, values, line.count);
  entry.at[GRADIENT_TIME_SHAPE] = pulseq_add_shape(job, from->text, times, line.count);
  job_free(values);
  return pulseq_add_entry(job, from->text, &entry);
}

int pulseq_add_gradient(sonde_job* job, const pulseq_export* from, raster_knots knots,
                        int64_t first, int64_t last) {
  const raster_knots part = cut_out(job, knots, first, last), line = trimmed(part);
  const int id = line.count > 1 ? add_line(job, from, line, first) : 0;
  job_free(part.at);
  return id;
}
