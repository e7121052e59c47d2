#include "tracking/strain/carrier.h"

#include "core/parallel.h"
#include "tracking/strain/speckle_survey.h"

#include <math.h>

enum {
  CHECKED_BLOCKS = 192,
  MEASURED_BLOCKS = 1024,
  LINES = 9,
  MOST_SAMPLES = 48,
  TAPS = 16,
  PLAY = 6, /* samples by which a patch's ends may move from its block's shift */
  WINDOW = MOST_SAMPLES + TAPS + 2 * PLAY + 1
};

static const double two_pi = 2.0 * SONDE_PI;

typedef struct phasor {
  double re, im;
} phasor;

/* One block's shift by the magnitude of its correlation, the phase there, and how that phase
 * changes with the shift, in radians for each sample. NaN as the shift if it has none. */
typedef struct sighting {
  double shift, phase, slope;
} sighting;

typedef struct sightings {
  const sonde_matching_frames* frames;
  const sonde_matching_result* result;
  sonde_block_grid grid;
  speckle_survey speckle;
  sighting* at;
  int count;
} sightings;

/* The sum of conj(a) b. */
static phasor inner(const phasor* a, const phasor* b, int count) {
  phasor sum = {0};
  for (int i = 0; i < count; ++i) {
    sum.re += a[i].re * b[i].re + a[i].im * b[i].im;
    sum.im += a[i].re * b[i].im - a[i].im * b[i].re;
  }
  return sum;
}

/* For the samples from 1 - taps / 2 on. */
static void sinc_weights(double fraction, int taps, double* weights) {
  double total = 0.0;
  for (int k = 0, sample = 1 - taps / 2; k < taps; ++k, ++sample) {
    const double t = fraction - sample + 1e-9, window = 1.0 - 4.0 * t * t / (taps * taps);
    total += weights[k] = (k % 2 ? -window : window) * window / t;
  }
  for (int k = 0; k < taps; ++k)
    weights[k] /= total;
}

/* Adds `weight` times a run of a line. The edge lines repeat, and beyond a line's ends are zeros.
 */
static void add_run(const sonde_matching_frames* frames, int frame, int64_t sample, int64_t line,
                    int count, double weight, phasor* sums) {
  const int64_t* size = frames->first.size;
  const int64_t first = sonde_max(sample, 0), end = sonde_min(sample + count, size[0]);
  const int64_t start = sonde_min(sonde_max(line, 0), size[1] - 1) * size[0] + first;
  if (end <= first)
    return;
  double parts[2][WINDOW];
  sonde_field_read(frame ? &frames->second : &frames->first, start, end - first, SONDE_FLOAT64,
                   parts[0]);
  sonde_field_read(&frames->quadrature[frame], start, end - first, SONDE_FLOAT64, parts[1]);
  for (int64_t i = 0; i < end - first; ++i) {
    sums[first - sample + i].re += weight * parts[0][i];
    sums[first - sample + i].im += weight * parts[1][i];
  }
}

static phasor turned(phasor value, double angle) {
  const double cosine = cos(angle), sine = sin(angle);
  return (phasor){value.re * cosine - value.im * sine, value.im * cosine + value.re * sine};
}

/* Two patches that are being matched. The later one is read from a window of the later frame. */
typedef struct patches {
  int length;
  double strain, band; /* the baseband's middle, in radians for each sample */
  phasor earlier[LINES * MOST_SAMPLES], window[LINES][WINDOW];
} patches;

/* The later patch, stretched about its middle, which lies where it would from `place` on. */
static void read_later(const patches* pair, double place, phasor* patch) {
  for (int i = 0; i < pair->length; ++i) {
    const double at = place + i + pair->strain * (i - 0.5 * (pair->length - 1));
    const int first = (int)floor(at) + 1 - TAPS / 2;
    double weights[TAPS];
    sinc_weights(at - floor(at), TAPS, weights);
    const phasor back = turned((phasor){1.0, 0.0}, pair->band * at);
    for (int line = 0; line < LINES; ++line) {
      phasor sum = {0};
      for (int k = 0; k < TAPS; ++k) {
        sum.re += weights[k] * pair->window[line][first + k].re;
        sum.im += weights[k] * pair->window[line][first + k].im;
      }
      patch[line * pair->length + i] =
          (phasor){sum.re * back.re - sum.im * back.im, sum.im * back.re + sum.re * back.im};
    }
  }
}

