#include "mri/graph/timeline.h"

#include "core/vectors.h"
#include "mri/bloch/waveform.h"

static const int pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}};

dephasing sonde_row_dephasing(const graph_timeline* t, int64_t row) {
  dephasing d = {.time = t->waveform->duration[row]};
  for (int axis = 0; axis < 3; ++axis)
    d.k[axis] = TURNS_PER_MILLITESLA * t->gamma * t->length_unit * d.time *
                waveform_value(t->waveform->gradient[axis], row);
  return d;
}

/* The integral over `later` of a product of two components of k, when that starts at `k`. */
static double product_integral(const double k[3], const k_history* later, int pair) {
  const int i = pairs[pair][0], j = pairs[pair][1];
  return k[i] * k[j] * later->total.time + k[i] * later->first[j] + k[j] * later->first[i] +
         later->second[pair];
}

static void wind_on(k_history* w, const k_history* later) {
  for (int pair = 0; pair < 6; ++pair)
    w->second[pair] += product_integral(w->total.k, later, pair);
  for (int axis = 0; axis < 3; ++axis)
    w->first[axis] += w->total.k[axis] * later->total.time + later->first[axis];
  w->total = dephasing_plus(w->total, 1.0, later->total);
}

static void wind_steadily(k_history* w, dephasing row) {
  k_history later = {.total = row};
  for (int axis = 0; axis < 3; ++axis)
    later.first[axis] = row.k[axis] * row.time / 2.0;
  for (int pair = 0; pair < 6; ++pair)
    later.second[pair] = row.k[pairs[pair][0]] * row.k[pairs[pair][1]] * row.time / 3.0;
  wind_on(w, &later);
}

/* The s/mm^2 in one ms at one turn for each unit of length. */
static double b_unit(const graph_timeline* t) {
  return 4e-9 * SONDE_PI * SONDE_PI / (t->length_unit * t->length_unit);
}

void sonde_diffusion_weights(const graph_timeline* t, const double k[3], const k_history* over,
                             bool is_transverse, int diffusivities, float b[6]) {
  const k_history at_rest = {.total.time = over->total.time};
  for (int pair = 0; pair < 6; ++pair)
    b[pair] = (float)((pair < 3 ? 1.0 : 2.0) * b_unit(t) *
                      product_integral(k, is_transverse ? over : &at_rest, pair));
  if (diffusivities == 1)
    b[0] += b[1] + b[2];
}

/* ---- Pulses ---- */

typedef struct split_pulse {
  k_history before, after; /* its centre */
  int32_t map;
} split_pulse;

static split_pulse split_at_center(const graph_timeline* t, const pulse_kind* kind) {
  split_pulse split = {0};
  double left = sonde_pulse_center(t->waveform, kind->first, kind->end);
  for (int64_t row = kind->first; row < kind->end; ++row) {
    const dephasing whole = sonde_row_dephasing(t, row);
    const double share = left >= whole.time ? 1.0 : left > 0.0 ? left / whole.time : 0.0;
    wind_steadily(&split.before, dephasing_plus((dephasing){0}, share, whole));
    wind_steadily(&split.after, dephasing_plus(whole, -share, whole));
    left -= whole.time;
  }
  return split;
}

/* Pulses that are used once, or that are too many to keep, share map 0. */
static void prepare_kinds(graph_timeline* t, int shims, split_pulse* splits) {
  const int most_maps = 256;
  graph_sequence* sequence = &t->sequence;
  sequence->maps = 1;
  for (int64_t run = 0; run < sequence->solutions.run_count; ++run) {
    if (sequence->solutions.runs[run].action != BLOCH_SOLVE)
      continue;
    const pulse_kind* kind = &t->pulses.kinds[sequence->pulses.count];
    split_pulse* split = &splits[sequence->pulses.count];
    *split = split_at_center(t, kind);
    split->map = kind->uses > 1 && sequence->maps < most_maps ? sequence->maps++ : 0;
    PUSH(sequence->pulses,
         (graph_pulse){run + 1, shims > 0 ? waveform_shim(t->waveform, kind->first) : -1});
  }
}

/* ---- Readouts and steps ---- */

typedef struct reader {
  graph_timeline* timeline;
  double most_b;
  k_history wound;
  dephasing pulse_end;
  k_history samples[LONGEST_READOUT]; /* of the readout that is still open */
  int count;
  int64_t first_readout;
  bool has_memory;
} reader;

static dephasing offset_of(const reader* r, int sample) {
  return dephasing_plus(r->samples[sample].total, -1.0, r->samples[0].total);
}

static bool is_steady(const reader* r, dephasing step) {
  const double slack = 1e-7 * r->count;
  for (int sample = 1; sample < r->count; ++sample) {
    const dephasing miss = dephasing_plus(offset_of(r, sample), -sample, step);
    if (!(dot(miss.k, miss.k) <= slack * slack * dot(step.k, step.k) &&
          fabs(miss.time) <= slack * step.time))
      return false;
  }
  return true;
}

