#include "filters/tracking/overlays.h"

#include <stdlib.h>

enum {
  /* In levels. */
  STILL = 2,   /* what rounding and a video's noise leave of no change */
  RIPPLE = 10, /* what JPEG adds beside an edge */
  COLOURED = 12,
  LEAST_STROKE = 40,
  /* In pixels. */
  STROKE_RADIUS =
      3, /* a square of this radius fits in no letter's stroke, and in no speckle's null */
  SOLID_RADIUS = 5,
  RIPPLE_REACH = 8,
  MARGIN = 2 /* for smoothed edges */
};

typedef struct canvas {
  sonde_job* job;
  int width, height;
  int64_t count;
  uint8_t* spare;
} canvas;

static uint8_t* new_plane(const canvas* sheet) { return NEW(sheet->job, uint8_t, sheet->count); }

static void take_larger(uint8_t* restrict to, const uint8_t* restrict from, int64_t count) {
  enum {
    RUN = 16 /* a fixed count is vectorised */
  };
  int64_t i = 0;
  for (; i + RUN <= count; i += RUN)
    for (int k = 0; k < RUN; ++k)
      to[i + k] = from[i + k] > to[i + k] ? from[i + k] : to[i + k];
  for (; i < count; ++i)
    to[i] = from[i] > to[i] ? from[i] : to[i];
}

/* Each pixel becomes the largest in the square round it. */
static void dilate(const canvas* sheet, uint8_t* plane, int radius) {
  const int64_t width = sheet->width;
  memcpy(sheet->spare, plane, (size_t)sheet->count);
  for (int64_t row = 0; row < sheet->count; row += width)
    for (int k = 1; k <= radius; ++k) {
      take_larger(sheet->spare + row, plane + row + sonde_min(k, width), width - k);
      take_larger(sheet->spare + row + sonde_min(k, width), plane + row, width - k);
    }
  memcpy(plane, sheet->spare, (size_t)sheet->count);
  for (int k = 1; k <= radius && k < sheet->height; ++k) {
    take_larger(plane, sheet->spare + k * width, sheet->count - k * width);
    take_larger(plane + k * width, sheet->spare, sheet->count - k * width);
  }
}

static void invert(const canvas* sheet, uint8_t* plane) {
  for (int64_t i = 0, count = sheet->count; i < count; ++i)
    plane[i] = (uint8_t)~plane[i];
}

static void erode(const canvas* sheet, uint8_t* plane, int radius) {
  invert(sheet, plane);
  dilate(sheet, plane, radius);
  invert(sheet, plane);
}

/* The lower and the higher of both frames' levels. */
typedef struct level_range {
  uint8_t *low, *high;
} level_range;

static uint8_t* copy_of(const canvas* sheet, const uint8_t* plane) {
  return job_copy(sheet->job, plane, sheet->count, 1);
}

/* ---- The surround ---- */

/* Marks the pixels of one island, from `start` on, in `taken`, and lists them. Gives their count.
 */
static int64_t flood(const canvas* sheet, int64_t start, uint8_t* taken, int64_t* list) {
  int64_t count = 0;
  taken[list[count++] = start] = 1;
  for (int64_t next = 0; next < count; ++next) {
    const int64_t at = list[next], x = at % sheet->width;
    const int64_t sides[] = {x > 0 ? at - 1 : at, x + 1 < sheet->width ? at + 1 : at,
                             at - sheet->width, at + sheet->width};
    for (int k = 0; k < 4; ++k)
      if (sides[k] >= 0 && sides[k] < sheet->count && !taken[sides[k]])
        taken[list[count++] = sides[k]] = 1;
  }
  return count;
}

/* Tissue is an island with a solid part. Beside the largest, one that does not change is a panel or
 * a bar, unless it is nearly as large. */
