/* Cuts a waveform into legs. A moving spin meets each pulse in another place, so no pulse can be
 * solved once; rows that differ little are joined instead, to some tens of steps. */
#include "mri/flow/timeline.h"

#include <string.h>

/* Rows that are all within a pulse, or all outside. */
typedef struct span {
  int64_t first, end;
  double duration;
  const flow_pulse* pulse; /* NULL outside */
  double strongest_rf, strongest_gradient;
  double carrier; /* turns/ms: the frame in which the RF changes least */
} span;

/* Runs twice: without arrays it only counts. */
typedef struct cutter {
  const flow_plan* plan;
  flow_timeline* timeline;
  double time;
  int64_t row;
  double into_row;
} cutter;

/* A part of a row. */
typedef struct piece {
  int64_t row;
  double into_row, into_leg, duration;
} piece;

/* Moves on to the next piece of a leg with this length, or gives false. Start from {0}. */
static bool next_piece(cutter* c, const span* s, double length, piece* p) {
  const double into_leg = p->into_leg + p->duration;
  if (c->row == s->end || into_leg >= length * (1.0 - 1e-12))
    return false;
  const double left = c->plan->waveform->duration[c->row] - c->into_row;
  *p = (piece){c->row, c->into_row, into_leg, fmin(left, length - into_leg)};
  c->into_row = p->duration < left ? c->into_row + p->duration : 0.0;
  c->row += p->duration >= left;
  return true;
}

static void integrate_gradients(cutter* c, const span* s, double length, flow_leg* leg) {
  double moments[4][MOMENT_PARTS] = {{0.0}}, rate[MOMENT_PARTS];
  for (piece p = {0}; next_piece(c, s, length, &p);) {
    flow_gradient(c->plan, p.row, rate);
    const double from = p.into_leg / length, to = (p.into_leg + p.duration) / length;
    double low = from, high = to;
    for (int n = 0; n < 4; ++n, low *= from, high *= to)
      for (int part = 0; part < MOMENT_PARTS; ++part)
        moments[n][part] += rate[part] * length * (high - low) / (n + 1.0);
  }
  for (int i = 0; i < 12; ++i)
    leg->moments[i / 3][i % 3] = (float)moments[i / 3][i % 3];
  leg->turns = (float)fmod(moments[0][AT_ORIGIN], 1.0);
}

/* ---- RF ---- */

static double size_of(const double rate[MOMENT_PARTS]) {
  return fabs(rate[0]) + fabs(rate[1]) + fabs(rate[2]);
}

/* A slice off the centre has a frequency, or on a fine raster a phase that runs. */
static void survey_pulse(const flow_plan* plan, span* s) {
  const sonde_waveform* w = plan->waveform;
  double sum = 0.0, weights = 0.0, rate[MOMENT_PARTS];
  for (int64_t row = s->first; row < s->end; ++row) {
    const double amplitude = waveform_rf_amplitude(w, row), duration = w->duration[row];
    const double complex turn = waveform_rf(w, row) * conj(waveform_rf(w, row - (row > s->first)));
    double frequency = 1e-3 * waveform_value(w->rf_frequency, row);
    if (frequency == 0.0 && duration > 0.0 && duration <= 0.02 &&
        fabs(cimag(turn)) < fabs(creal(turn)))
      frequency = -atan(cimag(turn) / creal(turn)) / (2.0 * SONDE_PI * duration);
    sum += amplitude * duration * frequency;
    weights += amplitude * duration;
    flow_gradient(plan, row, rate);
    s->strongest_rf = fmax(s->strongest_rf, amplitude);
    s->strongest_gradient = fmax(s->strongest_gradient, size_of(rate));
  }
  s->carrier = weights > 0.0 ? sum / weights : 0.0;
}

/* The fields of a piece, in the carrier's frame. */
typedef struct fields {
  double rf[2], rate[MOMENT_PARTS];
} fields;

typedef struct open_step {
  fields first, sum;
  double start, duration;
} open_step;

