/* The ordered composite of a pixel's continuum segments, from front to back. */
#include "solar/continuum/continuum_composite.h"

#include "core/field.h"
#include "solar/rays/segments.h"

#include <math.h>
#include <stdatomic.h>

typedef struct composite_job {
  const sonde_continuum_result* outputs;
  atomic_bool *pending, *thick;
} composite_job;

typedef struct joined_ray {
  double intensity, depth;
  float tau1_height;
  bool pending;
} joined_ray;

static joined_ray join(sonde_segment* const* order, int32_t count, bool wants_height) {
  joined_ray ray = {.tau1_height = NAN};
  sonde_continuum_segment* surface = NULL;
  double above_surface = 0.0;
  for (int32_t i = 0; i < count; ++i) {
    sonde_continuum_segment* part = (sonde_continuum_segment*)order[i];
    if (ray.depth < 1.0) {
      surface = part;
      above_surface = ray.depth;
    }
    ray.intensity += (i > 0 ? exp(-ray.depth) : 1.0) * part->intensity;
    ray.depth += part->optical_depth;
  }
  if (!surface || !wants_height || !(ray.depth >= 1.0))
    return ray;
  /* A segment knows the height at which its own optical depth reaches 1. That is the ray's too if
   * next to nothing lies in front of it; otherwise the segment must be walked again. */
  ray.pending = above_surface > 1e-7 || isnan(surface->tau1_height);
  if (ray.pending) {
    surface->segment.flags |= SONDE_SEGMENT_PENDING;
    surface->optical_depth = (float)above_surface;
  } else {
    ray.tau1_height = surface->tau1_height;
  }
  return ray;
}

static void composite_pixels(const void* data, const ordered_pixels* pixels) {
  const composite_job* job = data;
  const sonde_continuum_result* outputs = job->outputs;
  float intensity[MOST_VISITED_PIXELS] = {0}, depth[MOST_VISITED_PIXELS] = {0};
  float height[MOST_VISITED_PIXELS] = {0};
  uint8_t valid[MOST_VISITED_PIXELS] = {0};
  bool pending = false, thick = false;
  for (int64_t i = 0; i < pixels->count; ++i) {
    const joined_ray ray =
        join(pixels->order + pixels->starts[i], pixels->starts[i + 1] - pixels->starts[i],
             outputs->tau1_height.data != NULL);
    valid[i] = isfinite(ray.intensity) && isfinite(ray.depth);
    intensity[i] = valid[i] ? (float)ray.intensity : NAN;
    depth[i] = valid[i] ? (float)ray.depth : NAN;
    height[i] = ray.tau1_height;
    pending |= ray.pending;
    thick |= valid[i] && ray.depth >= 1.0;
  }
  sonde_field_write(&outputs->intensity, pixels->first, pixels->count, SONDE_FLOAT32, intensity);
  sonde_field_write(&outputs->optical_depth, pixels->first, pixels->count, SONDE_FLOAT32, depth);
  sonde_field_write(&outputs->tau1_height, pixels->first, pixels->count, SONDE_FLOAT32, height);
  sonde_field_write(&outputs->valid, pixels->first, pixels->count, SONDE_UINT8, valid);
  if (pending)
    atomic_store(job->pending, true);
  if (thick)
    atomic_store(job->thick, true);
}

sonde_status sonde_composite_checked(sonde_context* context, const sonde_pixel_window* window,
                                     sonde_continuum_segment* segments, int64_t count,
                                     const sonde_continuum_result* outputs,
                                     composite_findings* findings) {
  atomic_bool pending = false, thick = false;
  const composite_job job = {outputs, &pending, &thick};
  const segment_list list = {segments, sizeof *segments, count, count, false};
  SONDE_TRY(sonde_visit_in_order(context, window, &list, composite_pixels, &job));
  *findings = (composite_findings){pending, thick};
  return SONDE_OK;
}

sonde_status sonde_check_continuum_outputs(sonde_context* context,
                                           const sonde_continuum_result* outputs,
                                           const int64_t image_size[2]) {
  if (!outputs)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "The outputs are NULL. Pass some to fill.");
  const int64_t size[3] = {image_size[0], image_size[1], 1};
  SONDE_TRY(sonde_check_outputs(context, "Intensity", &outputs->intensity, 1, size));
  SONDE_TRY(sonde_check_outputs(context, "OpticalDepth", &outputs->optical_depth, 1, size));
  SONDE_TRY(sonde_check_outputs(context, "Tau1Height", &outputs->tau1_height, 1, size));
  return sonde_check_outputs(context, "Valid", &outputs->valid, 1, size);
}

sonde_status sonde_continuum_composite(sonde_context* context, const sonde_pixel_window* window,
                                       sonde_continuum_segment* segments, int64_t count,
                                       const sonde_continuum_result* outputs) {
  SONDE_BEGIN(context);
  SONDE_TRY(sonde_check_window(context, window, (const int64_t[2]){INT32_MAX, INT32_MAX}));
  SONDE_TRY(sonde_check_continuum_outputs(context, outputs, window->size));
  SONDE_TRY(sonde_check_segments(context, segments, count));
  composite_findings findings;
  return sonde_composite_checked(context, window, segments, count, outputs, &findings);
}
