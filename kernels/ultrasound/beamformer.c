/* The front end of the beamformer: an image of the first pulse, and the IQ of an ensemble. */
#include "core/field.h"
#include "core/parallel.h"
#include "ultrasound/forming.h"

#include <inttypes.h>

enum {
  IMAGE_BASEBAND_BYTES = 32 << 20, /* at one time */
  ENSEMBLE_BASEBAND_BYTES = 128 << 20
};

sonde_beamformer_params sonde_beamformer_defaults(void) {
  return (sonde_beamformer_params){.sound_speed = 1540.0, .f_number = 1.0};
}

static sonde_status check_channels(const forming* state) {
  sonde_context* context = state->context;
  const sonde_channels* channels = state->channels;
  const sonde_probe_info* probe = &state->probe->info;
  SONDE_TRY(sonde_check_size(context, "The channel data", channels->size));
  SONDE_TRY(sonde_check_inputs(context, "RF", channels->signal, 2, channels->size));
  if (channels->size[1] != probe->elements)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The channel data have %" PRId64 " channels along y, but the transducer has "
                      "%" PRId64 " elements. Connect the transducer that recorded them, and put "
                      "time along x.",
                      channels->size[1], probe->elements);
  SONDE_TRY(sonde_check_range(context, "Ensemble", (double)channels->pulses, 0.0, SONDE_MOST_PULSES,
                              "pulses"));
  if (channels->size[2] != sonde_max(channels->transmits.count, 1) * state->pulses)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The channel data have %" PRId64 " transmits along z, but delays are known "
                      "for %" PRId64
                      ". Describe them with Transmits, and their repeats with Ensemble.",
                      channels->size[2], sonde_max(channels->transmits.count, 1) * state->pulses);
  const double frequency = probe->emission.frequency, sampling = channels->sampling_frequency;
  if (state->components == 1)
    SONDE_TRY(sonde_check_rf_sampling(context, &probe->emission, sampling));
  else if (!(sampling >= 0.005 * probe->emission.bandwidth * frequency &&
             sampling < 1e3 * frequency))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The IQ data are sampled at %g MHz, but the Nyquist rate of the transducer's "
                      "band is %g MHz. Set SamplingFrequency to their true rate.",
                      sampling, 0.01 * probe->emission.bandwidth * frequency);
  SONDE_TRY(sonde_check_range(context, "DemodulationFrequency", channels->demodulation_frequency,
                              0.0, 2.0 * frequency, "MHz"));
  const double longest = 4.0 * MOST_WAVELENGTHS / frequency;
  SONDE_TRY(sonde_check_range(context, "The duration of the channel data",
                              (double)channels->size[0] / sampling, 0.0, longest, "microseconds"));
  return sonde_check_range(context, "StartTime", channels->start_time, -longest, longest,
                           "microseconds");
}

static sonde_status check_params(sonde_context* context, const sonde_beamformer_params* params) {
  SONDE_TRY(sonde_check_sound_speed(context, params->sound_speed));
  if (params->f_number != 0.0)
    SONDE_TRY(sonde_check_range(context, "FNumber", params->f_number, 0.01, 1000.0,
                                "(or to 0 for all elements)"));
  SONDE_TRY(sonde_check_range(context, "Apodization", params->apodization, 0,
                              SONDE_APODIZATION_TUKEY, ""));
  SONDE_TRY(sonde_check_range(context, "Compounding", params->compounding, 0,
                              SONDE_COMPOUNDING_LINES, ""));
  SONDE_TRY(sonde_check_range(context, "TimeGain", params->time_gain, -100.0, 100.0, "dB/cm"));
  SONDE_TRY(sonde_check_range(context, "The side", params->side, -1, 1, ""));
  if (params->side != SONDE_SIDE_BOTH && params->f_number == 0.0)
    return sonde_fail(
        context, SONDE_ERROR_ARGUMENT,
        "Vector flow steers the receiving aperture, but FNumber 0 takes all elements. "
        "Set FNumber to 1 or more.");
  SONDE_TRY(sonde_check_size(context, "The image", params->size));
  for (int axis = 0; axis < 3; ++axis) {
    const double end =
        params->origin[axis] + (double)(params->size[axis] - 1) * params->spacing[axis];
    SONDE_TRY(
        sonde_check_range(context, "A bound of the image", params->origin[axis], -1e6, 1e6, "mm"));
    SONDE_TRY(sonde_check_range(context, "A bound of the image", end, -1e6, 1e6, "mm"));
  }
  return SONDE_OK;
}

