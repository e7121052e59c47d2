#include "ultrasound/waves_lanes.h"

#include "core/lane_quads.h"
#include "ultrasound/strips_lanes.h"

enum {
  BLOCK_VECTORS = LANE_COUNT == 16 ? 4 : 6, /* outputs of a convolution that stay in registers */
  BLOCK = BLOCK_VECTORS * LANE_COUNT
};
_Static_assert(BLOCK + WAVE_MARGIN <= (int)PULSE_MARGIN, "a block may overhang the pulse");

/* For each lane, the bytes from the start of the rows to a quad. */
typedef union quad_places {
  lane_int all;
  uint32_t each[LANE_COUNT];
} quad_places;

/* Adds lane i of the four shares to its quad. */
LANE_FUNCTION void scatter_shares(quad* rows, const quad_places* places, const lane shares[4]) {
#ifdef LANE_SHUFFLES_QUADS
  lane turned[4];
  lane_transpose_quads(shares, turned);
  LANE_UNROLL
  for (int i = 0; i < 4; ++i) {
#define ADD_QUAD(part, value) *(quad*)((char*)rows + places->each[i + 4 * (part)]) += (value)
#if LANE_BYTES == 64
    ADD_QUAD(0, _mm512_castps512_ps128(turned[i]));
    ADD_QUAD(1, _mm512_extractf32x4_ps(turned[i], 1));
    ADD_QUAD(2, _mm512_extractf32x4_ps(turned[i], 2));
    ADD_QUAD(3, _mm512_extractf32x4_ps(turned[i], 3));
#elif LANE_BYTES == 32
    ADD_QUAD(0, _mm256_castps256_ps128(turned[i]));
    ADD_QUAD(1, _mm256_extractf128_ps(turned[i], 1));
#else
    ADD_QUAD(0, turned[i]);
#endif
#undef ADD_QUAD
  }
#else
  for (int i = 0; i < LANE_COUNT; ++i)
    rows[places->each[i] / sizeof(quad)] +=
        (quad){shares[0][i], shares[1][i], shares[2][i], shares[3][i]};
#endif
}

enum {
  CHUNK = 512 / LANE_COUNT, /* monopoles */
  FEW_MONOPOLES = LANE_COUNT
};

/* A chunk goes through three loops. As one, they are a chain too long for the processor to overlap,
 * and a store whose address comes late holds up all loads after it. */
typedef struct arrivals {
  ray rays[CHUNK];
  float strength[CHUNK], delay[CHUNK];
  quad_places places[CHUNK];
  lane amplitude[CHUNK], fraction[CHUNK], far_share[CHUNK];
} arrivals;

/* `plain` says that there is no loss, and that the sources are points. */
LANE_FUNCTION void place_arrivals(const sender* from, bool plain, arrivals* found, int count,
                                  lane_bins* bins) {
  propagation medium = from->medium;
  if (plain)
    medium.loss = 0.0F, medium.line_sources = false;
  const arrival_bounds bounds = bins->bounds;
  const int32_t width = bins->width;
  const lane_int row_starts = lane_to_int(lane_index()) * (int32_t)row_quads(width);
  lane least = lane_from_int(bins->least), greatest = lane_from_int(bins->greatest);
  for (int i = 0; i < count; ++i) {
    lane distance;
    found->amplitude[i] = arrival_amplitude(&medium, found->rays[i], found->strength[i], &distance);
    const lane bin =
        arrival_bin(&medium, &bounds, width, distance, found->delay[i], &found->fraction[i]);
    found->places[i].all = (lane_to_int(bin) + row_starts) * (int32_t)sizeof(quad);
    least = lane_min(least, bin);
    greatest = lane_max(greatest, bin);
    if (!plain && bins->tilted)
      found->far_share[i] = far_share(from, &bins->paths, distance, lane_splat(found->delay[i]));
  }
  bins->least = lane_to_int(least);
  bins->greatest = lane_to_int(greatest);
}

LANE_FUNCTION void scatter_arrivals(const arrivals* found, int count, bool tilted,
                                    const lane_bins* bins) {
  quad *const rows = bins->rows, *const far_rows = rows + LANE_COUNT * row_quads(bins->width);
  for (int i = 0; i < count; ++i) {
    lane shares[4], amplitude = found->amplitude[i];
    if (tilted) {
      const lane far = amplitude * found->far_share[i];
      spline_shares(far, found->fraction[i], shares);
      scatter_shares(far_rows, &found->places[i], shares);
      amplitude -= far;
    }
    spline_shares(amplitude, found->fraction[i], shares);
    scatter_shares(rows, &found->places[i], shares);
  }
}

