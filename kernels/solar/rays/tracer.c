#include "solar/rays/tracer.h"

#include <math.h>

static double grid_samples(const sonde_atmosphere* atmosphere) {
  const ray_axis* axes = atmosphere->lattice.axes;
  return (double)(axes[0].samples * axes[1].samples * axes[2].samples);
}

sonde_status sonde_tracer_prepare(ray_tracer* tracer, const sonde_view* view,
                                  const node_recipe* recipe, double seconds_per_cell) {
  sonde_atmosphere* atmosphere = tracer->atmosphere;
  SONDE_TRY(sonde_camera_build(tracer->context, &atmosphere->lattice, view, &tracer->camera));
  SONDE_TRY(sonde_atmosphere_follow(tracer->context, atmosphere, recipe));
  const int64_t* size = tracer->camera.frame.size;
  const double cells = (double)(size[0] * size[1]) * sonde_camera_cells_per_ray(&tracer->camera) *
                       atmosphere->owned_samples / grid_samples(atmosphere);
  return sonde_choose_backend(tracer->context, seconds_per_cell * cells, &tracer->on_gpu);
}

void sonde_image_axis(const ray_tracer* tracer, int number, double sign, float vector[3]) {
  for (int component = 0; component < 3; ++component) {
    double sum = 0.0;
    for (int axis = 0; axis < 3; ++axis)
      sum += tracer->camera.frame.axes[number][axis] *
             tracer->atmosphere->vector_axes[axis][component];
    vector[component] = (float)(sign * sum);
  }
}

sonde_status sonde_check_refinement(sonde_context* context, double refinement) {
  if (refinement >= 0.1 && refinement <= 32.0)
    return SONDE_OK;
  return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                    "Refinement is %g. Give a factor from 0.1 to 32; 1 is the default.",
                    refinement);
}

sonde_status sonde_check_whole(const ray_tracer* tracer) {
  const sonde_atmosphere* atmosphere = tracer->atmosphere;
  if (atmosphere->owned_samples == grid_samples(atmosphere) ||
      (atmosphere->block_count > 0 && atmosphere->blocks->is_leaf))
    return SONDE_OK;
  return sonde_fail(tracer->context, SONDE_ERROR_ARGUMENT,
                    "The blocks own %.0f samples, and the grid has %.0f. Add each sample once.",
                    tracer->atmosphere->owned_samples, grid_samples(tracer->atmosphere));
}

bool sonde_next_band(const ray_tracer* tracer, sonde_pixel_window* band, progress_span* progress) {
  const int64_t* size = tracer->camera.frame.size;
  return sonde_next_band_of(tracer, &(sonde_pixel_window){{0, 0}, {size[0], size[1]}}, band,
                            progress);
}

bool sonde_next_band_of(const ray_tracer* tracer, const sonde_pixel_window* window,
                        sonde_pixel_window* band, progress_span* progress) {
  /* The number of blocks that a ray meets is about the cube root of their count. */
  const double bytes_per_band = 45e6;
  const double pixels = bytes_per_band / (double)tracer->segments->record_bytes /
                        cbrt((double)tracer->atmosphere->block_count);
  const int64_t* size = window->size;
  const int64_t row = band->size[1] > 0 ? band->first[1] + band->size[1] - window->first[1] : 0;
  /* Bands of whole squares of pixels keep a vector's rays together. */
  const int64_t most_rows = (int64_t)pixels / size[0];
  const int64_t rows =
      sonde_min(most_rows < 4 ? sonde_max(1, most_rows) : most_rows / 4 * 4, size[1] - row);
  *band = (sonde_pixel_window){{window->first[0], window->first[1] + row}, {size[0], rows}};
  *progress =
      (progress_span){(double)row / (double)size[1], (double)(row + rows) / (double)size[1]};
  return rows > 0;
}

static sonde_status walk(const ray_tracer* tracer, void* records, int64_t count, int64_t row_length,
                         const void* stage, progress_span progress) {
  const ray_job job = {.atmosphere = tracer->atmosphere,
                       .block = &tracer->atmosphere->blocks[((sonde_segment*)records)->block],
                       .camera = &tracer->camera,
                       .stage = stage,
                       .records = records,
                       .record_bytes = (int64_t)tracer->segments->record_bytes,
                       .count = count,
                       .row_length = row_length,
                       .progress = progress};
  return tracer->driver(tracer->context, &job);
}

sonde_status sonde_walk_segments(const ray_tracer* tracer, void* records, int64_t count,
                                 const void* stage, progress_span progress) {
  return walk(tracer, records, count, 0, stage, progress);
}

sonde_status sonde_trace_window(const ray_tracer* tracer, const sonde_pixel_window* window,
                                const void* blank, const void* stage, progress_span progress) {
  const double blocks = (double)tracer->atmosphere->block_count;
  segment_list* list = tracer->segments;
  list->count = 0;
  for (int32_t block = 0; block < tracer->atmosphere->block_count; ++block) {
    const progress_span share = sonde_part_of(progress, block / blocks, (block + 1) / blocks);
    const int64_t first = list->count;
    sonde_progress_span(tracer->context, share.from, share.from);
    SONDE_TRY(sonde_cut_segments(tracer->context, &tracer->camera, tracer->atmosphere, block,
                                 window, blank, list));
    if (list->count > first)
      SONDE_TRY(walk(tracer, sonde_segment_at(list, first), list->count - first,
                     list->by_pixel ? window->size[0] : 0, stage, share));
  }
  return SONDE_OK;
}
