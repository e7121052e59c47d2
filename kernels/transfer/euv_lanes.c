/* Thin emission on the CPU: neighbouring segments share a vector, and several vectors take turns so
 * that their waits for memory overlap. */
#include "transfer/euv_physics.h"

enum {
  WALKERS = SEGMENTS_AT_ONCE / LANE_COUNT
};

static void walk_together(const ray_course* course, const euv_optics* optics, euv_walker** walkers,
                          int count) {
  while (count > 0) {
    for (int i = 0; i < count && optics->layout.groups == 0; ++i)
      cross_cell_of_singles(course, walkers[i]);
    for (int i = 0; i < count && optics->layout.groups > 0; ++i)
      cross_cell_of_groups(course, optics, walkers[i]);
    int remaining = 0;
    for (int i = 0; i < count; ++i) {
      walk_prefetch(course, &walkers[i]->walk);
      if (next_cell(course, walkers[i]))
        walkers[remaining++] = walkers[i];
    }
    count = remaining;
  }
}

static void cross_brick(const ray_course* shared, const ray_brick* brick, const void* stage,
                        void* records, int64_t count) {
  (void)brick;
  const ray_course course = *shared;
  const euv_optics optics = *(const euv_optics*)stage;
  sonde_euv_segment* segments = records;
  record_run runs[WALKERS];
  euv_walker walkers[WALKERS], *busy[WALKERS];
  int entered = 0;
  for (int64_t first = 0; first < count; first += LANE_COUNT) {
    runs[entered] = (record_run){(char*)&segments[first], sizeof *segments, count - first};
    busy[entered] = &walkers[entered];
    if (enter_brick(&course, &optics.layout, &runs[entered], &walkers[entered]))
      ++entered;
  }
  walk_together(&course, &optics, busy, entered);
  for (int i = 0; i < entered; ++i)
    leave_brick(&optics.layout, &walkers[i], &runs[i]);
}

sonde_status SONDE_VARIANT(sonde_euv)(sonde_context* context, const ray_job* job) {
  return sonde_cross_bricks(context, job, cross_brick);
}