/* Strain and shear make the phase run across a patch. The earlier one is given that run. */
static void follow_phase(patches* pair, const phasor* later) {
  const int length = pair->length, count = LINES * length;
  phasor products[LINES * MOST_SAMPLES] = {0}, rates[2] = {0};
  for (int i = 0; i < count; ++i)
    products[i] = inner(pair->earlier + i, later + i, 1);
  for (int first = 0; first < count; first += length) {
    const phasor along = inner(products + first, products + first + 2, length - 2);
    rates[0] = (phasor){rates[0].re + along.re, rates[0].im + along.im};
  }
  rates[1] = inner(products, products + 2 * length, count - 2 * length);
  const double along = 0.5 * atan2(rates[0].im, rates[0].re),
               across = 0.5 * atan2(rates[1].im, rates[1].re);
  for (int line = 0, at = 0; line < LINES; ++line)
    for (int i = 0; i < length; ++i, ++at)
      pair->earlier[at] = turned(pair->earlier[at], along * (i - 0.5 * (length - 1)) +
                                                        across * (line - 0.5 * (LINES - 1)));
}

/* Gauss-Newton steps for the shift at which the later patch, times a free complex factor, leaves
 * the least of the earlier one. */
static sighting fit_patch(patches* pair, double place) {
  const int count = LINES * pair->length;
  const double nudge = 1e-3, play = PLAY - 0.5 * fabs(pair->strain) * pair->length, start = place;
  const phasor* earlier = pair->earlier;
  phasor later[LINES * MOST_SAMPLES] = {0}, change[LINES * MOST_SAMPLES] = {0};
  sighting found = {0};
  for (int round = 0; round < 3; ++round) {
    if (!(fabs(place - start) < play))
      return (sighting){.shift = NAN};
    read_later(pair, place, later);
    read_later(pair, place + nudge, change);
    if (round < 2)
      follow_phase(pair, later);
    for (int i = 0; i < count; ++i)
      change[i] =
          (phasor){(change[i].re - later[i].re) / nudge, (change[i].im - later[i].im) / nudge};
    const double energy = inner(later, later, count).re;
    const phasor match = inner(earlier, later, count), rate = inner(earlier, change, count);
    const phasor along = inner(later, change, count);
    const double strength = match.re * match.re + match.im * match.im;
    const double bend =
        inner(change, change, count).re - (along.re * along.re + along.im * along.im) / energy;
    const double step =
        (energy * (match.re * rate.re + match.im * rate.im) / strength - along.re) / bend;
    place += step;
    found.slope = along.im / energy;
    found.phase = atan2(match.im, match.re) + found.slope * step;
  }
  found.shift = place;
  return found;
}

/* From the blocks above and below; 0 if they are not valid. */
static double strain_at(const sightings* all, int64_t block) {
  const int64_t place = block % all->grid.size[0];
  const int64_t ends[] = {-sonde_min(place, 2), sonde_min(all->grid.size[0] - 1 - place, 2)};
  double shifts[2];
  for (int k = 0; k < 2; ++k)
    sonde_field_read(all->result->displacement, block + ends[k], 1, SONDE_FLOAT64, shifts + k);
  const double strain =
      (shifts[1] - shifts[0]) / ((double)(ends[1] - ends[0]) * all->grid.pitch[0]);
  return fabs(strain) < 0.15 ? strain : 0.0;
}