static void hide_islands(const canvas* sheet, level_range levels, const uint8_t* solid,
                         uint8_t* hidden) {
  uint8_t* taken = copy_of(sheet, hidden);
  int64_t* pixels = job_allocate(sheet->job, sheet->count, sizeof *pixels);
  typedef struct island {
    int64_t first, count, solid, changed;
  } island;
  LIST(island) islands = {0};
  int64_t listed = 0, largest = 0;
  for (int64_t start = 0; start < sheet->count; ++start) {
    if (taken[start])
      continue;
    island one = {listed, flood(sheet, start, taken, pixels + listed)};
    for (; listed < one.first + one.count; ++listed) {
      one.solid += solid[pixels[listed]] != 0;
      one.changed += levels.high[pixels[listed]] - levels.low[pixels[listed]] > STILL;
    }
    largest = sonde_max(largest, one.solid);
    APPEND(sheet->job, islands, one);
  }
  for (int64_t k = 0; k < islands.count; ++k) {
    const island one = islands.at[k];
    if (one.solid == 0 || (2 * one.solid < largest && 10 * one.changed < one.count))
      for (int64_t i = one.first; i < one.first + one.count; ++i)
        hidden[pixels[i]] = 1;
  }
}

/* Where most of the tissue changes, a patch that is the same to the bit was drawn. */
static void hide_frozen(const canvas* sheet, level_range levels, uint8_t* hidden) {
  uint8_t* frozen = new_plane(sheet);
  for (int64_t i = 0; i < sheet->count; ++i)
    frozen[i] = levels.low[i] == levels.high[i];
  erode(sheet, frozen, STROKE_RADIUS);
  dilate(sheet, frozen, STROKE_RADIUS);
  int64_t shown = 0, still = 0;
  for (int64_t i = 0; i < sheet->count; ++i) {
    shown += !hidden[i];
    still += !hidden[i] && frozen[i];
  }
  if (3 * still < shown)
    take_larger(hidden, frozen, sheet->count);
}

/* A surround is mostly broad, or else frames the picture. Flat patches that are neither belong to a
 * pattern. */
static bool is_surround(const canvas* sheet, const uint8_t* flat) {
  uint8_t* cores = copy_of(sheet, flat);
  erode(sheet, cores, RIPPLE_REACH);
  int64_t all = 0, broad = 0, on_border = 0;
  for (int64_t i = 0; i < sheet->count; ++i) {
    all += flat[i];
    broad += cores[i];
  }
  for (int64_t x = 0; x < sheet->width; ++x)
    on_border += flat[x] + flat[sheet->count - 1 - x];
  for (int64_t row = 0; row < sheet->count; row += sheet->width)
    on_border += flat[row] + flat[row + sheet->width - 1];
  return 4 * broad > all || on_border > 3 * (sheet->width + sheet->height) / 2;
}

/* False for particles and painted speckle, whose plain patches are part of the picture. */
static bool hide_surround(const canvas* sheet, level_range levels, uint8_t* hidden) {
  uint8_t *flat = copy_of(sheet, levels.high), *lowest = copy_of(sheet, levels.low);
  dilate(sheet, flat, STROKE_RADIUS);
  erode(sheet, lowest, STROKE_RADIUS);
  int64_t counts[256] = {0}, solids = 0;
  for (int64_t i = 0; i < sheet->count; ++i) {
    flat[i] = flat[i] - lowest[i] <= STILL;
    counts[levels.low[i]] += flat[i];
  }
  int ground = 0;
  for (int level = 1; level < 256; ++level)
    ground = counts[level] > counts[ground] ? level : ground;
  if (counts[ground] == 0)
    return true;
  dilate(sheet, flat, STROKE_RADIUS);
  uint8_t* solid = lowest;
  for (int64_t i = 0; i < sheet->count; ++i)
    solid[i] = !flat[i] && abs(levels.low[i] - ground) > STILL;
  erode(sheet, solid, SOLID_RADIUS);
  for (int64_t i = 0; i < sheet->count; ++i)
    solids += solid[i];
  if (100 * solids < sheet->count)
    return false;
  if (!is_surround(sheet, flat))
    return 100 * counts[ground] < sheet->count;
  take_larger(hidden, flat, sheet->count);
  if (20 * counts[ground] > sheet->count)
    hide_frozen(sheet, levels, hidden);
  uint8_t* near = copy_of(sheet, hidden);
  dilate(sheet, near, RIPPLE_REACH);
  for (int64_t i = 0; i < sheet->count; ++i)
    hidden[i] |= near[i] && levels.high[i] <= ground + RIPPLE && levels.low[i] >= ground - RIPPLE;
  hide_islands(sheet, levels, solid, hidden);
  return true;
}

/* ---- What lies over the tissue ---- */

/* Overlays are sparse. Marks that cover much of the picture are its own pattern, as a specimen's
 * painted speckle is. */
