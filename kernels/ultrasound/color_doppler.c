/* The front end of colour Doppler: it lays out the samples, and turns the sums into velocities. */
#include "core/field.h"
#include "core/parallel.h"
#include "ultrasound/clutter.h"
#include "ultrasound/probe.h"

#include <string.h>

enum {
  PIXELS_IN_COVARIANCE = 1 << 15,
  MOST_REACH = 512,
  LEVELS = 1024, /* of the power's histogram, four to an octave */
  BLOCKS = 12
};

enum estimate {
  VELOCITY,
  POWER,
  VARIANCE,
  ESTIMATES
};

typedef struct estimating {
  sonde_context* context;
  const sonde_color_doppler_params* params;
  const sonde_iq_ensemble* ensemble;
  double wavelength;
  float scale; /* of the samples, so that their fourth powers fit single precision */
  color_job job;
  clutter_filter filter;
  filter_response response;
  const float* coverage[3]; /* 1 over the sum of the window's weights, at each index */
  float least_coherence, least_over_removed;
  float* estimates[ESTIMATES];
  void* blocks[BLOCKS];
  int block_count;
} estimating;

sonde_color_doppler_params sonde_color_doppler_defaults(void) {
  return (sonde_color_doppler_params){.sound_speed = 1540.0, .rank = -1, .power_range = 12.0};
}

double sonde_nyquist_velocity(const sonde_color_doppler_params* params) {
  return 0.25e-3 * params->sound_speed * params->rate / params->frequency;
}

double sonde_color_doppler_window(const sonde_color_doppler_params* params) {
  return params->window > 0.0 ? params->window : 2e-3 * params->sound_speed / params->frequency;
}

static sonde_status check(const estimating* state, const sonde_color_doppler_result* result) {
  sonde_context* context = state->context;
  const sonde_color_doppler_params* params = state->params;
  const sonde_iq_ensemble* ensemble = state->ensemble;
  SONDE_TRY(sonde_check_range(context, "Frequency", params->frequency, 0.01, 1000.0, "MHz"));
  SONDE_TRY(sonde_check_sound_speed(context, params->sound_speed));
  SONDE_TRY(sonde_check_range(context, "PRF", params->rate, 1e-6, 1e4, "kHz"));
  SONDE_TRY(sonde_check_range(context, "The ensemble", (double)ensemble->pulses, 2.0,
                              SONDE_MOST_PULSES, "pulses"));
  SONDE_TRY(sonde_check_range(context, "ClutterFilter", params->filter, 0, SONDE_CLUTTER_NONE, ""));
  if (params->filter != SONDE_CLUTTER_NONE &&
      (ensemble->pulses < sonde_max(params->rank, 1) + 2 || params->rank < -1))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The clutter filter would leave under two of the ensemble's %d pulses. Take "
                      "more pulses, remove fewer components, or set ClutterFilter to None.",
                      (int)ensemble->pulses);
  SONDE_TRY(sonde_check_range(context, "WindowSize", params->window, 0.0, 1e4, "mm"));
  SONDE_TRY(sonde_check_range(context, "PowerRange", params->power_range, 0.0, 400.0, "dB"));
  SONDE_TRY(sonde_check_size(context, "The image", ensemble->size));
  for (int axis = 0; axis < 3; ++axis)
    if (ensemble->size[axis] > 1)
      SONDE_TRY(sonde_check_range(context, "The image's spacing", ensemble->spacing[axis], 1e-6,
                                  1e4, "mm"));
  SONDE_TRY(
      sonde_check_inputs(context, "IQ", ensemble->iq, 2 * (int)ensemble->pulses, ensemble->size));
  SONDE_TRY(sonde_check_inputs(context, "BeamDirection", &ensemble->axial, 1, ensemble->size));
  const sonde_field outputs[] = {result->velocity, result->power, result->variance, result->valid};
  return sonde_check_outputs(context, "A result", outputs, 4, ensemble->size);
}

/* Freed when the call ends. */
static void* take(estimating* state, int64_t count, size_t element_bytes) {
  return state->blocks[state->block_count++] = sonde_allocate(state->context, count, element_bytes);
}

static int64_t count_rows(const estimating* state) {
  return state->job.size[1] * state->job.size[2];
}

