/* Which magnetisation each readout hears. In tissue, what a spoiler has wound sums to nothing. The
 * nodes are too few for that, so it is kept apart if the spoiler recurs, and else set to nothing,
 * unless it is meant to come back. */
#include "mri/flow/timeline.h"

#include <string.h>

/* ---- The waveform at its pulses and samples ---- */

typedef struct pathway {
  double k[3];
  double dephasing; /* ms */
  int32_t order;
} pathway;

/* At the end of a row. */
typedef struct mark {
  int64_t row, rf_rows;
  double time, moment[MOMENT_PARTS], first_moment[3]; /* since the waveform's start */
  /* Of the last excitation's own pathway. `wave` is its k in the world's axes, in 1/mm. */
  pathway own;
  double delay, wave[3], weighting[6];
} mark;

static const int pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}};

/* From the integral of a pair's k times k, in ms/mm^2, to its part of b. */
static double to_weighting(int pair) { return (pair < 3 ? 4e-3 : 8e-3) * SONDE_PI * SONDE_PI; }

static void pass_time(const flow_plan* plan, int64_t row, double duration, mark* m) {
  double rate[MOMENT_PARTS], gain[3];
  flow_gradient(plan, row, rate);
  for (int part = 0; part < MOMENT_PARTS; ++part)
    m->moment[part] += rate[part] * duration;
  for (int axis = 0; axis < 3; ++axis) {
    m->first_moment[axis] += rate[axis] * duration * (m->time + 0.5 * duration);
    m->own.k[axis] += rate[axis] * duration;
    gain[axis] = 1e-3 * TURNS_PER_MILLITESLA * plan->gamma * duration *
                 waveform_value(plan->waveform->gradient[axis], row);
  }
  for (int n = 0; n < 6; ++n) {
    const int i = pairs[n][0], j = pairs[n][1];
    const double mean =
        (m->wave[i] + 0.5 * gain[i]) * (m->wave[j] + 0.5 * gain[j]) + gain[i] * gain[j] / 12.0;
    m->weighting[n] += to_weighting(n) * mean * duration;
  }
  for (int axis = 0; axis < 3; ++axis)
    m->wave[axis] += gain[axis];
  m->time += duration;
  m->delay += duration;
  m->own.dephasing += duration;
}

static pathway mirrored(pathway p) {
  return (pathway){{-p.k[0], -p.k[1], -p.k[2]}, -p.dephasing, -p.order};
}

static void pass_center(flow_pulse* pulse, mark* m) {
  const bool refocuses = pulse->rows.use == SONDE_RF_REFOCUSING;
  pulse->time = m->time;
  memcpy(pulse->moment, m->moment, sizeof m->moment);
  m->own = refocuses ? mirrored(m->own) : (pathway){0};
  for (int axis = 0; axis < 3; ++axis)
    m->wave[axis] *= refocuses ? -1.0 : 0.0;
  if (!refocuses) {
    m->delay = 0.0;
    memset(m->weighting, 0, sizeof m->weighting);
  }
}

enum {
  SHIFTS = 3
};

typedef struct survey {
  flow_plan* plan;
  flow_timeline* timeline;
  mark* marks;              /* for each sample, and then for the end */
  mark *arriving, *leaving; /* for each pulse: just before its centre, and at its end */
  double tightest[3];       /* a moment beyond this along any axis counts as wound */

  /* What to add to the own pathway: nothing; and for the spin echo or the stimulated echo of the
   * two excitations before it, the reverse of what these had wound. */
  pathway shifts[SHIFTS];
  double unit[3];        /* the moment of order 1; 0 until there is one */
  int32_t order;         /* of the own pathway */
  bool has_orders;       /* since the last checkpoint */
  flow_state checkpoint; /* the last */
  bool is_in_train;      /* it has KEEP_ORDERS, and no pulse has followed the shot's own */
} survey;

