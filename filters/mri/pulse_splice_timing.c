/* Where the new pulses lie, and how much time they need. */
#include "filters/mri/pulse_splice.h"

#include "mri/bloch/waveform.h"

enum {
  /* The cells that a new pulse leaves to its neighbours, unless the old one left fewer: a scanner's
   * ring-down and dead time. */
  CLEARANCE = 15,
  LONGEST_DELAY = 100000
};

static int64_t edge_before(double time) { return (int64_t)floor(time / CELL_MICROSECONDS + 1e-7); }
static int64_t edge_after(double time) { return (int64_t)ceil(time / CELL_MICROSECONDS - 1e-7); }

/* ---- Events ---- */

static sequence_event* last_event(const pulse_splice* s) {
  return &s->events.at[s->events.count - 1];
}

static _Noreturn void refuse_overlap(sonde_job* job, double time) {
  fail(job,
       "At %g ms, a pulse that is to be replaced shares 10 us with a sample or another pulse. "
       "Leave a pause between them.",
       time / 1000);
}

/* For the samples from the row `first` to before `end`, up to the next pulse's edge `limit`. */
static void add_readouts(sonde_job* job, pulse_splice* s, int64_t first, int64_t end, int64_t limit,
                         bool precedes_replaced) {
  const sequence_event before = *last_event(s);
  double times[4] = {NAN, NAN, NAN, NAN}; /* of the first two and the last two */
  for (int64_t row = first, count = 0; row < end; ++row) {
    if (!waveform_is_sampled(s->old, row))
      continue;
    const double time = s->edges[row + 1];
    const bool is_in_last = before.role != ROLE_BORDER && edge_after(time) <= before.end;
    const bool is_in_next = edge_after(time) > limit;
    if ((is_in_last && before.replaced) || (is_in_next && precedes_replaced))
      refuse_overlap(job, time);
    if (is_in_last || is_in_next)
      continue;
    if (count < 2)
      times[count++] = time;
    times[2] = times[3];
    times[3] = time;
  }
  if (isnan(times[0]))
    return;
  /* A sample lies in the middle of its dwell, which for a lone one is short. */
  const double longest = 200.0, shortest = 1.0;
  const double lead = 0.5 * fmin(fmax(times[1] - times[0], shortest), longest);
  const double trail = 0.5 * fmin(fmax(times[3] - times[2], shortest), longest);
  APPEND(job, s->events,
         (sequence_event){ROLE_READOUTS, sonde_max(edge_before(times[0] - lead), before.end),
                          sonde_min(edge_after(times[3] + trail), limit)});
}

/* The new pulse's gradient on one of the sequence's axes. */
static double turned_gradient(const pulse_splice* s, const sequence_event* e, int64_t row,
                              int axis) {
  return gradient_along(&s->pulse->measured.rows, row, e->replaced->setting.turn[axis]);
}

static double turned_owed(const pulse_splice* s, const sequence_event* e, int axis) {
  const double *turn = e->replaced->setting.turn[axis], *owed = s->pulse->owed;
  return (turn[0] * owed[0] + turn[1] * owed[1] + turn[2] * owed[2]) * 1000 / CELL_MICROSECONDS;
}

/* Whether the new pulse can play under the old gradient, between two edges. */
static bool suits_old_gradient(const pulse_splice* s, const sequence_event* e, int64_t begin,
                               int64_t end) {
  bool suits = s->pulse->is_steady &&
               (begin == e->begin || 2 * (e->begin - begin) + CLEARANCE <= e->begin - e[-1].end) &&
               (end == e->end || 2 * (end - e->end) + CLEARANCE <= e[1].begin - e->end);
  for (int axis = 0; suits && axis < 3; ++axis) {
    const raster_column old = splice_gradient(s, axis);
    const double level = turned_gradient(s, e, 0, axis);
    const double rounding = 1e-5; /* files hold six digits */
    suits = gradient_stays_at(&old, begin, end, level, rounding * fabs(level)) &&
            turned_owed(s, e, axis) == 0.0;
  }
  return suits;
}

