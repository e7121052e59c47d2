/* Scatterers go in batches. First the waves that reach them are made; then each element adds their
 * echoes to its channels, always in the same order. */
#include "core/parallel.h"
#include "ultrasound/waves_lanes.h"

enum {
  POINTS_IN_TASK = 16,
  BATCH_BYTES = 32 << 20,
  MOST_ELEMENTS_IN_TASK = 16,
  PAIRS = 4, /* of taps that are applied at once: an even bin, and the odd one after it */
  MARGIN = PAIRS + LANE_COUNT /* zeros around each half of a wave */
};

/* Only every second bin of an echo is kept, so a wave is stored as two halves: sample i of the
 * first is in bin 2 (first + i), and that of the second in the bin before. */
typedef struct batch {
  const echo_job* job;
  int64_t first, count, capacity;
  int64_t half_floats; /* the room for a half, with its margins */
  wave_span* spans;    /* [transmit][point], in raw samples */
  float* halves;
  float* raw; /* [transmit][element][raw_length] */
  int64_t elements_in_task;
} batch;

static float* half_of(const batch* work, int64_t transmit, int64_t point) {
  return work->halves + 2 * (transmit * work->capacity + point) * work->half_floats + MARGIN;
}

static wave_span split_wave(const batch* work, const float* wave, wave_span span, float amplitude,
                            float* restrict even) {
  const int32_t odd_start = span.first & 1, count = (span.count + odd_start) / 2 + 1;
  float* restrict odd = even + work->half_floats;
  wave -= odd_start;
  for (int32_t i = 0; i < count; ++i) {
    even[i] = amplitude * wave[2 * i];
    odd[i] = amplitude * wave[2 * i - 1];
  }
  memset(even + count, 0, MARGIN * sizeof *even);
  memset(odd + count, 0, MARGIN * sizeof *odd);
  return (wave_span){(span.first - odd_start) / 2, count};
}

static void send(const void* untyped, int64_t task, void* scratch) {
  const batch* work = untyped;
  const echo_job* job = work->job;
  const int64_t transmit = task % job->from.transmits;
  const int64_t start = task / job->from.transmits * POINTS_IN_TASK;
  const int64_t end = sonde_min(start + POINTS_IN_TASK, work->count);
  wave_maker maker = SONDE_VARIANT(sonde_wave_maker)(&job->from, scratch);
  for (int64_t first = start; first < end; first += LANE_COUNT) {
    lane point[3];
    load_points(&job->points, work->first + first, point);
    SONDE_VARIANT(sonde_bin_transmit)(&maker, transmit, point);
    for (int64_t i = first; i < sonde_min(first + LANE_COUNT, end); ++i) {
      const wave_span span = SONDE_VARIANT(sonde_make_wave)(&maker, (int)(i - first));
      work->spans[transmit * work->capacity + i] =
          split_wave(work, maker.wave, span, job->points.amplitude[work->first + i],
                     half_of(work, transmit, i));
    }
  }
}

/* A task's elements and LANE_COUNT points. */
typedef struct listeners {
  int count;
  element_response responses[MOST_ELEMENTS_IN_TASK];
  lane_int starts[MOST_ELEMENTS_IN_TASK]; /* of the echoes, in the raw channels */
} listeners;

/* Applies PAIRS pairs of taps from `tap` on. The shifted copies of the wave stay in registers for
 * all elements. */
LANE_FUNCTION void add_echoes(const batch* work, const listeners* all, int at, int32_t tap,
                              const float* even, int32_t count, float* channels) {
  const float* odd = even + work->half_floats;
  const int64_t pitch = work->job->raw_length;
  const int elements = all->count;
  for (int32_t first = 0; first < count + PAIRS - 1; first += LANE_COUNT) {
    lane wave[PAIRS][2];
    LANE_UNROLL
    for (int pair = 0; pair < PAIRS; ++pair) {
      wave[pair][0] = lane_load(even + (first - pair));
      wave[pair][1] = lane_load(odd + (first - pair));
    }
    float* channel = channels + tap / 2 + first;
    for (int i = 0; i < elements; ++i, channel += pitch) {
      const float* taps = (const float*)(all->responses[i].taps + tap) + at;
      float* samples = channel + all->starts[i][at];
      lane sums[2] = {taps[0] * wave[0][0], taps[LANE_COUNT] * wave[0][1]};
      LANE_UNROLL
      for (int k = 2; k < 2 * PAIRS; ++k)
        sums[k % 2] += taps[k * LANE_COUNT] * wave[k / 2][k % 2];
      lane_store(samples, lane_load(samples) + (sums[0] + sums[1]));
    }
  }
}

/* `channels` is the transmit's channel of the first element. An echo outside the record is added
 * just after it. */
static void receive_transmit(const batch* work, listeners* all, int64_t transmit, int64_t first,
                             float* channels) {
  const wave_span* waves = work->spans + transmit * work->capacity + first;
  const int points = (int)sonde_min(LANE_COUNT, work->count - first);
  const lane after = lane_splat((float)work->job->raw_needed), zero = lane_splat(0.0F);
  lane_int sent = {0};
  for (int at = 0; at < points; ++at)
    sent[at] = waves[at].first - work->job->raw_first;
  lane taps = zero;
  for (int i = 0; i < all->count; ++i) {
    const lane start = lane_from_int(sent + (all->responses[i].first >> 1));
    all->starts[i] =
        lane_to_int(lane_select(lane_less(start, zero), after, lane_min(start, after)));
    taps = lane_max(taps, lane_from_int(all->responses[i].count));
  }
  for (int at = 0; at < points; ++at)
    for (int32_t tap = 0; tap < (int32_t)taps[at]; tap += 2 * PAIRS)
      add_echoes(work, all, at, tap, half_of(work, transmit, first + at), waves[at].count,
                 channels);
}

