#include "core/field.h"
#include "mri/pulse/design_problem.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct named_field {
  const char* name;
  const sonde_field* field;
} named_field;

/* In the order of the spins' rows. */
static void list_fields(const sonde_spins* s, const sonde_target* t, named_field list[SPIN_ROWS]) {
  list[SPIN_FREQUENCY] = (named_field){"OffResonance", &s->off_resonance};
  list[SPIN_B1_SCALE] = (named_field){"B1Scale", &s->b1_scale};
  list[SPIN_R1] = (named_field){"T1", &s->t1};
  list[SPIN_R2] = (named_field){"T2", &s->t2};
  list[SPIN_WEIGHT] = (named_field){"Weight", &t->weight};
  for (int axis = 0; axis < 3; ++axis) {
    list[SPIN_POSITION + axis] = (named_field){"The position", &s->position[axis]};
    list[SPIN_INITIAL + axis] = (named_field){"InitialMagnetization", &s->initial[axis]};
    list[SPIN_TARGET + axis] = (named_field){"Target", &t->magnetization[axis]};
  }
}

static double length_of(const double v[3]) { return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); }

/* Gives it no weight if a value is unknown. */
static sonde_status check_spin(sonde_context* context, const named_field list[SPIN_ROWS],
                               int64_t index, double spin[SPIN_ROWS], int64_t* unknown) {
  bool known = true;
  for (int row = 0; row < SPIN_ROWS && spin[SPIN_WEIGHT] != 0.0; ++row) {
    const bool is_time = row == SPIN_R1 || row == SPIN_R2;
    if (((is_time || row == SPIN_WEIGHT) && spin[row] < 0.0) ||
        (!list[row].field->data && isnan(spin[row])))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT, "%s is %g at point %" PRId64 ". Give it %s.",
                        list[row].name, spin[row], index,
                        is_time ? "a time in ms, or 0 for no relaxation" : "a value of 0 or more");
    known &= is_time ? !isnan(spin[row]) : isfinite(spin[row]);
  }
  *unknown += !known;
  spin[SPIN_WEIGHT] = known ? spin[SPIN_WEIGHT] : 0.0;
  const double reach = fmax(length_of(spin + SPIN_INITIAL), 1.0);
  if (spin[SPIN_WEIGHT] > 0.0 && length_of(spin + SPIN_TARGET) > 1.01 * reach)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "Target has the length %g at point %" PRId64 ", which no pulse can reach. "
                      "Give it in units of the equilibrium magnetisation, at most %g.",
                      length_of(spin + SPIN_TARGET), index, reach);
  return SONDE_OK;
}

static void put(design_spins* spins, const double spin[SPIN_ROWS]) {
  for (int row = 0; row < SPIN_ROWS; ++row)
    spins->rows[row * spins->padded + spins->count] = spin[row];
  ++spins->count;
}

static void get(const design_spins* spins, int64_t index, double spin[SPIN_ROWS]) {
  for (int row = 0; row < SPIN_ROWS; ++row)
    spin[row] = spins->rows[row * spins->padded + index];
}

/* The longest side, in m. Each point of a lattice counts with its spacing. */
static double longest_side(const sonde_spins* given, const design_spins* spins) {
  double longest = 0.0, spread = 0.0;
  for (int axis = 0; axis < 3; ++axis) {
    if (given->size[axis] > 1)
      longest = fmax(longest, (double)given->size[axis] * length_of(given->step[axis]));
    const double* position = spins->rows + (SPIN_POSITION + axis) * spins->padded;
    for (int64_t i = 0; given->position[axis].data && i < spins->count; ++i)
      spread = fmax(spread, fabs(position[i] - position[0]));
  }
  longest = fmax(longest, spread);
  return longest > 0.0 ? longest * given->length_unit : 1.0;
}

