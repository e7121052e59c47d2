#include "mri/graph/sites.h"

#include "core/random.h"
#include "core/vectors.h"

#include <complex.h>
#include <string.h>

enum {
  MOST_EMITTERS = 1 << 18
};

/* One zone's turn. */
typedef struct playing {
  site_builder* builder;
  const group_plan* group;
  const graph_zone* zone;
  voxel_list voxels;
  graph_job job;
  bool shares_sites, sums_layers;
  int64_t most_sites;
  double from, to, done; /* of the progress */
} playing;

/* ---- Calling the driver ---- */

static const double* record_of(const playing* p, int64_t voxel) {
  return p->voxels.records + voxel * p->job.voxel_numbers;
}

/* The final states in the band, at each voxel's centre. */
static void add_magnetization(const playing* p) {
  const site_builder* b = p->builder;
  for (int64_t number = 0; number < p->zone->program.echoes.count; ++number) {
    const graph_echo* echo = &p->zone->program.echoes.at[number];
    const double* amplitudes = b->amplitudes.at + 2 * number * b->sites.count;
    for (const graph_emitter* e = b->emitters.at; e < b->emitters.at + b->emitters.count; ++e) {
      const double angle =
          -2.0 * SONDE_PI *
          (dot(echo->state.k, e->position) - dot(echo->state.k, b->sites.at[e->site].position));
      const double size =
          e->weight * (echo->state.time == 0.0
                           ? 1.0
                           : exp(-fabs(echo->state.time) * sonde_r2_prime(record_of(p, e->voxel))));
      const double complex value =
          (amplitudes[e->site] + I * amplitudes[b->sites.count + e->site]) *
          (angle == 0.0 ? size : size * (cos(angle) + I * sin(angle)));
      double* m = b->magnetization + p->voxels.places[e->voxel];
      if (echo->along_z > 0) {
        m[2 * b->pitch] += echo->along_z * creal(value);
      } else {
        m[0] += creal(value);
        m[b->pitch] += cimag(value);
      }
    }
  }
}

static void forget_sites(site_builder* b) {
  b->sites.count = b->emitters.count = b->keys.count = 0;
  if (b->sites_by_key.count > 0)
    memset(b->sites_by_key.at, 0xff, (size_t)b->sites_by_key.count * sizeof *b->sites_by_key.at);
}

static sonde_status call_driver(playing* p, int64_t voxels_done) {
  site_builder* b = p->builder;
  if (b->emitters.count == 0)
    return SONDE_OK;
  if (!p->job.signal && !RESERVE(b->amplitudes, 2 * p->zone->program.echoes.count * b->sites.count))
    return sonde_fail_to_grow(b->context);
  p->job.sites = b->sites.at;
  p->job.site_count = b->sites.count;
  p->job.emitters = b->emitters.at;
  p->job.emitter_count = b->emitters.count;
  p->job.amplitudes = b->amplitudes.at;
  const double done = p->from + (p->to - p->from) * (double)voxels_done / (double)p->voxels.count;
  sonde_progress_span(b->context, p->done, done);
  p->done = done;
  SONDE_TRY(b->driver(b->context, &p->job));
  if (!p->job.signal)
    add_magnetization(p);
  forget_sites(b);
  return SONDE_OK;
}

/* ---- Sites ---- */

/* Moves the site along the shared axes to their origin. Gives its number, which may be old. */
static int32_t share_site(playing* p, graph_site site, uint64_t tissue) {
  site_builder* b = p->builder;
  const graph_band* band = &p->group->band;
  uint64_t key = tissue + (uint64_t)site.layers;
  for (int a = 0; a < 3; ++a) {
    const double steps = dot(band->duals[a], site.position);
    for (int i = 0; p->group->is_shared[a] && i < 3; ++i)
      site.position[i] -= steps * band->axes[a][i];
    if (!p->group->is_shared[a])
      key = sonde_random_bits(key, (uint64_t)llrint(steps * 0x1p24));
  }
  const uint64_t mask = (uint64_t)b->sites_by_key.count - 1;
  for (uint64_t place = key & mask;; place = (place + 1) & mask) {
    int32_t* number = &b->sites_by_key.at[place];
    if (*number < 0) {
      *number = (int32_t)b->sites.count;
      PUSH(b->sites, site);
      PUSH(b->keys, key);
    }
    if (b->keys.at[*number] == key)
      return *number;
  }
}

static sonde_status add_emitter(playing* p, graph_site site, double weight) {
  site_builder* b = p->builder;
  if (b->sites.count == p->most_sites || b->emitters.count == MOST_EMITTERS)
    SONDE_TRY(call_driver(p, site.voxel));
  if (!RESERVE(b->sites, 1) || !RESERVE(b->emitters, 1) ||
      (p->shares_sites && !RESERVE(b->keys, 1)))
    return sonde_fail_to_grow(b->context);
  graph_emitter emitter = {.weight = weight, .voxel = site.voxel, .site = (int32_t)b->sites.count};
  memcpy(emitter.position, site.position, sizeof emitter.position);
  if (p->shares_sites)
    emitter.site = share_site(p, site, sonde_tissue_hash(record_of(p, site.voxel), p->job.shims));
  else
    PUSH(b->sites, site);
  PUSH(b->emitters, emitter);
  return SONDE_OK;
}

