#include "mri/graph/band.h"

#include "core/vectors.h"
#include "mri/bloch/waveform.h"

#include <string.h>

/* A lattice resolves a pulse that winds at most a third of a turn along a step, from its centre. */
#define STEPS_IN_A_TURN 3.0

static double length_of(const double v[3]) { return sqrt(dot(v, v)); }

static void add_scaled(double to[3], double factor, const double v[3]) {
  for (int i = 0; i < 3; ++i)
    to[i] += factor * v[i];
}

static void scale(double v[3], double factor) { add_scaled(v, factor - 1.0, v); }

/* ---- What the waveform does ---- */

/* The most turns that a pulse winds along `step`, from its centre to one of its rows. */
static double reach_along(const graph_timeline* t, const double step[3]) {
  double reach = 0.0;
  for (const pulse_kind* kind = t->pulses.kinds; kind < t->pulses.kinds + t->pulses.kind_count;
       ++kind) {
    double to_center = sonde_pulse_center(t->waveform, kind->first, kind->end);
    double turns = 0.0, at_center = 0.0, least = 0.0, most = 0.0;
    for (int64_t row = kind->first; row < kind->end; ++row) {
      const dephasing d = sonde_row_dephasing(t, row);
      if (to_center > 0.0 && d.time > 0.0)
        at_center = turns + dot(d.k, step) * fmin(to_center / d.time, 1.0);
      to_center -= d.time;
      turns += dot(d.k, step);
      least = turns < least ? turns : least;
      most = turns > most ? turns : most;
    }
    reach = fmax(reach, fmax(most - at_center, at_center - least));
  }
  return reach;
}

/* By Parseval's theorem, how fast the RF changes with k tells how wide its profile is. A profile
 * with even sides ends at 1.73 times the root of its second moment. */
static double half_width_of(const graph_timeline* t, const pulse_kind* kind,
                            const graph_slab* slab) {
  double changes = 0.0, norm = 0.0;
  for (int64_t row = kind->first + 1; row < kind->end; ++row) {
    const dephasing both =
        dephasing_plus(sonde_row_dephasing(t, row - 1), 1.0, sonde_row_dephasing(t, row));
    const double radians = SONDE_PI * dot(both.k, slab->normal), angle = radians * slab->center;
    const double complex rf = waveform_rf(t->waveform, row);
    const double complex change =
        rf * (cos(angle) + I * sin(angle)) - waveform_rf(t->waveform, row - 1);
    const bool in_own_frame = waveform_value(t->waveform->rf_frequency, row - 1) != 0.0;
    changes += in_own_frame ? 0.0 : creal(change * conj(change));
    norm += radians * radians * creal(rf * conj(rf));
  }
  return norm > 0.0 ? 2.0 * sqrt(changes / norm) : 0.0;
}

static bool find_slabs(const graph_timeline* t, graph_band* band) {
  if (!RESERVE(band->slabs, t->pulses.kind_count))
    return false;
  for (const pulse_kind* kind = t->pulses.kinds; kind < t->pulses.kinds + t->pulses.kind_count;
       ++kind) {
    const sonde_slice slice =
        sonde_locate_slice(t->waveform, &(sonde_rf_pulse){kind->first, kind->end}, t->gamma);
    graph_slab slab = {.center = slice.position / t->length_unit};
    memcpy(slab.normal, slice.normal, sizeof slab.normal);
    if (!isfinite(slab.center))
      continue;
    slab.half_width = half_width_of(t, kind, &slab);
    PUSH(band->slabs, slab);
  }
  return true;
}

/* The most turns along a step at which the signal is meant to be sampled. */
static double sampled_along(const graph_timeline* t, const double step[3]) {
  double most = 0.0;
  for (int64_t sample = 0; sample < t->labels->samples; ++sample) {
    const double turns = fabs(dot(meant_winding(t, sample).k, step));
    most = turns > most ? turns : most;
  }
  return most;
}

/* ---- The axes ---- */

/* Gives each axis without a step of its own a unit vector, as far from the others as can be. */
static void complete_axes(double axes[3][3], bool has_step[3]) {
  double basis[3][3] = {{0.0}};
  for (int pass = 0; pass < 2; ++pass)
    for (int a = 0; a < 3; ++a)
      for (int tried = 0; tried < (pass == 0 ? 1 : 3) && length_of(basis[a]) == 0.0; ++tried) {
        double rest[3] = {0.0};
        add_scaled(rest, pass == 0 && length_of(axes[a]) > 0.0 ? 1.0 / length_of(axes[a]) : 0.0,
                   axes[a]);
        rest[(a + tried) % 3] += pass;
        for (int other = 0; other < 3; ++other)
          add_scaled(rest, -dot(rest, basis[other]), basis[other]);
        if (!(length_of(rest) > (pass == 0 ? 1e-6 : 0.5)))
          continue;
        add_scaled(basis[a], 1.0 / length_of(rest), rest);
        has_step[a] = pass == 0;
        if (pass == 1)
          memcpy(axes[a], basis[a], sizeof axes[a]);
      }
}

