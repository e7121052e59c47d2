/* Which magnetisation each readout hears. In tissue, what a spoiler has wound sums to nothing. The
 * nodes are too few for that, so it is kept apart if the spoiler recurs, and else set to nothing,
 * unless it is meant to come back. */
#include "core/vectors.h"
#include "mri/flow/survey.h"

#include <string.h>

/* ---- The waveform at its pulses and samples ---- */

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
    const int i = tensor_pairs[n][0], j = tensor_pairs[n][1];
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
    /* The spacing of a flat axis means nothing. As in the phase graph, what is sampled is heard. */
    const double* step = plan->field->step[axis];
    const double least =
        plan->parts > 0
            ? fmin(50.0 * plan->flow->length_unit * sqrt(dot(step, step)), plan->band[axis])
            : plan->band[axis];
    if (plan->field->size[axis] == 1 && isinf(plan->slice_band[axis]))
      plan->band[axis] = fmax(least, 1.001 * sonde_flow_reach_along(s, axis));
    s->tightest[axis] = fmin(fmin(plan->band[axis], plan->slice_band[axis]),
                             reach * plan->extent[axis] > 2.0 ? 0.9 * reach : INFINITY);
  }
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
                      is_midway(pulses + last, pulses + pulse, pulses + next);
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
    return sonde_flow_has_train_at(s, pulse) ? KEEP_ORDERS : KEEP_LONGITUDINAL;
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
    state->spoiler = sonde_flow_pass_orders_to_shot(s, pulse);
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
    shift = sonde_flow_hear_orders(s, first, end, pulse - 1, anchor, &gather);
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
  return s->is_in_train ? sonde_flow_end_of_same_orders(s, first, end) : end;
}

static void follow(survey* s) {
  flow_plan* plan = s->plan;
  take_marks(s);
  if (sonde_flow_mark_steady_trains(s))
    take_marks(s);
  sonde_flow_find_preparations(s);
  find_tightest(s);
  /* A waveform that reads nothing is played on points, as it is on still tissue. */
  for (int axis = 0; axis < 3 && s->timeline->sample_count == 0; ++axis)
    s->tightest[axis] = plan->band[axis] = INFINITY;
  for (int64_t pulse = 0; pulse < plan->pulse_count; ++pulse)
    plan->pulses[pulse].spoils = is_spoiled_before(s, pulse);
  sonde_flow_extend_trains_back(s);
  for (int64_t pulse = 0, first = 0, number = 0; pulse <= plan->pulse_count; ++pulse) {
    while (plan->parts > 0 && first < samples_before(s, pulse)) {
      const int64_t end = end_of_gather(s, first, samples_before(s, pulse));
      gather_samples(s, first, end, pulse, number++);
      first = end;
    }
    if (pulse == plan->pulse_count)
      break;
    if (sonde_flow_has_train_at(s, pulse) &&
        (plan->parts > 0
             ? samples_before(s, pulse - 1) == samples_before(s, pulse)
             : shift_heard(s, samples_before(s, pulse - 1), samples_before(s, pulse)) <= 0))
      keep_unread_shot(s, pulse);
    sonde_flow_count_lost_echoes(s, pulse);
    pass_pulse(s, pulse);
  }
  if (plan->parts > 0)
    return;
  const int64_t end = s->timeline->sample_count;
  const int heard = shift_heard(s, end, end + 1);
  pathway shift = s->shifts[heard < 0 ? 0 : heard];
  flow_gather gather = gather_at(s, &s->marks[end], shift);
  if (s->is_in_train)
    shift = sonde_flow_hear_orders(s, end, end + 1, plan->pulse_count - 1, &s->marks[end], &gather);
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
    plan->pulses[i] = (flow_pulse){
        pulse, .flip = SONDE_RADIANS_PER_DEGREE *
                       sonde_pulse_flip(plan->waveform, plan->gamma, pulse.first, pulse.end)};
  if (fits)
    follow(&s);
  sonde_free(s.marks);
  sonde_free(s.arriving);
  sonde_free(s.leaving);
  return fits ? SONDE_OK : SONDE_ERROR_MEMORY;
}
