/* The front end of the beamformer. Channels become complex baseband at eight samples a period,
 * which is interpolated linearly and turned back to the carrier's phase. */
#include "core/field.h"
#include "core/parallel.h"
#include "core/vectors.h"
#include "ultrasound/beam.h"
#include "ultrasound/probe.h"

#include <sonde/beamformer.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  BASEBAND_PER_PERIOD = 8,
  BASEBAND_BYTES_AT_ONCE = 32 << 20,
  LOW_PASS_NODES = 1024,
  MOST_BLOCKS = 16
};

typedef struct forming {
  sonde_context* context;
  const sonde_beamformer_params* params;
  const sonde_probe* probe;
  const sonde_channels* channels;
  double speed;       /* mm/us */
  int64_t components; /* 2 for I and Q */
  int64_t padding;    /* zeros before a channel, in samples */
  int64_t first_channel;
  float* input;
  int64_t* bad_samples; /* of each channel that is being read */
  beamformer_job job;
  void* blocks[MOST_BLOCKS];
  int block_count;
} forming;

sonde_beamformer_params sonde_beamformer_defaults(void) {
  return (sonde_beamformer_params){.sound_speed = 1540.0, .f_number = 1.0};
}

/* Freed when the call ends. */
static void* take(forming* state, int64_t count, size_t element_bytes) {
  return state->blocks[state->block_count++] = sonde_allocate(state->context, count, element_bytes);
}

/* After mixing, the band lies about 0 and its mirror image this far away, in MHz. RF may thus be
 * sampled below twice its frequency, as long as the two stay apart (band-pass sampling). */
static double mirror_distance(double frequency, double sampling) {
  return fabs(remainder(2.0 * frequency, sampling));
}

static sonde_status check_rf_sampling(sonde_context* context, const sonde_emission* emission,
                                      double sampling) {
  SONDE_TRY(sonde_check_range(context, "SamplingFrequency", sampling, 1e-3 * emission->frequency,
                              1e3 * emission->frequency, "MHz"));
  const double room = mirror_distance(emission->frequency, sampling);
  const double band = 0.01 * emission->bandwidth * emission->frequency;
  if (room < 0.5 * band)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "RF of %g MHz that is sampled at %g MHz has room for a band of %.3g MHz "
                      "within a Nyquist zone, but the transducer's is %.3g MHz. Check "
                      "SamplingFrequency, and the transducer's Frequency and Bandwidth.",
                      emission->frequency, sampling, room, band);
  if (room < band)
    sonde_warn(
        context,
        "Sampling at %g MHz keeps only %.3g MHz of the transducer's band of %.3g MHz, so the "
        "image is coarser in depth. If the scanner filtered its RF, lower Bandwidth.",
        sampling, room, band);
  return SONDE_OK;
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
  if (channels->size[2] != sonde_max(channels->transmits.count, 1))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The channel data have %" PRId64 " transmits along z, but delays are known "
                      "for %" PRId64 ". Describe them with Transmits.",
                      channels->size[2], sonde_max(channels->transmits.count, 1));
  const double frequency = probe->emission.frequency, sampling = channels->sampling_frequency;
  if (state->components == 1)
    SONDE_TRY(check_rf_sampling(context, &probe->emission, sampling));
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