/* Hann's. */
static sonde_status make_window(estimating* state, int axis) {
  color_job* job = &state->job;
  const int64_t size = job->size[axis];
  const double width =
      size > 1 ? sonde_color_doppler_window(state->params) / state->ensemble->spacing[axis] : 1.0;
  const int64_t reach = (int64_t)fmin(fmin(ceil(width) - 1.0, MOST_REACH), (double)(size - 1));
  float* weights = take(state, reach + 1 + size, sizeof *weights);
  if (!weights)
    return SONDE_ERROR_MEMORY;
  for (int64_t i = 0; i <= reach; ++i)
    weights[i] = (float)pow(cos(0.5 * SONDE_PI * (double)i / width), 2);
  float* coverage = weights + reach + 1;
  for (int64_t index = 0; index < size; ++index) {
    float sum = weights[0];
    for (int64_t i = 1; i <= reach; ++i)
      sum += weights[i] * (float)((index >= i) + (index + i < size));
    coverage[index] = 1.0F / sum;
  }
  job->windows[axis] = weights;
  job->reach[axis] = (int32_t)reach;
  state->coverage[axis] = coverage;
  return SONDE_OK;
}

static sonde_status plan(estimating* state) {
  color_job* job = &state->job;
  const int64_t pulses = state->ensemble->pulses,
                pixels = sonde_sample_count(state->ensemble->size);
  memcpy(job->size, state->ensemble->size, sizeof job->size);
  for (int axis = 0; axis < 3; ++axis)
    SONDE_TRY(make_window(state, axis));
  job->pulses = (int32_t)pulses;
  job->groups_in_row = sonde_divide_up(job->size[0], PIXEL_GROUP);
  job->row_length = job->groups_in_row * PIXEL_GROUP + 2 * (int64_t)job->reach[0];
  job->row_step = sonde_min(sonde_divide_up(pixels, PIXELS_IN_COVARIANCE), count_rows(state));
  const int64_t in_maps = MAP_COUNT * count_rows(state) * job->row_length;
  const bool is_svd = state->params->filter == SONDE_CLUTTER_SVD;
  job->samples = take(state, count_rows(state) * job->groups_in_row * (2 * pulses + 1),
                      sizeof(float[PIXEL_GROUP]));
  job->maps = take(state, in_maps, sizeof(float));
  job->sums = take(state, in_maps, sizeof(float));
  covariance_entry* parts =
      take(state, is_svd ? COVARIANCE_PARTS * pulses * pulses : 1, sizeof *parts);
  state->filter = (clutter_filter){state->params, pulses, parts,
                                   take(state, (3 * pulses + 4) * pulses, sizeof(double complex)),
                                   .basis = take(state, 2 * pulses * pulses, sizeof(float))};
  float* estimates = take(state, ESTIMATES * pixels, sizeof *estimates);
  for (int block = 0; block < state->block_count; ++block)
    if (!state->blocks[block])
      return SONDE_ERROR_MEMORY;
  memset(job->maps, 0, (size_t)in_maps * sizeof(float));
  for (int i = 0; i < ESTIMATES; ++i)
    state->estimates[i] = estimates + i * pixels;
  job->covariance = is_svd ? parts : NULL;
  job->choose_filter = sonde_choose_clutter_filter;
  job->chooser = &state->filter;
  job->basis = state->filter.basis;
  return SONDE_OK;
}

/* A power of two, by the first pulse. */
static float scale_of(const estimating* state) {
  const int64_t pixels = sonde_sample_count(state->job.size);
  float* values = state->estimates[0];
  sonde_field_read(state->ensemble->iq, 0, pixels, SONDE_FLOAT32, values);
  float largest = 1e-30F;
  for (int64_t i = 0; i < pixels; ++i)
    largest = fabsf(values[i]) > largest && isfinite(values[i]) ? fabsf(values[i]) : largest;
  return ldexpf(1.0F, -ilogbf(largest));
}

/* Whether the components are floats that lie side by side, as the beamformer gives them. */
static bool is_packed(const sonde_iq_ensemble* ensemble) {
  const sonde_field* iq = ensemble->iq;
  bool packed = iq->data != NULL;
  for (int64_t c = 0; packed && c < 2 * ensemble->pulses; ++c)
    packed = iq[c].type == SONDE_FLOAT32 && iq[c].data == (float*)iq->data + c &&
             memcmp(iq[c].stride, iq->stride, sizeof iq->stride) == 0;
  return packed;
}

/* Component c of pixel i is at `from[i * pixel_stride + c * component_stride]`. */
static void lay_out_group(const estimating* state, const float* from, int64_t pixel_stride,
                          int64_t component_stride, int64_t count, float* group) {
  const int64_t components = 2 * (int64_t)state->job.pulses;
  const float scale = state->scale;
  float power[PIXEL_GROUP] = {0};
  for (int64_t c = 0; c < components; ++c) {
    const float* first = from + c * component_stride;
    float* values = group + c * PIXEL_GROUP;
    if (count == PIXEL_GROUP) {
#pragma omp simd
      for (int i = 0; i < PIXEL_GROUP; ++i) {
        const float value = values[i] = scale * first[i * pixel_stride];
        power[i] += value * value;
      }
      continue;
    }
    for (int i = 0; i < PIXEL_GROUP; ++i) {
      values[i] = i < count ? scale * first[i * pixel_stride] : 0.0F;
      power[i] += values[i] * values[i];
    }
  }
  memcpy(group + components * PIXEL_GROUP, power, sizeof power);
  for (int i = 0; i < PIXEL_GROUP; ++i)
    for (int64_t c = 0; !(power[i] < 1e12F) && c <= components; ++c)
      group[c * PIXEL_GROUP + i] = 0.0F;
}

