/* The sites on which a zone's pathways are traced. */
#include "core/vectors.h"
#include "mri/graph/pathways.h"

#include <string.h>

/* Whether pulses select in a direction in which there are no layers. */
static bool selects_within_zone(const graph_band* band) {
  bool selects = false;
  for (int a = 0; a < 3; ++a)
    selects |= a != band->across && band->is_selective[a];
  return selects;
}

static double evenly_spread(int64_t number, int axis) {
  /* The inverse powers of the root of x^4 = x + 1, which keep points in a cube far apart. */
  const double steps[3] = {0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
  return fmod(0.5 + (double)number * steps[axis], 1.0);
}

/* Where the slabs of up to three pulses cross, as in a spectroscopist's voxel. */
static void move_into_slabs(const graph_band* band, int64_t turn, double point[3]) {
  const graph_slab* used[3];
  int count = 0;
  for (int64_t i = 0; i < band->slabs.count && count < 3; ++i) {
    const graph_slab* slab = &band->slabs.at[(turn + i) % band->slabs.count];
    bool is_new = true;
    for (int other = 0; other < count; ++other)
      is_new &= fabs(dot(used[other]->normal, slab->normal)) < 0.7;
    if (!is_new)
      continue;
    const double place = slab->center + (2.0 * evenly_spread(turn, count) - 1.0) * slab->half_width;
    const double way = place - dot(slab->normal, point);
    for (int axis = 0; axis < 3; ++axis)
      point[axis] += way * slab->normal[axis];
    used[count++] = slab;
  }
}

/* The first lies nearest the isocentre, where all pathways add up in phase. */
static void place_column(const sonde_survey* survey, const graph_band* band, int column,
                         double point[3]) {
  for (int axis = 0; axis < 3; ++axis) {
    const double low = survey->low[axis], high = survey->high[axis];
    point[axis] =
        column == 0 ? fmin(fmax(0.0, low), high) : low + (high - low) * evenly_spread(column, axis);
  }
  const int round = column / PROBE_TISSUES;
  if (selects_within_zone(band) && round % 2 == 1)
    move_into_slabs(band, round / 2 * PROBE_TISSUES + column % PROBE_TISSUES, point);
}

static int count_columns(const graph_band* band) {
  if (!selects_within_zone(band))
    return band->across < 0 ? SONDE_WIDEST_LANE : PROBE_TISSUES;
  const int64_t rounds = band->across < 0 ? sonde_divide_up(band->slabs.count, 2) : 0;
  return SONDE_WIDEST_LANE * (int)sonde_min(sonde_max(rounds, 4), 32);
}

bool sonde_place_probes(const pathway_rules* rules, const graph_band* band, int64_t first_layer,
                        int layers, zone_probes* zone) {
  const graph_sequence* sequence = &rules->timeline->sequence;
  *zone =
      (zone_probes){.first_layer = first_layer, .columns = count_columns(band), .layers = layers};
  const int64_t count =
      sonde_divide_up((int64_t)zone->columns * layers, SONDE_WIDEST_LANE) * SONDE_WIDEST_LANE;
  graph_site* sites = sonde_take_memory((size_t)count * sizeof *sites);
  _Static_assert(sizeof(probe_tissue) % sizeof(double) == 0, "probes are records of numbers");
  zone->probes.job = (graph_job){.sequence = sequence,
                                 .voxels = rules->tissues->probes[0].voxel,
                                 .sites = sites,
                                 .site_count = count,
                                 .voxel_numbers = sizeof(probe_tissue) / sizeof(double),
                                 .diffusivities = rules->diffusivities,
                                 .shims = rules->survey->shims};
  zone->probes.solved = sonde_take_memory(
      (size_t)(count * (PROBE_NUMBERS + MAP_NUMBERS * (sequence->pulses.count + 1))) *
      rules->real_bytes);
  if (!sites || !zone->probes.solved)
    return false;
  for (int64_t i = 0; i < count; ++i) {
    const int column = (int)(i % zone->columns);
    sites[i] = (graph_site){.voxel = column % PROBE_TISSUES, .layers = 1};
    place_column(rules->survey, band, column, sites[i].position);
    if (band->across >= 0)
      sonde_move_to_layer(band, first_layer + i / zone->columns % layers, sites[i].position);
  }
  /* A slice of the usual time-bandwidth product of 4 weighs 1. */
  for (int layer = 0; layer < layers; ++layer)
    zone->weights[layer] = band->across < 0 ? 1.0
                                            : 0.5 * band->reach * layer_spacing(band) *
                                                  sonde_layer_taper(band, first_layer + layer);
  rules->prober(&zone->probes, PROBES_SOLVE, 0, NULL, NULL);
  return true;
}

void sonde_release_probes(zone_probes* zone) {
  sonde_free((void*)zone->probes.job.sites);
  sonde_free(zone->probes.solved);
  *zone = (zone_probes){0};
}