static sonde_status describe_pixels_and_elements(forming* state) {
  const sonde_beamformer_params* params = state->params;
  const sonde_probe* probe = state->probe;
  beamformer_job* job = &state->job;
  job->pixels = sonde_sample_count(params->size);
  job->elements = (int32_t)probe->info.elements;
  const int64_t padded = sonde_divide_up(job->pixels, 16) * 16;
  float* coordinates =
      take(state, params->size[0] + params->size[1] + params->size[2], sizeof(float));
  float* sums = take(state, SUM_COUNT * padded, sizeof *sums);
  receiver* receivers = take(state, job->elements, sizeof *receivers);
  if (!coordinates || !sums || !receivers)
    return SONDE_ERROR_MEMORY;
  for (int sum = 0; sum < SUM_COUNT; ++sum)
    job->sums[sum] = sums + sum * padded;
  for (int axis = 0; axis < 3; ++axis) {
    const bool ignored = axis == 1 && probe->info.emission.line_sources;
    job->size[axis] = params->size[axis];
    job->coordinates[axis] = coordinates;
    for (int64_t i = 0; i < params->size[axis]; ++i)
      *coordinates++ =
          ignored ? 0.0F : (float)(params->origin[axis] + (double)i * params->spacing[axis]);
  }
  double present = 0.0, variance = 0.0, lens = 0.0, pitch = INFINITY;
  for (int32_t i = 0; i < job->elements; ++i) {
    const probe_element* element = &probe->elements[i];
    receivers[i] = (receiver){.present = element->area > 0.0 ? 1.0F : 0.0F};
    for (int axis = 0; axis < 3; ++axis) {
      receivers[i].centre[axis] = (float)element->centre[axis];
      receivers[i].normal[axis] = (float)element->normal[axis];
      variance += element->variance[axis];
      if (element->area > 0.0) {
        const float place = receivers[i].centre[axis];
        job->low[axis] = present > 0.0 ? fminf(job->low[axis], place) : place;
        job->high[axis] = present > 0.0 ? fmaxf(job->high[axis], place) : place;
      }
    }
    present += receivers[i].present;
    lens += element->lens_delay;
    if (i > 0 && element->area > 0.0 && element[-1].area > 0.0)
      pitch = fmin(pitch, distance_between(element->centre, element[-1].centre));
  }
  job->receivers = receivers;
  job->element_variance = (float)(variance / present);
  job->lens_path = (float)(state->speed * lens / present);
  job->edge_width = (float)fmin(fmax(pitch, 1e-3), 1e6);
  job->twice_f_number = (float)(2.0 * params->f_number);
  job->window = sonde_window_shape(params->apodization);
  job->wavenumber = (float)(2.0 * SONDE_PI * probe->info.emission.frequency / state->speed);
  return SONDE_OK;
}

/* Whether each beam lies beside the one before it, always on the same side. */
static bool are_in_order(const sent_beam* beams, int64_t count) {
  const float depth = 100.0F, least_gap = 1e-3F; /* mm */
  int64_t turns = 0;
  for (const sent_beam* at = beams + 1; at < beams + count; ++at) {
    const float x = at->centre[0] + depth * at->direction[0] - at[-1].centre[0];
    const float z = at->centre[2] + depth * at->direction[2] - at[-1].centre[2];
    const float gap = x * at[-1].direction[2] - z * at[-1].direction[0];
    turns += (gap > least_gap) - (gap < -least_gap);
  }
  return llabs(turns) == count - 1;
}

/* Sets the edges of a beam, and gives the steepest slope of the rays that make its image. */
static double describe_edges(const beam* fit, double wavelength, sent_beam* sent) {
  double steepest = 0.0;
  for (int axis = 0; axis < 2; ++axis) {
    for (int end = 0; end < 2; ++end) {
      const double* point = fit->ends[axis][end];
      const double slope = sonde_ray_slope(&fit->front, point, axis);
      sent->edges[axis][end] = (edge_ray){(float)(point[axis] - slope * point[2]), (float)slope};
      steepest =
          fmax(steepest,
               fabs(sonde_ray_slope(&fit->front, fit->focused ? fit->front.centre : point, axis)));
    }
    /* Along an axis with one element, such as a linear array's elevation, there is no edge. */
    const double width = fit->ends[axis][1][axis] - fit->ends[axis][0][axis];
    sent->spread[axis] = (float)(wavelength / fmax(width, 1e-6));
  }
  return steepest;
}