/* The layers of the zone that lie in the voxel, or in a part of it, with this centre. */
static sonde_status add_column(playing* p, graph_site center, double weight) {
  const graph_band* band = &p->group->band;
  if (band->across < 0)
    return add_emitter(p, center, weight);
  int64_t first = p->zone->first_layer, end = first + p->zone->layers;
  if (band->thickness == 0.0) {
    const int64_t own = layer_from(band, dot(band->normal, center.position) - 0.5 * band->depth);
    first = sonde_max(first, own);
    end = sonde_min(end, own + band->layers);
  }
  weight *= layer_spacing(band) / (band->thickness > 0.0 ? band->thickness : band->depth);
  for (graph_site site = center; first < end; first += site.layers) {
    site.layers = p->sums_layers ? (int32_t)(end - first) : 1;
    sonde_move_to_layer(band, first, site.position);
    SONDE_TRY(
        add_emitter(p, site, p->sums_layers ? weight : weight * sonde_layer_taper(band, first)));
  }
  return SONDE_OK;
}

static sonde_status add_voxel(playing* p, int32_t voxel) {
  const graph_band* band = &p->group->band;
  const double* record = record_of(p, voxel);
  const int parts = band->parts[0] * band->parts[1] * band->parts[2];
  const double weight = record[IN_DENSITY] * (p->job.signal ? record[IN_WEIGHT] : 1.0) / parts;
  for (int part = 0; weight != 0.0 && part < parts; ++part) {
    graph_site center = {.voxel = voxel, .layers = 1};
    memcpy(center.position, record + IN_POSITION, sizeof center.position);
    for (int a = 0, rest = part; parts > 1 && a < 3; rest /= band->parts[a++])
      for (int i = 0; i < 3; ++i)
        center.position[i] +=
            ((rest % band->parts[a] + 0.5) / band->parts[a] - 0.5) * band->voxel_steps[a][i];
    SONDE_TRY(add_column(p, center, weight));
  }
  return SONDE_OK;
}

/* A voxel's layers are heard as one unless a readout tells them apart. */
static bool readouts_keep_to_layers(const graph_timeline* t, const graph_band* band) {
  for (const timed_readout* r = t->readouts.at; r < t->readouts.at + t->readouts.count; ++r) {
    double turns = 0.0;
    for (int i = 0; i < 3; ++i)
      turns += (r->high[i] - r->low[i]) * fabs(band->axes[band->across][i]);
    if (MOST_LAYERS * turns > 1e-4)
      return false;
  }
  return true;
}

static void prepare_layers(playing* p, const graph_timeline* timeline) {
  const graph_band* band = &p->group->band;
  p->sums_layers = band->across >= 0 && readouts_keep_to_layers(timeline, band);
  for (int layer = 0; layer < MOST_LAYERS; ++layer)
    p->job.layer_weights[layer] = p->sums_layers && band->thickness > 0.0
                                      ? sonde_layer_taper(band, p->zone->first_layer + layer)
                                      : 1.0;
  if (band->across >= 0)
    memcpy(p->job.layer_step, band->axes[band->across], sizeof p->job.layer_step);
}

static bool prepare_sharing(playing* p) {
  site_builder* b = p->builder;
  const bool* is_shared = p->group->is_shared;
  p->shares_sites = is_shared[0] || is_shared[1] || is_shared[2];
  const int64_t most_shared = 1 << 14;
  p->most_sites = p->shares_sites ? sonde_min(p->most_sites, most_shared) : p->most_sites;
  if (!p->shares_sites || b->sites_by_key.count > 0)
    return true;
  if (!RESERVE(b->sites_by_key, 2 * most_shared))
    return false;
  b->sites_by_key.count = 2 * most_shared;
  forget_sites(b);
  return true;
}

sonde_status sonde_play_zone(site_builder* b, const graph_timeline* timeline,
                             const group_plan* group, const graph_zone* zone, voxel_list voxels,
                             bool for_signal) {
  const double site_bytes = 2.0 * sizeof(double) * (double)zone->program.echoes.count;
  playing p = {.builder = b,
               .group = group,
               .zone = zone,
               .voxels = voxels,
               .job = {.sequence = &timeline->sequence,
                       .program = &zone->program,
                       .voxels = voxels.records,
                       .voxel_count = voxels.count,
                       .voxel_numbers = voxel_numbers_of(b->spins),
                       .diffusivities = group->diffusivities,
                       .shims = b->spins->shims,
                       .coils = b->spins->coils,
                       .signal = for_signal ? b->spins->signal : NULL},
               .most_sites = (int64_t)fmax(b->amplitude_bytes / site_bytes, 128.0),
               .from = b->context->span_from,
               .to = b->context->span_to,
               .done = b->context->span_from};
  prepare_layers(&p, timeline);
  if (!prepare_sharing(&p))
    return sonde_fail_to_grow(b->context);
  for (int32_t voxel = 0; voxel < voxels.count; ++voxel)
    SONDE_TRY(add_voxel(&p, voxel));
  return call_driver(&p, voxels.count);
}

void sonde_release_sites(site_builder* b) {
  void* const arrays[] = {b->sites.at, b->emitters.at, b->keys.at, b->sites_by_key.at,
                          b->amplitudes.at};
  FREE_ALL(arrays);
}
