// The continuum on the GPU: one thread a segment, and one launch a brick.
#include "transfer/bricks.cuh"
#include "transfer/continuum_physics.h"

namespace {

constexpr int threads_per_block = 128;

__global__ void __launch_bounds__(threads_per_block)
    trace_segments(const __grid_constant__ ray_course course,
                   const __grid_constant__ continuum_optics optics,
                   sonde_continuum_segment* segments, int64_t count) {
  const int64_t number = int64_t{blockIdx.x} * threads_per_block + threadIdx.x;
  if (number >= count)
    return;
  sonde_continuum_segment& record = segments[number];
  const sonde_segment segment = record.segment;
  continuum_rays rays;
  for (int axis = 0; axis < 3; ++axis)
    rays.origin[axis] =
        course.columns[3 * segment.pixel[0] + axis] + course.rows[3 * segment.pixel[1] + axis];
  rays.entry = segment.entry;
  rays.exit = segment.exit;
  rays.grounded = static_cast<float>(segment.flags & SONDE_SEGMENT_GROUNDED);
  rays.intensity = record.intensity;
  rays.optical_depth = record.optical_depth;
  rays.tau1_height = record.tau1_height;
  continuum_walker walker;
  if (!enter_brick(&course, &optics, &rays, &walker))
    return;
  do {
    read_cell(&course, &walker);
    look_ahead(&course, &walker);
    look_up(&optics, &walker);
    weigh_cell(&optics, &walker);
    cross_cell(&course, &optics, &walker);
  } while (next_cell(&course, &optics, &walker));
  leave_brick(&walker, &rays);
  record.intensity = rays.intensity;
  record.optical_depth = rays.optical_depth;
  record.tau1_height = rays.tau1_height;
}

} // namespace

sonde_status SONDE_VARIANT(sonde_continuum)(sonde_context* context, const continuum_job* job) {
  using namespace sonde::cuda;
  sonde_progress_span(context, job->progress_from, job->progress_to);
  return run(context, [&](Session& gpu) {
    if (!is_resident(gpu, *job->device_table))
      make_resident(gpu, job->optics.table, OPACITY_TABLE_FLOATS * sizeof(float),
                    *job->device_table);
    const ray_camera& camera = *job->camera;
    const Array<float> origins(gpu, camera.columns,
                               3 * (camera.frame.size[0] + camera.frame.size[1]));
    const Array<sonde_continuum_segment> segments(gpu, job->segments, job->count);
    for (int64_t step = 0; step < job->block->brick_count; ++step) {
      ray_brick& brick = *sonde_brick_in_turn(&camera, job->block, step);
      sonde_brick_progress(context, job, step, 0.0, 1.0);
      gpu.progress(0.0);
      const DeviceCourse course(context, gpu, *job->atmosphere, *job->block, brick, camera,
                                origins.get());
      continuum_optics optics = sonde_brick_optics(job, &brick);
      optics.table = static_cast<const float*>(job->device_table->memory);
      gpu.timed([&] {
        trace_segments<<<blocks_for(job->count, threads_per_block), threads_per_block, 0,
                         gpu.stream()>>>(course.get(), optics, segments.get(), job->count);
      });
    }
    gpu.download_bytes(segments.get(), job->count * static_cast<int64_t>(sizeof *job->segments),
                       job->segments);
  });
}
