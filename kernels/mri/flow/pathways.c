/* Which magnetisation each readout hears. In tissue, what a spoiler has wound sums to nothing. The
 * nodes are too few for that, so it is set to nothing, unless it is meant to come back. */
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

static void pass_time(const flow_plan* plan, int64_t row, double duration, mark* m) {
  static const int pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}};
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
    m->weighting[n] += (i == j ? 4e-3 : 8e-3) * SONDE_PI * SONDE_PI * mean * duration;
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

/* Gives the pathway as it arrives. */
static pathway pass_center(flow_pulse* pulse, mark* m) {
  const pathway arriving = m->own;
  const bool refocuses = pulse->rows.use == SONDE_RF_REFOCUSING;
  pulse->time = m->time;
  memcpy(pulse->moment, m->moment, sizeof m->moment);
  m->own = refocuses ? mirrored(arriving) : (pathway){0};
  for (int axis = 0; axis < 3; ++axis)
    m->wave[axis] *= refocuses ? -1.0 : 0.0;
  if (!refocuses) {
    m->delay = 0.0;
    memset(m->weighting, 0, sizeof m->weighting);
  }
  return arriving;
}

enum {
  SHIFTS = 3
};

typedef struct survey {
  flow_plan* plan;
  flow_timeline* timeline;
  mark* marks;        /* for each sample, and then for the end */
  pathway* arriving;  /* for each pulse */
  double tightest[3]; /* a moment beyond this along any axis counts as wound */

  /* What to add to the own pathway: nothing; and for the spin echo or the stimulated echo of the
   * two excitations before it, the reverse of what these had wound. */
  pathway shifts[SHIFTS];
  double unit[3];        /* the moment of order 1; 0 until there is one */
  int32_t order;         /* of the own pathway */
  bool has_orders;       /* since the last checkpoint */
  flow_state checkpoint; /* the last */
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
      s->arriving[pulse] = pass_center(&plan->pulses[pulse], &m);
      left -= fmin(to_center, left);
      to_center = INFINITY;
    }
    pass_time(plan, m.row, left, &m);
    to_center -= left;
    m.rf_rows += waveform_has_rf(w, m.row);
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

