/* LTE transfer along a ray, front to back: I = integral of B exp(-tau) dtau, with tau growing away
 * from the observer. Within a step the extinction is exponential in distance, and B linear in tau.
 */
#ifndef SONDE_CONTINUUM_PHYSICS_H
#define SONDE_CONTINUUM_PHYSICS_H

#include "solar/continuum/continuum_job.h"
#include "solar/continuum/step_physics.h"

/* Kahan's compensated sum. It keeps what rounding drops, so that a long ray equals the sum of its
 * segments. */
typedef struct careful_sum {
  lane value, excess;
} careful_sum;

typedef struct continuum_light {
  careful_sum intensity, depth;
  lane tau1_height;
  lane transmission, source; /* at the last sample */
  lane coldest;              /* negative once an unusable sample was met */
} continuum_light;

LANE_FUNCTION void add_carefully(careful_sum* sum, lane term) {
  const lane corrected = term - sum->excess, total = sum->value + corrected;
  sum->excess = (total - sum->value) - corrected;
  sum->value = total;
}

LANE_FUNCTION continuum_sample take_sample(const continuum_optics* optics,
                                           const cell_corners* corners, const lane fractions[3],
                                           lane distance) {
  const ray_plasma plasma = plasma_at(corners, fractions);
  const continuum_sample sample = {distance, plasma, log_extinction_of(optics->table, plasma)};
  return sample;
}

/* Where in a step the given share of its thickness is reached, as a share of its length. */
LANE_FUNCTION lane place_in_step(lane share, lane growth) {
  const lane series = share + REAL(0.5) * growth * share * (REAL(1) - share);
  const lane exact = lane_log(REAL(1) + share * lane_expm1(growth)) / growth;
  return lane_clamp(lane_select(lane_less(lane_abs(growth), lane_splat(REAL(0.02))), series, exact),
                    lane_splat(REAL(0)), lane_splat(REAL(1)));
}

LANE_FUNCTION lane source_at(const continuum_optics* optics, const continuum_sample* sample) {
  return planck_function(optics->planck, sample->plasma.temperature);
}

LANE_FUNCTION void take_step(const ray_course* course, const continuum_optics* optics,
                             const ray_walk* walk, const continuum_sample* near,
                             const continuum_sample* far, lane thickness, continuum_light* light) {
  const lane one = lane_splat(REAL(1)), in_front = light->depth.value;
  add_carefully(&light->depth, thickness);
  light->coldest = lane_min(light->coldest, far->plasma.temperature);
  const lane_mask surfaces =
      lane_and(lane_less(in_front, one), lane_greater_equal(light->depth.value, one));
  if (lane_any(surfaces)) {
    const lane place =
        place_in_step((one - in_front) / thickness, far->log_extinction - near->log_extinction);
    light->tau1_height = lane_select(
        surfaces, walk_height(course, walk, lane_mix(near->distance, far->distance, place)),
        light->tau1_height);
  }
  if (lane_any(lane_less(in_front, lane_splat(optics->dark_depth)))) {
    const lane transmission = lane_exp(-light->depth.value), source = source_at(optics, far);
    lane near_weight, far_weight;
    step_weights(thickness, light->transmission, transmission, &near_weight, &far_weight);
    add_carefully(&light->intensity, near_weight * light->source + far_weight * source);
    light->transmission = transmission;
    light->source = source;
  }
}

#define CONTINUUM_VALUE(name) offsetof(sonde_continuum_segment, name)

/* Rays on their way through a brick, as crossing.h takes them. */
typedef struct continuum_walker {
  ray_walk walk;
  lane_mask entered;
  lane ground; /* the distance at which the segment ends on the bottom, or NaN */
  continuum_light light;
  cell_corners corners;
  continuum_sample near, last; /* where the ray is, and where it leaves the cell */
  ray_plasma middle;
  lane thickness, steps;
} continuum_walker;

/* False if none of the rays has anything to do here. */
LANE_FUNCTION bool enter_brick(const ray_course* course, const continuum_optics* optics,
                               const record_run* records, continuum_walker* self) {
  const ray_segments segments = walk_load_segments(course, records);
  const lane depth = walk_load_value(records, CONTINUUM_VALUE(optical_depth));
  ray_walk* walk = &self->walk;
  walk_clip(course, &segments, walk);
  self->ground = lane_select(lane_greater(segments.grounded, lane_splat(REAL(0))), segments.exit,
                             lane_splat(REAL(NAN)));
  self->entered = walk->active =
      lane_and(walk->active, lane_less(depth, lane_splat(optics->last_depth)));
  if (!lane_any(self->entered))
    return false;
  lane fractions[3];
  walk_start(course, walk, fractions);
  read_corners(course, walk, &self->corners);
  self->near = take_sample(optics, &self->corners, fractions, walk->distance);
  continuum_light* light = &self->light;
  light->intensity.value = walk_load_value(records, CONTINUUM_VALUE(intensity));
  light->depth.value = depth;
  light->intensity.excess = light->depth.excess = lane_splat(REAL(0));
  light->tau1_height = walk_load_value(records, CONTINUUM_VALUE(tau1_height));
  light->transmission = lane_exp(-depth);
  light->source = source_at(optics, &self->near);
  light->coldest = self->near.plasma.temperature;
  return true;
}