/* Leaves those with a weight at the front, in mm, radians and rates. */
static sonde_status read_spins(sonde_context* context, const sonde_spins* given,
                               const named_field list[SPIN_ROWS], design_spins* spins) {
  const int64_t count = sonde_sample_count(given->size), *size = given->size;
  for (int row = 0; row < SPIN_ROWS; ++row)
    sonde_field_read(list[row].field, 0, count, SONDE_FLOAT64, spins->rows + row * spins->padded);
  spins->count = count;
  const double share = longest_side(given, spins) / (double)count;
  int64_t unknown = spins->count = 0;
  for (int64_t i = 0; i < count; ++i) {
    double spin[SPIN_ROWS];
    get(spins, i, spin);
    SONDE_TRY(check_spin(context, list, i, spin, &unknown));
    if (spin[SPIN_WEIGHT] == 0.0)
      continue;
    const int64_t index[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
    for (int axis = 0; axis < 3; ++axis) {
      double* position = &spin[SPIN_POSITION + axis];
      for (int side = 0; side < 3; ++side)
        *position += (double)index[side] * given->step[side][axis];
      *position = (*position + given->origin[axis]) * given->length_unit * 1e3;
    }
    spin[SPIN_FREQUENCY] *= 2e-3 * SONDE_PI;
    spin[SPIN_WEIGHT] *= share;
    for (int row = SPIN_R1; row <= SPIN_R2; ++row) {
      spin[row] = spin[row] > 0.0 ? 1.0 / fmax(spin[row], 1e-6) : 0.0;
      spins->fastest_rate = fmax(spins->fastest_rate, spin[row]);
    }
    put(spins, spin);
  }
  if (spins->count == 0)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "No point has both a finite Target and a Weight above 0. Give some both.");
  if (unknown > 0)
    sonde_warn(context, "%" PRId64 " points have a value that is not finite, and were left out.",
               unknown);
  return SONDE_OK;
}

static void precess(double m[3], double angle) {
  const double complex turned = (m[0] + I * m[1]) * cexp(-I * angle);
  m[0] = creal(turned);
  m[1] = cimag(turned);
}

static double error_at(int sample, int samples, double range) {
  return samples > 1 ? range * (2.0 * sample / (samples - 1) - 1.0) : 0.0;
}

/* An error in frequency may do what it would to an instant pulse at the middle: add a phase. */
static void add_errors(const sonde_design_params* params, const design_rows* rows,
                       const int samples[2], design_spins* spins) {
  const int copies = samples[0] * samples[1];
  for (int copy = copies - 1; copy >= 0 && copies > 1; --copy) {
    const double offset =
        2e-3 * SONDE_PI * error_at(copy % samples[0], samples[0], params->off_resonance_range);
    spins->count = copy * spins->nominal;
    for (int64_t i = 0; i < spins->nominal; ++i) {
      double spin[SPIN_ROWS];
      get(spins, i, spin);
      spin[SPIN_FREQUENCY] += offset;
      spin[SPIN_B1_SCALE] *= 1.0 + error_at(copy / samples[0], samples[1], params->b1_range);
      spin[SPIN_WEIGHT] /= copies;
      precess(spin + SPIN_INITIAL, -offset * rows->before);
      precess(spin + SPIN_TARGET, offset * rows->after);
      put(spins, spin);
    }
  }
  spins->count = copies * spins->nominal;
}

/* Inversion leaves the axis of the turn open. A twin that lies along x at the pulse's middle, and
 * must stay there, fixes it. */
static void add_twins(const design_rows* rows, design_spins* spins) {
  for (int64_t i = 0, count = spins->count; i < count; ++i) {
    double spin[SPIN_ROWS];
    get(spins, i, spin);
    const double inverted = 0.5 * (1.0 - spin[SPIN_TARGET + 2]);
    if (inverted < 0.5)
      continue;
    spin[SPIN_WEIGHT] *= inverted * inverted;
    memset(spin + SPIN_INITIAL, 0, 6 * sizeof *spin);
    spin[SPIN_INITIAL] = 1.0;
    spin[SPIN_TARGET] = exp(-spin[SPIN_R2] * (rows->before + rows->after));
    precess(spin + SPIN_TARGET, spin[SPIN_FREQUENCY] * (rows->after - rows->before));
    put(spins, spin);
  }
}

/* Shortens the rows to whole tiles. */
static void pack(design_spins* spins) {
  const int64_t padded = sonde_divide_up(spins->count, SWEEP_TILE_SPINS) * SWEEP_TILE_SPINS;
  for (int row = 0; row < SPIN_ROWS; ++row) {
    double* to = spins->rows + row * padded;
    memmove(to, spins->rows + row * spins->padded, (size_t)spins->count * sizeof *to);
    memset(to + spins->count, 0, (size_t)(padded - spins->count) * sizeof *to);
  }
  spins->padded = padded;
}