static void close_step(cutter* c, const span* s, double length, open_step* open, flow_leg* leg) {
  flow_timeline* timeline = c->timeline;
  if (open->duration > 0.0 && timeline->steps) {
    float* step = timeline->steps + timeline->step_count * STEP_NUMBERS;
    memset(step, 0, STEP_NUMBERS * sizeof *step);
    for (int axis = 0; axis < 3; ++axis)
      step[STEP_MOMENT + axis] = (float)open->sum.rate[axis];
    for (int part = 0; part < 2; ++part)
      step[STEP_RF + part] = (float)(TURNS_PER_MICROTESLA * c->plan->gamma * open->sum.rf[part]);
    step[STEP_DURATION] = (float)open->duration;
    step[STEP_ALONG] = (float)((open->start + 0.5 * open->duration) / length);
    step[STEP_FRAME] = (float)(open->sum.rate[AT_ORIGIN] - s->carrier * open->duration);
  }
  timeline->step_count += open->duration > 0.0;
  leg->steps += open->duration > 0.0;
  *open = (open_step){.start = open->start + open->duration};
}

static bool differs(const span* s, const fields* a, const fields* b) {
  const double change[MOMENT_PARTS] = {a->rate[0] - b->rate[0], a->rate[1] - b->rate[1],
                                       a->rate[2] - b->rate[2]};
  return hypot(a->rf[0] - b->rf[0], a->rf[1] - b->rf[1]) > 0.1 * s->strongest_rf ||
         size_of(change) > 0.05 * s->strongest_gradient;
}

static void join_steps(cutter* c, const span* s, double length, flow_leg* leg) {
  const sonde_waveform* w = c->plan->waveform;
  /* Under a gradient, the field of a moving spin changes within a row. */
  const double longest = fmin(s->duration / 48.0, s->strongest_gradient > 0.0 ? 0.05 : INFINITY);
  open_step open = {0};
  double area = 0.0, first_moment = 0.0;
  for (piece p = {0}; next_piece(c, s, length, &p);) {
    const double own = 1e-3 * waveform_value(w->rf_frequency, p.row), drift = s->carrier - own;
    const double wanted =
        fmax(s->strongest_gradient > 0.0 && s->duration > 0.01 ? p.duration / longest : 0.0,
             fabs(drift) * p.duration / 0.03);
    const int parts = (int)fmin(floor(0.999 * wanted) + 1.0, 1e5);
    const double duration = p.duration / parts, half = SONDE_PI * drift * duration;
    const double complex rf = waveform_rf(w, p.row) * (half != 0.0 ? sin(half) / half : 1.0);
    area += waveform_rf_amplitude(w, p.row) * p.duration;
    first_moment += waveform_rf_amplitude(w, p.row) * p.duration * (p.into_leg + 0.5 * p.duration);
    fields now;
    flow_gradient(c->plan, p.row, now.rate);
    for (int part = 0; part < parts; ++part) {
      const double angle =
          2.0 * SONDE_PI *
          (s->carrier * p.into_leg - own * p.into_row + drift * (part + 0.5) * duration);
      now.rf[0] = creal(rf) * cos(angle) - cimag(rf) * sin(angle);
      now.rf[1] = creal(rf) * sin(angle) + cimag(rf) * cos(angle);
      if (open.duration + duration > 1.001 * longest || differs(s, &now, &open.first))
        close_step(c, s, length, &open, leg);
      open.first = open.duration > 0.0 ? open.first : now;
      open.duration += duration;
      for (int i = 0; i < 2; ++i)
        open.sum.rf[i] += duration * now.rf[i];
      for (int i = 0; i < MOMENT_PARTS; ++i)
        open.sum.rate[i] += duration * now.rate[i];
    }
  }
  close_step(c, s, length, &open, leg);
  leg->before_rf = area > 0.0 ? (float)(first_moment / area) : 0.0F;
  leg->turns = (float)fmod(s->carrier * length, 1.0);
}

/* ---- Spans ---- */

static const double longest_with_rf = 1.0; /* ms; the relaxation is split around a leg's RF */