static void sight_block(const void* untyped, int64_t task, void* scratch) {
  (void)scratch;
  const sightings* all = untyped;
  const sonde_block_grid* grid = &all->grid;
  const int64_t blocks = grid->size[0] * grid->size[1];
  /* Evenly spread blocks, but not those of one depth alone. */
  const double scatter = blocks > all->count ? fmod(0.618034 * (double)task, 1.0) : 0.0;
  const int64_t block = (int64_t)(((double)task + scatter) * (double)blocks / all->count);
  const int length = (int)fmin(fmax(2.0 / all->speckle.width, 12.0), MOST_SAMPLES);
  const int64_t places[2] = {block % grid->size[0], block / grid->size[0]};
  double shift[2];
  int64_t corner[2];
  for (int axis = 0; axis < 2; ++axis) {
    sonde_field_read(&all->result->displacement[axis], block, 1, SONDE_FLOAT64, shift + axis);
    corner[axis] = llround(grid->first[axis] + (double)places[axis] * grid->pitch[axis]) -
                   (axis ? LINES : length) / 2;
  }
  /* On a lattice, a uniform strain would give shifts in even steps, and a false carrier with them.
   */
  const double strain = strain_at(all, block);
  const int64_t aside = llround((fmod(0.754878 * (double)task, 1.0) - 0.5) * grid->pitch[0]);
  corner[0] += aside;
  shift[0] += strain * (double)aside;
  all->at[task].shift = NAN;
  const double later_corner = (double)corner[0] + shift[0], margin = 3.0;
  if (!(fmin((double)corner[0], later_corner) >= margin &&
        fmax((double)corner[0], later_corner) + length + margin <=
            (double)all->frames->first.size[0]))
    return;
  patches pair = {length, strain, two_pi * all->speckle.offset};
  double weights[TAPS / 2];
  sinc_weights(shift[1] - floor(shift[1]), TAPS / 2, weights);
  const int64_t start = (int64_t)floor(shift[0]) - PLAY + 1 - TAPS / 2;
  const int64_t side = (int64_t)floor(shift[1]) + 1 - TAPS / 4;
  for (int64_t line = 0; line < LINES; ++line) {
    add_run(all->frames, 0, corner[0], corner[1] + line, length, 1.0, pair.earlier + line * length);
    for (int k = 0; k < TAPS / 2; ++k)
      add_run(all->frames, 1, corner[0] + start, corner[1] + line + side + k,
              length + TAPS + 2 * PLAY + 1, weights[k], pair.window[line]);
    for (int i = 0; i <= length + TAPS + 2 * PLAY; ++i) /* the sinc passes a band round 0 */
      pair.window[line][i] = turned(pair.window[line][i], -pair.band * i);
  }
  all->at[task] = fit_patch(&pair, shift[0] - (double)start);
  all->at[task].shift += (double)start;
}

static sonde_status sight(sonde_context* context, int wanted, sightings* all) {
  const int tried = all->count = (int)sonde_min(wanted, all->grid.size[0] * all->grid.size[1]);
  SONDE_TRY(sonde_parallel_step(context, tried, sight_block, all));
  all->count = 0;
  for (int i = 0; i < tried; ++i)
    if (isfinite(all->at[i].shift + all->at[i].phase + all->at[i].slope))
      all->at[all->count++] = all->at[i];
  return SONDE_OK;
}

/* How a carrier fits: the mean cosine and sine of the phases that it leaves, and the slope of the
 * magnitudes' shifts against the far more precise ones that the phases give with it. */
typedef struct verdict {
  double coherence, skew, slope, error;
} verdict;

static verdict judge(const sightings* all, double carrier) {
  const double own = two_pi * carrier, usual = own + two_pi * all->speckle.offset;
  double cosines = 0.0, sines = 0.0, squares = 0.0, products = 0.0, misses = 0.0;
  for (const sighting* one = all->at; one < all->at + all->count; ++one) {
    const double left = remainder(one->phase + own * one->shift, two_pi);
    const double miss = left / (usual * fmax((own + one->slope) / usual, 0.5));
    cosines += cos(left);
    sines += sin(left) * copysign(1.0, one->shift);
    squares += (one->shift - miss) * (one->shift - miss);
    products += (one->shift - miss) * miss;
    misses += miss * miss;
  }
  const double scatter = fmax(misses - products * products / squares, 0.0) / all->count;
  /* Neighbouring blocks overlap, which about doubles the error. */
  return (verdict){cosines / all->count, sines / all->count, 1.0 + products / squares,
                   2.0 * sqrt(scatter / squares)};
}

/* Between aliased samples the magnitude shows too little of a small shift, though its sign. */
static bool may_be_aliased(const sightings* all) { return all->speckle.overlap < 0.35; }

static bool slope_is_off(const sightings* all, verdict found, double errors) {
  const double off = may_be_aliased(all) ? -found.slope : fabs(found.slope - 1.0) - 0.05;
  return off > errors * found.error;
}

static bool confirms(const sightings* all, double carrier) {
  const verdict found = judge(all, carrier);
  return all->count >= 16 && found.coherence > 0.5 && fabs(found.skew) < 0.5 * found.coherence &&
         !slope_is_off(all, found, 1.5);
}

/* Noise alone confirms no carrier, but refutes none either. */
static bool refutes(const sightings* all, double carrier) {
  const verdict found = judge(all, carrier);
  const bool is_turned =
      hypot(found.coherence, found.skew) > 0.5 && fabs(found.skew) > found.coherence;
  return all->count >= 16 && ((is_turned && !may_be_aliased(all)) ||
                              (found.coherence > 0.5 && slope_is_off(all, found, 4.0)));
}