static void describe_sides(const pulse_splice* s, sequence_event* e, int axis, double old_center,
                           const int64_t edges[2]) {
  const sonde_waveform* rows = &s->pulse->measured.rows;
  const double *times = s->pulse->edges, center = 1000 * s->pulse->measured.place.center;
  const double levels[2] = {turned_gradient(s, e, 0, axis),
                            turned_gradient(s, e, rows->rows - 1, axis)};
  double areas[2] = {levels[0] * (e->start - CELL_MICROSECONDS * (double)edges[0]),
                     levels[1] * (CELL_MICROSECONDS * (double)edges[1] - e->start -
                                  times[rows->rows])}; /* mT/m us */
  const raster_column old = splice_gradient(s, axis);
  bool is_used = !gradient_stays_at(&old, e->begin, e->end, 0.0, 0.0);
  for (int64_t row = 0; row < rows->rows; ++row) {
    const double value = turned_gradient(s, e, row, axis);
    const double split = fmin(fmax(center, times[row]), times[row + 1]);
    areas[0] += value * (split - times[row]);
    areas[1] += value * (times[row + 1] - split);
    is_used |= fabs(value) > 1e-9;
  }
  const double had[2] = {gradient_area(&old, CELL_MICROSECONDS * (double)e->begin, old_center),
                         gradient_area(&old, old_center, CELL_MICROSECONDS * (double)e->end) +
                             turned_owed(s, e, axis)};
  for (int side = 0; side < 2; ++side)
    e->sides[side][axis] =
        (gap_side){.intrusion = side == 0 ? e->begin - edges[0] : edges[1] - e->end,
                   .is_rebuilt = is_used || turned_owed(s, e, axis) != 0.0,
                   .level = levels[side],
                   .owed = had[side] - areas[side] / CELL_MICROSECONDS};
}

static void place_pulse(const pulse_splice* s, sequence_event* e) {
  const measured_pulse *old = &e->replaced->measured, *new = &s->pulse->measured;
  const double center = s->edges[old->place.first] + 1000 * old->place.center;
  /* A changing gradient must lie on its raster. Else only rounding errors are taken out. */
  const double raster = s->pulse->is_steady ? 1e-3 : CELL_MICROSECONDS;
  e->start = raster * round((center - 1000 * new->place.center) / raster);
  const int64_t edges[2] = {edge_before(e->start),
                            edge_after(e->start + s->pulse->edges[new->rows.rows])};
  const int64_t begin = sonde_min(edges[0], e->begin), end = sonde_max(edges[1], e->end);
  if (!suits_old_gradient(s, e, begin, end)) {
    for (int axis = 0; axis < 3; ++axis)
      describe_sides(s, e, axis, center, edges);
    return;
  }
  e->begin = begin;
  e->end = end;
  e->keeps_gradient = true;
}

void splice_find_events(sonde_job* job, pulse_splice* s, sequence_pulses pulses) {
  APPEND(job, s->events, (sequence_event){ROLE_BORDER});
  int64_t row = 0;
  for (const sequence_pulse* p = pulses.at; p < pulses.at + pulses.count; ++p) {
    const sonde_rf_pulse place = p->measured.place;
    const sequence_event event = {p->role, edge_before(s->edges[place.first]),
                                  edge_after(s->edges[place.end]), p->is_replaced ? p : NULL};
    add_readouts(job, s, row, place.end, event.begin, p->is_replaced);
    row = place.end;
    if (event.begin >= last_event(s)->end)
      APPEND(job, s->events, event);
    else if (event.replaced || last_event(s)->replaced)
      refuse_overlap(job, s->edges[place.first]);
    else
      last_event(s)->end = event.end;
  }
  const int64_t end = edge_after(s->edges[s->old->rows]);
  add_readouts(job, s, row, s->old->rows, end, false);
  APPEND(job, s->events, (sequence_event){ROLE_BORDER, end, end});
  for (sequence_event* e = s->events.at; e < s->events.at + s->events.count; ++e) {
    job_poll(job);
    if (e->replaced)
      place_pulse(s, e);
  }
}

/* ---- Timing ---- */

static void analyse(sonde_job* job, const pulse_splice* s, int64_t number) {
  const sequence_event *left = &s->events.at[number], *right = left + 1;
  for (int axis = 0; axis < 3; ++axis) {
    gradient_gap* gap = &s->gaps[number].axes[axis];
    *gap = (gradient_gap){splice_gradient(s, axis),
                          left->end,
                          right->begin,
                          s->limits,
                          .only_area_matters =
                              !s->gaps[number].is_heard && left->role != ROLE_READOUTS,
                          .keeps_to_end = right->role == ROLE_REFOCUSING,
                          .sides = {left->sides[1][axis], right->sides[0][axis]}};
    gap_analyse(job, gap);
  }
  s->gaps[number].is_analysed = true;
  s->gaps[number].may_weight =
      s->gaps[number].is_heard && (left->role == ROLE_REFOCUSING || right->role == ROLE_REFOCUSING);
}

static bool has_new_gradient(const sequence_event* e) { return e->replaced && !e->keeps_gradient; }