static void bin_chunk(const sender* from, arrivals* found, int count, lane_bins* bins) {
  if (from->medium.loss == 0.0F && !from->medium.line_sources)
    place_arrivals(from, true, found, count, bins);
  else
    place_arrivals(from, false, found, count, bins);
  if (bins->tilted)
    scatter_arrivals(found, count, true, bins);
  else
    scatter_arrivals(found, count, false, bins);
}

/* Sums the elements from `first` to `last`, whose firings start at `fired`. */
static void bin_run(const sender* from, const monopole* monopoles, int64_t first, int64_t last,
                    const firing* fired, const lane point[3], lane_bins* bins) {
  const propagation medium = from->medium;
  const lane at[3] = {point[0], point[1], point[2]};
  bins->first = lane_to_int(bins->bounds.first_bin);
  bins->least = lane_int_splat(bins->width - 4);
  bins->greatest = lane_int_splat(0);
  arrivals found;
  int64_t count = 0;
  for (int64_t element = first; element <= last; ++element, ++fired) {
    const firing own = *fired;
    const emitter_group* group = &from->sources.element_groups[element];
    const monopole* source = monopoles + group->first;
    const monopole* const end = own.weight != 0.0F ? monopoles + group->end : source;
    while (source < end) {
      for (const int64_t stop = sonde_min(CHUNK, count + (end - source)); count < stop;
           ++count, ++source) {
        found.rays[count] = ray_to(&medium, source, at);
        found.strength[count] = source->area * own.weight;
        found.delay[count] = source->delay + own.delay;
      }
      if (count == CHUNK)
        bin_chunk(from, &found, CHUNK, bins);
      count %= CHUNK;
    }
  }
  bin_chunk(from, &found, (int)count, bins);
}

/* Moves a row's quads into every `stride`th of `taps`, followed by one zero, and gives the bins
 * that those stand for. */
LANE_FUNCTION wave_span take_bins(const lane_bins* bins, int row, float* taps, int64_t stride) {
  const int at = row % LANE_COUNT;
  const int32_t least = bins->least[at], count = bins->greatest[at] - least + 1;
  quad* quads = bins->rows + row * row_quads(bins->width) + least;
  /* The three quads before and after those in use are zero. */
  const float* restrict shares = (const float*)quads;
  float* restrict sums = taps;
  for (int64_t i = 0; i <= count + 2; ++i)
    sums[i * stride] = shares[4 * i - 9] + shares[4 * i - 6] + shares[4 * i - 3] + shares[4 * i];
  sums[(count + 3) * stride] = 0.0F;
  memset(quads, 0, (size_t)count * sizeof *quads);
  return (wave_span){bins->first[at] + least, count + 3};
}

/* A few arrivals are not scattered: each tap picks out those that reach it, on all lanes at once.
 */
static void pick_arrivals(propagation medium, const monopole* monopoles, const emitter_group* group,
                          const lane point[3], const lane_bins* bins, element_response* response) {
  const int count = group->end - group->first;
  const float weight = 1.0F / group->strength;
  lane places[FEW_MONOPOLES], shares[FEW_MONOPOLES][4];
  lane least = lane_splat((float)bins->width), greatest = lane_splat(0.0F);
  for (int i = 0; i < count; ++i) {
    const monopole* source = monopoles + group->first + i;
    lane distance, fraction;
    const lane amplitude = arrival_amplitude(&medium, ray_to(&medium, source, point),
                                             source->area * weight, &distance);
    places[i] =
        arrival_bin(&medium, &bins->bounds, bins->width, distance, source->delay, &fraction);
    spline_shares(amplitude, fraction, shares[i]);
    least = lane_min(least, places[i]);
    greatest = lane_max(greatest, places[i]);
  }
  response->first = lane_to_int(bins->bounds.first_bin + least) & ~1;
  lane place = lane_from_int(response->first) - bins->bounds.first_bin;
  response->count = lane_to_int(greatest - place) + 4;
  lane open[4] = {{0}};
  int32_t tap = 0;
  for (; lane_any(lane_less_equal(place, greatest)); place += 1.0F) {
    LANE_KEEP_LOOP
    for (int i = 0; i < count; ++i) {
      const lane here =
          lane_select(lane_equal(places[i], place), lane_splat(1.0F), lane_splat(0.0F));
      LANE_UNROLL
      for (int k = 0; k < 4; ++k)
        open[k] += here * shares[i][k];
    }
    response->taps[tap++] = open[0];
    open[0] = open[1], open[1] = open[2], open[2] = open[3], open[3] = lane_splat(0.0F);
  }
  LANE_UNROLL
  for (int k = 0; k < 3; ++k)
    response->taps[tap + k] = open[k];
  response->longest = tap + 3;
}

