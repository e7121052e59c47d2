/* Trains of shots with one spoiler, whose orders flow_orders.h follows. */
#include "mri/flow/survey.h"

/* ---- Shots ---- */

bool sonde_flow_mark_steady_trains(const survey* s) {
  bool has_changed = false;
  for (int64_t i = 1; i < s->plan->pulse_count; ++i) {
    flow_pulse* pulse = &s->plan->pulses[i];
    if (pulse->rows.use != SONDE_RF_REFOCUSING || pulse[-1].rows.use == SONDE_RF_REFOCUSING ||
        fabs(pulse->flip - pulse[-1].flip) > 0.01 * pulse->flip)
      continue;
    const int64_t middle = sonde_max(i - 1, 1);
    if (middle + 1 == s->plan->pulse_count)
      break;
    const flow_pulse* p = &s->plan->pulses[middle];
    double change[3];
    for (int axis = 0; axis < 3; ++axis)
      change[axis] = p[1].moment[axis] - 2.0 * p->moment[axis] + p[-1].moment[axis];
    if (is_balanced(s->plan, change) && is_midway(p - 1, p, p + 1)) {
      pulse->rows.use = SONDE_RF_EXCITATION;
      has_changed = true;
    }
  }
  return has_changed;
}

void sonde_flow_find_preparations(const survey* s) {
  const flow_pulse* read = NULL;
  for (int64_t i = s->plan->pulse_count; i-- > 0;) {
    flow_pulse* pulse = &s->plan->pulses[i];
    read = samples_before(s, i) < samples_before(s, i + 1) ? pulse : read;
    pulse->prepares = read && pulse->rows.use != SONDE_RF_REFOCUSING &&
                      (pulse->rows.end - pulse->rows.first != read->rows.end - read->rows.first ||
                       pulse->flip > 1.5 * read->flip);
  }
}

/* A shot begins at each pulse that does not prepare. This gives the next or the previous; the count
 * or -1 if there is none. */
static int64_t shot_beside(const survey* s, int64_t pulse, int direction) {
  do
    pulse += direction;
  while (pulse >= 0 && pulse < s->plan->pulse_count && s->plan->pulses[pulse].prepares);
  return pulse;
}

/* What is wound from the shot before to this one. False unless both are there, and excite. */
static bool find_spoiler(const survey* s, int64_t shot, double k[3]) {
  const flow_pulse* pulses = s->plan->pulses;
  if (shot < 0 || shot >= s->plan->pulse_count)
    return false;
  const int64_t last = shot_beside(s, shot, -1);
  if (last < 0 || pulses[last].rows.use == SONDE_RF_REFOCUSING ||
      pulses[shot].rows.use == SONDE_RF_REFOCUSING)
    return false;
  for (int axis = 0; axis < 3; ++axis)
    k[axis] = pulses[shot].moment[axis] - pulses[last].moment[axis];
  return true;
}

static bool spoiler_recurs(const survey* s, int64_t shot, int direction) {
  double k[3], other[3];
  return find_spoiler(s, shot, k) && find_spoiler(s, shot_beside(s, shot, direction), other) &&
         is_balanced(s->plan, (double[3]){k[0] - other[0], k[1] - other[1], k[2] - other[2]});
}

double sonde_flow_reach_along(const survey* s, int axis) {
  double reach = 0.0;
  for (int64_t pulse = -1; pulse < s->plan->pulse_count; ++pulse) {
    const int64_t first = samples_before(s, pulse), end = samples_before(s, pulse + 1);
    double spoiler[3] = {0.0, 0.0, 0.0};
    if (first < end && pulse >= 0) {
      const int64_t next = shot_beside(s, pulse, 1);
      if (spoiler_recurs(s, pulse, -1))
        find_spoiler(s, pulse, spoiler);
      else if (spoiler_recurs(s, next, -1) || spoiler_recurs(s, next, 1))
        find_spoiler(s, next, spoiler);
    }
    for (const mark* m = s->marks + first; m < s->marks + end; ++m)
      reach = fmax(reach, fmin(fabs(m->own.k[axis]), fabs(m->own.k[axis] - spoiler[axis])));
  }
  return reach;
}