sonde_status sonde_design_spins(sonde_context* context, const sonde_design_params* params,
                                const sonde_spins* given, const sonde_target* target,
                                const design_rows* rows, design_spins* spins) {
  *spins = (design_spins){0};
  named_field list[SPIN_ROWS];
  list_fields(given, target, list);
  SONDE_TRY(sonde_check_size(context, "The grid of spins", given->size));
  for (int row = 0; row < SPIN_ROWS; ++row)
    SONDE_TRY(sonde_check_inputs(context, list[row].name, list[row].field, 1, given->size));
  const int samples[2] = {params->off_resonance_range > 0.0 ? params->range_samples : 1,
                          params->b1_range > 0.0 ? params->range_samples : 1};
  const bool twins = params->use == SONDE_RF_REFOCUSING;
  const double room =
      (double)sonde_sample_count(given->size) * samples[0] * samples[1] * (1 + twins);
  if (room > 2e8)
    return sonde_fail(context, SONDE_ERROR_MEMORY,
                      "The design would have %.3g spins. Use a coarser target.", room);
  spins->padded = (int64_t)room + SWEEP_TILE_SPINS;
  spins->rows = sonde_allocate(context, spins->padded * SPIN_ROWS, sizeof *spins->rows);
  if (!spins->rows)
    return SONDE_ERROR_MEMORY;
  SONDE_TRY(read_spins(context, given, list, spins));
  spins->nominal = spins->count;
  add_errors(params, rows, samples, spins);
  if (twins)
    add_twins(rows, spins);
  pack(spins);
  return SONDE_OK;
}

/* ---- A first guess ---- */

bool sonde_target_inverts(const design_spins* spins) {
  double across = 0.0, along = 0.0;
  for (int64_t i = 0; i < spins->nominal; ++i) {
    double spin[SPIN_ROWS];
    get(spins, i, spin);
    const double *from = spin + SPIN_INITIAL, *to = spin + SPIN_TARGET;
    across += from[0] * from[0] + from[1] * from[1] + to[0] * to[0] + to[1] * to[1];
    along += (to[2] - from[2]) * (to[2] - from[2]);
  }
  return across < 0.01 * along;
}

/* exp(i phase) for each control, with the phase that the spin gains from the pulse's middle on. */
static void find_waves(const design_rows* rows, const double spin[SPIN_ROWS], double gamma,
                       double complex* waves) {
  const sonde_waveform* w = &rows->waveform;
  double phase = 0.0, at_middle = 0.0;
  for (int64_t k = 0, row = rows->first; k < rows->count; ++k, ++row) {
    double rate = spin[SPIN_FREQUENCY];
    for (int axis = 0; axis < 3; ++axis)
      rate += design_gamma(gamma) * w->gradient[axis][row] * spin[SPIN_POSITION + axis];
    const double gain = rate * w->duration[row];
    at_middle += w->rf_center[row] > 0.0 ? phase + w->rf_center[row] * gain : 0.0;
    waves[k] = phase + 0.5 * gain;
    phase += gain;
  }
  for (int64_t k = 0; k < rows->count; ++k)
    waves[k] = cexp(I * (creal(waves[k]) - at_middle));
}

static double flip_of(const double spin[SPIN_ROWS]) {
  return acos(fmin(fmax(spin[SPIN_TARGET + 2], -1.0), 1.0));
}

sonde_status sonde_small_tip_guess(sonde_context* context, const design_rows* rows,
                                   const design_spins* spins, double gamma, double* b1) {
  double complex* waves = sonde_allocate(context, 2 * rows->count, sizeof *waves);
  if (!waves)
    return SONDE_ERROR_MEMORY;
  double complex* pulse = memset(waves + rows->count, 0, (size_t)rows->count * sizeof *waves);
  double spin[SPIN_ROWS], wanted = 0.0, reached = 0.0;
  for (int64_t i = 0; i < spins->nominal; ++i) {
    get(spins, i, spin);
    const double flip = flip_of(spin);
    if (flip < 0.1)
      continue;
    find_waves(rows, spin, gamma, waves);
    for (int64_t k = 0; k < rows->count; ++k)
      pulse[k] += flip * conj(waves[k]);
    wanted += flip * flip;
  }
  /* Hamming's window, and the scale that gives the flips on average. */
  for (int64_t k = 0; k < rows->count; ++k) {
    const double window =
        0.54 - 0.46 * cos(2.0 * SONDE_PI * ((double)k + 0.5) / (double)rows->count);
    reached += design_gamma(gamma) * rows->waveform.duration[rows->first + k] * window *
               creal(pulse[k] * conj(pulse[k]));
    pulse[k] *= window;
  }
  for (int64_t k = 0; k < rows->count; ++k) {
    const double complex value = reached != 0.0 ? pulse[k] * wanted / reached : 0.0;
    b1[2 * k] = creal(value);
    b1[2 * k + 1] = cimag(value);
  }
  sonde_free(waves);
  return SONDE_OK;
}
