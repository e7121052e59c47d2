/* How the beamformer's CPU drivers cut their work into tasks. */
#ifndef SONDE_ACOUSTICS_BEAMFORMER_TASKS_H
#define SONDE_ACOUSTICS_BEAMFORMER_TASKS_H

#include "core/lanes.h"
#include "core/parallel.h"
#include "ultrasound/beamformer_job.h"

enum {
  PIXELS_IN_TASK = 2048
};

typedef struct pixel_places {
  float along[3][PIXELS_IN_TASK];
  float plane[PIXELS_IN_TASK]; /* the index along z */
} pixel_places;

/* After the last pixel they start again. */
static inline void place_pixels(const beamformer_job* job, int64_t start, pixel_places* places) {
  int64_t index[3] = {start % job->size[0], start / job->size[0] % job->size[1],
                      start / job->size[0] / job->size[1]};
  for (int64_t i = 0; i < PIXELS_IN_TASK; ++i) {
    for (int axis = 0; axis < 3; ++axis)
      places->along[axis][i] = job->coordinates[axis][index[axis]];
    places->plane[i] = (float)index[2];
    for (int axis = 0; axis < 3 && ++index[axis] == job->size[axis]; ++axis)
      index[axis] = 0;
  }
}

LANE_FUNCTION void load_pixels(const pixel_places* places, int64_t first, lane pixel[3]) {
  for (int axis = 0; axis < 3; ++axis)
    pixel[axis] = lane_load(places->along[axis] + first);
}

/* `demodulate` gets each channel, and then `sum_pixels` each task of pixels. */
static inline sonde_status demodulate_and_sum(sonde_context* context, const beamformer_job* job,
                                              sonde_task* demodulate, sonde_task* sum_pixels,
                                              size_t scratch_bytes, const void* work) {
  const double from = context->span_from, to = context->span_to;
  sonde_progress_span(context, from, from + 0.1 * (to - from));
  SONDE_TRY(sonde_parallel_for(context, (int64_t)job->count * job->elements, 0, demodulate, work));
  sonde_progress_span(context, context->span_to, to);
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, PIXELS_IN_TASK), scratch_bytes,
                            sum_pixels, work);
}

#endif