/* Wound is what the nodes, the slice or the readouts do not resolve. A tag is not. */
static void find_tightest(survey* s) {
  flow_plan* plan = s->plan;
  for (int axis = 0; axis < 3; ++axis) {
    double reach = 0.0;
    for (int64_t i = 0; i < s->timeline->sample_count; ++i)
      reach = fmax(reach, fabs(s->marks[i].own.k[axis]));
    if (plan->field->size[axis] == 1 && isinf(plan->slice_band[axis]))
      plan->band[axis] = fmax(plan->band[axis], 1.001 * reach); /* its spacing means nothing */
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

static int64_t samples_before(const survey* s, int64_t pulse) {
  return pulse < 0                      ? 0
         : pulse < s->plan->pulse_count ? s->plan->pulses[pulse].first_sample
                                        : s->timeline->sample_count;
}

/* What has been read is spoiled by any gradient that is not rewound. What has not may be on its way
 * to a stimulated echo, unless the pulse gives a signal of its own or belongs to a dummy scan. */
static bool is_spoiled_before(const survey* s, int64_t pulse) {
  const flow_plan* plan = s->plan;
  const flow_pulse* pulses = plan->pulses;
  if (pulses[pulse].rows.use == SONDE_RF_REFOCUSING || is_balanced(plan, s->arriving[pulse].k))
    return false;
  const int64_t last = excitation_beside(plan, pulse, -1), next = excitation_beside(plan, pulse, 1);
  if (samples_before(s, last) < samples_before(s, pulse))
    return true;
  const bool recurs = last >= 0 && next < plan->pulse_count &&
                      fabs(pulses[next].time + pulses[last].time - 2.0 * pulses[pulse].time) <
                          1e-3 * (pulses[next].time - pulses[last].time);
  return !is_within(s->arriving[pulse].k, s->tightest) &&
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
  pathway arriving = s->arriving[number];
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
    return KEEP_LONGITUDINAL;
  return !s->has_orders && is_balanced(plan, s->arriving[pulse].k) ? KEEP_ALL : KEEP_NOTHING;
}

static flow_gather gather_at(const survey* s, const mark* anchor, pathway shift) {
  flow_gather gather = {sonde_flow_instant(s->plan->flow, anchor->time),
                        .order = -(s->order + shift.order) % FLOW_COPIES,
                        .copies = s->has_orders ? FLOW_COPIES : 1, .from = s->checkpoint};
  for (int n = 0; n < 6; ++n)
    gather.weighting[n] = (float)anchor->weighting[n];
  return gather;
}

static void add_gather(survey* s, flow_gather gather, const mark* anchor) {
  s->plan->gather_rows[s->timeline->gather_count] = anchor->row;
  s->timeline->gathers[s->timeline->gather_count++] = gather;
}

/* The samples from `first` to before `end`, which precede this pulse. */
static void gather_samples(survey* s, int64_t first, int64_t end, int64_t pulse, int64_t number) {
  const mark* anchor = &s->marks[(first + end) / 2];
  const int heard = shift_heard(s, first, end);
  const pathway shift = s->shifts[heard < 0 ? 0 : heard];
  flow_gather gather = gather_at(s, anchor, shift);
  for (int64_t sample = first; sample < end; ++sample)
    store_sample(s, sample, anchor, shift);
  gather.first_sample = first;
  if (heard >= 0 && number % s->plan->parts == s->plan->part)
    gather.samples = (int32_t)(end - first);
  /* A checkpoint would lose what is stored for further stimulated echoes. */
  if (end == samples_before(s, pulse) && heard <= 0)
    gather.to.keeps = checkpoint_before(s, pulse, anchor);
  if (gather.to.keeps != KEEP_NOTHING) {
    for (int axis = 0; axis < 3; ++axis)
      gather.to.winding[STEP_MOMENT + axis] = (float)anchor->own.k[axis];
    s->checkpoint = gather.to;
    s->has_orders = false;
    memset(s->shifts, 0, sizeof s->shifts);
  }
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
  return end;
}

static void follow(survey* s) {
  flow_plan* plan = s->plan;
  take_marks(s);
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
    if (pulse < plan->pulse_count)
      pass_pulse(s, pulse);
  }
  if (plan->parts > 0)
    return;
  const int64_t end = s->timeline->sample_count;
  const int heard = shift_heard(s, end, end + 1);
  plan->end_is_heard = heard >= 0;
  add_gather(s, gather_at(s, &s->marks[end], s->shifts[heard < 0 ? 0 : heard]), &s->marks[end]);
}

sonde_status sonde_follow_pathways(sonde_context* context, flow_plan* plan,
                                   flow_timeline* timeline) {
  const int64_t samples = timeline->sample_count = sonde_waveform_sample_count(plan->waveform);
  for (sonde_rf_pulse pulse = {0}; sonde_next_pulse_rows(plan->waveform, &pulse);)
    ++plan->pulse_count;
  plan->pulses = sonde_allocate_zeros(context, plan->pulse_count, sizeof *plan->pulses);
  plan->gather_rows = sonde_allocate(context, samples + 1, sizeof *plan->gather_rows);
  timeline->gathers = sonde_allocate(context, samples + 1, sizeof *timeline->gathers);
  timeline->samples = sonde_allocate_zeros(context, samples * STEP_NUMBERS, sizeof(float));
  survey s = {plan, timeline, sonde_allocate_zeros(context, samples + 1, sizeof(mark)),
              sonde_allocate_zeros(context, plan->pulse_count, sizeof(pathway))};
  const bool fits = plan->pulses && plan->gather_rows && timeline->gathers && timeline->samples &&
                    s.marks && s.arriving;
  sonde_rf_pulse pulse = {0};
  for (int64_t i = 0; fits && sonde_waveform_next_pulse(plan->waveform, plan->gamma, &pulse); ++i)
    plan->pulses[i].rows = pulse;
  if (fits)
    follow(&s);
  sonde_free(s.marks);
  sonde_free(s.arriving);
  return fits ? SONDE_OK : SONDE_ERROR_MEMORY;
}
