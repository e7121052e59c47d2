/* The rows of a sequence with its new pulses. They are counted first, and then written. */
#include "filters/mri/pulse_splice.h"

#include "filters/mri/waveform.h"
#include "mri/bloch/waveform.h"

#define RF_RASTER 1.0 /* microseconds */
#define INSTANT 1e-6  /* microseconds: what is shorter is a rounding error */

typedef struct column_pair {
  const double* old;
  double* new;
} column_pair;

typedef struct row_writer {
  sonde_job* job;
  pulse_splice* splice;
  sonde_waveform out; /* without columns while it counts */
  LIST(column_pair) columns;
  int64_t next_row; /* of the old sequence, which has been dealt with up to `now` */
  double now;
  gradient_steps steps[3];
} row_writer;

static void set(const row_writer* w, const double* column, double value) {
  if (column)
    ((double*)column)[w->out.rows - 1] = value;
}

/* With all the columns of an old row. */
static void add_row(row_writer* w, int64_t like, double microseconds) {
  for (const column_pair* c = w->columns.at; c && c < w->columns.at + w->columns.count; ++c)
    c->new[w->out.rows] = waveform_value(c->old, like);
  if (++w->out.rows % 65536 == 0)
    job_poll(w->job);
  set(w, w->out.duration, microseconds / 1000);
}

static void clear_sample(const row_writer* w) {
  set(w, w->out.adc, 0.0);
  set(w, w->out.adc_phase, 0.0);
}

/* Without RF or a sample. */
static void add_silent_row(row_writer* w, int64_t like, double microseconds,
                           const double gradient[3]) {
  add_row(w, like, microseconds);
  clear_sample(w);
  const sonde_waveform* out = &w->out;
  const double* const rf[] = {out->b1[0], out->b1[1], out->rf_use, out->rf_center,
                              out->rf_frequency};
  for (int i = 0; i < COUNT_OF(rf); ++i)
    set(w, rf[i], 0.0);
  for (int axis = 0; axis < 3; ++axis)
    set(w, out->gradient[axis], gradient[axis]);
}

/* Copies the old sequence up to one edge, and leaves out what follows up to another. */
static void copy_and_skip(row_writer* w, int64_t edge, int64_t resume) {
  const sonde_waveform* old = w->splice->old;
  const double *edges = w->splice->edges, until = CELL_MICROSECONDS * (double)edge;
  int64_t row = w->next_row;
  for (; row < old->rows && edges[row + 1] <= until; ++row) {
    add_row(w, row, edges[row + 1] - w->now);
    if (edges[row] >= w->now)
      set(w, w->out.duration, old->duration[row]);
    w->now = edges[row + 1];
  }
  if (row < old->rows && w->now < until) {
    add_row(w, row, until - w->now);
    clear_sample(w);
  }
  w->now = CELL_MICROSECONDS * (double)resume;
  while (row < old->rows && edges[row + 1] <= w->now)
    ++row;
  w->next_row = row;
}

static void add_gap(row_writer* w, const sequence_gap* gap) {
  copy_and_skip(w, gap->axes->begin, gap->axes->begin);
  const int64_t like = sonde_min(w->next_row, w->splice->old->rows - 1);
  copy_and_skip(w, gap->axes->begin, gap->axes->end);
  for (int axis = 0; axis < 3; ++axis)
    w->splice->has_moved_long_lobe |=
        gap_fill(w->job, &gap->axes[axis], gap->change, &w->steps[axis]) && gap->may_weight;
  const double length = CELL_MICROSECONDS * (double)gap_length(gap->axes, gap->change);
  int64_t at[3] = {0};
  for (double now = 0.0; now < length - INSTANT;) {
    double end = length, gradient[3];
    for (int axis = 0; axis < 3; ++axis) {
      while (w->steps[axis].at[at[axis]].end <= now + INSTANT)
        ++at[axis];
      end = fmin(end, w->steps[axis].at[at[axis]].end);
      gradient[axis] = w->steps[axis].at[at[axis]].value;
    }
    add_silent_row(w, like, end - now, gradient);
    now = end;
  }
}

static void gradient_in(const pulse_splice* s, const sequence_event* e, int64_t row,
                        double gradient[3]) {
  for (int axis = 0; axis < 3; ++axis)
    gradient[axis] =
        e->keeps_gradient
            ? waveform_value(s->old->gradient[axis], e->replaced->measured.place.first)
            : gradient_along(&s->pulse->measured.rows, row, e->replaced->setting.turn[axis]);
}