LANE_FUNCTION void look_ahead(const ray_course* course, continuum_walker* self) {
  const ray_walk* walk = &self->walk;
  lane fractions[3];
  self->last.distance = walk_next_distance(walk);
  walk_exit_fractions(course, walk, self->last.distance, fractions);
  self->last.plasma = plasma_at(&self->corners, fractions);
  walk_fractions(walk, REAL(0.5) * (self->near.distance + self->last.distance), fractions);
  self->middle = plasma_at(&self->corners, fractions);
}

LANE_FUNCTION void look_up(const continuum_optics* optics, continuum_walker* self) {
  self->last.log_extinction = log_extinction_of(optics->table, self->last.plasma);
}

LANE_FUNCTION void weigh_cell(const continuum_optics* optics, continuum_walker* self) {
  self->thickness = step_thickness(&self->near, &self->last);
  self->steps =
      steps_needed(optics->refinement, &self->near, &self->last, self->middle, self->thickness);
}

LANE_FUNCTION void cross_cell(const ray_course* course, const continuum_optics* optics,
                              continuum_walker* self) {
  continuum_sample* near = &self->near;
  const lane start = near->distance, end = self->last.distance;
  int step = 1;
  for (; lane_any(lane_less(lane_splat((real)step), self->steps)); ++step) {
    const lane distance = lane_min(lane_mix(start, end, (real)step / self->steps), end);
    lane fractions[3];
    walk_fractions(&self->walk, distance, fractions);
    continuum_sample far = take_sample(optics, &self->corners, fractions, distance);
    /* A lane that has taken all but its last step waits, with steps of no length. */
    const lane_mask moves = lane_less(lane_splat((real)step), self->steps);
    far.distance = lane_select(moves, far.distance, near->distance);
    far.plasma.temperature = lane_select(moves, far.plasma.temperature, near->plasma.temperature);
    far.log_extinction = lane_select(moves, far.log_extinction, near->log_extinction);
    take_step(course, optics, &self->walk, near, &far, step_thickness(near, &far), &self->light);
    *near = far;
  }
  const lane thickness = step > 1 ? step_thickness(near, &self->last) : self->thickness;
  take_step(course, optics, &self->walk, near, &self->last, thickness, &self->light);
  *near = self->last;
}

LANE_FUNCTION void cross_cells(const ray_course* course, const continuum_optics* optics,
                               continuum_walker* const* walkers, int count) {
  for (int i = 0; i < count; ++i)
    read_corners(course, &walkers[i]->walk, &walkers[i]->corners);
  for (int i = 0; i < count; ++i)
    look_ahead(course, walkers[i]);
  for (int i = 0; i < count; ++i) {
    look_up(optics, walkers[i]);
    const lane_int node = walk_first_node(&walkers[i]->walk);
    walk_prefetch(course, &node);
  }
  for (int i = 0; i < count; ++i)
    weigh_cell(optics, walkers[i]);
  for (int i = 0; i < count; ++i)
    cross_cell(course, optics, walkers[i]);
}

/* False once all the rays are done. */
LANE_FUNCTION bool next_cell(const ray_course* course, const continuum_optics* optics,
                             continuum_walker* self) {
  ray_walk* walk = &self->walk;
  walk_advance(course, self->last.distance, walk);
  walk->active =
      lane_and(walk->active, lane_less(self->light.depth.value, lane_splat(optics->last_depth)));
  return lane_any(walk->active);
}

LANE_FUNCTION void leave_brick(const continuum_optics* optics, const continuum_walker* self,
                               const record_run* records) {
  (void)optics;
  const continuum_light* light = &self->light;
  const lane zero = lane_splat(REAL(0));
  /* What enters from below the grid is B. */
  const lane_mask lit = lane_and(self->entered, lane_equal(self->walk.distance, self->ground));
  const lane spoilt = lane_select(lane_and(self->entered, lane_less(light->coldest, zero)),
                                  lane_splat(REAL(NAN)), zero);
  walk_store_value(records, CONTINUUM_VALUE(intensity),
                   light->intensity.value + spoilt +
                       lane_select(lit, light->transmission * light->source, zero));
  walk_store_value(records, CONTINUUM_VALUE(optical_depth), light->depth.value + spoilt);
  walk_store_value(records, CONTINUUM_VALUE(tau1_height), light->tau1_height);
}

typedef continuum_optics stage_optics;
typedef continuum_walker stage_walker;
#include "solar/rays/crossing.h"

#endif