/* A steady state feels how the relaxation acts within a pulse, so a leg turns by 0.2 radians. */
static double longest_in(const span* s) {
  if (!s->pulse)
    return INFINITY;
  const bool is_steady = !s->pulse->spoils && s->pulse->rows.use != SONDE_RF_REFOCUSING;
  const double to_turn = 0.2 * s->duration / fmax(s->pulse->flip, 1e-9);
  return is_steady ? fmin(fmax(to_turn, 0.25), longest_with_rf) : longest_with_rf;
}

static void cut_span(cutter* c, span s) {
  const flow_plan* plan = c->plan;
  flow_timeline* timeline = c->timeline;
  const double longest = fmin(plan->field->longest_step, longest_in(&s));
  const int64_t legs = (int64_t)(s.duration / longest * 0.999) + 1;
  const double length = s.duration / (double)legs;
  if (s.pulse)
    survey_pulse(plan, &s);
  c->row = s.first;
  c->into_row = 0.0;
  for (int64_t i = 0; i < legs; ++i) {
    const double start = c->time + (double)i * length;
    flow_leg leg = {sonde_flow_instant(plan->flow, start),
                    sonde_flow_instant(plan->flow, start + 0.5 * length), (float)length,
                    .first_step = timeline->step_count,
                    .shim = waveform_shim(plan->waveform, s.first)};
    if (s.pulse)
      join_steps(c, &s, length, &leg);
    else
      integrate_gradients(c, &s, length, &leg);
    if (s.pulse && s.first == s.pulse->rows.first && i == 0) {
      leg.order = s.pulse->order;
      leg.spoils = s.pulse->spoils;
    }
    if (timeline->legs)
      timeline->legs[timeline->leg_count] = leg;
    ++timeline->leg_count;
  }
  c->time += s.duration;
}

static void cut(const flow_plan* plan, flow_timeline* timeline) {
  const sonde_waveform* w = plan->waveform;
  const flow_pulse *pulse = plan->pulses, *no_more = pulse + plan->pulse_count;
  cutter c = {plan, timeline};
  timeline->leg_count = timeline->step_count = 0;
  for (int64_t row = 0, g = 0, first_leg = 0; g < timeline->gather_count;) {
    pulse += pulse < no_more && row == pulse->rows.end;
    span s = {row, row, .pulse = pulse < no_more && row >= pulse->rows.first ? pulse : NULL};
    const int64_t end = sonde_min(plan->gather_rows[g] + 1, s.pulse           ? pulse->rows.end
                                                            : pulse < no_more ? pulse->rows.first
                                                                              : w->rows);
    while (s.end < end &&
           (!waveform_has_rf(w, s.end) || waveform_shim(w, s.end) == waveform_shim(w, row)))
      s.duration += w->duration[s.end++];
    cut_span(&c, s);
    row = s.end;
    if (row <= plan->gather_rows[g])
      continue;
    flow_gather* gather = &timeline->gathers[g++];
    gather->first_leg = first_leg;
    gather->end_leg = timeline->leg_count;
    first_leg = gather->to.keeps != KEEP_NOTHING ? timeline->leg_count : first_leg;
  }
}

sonde_status sonde_cut_legs(sonde_context* context, const flow_plan* plan,
                            flow_timeline* timeline) {
  double legs = 0.0;
  for (int64_t row = 0; row < plan->waveform->rows; ++row)
    legs += plan->waveform->duration[row] /
            fmin(plan->field->longest_step,
                 waveform_has_rf(plan->waveform, row) ? longest_with_rf : INFINITY);
  if (!(legs < 3e7))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "To follow the flow through the waveform would take %.3g steps. Check "
                      "VelocityScale, LengthUnit and TimeScale.",
                      legs);
  cut(plan, timeline);
  timeline->legs = sonde_allocate(context, timeline->leg_count, sizeof *timeline->legs);
  timeline->steps = sonde_allocate(context, timeline->step_count * STEP_NUMBERS, sizeof(float));
  if (!timeline->legs || !timeline->steps)
    return SONDE_ERROR_MEMORY;
  cut(plan, timeline);
  return sonde_poll(context);
}
