/* The continuum on the CPU: neighbouring segments share a vector, and cross one brick at a time. */
#include "transfer/continuum_physics.h"

enum {
  WALKERS = SEGMENTS_AT_ONCE / LANE_COUNT
};

void SONDE_VARIANT(sonde_make_plasma_nodes)(const void* recipe_data, const plasma_row* row,
                                            float* nodes) {
  (void)recipe_data;
  const lane vacuum = lane_splat(1e-36F);
  for (int64_t i = 0; i < row->count; i += LANE_COUNT)
    lane_store(row->density + i, lane_log(lane_max(lane_load(row->density + i), vacuum)));
  for (int64_t i = 0; i < row->count; ++i) {
    nodes[2 * i] = row->temperature[i];
    nodes[2 * i + 1] = row->density[i];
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

static void cross_brick(const ray_course* shared, const ray_brick* brick, const void* stage,
                        void* records, int64_t count) {
  const ray_course course = *shared;
  const continuum_optics optics = sonde_brick_optics(stage, brick);
  sonde_continuum_segment* segments = records;
  record_run runs[WALKERS];
  continuum_walker walkers[WALKERS], *busy[WALKERS];
  int entered = 0;
  for (int64_t first = 0; first < count; first += LANE_COUNT) {
    runs[entered] = (record_run){(char*)&segments[first], sizeof *segments, count - first};
    busy[entered] = &walkers[entered];
    if (enter_brick(&course, &optics, &runs[entered], &walkers[entered]))
      ++entered;
  }
  walk_together(&course, &optics, busy, entered);
  for (int i = 0; i < entered; ++i)
    leave_brick(&walkers[i], &runs[i]);
}

sonde_status SONDE_VARIANT(sonde_continuum)(sonde_context* context, const ray_job* job) {
  return sonde_cross_bricks(context, job, cross_brick);
}
