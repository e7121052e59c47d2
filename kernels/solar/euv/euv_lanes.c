/* Thin emission on the CPU: neighbouring segments share a vector, and cross one brick at a time.
 * Light that nothing absorbs is a plain integral of the nodes, for which there are faster ways. */
#include "solar/euv/euv_lattice.h"
#include "solar/rays/node_sums.h"
#include "solar/rays/slab_walk.h"

_Static_assert((int)STRETCHES <= (int)MOST_SUMMED_STRETCHES, "the sums take a walker's stretches");

/* For one vector of rays, and nodes of groups. */
static void cross_by_sums(const ray_course* course, const euv_optics* optics, record_run rays) {
  euv_walker walker;
  if (!enter_brick(course, optics, &rays, &walker))
    return;
  node_sums sums = {0};
  /* The nodes of one batch of stretches arrive while the batch before it is summed. */
  find_stretches(course, &walker);
  for (bool goes_on = true; goes_on;) {
    found_stretch present[STRETCHES];
    memcpy(present, walker.stretches, sizeof present);
    goes_on = next_cell(course, optics, &walker);
    find_stretches(course, &walker);
    add_to_node_sums(course, present, walker.stretches, STRETCHES, &sums);
  }
  lane node[MOST_SUMMED_GROUPS][4];
  for (int group = 0; group < optics->layout.groups; ++group)
    group_of_sums(&sums, optics->layout.groups, group, node[group]);
  euv_stretch whole = {.length = lane_splat(1.0F), .whole_node = (const lane*)node};
  add_emission(optics, &whole, walker.columns_in_front, walker.sums);
  leave_brick(optics, &walker, &rays);
}

#ifdef HAS_SLAB_WALK
enum {
  VECTORS_IN_STEP = 48
};

/* For nodes of single floats. Gives the number of records done: all, unless the rays are too far
 * apart. */
static int64_t cross_in_step(const ray_course* course, const ray_brick* brick, record_run records) {
  slab_plan plan;
  if (!plan_slabs(course, brick, &plan))
    return 0;
  int64_t done = 0;
  for (bool fits = true; fits && done < records.count;) {
    record_run runs[VECTORS_IN_STEP];
    slab_rays vectors[VECTORS_IN_STEP];
    int count = 0;
    while (fits && done < records.count && count < VECTORS_IN_STEP) {
      const record_run rays = runs[count] =
          slab_neighbours(sonde_some_records(records, done, LANE_COUNT));
      const ray_segments segments = walk_load_segments(course, &rays);
      ray_walk walk;
      walk_clip(course, &segments, &walk);
      if (lane_any(walk.active)) {
        fits = start_slabs(course, brick, &plan, &walk, &vectors[count]);
        count += fits;
      }
      done += fits ? rays.count : 0;
    }
    cross_slabs(&plan, vectors, count);
    for (int i = 0; i < count; ++i)
      add_to_records(&runs[i], EUV_VALUE(intensity, 0), vectors[i].sum * plan.slab_length);
  }
  return done;
}
#endif

static void cross_brick(const ray_course* shared, const ray_brick* brick, const void* stage,
                        record_run records) {
  const ray_course course = *shared;
  const euv_optics optics = *(const euv_optics*)stage;
  /* An unusable sample must be noticed in the stretch that meets it. */
  const bool is_plain = optics.layout.absorber_group < 0 && !brick->survey.unusable;
  if (is_plain && optics.layout.groups > 0) {
    for (int64_t first = 0; first < records.count; first += LANE_COUNT)
      cross_by_sums(&course, &optics, sonde_some_records(records, first, LANE_COUNT));
    return;
  }
#ifdef HAS_SLAB_WALK
  if (is_plain)
    records = sonde_some_records(records, cross_in_step(&course, brick, records), records.count);
#endif
  cross_with_walkers(&course, &optics, records);
}

sonde_status SONDE_VARIANT(sonde_euv)(sonde_context* context, const ray_job* job) {
  return sonde_cross_bricks(context, job, cross_brick);
}