static void hide_if_sparse(const canvas* sheet, const uint8_t* marks, uint8_t* hidden) {
  int64_t shown = 0, marked = 0;
  for (int64_t i = 0; i < sheet->count; ++i) {
    shown += !hidden[i];
    marked += !hidden[i] && marks[i];
  }
  if (6 * marked < shown)
    take_larger(hidden, marks, sheet->count);
}

/* The least level that so great a share of the counted ones does not exceed. */
static int level_at_share(const int64_t counts[256], double share) {
  int64_t total = 0;
  for (int level = 0; level < 256; ++level)
    total += counts[level];
  int level = 0;
  for (int64_t below = counts[0]; (double)below < share * (double)total; below += counts[level])
    ++level;
  return level;
}

/* Strokes are thin and sharp, and stand out far more than the speckle does. They do not change; or
 * if compression has made them, they are brighter than all that changes more. */
static void hide_strokes(const canvas* sheet, level_range levels, uint8_t* hidden) {
  uint8_t *ground = copy_of(sheet, levels.low), *beside = copy_of(sheet, levels.low),
          *strokes = new_plane(sheet);
  erode(sheet, ground, STROKE_RADIUS);
  dilate(sheet, ground, STROKE_RADIUS);
  erode(sheet, beside, 1);
  int64_t heights[256] = {0}, shown[256] = {0}, changing[256] = {0};
  for (int64_t i = 0; i < sheet->count; ++i)
    if (!hidden[i]) {
      ++heights[levels.low[i] - ground[i]];
      ++shown[levels.low[i]];
      changing[levels.low[i]] += levels.high[i] - levels.low[i] > RIPPLE;
    }
  const int least = (int)sonde_max(LEAST_STROKE, 2 * level_at_share(heights, 0.9));
  const int brightest =
      (int)sonde_max(level_at_share(changing, 0.999), level_at_share(shown, 0.95));
  for (int64_t i = 0; i < sheet->count; ++i) {
    const int level = levels.low[i], height = level - ground[i], change = levels.high[i] - level;
    strokes[i] = 4 * (level - beside[i]) > 3 * height &&
                 ((height > least && change == 0) ||
                  (height > LEAST_STROKE && level > brightest + RIPPLE && change <= RIPPLE));
  }
  dilate(sheet, strokes, 1);
  hide_if_sparse(sheet, strokes, hidden);
}

/* How many of the eight pixels round `at` are as it is, in both planes. */
static int count_alike(const uint8_t* a, const uint8_t* b, int64_t at, int64_t width) {
  int count = -1;
  for (int64_t row = at - width; row <= at + width; row += width)
    for (int64_t i = row - 1; i <= row + 1; ++i)
      count += a[i] == a[at] && b[i] == b[at];
  return count;
}

/* A line of any brightness is a chain of pixels with one level in both frames, and a sharp edge.
 * Black is left out, and any level that fills much of the picture: texture is clipped to those. */
static void hide_lines(const canvas* sheet, level_range levels, uint8_t* hidden) {
  const int64_t width = sheet->width, end = sheet->count - width - 1;
  uint8_t *darkest = copy_of(sheet, levels.high), *brightest = copy_of(sheet, levels.low),
          *links = new_plane(sheet), *lines = new_plane(sheet);
  erode(sheet, darkest, 1);
  dilate(sheet, brightest, 1);
  int64_t counts[256] = {0};
  for (int64_t i = 0; i < sheet->count; ++i)
    ++counts[levels.low[i]];
  for (int64_t i = width + 1; i < end; ++i)
    links[i] = levels.low[i] == levels.high[i] && levels.low[i] > RIPPLE &&
               25 * counts[levels.low[i]] < sheet->count &&
               brightest[i] - darkest[i] > LEAST_STROKE / 2 &&
               count_alike(levels.low, levels.high, i, width) >= 2;
  for (int64_t i = width + 1; i < end; ++i)
    lines[i] = links[i] && count_alike(links, levels.low, i, width) >= 2;
  /* By chance three pixels in a corner may be alike, but a line runs through. */
  for (int64_t i = width + 1; i < end; ++i)
    links[i] =
        lines[i] && ((lines[i - 1] && lines[i + 1]) || (lines[i - width] && lines[i + width]) ||
                     (lines[i - width - 1] && lines[i + width + 1]) ||
                     (lines[i - width + 1] && lines[i + width - 1]));
  dilate(sheet, links, MARGIN);
  hide_if_sparse(sheet, links, hidden);
}