void SONDE_VARIANT(sonde_find_response)(const sender* from, int64_t element, const lane point[3],
                                        lane_bins* bins, element_response* response) {
  const monopole* monopoles = from->sources.receivers;
  const emitter_group* group = &from->sources.element_groups[element];
  bins->bounds = bound_arrivals(&from->medium, group, point);
  if (group->end - group->first <= FEW_MONOPOLES) {
    pick_arrivals(from->medium, monopoles, group, point, bins, response);
    return;
  }
  bin_run(from, monopoles, element, element, &(firing){0.0F, 1.0F / group->strength}, point, bins);
  const lane_int lead = (bins->first + bins->least) & 1;
  response->first = bins->first + bins->least - lead;
  response->count = bins->greatest - bins->least + lead + 4;
  response->longest = 0;
  for (int at = 0; at < LANE_COUNT; ++at) {
    take_bins(bins, at, (float*)(response->taps + lead[at]) + at, LANE_COUNT);
    response->longest = (int32_t)sonde_max(response->longest, response->count[at]);
  }
}

void SONDE_VARIANT(sonde_bin_transmit)(wave_maker* maker, int64_t transmit, const lane point[3]) {
  const sender* from = maker->from;
  const emitter_group* group = &from->groups[transmit];
  lane_bins* bins = &maker->bins;
  bins->bounds = bound_arrivals(&from->medium, group, point);
  bins->paths = bound_paths(from, group, &bins->bounds);
  maker->group = group;
  memcpy(maker->point, point, sizeof maker->point);
  if (from->sources.table)
    SONDE_VARIANT(sonde_fire_strips)(from, transmit, maker->fired);
  else
    bin_run(from, from->sources.senders, group->first, group->end - 1,
            from->firings + transmit * from->elements + group->first, point, bins);
}

/* Writes or adds whole blocks, which hold WAVE_MARGIN zeros after the wave at least. A load of the
 * pulse straddles two cache lines, so each serves a whole block; the taps have BLOCK zeros around
 * them for that. Two sets of sums keep the multipliers busy. */
static void convolve(float* taps, int32_t count, const float* pulse, int32_t pulse_taps, bool add,
                     float* wave) {
  memset(taps + count, 0, BLOCK * sizeof *taps);
  for (int32_t first = 0; first < count + pulse_taps + WAVE_MARGIN + LANE_COUNT; first += BLOCK) {
    lane sums[2][BLOCK_VECTORS];
    LANE_UNROLL
    for (int v = 0; v < BLOCK_VECTORS; ++v) {
      sums[0][v] = add ? lane_load(wave + first + v * LANE_COUNT) : lane_splat(0.0F);
      sums[1][v] = lane_splat(0.0F);
    }
    const int64_t end = sonde_min(count, first + LANE_COUNT);
    for (int64_t i = sonde_max(first - pulse_taps + 1, LANE_COUNT - BLOCK); i < end; i += 2) {
      LANE_UNROLL
      for (int set = 0; set < 2; ++set) {
        const lane shifted = lane_load(pulse + (first - i - set));
        LANE_UNROLL
        for (int v = 0; v < BLOCK_VECTORS; ++v)
          sums[set][v] += taps[i + set + v * LANE_COUNT] * shifted;
      }
    }
    LANE_UNROLL
    for (int v = 0; v < BLOCK_VECTORS; ++v)
      lane_store(wave + first + v * LANE_COUNT, sums[0][v] + sums[1][v]);
  }
}

static const float* blend_pulse(const wave_maker* maker, float path) {
  const pulse_table* table = &maker->from->pulse;
  float beyond;
  const float* near = pulse_after(table, path, &beyond);
  for (int32_t k = 0; k < table->taps; k += LANE_COUNT)
    lane_store(maker->blend + k, lane_mix(lane_load(near + k), lane_load(near + table->stride + k),
                                          lane_splat(beyond)));
  return maker->blend;
}