/* Of the first blocks of every `stride`. */
static double coherence_at(const sightings* all, int stride, double carrier) {
  double sum = 0.0, count = 0.0;
  for (int i = 0; i < all->count; i += stride, ++count)
    sum += cos(all->at[i].phase + two_pi * carrier * all->at[i].shift);
  return sum / count;
}

/* The carrier at the coherence's highest summit. NaN if there is a rival, as when all blocks move
 * alike. A carrier inside the band would give negative frequencies, and is no candidate. */
static double scan_carriers(const sightings* all) {
  const double reach = 4.0;
  double farthest = 0.0;
  for (int i = 0; i < all->count; ++i)
    farthest = fmax(farthest, fabs(all->at[i].shift));
  const int steps = (int)fmin(fmax(8.0 * reach * farthest, 100.0), 8000.0);
  const int stride = all->count / 256 + 1;
  double heights[2] = {0.0, 0.0}, best = NAN, height = 0.0, place = NAN;
  for (int step = -steps; step <= steps; ++step) {
    const double carrier = reach * step / steps, value = coherence_at(all, stride, carrier);
    if (value > height && fabs(carrier + all->speckle.offset) > 1.5 * all->speckle.width) {
      height = value;
      place = carrier;
    }
    if (value > 0.1 && step < steps)
      continue;
    best = height > heights[0] ? place : best; /* a hill has ended */
    heights[1] = fmax(heights[1], fmin(heights[0], height));
    heights[0] = fmax(heights[0], height);
    height = 0.0;
  }
  return heights[1] < 0.5 * heights[0] ? best : NAN;
}

/* Noise in the magnitudes' shifts draws the summit towards 0. The slope has no such bias. */
static double shown_carrier(const sightings* all) {
  double carrier = all->count >= 16 ? scan_carriers(all) : NAN;
  verdict found = {0};
  for (int round = 0; round < 8 && isfinite(carrier); ++round) {
    found = judge(all, carrier);
    carrier = (carrier + all->speckle.offset) / found.slope - all->speckle.offset;
  }
  return found.coherence > 0.5 && found.error < 0.03 && fabs(found.slope - 1.0) < 0.01 &&
                 fabs(carrier) < 16.0 &&
                 fabs(carrier + all->speckle.offset) > 1.5 * all->speckle.width
             ? carrier
             : NAN;
}

sonde_status match_iq(sonde_context* context, sonde_matching_plan* plan,
                      const sonde_matching_params* parameters, sonde_matching_frames* frames,
                      bool is_believed, const sonde_matching_result* result, double* shown) {
  sighting found[MEASURED_BLOCKS];
  sightings all = {.frames = frames, .result = result, .at = found};
  const double given = frames->carrier;
  *shown = NAN;
  SONDE_TRY(sonde_matching_grid(context, parameters, frames->first.size, &all.grid));
  all.speckle = survey_speckle(frames);
  double chosen = given, former_support = 0.0;
  /* With the wrong sign a block can hardly be matched, or its phase runs against its shift. */
  for (int sign = 1; sign >= -1 && !isnan(given); sign -= 2) {
    frames->carrier = sign * given;
    SONDE_TRY(sonde_match_blocks(context, plan, parameters, frames, result));
    SONDE_TRY(sight(context, CHECKED_BLOCKS, &all));
    if (confirms(&all, frames->carrier))
      return SONDE_OK;
    const double support = all.count * judge(&all, frames->carrier).coherence;
    chosen = sign < 0 && support > fmax(former_support + 8.0, 0.25 * all.count) ? -given : given;
    former_support = all.count > 0 ? support : 0.0;
  }
  frames->carrier = NAN;
  SONDE_TRY(sonde_match_blocks(context, plan, parameters, frames, result));
  SONDE_TRY(sight(context, MEASURED_BLOCKS, &all));
  *shown = shown_carrier(&all);
  if (!isnan(*shown))
    chosen =
        is_believed || fabs(fabs(*shown / given) - 1.0) < 0.05 ? copysign(given, *shown) : *shown;
  else if (!isnan(chosen) && refutes(&all, chosen))
    chosen = !refutes(&all, -chosen) && confirms(&all, -chosen) ? -chosen
             : is_believed                                      ? chosen
                                                                : NAN;
  frames->carrier = chosen;
  return isnan(chosen) ? SONDE_OK : sonde_match_blocks(context, plan, parameters, frames, result);
}
