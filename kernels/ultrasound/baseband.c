/* How channels become complex baseband, which the beamformer interpolates linearly and turns back
 * to the carrier's phase. */
#include "core/parallel.h"
#include "ultrasound/forming.h"

#include <string.h>

enum {
  BASEBAND_PER_PERIOD = 8,
  LOW_PASS_NODES = 1024
};

/* After mixing, the band lies about 0 and its mirror image this far away, in MHz. RF may thus be
 * sampled below twice its frequency, as long as the two stay apart (band-pass sampling). */
static double mirror_distance(double frequency, double sampling) {
  return fabs(remainder(2.0 * frequency, sampling));
}

sonde_status sonde_check_rf_sampling(sonde_context* context, const sonde_emission* emission,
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

sonde_status sonde_describe_baseband(forming* state, bool for_ensemble) {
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
  /* An ensemble's baseband is large, so a narrow band gets fewer samples, as many for its width. */
  const double needed = fmax(0.1 * emission->bandwidth * centre, 6.0 * cutoff * sampling);
  const double rate = fmin(BASEBAND_PER_PERIOD * centre, for_ensemble ? needed : INFINITY);
  const double step = sampling / rate;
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

/* A channel's row holds its floats one after the other, each for all of the job's pulses. */
static void read_channel(const void* untyped, int64_t channel, void* scratch) {
  const forming* state = untyped;
  const beamformer_job* job = &state->job;
  const sonde_channels* channels = state->channels;
  const int64_t samples = channels->size[0], components = state->components;
  const int64_t stride = job->pulse_stride, floats = job->input_length * stride;
  float* row = memset(state->input + channel * floats, 0, (size_t)floats * sizeof *row);
  float* run = scratch;
  int64_t bad = 0;
  for (int64_t pulse = 0; pulse < job->pulses; ++pulse)
    for (int64_t component = 0; component < components; ++component) {
      const int64_t transmit =
          (job->first_pulse + pulse) * job->beam_count + job->first + channel / job->elements;
      sonde_field_read(&channels->signal[component],
                       (transmit * job->elements + channel % job->elements) * samples, samples,
                       SONDE_FLOAT32, run);
      float* to = row + (state->padding * components + component) * stride + pulse;
      for (int64_t i = 0; i < samples; ++i) {
        const bool usable = fabsf(run[i]) < 1e18F;
        bad += !usable;
        to[i * components * stride] = usable ? run[i] : 0.0F;
      }
    }
  state->bad_samples[channel] = bad;
}

sonde_status sonde_read_channels(forming* state, int64_t* bad_samples) {
  const int64_t channels = (int64_t)state->job.count * state->job.elements;
  SONDE_TRY(sonde_parallel_for(state->context, channels,
                               (size_t)state->channels->size[0] * sizeof(float), read_channel,
                               state));
  for (int64_t channel = 0; channel < channels; ++channel)
    *bad_samples += state->bad_samples[channel];
  return SONDE_OK;
}