static void take_marks(survey* s) {
  const flow_plan* plan = s->plan;
  const sonde_waveform* w = plan->waveform;
  mark m = {0};
  double to_center = INFINITY;
  int64_t pulse = -1, sample = 0;
  for (m.row = 0; m.row < w->rows; ++m.row) {
    if (pulse + 1 < plan->pulse_count && plan->pulses[pulse + 1].rows.first == m.row) {
      plan->pulses[++pulse].first_sample = sample;
      to_center = plan->pulses[pulse].rows.center;
    }
    double left = w->duration[m.row];
    if (isfinite(to_center) && (to_center <= left || m.row + 1 == plan->pulses[pulse].rows.end)) {
      pass_time(plan, m.row, fmin(to_center, left), &m);
      s->arriving[pulse] = m;
      pass_center(&plan->pulses[pulse], &m);
      left -= fmin(to_center, left);
      to_center = INFINITY;
    }
    pass_time(plan, m.row, left, &m);
    to_center -= left;
    m.rf_rows += waveform_has_rf(w, m.row);
    if (pulse >= 0 && m.row + 1 == plan->pulses[pulse].rows.end)
      s->leaving[pulse] = m;
    if (waveform_is_sampled(w, m.row))
      s->marks[sample++] = m;
  }
  --m.row;
  s->marks[sample] = m;
}

/* ---- Spoilers and crushers ---- */

static bool is_within(const double k[3], const double most[3]) {
  return fabs(k[0]) <= most[0] && fabs(k[1]) <= most[1] && fabs(k[2]) <= most[2];
}

static bool is_balanced(const flow_plan* plan, const double k[3]) {
  return fabs(k[0]) * plan->extent[0] + fabs(k[1]) * plan->extent[1] +
             fabs(k[2]) * plan->extent[2] <
         0.1;
}

static pathway joined(pathway a, pathway b) {
  return (pathway){{a.k[0] + b.k[0], a.k[1] + b.k[1], a.k[2] + b.k[2]},
                   a.dephasing + b.dephasing,
                   a.order + b.order};
}

static bool hears_any(const survey* s, int64_t first, int64_t end, pathway shift) {
  for (int64_t i = first; i < end; ++i)
    if (is_within(joined(s->marks[i].own, shift).k, s->plan->band))
      return true;
  return false;
}

/* The first shift with which some of these samples are heard, or -1. */
static int shift_heard(const survey* s, int64_t first, int64_t end) {
  for (int i = 0; i < SHIFTS; ++i)
    if (hears_any(s, first, end, s->shifts[i]))
      return i;
  return -1;
}

static int64_t samples_before(const survey* s, int64_t pulse) {
  return pulse < 0                      ? 0
         : pulse < s->plan->pulse_count ? s->plan->pulses[pulse].first_sample
                                        : s->timeline->sample_count;
}

/* The phase may run, as off the centre. It is taken to jump only between lobes. */
static double flip_of(const flow_plan* plan, sonde_rf_pulse rows) {
  const sonde_waveform* w = plan->waveform;
  double complex last = 0.0;
  double area = 0.0;
  for (int64_t row = rows.first; row < rows.end; ++row) {
    if (!waveform_has_rf(w, row))
      continue;
    area *= creal(waveform_rf(w, row) * conj(last)) < 0.0 ? -1.0 : 1.0;
    area += waveform_rf_amplitude(w, row) * w->duration[row];
    last = waveform_rf(w, row);
  }
  return 2.0 * SONDE_PI * TURNS_PER_MICROTESLA * fabs(plan->gamma * area);
}