static void close_readout(reader* r) {
  graph_timeline* t = r->timeline;
  graph_sequence* sequence = &t->sequence;
  r->has_memory = r->has_memory && RESERVE(sequence->readouts, 1) && RESERVE(t->readouts, 1) &&
                  RESERVE(sequence->offsets, r->count);
  if (r->count > 0 && r->has_memory) {
    const dephasing step =
        dephasing_plus((dephasing){0}, 1.0 / fmax(r->count - 1, 1), offset_of(r, r->count - 1));
    const graph_readout readout = {dephasing_plus(r->samples[0].total, -1.0, r->pulse_end),
                                   sequence->samples, sequence->offsets.count, r->count,
                                   is_steady(r, step)};
    timed_readout timed = {.to_start = r->samples[0].total, .to_middle = r->samples[r->count / 2]};
    for (int sample = 0; sample < r->count; ++sample) {
      const dephasing offset = offset_of(r, sample);
      if (!readout.is_steady || sample == 0)
        PUSH(sequence->offsets, readout.is_steady ? step : offset);
      for (int axis = 0; axis < 3; ++axis) {
        timed.low[axis] = offset.k[axis] < timed.low[axis] ? offset.k[axis] : timed.low[axis];
        timed.high[axis] = offset.k[axis] > timed.high[axis] ? offset.k[axis] : timed.high[axis];
      }
    }
    PUSH(sequence->readouts, readout);
    PUSH(t->readouts, timed);
    sequence->samples += r->count;
  }
  r->count = 0;
}

static bool ends_readout(const reader* r) {
  const dephasing offset = dephasing_plus(r->wound.total, -1.0, r->samples[0].total);
  const double last = offset_of(r, r->count - 1).time;
  const bool pauses = r->count > 1 && offset.time - last > 1.5 * last / (r->count - 1);
  return r->count == LONGEST_READOUT || pauses || dot(offset.k, offset.k) * offset.time > r->most_b;
}

static void add_sample(reader* r) {
  if (r->count > 0 && ends_readout(r))
    close_readout(r);
  r->samples[r->count++] = r->wound;
}

static void add_step(reader* r, graph_step step, const split_pulse* split) {
  graph_timeline* t = r->timeline;
  close_readout(r);
  step.free = dephasing_plus(r->wound.total, -1.0, r->pulse_end);
  step.map = split->map;
  wind_on(&r->wound, &split->before);
  PUSH(t->sequence.steps, step);
  PUSH(t->steps, (timed_step){r->wound, r->first_readout, t->readouts.count});
  r->first_readout = t->readouts.count;
  r->wound = split->after;
  r->pulse_end = split->after.total;
}

static void read_rows(reader* r, const split_pulse* splits) {
  const graph_timeline* t = r->timeline;
  for (int64_t row = 0, next = 0; row < t->waveform->rows; ++row) {
    if (next < t->pulses.count && t->pulses.pulses[next].first == row) {
      const played_pulse* pulse = &t->pulses.pulses[next++];
      const split_pulse* split = &splits[pulse->kind];
      add_step(r,
               (graph_step){.phasor = {pulse->phasor[0], pulse->phasor[1]},
                            .kind = (int32_t)pulse->kind,
                            .solves = split->map == 0 || t->pulses.kinds[pulse->kind].first == row},
               split);
      row = pulse->end - 1;
    } else {
      wind_steadily(&r->wound, sonde_row_dephasing(t, row));
    }
    if (waveform_is_sampled(t->waveform, row))
      add_sample(r);
  }
  add_step(r, (graph_step){.kind = -1}, &(split_pulse){0});
  const int64_t samples = t->sequence.samples;
  add_sample(r);
  add_step(r, (graph_step){.kind = -1}, &(split_pulse){0});
  r->timeline->sequence.samples = samples;
}

sonde_status sonde_read_timeline(sonde_context* context, const sonde_bloch_params* params,
                                 const sonde_waveform* waveform, const sonde_spins* spins,
                                 double diffusivity, graph_timeline* t) {
  *t = (graph_timeline){
      .waveform = waveform, .gamma = params->gamma, .length_unit = spins->length_unit};
  SONDE_TRY(sonde_list_pulses(context, waveform, params->precision, &t->pulses));
  SONDE_TRY(
      sonde_compile_pulses(context, waveform, params, spins, &t->pulses, &t->sequence.solutions));
  split_pulse* splits = sonde_allocate(context, t->pulses.kind_count, sizeof *splits);
  reader* r = sonde_allocate_zeros(context, 1, sizeof *r);
  bool has_memory = splits && r && RESERVE(t->sequence.pulses, t->pulses.kind_count) &&
                    RESERVE(t->sequence.steps, t->pulses.count + 2) &&
                    RESERVE(t->steps, t->pulses.count + 2);
  if (has_memory) {
    prepare_kinds(t, spins->shims, splits);
    r->timeline = t;
    r->most_b = diffusivity > 0.0 ? params->tolerance / (diffusivity * b_unit(t)) : INFINITY;
    r->has_memory = true;
    read_rows(r, splits);
    has_memory = r->has_memory;
  }
  sonde_free(splits);
  sonde_free(r);
  return has_memory ? SONDE_OK : sonde_fail_to_grow(context);
}

void sonde_release_timeline(graph_timeline* t) {
  void* const arrays[] = {t->sequence.steps.at,   t->sequence.pulses.at, t->sequence.readouts.at,
                          t->sequence.offsets.at, t->steps.at,           t->readouts.at};
  FREE_ALL(arrays);
  sonde_release_program(&t->sequence.solutions);
  sonde_release_pulses(&t->pulses);
  *t = (graph_timeline){0};
}
