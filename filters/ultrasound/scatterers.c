#include "filters/ultrasound/scatterers.h"

enum {
  SCATTERER_NUMBERS = sizeof(sonde_moving_scatterer) / sizeof(double),
  SPECKLE_NUMBERS = 4 /* x, y, z and the reflectivity */
};

static sonde_field column_of(const sonde_moving_scatterer* rows, int64_t count, int column) {
  return sonde_field_component(rows, SONDE_FLOAT64, count, 1, 1, SCATTERER_NUMBERS, column);
}

static void reach_of_image(sonde_scene* scene) {
  const sonde_grid* grid = scene->image.grid;
  for (int corner = 0; corner < 8; ++corner) {
    int64_t sample[3];
    for (int axis = 0; axis < 3; ++axis)
      sample[axis] = (corner >> axis & 1) * (grid->axes[axis].size - 1);
    reach_add(&scene->reach,
              in_probe_frame(scene->probe, grid_position(grid, sample), scene->unit));
  }
}

static void reach_of_mesh(sonde_job* job, sonde_scene* scene) {
  for (int64_t b = 0; b < scene->input->blocks.count; ++b) {
    const sonde_block* block = scene->input->blocks.at[b];
    job_poll(job);
    for (int64_t i = 0; i < block_sample_count(block, SONDE_ON_POINTS); ++i)
      reach_add(&scene->reach, in_probe_frame(scene->probe, block_point(block, i), scene->unit));
  }
  reach_join(job, &scene->reach);
}

static void reach_of_points(sonde_job* job, sonde_scene* scene) {
  const sonde_scatterer_list points = scatterers_of_points(job, scene);
  for (int64_t i = 0; i < points.count; ++i)
    reach_add(&scene->reach,
              in_probe_frame(scene->probe, vector_of(points.at[i].position), scene->unit));
  job_free(points.at);
  reach_join(job, &scene->reach);
}

void classify_scene(sonde_job* job, sonde_scene* scene, bool as_points) {
  const sonde_input* input = scene->input;
  double dimension = 0.0;
  for (int64_t b = 0; b < input->blocks.count; ++b)
    if (input->blocks.at[b]->cells > 0)
      dimension = fmax(dimension, input->blocks.at[b]->cell_dimension);
  team_reduce(job, &dimension, 1, SONDE_MAXIMUM);
  scene->dimension = (int)dimension;
  scene->kind = input->all_lattices            ? SCENE_IMAGE
                : as_points || dimension < 2.0 ? SCENE_POINTS
                                               : SCENE_MESH;
}

void survey_scene(sonde_job* job, sonde_scene* scene) {
  scene->reach = NO_REACH;
  if (scene->kind == SCENE_POINTS) {
    reach_of_points(job, scene);
    return;
  }
  if (scene->kind == SCENE_IMAGE) {
    scene->image = volume_of(job, scene->input, scene->quantities, SCENE_QUANTITIES);
    grid_require_uniform(job, scene->image.grid, "Input");
    reach_of_image(scene);
  } else {
    reach_of_mesh(job, scene);
  }
  if (scene->reach.high.at[2] < scene->probe->info->low[2] + 1e-3)
    refuse_unusual(
        job, "All of Input lies on or behind the transducer's face, which starts out looking "
             "along +z. Turn an image in x and y by 90 degrees about x with Transform, or move "
             "the transducer");
}

sonde_scatterer_list scatterers_of_points(sonde_job* job, const sonde_scene* scene) {
  sonde_scatterer_list list = {NEW(job, sonde_moving_scatterer, 1)};
  const sonde_mark mark = job_mark(job);
  sonde_batches* batches =
      batches_of_input(job, scene->quantities, scene->quantities[SCENE_MOTION].array ? 2 : 1);
  for (const sonde_batch* batch; (batch = next_batch(job, batches));) {
    const int64_t count = batch->size[0];
    list.at = job_reserve(job, list.at, list.count + count, sizeof *list.at);
    const sonde_moving_scatterer* rows = list.at + list.count;
    field_copy(*batch->quantities[SCENE_REFLECTIVITY].at, column_of(rows, count, 3));
    for (int k = 0; k < 3; ++k) {
      field_copy(batch->positions.at[k], column_of(rows, count, k));
      field_copy(scene->quantities[SCENE_MOTION].array ? batch->quantities[SCENE_MOTION].at[k]
                                                       : sonde_field_constant(0.0),
                 column_of(rows, count, SPECKLE_NUMBERS + k));
    }
    const sonde_numbers counted = field_numbers(job, batch->weight, count);
    for (int64_t i = 0; i < count; ++i)
      if (counted.at[i] != 0.0)
        list.at[list.count++] = rows[i];
  }
  job_rewind(job, mark);
  return list;
}

void append_speckle(sonde_job* job, const sonde_speckle_params* params, const sonde_tissue* tissue,
                    int64_t first, int64_t count, sonde_scatterer_list* list) {
  list->at = job_reserve(job, list->at, list->count + count, sizeof *list->at);
  double(*rows)[SPECKLE_NUMBERS] = job_allocate(job, count, sizeof *rows);
  job_check(job, sonde_speckle_fill(job_context(job), params, tissue, first, count, (double*)rows));
  for (int64_t i = 0; i < count; ++i)
    list->at[list->count++] =
        (sonde_moving_scatterer){{rows[i][0], rows[i][1], rows[i][2]}, rows[i][3]};
  job_free(rows);
}

sonde_scatterer_list speckle_of_image(sonde_job* job, const sonde_scene* scene) {
  sonde_scatterer_list list = {NEW(job, sonde_moving_scatterer, 1)};
  const sonde_mark mark = job_mark(job);
  const sonde_volume* image = &scene->image;
  const sonde_box whole = grid_whole(image->grid);
  const sonde_even_lattice lattice = grid_lattice(image->grid, whole);
  sonde_tissue tissue = {
      .reflectivity = *volume_fetch(job, image, &scene->quantities[SCENE_REFLECTIVITY], whole).at};
  fields_store(volume_fetch(job, image, &scene->quantities[SCENE_MOTION], whole),
               tissue.displacement);
  COPY_LATTICE(tissue, lattice);
  int64_t total = 0;
  job_check(job, sonde_speckle_count(job_context(job), &scene->speckle, &tissue, &total));
  const int64_t first = share_start(job, total, team_rank(job));
  append_speckle(job, &scene->speckle, &tissue, first,
                 share_start(job, total, team_rank(job) + 1) - first, &list);
  job_rewind(job, mark);
  return list;
}

sonde_scatterers scatterers_view(sonde_job* job, sonde_scatterer_list list, double unit) {
  if (list.count == 0) /* one with no echo */
    list = (sonde_scatterer_list){NEW(job, sonde_moving_scatterer, 1), 1};
  sonde_scatterers view = {sonde_sites_defaults(), column_of(list.at, list.count, 3)};
  view.sites.length_unit = unit;
  for (int axis = 0; axis < 3; ++axis) {
    view.sites.size[axis] = axis == 0 ? list.count : 1;
    view.sites.position[axis] = column_of(list.at, list.count, axis);
  }
  return view;
}
