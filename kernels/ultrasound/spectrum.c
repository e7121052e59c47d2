/* A Doppler spectrum: the scatterers' samples are summed for each pulse, and transformed. */
#include "core/fft.h"
#include "core/field.h"
#include "core/parallel.h"
#include "core/random.h"
#include "core/vectors.h"
#include "ultrasound/doppler_plan.h"

#include <string.h>

enum {
  DRAWS = 256, /* the scatterers are dealt to this many signals, whose sum is the scanner's */
  SAMPLES_IN_TASK = 2048
};

#define PEAK_SHARE 0.975

typedef struct listening {
  const sonde_doppler_plan* plan;
  track* tracks;
  float *places, *samples; /* of all tracks, one after the other */
  int64_t count;
  float* signals; /* DRAWS, their sum, and a spectrum */
  int64_t signal_floats;
  double* power; /* of the sum and the draws' mean, in the order of the bins; then room to work */
  sonde_fft_line* transform;
} listening;

static sonde_status check_lattice(sonde_context* context, const flow_level* level) {
  for (int axis = 0; axis < 3; ++axis) {
    const double* step = level->step[axis];
    if (level->size[axis] > 1 && !isfinite(dot(level->origin, step) / dot(step, step)))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The flow has no spacing along its axis %d, or is placed by values that "
                        "are not finite. Correct its origin and spacing.",
                        axis);
  }
  return SONDE_OK;
}

static flow_level lattice_of(const sonde_flow* flow) {
  flow_level level = {0};
  memcpy(level.size, flow->size, sizeof flow->size);
  memcpy(level.origin, flow->origin, sizeof flow->origin);
  memcpy(level.step, flow->step, sizeof flow->step);
  return level;
}

static sonde_status check_flow(sonde_context* context, const sonde_flow* flow, double time) {
  SONDE_TRY(sonde_check_size(context, "The flow", flow->size));
  const flow_level lattice = lattice_of(flow);
  SONDE_TRY(check_lattice(context, &lattice));
  bool usable =
      flow->frames > 0 && flow->velocity && (flow->frames == 1 || flow->time) && isfinite(time);
  for (int64_t i = 0; usable && i < 3 * flow->frames; ++i)
    usable = flow->velocity[i].data && flow->velocity[i].type == SONDE_FLOAT32 &&
             (i < 3 || flow->time[i / 3] > flow->time[i / 3 - 1]);
  if (!usable)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The flow cannot be used. Give it frames at rising times, each with three "
                      "arrays of floats, and ask for a finite time.");
  return sonde_check_inputs(context, "Velocity", flow->velocity, (int)(3 * flow->frames),
                            flow->size);
}

static void interpolate(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const listening* state = untyped;
  for (int64_t i = task * SAMPLES_IN_TASK;
       i < sonde_min((task + 1) * SAMPLES_IN_TASK, state->count); ++i)
    sonde_interpolate_volume(&state->plan->table, state->places + 3 * i, state->samples + 2 * i);
}

static sonde_status sample_tracks(sonde_context* context, listening* state) {
  const sonde_doppler_plan* plan = state->plan;
  for (int64_t i = 0; i < plan->params.scatterers; ++i) {
    const track* at = &state->tracks[i];
    memmove(state->places + 3 * state->count,
            state->places + 3 * (i * plan->params.pulses + at->first),
            (size_t)at->count * sizeof(float[3]));
    state->count += at->count;
  }
  if (plan->table.values || state->count == 0)
    return sonde_parallel_for(context, sonde_divide_up(state->count, SAMPLES_IN_TASK), 0,
                              interpolate, state);
  return sonde_sum_at_places(context, plan, state->places, state->count, state->samples);
}

