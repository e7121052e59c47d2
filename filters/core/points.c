#include "filters/core/points.h"

#include "filters/core/mesh.h"
#include "filters/core/sample_volumes.h"
#include "filters/core/stage_state.h"

#include <stdlib.h>

typedef LIST(sonde_vector) point_list;

typedef struct bounds {
  sonde_vector low, high;
} bounds;

/* A block's samples, and which of them count in a sum. */
typedef struct cloud {
  sonde_block* block;
  int64_t count;
  uint8_t* counts;
  bounds reach; /* empty unless the pieces are of a mesh, which repeats the points on its borders */
  sonde_sample_volumes weights; /* which stand in for the counts, unless their dimension is 0 */
} cloud;

struct sonde_batches {
  const sonde_quantity* quantities;
  const sonde_array_spec* results;
  int64_t quantity_count, result_count;
  sonde_place place;
  LIST(cloud) clouds;
  int64_t given;
  sonde_span progress; /* as the first batch found it */
  bool image_is_waiting;
  sonde_batch batch;
  sonde_pool* batch_pool;
};

static sonde_vector lattice_cell_centre(const sonde_block* block, int64_t cell) {
  int64_t first = 0, last = 0, stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t nodes = block->extent.size[axis], cells = sonde_max(nodes - 1, 1);
    first += cell % cells * stride;
    last += (cell % cells + (nodes > 1)) * stride;
    cell /= cells;
    stride *= nodes;
  }
  const sonde_vector corner = block_point(block, first);
  return vector_sum(corner,
                    vector_scaled(vector_difference(block_point(block, last), corner), 0.5));
}

sonde_fields block_positions(sonde_job* job, const sonde_block* block, sonde_place place) {
  const int64_t size[3] = {block_sample_count(block, place), 1, 1};
  if (block->kind == SONDE_POINTS && place == SONDE_ON_POINTS)
    return fields_of_array(job, block->coordinates[0], size);
  const sonde_fields positions = fields_allocate(job, size, 3, SONDE_FLOAT64);
  sonde_vector* vectors = positions.memory;
  if (block->kind == SONDE_POINTS)
    mesh_cell_centres(job, block, positions.memory);
  for (int64_t i = 0; block->kind != SONDE_POINTS && i < size[0]; ++i)
    vectors[i] = place == SONDE_ON_POINTS ? block_point(block, i) : lattice_cell_centre(block, i);
  return positions;
}

static cloud cloud_of(sonde_job* job, sonde_block* block, sonde_place place, bool is_alone) {
  cloud made = {block, block_sample_count(block, place), .reach = {{{1, 1, 1}}, {{-1, -1, -1}}}};
  made.counts = job_allocate(job, made.count, 1);
  const sonde_array* ghosts = block_ghost_flags(block, place);
  for (int64_t i = 0; i < made.count; ++i)
    made.counts[i] = !(ghost_flags_at(ghosts, i) & GHOST_DUPLICATE);
  if (place == SONDE_ON_POINTS && block->cells > 0 && block->cell_dimension > 0 && !is_alone)
    block_bounds(block, &made.reach.low, &made.reach.high);
  return made;
}

static bool bounds_meet(bounds a, bounds b) {
  for (int k = 0; k < 3; ++k)
    if (!(fmax(a.low.at[k], b.low.at[k]) <= fmin(a.high.at[k], b.high.at[k])))
      return false;
  return true;
}

/* Tells the block with this number which of its points an earlier block counts. */
static void put_counted(sonde_job* job, const cloud* earlier, bounds later, int64_t number,
                        sonde_message* message) {
  for (int64_t i = 0, count = bounds_meet(earlier->reach, later) ? earlier->count : 0; i < count;
       ++i) {
    const sonde_vector point = block_point(earlier->block, i);
    if (earlier->counts[i] && bounds_meet((bounds){point, point}, later)) {
      message_put_count(job, message, number);
      MESSAGE_PUT(job, message, point);
    }
  }
}