/* In turns/ms: how fast the spins in the old pulse's middle lose phase, in a row of the new one. */
static double precession_in(const pulse_splice* s, const sequence_event* e, int64_t row) {
  const pulse_setting* setting = &e->replaced->setting;
  double gradient[3], rate = 1e-3 * setting->frequency;
  gradient_in(s, e, row, gradient);
  for (int axis = 0; axis < 3; ++axis)
    rate += s->gamma * gradient[axis] * setting->shift[axis];
  return rate;
}

/* A row whose phase turns is cut into the RF raster, as a scanner plays it. */
static void add_rf(row_writer* w, const sequence_event* e) {
  const pulse_splice* s = w->splice;
  const pulse_setting* setting = &e->replaced->setting;
  const sonde_waveform* rows = &s->pulse->measured.rows;
  const double* times = s->pulse->edges;
  const double center =
      fmin(fmax(1000 * s->pulse->measured.place.center, INSTANT), times[rows->rows]);
  double turns = 0.0; /* since the centre */
  for (int64_t row = 0; row < rows->rows && times[row] < center; ++row)
    turns -= 1e-3 * precession_in(s, e, row) * (fmin(center, times[row + 1]) - times[row]);
  for (int64_t row = 0; row < rows->rows; ++row) {
    const double length = times[row + 1] - times[row], rate = 1e-3 * precession_in(s, e, row);
    const double own = 1e-6 * waveform_value(rows->rf_frequency, row);
    const double turning = rate + (setting->is_conjugated ? -own : own);
    const double complex b1 =
        setting->factor *
        (setting->is_conjugated ? conj(waveform_rf(rows, row)) : waveform_rf(rows, row));
    const int64_t parts = turning == 0.0 ? length > 0.0 : (int64_t)ceil(length / RF_RASTER - 1e-6);
    double gradient[3];
    gradient_in(s, e, row, gradient);
    for (int64_t part = 0; part < parts; ++part) {
      const double step = length / (double)parts, since = step * (double)part;
      add_silent_row(w, e->replaced->measured.place.first, step, gradient);
      if (!w->out.duration)
        continue;
      const double complex played =
          b1 * unit_phasor(-2 * SONDE_PI * (turns + turning * (since + 0.5 * step)));
      const double into = (center - times[row] - since) / step;
      set(w, w->out.b1[0], creal(played));
      set(w, w->out.b1[1], cimag(played));
      set(w, w->out.rf_use, e->role == ROLE_REFOCUSING ? SONDE_RF_REFOCUSING : SONDE_RF_EXCITATION);
      set(w, w->out.rf_center, into > 1e-9 && into <= 1.0 + 1e-9 ? fmin(into, 1.0) : 0.0);
    }
    turns += rate * length;
  }
}

static void add_plateau(row_writer* w, const sequence_event* e, int64_t row, double microseconds) {
  double gradient[3];
  gradient_in(w->splice, e, row, gradient);
  if (microseconds > INSTANT)
    add_silent_row(w, e->replaced->measured.place.first, microseconds, gradient);
}

static void add_pulse(row_writer* w, const sequence_event* e) {
  const int64_t count = w->splice->pulse->measured.rows.rows;
  const double begin = CELL_MICROSECONDS * (double)(e->begin - e->sides[0]->intrusion);
  const double end = CELL_MICROSECONDS * (double)(e->end + e->sides[1]->intrusion);
  copy_and_skip(w, e->begin, e->end);
  add_plateau(w, e, 0, e->start - begin);
  add_rf(w, e);
  add_plateau(w, e, count - 1, end - e->start - w->splice->pulse->edges[count]);
}

static void add_all(row_writer* w) {
  const pulse_splice* s = w->splice;
  w->out.rows = w->next_row = 0;
  w->now = 0.0;
  for (int64_t i = 0; i + 1 < s->events.count; ++i) {
    if (s->events.at[i].replaced)
      add_pulse(w, &s->events.at[i]);
    if (s->gaps[i].is_analysed)
      add_gap(w, &s->gaps[i]);
  }
  const int64_t end = s->events.at[s->events.count - 1].end + 1;
  copy_and_skip(w, end, end);
}

sonde_waveform splice_rows(sonde_job* job, pulse_splice* splice) {
  row_writer w = {job, splice};
  add_all(&w);
  /* The new pulses need these columns, whether the sequence has them or not. */
  sonde_waveform old = *splice->old, needed = old;
  needed.b1[0] = needed.b1[1] = needed.rf_use = needed.rf_center = old.duration;
  for (int axis = 0; axis < 3; ++axis)
    needed.gradient[axis] = old.duration;
  for (int number = 0; waveform_member(&old, number); ++number)
    if (*waveform_member(&needed, number)) {
      double* column = job_allocate(job, w.out.rows, sizeof *column);
      *waveform_member(&w.out, number) = column;
      APPEND(job, w.columns, (column_pair){*waveform_member(&old, number), column});
    }
  add_all(&w);
  return w.out;
}