static void sum_signals(const listening* state, double volume, uint64_t seed) {
  const sonde_doppler_plan* plan = state->plan;
  memset(state->signals, 0, (DRAWS + 1) * (size_t)state->signal_floats * sizeof(float));
  float* total = state->signals + DRAWS * state->signal_floats;
  const float* samples = state->samples;
  for (int64_t i = 0; i < plan->params.scatterers; ++i) {
    const track at = state->tracks[i];
    const uint64_t bits = sonde_random_bits(~seed, (uint64_t)i);
    const double power = volume * (double)plan->params.pulses / (double)sonde_max(at.count, 1);
    const float amplitude = (float)(bits & 1 ? sqrt(power) : -sqrt(power));
    float* signal = state->signals + i % DRAWS * state->signal_floats;
    for (int32_t n = 2 * at.first; n < 2 * (at.first + at.count); ++n, ++samples) {
      signal[n] += amplitude * *samples;
      total[n] += amplitude * *samples;
    }
  }
}

/* In Hann's window, scaled so that the bins add up to the signal's power. */
static void transform_signals(const listening* state) {
  const sonde_doppler_plan* plan = state->plan;
  const int64_t pulses = plan->params.pulses;
  const int64_t first = llround(plan->info.first_shift / plan->info.shift_step) + pulses;
  double *unsorted = state->power + 2 * pulses, *window = state->power + 4 * pulses;
  for (int64_t n = 0; n < pulses; ++n)
    window[n] =
        pow(sin(SONDE_PI * ((double)n + 0.5) / (double)pulses), 2) / (sqrt(0.375) * (double)pulses);
  memset(unsorted, 0, 2 * (size_t)pulses * sizeof(double));
  float* spectrum = state->signals + (DRAWS + 1) * state->signal_floats;
  for (int draw = 0; draw <= DRAWS; ++draw) {
    float* signal = state->signals + draw * state->signal_floats;
    for (int64_t n = 0; n < pulses; ++n)
      signal[2 * n] *= (float)window[n], signal[2 * n + 1] *= (float)window[n];
    sonde_fft_line_run(state->transform, signal, spectrum);
    double* sums = unsorted + (draw == DRAWS ? 0 : pulses);
    for (int64_t k = 0; k < pulses; ++k)
      sums[k] += (double)spectrum[2 * k] * spectrum[2 * k] +
                 (double)spectrum[2 * k + 1] * spectrum[2 * k + 1];
  }
  for (int64_t bin = 0; bin < pulses; ++bin) {
    const int64_t k = (first + bin) % pulses;
    const bool kept =
        (double)sonde_min(k, pulses - k) * plan->info.shift_step >= plan->params.wall_filter;
    state->power[bin] = kept ? unsorted[k] : 0.0;
    state->power[pulses + bin] = kept ? unsorted[pulses + k] : 0.0;
  }
}

/* The spectrum is read as one piece around its circular mean, so that a tail which has wrapped
 * around does not pull the mean back. */
static void measure(const sonde_doppler_plan* plan, const double* power,
                    sonde_doppler_result* result) {
  const int64_t pulses = plan->params.pulses;
  const double step = plan->info.shift_step, prf = plan->params.prf;
  double total = 0.0, x = 0.0, y = 0.0, moment = 0.0;
  for (int64_t bin = 0; bin < pulses; ++bin) {
    total += power[bin];
    x += power[bin] * cos(2.0 * SONDE_PI * (double)bin / (double)pulses);
    y += power[bin] * sin(2.0 * SONDE_PI * (double)bin / (double)pulses);
  }
  result->total_power = total;
  result->mean_shift = result->peak_shift = 0.0;
  if (!(total > 0.0))
    return;
  const int64_t first = llround((atan2(y, x) / (2.0 * SONDE_PI) + 0.5) * (double)pulses);
  for (int64_t i = 0; i < pulses; ++i)
    moment += (double)i * power[(first + i) % pulses];
  double start = plan->info.first_shift + (double)first * step;
  start -= prf * floor((start + step * moment / total - plan->info.first_shift) / prf);
  result->mean_shift = start + step * moment / total;
  double below = (result->mean_shift >= 0.0 ? PEAK_SHARE : 1.0 - PEAK_SHARE) * total;
  int64_t i = 0;
  for (; i + 1 < pulses && below > power[(first + i) % pulses]; ++i)
    below -= power[(first + i) % pulses];
  result->peak_shift = start + step * ((double)i - 0.5 + below / power[(first + i) % pulses]);
}