static int distance_from(int value, int a, int b, int c) {
  return (int)sonde_max(
      sonde_max(value - sonde_max(sonde_max(a, b), c), sonde_min(sonde_min(a, b), c) - value), 0);
}

/* A tinted map's colour changes smoothly with the level, and is followed up from the dark. Videos
 * blur their colours, so a pixel may have that of any level round it. In a picture whose colours
 * follow no map, none is an overlay. */
static void hide_colour(const canvas* sheet, const uint8_t* luma, uint8_t* const chroma[2],
                        uint8_t* hidden) {
  enum {
    BINS = 64,
    BIN_LEVELS = 256 / BINS,
    STRIDE = 7
  };
  int64_t ends[BINS + 1] = {0}, strays = 0, lit = 0;
  int64_t* sorted = job_allocate(sheet->job, sheet->count / STRIDE + 1, sizeof *sorted);
  for (int64_t i = 0; i < sheet->count; i += STRIDE)
    ++ends[luma[i] / BIN_LEVELS + 1];
  for (int bin = 1; bin <= BINS; ++bin)
    ends[bin] += ends[bin - 1];
  for (int64_t i = 0; i < sheet->count; i += STRIDE)
    sorted[ends[luma[i] / BIN_LEVELS]++] = i;
  int tints[BINS][2], tint[2] = {128, 128};
  for (int bin = 0; bin < BINS; ++bin) {
    int64_t sums[2] = {0}, count = 0;
    const int64_t first = bin > 0 ? ends[bin - 1] : 0;
    for (const int64_t* at = sorted + first; at < sorted + ends[bin]; ++at)
      if (abs(chroma[0][*at] - tint[0]) + abs(chroma[1][*at] - tint[1]) <= COLOURED) {
        sums[0] += chroma[0][*at];
        sums[1] += chroma[1][*at];
        ++count;
      }
    for (int k = 0; k < 2; ++k)
      tints[bin][k] = tint[k] = count > 0 ? (int)((sums[k] + count / 2) / count) : tint[k];
    lit += bin * BIN_LEVELS > RIPPLE ? ends[bin] - first : 0;
    strays += bin * BIN_LEVELS > RIPPLE ? ends[bin] - first - count : 0;
  }
  if (4 * strays > 3 * lit)
    return;
  uint8_t *darkest = copy_of(sheet, luma), *brightest = copy_of(sheet, luma);
  erode(sheet, darkest, MARGIN);
  dilate(sheet, brightest, MARGIN);
  for (int64_t i = 0; i < sheet->count; ++i) {
    const int *own = tints[luma[i] / BIN_LEVELS], *low = tints[darkest[i] / BIN_LEVELS],
              *high = tints[brightest[i] / BIN_LEVELS];
    if (abs(chroma[0][i] - own[0]) + abs(chroma[1][i] - own[1]) > COLOURED)
      hidden[i] |= distance_from(chroma[0][i], own[0], low[0], high[0]) +
                       distance_from(chroma[1][i], own[1], low[1], high[1]) >
                   COLOURED;
  }
}

uint8_t* find_overlays(sonde_job* job, const picture_pair* pair) {
  canvas sheet = {job, pair->width, pair->height, (int64_t)pair->width * pair->height};
  sheet.spare = new_plane(&sheet);
  const level_range levels = {new_plane(&sheet), copy_of(&sheet, pair->luma[0])};
  take_larger(levels.high, pair->luma[1], sheet.count);
  for (int64_t i = 0; i < sheet.count; ++i)
    levels.low[i] = (uint8_t)(pair->luma[0][i] + pair->luma[1][i] - levels.high[i]);
  uint8_t* hidden = new_plane(&sheet);
  if (!hide_surround(&sheet, levels, hidden))
    return hidden;
  hide_strokes(&sheet, levels, hidden);
  hide_lines(&sheet, levels, hidden);
  for (int frame = 0; frame < 2; ++frame)
    if (pair->chroma[frame][0])
      hide_colour(&sheet, pair->luma[frame], pair->chroma[frame], hidden);
  dilate(&sheet, hidden, MARGIN);
  return hidden;
}