static double cosine_to(const double normal[3], const double axis[3]) {
  return fabs(dot(normal, axis)) / length_of(axis);
}

/* Of the box around the spins, along a direction. */
static void span_along(const sonde_survey* survey, const double direction[3], double span[2]) {
  span[0] = span[1] = 0.0;
  for (int i = 0; i < 3; ++i) {
    span[0] += direction[i] * (direction[i] > 0.0 ? survey->low[i] : survey->high[i]);
    span[1] += direction[i] * (direction[i] > 0.0 ? survey->high[i] : survey->low[i]);
  }
}

static void find_duals(graph_band* band) {
  for (int a = 0; a < 3; ++a) {
    cross(band->axes[(a + 1) % 3], band->axes[(a + 2) % 3], band->duals[a]);
    const double volume = dot(band->duals[a], band->axes[a]);
    for (int i = 0; i < 3; ++i)
      band->duals[a][i] /= volume;
  }
}

/* ---- Layers ---- */

static const sonde_slice* first_slice(const sonde_labels* labels) {
  for (int64_t i = 0; i < labels->slice_count; ++i)
    if (isfinite(labels->slices[i].position))
      return &labels->slices[i];
  return NULL;
}

/* The axis that is nearest to the normal, or -1 if the lattice resolves the slices as it is. */
static int axis_across(const graph_timeline* t, const graph_band* band, const bool is_flat[3]) {
  int across = 2;
  double coarsest = 0.0;
  for (int a = 2; a >= 0; --a) {
    const double bias = is_flat[a] == is_flat[across] ? 1.001 : is_flat[a] ? 0.6 : 1.7;
    if (cosine_to(band->normal, band->axes[a]) > bias * cosine_to(band->normal, band->axes[across]))
      across = a;
    coarsest = fmax(coarsest, STEPS_IN_A_TURN * reach_along(t, band->axes[a]));
  }
  const bool is_oblique = cosine_to(band->normal, band->axes[across]) < 1.0 - 1e-9;
  return !is_flat[across] && coarsest <= (is_oblique ? 1.0 : 0.25) ? -1 : across;
}

static void shear(graph_band* band) {
  double* step = band->axes[band->across];
  scale(step, dot(band->normal, step) < 0.0 ? -1.0 : 1.0);
  band->depth = dot(band->normal, step);
  for (int a = 0; a < 3; ++a)
    if (a != band->across)
      add_scaled(band->axes[a], -dot(band->normal, band->axes[a]) / band->depth, step);
}

static bool slices_meet_tissue(const graph_band* band) {
  return band->tissue[0] < band->slices[1] && band->tissue[1] > band->slices[0];
}

static void lay_layers(const graph_timeline* t, const sonde_survey* survey,
                       const sonde_slice* slice, bool is_flat, graph_band* band) {
  band->reach = reach_along(t, band->normal);
  double* slices = band->slices;
  slices[0] = INFINITY;
  slices[1] = -INFINITY;
  for (const graph_slab* slab = band->slabs.at; slab < band->slabs.at + band->slabs.count; ++slab)
    if (dot(slab->normal, band->normal) > 0.9999) {
      slices[0] = fmin(slices[0], slab->center - slab->half_width - 0.5 / band->reach);
      slices[1] = fmax(slices[1], slab->center + slab->half_width + 0.5 / band->reach);
    }
  span_along(survey, band->normal, band->tissue);
  double half_voxel = 0.0;
  for (int a = 0; a < 3; ++a)
    half_voxel += 0.5 * fabs(dot(band->normal, band->voxel_steps[a]));
  band->tissue[0] -= half_voxel;
  band->tissue[1] += half_voxel;
  band->start = dot(band->normal, survey->lattice.origin) - 0.5 * band->depth;
  /* The side lobes have faded after four of their periods. */
  band->taper = 4.0 / band->reach;
  band->probed[0] = slices[0] - 2.0 * band->taper;
  band->probed[1] = slices[1] + 2.0 * band->taper;
  if (is_flat && slices_meet_tissue(band)) {
    band->thickness = slice->thickness > 0.0 ? slice->thickness / t->length_unit : band->depth;
    memcpy(band->tissue, band->probed, sizeof band->tissue);
    /* The voxel's own depth plays no part. This one lets the layers grow finer in small steps. */
    const double depth = 4.0 / (STEPS_IN_A_TURN * band->reach);
    scale(band->axes[band->across], depth / band->depth);
    band->depth = depth;
    band->start = 0.5 * (slices[0] + slices[1]);
  } else {
    band->probed[0] = fmin(band->probed[0], band->tissue[0] - band->taper);
    band->probed[1] = fmax(band->probed[1], band->tissue[1] + band->taper);
  }
}