void sonde_flow_extend_trains_back(const survey* s) {
  flow_pulse* pulses = s->plan->pulses;
  for (int64_t next = shot_beside(s, s->plan->pulse_count, -1); next > 0;
       next = shot_beside(s, next, -1)) {
    const int64_t shot = shot_beside(s, next, -1), last = shot_beside(s, shot, -1);
    if (pulses[next].spoils && spoiler_recurs(s, next, -1) &&
        !is_balanced(s->plan, s->arriving[shot].own.k) &&
        is_midway(pulses + last, pulses + shot, pulses + next) && shot - last == next - shot)
      for (int64_t i = last + 1; i <= shot; ++i)
        pulses[i].spoils |= pulses[next - shot + i].spoils;
  }
}

bool sonde_flow_has_train_at(const survey* s, int64_t pulse) {
  if (pulse == 0 || s->plan->pulses[pulse - 1].prepares)
    return false;
  const int64_t shot = shot_beside(s, pulse - 1, 1);
  double k[3];
  bool is_spoiled = find_spoiler(s, shot, k) && !is_balanced(s->plan, k);
  for (int64_t i = pulse; i <= shot && is_spoiled; ++i)
    is_spoiled = s->plan->pulses[i].spoils;
  return is_spoiled && (spoiler_recurs(s, shot, -1) || spoiler_recurs(s, shot, 1));
}

/* ---- Orders ---- */

/* From the centre of a pulse to a mark: the integral of the k of order 0, and the b of all. */
static flow_spoiler spoiler_until(const flow_plan* plan, const double k[3], const mark* center,
                                  const mark* end, const double own_weighting[6]) {
  const double period = end->time - center->time;
  flow_spoiler spoiler = {.period = (float)period};
  double wave[3] = {0.0, 0.0, 0.0}, integral[3] = {0.0, 0.0, 0.0}; /* in the world's axes */
  for (int axis = 0; axis < 3; ++axis) {
    const double own = end->time * (end->moment[axis] - center->moment[axis]) -
                       (end->first_moment[axis] - center->first_moment[axis]);
    spoiler.moment[STEP_MOMENT + axis] = (float)k[axis];
    spoiler.own_integral[axis] = (float)own;
    for (int i = 0; i < 3; ++i) {
      const double per_millimetre = 1e-3 * plan->field->per_step[axis][i] / plan->flow->length_unit;
      wave[i] += k[axis] * per_millimetre;
      integral[i] += own * per_millimetre;
    }
  }
  for (int n = 0; n < 6; ++n) {
    const int i = tensor_pairs[n][0], j = tensor_pairs[n][1];
    spoiler.weighting[0][n] = (float)own_weighting[n];
    spoiler.weighting[1][n] =
        (float)(to_weighting(n) * (wave[i] * integral[j] + wave[j] * integral[i]));
    spoiler.weighting[2][n] = (float)(to_weighting(n) * wave[i] * wave[j] * period);
  }
  return spoiler;
}

flow_spoiler sonde_flow_pass_orders_to_shot(survey* s, int64_t pulse) {
  flow_plan* plan = s->plan;
  const int64_t shot = shot_beside(s, pulse - 1, 1);
  for (int64_t i = pulse; i <= shot; ++i) {
    plan->pulses[i].spoils = false;
    plan->pulses[i].passes_orders = true;
    plan->pulses[i].order = i < shot ? 1 : (int32_t)((pulse - shot) % FLOW_COPIES);
  }
  double k[3] = {0.0, 0.0, 0.0};
  find_spoiler(s, shot, k);
  flow_spoiler spoiler = spoiler_until(plan, k, &s->arriving[pulse - 1], &s->arriving[shot],
                                       s->arriving[pulse].weighting);
  spoiler.goes_on = s->is_in_train && spoiler_recurs(s, shot, -1);
  plan->shortest_period =
      fmin(plan->shots_with_orders++ > 0 ? plan->shortest_period : INFINITY, spoiler.period);
  return spoiler;
}

typedef struct order_range {
  int32_t lowest, highest;
} order_range;

static bool is_empty(order_range range) { return range.lowest > range.highest; }

static order_range orders_heard(const survey* s, const mark* m) {
  double low = -FLOW_MOST_ORDERS, high = FLOW_MOST_ORDERS;
  for (int axis = 0; axis < 3; ++axis) {
    const double k = s->checkpoint.spoiler.moment[STEP_MOMENT + axis], band = s->plan->band[axis];
    const double step = copysign(fmax(fabs(k), 1e-30), k);
    low = fmax(low, -m->own.k[axis] / step - band / fabs(step));
    high = fmin(high, -m->own.k[axis] / step + band / fabs(step));
  }
  return low <= high ? (order_range){(int32_t)ceil(low), (int32_t)floor(high)}
                     : (order_range){1, 0};
}

