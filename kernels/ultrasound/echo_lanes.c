/* Scatterers go in batches. First the waves that reach them are made; then each element adds their
 * echoes to its channels, always in the same order. */
#include "core/parallel.h"
#include "ultrasound/strips_lanes.h"
#include "ultrasound/waves_lanes.h"

enum {
  POINTS_IN_TASK = 16,
  BATCH_BYTES = 32 << 20,
  MOST_ELEMENTS_IN_TASK = 16,
  /* The echoes in these many channels, over these many vectors, are summed in registers. */
  CHANNELS = 4,
  VECTORS = LANE_COUNT == 16 ? 4 : 3,
  MARGIN = VECTORS * LANE_COUNT /* zeros around each half of a wave */
};

/* Only every second bin of an echo is kept, so a wave is stored as two halves: sample i of the
 * first is in bin 2 (first + i), and that of the second in the bin before. */
typedef struct batch {
  const echo_job* job;
  sender from; /* with the present tier's sources */
  point_list points;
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
  const int64_t transmit = task % work->from.transmits;
  const int64_t start = task / work->from.transmits * POINTS_IN_TASK;
  const int64_t end = sonde_min(start + POINTS_IN_TASK, work->count);
  wave_maker maker = SONDE_VARIANT(sonde_wave_maker)(&work->from, scratch);
  for (int64_t first = start; first < end; first += LANE_COUNT) {
    lane point[3];
    load_points(&work->points, work->first + first, point);
    SONDE_VARIANT(sonde_bin_transmit)(&maker, transmit, point);
    for (int64_t i = first; i < sonde_min(first + LANE_COUNT, end); ++i) {
      const wave_span span = SONDE_VARIANT(sonde_make_wave)(&maker, (int)(i - first));
      work->spans[transmit * work->capacity + i] =
          split_wave(work, maker.wave, span, work->points.amplitude[work->first + i],
                     half_of(work, transmit, i));
    }
  }
}

/* The echoes of one wave. Their sum is a product of matrices, in which each shifted load of the
 * wave serves all channels. */
typedef struct echo_block {
  const float *even, *odd;
  int32_t samples, pairs; /* of the wave, and of taps: an even bin and the odd one after it */
  const float* taps[CHANNELS];
  float* channels[CHANNELS];
} echo_block;

LANE_FUNCTION void add_block(const echo_block* block, int64_t stride, int32_t first, int vectors) {
  lane sums[CHANNELS][VECTORS];
  LANE_UNROLL
  for (int i = 0; i < CHANNELS * vectors; ++i)
    sums[i / vectors][i % vectors] = lane_splat(0.0F);
  const int64_t end = sonde_min(block->pairs, first + vectors * LANE_COUNT);
  for (int64_t pair = sonde_max(first - block->samples + 1, 0); pair < end; ++pair) {
    LANE_UNROLL
    for (int half = 0; half < 2; ++half) {
      lane wave[VECTORS];
      LANE_UNROLL
      for (int v = 0; v < vectors; ++v) {
        wave[v] = lane_load((half ? block->odd : block->even) + (first - pair + v * LANE_COUNT));
#ifdef LANE_IN_REGISTER
        __asm__("" : LANE_IN_REGISTER(wave[v]));
#endif
      }
      LANE_UNROLL
      for (int i = 0; i < CHANNELS * vectors; ++i)
        sums[i / vectors][i % vectors] +=
            block->taps[i / vectors][(2 * pair + half) * stride] * wave[i % vectors];
    }
  }
  LANE_UNROLL
  for (int i = 0; i < CHANNELS * vectors; ++i) {
    float* samples = block->channels[i / vectors] + first + i % vectors * LANE_COUNT;
    lane_store(samples, lane_load(samples) + sums[i / vectors][i % vectors]);
  }
}

/* `stride` is the step from tap to tap. An echo outside the record is added just after it, as are
 * those that fill up the last block. */
