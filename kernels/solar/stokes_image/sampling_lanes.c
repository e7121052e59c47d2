/* Sampling rays on the CPU: neighbouring passages share a vector, and cross one brick at a time. */
#include "solar/stokes_image/sampling_physics.h"

void SONDE_VARIANT(sonde_make_magnetised_nodes)(const void* recipe_data, const plasma_row* row,
                                                float* nodes) {
  (void)recipe_data;
  for (int64_t i = 0; i < row->count; i += LANE_COUNT)
    lane_store(row->density + i, log_of_density(lane_load(row->density + i)));
  for (int64_t i = 0; i < row->count; ++i) {
    *nodes++ = row->temperature[i];
    *nodes++ = row->density[i];
    for (int c = 0; c < VECTOR_COMPONENTS; ++c)
      *nodes++ = row->vectors[c][i];
  }
}

static void cross_brick(const ray_course* shared, const ray_brick* brick, const void* stage,
                        record_run records) {
  (void)brick;
  const ray_course course = *shared;
  const sampling_optics optics = ((const sampling_job*)stage)->optics;
  cross_with_walkers(&course, &optics, records);
}

sonde_status SONDE_VARIANT(sonde_sample_rays)(sonde_context* context, const ray_job* job) {
  return sonde_cross_bricks(context, job, cross_brick);
}
