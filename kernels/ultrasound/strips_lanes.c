/* The geometry of LANE_COUNT strips is found at once. From there on the lanes are taps. */
#include "ultrasound/strips_lanes.h"

#include "ultrasound/strip_physics.h"

enum {
  HISTORY = (STRIP_TAPS - 4 + LANE_COUNT - 1) / LANE_COUNT, /* vectors that hold all older quads */
  /* Locating strips is one long chain of roots and loads, so several run side by side. */
  GROUPS = 4
};

/* A lane's taps, and where they go. */
typedef struct strip_targets {
  lane_int first, count; /* among the bins; a count of 0 leaves the lane out */
  lane far_share;
  float* bins;
  int64_t far_plane; /* its distance from the near one, or 0 */
} strip_targets;

/* A row is convolved in registers, since unaligned loads of it would take twice as long. Tap
 * 4 quad + rest is applied in two steps, so that one shift serves all taps with the same `rest`. */
typedef struct row_filter {
  lane across[STRIP_TAPS];
  lane rows[HISTORY + 1]; /* the latest first */
  lane partial[4];        /* of the vector before, for each `rest` */
} row_filter;

LANE_FUNCTION lane filter_vector(row_filter* filter, int taps, lane row) {
  LANE_UNROLL
  for (int i = HISTORY; i > 0; --i)
    filter->rows[i] = filter->rows[i - 1];
  filter->rows[0] = row;
  lane partial[4];
  LANE_UNROLL
  for (int k = 0; k < taps; ++k) {
    const int back = k / 4 * 4, older = back > 0 ? (back - 1) / LANE_COUNT : 0;
    const lane term = filter->across[k] * lane_delayed(filter->rows[older + 1], filter->rows[older],
                                                       back - older * LANE_COUNT);
    partial[k % 4] = k < 4 ? term : partial[k % 4] + term;
  }
  lane sum = partial[0];
  LANE_UNROLL
  for (int rest = 1; rest < 4; ++rest) {
    sum += lane_delayed(filter->partial[rest], partial[rest], rest);
    filter->partial[rest] = partial[rest];
  }
  return sum;
}

LANE_FUNCTION void convolve_rows(const sender* from, const strip_table* table,
                                 strip_response* found, int taps, const strip_targets* targets) {
  sum_across_strips(&from->medium, table, taps, found);
  const int64_t right = table->stride, down = right * table->sags, far_plane = targets->far_plane;
  const lane_int starts = found->row * table->stride + lane_to_int(found->row_first);
  const float* const values = table->values;
  for (int at = 0; at < LANE_COUNT; ++at) {
    const float* row = values + starts[at];
    float* sums = targets->bins + targets->first[at];
    const float* const end = sums + targets->count[at];
    row_filter filter = {{{0}}};
    LANE_UNROLL
    for (int k = 0; k < taps; ++k)
      filter.across[k] = lane_splat(found->across[k][at]);
    const float weights[4] = {found->row_weights[0][at], found->row_weights[1][at],
                              found->row_weights[2][at], found->row_weights[3][at]};
    for (; sums < end; sums += LANE_COUNT, row += LANE_COUNT) {
      lane sum = filter_vector(
          &filter, taps,
          (weights[0] * lane_load(row) + weights[1] * lane_load(row + right)) +
              (weights[2] * lane_load(row + down) + weights[3] * lane_load(row + down + right)));
      if (far_plane != 0) {
        const lane far = sum * targets->far_share[at];
        lane_store(sums + far_plane, lane_load(sums + far_plane) + far);
        sum -= far;
      }
      lane_store(sums, lane_load(sums) + sum);
    }
  }
}

static void add_strips(const sender* from, const strip_table* table, strip_response* found,
                       const strip_targets* targets) {
#define FITS(taps) lane_all(lane_less_equal(found->across_count, lane_splat(taps)))
  if (FITS(7))
    convolve_rows(from, table, found, 7, targets);
  else if (FITS(9))
    convolve_rows(from, table, found, 9, targets);
  else if (FITS(11))
    convolve_rows(from, table, found, 11, targets);
  else if (FITS(13))
    convolve_rows(from, table, found, 13, targets);
  else
    convolve_rows(from, table, found, STRIP_TAPS - 1, targets);
#undef FITS
}

LANE_FUNCTION lane first_lanes(lane values, int64_t count) {
  return lane_select(lane_less(lane_index(), lane_splat((float)count)), values, lane_splat(0.0F));
}