static int compare_points(const void* a, const void* b) {
  int order = 0;
  for (int k = 0; k < 3 && order == 0; ++k)
    order = compare_numbers((const double*)a + k, (const double*)b + k);
  return order;
}

static void discount(const cloud* later, point_list counted) {
  if (counted.count == 0)
    return;
  qsort(counted.at, (size_t)counted.count, sizeof *counted.at, compare_points);
  for (int64_t i = 0; i < later->count; ++i) {
    const sonde_vector point = block_point(later->block, i);
    if (bsearch(&point, counted.at, (size_t)counted.count, sizeof point, compare_points))
      later->counts[i] = 0;
  }
}

/* A point that several blocks of a mesh hold counts in the first of them. */
static void count_shared_points_once(sonde_job* job, const cloud* clouds, int64_t count) {
  const sonde_mark mark = job_mark(job);
  sonde_message own = {0};
  for (int64_t i = 0; i < count; ++i)
    MESSAGE_PUT(job, &own, clouds[i].reach);
  sonde_message *reaches = team_share(job, own), *taken = NEW(job, sonde_message, team_size(job));
  for (int rank = team_rank(job); rank < team_size(job); ++rank)
    for (int64_t later = 0; message_has_more(&reaches[rank]); ++later) {
      bounds reach;
      MESSAGE_TAKE(job, &reaches[rank], reach);
      for (int64_t i = 0; i < (rank == team_rank(job) ? later : count); ++i)
        put_counted(job, &clouds[i], reach, later, &taken[rank]);
    }
  taken = team_exchange(job, taken);
  point_list* counted = NEW(job, point_list, count);
  for (int rank = 0; rank < team_size(job); ++rank)
    while (message_has_more(&taken[rank])) {
      point_list* points = &counted[message_take_count(job, &taken[rank])];
      sonde_vector point;
      MESSAGE_TAKE(job, &taken[rank], point);
      APPEND(job, *points, point);
    }
  for (int64_t i = 0; i < count; ++i)
    discount(&clouds[i], counted[i]);
  job_rewind(job, mark);
}

static void clear_pool(void* pool) { pool_clear(pool); }

static sonde_batches* new_batches(sonde_job* job, const sonde_quantity* quantities, int64_t count) {
  sonde_batches* batches = NEW(job, sonde_batches, 1);
  batches->quantities = job_copy(job, quantities, count, sizeof *quantities);
  batches->quantity_count = count;
  batches->place = common_place(job, quantities, count);
  batches->batch.quantities = NEW(job, sonde_fields, count);
  batches->batch_pool = NEW(job, sonde_pool, 1);
  job_defer(job, clear_pool, batches->batch_pool);
  return batches;
}

static void find_clouds(sonde_job* job, sonde_batches* batches, const sonde_data* data) {
  const bool is_alone = team_size(job) == 1 && data->block_count == 1;
  for (int64_t i = 0; i < data->block_count; ++i)
    if (block_sample_count(&data->blocks[i], batches->place) > 0)
      APPEND(job, batches->clouds, cloud_of(job, &data->blocks[i], batches->place, is_alone));
  count_shared_points_once(job, batches->clouds.at, batches->clouds.count);
}

void declare_points(sonde_job* job, int port, const sonde_quantity* quantities, int64_t count) {
  const sonde_input* input = job_input(job, 0);
  if (input->all_images)
    declare_grid(job, port, volume_of(job, input, quantities, count).grid);
}

static sonde_field owned_mask(sonde_job* job, const sonde_output* image) {
  if (box_equals(image->box, image->owned))
    return sonde_field_constant(1.0);
  const sonde_field mask = fields_allocate(job, image->box.size, 1, SONDE_UINT8).at[0];
  field_fill(mask, 0.0);
  if (!box_is_empty(image->owned))
    field_fill(field_window(mask, box_within(image->owned, image->box)), 1.0);
  return mask;
}