graph_band sonde_band_with_layers(const graph_band* band, int layers) {
  graph_band other = *band;
  scale(other.axes[band->across], (double)band->layers / layers);
  other.layers = layers;
  find_duals(&other);
  return other;
}

double sonde_layer_taper(const graph_band* band, int64_t layer) {
  const double place = layer_place(band, layer);
  const double inside = fmin(place - band->probed[0], band->probed[1] - place) / band->taper;
  return inside >= 1.0 ? 1.0 : inside > 0.0 ? 0.5 - 0.5 * cos(SONDE_PI * inside) : 0.0;
}

void sonde_move_to_layer(const graph_band* band, int64_t layer, double point[3]) {
  add_scaled(point, (layer_place(band, layer) - dot(band->normal, point)) / layer_spacing(band),
             band->axes[band->across]);
}

/* ---- The band ---- */

/* An axis with one sample, or none, takes its band from the sequence: all that is sampled is heard,
 * and what is wound as far as 50 turns/m beside that is spoiled. */
static double flat_scale(const graph_timeline* t, const double axis[3], bool has_step) {
  const double sampled = sampled_along(t, axis);
  const double widest = 0.01 / (t->length_unit * length_of(axis));
  const double factor = sampled * widest > 0.5 ? 0.5 / sampled : widest;
  return has_step ? fmax(factor, 1.0) : factor;
}

static sonde_status size_axes(sonde_context* context, const graph_timeline* t,
                              const bool is_flat[3], const bool has_step[3], bool for_signal,
                              graph_band* band) {
  double sites = 1.0;
  for (int a = 0; a < 3; ++a) {
    if (is_flat[a] && a != band->across)
      scale(band->axes[a], flat_scale(t, band->axes[a], has_step[a]));
    /* Moving the columns has narrowed the band in the slice's plane. */
    const bool is_stretched =
        !is_flat[a] && length_of(band->axes[a]) > 1.02 * length_of(band->voxel_steps[a]);
    const double least = is_stretched && sampled_along(t, band->axes[a]) > HALF_BAND ? 2.0 : 1.0;
    const double finer = fmax(STEPS_IN_A_TURN * reach_along(t, band->axes[a]), least);
    const bool is_cut = for_signal && (a == band->across || !is_flat[a]);
    const double parts = is_cut ? ceil(finer - 1e-6) : 1.0;
    if (!((sites *= parts) <= 1e6))
      return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                        "The pulses select details that would take over a million points in each "
                        "voxel. Check the units of the input and the waveform, or set SignalModel "
                        "to Spins.");
    *(a == band->across ? &band->layers : &band->parts[a]) = (int)parts;
    scale(band->axes[a], 1.0 / (is_cut ? parts : finer));
  }
  return SONDE_OK;
}

sonde_status sonde_find_band(sonde_context* context, const graph_timeline* t,
                             const sonde_survey* survey, bool for_signal, graph_band* band) {
  *band = (graph_band){.parts = {1, 1, 1}, .across = -1, .layers = 1};
  if (!find_slabs(t, band))
    return sonde_fail_to_grow(context);
  bool has_step[3], is_flat[3];
  memcpy(band->axes, survey->lattice.step, sizeof band->axes);
  complete_axes(band->axes, has_step);
  memcpy(band->voxel_steps, band->axes, sizeof band->axes);
  for (int a = 0; a < 3; ++a)
    is_flat[a] = !has_step[a] || survey->lattice.size[a] == 1;

  const sonde_slice* slice = first_slice(t->labels);
  if (slice) {
    memcpy(band->normal, slice->normal, sizeof band->normal);
    band->across = axis_across(t, band, is_flat);
  }
  if (band->across >= 0)
    shear(band);
  const bool has_layers = for_signal && band->across >= 0 && has_step[band->across];
  if (has_layers)
    lay_layers(t, survey, slice, is_flat[band->across], band);
  else
    band->across = -1;
  SONDE_TRY(size_axes(context, t, is_flat, has_step, for_signal, band));
  if (has_layers && !((band->probed[1] - band->probed[0]) / layer_spacing(band) < 1e5))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "The input is over 10,000 slices deep, or as far from them. Check its "
                      "LengthUnit, or cut it down with Extract Subset.");
  const double mm = 1e3 * t->length_unit;
  if (has_layers && !slices_meet_tissue(band))
    sonde_warn(context,
               "The slices miss the spins. Along their normal they lie from %.3g to %.3g mm, and "
               "the spins from %.3g to %.3g mm. Move the input with Transform.",
               mm * band->slices[0], mm * band->slices[1], mm * band->tissue[0],
               mm * band->tissue[1]);

  find_duals(band);
  for (int a = 0; a < 3; ++a) {
    double span[2];
    span_along(survey, band->duals[a], span);
    band->farthest[a] = fmax(-span[0], span[1]) + 1.0;
    band->is_selective[a] =
        a == band->across || reach_along(t, band->axes[a]) * band->farthest[a] > 1e-4;
  }
  return SONDE_OK;
}