void SONDE_VARIANT(sonde_fire_strips)(const sender* from, int64_t transmit, float* fired) {
  const strip_table* table = from->sources.strips;
  const firing* firings = from->firings + transmit * from->elements;
  float *delay = fired, *weight = fired + table->column_length;
  for (int64_t element = 0; element < from->elements; ++element)
    for (int strip = 0; strip < table->strips_in_element; ++strip)
      *delay++ = firings[element].delay, *weight++ = firings[element].weight;
}

wave_span SONDE_VARIANT(sonde_bin_strips)(const sender* from, const emitter_group* group,
                                          const float* fired, const float point[3], int32_t origin,
                                          const path_range* paths, float* plane) {
  const strip_table* table = from->sources.strips;
  const int64_t end = (int64_t)group->end * table->strips_in_element;
  const lane zero = lane_splat(0.0F), width = lane_splat((float)from->width);
  lane least = width, greatest = zero;
  const int32_t copy = (int32_t)strip_floats(from->width);
  const lane_int copies = (lane_to_int(lane_index()) & (PLANE_COPIES - 1)) * copy;
  strip_targets targets = {.bins = plane, .far_plane = from->tilted ? PLANE_COPIES * copy : 0};
  for (int64_t strip = (int64_t)group->first * table->strips_in_element; strip < end;) {
    strip_response found[GROUPS];
    const int64_t groups = sonde_min(GROUPS, sonde_divide_up(end - strip, LANE_COUNT));
    for (int64_t i = 0, at = strip; i < groups; ++i, at += LANE_COUNT)
      locate_strips(&from->medium, table, at, point, lane_load(fired + at),
                    lane_load(fired + table->column_length + at), &found[i]);
    for (strip_response* at = found; at < found + groups; ++at, strip += LANE_COUNT) {
      const lane count = strip_tap_count(at);
      const lane first =
          lane_clamp(at->first_bin + at->row_first - (float)origin, zero, width - count);
      least = lane_select(lane_less(zero, count), lane_min(least, first), least);
      greatest = lane_select(lane_less(zero, count), lane_max(greatest, first + count), greatest);
      targets.first = lane_to_int(first) + copies;
      targets.count = lane_to_int(count);
      targets.far_share =
          far_share(from, paths, at->distance, lane_load(fired + strip) + table->mean_lens);
      add_strips(from, table, at, &targets);
    }
  }
  float first = least[0], last = greatest[0];
  for (int at = 1; at < LANE_COUNT; ++at) {
    first = least[at] < first ? least[at] : first;
    last = greatest[at] > last ? greatest[at] : last;
  }
  return first < last ? (wave_span){(int32_t)first, (int32_t)(last - first)} : (wave_span){0, 1};
}

void SONDE_VARIANT(sonde_receive_strips)(const sender* from, const float point[3], float* taps,
                                         listener* all, int count) {
  const strip_table* table = from->sources.strips;
  const int32_t each = table->strips_in_element, room = (int32_t)listener_floats(from);
  /* An element's taps count from an even bin that lies before those of all of its strips. */
  int32_t origin = 0, least = 0, end = 0, strip = 0;
  listener* own = all;
  for (int64_t first = all->element * each, left = (int64_t)count * each; left > 0;
       first += LANE_COUNT, left -= LANE_COUNT) {
    strip_response found;
    locate_strips(&from->medium, table, first, point, lane_splat(0.0F),
                  first_lanes(lane_splat(table->per_area), left), &found);
    const lane_int starts = lane_to_int(found.first_bin + found.row_first);
    strip_targets targets = {.bins = taps, .count = lane_to_int(strip_tap_count(&found))};
    for (int at = 0; at < LANE_COUNT && at < left; ++at) {
      if (strip == 0)
        origin = (starts[at] - from->element_width) & ~1, least = from->element_width, end = 0;
      const int32_t start = starts[at] - origin, offset = (int32_t)(own - all) * room;
      targets.first[at] = offset + start;
      least = start < least ? start : least;
      end = targets.count[at] > 0 && start + targets.count[at] > end ? start + targets.count[at]
                                                                     : end;
      if (++strip < each)
        continue;
      least &= ~1;
      own->taps = taps + offset + least;
      own++->span = (wave_span){origin + least, end > 0 ? end - least : 0};
      strip = 0;
    }
    add_strips(from, table, &found, &targets);
  }
}