static void prepare_image(sonde_job* job, int port, sonde_batches* batches) {
  const sonde_volume volume =
      volume_of(job, job_input(job, 0), batches->quantities, batches->quantity_count);
  const sonde_output image = output_image(job, port, volume.grid, CUT_ANY_AXIS);
  const sonde_even_lattice lattice = grid_lattice(volume.grid, image.box);
  sonde_batch* batch = &batches->batch;
  COPY_LATTICE(*batch, lattice);
  batch->positions = fields_constant(job, (double[3]){0}, 3);
  batch->weight = owned_mask(job, &image);
  for (int64_t i = 0; i < batches->quantity_count; ++i)
    batch->quantities[i] = volume_fetch(job, &volume, &batches->quantities[i], image.box);
  for (int64_t i = 0; i < batches->result_count; ++i)
    batch->results[i] = output_add_as(job, &image, batches->results[i]);
  batches->image_is_waiting = !box_is_empty(image.box);
}

sonde_batches* batches_with_results(sonde_job* job, int port, const sonde_quantity* quantities,
                                    int64_t count, const sonde_array_spec* results,
                                    int64_t result_count) {
  const sonde_input* input = job_input(job, 0);
  sonde_batches* batches = new_batches(job, quantities, count);
  batches->results = job_copy(job, results, result_count, sizeof *results);
  batches->result_count = result_count;
  batches->batch.results = NEW(job, sonde_fields, result_count);
  if (input->all_images) {
    prepare_image(job, port, batches);
    return batches;
  }
  sonde_data* output = job_output(job, port);
  for (int64_t i = 0; i < input->blocks.count; ++i)
    if (!data_add_copy(output, input->blocks.at[i], false))
      fail_for_memory(job);
  find_clouds(job, batches, output);
  return batches;
}

sonde_batches* batches_of_input(sonde_job* job, const sonde_quantity* quantities, int64_t count) {
  sonde_batches* batches = new_batches(job, quantities, count);
  find_clouds(job, batches, job_input(job, 0)->data);
  return batches;
}

bool input_is_even(sonde_job* job, const sonde_quantity* quantities, int64_t count,
                   sonde_even_lattice* lattice) {
  const sonde_input* input = job_input(job, 0);
  if (input->all_images) {
    const sonde_grid* grid = volume_of(job, input, quantities, count).grid;
    *lattice = grid_lattice(grid, grid_whole(grid));
  }
  if (input->all_images || !input->all_lattices)
    return input->all_images;
  double gaps[2][3] = {{-INFINITY, -INFINITY, -INFINITY}}; /* minus the least, and the largest */
  bool has_images = false;
  for (int64_t b = 0; b < input->blocks.count; ++b) {
    const sonde_block* block = input->blocks.at[b];
    has_images |= block->kind == SONDE_IMAGE;
    for (int axis = 0; axis < 3 && block->kind != SONDE_IMAGE; ++axis)
      for (int64_t i = 1; i < block->extent.size[axis]; ++i) {
        const double gap = fabs(array_number(block->coordinates[axis], i) -
                                array_number(block->coordinates[axis], i - 1));
        gaps[0][axis] = fmax(gaps[0][axis], -gap);
        gaps[1][axis] = fmax(gaps[1][axis], gap);
      }
  }
  team_reduce(job, (double*)gaps, 6, SONDE_MAXIMUM);
  sonde_vector low, high;
  input_bounds(job, input, &low, &high);
  bool is_even = !team_any(job, has_images);
  const bool on_cells = common_place(job, quantities, count) == SONDE_ON_CELLS;
  *lattice = (sonde_even_lattice){0};
  for (int axis = 0; axis < 3; ++axis) {
    const double extent = high.at[axis] - low.at[axis], gap = gaps[1][axis];
    const double steps = gap > 0.0 ? round(2.0 * extent / (gap - gaps[0][axis])) : 0.0;
    is_even &= gap > 0.0 ? -gaps[0][axis] > 0.999 * gap && steps < 1e9 : extent == 0.0;
    lattice->size[axis] = is_even && steps > 0.0 ? (int64_t)steps + !on_cells : 1;
    lattice->step[axis][axis] = steps > 0.0 ? extent / steps : 1.0;
    lattice->origin[axis] = low.at[axis] + (on_cells && steps > 0.0 ? 0.5 * extent / steps : 0.0);
  }
  return is_even;
}