static void find_preparations(const survey* s) {
  const flow_pulse* read = NULL;
  for (int64_t i = s->plan->pulse_count; i-- > 0;) {
    flow_pulse* pulse = &s->plan->pulses[i];
    pulse->flip = flip_of(s->plan, pulse->rows);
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

/* The largest k at which samples are meant to be heard. In a train, that may be the echo's. */
static double reach_along(const survey* s, int axis) {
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

/* Wound is what the nodes, the slice or the readouts do not resolve. A tag is not. */
static void find_tightest(survey* s) {
  flow_plan* plan = s->plan;
  for (int axis = 0; axis < 3; ++axis) {
    double reach = 0.0;
    for (int64_t i = 0; i < s->timeline->sample_count; ++i)
      reach = fmax(reach, fabs(s->marks[i].own.k[axis]));
    /* The spacing of a flat axis means nothing. */
    if (plan->field->size[axis] == 1 && isinf(plan->slice_band[axis]))
      plan->band[axis] = fmax(plan->band[axis], 1.001 * reach_along(s, axis));
    s->tightest[axis] = fmin(fmin(plan->band[axis], plan->slice_band[axis]),
                             reach * plan->extent[axis] > 2.0 ? 0.9 * reach : INFINITY);
  }
}

/* The next or the previous; the count or -1 if there is none. */
static int64_t excitation_beside(const flow_plan* plan, int64_t pulse, int direction) {
  do
    pulse += direction;
  while (pulse >= 0 && pulse < plan->pulse_count &&
         plan->pulses[pulse].rows.use == SONDE_RF_REFOCUSING);
  return pulse;
}

/* What has been read is spoiled by any gradient that is not rewound. What has not may be on its way
 * to a stimulated echo, unless the pulse gives a signal of its own or belongs to a dummy scan. */
static bool is_spoiled_before(const survey* s, int64_t pulse) {
  const flow_plan* plan = s->plan;
  const flow_pulse* pulses = plan->pulses;
  if (pulses[pulse].rows.use == SONDE_RF_REFOCUSING || is_balanced(plan, s->arriving[pulse].own.k))
    return false;
  const int64_t last = excitation_beside(plan, pulse, -1), next = excitation_beside(plan, pulse, 1);
  if (samples_before(s, last) < samples_before(s, pulse))
    return true;
  const bool recurs = last >= 0 && next < plan->pulse_count &&
                      fabs(pulses[next].time + pulses[last].time - 2.0 * pulses[pulse].time) <
                          1e-3 * (pulses[next].time - pulses[last].time);
  return !is_within(s->arriving[pulse].own.k, s->tightest) &&
         (recurs || hears_any(s, samples_before(s, pulse), samples_before(s, next), (pathway){0}));
}

/* The intervals of a train wind whole multiples of its first. */
static int32_t order_before(survey* s, int64_t pulse) {
  const flow_pulse* pulses = s->plan->pulses;
  double k[3], along = 0.0, square = 0.0;
  for (int axis = 0; axis < 3; ++axis)
    k[axis] = pulses[pulse].moment[axis] - (pulse > 0 ? pulses[pulse - 1].moment[axis] : 0.0);
  if (is_within(k, s->tightest))
    return 0;
  if (is_within(s->unit, s->tightest))
    memcpy(s->unit, k, sizeof k);
  for (int axis = 0; axis < 3; ++axis) {
    const double weight = 1.0 / (s->tightest[axis] * s->tightest[axis]);
    along += weight * k[axis] * s->unit[axis];
    square += weight * s->unit[axis] * s->unit[axis];
  }
  const int32_t order = (int32_t)fmod(round(along / square), FLOW_COPIES), unrelated = 7;
  return order != 0 ? order : unrelated;
}

static void pass_pulse(survey* s, int64_t number) {
  flow_pulse* pulse = &s->plan->pulses[number];
  s->is_in_train = pulse->passes_orders;
  if (pulse->passes_orders) {
    memset(s->unit, 0, sizeof s->unit);
    s->has_orders |= pulse->order != 0;
    s->order = 0;
    return;
  }
  pathway arriving = s->arriving[number].own;
  if (pulse->spoils)
    memset(s->unit, 0, sizeof s->unit);
  else
    pulse->order = order_before(s, number);
  s->has_orders |= pulse->order != 0;
  arriving.order = s->order + pulse->order;
  const bool refocuses = pulse->rows.use == SONDE_RF_REFOCUSING;
  s->order = refocuses ? -arriving.order : 0;
  for (int i = 1; i < SHIFTS && refocuses; ++i)
    s->shifts[i] = mirrored(s->shifts[i]);
  if (!refocuses && pulse->order != 0) {
    s->shifts[2] = s->shifts[1];
    s->shifts[1] = mirrored(arriving);
  }
}

/* ---- The orders of a spoiler that recurs ---- */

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
    const int i = pairs[n][0], j = pairs[n][1];
    spoiler.weighting[0][n] = (float)own_weighting[n];
    spoiler.weighting[1][n] =
        (float)(to_weighting(n) * (wave[i] * integral[j] + wave[j] * integral[i]));
    spoiler.weighting[2][n] = (float)(to_weighting(n) * wave[i] * wave[j] * period);
  }
  return spoiler;
}

/* Whether the orders are followed from the pulse before this one to the next shot. */
static bool has_train_at(const survey* s, int64_t pulse) {
  if (pulse == 0 || s->plan->pulses[pulse - 1].prepares)
    return false;
  const int64_t shot = shot_beside(s, pulse - 1, 1);
  double k[3];
  bool is_spoiled = find_spoiler(s, shot, k) && !is_balanced(s->plan, k);
  for (int64_t i = pulse; i <= shot && is_spoiled; ++i)
    is_spoiled = s->plan->pulses[i].spoils;
  return is_spoiled && (spoiler_recurs(s, shot, -1) || spoiler_recurs(s, shot, 1));
}

/* Pulses on the way to the shot get orders that add up to none, so that the copies keep only what
 * passes them unchanged. */
static flow_spoiler pass_orders_to_shot(survey* s, int64_t pulse) {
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

/* The marks hear the same orders, or none. Gives the shift to the main one. */
static pathway hear_orders(const survey* s, int64_t first, int64_t end, int64_t shot,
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

static double phase_of(const flow_plan* plan, int64_t pulse) {
  const sonde_rf_pulse* rows = &plan->pulses[pulse].rows;
  const double complex rf = waveform_rf(plan->waveform, (rows->first + rows->end) / 2);
  return atan2(cimag(rf), creal(rf));
}

/* An ideal spoiler stands for one that differs much from those before, or has the help of RF
 * spoiling. The pattern may repeat with each pulse or with every second, as after a saturation. */
static void count_lost_echoes(const survey* s, int64_t pulse) {
  flow_plan* plan = s->plan;
  for (int apart = 1; apart <= 2 && plan->pulses[pulse].spoils; ++apart) {
    int64_t shots[3] = {pulse, pulse, pulse};
    for (int i = 0; i < 2 * apart && shots[2] >= 0; ++i) {
      shots[2] = excitation_beside(plan, shots[2], -1);
      shots[1] = i < apart ? shots[2] : shots[1];
    }
    if (shots[2] < 0 ||
        samples_before(s, pulse) == samples_before(s, excitation_beside(plan, pulse, 1)))
      return;
    const flow_pulse *now = &plan->pulses[pulse], *last = &plan->pulses[shots[1]];
    flow_lost_echoes lost = {plan->lost.shots + 1, .period = now->time - last->time,
                             .flip = now->flip};
    double change[3];
    for (int axis = 0; axis < 3; ++axis) {
      lost.moment[axis] = now->moment[axis] - last->moment[axis];
      change[axis] = lost.moment[axis] - last->moment[axis] + plan->pulses[shots[2]].moment[axis];
    }
    const double increment =
        phase_of(plan, pulse) - 2.0 * phase_of(plan, shots[1]) + phase_of(plan, shots[2]);
    if (is_within(change, s->tightest) && cos(increment) > 0.9999) {
      plan->lost = lost;
      return;
    }
  }
}

/* ---- Gathers ---- */

static void store_sample(const survey* s, int64_t sample, const mark* anchor, pathway shift) {
  const mark* m = &s->marks[sample];
  const pathway heard = joined(m->own, shift);
  float* step = s->timeline->samples + sample * STEP_NUMBERS;
  for (int axis = 0; axis < 3; ++axis) {
    const double moment = m->moment[axis] - anchor->moment[axis];
    step[STEP_MOMENT + axis] = (float)moment;
    step[STEP_DRIFT + axis] =
        (float)(m->first_moment[axis] - anchor->first_moment[axis] - anchor->time * moment);
  }
  step[STEP_DURATION] = (float)(m->time - anchor->time);
  step[STEP_FRAME] = (float)fmod(m->moment[AT_ORIGIN] - anchor->moment[AT_ORIGIN], 1.0);
  step[STEP_DEPHASING] = (float)fabs(heard.dephasing);
  step[STEP_HEARD] = (float)is_within(heard.k, s->plan->band);
  if (step[STEP_HEARD] > 0.0F)
    s->plan->longest_delay = fmax(s->plan->longest_delay, m->delay);
}

/* What can be kept at the last gather before a pulse. */
static flow_checkpoint checkpoint_before(const survey* s, int64_t pulse, const mark* anchor) {
  const flow_plan* plan = s->plan;
  if (pulse == plan->pulse_count ||
      (pulse > 0 && anchor->row + 1 < plan->pulses[pulse - 1].rows.end))
    return KEEP_NOTHING;
  if (plan->pulses[pulse].spoils)
    return has_train_at(s, pulse) ? KEEP_ORDERS : KEEP_LONGITUDINAL;
  return !s->has_orders && is_balanced(plan, s->arriving[pulse].own.k) ? KEEP_ALL : KEEP_NOTHING;
}

static flow_gather gather_at(const survey* s, const mark* anchor, pathway shift) {
  flow_gather gather = {sonde_flow_instant(s->plan->flow, anchor->time),
                        .order = -(s->order + shift.order) % FLOW_COPIES,
                        .copies = s->has_orders ? FLOW_COPIES : 1,
                        .dephasing = (float)anchor->own.dephasing, .from = s->checkpoint};
  for (int n = 0; n < 6; ++n)
    gather.weighting[n] = (float)anchor->weighting[n];
  return gather;
}

static void add_gather(survey* s, flow_gather gather, const mark* anchor) {
  s->plan->gather_rows[s->timeline->gather_count] = anchor->row;
  s->timeline->gathers[s->timeline->gather_count++] = gather;
}

static void keep_before(survey* s, int64_t pulse, const mark* anchor, flow_state* state) {
  state->keeps = checkpoint_before(s, pulse, anchor);
  if (state->keeps == KEEP_NOTHING)
    return;
  for (int axis = 0; axis < 3; ++axis)
    state->winding[STEP_MOMENT + axis] = (float)anchor->own.k[axis];
  if (state->keeps == KEEP_ORDERS)
    state->spoiler = pass_orders_to_shot(s, pulse);
  s->checkpoint = *state;
  s->has_orders = false;
  memset(s->shifts, 0, sizeof s->shifts);
}

/* A train needs a checkpoint in each shot, even in one without samples. */
static void keep_unread_shot(survey* s, int64_t pulse) {
  const mark* anchor = &s->leaving[pulse - 1];
  flow_gather gather = gather_at(s, anchor, (pathway){0});
  keep_before(s, pulse, anchor, &gather.to);
  add_gather(s, gather, anchor);
}

/* The samples from `first` to before `end`, which precede this pulse. */
static void gather_samples(survey* s, int64_t first, int64_t end, int64_t pulse, int64_t number) {
  const mark* anchor = &s->marks[(first + end) / 2];
  const int heard = shift_heard(s, first, end);
  pathway shift = s->shifts[heard < 0 ? 0 : heard];
  flow_gather gather = gather_at(s, anchor, shift);
  if (s->is_in_train)
    shift = hear_orders(s, first, end, pulse - 1, anchor, &gather);
  for (int64_t sample = first; sample < end; ++sample)
    store_sample(s, sample, anchor, shift);
  gather.first_sample = first;
  if (hears_any(s, first, end, shift) && number % s->plan->parts == s->plan->part)
    gather.samples = (int32_t)(end - first);
  /* A checkpoint would lose what is stored for further stimulated echoes. */
  if (end == samples_before(s, pulse) && heard <= 0)
    keep_before(s, pulse, anchor, &gather.to);
  if (gather.samples > 0 || gather.to.keeps != KEEP_NOTHING)
    add_gather(s, gather, anchor);
}

static int64_t end_of_gather(const survey* s, int64_t first, int64_t last) {
  const double longest = fmin(s->plan->field->straight_time, 10.0); /* ms */
  int64_t end = first + 1;
  while (end < last && end - first < FLOW_LONGEST_GATHER &&
         s->marks[end].rf_rows == s->marks[first].rf_rows &&
         s->marks[end].time - s->marks[first].time <= longest)
    ++end;
  order_range shared = {1, 0};
  for (int64_t i = first; i < end && s->is_in_train; ++i) {
    const order_range own = orders_heard(s, &s->marks[i]);
    if (is_empty(shared))
      shared = own;
    else if (!is_empty(own) && (own.lowest != shared.lowest || own.highest != shared.highest))
      return i;
  }
  return end;
}

static void follow(survey* s) {
  flow_plan* plan = s->plan;
  take_marks(s);
  find_preparations(s);
  find_tightest(s);
  /* A waveform that reads nothing is played on points, as it is on still tissue. */
  for (int axis = 0; axis < 3 && s->timeline->sample_count == 0; ++axis)
    s->tightest[axis] = plan->band[axis] = INFINITY;
  for (int64_t pulse = 0; pulse < plan->pulse_count; ++pulse)
    plan->pulses[pulse].spoils = is_spoiled_before(s, pulse);
  for (int64_t pulse = 0, first = 0, number = 0; pulse <= plan->pulse_count; ++pulse) {
    while (plan->parts > 0 && first < samples_before(s, pulse)) {
      const int64_t end = end_of_gather(s, first, samples_before(s, pulse));
      gather_samples(s, first, end, pulse, number++);
      first = end;
    }
    if (pulse == plan->pulse_count)
      break;
    if (has_train_at(s, pulse) &&
        (plan->parts > 0
             ? samples_before(s, pulse - 1) == samples_before(s, pulse)
             : shift_heard(s, samples_before(s, pulse - 1), samples_before(s, pulse)) <= 0))
      keep_unread_shot(s, pulse);
    count_lost_echoes(s, pulse);
    pass_pulse(s, pulse);
  }
  if (plan->parts > 0)
    return;
  const int64_t end = s->timeline->sample_count;
  const int heard = shift_heard(s, end, end + 1);
  pathway shift = s->shifts[heard < 0 ? 0 : heard];
  flow_gather gather = gather_at(s, &s->marks[end], shift);
  if (s->is_in_train)
    shift = hear_orders(s, end, end + 1, plan->pulse_count - 1, &s->marks[end], &gather);
  plan->end_is_heard = hears_any(s, end, end + 1, shift);
  add_gather(s, gather, &s->marks[end]);
}

sonde_status sonde_follow_pathways(sonde_context* context, flow_plan* plan,
                                   flow_timeline* timeline) {
  const int64_t samples = timeline->sample_count = sonde_waveform_sample_count(plan->waveform);
  for (sonde_rf_pulse pulse = {0}; sonde_next_pulse_rows(plan->waveform, &pulse);)
    ++plan->pulse_count;
  plan->pulses = sonde_allocate_zeros(context, plan->pulse_count, sizeof *plan->pulses);
  const int64_t most_gathers = samples + plan->pulse_count + 1;
  plan->gather_rows = sonde_allocate(context, most_gathers, sizeof *plan->gather_rows);
  timeline->gathers = sonde_allocate(context, most_gathers, sizeof *timeline->gathers);
  timeline->samples = sonde_allocate_zeros(context, samples * STEP_NUMBERS, sizeof(float));
  survey s = {plan, timeline, sonde_allocate_zeros(context, samples + 1, sizeof(mark)),
              sonde_allocate_zeros(context, plan->pulse_count, sizeof(mark)),
              sonde_allocate_zeros(context, plan->pulse_count, sizeof(mark))};
  const bool fits = plan->pulses && plan->gather_rows && timeline->gathers && timeline->samples &&
                    s.marks && s.arriving && s.leaving;
  sonde_rf_pulse pulse = {0};
  for (int64_t i = 0; fits && sonde_waveform_next_pulse(plan->waveform, plan->gamma, &pulse); ++i)
    plan->pulses[i].rows = pulse;
  if (fits)
    follow(&s);
  sonde_free(s.marks);
  sonde_free(s.arriving);
  sonde_free(s.leaving);
  return fits ? SONDE_OK : SONDE_ERROR_MEMORY;
}