int64_t sonde_flow_end_of_same_orders(const survey* s, int64_t first, int64_t end) {
  order_range shared = {1, 0};
  for (int64_t i = first; i < end; ++i) {
    const order_range own = orders_heard(s, &s->marks[i]);
    if (is_empty(shared))
      shared = own;
    else if (!is_empty(own) && (own.lowest != shared.lowest || own.highest != shared.highest))
      return i;
  }
  return end;
}

pathway sonde_flow_hear_orders(const survey* s, int64_t first, int64_t end, int64_t shot,
                               const mark* anchor, flow_gather* gather) {
  order_range range = {1, 0};
  for (int64_t i = first; i < end && is_empty(range); ++i)
    range = orders_heard(s, &s->marks[i]);
  if (is_empty(range))
    return (pathway){0};
  gather->lowest_heard = range.lowest;
  gather->highest_heard = range.highest;
  const double n = gather->main_order = (int32_t)fmin(fmax(0.0, range.lowest), range.highest);
  const float* moment = s->checkpoint.spoiler.moment + STEP_MOMENT;
  const double k[3] = {moment[0], moment[1], moment[2]};
  const flow_spoiler so_far =
      spoiler_until(s->plan, k, &s->arriving[shot], anchor, anchor->weighting);
  for (int i = 0; i < 6; ++i)
    gather->weighting[i] += (float)(n * (so_far.weighting[1][i] + n * so_far.weighting[2][i]));
  return (pathway){{n * k[0], n * k[1], n * k[2]}, n * s->checkpoint.spoiler.period};
}

/* ---- Echoes that are dropped ---- */

static int64_t middle_row(const flow_pulse* pulse) {
  return (pulse->rows.first + pulse->rows.end - 1) / 2;
}

static double phase_at(const sonde_waveform* w, int64_t row) {
  return atan2(cimag(waveform_rf(w, row)), creal(waveform_rf(w, row)));
}

/* In radians from row to row, which tells slices apart. */
static double phase_ramp(const sonde_waveform* w, const flow_pulse* pulse) {
  const int64_t row = middle_row(pulse);
  return phase_at(w, sonde_min(row + 1, pulse->rows.end - 1)) - phase_at(w, row);
}

/* The last shot before this one that excites the same slice, or -1. */
static int64_t last_of_slice(const survey* s, int64_t shot) {
  const sonde_waveform* w = s->plan->waveform;
  const flow_pulse* pulses = s->plan->pulses;
  const int64_t farthest = 4096;
  for (int64_t i = shot - 1; i >= 0 && shot - i <= farthest; --i)
    if (!pulses[i].prepares && pulses[i].rows.use != SONDE_RF_REFOCUSING &&
        waveform_value(w->rf_frequency, middle_row(pulses + i)) ==
            waveform_value(w->rf_frequency, middle_row(pulses + shot)) &&
        fabs(sin(phase_ramp(w, pulses + i) - phase_ramp(w, pulses + shot))) < 1e-4)
      return i;
  return -1;
}

void sonde_flow_count_lost_echoes(const survey* s, int64_t pulse) {
  flow_plan* plan = s->plan;
  const flow_pulse* now = &plan->pulses[pulse];
  if (!now->spoils ||
      samples_before(s, pulse) == samples_before(s, excitation_beside(plan, pulse, 1)))
    return;
  const int64_t last = last_of_slice(s, pulse), first = last < 0 ? -1 : last_of_slice(s, last);
  if (first < 0)
    return;
  const double increment = phase_at(plan->waveform, middle_row(now)) -
                           2.0 * phase_at(plan->waveform, middle_row(&plan->pulses[last])) +
                           phase_at(plan->waveform, middle_row(&plan->pulses[first]));
  plan->lost =
      (flow_lost_echoes){plan->lost.shots + 1, .period = now->time - plan->pulses[last].time,
                         .flip = now->flip, .has_rf_spoiling = cos(increment) < 0.9999};
  for (int axis = 0; axis < 3; ++axis)
    plan->lost.moment[axis] = now->moment[axis] - plan->pulses[last].moment[axis];
}