sonde_mean_sample weigh_by_volume(sonde_job* job, sonde_batches* batches) {
  if (input_is_even(job, batches->quantities, batches->quantity_count, &(sonde_even_lattice){0}))
    return (sonde_mean_sample){0};
  cloud* clouds = batches->clouds.at;
  double dimension = 0.0, sums[2] = {0.0, 0.0}; /* of the volumes, and of the samples */
  for (int64_t c = 0; c < batches->clouds.count; ++c) {
    clouds[c].weights = block_sample_volumes(job, clouds[c].block, batches->place);
    dimension = fmax(dimension, clouds[c].weights.dimension);
  }
  team_reduce(job, &dimension, 1, SONDE_MAXIMUM);
  for (int64_t c = 0; c < batches->clouds.count; ++c)
    for (int64_t i = 0; clouds[c].weights.dimension > 0 && i < clouds[c].count; ++i) {
      /* A block of boundary faces beside the solids adds nothing. */
      const bool is_solid = clouds[c].weights.dimension == (int)dimension;
      sums[0] += clouds[c].weights.at[i] *= is_solid;
      sums[1] += is_solid && clouds[c].counts[i];
    }
  team_reduce(job, sums, 2, SONDE_SUM);
  const double mean = sums[0] > 0.0 && sums[1] > 0.0 ? sums[0] / sums[1] : 0.0;
  for (int64_t c = 0; c < batches->clouds.count; ++c) {
    clouds[c].weights.dimension *= mean > 0.0;
    for (int64_t i = 0; clouds[c].weights.dimension > 0 && i < clouds[c].count; ++i)
      clouds[c].weights.at[i] /= mean;
  }
  return (sonde_mean_sample){mean, mean > 0.0 ? (int)dimension : 0};
}

static void clear_roles(sonde_arrays* arrays) {
  arrays->roles[SONDE_SCALARS] = arrays->roles[SONDE_VECTORS] = NULL;
}

const sonde_batch* next_batch(sonde_job* job, sonde_batches* batches) {
  sonde_batch* batch = &batches->batch;
  pool_clear(batches->batch_pool);
  if (batches->image_is_waiting) {
    batches->image_is_waiting = false;
    return batch;
  }
  if (batches->given == batches->clouds.count)
    return NULL;
  const sonde_mark mark = job_mark(job);
  const cloud* next = &batches->clouds.at[batches->given];
  const sonde_box all = {.size = {next->count, 1, 1}};
  memcpy(batch->size, all.size, sizeof all.size);
  batch->positions = block_positions(job, next->block, batches->place);
  batch->weight = next->weights.dimension > 0
                      ? sonde_field_dense(next->weights.at, SONDE_FLOAT64, next->count, 1, 1)
                      : sonde_field_dense(next->counts, SONDE_UINT8, next->count, 1, 1);
  for (int64_t i = 0; i < batches->quantity_count; ++i)
    batch->quantities[i] =
        quantity_view(job, &batches->quantities[i], next->block, batches->place, all.size, all);
  if (batches->results) {
    const double share = 1.0 / (double)batches->clouds.count;
    batches->progress = batches->given == 0 ? job_span(job) : batches->progress;
    job_progress_within(job, batches->progress, share * (double)batches->given,
                        share * (double)(batches->given + 1));
    clear_roles(&next->block->arrays[batches->place]);
  }
  for (int64_t i = 0; batches->results && i < batches->result_count; ++i)
    batch->results[i] =
        block_add_array(job, next->block, batches->place, all.size, batches->results[i]);
  job_keep_since(job, mark, batches->batch_pool);
  ++batches->given;
  return batch;
}