/* Room for as many transmits as fit. Gives their count, or 0 if memory ran out. */
static int32_t make_room(forming* state, int64_t bytes) {
  beamformer_job* job = &state->job;
  const int64_t floats = sonde_max(job->filter.outputs, job->input_length) * job->pulse_stride;
  const int64_t fitting = bytes / (job->elements * floats * (int64_t)sizeof(float));
  const int64_t most = sonde_min(sonde_max(fitting, 1), job->beam_count);
  job->input = state->input =
      take(state, most * job->elements * job->input_length * job->pulse_stride, sizeof(float));
  state->bad_samples = take(state, most * job->elements, sizeof(int64_t));
  return state->input && state->bad_samples ? (int32_t)most : 0;
}

/* Of the job's pulses, `most` transmits at a time. They fill a part of the progress bar. */
static sonde_status sum_transmits(forming* state, int32_t most, double from, double to,
                                  int64_t* bad_samples) {
  sonde_context* context = state->context;
  beamformer_job* job = &state->job;
  const double terms = (double)job->pixels * (job->lines ? 3.0 : job->beam_count) +
                       (double)job->filter.outputs * job->beam_count;
  const double seconds = 1.8e-9 * terms * job->elements * (1.0 + 0.04 * (double)state->pulses);
  const double each = (to - from) / job->beam_count;
  for (job->first = 0; job->first < job->beam_count; job->first += job->count) {
    job->count = (int32_t)sonde_min(most, job->beam_count - job->first);
    const double done = from + each * job->first;
    sonde_progress_span(context, done, done);
    SONDE_TRY(sonde_read_channels(state, bad_samples));
    sonde_progress_span(context, done, done + each * job->count);
    if (job->iq)
      SONDE_TRY_DRIVER(context, seconds, beamformer_driver, sonde_sum_ensemble_f32, job);
    else
      SONDE_TRY_DRIVER(context, seconds, beamformer_driver, sonde_delay_and_sum_f32, job);
  }
  return SONDE_OK;
}

static void write_baseband(const beamformer_job* job, float* iq) {
  const int64_t plane = job->size[0] * job->size[1];
  for (int64_t z = 0; z < job->size[2]; ++z) {
    const float cosine = job->to_baseband[2 * z], sine = job->to_baseband[2 * z + 1];
    for (int64_t i = z * plane; i < (z + 1) * plane; ++i) {
      iq[2 * i] = job->sums[SUM_REAL][i] * cosine - job->sums[SUM_IMAGINARY][i] * sine;
      iq[2 * i + 1] = job->sums[SUM_REAL][i] * sine + job->sums[SUM_IMAGINARY][i] * cosine;
    }
  }
}

static void write_directions(const beamformer_job* job, const sonde_field direction[3]) {
  for (int axis = 0; axis < 3; ++axis) {
    float* sums = job->sums[SUM_DIRECTION + axis];
    for (int64_t i = 0; i < job->pixels; ++i)
      sums[i] /= fmaxf(job->sums[SUM_SHARE][i], 1e-30F);
    sonde_field_write(&direction[axis], 0, job->pixels, SONDE_FLOAT32, sums);
  }
}

