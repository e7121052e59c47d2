/* Fills a mesh with speckle. Each cell draws points in a box around it and keeps those inside, so
 * any shape of cell gets its share. Its draws follow from the seed and from where it lies, so they
 * do not depend on the mesh's partition or on its displacement. */
#include "core/random.h"
#include "filters/core/mesh.h"
#include "filters/core/sample_volumes.h"
#include "filters/ultrasound/scatterers.h"
#include "ultrasound/speckle.h"

#include <stdlib.h>

typedef struct seeding {
  const sonde_scene* scene;
  const sonde_block* block;
  const sonde_array* values[SCENE_QUANTITIES]; /* NULL for a constant */
  double per_volume;                           /* of the scatterers; for a surface, per area */
  sonde_scatterer_list list;

  /* The present cell. */
  int64_t cell, count;
  const int64_t* points;
  sonde_vector* corners;
  double* weights;
} seeding;

typedef struct cell_box {
  sonde_vector corner, edges[3];
  double volume;
} cell_box;

/* In single precision, and whatever the order of the cell's points. */
static uint64_t seed_of_cell(const seeding* s) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < s->count; ++i) {
    uint64_t mixed = s->scene->speckle.seed;
    for (int k = 0; k < 3; ++k) {
      const union {
        float value;
        uint32_t bits;
      } coordinate = {(float)s->corners[i].at[k] + 0.0F};
      mixed = sonde_random_bits(mixed, coordinate.bits);
    }
    sum += mixed;
  }
  return sum;
}

/* Along the cell's longest chord from its first point, so that it is tight for a sliver too. */
static cell_box box_around_cell(const seeding* s) {
  cell_box box = {s->corners[0], .volume = 1.0};
  sonde_vector axes[3] = {0};
  for (int axis = 0; axis < s->scene->dimension; ++axis) {
    for (int64_t i = 1; i < s->count; ++i) {
      sonde_vector chord = vector_difference(s->corners[i], s->corners[0]);
      for (int k = 0; k < axis; ++k)
        chord = vector_difference(chord, vector_scaled(axes[k], dot(chord.at, axes[k].at)));
      if (dot(chord.at, chord.at) > dot(axes[axis].at, axes[axis].at))
        axes[axis] = chord;
    }
    const double length = sqrt(dot(axes[axis].at, axes[axis].at));
    axes[axis] = vector_scaled(axes[axis], length > 0.0 ? 1.0 / length : 0.0);
    double low = 0.0;
    for (int64_t i = 1; i < s->count; ++i)
      low = fmin(low, dot(vector_difference(s->corners[i], s->corners[0]).at, axes[axis].at));
    box.corner = vector_sum(box.corner, vector_scaled(axes[axis], low));
    box.edges[axis] = vector_scaled(axes[axis], length - low);
    box.volume *= length - low;
  }
  return box;
}

/* A triangle or a tetrahedron needs no box: the gaps between sorted uniform numbers are weights
 * that fill it evenly. */
static double simplex_volume(const seeding* s) {
  const sonde_vector* p = s->corners;
  sonde_vector normal;
  cross(vector_difference(p[1], p[0]).at, vector_difference(p[2], p[0]).at, normal.at);
  return s->count == 3 ? 0.5 * sqrt(dot(normal.at, normal.at))
                       : fabs(dot(normal.at, vector_difference(p[3], p[0]).at)) / 6.0;
}

static void draw_in_simplex(const seeding* s, uint64_t seed) {
  double cuts[4] = {1.0, 1.0, 1.0, 1.0};
  for (int64_t i = 0; i + 1 < s->count; ++i)
    cuts[i] = sonde_random_uniform(seed, (uint64_t)i);
  qsort(cuts, 3, sizeof *cuts, compare_numbers);
  for (int64_t i = 0; i < s->count; ++i)
    s->weights[i] = cuts[i] - (i > 0 ? cuts[i - 1] : 0.0);
}

static bool draw_in_box(sonde_job* job, const seeding* s, const cell_box* box, uint64_t seed) {
  sonde_vector position = box->corner;
  for (int axis = 0; axis < 3; ++axis)
    position = vector_sum(
        position, vector_scaled(box->edges[axis], sonde_random_uniform(seed, (uint64_t)axis)));
  return mesh_interpolate(job, s->block, s->cell, position, s->weights);
}

static double interpolated(const seeding* s, enum scene_quantity which, int component) {
  const sonde_quantity* quantity = &s->scene->quantities[which];
  const sonde_array* values = s->values[which];
  if (!values)
    return quantity->constant[component];
  if (quantity->place == SONDE_ON_CELLS)
    return array_number(values, s->cell * quantity->components + component);
  double sum = 0.0;
  for (int64_t i = 0; i < s->count; ++i)
    sum += s->weights[i] * array_number(values, s->points[i] * quantity->components + component);
  return sum;
}

