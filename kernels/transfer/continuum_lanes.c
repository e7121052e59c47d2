/* The continuum on the CPU: neighbouring segments share a vector, and cross one brick at a time. */
#include "core/parallel.h"
#include "transfer/continuum_physics.h"

#include <stdlib.h>

enum {
  SEGMENTS_PER_TASK = 512,
  SEGMENTS_AT_ONCE = 64,
  WALKERS = SEGMENTS_AT_ONCE / LANE_COUNT
};

typedef struct brick_job {
  ray_course course;
  continuum_optics optics;
  sonde_continuum_segment* segments;
  int64_t count;
} brick_job;

/* Spare lanes repeat the last segment. */
static continuum_rays load_rays(const ray_course* course, const sonde_continuum_segment* segments,
                                int64_t count) {
  continuum_rays rays = {0};
  for (int i = 0; i < LANE_COUNT; ++i) {
    const sonde_continuum_segment* from = &segments[sonde_min(i, count - 1)];
    const int32_t* pixel = from->segment.pixel;
    for (int axis = 0; axis < 3; ++axis)
      rays.origin[axis][i] =
          course->columns[3 * pixel[0] + axis] + course->rows[3 * pixel[1] + axis];
    rays.entry[i] = from->segment.entry;
    rays.exit[i] = from->segment.exit;
    rays.grounded[i] = (float)(from->segment.flags & SONDE_SEGMENT_GROUNDED);
    rays.intensity[i] = from->intensity;
    rays.optical_depth[i] = from->optical_depth;
    rays.tau1_height[i] = from->tau1_height;
  }
  return rays;
}

static void store_rays(const continuum_rays* rays, sonde_continuum_segment* segments,
                       int64_t count) {
  for (int i = 0; i < LANE_COUNT && i < count; ++i) {
    segments[i].intensity = rays->intensity[i];
    segments[i].optical_depth = rays->optical_depth[i];
    segments[i].tau1_height = rays->tau1_height[i];
  }
}

/* A cell is one long chain of dependent operations. Taking each phase for several walkers in turn
 * gives the processor independent work to overlap. */
static void walk_together(const ray_course* course, const continuum_optics* optics,
                          continuum_walker** walkers, int count) {
  while (count > 0) {
    for (int i = 0; i < count; ++i)
      read_cell(course, walkers[i]);
    for (int i = 0; i < count; ++i)
      look_ahead(course, walkers[i]);
    for (int i = 0; i < count; ++i) {
      look_up(optics, walkers[i]);
      walk_prefetch(course, &walkers[i]->walk);
    }
    for (int i = 0; i < count; ++i)
      weigh_cell(optics, walkers[i]);
    for (int i = 0; i < count; ++i)
      cross_cell(course, optics, walkers[i]);
    int remaining = 0;
    for (int i = 0; i < count; ++i)
      if (next_cell(course, optics, walkers[i]))
        walkers[remaining++] = walkers[i];
    count = remaining;
  }
}

static void trace_segments(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const brick_job job = *(const brick_job*)data;
  const int64_t end = sonde_min((task + 1) * SEGMENTS_PER_TASK, job.count);
  for (int64_t first = task * SEGMENTS_PER_TASK; first < end; first += SEGMENTS_AT_ONCE) {
    const int64_t vectors = sonde_min(WALKERS, sonde_divide_up(end - first, LANE_COUNT));
    continuum_rays rays[WALKERS];
    continuum_walker walkers[WALKERS], *busy[WALKERS];
    int busy_count = 0;
    for (int64_t i = 0; i < vectors; ++i) {
      const int64_t at = first + i * LANE_COUNT;
      rays[i] = load_rays(&job.course, job.segments + at, end - at);
      if (enter_brick(&job.course, &job.optics, &rays[i], &walkers[i]))
        busy[busy_count++] = &walkers[i];
    }
    walk_together(&job.course, &job.optics, busy, busy_count);
    for (int64_t i = 0; i < vectors; ++i)
      if (lane_any(walkers[i].entered)) {
        const int64_t at = first + i * LANE_COUNT;
        leave_brick(&walkers[i], &rays[i]);
        store_rays(&rays[i], job.segments + at, end - at);
      }
  }
}

sonde_status SONDE_VARIANT(sonde_continuum)(sonde_context* context, const continuum_job* job) {
  const double packing_share = 0.1;
  for (int64_t step = 0; step < job->block->brick_count; ++step) {
    ray_brick* brick = sonde_brick_in_turn(job->camera, job->block, step);
    const float* nodes;
    sonde_brick_progress(context, job, step, 0.0, packing_share);
    SONDE_TRY(sonde_brick_nodes(context, job->atmosphere, job->block, brick, true, &nodes));
    course_cell* cells =
        sonde_allocate(context, sonde_course_length(job->camera, brick), sizeof *cells);
    if (!cells)
      return SONDE_ERROR_MEMORY;
    brick_job crossing = {sonde_course_plan(job->camera, job->block, brick, cells),
                          sonde_brick_optics(job, brick), job->segments, job->count};
    crossing.course.nodes = nodes;
    sonde_brick_progress(context, job, step, packing_share, 1.0);
    const sonde_status status = sonde_parallel_for(
        context, sonde_divide_up(job->count, SEGMENTS_PER_TASK), 0, trace_segments, &crossing);
    free(cells);
    SONDE_TRY(status);
  }
  return SONDE_OK;
}