static sonde_status listen(sonde_context* context, listening* state, const flow_frame* frames,
                           int64_t count, double time, uint64_t seed,
                           sonde_doppler_result* result) {
  const sonde_doppler_plan* plan = state->plan;
  const int64_t pulses = plan->params.pulses, most = plan->params.scatterers * pulses;
  state->signal_floats = sonde_divide_up(2 * pulses, 16) * 16;
  state->tracks = sonde_allocate(context, plan->params.scatterers, sizeof *state->tracks);
  state->places = sonde_allocate(context, 3 * most, sizeof(float));
  state->samples = sonde_allocate(context, 2 * most, sizeof(float));
  state->signals = sonde_allocate(context, (DRAWS + 2) * state->signal_floats, sizeof(float));
  state->power = sonde_allocate(context, 5 * pulses, sizeof(double));
  state->transform = sonde_fft_line_create(context, pulses, true);
  if (!state->tracks || !state->places || !state->samples || !state->signals || !state->power ||
      !state->transform)
    return SONDE_ERROR_MEMORY;
  sonde_progress_span(context, 0.0, 0.1);
  track_list found = {state->tracks, state->places};
  SONDE_TRY(sonde_trace_scatterers(context, plan, frames, count, time, seed, &found));
  sonde_progress_span(context, 0.1, 1.0);
  SONDE_TRY(sample_tracks(context, state));
  sum_signals(state, found.volume, seed);
  transform_signals(state);
  measure(plan, state->power + pulses, result);
  if (result->power)
    memcpy(result->power, state->power, (size_t)pulses * sizeof(double));
  if (result->mean_power)
    memcpy(result->mean_power, state->power + pulses, (size_t)pulses * sizeof(double));
  return SONDE_OK;
}

sonde_status sonde_spectrum_of_frames(sonde_context* context, const sonde_doppler_plan* plan,
                                      const flow_frame* frames, int64_t count, double time,
                                      uint64_t draw, sonde_doppler_result* result) {
  SONDE_BEGIN(context);
  for (int64_t i = 0; i < count; ++i)
    SONDE_TRY(check_lattice(context, frames[i].levels));
  listening state = {.plan = plan};
  const sonde_status status = listen(context, &state, frames, count, time,
                                     sonde_random_bits(plan->params.seed, draw), result);
  sonde_free(state.tracks);
  sonde_free(state.places);
  sonde_free(state.samples);
  sonde_free(state.signals);
  sonde_free(state.power);
  sonde_fft_line_destroy(state.transform);
  return status;
}

sonde_status sonde_doppler_spectrum(sonde_context* context, const sonde_doppler_plan* plan,
                                    const sonde_flow* flow, double time, uint64_t draw,
                                    sonde_doppler_result* result) {
  SONDE_BEGIN(context);
  if (!plan || !flow || !result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(check_flow(context, flow, time));
  flow_frame* frames = sonde_allocate(context, flow->frames, sizeof *frames);
  if (!frames)
    return SONDE_ERROR_MEMORY;
  for (int64_t i = 0; i < flow->frames; ++i) {
    frames[i] = (flow_frame){flow->time ? flow->time[i] : 0.0, 1, {lattice_of(flow)}};
    memcpy(frames[i].levels->velocity, flow->velocity + 3 * i, sizeof frames[i].levels->velocity);
  }
  const sonde_status status =
      sonde_spectrum_of_frames(context, plan, frames, flow->frames, time, draw, result);
  sonde_free(frames);
  return status;
}