static size_t receive_rows_bytes(const echo_job* job) {
  return bins_bytes(LANE_COUNT, job->receive_width);
}

static int64_t tap_lanes(const echo_job* job) { return job->receive_width + 2 * PAIRS + 1; }

static size_t receive_bytes(const batch* work) {
  return receive_rows_bytes(work->job) +
         (size_t)(work->elements_in_task * tap_lanes(work->job)) * sizeof(lane);
}

static void receive(const void* untyped, int64_t task, void* scratch) {
  const batch* work = untyped;
  const echo_job* job = work->job;
  const sender* from = &job->from;
  const int64_t element = task * work->elements_in_task;
  lane_bins bins = {.rows = first_row(memset(scratch, 0, receive_bytes(work))),
                    .width = job->receive_width};
  listeners all = {.count = (int)sonde_min(work->elements_in_task, from->elements - element)};
  for (int i = 0; i < all.count; ++i)
    all.responses[i].taps = (lane*)((char*)scratch + receive_rows_bytes(job)) + i * tap_lanes(job);
  for (int64_t first = 0; first < work->count; first += LANE_COUNT) {
    lane point[3];
    load_points(&job->points, work->first + first, point);
    for (int i = 0; i < all.count; ++i) {
      element_response* found = &all.responses[i];
      memset(found->taps, 0, (size_t)found->longest * sizeof(lane));
      if (from->element_groups[element + i].strength != 0.0F)
        SONDE_VARIANT(sonde_find_response)(from, job->receivers, element + i, point, &bins, found);
    }
    for (int64_t transmit = 0; transmit < from->transmits; ++transmit)
      receive_transmit(work, &all, transmit, first,
                       work->raw + (transmit * from->elements + element) * job->raw_length);
  }
}

static void finish_channel(const void* untyped, int64_t channel, void* scratch) {
  const batch* work = untyped;
  const echo_job* job = work->job;
  SONDE_VARIANT(sonde_filter_channel)(&job->filter, work->raw + channel * job->raw_length, scratch);
  sonde_field_write(&job->rf, channel * job->filter.outputs, job->filter.outputs, SONDE_FLOAT32,
                    scratch);
}

static sonde_status run_batches(sonde_context* context, batch* work) {
  const echo_job* job = work->job;
  const int64_t points = job->points.count, channels = job->from.transmits * job->from.elements;
  const double from = context->span_from, span = context->span_to - from;
  memset(work->raw, 0, (size_t)(channels * job->raw_length) * sizeof(float));
  for (int64_t half = 0; half < 2 * job->from.transmits * work->capacity; ++half)
    memset(work->halves + half * work->half_floats, 0, MARGIN * sizeof(float));
  for (; work->first < points; work->first += work->count) {
    work->count = sonde_min(work->capacity, points - work->first);
    const double start = from + span * (double)work->first / (double)points;
    const double step = 0.5 * span * (double)work->count / (double)points;
    sonde_progress_span(context, start, start + step);
    SONDE_TRY(sonde_parallel_for(context,
                                 job->from.transmits * sonde_divide_up(work->count, POINTS_IN_TASK),
                                 SONDE_VARIANT(sonde_wave_maker_bytes)(&job->from), send, work));
    sonde_progress_span(context, start + step, start + 2.0 * step);
    SONDE_TRY(sonde_parallel_for(context,
                                 sonde_divide_up(job->from.elements, work->elements_in_task),
                                 receive_bytes(work), receive, work));
  }
  sonde_progress_span(context, from + span, from + span);
  return sonde_parallel_for(context, channels, (size_t)job->filter.outputs * sizeof(float),
                            finish_channel, work);
}

sonde_status SONDE_VARIANT(sonde_sum_echoes)(sonde_context* context, const echo_job* job) {
  const int64_t transmits = job->from.transmits, threads = sonde_context_threads(context);
  batch work = {.job = job, .half_floats = wave_floats(&job->from) / 2 + 2 * MARGIN};
  const int64_t fitting = BATCH_BYTES / (2 * transmits * work.half_floats * (int64_t)sizeof(float));
  const int64_t wanted = sonde_min(sonde_min(fitting, 128 * threads), job->points.count);
  work.capacity = sonde_max(sonde_divide_up(wanted, POINTS_IN_TASK), 1) * POINTS_IN_TASK;
  /* Elements in one task share the waves in the cache. No sum depends on how many they are. */
  work.elements_in_task =
      sonde_min(sonde_divide_up(job->from.elements, 2 * threads), MOST_ELEMENTS_IN_TASK);
  work.spans = sonde_allocate(context, transmits * work.capacity, sizeof *work.spans);
  work.halves =
      sonde_allocate(context, 2 * transmits * work.capacity * work.half_floats, sizeof(float));
  work.raw =
      sonde_allocate(context, transmits * job->from.elements * job->raw_length, sizeof(float));
  const sonde_status status =
      work.spans && work.halves && work.raw ? run_batches(context, &work) : SONDE_ERROR_MEMORY;
  sonde_free(work.spans);
  sonde_free(work.halves);
  sonde_free(work.raw);
  return status;
}