static void lay_out_row(const void* untyped, int64_t row, void* scratch) {
  const estimating* state = untyped;
  const color_job* job = &state->job;
  const sonde_field* iq = state->ensemble->iq;
  const int64_t components = 2 * (int64_t)job->pulses, width = job->size[0];
  const bool in_place = is_packed(state->ensemble);
  for (int64_t c = 0; c < components && !in_place; ++c)
    sonde_field_read(iq + c, row * width, width, SONDE_FLOAT32, (float*)scratch + c * width);
  const float* from = !in_place ? scratch
                                : (const float*)iq->data + row % job->size[1] * iq->stride[1] +
                                      row / job->size[1] * iq->stride[2];
  const int64_t stride = in_place ? iq->stride[0] : 1;
  float* group = job->samples + row * job->groups_in_row * (components + 1) * PIXEL_GROUP;
  for (int64_t x = 0; x < width; x += PIXEL_GROUP, group += (components + 1) * PIXEL_GROUP)
    lay_out_group(state, from + x * stride, stride, in_place ? 1 : width,
                  sonde_min(PIXEL_GROUP, width - x), group);
}

/* The echo's frequency over the nominal one, from its wavenumber along the depth: Loupas, Powers
 * and Gill, "An Axial Velocity Estimator for Ultrasound Blood Flow Imaging". Loss lowers it, and so
 * does a short pulse. Pixels over half a wavelength apart cannot tell. */
static float frequency_ratio(const estimating* state, const float sums[MAP_COUNT], float axial) {
  const float nominal = (float)(4.0 * SONDE_PI * state->ensemble->spacing[2] / state->wavelength);
  if (state->job.size[2] < 2 || nominal > 6.4F || !(axial > 0.2F))
    return 1.0F;
  const float turn = (float)(2.0 * SONDE_PI);
  const float excess = atan2f(sums[MAP_DEPTH_IM], sums[MAP_DEPTH_RE]) - nominal * (axial - 1.0F);
  const float ratio = 1.0F + (excess - turn * rintf(excess / turn)) / (nominal * axial);
  return ratio < 0.4F ? 0.4F : ratio > 1.6F ? 1.6F : ratio;
}

static void estimate_pixel(const estimating* state, const float sums[MAP_COUNT], float axial,
                           int64_t pixel) {
  const float pi = (float)SONDE_PI, power = sums[MAP_POWER];
  float lag[2] = {sums[MAP_LAG_RE] / power, sums[MAP_LAG_IM] / power};
  const float coherence = sqrtf(lag[0] * lag[0] + lag[1] * lag[1]);
  state->estimates[VELOCITY][pixel] = state->estimates[VARIANCE][pixel] = NAN;
  if (!(coherence > state->least_coherence &&
        power > state->least_over_removed * sums[MAP_REMOVED]))
    return;
  sonde_lag_without_noise(&state->response, 1.0F, lag);
  const float phase = atan2f(lag[1], lag[0]), place = (phase + pi) * (PHASE_NODES / (2.0F * pi));
  const int node = place < PHASE_NODES ? (int)place : PHASE_NODES - 1;
  const float* turns = state->response.turn + node;
  const float per_radian =
      (float)sonde_nyquist_velocity(state->params) / (pi * frequency_ratio(state, sums, axial));
  state->estimates[VELOCITY][pixel] =
      per_radian * (phase + turns[0] + (place - (float)node) * (turns[1] - turns[0]));
  state->estimates[VARIANCE][pixel] =
      2.0F * per_radian * per_radian * (coherence < 1.0F ? 1.0F - coherence : 0.0F);
}

static void estimate_row(const void* untyped, int64_t row, void* scratch) {
  const estimating* state = untyped;
  const color_job* job = &state->job;
  float* axial = scratch;
  sonde_field_read(&state->ensemble->axial, row * job->size[0], job->size[0], SONDE_FLOAT32, axial);
  const float coverage =
      state->coverage[1][row % job->size[1]] * state->coverage[2][row / job->size[1]];
  for (int64_t x = 0; x < job->size[0]; ++x) {
    float sums[MAP_COUNT];
    for (int map = 0; map < MAP_COUNT; ++map)
      sums[map] = job->sums[(map * count_rows(state) + row) * job->row_length + job->reach[0] + x];
    estimate_pixel(state, sums, axial[x], row * job->size[0] + x);
    state->estimates[POWER][row * job->size[0] + x] =
        sums[MAP_POWER] * coverage * state->coverage[0][x];
  }
}