static void fill_cell(sonde_job* job, seeding* s) {
  const sonde_speckle_params* speckle = &s->scene->speckle;
  const bool is_simplex = s->count == s->scene->dimension + 1;
  const cell_box box = is_simplex ? (cell_box){.volume = simplex_volume(s)} : box_around_cell(s);
  const uint64_t seed = seed_of_cell(s);
  const double draws = floor(box.volume * s->per_volume + sonde_random_uniform(seed, UINT64_MAX));
  if (draws > 2e9)
    fail(job,
         "A cell of the mesh would need %.3g scatterers. Check LengthUnit, clip the mesh, or "
         "lower ScattererDensity.",
         draws);
  for (uint64_t draw = 0; (double)draw < draws; ++draw) {
    const uint64_t own = sonde_random_bits(seed, draw);
    if (draw % 1024 == 1023)
      job_poll(job);
    if (is_simplex)
      draw_in_simplex(s, own);
    else if (!draw_in_box(job, s, &box, own))
      continue;
    sonde_moving_scatterer made = {
        .reflectivity = sonde_speckle_strength(speckle, sonde_random_uniform(own, 3)) *
                        interpolated(s, SCENE_REFLECTIVITY, 0)};
    for (int k = 0; k < 3; ++k) {
      made.position[k] = speckle->displacement_scale * interpolated(s, SCENE_MOTION, k);
      for (int64_t i = 0; i < s->count; ++i)
        made.position[k] += s->weights[i] * s->corners[i].at[k];
    }
    APPEND(job, s->list, made);
  }
}

static void fill_block(sonde_job* job, seeding* s) {
  const sonde_block* block = s->block;
  for (int which = 0; which < SCENE_QUANTITIES; ++which) {
    const sonde_quantity* quantity = &s->scene->quantities[which];
    s->values[which] = quantity->array ? quantity_find(job, quantity, block) : NULL;
    if (s->values[which])
      fields_of_array(job, s->values[which],
                      (int64_t[]){block_sample_count(block, quantity->place), 1, 1});
  }
  const int64_t at_once = 4096;
  for (int64_t first = 0; first < block->cells; first += at_once) {
    const sonde_mark mark = job_mark(job);
    const int64_t count = sonde_min(at_once, block->cells - first);
    const sonde_cells cells = mesh_cells(job, block, first, count);
    for (int64_t i = 0; i < count; ++i) {
      s->cell = first + i;
      s->points = cells.points + cells.offsets[i];
      s->count = cells.offsets[i + 1] - cells.offsets[i];
      if (cell_type_dimension(cells.types[i]) != s->scene->dimension ||
          s->count <= s->scene->dimension || !cell_counts(block, s->cell, s->points, s->count))
        continue;
      s->corners = job_reserve(job, s->corners, s->count, sizeof *s->corners);
      s->weights = job_reserve(job, s->weights, s->count, sizeof *s->weights);
      for (int64_t k = 0; k < s->count; ++k)
        s->corners[k] = block_point(block, s->points[k]);
      fill_cell(job, s);
    }
    job_rewind(job, mark);
  }
}

/* Before any is drawn, so that a mesh in the wrong unit is refused at once. */
static void require_room(sonde_job* job, const seeding* s) {
  double volume = 0.0;
  for (int64_t b = 0; b < s->scene->input->blocks.count; ++b) {
    const sonde_block* block = s->scene->input->blocks.at[b];
    const sonde_sample_volumes volumes = block_sample_volumes(job, block, SONDE_ON_CELLS);
    for (int64_t i = 0; volumes.dimension == s->scene->dimension && i < block->cells; ++i)
      volume += volumes.at[i];
    job_free(volumes.at);
  }
  const double total = team_sum(job, volume) * s->per_volume;
  if (!(total >= 1.0 && total <= 2e9))
    fail(job,
         "The mesh would hold %.3g scatterers. Check LengthUnit and ScattererDensity, or set "
         "Scatterers to Points to take its points.",
         total);
  job_require_memory(job, volume * s->per_volume * sizeof(sonde_moving_scatterer));
}

sonde_scatterer_list speckle_of_mesh(sonde_job* job, const sonde_scene* scene) {
  seeding s = {scene, .per_volume = sonde_speckle_density(&scene->speckle, scene->dimension),
               .list.at = NEW(job, sonde_moving_scatterer, 1), .corners = NEW(job, sonde_vector, 8),
               .weights = NEW(job, double, 8)};
  require_room(job, &s);
  for (int64_t b = 0; b < scene->input->blocks.count; ++b) {
    s.block = scene->input->blocks.at[b];
    fill_block(job, &s);
  }
  return s.list;
}
