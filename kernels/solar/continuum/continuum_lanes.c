/* The continuum on the CPU: neighbouring segments share a vector, and cross one brick at a time. */
#include "solar/continuum/continuum_physics.h"

void SONDE_VARIANT(sonde_make_plasma_nodes)(const void* recipe_data, const plasma_row* row,
                                            float* nodes) {
  (void)recipe_data;
  for (int64_t i = 0; i < row->count; i += LANE_COUNT)
    lane_store(row->density + i, log_of_density(lane_load(row->density + i)));
  for (int64_t i = 0; i < row->count; ++i) {
    nodes[2 * i] = row->temperature[i];
    nodes[2 * i + 1] = row->density[i];
  }
}

static void cross_brick(const ray_course* shared, const ray_brick* brick, const void* stage,
                        record_run records) {
  const ray_course course = *shared;
  const continuum_optics optics = sonde_brick_optics(stage, brick);
  cross_with_walkers(&course, &optics, records);
}

sonde_status SONDE_VARIANT(sonde_continuum)(sonde_context* context, const ray_job* job) {
  return sonde_cross_bricks(context, job, cross_brick);
}