static sonde_status describe_beams(forming* state) {
  beamformer_job* job = &state->job;
  sonde_transmits transmits;
  SONDE_TRY(sonde_resolve_transmits(state->context, state->probe, &state->channels->transmits,
                                    &transmits));
  sent_beam* beams = take(state, transmits.count, sizeof *beams);
  if (!beams)
    return SONDE_ERROR_MEMORY;
  bool all_focused = true;
  const double wavelength = 2.0 * SONDE_PI / job->wavenumber;
  double misfit = 0.0, steepest = 0.0;
  for (int64_t i = 0; i < transmits.count; ++i) {
    const beam fit = sonde_fit_beam(state->probe, &transmits, i, state->speed);
    const double* direction = fit.front.direction;
    const double along_x = fit.variance[0] * (1.0 - direction[0] * direction[0]);
    const double along_y = fit.variance[1] * (1.0 - direction[1] * direction[1]);
    beams[i] = (sent_beam){.curvature = (float)fit.front.curvature,
                           .start = (float)fit.start,
                           .variance = (float)(along_x + along_y),
                           .widest_variance = (float)fmax(along_x, along_y)};
    for (int axis = 0; axis < 3; ++axis) {
      beams[i].centre[axis] = (float)fit.front.centre[axis];
      beams[i].direction[axis] = (float)direction[axis];
    }
    all_focused = all_focused && fit.focused;
    misfit = fmax(misfit, fit.misfit / wavelength);
    beams[i].is_coherent = fit.misfit < 0.25 * wavelength;
    steepest = fmax(steepest, describe_edges(&fit, wavelength, &beams[i]));
  }
  /* The cones about a curved array's normals cover its fan already. A flat array loses no signal
   * to them until its rays pass 0.7 of their slope. */
  const bool is_flat = job->high[2] - job->low[2] < 0.1 * wavelength;
  job->aperture_slides = is_flat && steepest * job->twice_f_number > 0.7;
  if (misfit > 0.125)
    sonde_warn(state->context,
               "The transmit delays differ by %.2g wavelengths from a plane, focused or diverging "
               "wave, so the image is blurred. Check their unit, their order and SoundSpeed.",
               misfit);
  const sonde_compounding compounding = state->params->compounding;
  job->beams = beams;
  job->beam_count = (int32_t)transmits.count;
  job->incoherent = compounding == SONDE_COMPOUNDING_INCOHERENT;
  const bool in_order = are_in_order(beams, transmits.count);
  if (compounding == SONDE_COMPOUNDING_LINES && !in_order)
    return sonde_fail(state->context, SONDE_ERROR_ARGUMENT,
                      "Compounding is Lines, but the beams do not follow each other along x. Sort "
                      "the transmits, or set Compounding to Coherent.");
  job->lines =
      transmits.count > 1 && (compounding == SONDE_COMPOUNDING_LINES ||
                              (compounding == SONDE_COMPOUNDING_AUTO && all_focused && in_order));
  return SONDE_OK;
}

/* A sinc in Blackman's window, from its middle to `reach` samples away. */
static void tabulate_low_pass(double cutoff, double reach, float nodes[LOW_PASS_NODES + 2]) {
  nodes[0] = (float)(2.0 * cutoff);
  for (int i = 1; i < LOW_PASS_NODES; ++i) {
    const double share = (double)i / LOW_PASS_NODES, cosine = cos(SONDE_PI * share);
    nodes[i] = (float)((0.34 + cosine * (0.5 + 0.16 * cosine)) *
                       sin(2.0 * SONDE_PI * cutoff * reach * share) / (SONDE_PI * reach * share));
  }
  nodes[LOW_PASS_NODES] = nodes[LOW_PASS_NODES + 1] = 0.0F;
}