LANE_FUNCTION void add_echoes(const batch* work, const listener* all, int count, int64_t stride,
                              int64_t transmit, int64_t point) {
  const echo_job* job = work->job;
  const wave_span wave = work->spans[transmit * work->capacity + point];
  float* const raw = work->raw + transmit * job->from.elements * job->raw_length;
  const float* even = half_of(work, transmit, point);
  for (int next = 0; next < count; next += CHANNELS) {
    echo_block block = {even, even + work->half_floats, wave.count};
    for (int i = 0; i < CHANNELS; ++i) {
      const listener* at = &all[sonde_min(next + i, count - 1)];
      const int32_t start = wave.first + (at->span.first >> 1) - job->raw_first;
      const bool is_heard = next + i < count && start >= 0 && start < job->raw_needed;
      block.taps[i] = at->taps;
      block.channels[i] =
          raw + at->element * job->raw_length + (is_heard ? start : job->raw_needed);
      block.pairs = (int32_t)sonde_max(block.pairs, is_heard ? (at->span.count + 1) / 2 : 0);
    }
    int32_t first = 0, left = block.pairs > 0 ? wave.count + block.pairs - 1 : 0;
    for (; left > (VECTORS - 1) * LANE_COUNT; first += MARGIN, left -= MARGIN)
      add_block(&block, stride, first, VECTORS);
    for (; left > LANE_COUNT; first += 2 * LANE_COUNT, left -= 2 * LANE_COUNT)
      add_block(&block, stride, first, 2);
    if (left > 0)
      add_block(&block, stride, first, 1);
  }
}

static size_t receive_rows_bytes(const sender* from) {
  return bins_bytes(LANE_COUNT, from->element_width);
}

static int64_t tap_lanes(const sender* from) { return from->element_width + 4; }

static size_t receive_bytes(const batch* work) {
  const sender* from = &work->from;
  if (from->sources.table)
    return (size_t)(work->elements_in_task * listener_floats(from)) * sizeof(float);
  return receive_rows_bytes(from) +
         (size_t)(work->elements_in_task * tap_lanes(from)) * sizeof(lane);
}

static void receive_by_monopoles(const void* untyped, int64_t task, void* scratch) {
  const batch* work = untyped;
  const sender* from = &work->from;
  lane_bins bins = {.rows = first_row(memset(scratch, 0, receive_bytes(work))),
                    .width = from->element_width};
  lane* const taps = (lane*)((char*)scratch + receive_rows_bytes(from));
  element_response responses[MOST_ELEMENTS_IN_TASK];
  listener all[MOST_ELEMENTS_IN_TASK];
  int count = 0;
  for (int64_t element = task * work->elements_in_task;
       element < sonde_min((task + 1) * work->elements_in_task, from->elements); ++element)
    if (from->sources.element_groups[element].strength != 0.0F) {
      responses[count] = (element_response){.taps = taps + count * tap_lanes(from)};
      all[count++].element = element;
    }
  for (int64_t first = 0; first < work->count; first += LANE_COUNT) {
    lane point[3];
    load_points(&work->points, work->first + first, point);
    for (int i = 0; i < count; ++i) {
      memset(responses[i].taps, 0, (size_t)responses[i].longest * sizeof(lane));
      SONDE_VARIANT(sonde_find_response)(from, all[i].element, point, &bins, &responses[i]);
    }
    for (int64_t transmit = 0; transmit < from->transmits; ++transmit)
      for (int at = 0; at < LANE_COUNT && first + at < work->count; ++at) {
        for (int i = 0; i < count; ++i) {
          all[i].taps = (float*)responses[i].taps + at;
          all[i].span = (wave_span){responses[i].first[at], responses[i].count[at]};
        }
        add_echoes(work, all, count, LANE_COUNT, transmit, first + at);
      }
  }
}

static void receive_by_table(const void* untyped, int64_t task, void* scratch) {
  const batch* work = untyped;
  const sender* from = &work->from;
  const int64_t first = task * work->elements_in_task;
  const int count = (int)sonde_min(work->elements_in_task, from->elements - first);
  listener all[MOST_ELEMENTS_IN_TASK];
  for (int i = 0; i < MOST_ELEMENTS_IN_TASK; ++i)
    all[i] = (listener){.element = first + i};
  memset(scratch, 0, receive_bytes(work));
  for (int64_t at = 0; at < work->count; ++at) {
    const point_list one = points_from(&work->points, work->first + at, 1);
    const float point[3] = {*one.position[0], *one.position[1], *one.position[2]};
    SONDE_VARIANT(sonde_receive_strips)(from, point, scratch, all, count);
    for (int64_t transmit = 0; transmit < from->transmits; ++transmit)
      add_echoes(work, all, count, 1, transmit, at);
    for (int i = 0; i < count; ++i)
      memset(all[i].taps, 0, (size_t)all[i].span.count * sizeof(float));
  }
}

