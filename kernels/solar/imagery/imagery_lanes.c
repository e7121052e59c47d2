/* Maps from pixel to pixel on the CPU: one pixel a lane. */
#include "core/parallel.h"
#include "solar/imagery/imagery_physics.h"

enum {
  PIXELS_PER_TASK = 1024
};

static void map_some(const void* data, int64_t task, void* scratch) {
  (void)scratch;
  const imagery_job* job = data;
  const pixel_map map = job->map;
  const int64_t first = task * PIXELS_PER_TASK;
  const int64_t count = sonde_min(PIXELS_PER_TASK, job->pixels - first);
  real values[PIXELS_PER_TASK], earlier[PIXELS_PER_TASK], valid[PIXELS_PER_TASK];
  for (int64_t i = count; i % LANE_COUNT != 0; ++i)
    values[i] = earlier[i] = valid[i] = 0;
  sonde_field_read(&job->image, first, count, REAL_TYPE, values);
  sonde_field_read(&job->earlier, first, count, REAL_TYPE, earlier);
  sonde_field_read(&job->valid, first, count, REAL_TYPE, valid);
  lane_mask spoilt = lane_less(lane_splat(0), lane_splat(0));
  for (int64_t at = 0; at < count; at += LANE_COUNT) {
    const lane before = lane_load(valid + at);
    lane after = before;
    lane_store(values + at,
               map_pixel(&map, lane_load(values + at), lane_load(earlier + at), &after));
    lane_store(valid + at, after);
    spoilt = lane_or(spoilt, lane_not(lane_equal(before, after)));
  }
  sonde_field_write(&job->result, first, count, REAL_TYPE, values);
  if (lane_any(spoilt))
    sonde_field_write(&job->valid, first, count, REAL_TYPE, valid);
}

sonde_status SONDE_VARIANT(sonde_map_pixels)(sonde_context* context, const imagery_job* job) {
  return sonde_parallel_for(context, sonde_divide_up(job->pixels, PIXELS_PER_TASK), 0, map_some,
                            job);
}
