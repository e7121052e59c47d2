/* The CPU's loop over a block's bricks and over the segments that cross them. */
#include "solar/rays/ray_job.h"

#include "core/parallel.h"

typedef struct brick_job {
  const ray_job* rays;
  const ray_brick* brick;
  ray_course course;
  brick_crosser* cross;
  int64_t task_segments;
} brick_job;

static void cross_some(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const brick_job* job = data;
  const ray_job* rays = job->rays;
  const int64_t first = task * job->task_segments;
  job->cross(&job->course, job->brick, rays->stage,
             (record_run){(char*)rays->records + first * rays->record_bytes, rays->record_bytes,
                          sonde_min(job->task_segments, rays->count - first)});
}

sonde_status sonde_cross_bricks(sonde_context* context, const ray_job* job, brick_crosser* cross) {
  const double packing_share = 0.1;
  /* Long tasks reuse the cache, but a small image must have enough for all threads. */
  const int64_t groups = job->count / SEGMENTS_AT_ONCE / 8 / sonde_context_threads(context);
  const int64_t task_segments = SEGMENTS_AT_ONCE * sonde_max(1, sonde_min(groups, 8));
  for (int64_t step = 0; step < job->block->brick_count; ++step) {
    ray_brick* brick = sonde_brick_in_turn(job->camera, job->block, step);
    const float* nodes;
    sonde_brick_progress(context, job, step, 0.0, packing_share);
    SONDE_TRY(sonde_brick_nodes(context, job->atmosphere, job->block, brick, true, &nodes));
    course_cell* cells =
        sonde_allocate(context, sonde_course_length(job->camera, brick), sizeof *cells);
    if (!cells)
      return SONDE_ERROR_MEMORY;
    brick_job crossing = {
        job, brick,
        sonde_course_plan(job->camera, job->atmosphere->recipe.floats, job->block, brick, cells),
        cross, task_segments};
    crossing.course.nodes = nodes;
    sonde_brick_progress(context, job, step, packing_share, 1.0);
    const sonde_status status = sonde_parallel_for(
        context, sonde_divide_up(job->count, task_segments), 0, cross_some, &crossing);
    sonde_free(cells);
    SONDE_TRY(status);
  }
  return SONDE_OK;
}