static void finish_channel(const void* untyped, int64_t channel, void* scratch) {
  const batch* work = untyped;
  const echo_job* job = work->job;
  SONDE_VARIANT(sonde_filter_channel)(&job->filter, work->raw + channel * job->raw_length, scratch);
  sonde_field_write(&job->rf, channel * job->filter.outputs, job->filter.outputs, SONDE_FLOAT32,
                    scratch);
}

static sonde_status run_batches(sonde_context* context, batch* work, double from, double span) {
  const int64_t points = work->points.count;
  for (work->first = 0; work->first < points; work->first += work->count) {
    work->count = sonde_min(work->capacity, points - work->first);
    const double start = from + span * (double)work->first / (double)points;
    const double step = 0.5 * span * (double)work->count / (double)points;
    sonde_progress_span(context, start, start + step);
    SONDE_TRY(sonde_parallel_for(
        context, work->from.transmits * sonde_divide_up(work->count, POINTS_IN_TASK),
        SONDE_VARIANT(sonde_wave_maker_bytes)(&work->from), send, work));
    sonde_progress_span(context, start + step, start + 2.0 * step);
    SONDE_TRY(sonde_parallel_for(
        context, sonde_divide_up(work->from.elements, work->elements_in_task), receive_bytes(work),
        work->from.sources.table ? receive_by_table : receive_by_monopoles, work));
  }
  return SONDE_OK;
}

static sonde_status run_tiers(sonde_context* context, batch* work) {
  const echo_job* job = work->job;
  const int64_t channels = job->from.transmits * job->from.elements;
  const double from = context->span_from, span = context->span_to - from;
  memset(work->raw, 0, (size_t)(channels * job->raw_length) * sizeof(float));
  for (int64_t half = 0; half < 2 * job->from.transmits * work->capacity; ++half)
    memset(work->halves + half * work->half_floats, 0, MARGIN * sizeof(float));
  double start = from;
  for (const tier* at = job->tiers; at < job->tiers + job->tier_count; ++at) {
    const double part = span * tier_share(job, at);
    work->from.sources = at->sources;
    work->points = at->points;
    SONDE_TRY(run_batches(context, work, start, part));
    start += part;
  }
  sonde_progress_span(context, from + span, from + span);
  return sonde_parallel_for(context, channels, (size_t)job->filter.outputs * sizeof(float),
                            finish_channel, work);
}

sonde_status SONDE_VARIANT(sonde_sum_echoes)(sonde_context* context, const echo_job* job) {
  const int64_t transmits = job->from.transmits, threads = sonde_context_threads(context);
  int64_t points = 0;
  for (int i = 0; i < job->tier_count; ++i)
    points = sonde_max(points, job->tiers[i].points.count);
  batch work = {
      .job = job, .from = job->from, .half_floats = wave_floats(&job->from) / 2 + 2 * MARGIN};
  const int64_t fitting = BATCH_BYTES / (2 * transmits * work.half_floats * (int64_t)sizeof(float));
  const int64_t wanted = sonde_min(sonde_min(fitting, 128 * threads), points);
  work.capacity = sonde_max(sonde_divide_up(wanted, POINTS_IN_TASK), 1) * POINTS_IN_TASK;
  /* Elements in one task share the waves in the cache. No sum depends on how many they are. */
  work.elements_in_task =
      sonde_min(CHANNELS * sonde_divide_up(job->from.elements, 2 * threads * CHANNELS),
                MOST_ELEMENTS_IN_TASK);
  work.spans = sonde_allocate(context, transmits * work.capacity, sizeof *work.spans);
  work.halves =
      sonde_allocate(context, 2 * transmits * work.capacity * work.half_floats, sizeof(float));
  work.raw =
      sonde_allocate(context, transmits * job->from.elements * job->raw_length, sizeof(float));
  const sonde_status status =
      work.spans && work.halves && work.raw ? run_tiers(context, &work) : SONDE_ERROR_MEMORY;
  sonde_free(work.spans);
  sonde_free(work.halves);
  sonde_free(work.raw);
  return status;
}