/* `mixer` holds what each input float adds to the real and the imaginary part of the baseband. */
static void fill_filter(forming* state, double cutoff, double reach, double step,
                        const float (*mixer)[2]) {
  const channel_filter* filter = &state->job.filter;
  const int64_t outputs = filter->outputs / 2, taps = filter->taps;
  const int shift = state->components == 2;
  float low_pass[LOW_PASS_NODES + 2];
  tabulate_low_pass(cutoff, reach, low_pass);
  memset(filter->start, 0, (size_t)filter->outputs * sizeof *filter->start);
  memset(filter->weights, 0, (size_t)(filter->outputs * taps) * sizeof(float));
  const float nodes_per_sample = (float)(LOW_PASS_NODES / reach);
  for (int64_t n = 2; n < outputs - 2; ++n) {
    const double time = (double)(n - 2) * step + (double)state->padding, first = ceil(time - reach);
    const int32_t start = (int32_t)first << shift;
    const float lead = (float)(first - time);
    filter->start[2 * n] = filter->start[2 * n + 1] = start;
    float* weights = filter->weights + 2 * n * taps;
    for (int32_t k = 0; k < taps; ++k) {
      const float place = fabsf(lead + (float)(k >> shift)) * nodes_per_sample;
      const int node = place < LOW_PASS_NODES ? (int)place : LOW_PASS_NODES;
      const float weight =
          low_pass[node] + (place - (float)node) * (low_pass[node + 1] - low_pass[node]);
      weights[k] = weight * mixer[start + k][0];
      weights[taps + k] = weight * mixer[start + k][1];
    }
  }
}

static sonde_status describe_filter(forming* state) {
  const sonde_channels* channels = state->channels;
  const sonde_emission* emission = &state->probe->info.emission;
  beamformer_job* job = &state->job;
  const bool is_iq = state->components == 2;
  const double sampling = channels->sampling_frequency, centre = emission->frequency;
  const double carrier =
      is_iq && channels->demodulation_frequency > 0.0 ? channels->demodulation_frequency : centre;
  /* The filter falls between the band's edge and its mirror image, in cycles a sample. */
  const double cutoff = is_iq ? 0.5 : 0.5 * mirror_distance(centre, sampling) / sampling;
  const double edge =
      ((0.005 * emission->bandwidth + 0.25) * centre + fabs(carrier - centre)) / sampling;
  const double reach = 1.4 / fmax(cutoff - edge, 0.2 * cutoff);
  const double rate = BASEBAND_PER_PERIOD * centre, step = sampling / rate;
  const int64_t outputs = (int64_t)((double)(channels->size[0] - 1) / step + 1e-6) + 5;
  channel_filter* filter = &job->filter;
  filter->outputs = 2 * outputs;
  filter->taps =
      FILTER_TAP_MULTIPLE *
      sonde_divide_up(((int64_t)(2.0 * reach) + 1) * state->components, FILTER_TAP_MULTIPLE);
  state->padding = (int64_t)reach + 1;
  job->input_length = (channels->size[0] + state->padding + 1) * state->components + filter->taps;
  job->first_path = (float)(state->speed * (channels->start_time - 2.0 / rate));
  job->samples_per_mm = (float)(rate / state->speed);
  job->turns_per_mm = (float)(carrier / state->speed);
  filter->start = take(state, filter->outputs, sizeof *filter->start);
  filter->weights = take(state, filter->outputs * filter->taps, sizeof(float));
  float(*mixer)[2] = take(state, job->input_length, sizeof *mixer);
  if (!filter->start || !filter->weights || !mixer)
    return SONDE_ERROR_MEMORY;
  const double gain_per_us = log(10.0) / 20.0 * state->params->time_gain * 0.05 * state->speed;
  for (int64_t i = 0; i < job->input_length; ++i) {
    const int64_t sample = i / state->components - state->padding;
    const double time = channels->start_time + (double)sample / sampling;
    const double gain = exp(fmin(gain_per_us * time, 20.0)),
                 phase = 2.0 * SONDE_PI * carrier * time;
    mixer[i][0] = (float)(gain * (is_iq ? (double)(i % 2 == 0) : 2.0 * cos(phase)));
    mixer[i][1] = (float)(gain * (is_iq ? (double)(i % 2 == 1) : -2.0 * sin(phase)));
  }
  fill_filter(state, cutoff, reach, step, (const float(*)[2])mixer);
  return SONDE_OK;
}