static sonde_status form_image(forming* state, const sonde_beamformer_result* result, double to,
                               int64_t* bad_samples) {
  beamformer_job* job = &state->job;
  const int64_t padded = sonde_divide_up(job->pixels, 16) * 16;
  job->sum_count = result->direction[0].data ? SUM_COUNT : SUM_DIRECTION;
  job->pulses = job->pulse_stride = 1;
  float* sums = take(state, job->sum_count * padded, sizeof *sums);
  if (!sums)
    return SONDE_ERROR_MEMORY;
  for (int sum = 0; sum < job->sum_count; ++sum)
    job->sums[sum] = sums + sum * padded;
  SONDE_TRY(sonde_describe_baseband(state, false));
  const int32_t most = make_room(state, IMAGE_BASEBAND_BYTES);
  if (most == 0)
    return SONDE_ERROR_MEMORY;
  SONDE_TRY(sum_transmits(state, most, 0.0, to, bad_samples));
  sonde_field_write(&result->rf, 0, job->pixels, SONDE_FLOAT32, job->sums[SUM_REAL]);
  sonde_field_write(&result->envelope, 0, job->pixels, SONDE_FLOAT32, job->sums[SUM_ENVELOPE]);
  sonde_field_write(&result->valid, 0, job->pixels, SONDE_FLOAT32, job->sums[SUM_VALID]);
  if (result->direction[0].data)
    write_directions(job, result->direction);
  if (result->iq && state->pulses == 1)
    write_baseband(job, result->iq);
  return SONDE_OK;
}

static sonde_status form_ensemble(forming* state, float* iq, double from, int64_t* bad_samples) {
  beamformer_job* job = &state->job;
  const int64_t at_once = sonde_min(state->pulses, MOST_PULSES_AT_ONCE);
  job->pulse_stride = (int32_t)sonde_divide_up(at_once, PULSE_MULTIPLE) * PULSE_MULTIPLE;
  job->iq_stride = 2 * state->pulses;
  SONDE_TRY(sonde_describe_baseband(state, true));
  const int32_t most = make_room(state, ENSEMBLE_BASEBAND_BYTES);
  if (most == 0)
    return SONDE_ERROR_MEMORY;
  const double each = (1.0 - from) / (double)state->pulses;
  for (; job->first_pulse < state->pulses; job->first_pulse += job->pulses) {
    job->pulses = (int32_t)sonde_min(at_once, state->pulses - job->first_pulse);
    job->iq = iq + 2 * job->first_pulse;
    const double done = from + each * (double)job->first_pulse;
    SONDE_TRY(sum_transmits(state, most, done, done + each * job->pulses, bad_samples));
  }
  return SONDE_OK;
}

static sonde_status form(forming* state, const sonde_beamformer_result* result) {
  SONDE_TRY(check_params(state->context, state->params));
  SONDE_TRY(check_channels(state));
  const sonde_field outputs[] = {result->rf,           result->envelope,     result->valid,
                                 result->direction[0], result->direction[1], result->direction[2]};
  SONDE_TRY(sonde_check_outputs(state->context, "A result", outputs, 6, state->params->size));
  SONDE_TRY(sonde_describe_geometry(state));
  const bool has_ensemble = result->iq && state->pulses > 1;
  bool has_image = !has_ensemble;
  for (int i = 0; i < 6; ++i)
    has_image = has_image || outputs[i].data;
  const double share = !has_image ? 0.0 : has_ensemble ? 0.25 : 1.0;
  int64_t bad_samples = 0;
  if (has_image)
    SONDE_TRY(form_image(state, result, share, &bad_samples));
  if (has_ensemble) {
    bad_samples = 0;
    SONDE_TRY(form_ensemble(state, result->iq, share, &bad_samples));
  }
  if (bad_samples > 0)
    sonde_warn(state->context,
               "%" PRId64 " values of the channel data are not finite, and count as 0.",
               bad_samples);
  return SONDE_OK;
}

sonde_status sonde_beamform(sonde_context* context, const sonde_beamformer_params* params,
                            const sonde_probe* probe, const sonde_channels* channels,
                            const sonde_beamformer_result* result) {
  SONDE_BEGIN(context);
  if (!params || !probe || !channels || !result)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  forming state = {.context = context,
                   .params = params,
                   .probe = probe,
                   .channels = channels,
                   .speed = 1e-3 * params->sound_speed,
                   .pulses = sonde_max(channels->pulses, 1),
                   .components = channels->signal[1].data ? 2 : 1};
  const sonde_status status = form(&state, result);
  for (int block = 0; block < state.block_count; ++block)
    sonde_free(state.blocks[block]);
  return status;
}