static bool fits(sonde_job* job, const pulse_splice* s, int64_t number) {
  const sequence_event* left = &s->events.at[number];
  const sequence_gap* gap = &s->gaps[number];
  if (!gap->is_analysed && gap->change == 0 && !has_new_gradient(left) &&
      !has_new_gradient(left + 1))
    return true;
  if (!gap->is_analysed)
    analyse(job, s, number);
  bool all = gap_length(gap->axes, gap->change) >= sonde_min(left[1].begin - left->end, CLEARANCE);
  for (int axis = 0; all && axis < 3; ++axis)
    all = gap_fits(&gap->axes[axis], gap->change);
  return all;
}

/* The cells that are added. Each is the same throughout the sequence, which keeps steady states,
 * and the stimulated echoes of a train on its spin echoes. */
enum {
  AT_START,
  AT_END,
  AFTER_EXCITATION,  /* unless a refocusing pulse comes next */
  BESIDE_REFOCUSING, /* on each side */
  AFTER_PREPARATION,
  PER_REPETITION, /* of which the pause after a shot gets what the others have left */
  DELAYS
};

/* A shot lasts from an excitation to the next. */
typedef struct shot {
  int64_t last_own; /* its last event that is no preparation */
  int64_t next;     /* the next excitation, or the end */
} shot;

static shot shot_from(const pulse_splice* s, int64_t first) {
  shot found = {first, first + 1};
  for (event_role role;
       (role = s->events.at[found.next].role) != ROLE_EXCITATION && role != ROLE_BORDER;
       ++found.next)
    found.last_own = role == ROLE_PREPARATION ? found.last_own : found.next;
  return found;
}

/* Sets the changes of a shot's gaps. For the first that does not fit, it gives the delay that must
 * grow, and else DELAYS. */
static int try_shot(sonde_job* job, pulse_splice* s, int64_t first, const int64_t delays[DELAYS]) {
  const shot own = shot_from(s, first);
  const bool is_last = s->events.at[own.next].role == ROLE_BORDER;
  const bool is_prepared = !is_last && own.last_own + 1 < own.next;
  int64_t added = is_prepared ? delays[AFTER_PREPARATION] : 0, unbalanced = 0;
  for (int64_t i = first; i < own.next; ++i) {
    const event_role left = s->events.at[i].role, right = s->events.at[i + 1].role;
    int delay = BESIDE_REFOCUSING;
    int64_t change = 0;
    if (first == 0) {
      delay = AT_START;
      change = i + 1 == own.next ? delays[AT_START] : 0;
    } else if (i == own.last_own) {
      delay = is_last ? AT_END : PER_REPETITION;
      change = delays[PER_REPETITION] - added + (is_last ? delays[AT_END] : 0);
    } else if (i > own.last_own) {
      delay = AFTER_PREPARATION;
      change = right == ROLE_EXCITATION ? delays[delay] : 0;
    } else if (left == ROLE_EXCITATION && right != ROLE_REFOCUSING) {
      delay = AFTER_EXCITATION;
      change = unbalanced = delays[delay];
    } else if (left == ROLE_PREPARATION && right == ROLE_READOUTS) { /* a stimulated echo */
      delay = AFTER_EXCITATION;
      change = unbalanced;
      unbalanced = 0;
    } else {
      change = (left == ROLE_REFOCUSING) * delays[delay];
      if (right == ROLE_REFOCUSING) {
        change += delays[delay] - unbalanced;
        unbalanced = 0;
      }
    }
    added += s->gaps[i].change = change;
    if (!fits(job, s, i))
      return delay;
  }
  return DELAYS;
}

void splice_plan_timing(sonde_job* job, pulse_splice* s) {
  s->gaps = NEW(job, sequence_gap, s->events.count - 1);
  for (int64_t i = s->events.count - 3; i >= 0; --i) {
    const event_role next = s->events.at[i + 1].role;
    s->gaps[i].is_heard =
        next == ROLE_READOUTS || (next != ROLE_EXCITATION && s->gaps[i + 1].is_heard);
  }
  int64_t delays[DELAYS] = {0};
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (int64_t first = 0; first + 1 < s->events.count; first = shot_from(s, first).next)
      for (int delay; (delay = try_shot(job, s, first, delays)) < DELAYS; has_grown = true) {
        job_poll(job);
        if (++delays[delay] > LONGEST_DELAY)
          fail(job,
               "After %g ms, the gradients around a new pulse would need over 1 s more. Raise "
               "MaxGradient and SlewRate, or check the units of Pulse.",
               CELL_MICROSECONDS * (double)s->events.at[first].begin / 1000);
      }
  }
  s->echo_delay = sonde_max(delays[AFTER_EXCITATION], 2 * delays[BESIDE_REFOCUSING]);
  s->repetition_delay = delays[PER_REPETITION];
}