/* Flow is more coherent from pulse to pulse than noise is by chance, and stronger than what the
 * filter leaves of tissue as bright as the pixel. */
static void choose_thresholds(estimating* state) {
  sonde_find_filter_response(&state->filter, &state->response);
  const double speckles =
      fmax(pow(sonde_color_doppler_window(state->params) / state->wavelength, 2), 1.0);
  const double chance = 1.0 / sqrt(speckles * (double)(state->job.pulses - state->filter.rank - 1));
  state->least_coherence = (float)fmin(2.5 * chance, 0.8 * state->response.least_coherence);
  state->least_over_removed =
      state->job.covariance ? (float)fmin(fmax(6.0 * state->filter.residual, 1e-5), 3e-3) : 1e-4F;
}

/* That of the flow's pixels below which half of their power lies. */
static double typical_power(const estimating* state) {
  double levels[LEVELS] = {0}, total = 0.0;
  for (int64_t i = 0; i < sonde_sample_count(state->job.size); ++i)
    if (!isnan(state->estimates[VELOCITY][i])) {
      const union {
        float value;
        uint32_t bits;
      } power = {state->estimates[POWER][i]};
      levels[power.bits >> 21 & (LEVELS - 1)] += power.value;
      total += power.value;
    }
  int level = 0;
  double below = 0.0;
  while (level + 1 < LEVELS && below + levels[level] < 0.5 * total)
    below += levels[level++];
  const double within = total > 0.0 ? (0.5 * total - below) / levels[level] : 0.0;
  return ldexp(1.0 + 0.25 * (level % 4 + within), level / 4 - 127);
}

static void write_results(const estimating* state, sonde_color_doppler_result* result) {
  const int64_t pixels = sonde_sample_count(state->job.size);
  const double least = typical_power(state) * pow(10.0, -0.1 * state->params->power_range);
  float *const *estimates = state->estimates, *valid = state->job.sums;
  for (int64_t i = 0; i < pixels; ++i) {
    if (estimates[POWER][i] < least)
      estimates[VELOCITY][i] = estimates[VARIANCE][i] = NAN;
    estimates[POWER][i] = estimates[POWER][i] / state->scale / state->scale;
    valid[i] = isnan(estimates[VELOCITY][i]) ? 0.0F : 1.0F;
  }
  sonde_field_write(&result->velocity, 0, pixels, SONDE_FLOAT32, estimates[VELOCITY]);
  sonde_field_write(&result->power, 0, pixels, SONDE_FLOAT32, estimates[POWER]);
  sonde_field_write(&result->variance, 0, pixels, SONDE_FLOAT32, estimates[VARIANCE]);
  sonde_field_write(&result->valid, 0, pixels, SONDE_FLOAT32, valid);
  result->rank = state->filter.rank;
}

static sonde_status estimate(estimating* state, sonde_color_doppler_result* result) {
  sonde_context* context = state->context;
  const color_job* job = &state->job;
  SONDE_TRY(check(state, result));
  state->wavelength = 1e-3 * state->params->sound_speed / state->params->frequency;
  SONDE_TRY(plan(state));
  state->scale = scale_of(state);
  const size_t row_bytes = (size_t)job->groups_in_row * sizeof(float[PIXEL_GROUP]);
  sonde_progress_span(context, 0.0, 0.3);
  SONDE_TRY(sonde_parallel_for(context, count_rows(state), 2 * (size_t)job->pulses * row_bytes,
                               lay_out_row, state));
  sonde_progress_span(context, 0.3, 0.8);
  const double seconds = 1e-9 * (double)sonde_sample_count(job->size) * job->pulses;
  SONDE_TRY_DRIVER(context, seconds, color_driver, sonde_color_sums_f32, job);
  choose_thresholds(state);
  sonde_progress_span(context, 0.8, 1.0);
  SONDE_TRY(sonde_parallel_for(context, count_rows(state), row_bytes, estimate_row, state));
  write_results(state, result);
  return SONDE_OK;
}

sonde_status sonde_color_doppler(sonde_context* context, const sonde_color_doppler_params* params,
                                 const sonde_iq_ensemble* ensemble,
                                 sonde_color_doppler_result* result) {
  SONDE_BEGIN(context);
  if (!params || !ensemble || !ensemble->iq || !result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  estimating state = {context, params, ensemble};
  const sonde_status status = estimate(&state, result);
  for (int block = 0; block < state.block_count; ++block)
    sonde_free(state.blocks[block]);
  return status;
}