/* Moves a plane of a lane's bins into `taps`. The near plane is taken first. */
static wave_span take_plane(wave_maker* maker, int at, int plane, wave_span near, float* taps) {
  const sender* from = maker->from;
  if (!from->sources.table)
    return take_bins(&maker->bins, plane * LANE_COUNT + at, taps, 1);
  const int32_t origin = (int32_t)maker->bins.bounds.first_bin[at] - STRIP_MARGIN;
  wave_span span = {near.first - origin, near.count};
  if (plane == 0) {
    const path_range* all = &maker->bins.paths;
    const path_range paths = {lane_splat(all->least[at]), lane_splat(all->greatest[at]),
                              lane_splat(all->inverse_length[at])};
    const float point[3] = {maker->point[0][at], maker->point[1][at], maker->point[2][at]};
    span = SONDE_VARIANT(sonde_bin_strips)(from, maker->group, maker->fired, point, origin, &paths,
                                           maker->planes);
  }
  const int64_t copy = strip_floats(from->width);
  float* bins = maker->planes + plane * PLANE_COPIES * copy + span.first;
  for (int32_t i = 0; i < span.count; i += LANE_COUNT) {
    lane sum = lane_splat(0.0F);
    LANE_UNROLL
    for (int k = 0; k < PLANE_COPIES; ++k) {
      sum += lane_load(bins + k * copy + i);
      lane_store(bins + k * copy + i, lane_splat(0.0F));
    }
    lane_store(taps + i, sum);
  }
  return (wave_span){origin + span.first, span.count};
}

wave_span SONDE_VARIANT(sonde_make_wave)(wave_maker* maker, int at) {
  const pulse_table* table = &maker->from->pulse;
  const wave_span span =
      take_plane(maker, at, 0, (wave_span){0}, table->values ? maker->taps : maker->wave);
  if (!table->values) {
    memset(maker->wave + span.count, 0, (WAVE_MARGIN + LANE_COUNT) * sizeof(float));
    return span;
  }
  const bool tilted = maker->from->tilted;
  convolve(maker->taps, span.count,
           tilted ? blend_pulse(maker, maker->bins.paths.least[at]) : table->values + PULSE_MARGIN,
           table->taps, false, maker->wave);
  if (tilted) {
    take_plane(maker, at, 1, span, maker->taps);
    convolve(maker->taps, span.count, blend_pulse(maker, maker->bins.paths.greatest[at]),
             table->taps, true, maker->wave);
  }
  return (wave_span){span.first - table->centre, span.count + table->taps - 1};
}

/* A table's planes, which its firings follow. */
static int64_t plane_floats(const sender* from) {
  return (from->tilted ? 2 : 1) * PLANE_COPIES * strip_floats(from->width);
}

static size_t rows_bytes(const sender* from) {
  if (from->sources.table)
    return (size_t)(plane_floats(from) + 2 * strip_floats(from->sources.strips->column_length)) *
           sizeof(float);
  return bins_bytes((from->tilted ? 2 : 1) * LANE_COUNT, from->width);
}

size_t SONDE_VARIANT(sonde_wave_maker_bytes)(const sender* from) {
  return rows_bytes(from) + (size_t)(3 * wave_floats(from) + 2 * PULSE_MARGIN + 16) * sizeof(float);
}

wave_maker SONDE_VARIANT(sonde_wave_maker)(const sender* from, void* scratch) {
  memset(scratch, 0, SONDE_VARIANT(sonde_wave_maker_bytes)(from));
  float* wave = (float*)((char*)scratch + rows_bytes(from)) + 16;
  float* taps = wave + wave_floats(from) + PULSE_MARGIN;
  return (wave_maker){
      .from = from,
      .bins = {.rows = first_row(scratch), .width = from->width, .tilted = from->tilted},
      .planes = scratch,
      .fired = from->sources.table ? (float*)scratch + plane_floats(from) : NULL,
      .wave = wave,
      .taps = taps,
      .blend = taps + wave_floats(from) + PULSE_MARGIN};
}

void SONDE_VARIANT(sonde_filter_channel)(const channel_filter* filter, const float* input,
                                         float* output) {
  for (int64_t n = 0; n < filter->outputs; ++n) {
    const float *weights = filter->weights + n * filter->taps, *samples = input + filter->start[n];
    lane sum = lane_splat(0.0F);
    for (int64_t k = 0; k < filter->taps; k += LANE_COUNT)
      sum += lane_load(weights + k) * lane_load(samples + k);
    output[n] = lane_sum(sum);
  }
}