static void read_channel(const void* untyped, int64_t channel, void* scratch) {
  (void)scratch;
  const forming* state = untyped;
  const int64_t samples = state->channels->size[0], components = state->components;
  float* row = memset(state->input + channel * state->job.input_length, 0,
                      (size_t)state->job.input_length * sizeof *row);
  row += state->padding * components;
  for (int component = 0; component < components; ++component) {
    const int64_t elements = state->channels->size[1], at = state->first_channel + channel;
    const sonde_field from = sonde_field_window(&state->channels->signal[component],
                                                (int64_t[]){0, at % elements, at / elements},
                                                (int64_t[]){samples, 1, 1});
    const sonde_field to =
        sonde_field_component(row, SONDE_FLOAT32, samples, 1, 1, (int)components, component);
    sonde_field_read(&from, 0, samples, SONDE_FLOAT32, scratch);
    sonde_field_write(&to, 0, samples, SONDE_FLOAT32, scratch);
  }
  int32_t bad = 0;
  for (int64_t i = 0; i < samples * components; ++i) {
    const bool usable = fabsf(row[i]) < 1e18F;
    bad += !usable;
    row[i] = usable ? row[i] : 0.0F;
  }
  state->bad_samples[channel] = bad;
}

static sonde_status sum_transmits(forming* state) {
  sonde_context* context = state->context;
  beamformer_job* job = &state->job;
  const int64_t longest = sonde_max(job->filter.outputs, job->input_length);
  const int64_t fitting =
      BASEBAND_BYTES_AT_ONCE / (job->elements * longest * (int64_t)sizeof(float));
  const int32_t most = (int32_t)sonde_min(sonde_max(fitting, 1), job->beam_count);
  job->input = state->input = take(state, most * job->input_length * job->elements, sizeof(float));
  state->bad_samples = take(state, (int64_t)most * job->elements, sizeof(int64_t));
  if (!state->input || !state->bad_samples)
    return SONDE_ERROR_MEMORY;
  const double terms = (double)job->pixels * (job->lines ? 3.0 : job->beam_count) +
                       (double)job->filter.outputs * job->beam_count;
  const double seconds = 1.8e-9 * terms * job->elements;
  int64_t bad = 0;
  for (; job->first < job->beam_count; job->first += job->count) {
    job->count = (int32_t)sonde_min(most, job->beam_count - job->first);
    const int64_t channels = (int64_t)job->count * job->elements;
    const double done = (double)job->first / job->beam_count;
    state->first_channel = (int64_t)job->first * job->elements;
    sonde_progress_span(context, done, done);
    SONDE_TRY(sonde_parallel_for(
        context, channels, (size_t)state->channels->size[0] * sizeof(float), read_channel, state));
    for (int64_t channel = 0; channel < channels; ++channel)
      bad += state->bad_samples[channel];
    sonde_progress_span(context, done, done + (double)job->count / job->beam_count);
    SONDE_TRY_DRIVER(context, seconds, beamformer_driver, sonde_delay_and_sum_f32, job);
  }
  if (bad > 0)
    sonde_warn(context, "%" PRId64 " values of the channel data are not finite, and count as 0.",
               bad);
  return SONDE_OK;
}

static sonde_status form(forming* state, const sonde_beamformer_result* result) {
  SONDE_TRY(check_params(state->context, state->params));
  SONDE_TRY(check_channels(state));
  const sonde_field outputs[] = {result->rf, result->envelope, result->valid};
  SONDE_TRY(sonde_check_outputs(state->context, "A result", outputs, 3, state->params->size));
  SONDE_TRY(describe_pixels_and_elements(state));
  SONDE_TRY(describe_beams(state));
  SONDE_TRY(describe_filter(state));
  SONDE_TRY(sum_transmits(state));
  const beamformer_job* job = &state->job;
  sonde_field_write(&result->rf, 0, job->pixels, SONDE_FLOAT32, job->sums[SUM_REAL]);
  sonde_field_write(&result->envelope, 0, job->pixels, SONDE_FLOAT32, job->sums[SUM_ENVELOPE]);
  sonde_field_write(&result->valid, 0, job->pixels, SONDE_FLOAT32, job->sums[SUM_VALID]);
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
                   .components = channels->signal[1].data ? 2 : 1};
  const sonde_status status = form(&state, result);
  for (int block = 0; block < state.block_count; ++block)
    sonde_free(state.blocks[block]);
  return status;
}
