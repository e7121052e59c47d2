/* An ensemble's delay and sum. The delays are found once, with a pixel in each lane, and then
 * applied with a pulse in each lane, which needs no gathers. */
#include "core/parallel.h"
#include "ultrasound/beamformer_physics.h"
#include "ultrasound/beamformer_tasks.h"

enum {
  TAPS_AT_ONCE = 16, /* what so many elements give to a lane of pixels stays in the first cache */
  MOST_GROUPS = MOST_PULSES_AT_ONCE / LANE_COUNT,
  PARTIAL_SUMS = 4
};

typedef struct summing {
  const beamformer_job* job;
  int64_t groups, samples;
  lane_complex* baseband; /* [channel][group of pulses][sample] */
} summing;

typedef struct workspace {
  lane_complex sums[LANE_COUNT][MOST_GROUPS]; /* of each pixel */
  receive_tap taps[TAPS_AT_ONCE];
  const lane_complex* channels[TAPS_AT_ONCE];
  pixel_places places;
} workspace;

static void demodulate(const void* untyped, int64_t channel, void* scratch) {
  (void)scratch;
  const summing* work = untyped;
  const beamformer_job* job = work->job;
  const int64_t taps = job->filter.taps, stride = job->pulse_stride;
  for (int64_t group = 0; group < work->groups; ++group) {
    const float* input = job->input + channel * job->input_length * stride + group * LANE_COUNT;
    lane_complex* output = work->baseband + (channel * work->groups + group) * work->samples;
    for (int64_t n = 0; n < work->samples; ++n) {
      const float *weights = job->filter.weights + 2 * n * taps,
                  *from = input + job->filter.start[2 * n] * stride;
      lane re[PARTIAL_SUMS] = {0}, im[PARTIAL_SUMS] = {0};
      for (int64_t k = 0; k < taps; k += PARTIAL_SUMS) {
        LANE_UNROLL
        for (int i = 0; i < PARTIAL_SUMS; ++i) {
          const lane value = lane_load(from + (k + i) * stride);
          re[i] += weights[k + i] * value;
          im[i] += weights[taps + k + i] * value;
        }
      }
      output[n] = complex_of((re[0] + re[1]) + (re[2] + re[3]), (im[0] + im[1]) + (im[2] + im[3]));
    }
  }
}

static void apply_taps(const summing* work, workspace* space, int count) {
  for (int pixel = 0; pixel < LANE_COUNT; ++pixel)
    for (int64_t group = 0; group < work->groups; ++group) {
      lane_complex sum = space->sums[pixel][group], other = {0};
      for (int i = 0; i < count; ++i) {
        const receive_tap* tap = &space->taps[i];
        const lane_complex* at = space->channels[i] + group * work->samples + tap->sample[pixel];
        add_echo(&sum, &other, at[0], at[1], lane_splat(tap->fraction[pixel]),
                 complex_of(lane_splat(tap->turn.re[pixel]), lane_splat(tap->turn.im[pixel])));
      }
      space->sums[pixel][group] = complex_of(sum.re + other.re, sum.im + other.im);
    }
}

/* `iq` is that of the first of `count` pixels. */
static void add_to_pixels(const summing* work, const workspace* space, lane_complex factor,
                          int64_t count, float* iq) {
  const beamformer_job* job = work->job;
  float parts[2][MOST_PULSES_AT_ONCE] = {0};
  for (int64_t pixel = 0; pixel < count; ++pixel, iq += job->iq_stride) {
    for (int64_t group = 0; group < work->groups; ++group) {
      const lane_complex value =
          complex_product(space->sums[pixel][group],
                          complex_of(lane_splat(factor.re[pixel]), lane_splat(factor.im[pixel])));
      lane_store(parts[0] + group * LANE_COUNT, value.re);
      lane_store(parts[1] + group * LANE_COUNT, value.im);
    }
    for (int64_t pulse = 0; pulse < job->pulses; ++pulse) {
      iq[2 * pulse] += parts[0][pulse];
      iq[2 * pulse + 1] += parts[1][pulse];
    }
  }
}

static void sum_pixels(const void* untyped, int64_t task, void* scratch) {
  const summing* work = untyped;
  const beamformer_job job = *work->job;
  workspace* space = scratch;
  const int64_t start = task * PIXELS_IN_TASK,
                count = sonde_min(PIXELS_IN_TASK, job.pixels - start);
  const int64_t channel_length = work->groups * work->samples;
  place_pixels(&job, start, &space->places);
  for (int64_t i = 0; i < count && job.first == 0; ++i)
    memset(job.iq + (start + i) * job.iq_stride, 0, 2 * (size_t)job.pulses * sizeof(float));
  for (int32_t transmit = 0; transmit < job.count; ++transmit)
    for (int64_t i = 0; i < count; i += LANE_COUNT) {
      lane pixel[3];
      load_pixels(&space->places, i, pixel);
      reception heard;
      if (!begin_reception(&job, job.first + transmit, pixel, &heard))
        continue;
      memset(space->sums, 0, sizeof space->sums);
      int taps = 0;
      for (int32_t element = 0; element < job.elements; ++element) {
        space->channels[taps] =
            work->baseband + ((int64_t)transmit * job.elements + element) * channel_length;
        taps += receive(&job, job.receivers + element, pixel, &heard, &space->taps[taps]);
        if (taps == TAPS_AT_ONCE || element + 1 == job.elements) {
          apply_taps(work, space, taps);
          taps = 0;
        }
      }
      const lane_int plane = lane_to_int(lane_load(space->places.plane + i));
      add_to_pixels(work, space, baseband_factor(&job, &heard, plane),
                    sonde_min(LANE_COUNT, count - i), job.iq + (start + i) * job.iq_stride);
    }
}

sonde_status SONDE_VARIANT(sonde_sum_ensemble)(sonde_context* context, const beamformer_job* job) {
  const int64_t channels = (int64_t)job->count * job->elements;
  summing work = {job, sonde_divide_up(job->pulses, LANE_COUNT), job->filter.outputs / 2};
  work.baseband =
      sonde_allocate(context, channels * work.groups * work.samples, sizeof *work.baseband);
  const sonde_status status =
      work.baseband
          ? demodulate_and_sum(context, job, demodulate, sum_pixels, sizeof(workspace), &work)
          : SONDE_ERROR_MEMORY;
  sonde_free(work.baseband);
  return status;
}
