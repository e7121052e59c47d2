/* The loop that carries segments through a brick, for every kind of light. A walker is the state of
 * one vector of rays: their DDA and the light gathered so far. Before including this, a driver
 * defines the types stage_optics and stage_walker, and
 *
 *     bool enter_brick(course, optics, records, walker)    false if there is nothing to do
 *     void cross_cells(course, optics, walkers, count)     one cell for each walker
 *     bool next_cell(course, optics, walker)               false once its rays are done
 *     void leave_brick(optics, walker, records)
 *
 * Crossing a cell is one long chain of dependent operations. On the CPU several walkers therefore
 * take each phase in turn, which gives the processor independent work to overlap. */
#ifndef SONDE_RAYS_CROSSING_H
#define SONDE_RAYS_CROSSING_H

#include "solar/rays/ray_job.h"
#include "solar/rays/walk.h"

enum {
  WALKERS = LANE_COUNT == 1 ? 1 : SEGMENTS_AT_ONCE / LANE_COUNT
};

#ifdef __CUDACC__
/* Carries a thread's record through the course's brick. One walker stays in registers. */
LANE_FUNCTION void cross_with_walkers(const ray_course* course, const stage_optics* optics,
                                      record_run records) {
  stage_walker walker, *const alone = &walker;
  if (records.count == 0)
    return;
  if (!enter_brick(course, optics, &records, alone))
    return;
  do
    cross_cells(course, optics, &alone, 1);
  while (next_cell(course, optics, alone));
  leave_brick(optics, alone, &records);
}
#else
LANE_FUNCTION void cross_together(const ray_course* course, const stage_optics* optics,
                                  record_run records) {
  record_run runs[WALKERS];
  stage_walker walkers[WALKERS], *busy[WALKERS];
  int entered = 0;
  for (int64_t first = 0; first < records.count; first += LANE_COUNT) {
    runs[entered] = sonde_some_records(records, first, LANE_COUNT);
    busy[entered] = &walkers[entered];
    if (enter_brick(course, optics, &runs[entered], &walkers[entered]))
      ++entered;
  }
  for (int count = entered, remaining; count > 0; count = remaining) {
    cross_cells(course, optics, busy, count);
    remaining = 0;
    for (int i = 0; i < count; ++i)
      if (next_cell(course, optics, busy[i]))
        busy[remaining++] = busy[i];
  }
  for (int i = 0; i < entered; ++i)
    leave_brick(optics, &walkers[i], &runs[i]);
}

/* Carries the records through the course's brick. */
LANE_FUNCTION void cross_with_walkers(const ray_course* course, const stage_optics* optics,
                                      record_run records) {
  for (int64_t first = 0; first < records.count; first += SEGMENTS_AT_ONCE)
    cross_together(course, optics, sonde_some_records(records, first, SEGMENTS_AT_ONCE));
}
#endif

#endif
