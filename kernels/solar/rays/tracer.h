/* What the front ends of all kinds of light share: one call's passes over blocks and bands. A band
 * is the rows of the image whose segments are in memory at one time. */
#ifndef SONDE_RAYS_TRACER_H
#define SONDE_RAYS_TRACER_H

#include "solar/rays/ray_job.h"
#include "solar/rays/segments.h"

/* The front end sets all but the camera and the back end, and releases the camera whatever the
 * status. */
typedef struct ray_tracer {
  sonde_context* context;
  sonde_atmosphere* atmosphere;
  ray_camera camera;
  bool on_gpu;
  ray_driver* driver;
  segment_list* segments;
} ray_tracer;

/* Builds the camera, readies the atmosphere for the recipe and chooses the back end. */
sonde_status sonde_tracer_prepare(ray_tracer* tracer, const sonde_view* view,
                                  const node_recipe* recipe, double seconds_per_cell);

/* One of the image frame's axes times `sign`, in the components that the plasma's vectors have. */
void sonde_image_axis(const ray_tracer* tracer, int number, double sign, float vector[3]);

sonde_status sonde_check_refinement(sonde_context* context, double refinement);

/* Fails unless the atmosphere's blocks make up the grid. */
sonde_status sonde_check_whole(const ray_tracer* tracer);

/* Moves `band`, which starts as zeros, to the next rows of the image; false at the end. */
bool sonde_next_band(const ray_tracer* tracer, sonde_pixel_window* band, progress_span* progress);
/* The same within a window of the image. */
bool sonde_next_band_of(const ray_tracer* tracer, const sonde_pixel_window* window,
                        sonde_pixel_window* band, progress_span* progress);

/* Replaces the tracer's segments by those of the window's rays. Each record starts as a copy of
 * `blank`, and is traced through its block. */
sonde_status sonde_trace_window(const ray_tracer* tracer, const sonde_pixel_window* window,
                                const void* blank, const void* stage, progress_span progress);

/* Traces records that are already cut. They are all of one block, and there is at least one. */
sonde_status sonde_walk_segments(const ray_tracer* tracer, void* records, int64_t count,
                                 const void* stage, progress_span progress);

#endif
