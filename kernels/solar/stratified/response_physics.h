/* Response functions: the exact derivatives of the steps of lte/transfer_physics.h.
 *
 * With F = B e - R (I - B e), a step is I1 = E I0 + q F0 + p F1. A cause that acts at one level
 * changes F there by f at a fixed I, and ln K11 by h, which moves the thickness of the steps on
 * both sides. Write A = 1 + p R, and G for the derivative of the step by its thickness d. Then
 *
 *     A dI = Y + shape (p f + h G dd/dlnK11)
 *
 * where Y is what the deeper levels have done. Y obeys a linear recurrence, so one climb carries
 * the light and the Y of every node, and keeps nothing for each level. */
#ifndef SONDE_STRATIFIED_RESPONSE_PHYSICS_H
#define SONDE_STRATIFIED_RESPONSE_PHYSICS_H

#include "solar/stratified/workspace.h"

/* The lines' groups at one point, and their derivatives by the causes that are no angles. */
typedef struct varied_groups {
  lane_complex sum[GROUPS], by[CAUSES][GROUPS];
} varied_groups;

LANE_FUNCTION void add_varied_line(const column_plan* plan, int line, const real* point,
                                   const real* offsets, varied_groups* all) {
  const line_table* lines = &plan->lines.model.lines;
  const real* values = IN_RUN(point, RUN_VALUES(line));
  const real* slopes = IN_RUN(point, RUN_VALUES(lines->count) + SLOPE_LINES + SLOPE_VALUES * line);
  const real per_width = *IN_RUN(values, LINE_PER_WIDTH), opacity = *IN_RUN(values, LINE_OPACITY);
  const real damping = *IN_RUN(values, LINE_WINGS + WING_DAMPING);
  const lane centre = from_centre(lines, line, point, offsets);
  group_sums sums;
  clear_groups(&sums);
  if (add_wings(IN_RUN(values, LINE_WINGS), LTE_RUN, centre, REAL(1), sums.w))
    set_wing_slopes(IN_RUN(values, LINE_WINGS), LTE_RUN, centre, &plan->lines.moments[line],
                    *IN_RUN(point, POINT_FIELD) * per_width, lines->doppler[line], &sums);
  else
    sum_components(lines, line, point, centre, true, &sums);

#define SLOPE(value) lane_splat(opacity** IN_RUN(slopes, value))
  const real moved = REAL(2) * opacity * per_width;
  LANE_UNROLL
  for (int group = 0; group < GROUPS; ++group) {
    /* dw/dx is -2 y, and dw/da is i times that. A wider line is lower, and less damped. */
    const lane_complex w = sums.w[group], y = sums.y[group];
    const lane_complex damped = {REAL(2) * y.im, REAL(-2) * y.re};
    const lane_complex widened = {REAL(2) * sums.x_y[group].re - w.re - damping * damped.re,
                                  REAL(2) * sums.x_y[group].im - w.im - damping * damped.im};
    add_scaled(&all->sum[group], lane_splat(opacity), w);
    add_scaled(&all->by[OF_TEMPERATURE][group], SLOPE(SLOPE_OPACITY), w);
    add_scaled(&all->by[OF_TEMPERATURE][group], SLOPE(SLOPE_DAMPING), damped);
    add_scaled(&all->by[OF_TEMPERATURE][group], SLOPE(SLOPE_WIDTH), widened);
    add_scaled(&all->by[OF_PRESSURE][group], SLOPE(SLOPE_OPACITY + 1), w);
    add_scaled(&all->by[OF_PRESSURE][group], SLOPE(SLOPE_DAMPING + 1), damped);
    add_scaled(&all->by[OF_TURBULENCE][group], SLOPE(SLOPE_WIDTH + 1), widened);
    add_scaled(&all->by[OF_VELOCITY][group], lane_splat(moved * lines->doppler[line]), y);
    add_scaled(&all->by[OF_FIELD][group], lane_splat(moved), sums.shift_y[group]);
  }
#undef SLOPE
}

/* Gives the lines' part of K, and sets its derivative by each cause but the azimuth. */
LANE_FUNCTION absorption varied_absorption(const column_plan* plan, const real* point,
                                           const real* offsets, absorption by[CAUSES]) {
  const int count = plan->lines.model.lines.count;
  const lane_complex zero = {lane_splat(REAL(0)), lane_splat(REAL(0))};
  varied_groups all;
  LANE_UNROLL
  for (int group = 0; group < GROUPS; ++group) {
    all.sum[group] = zero;
    LANE_UNROLL
    for (int cause = 0; cause < CAUSES; ++cause)
      all.by[cause][group] = zero;
  }
  LANE_KEEP_LOOP
  for (int line = 0; line < count; ++line)
    add_varied_line(plan, line, point, offsets + (ptrdiff_t)line * plan->point_stride, &all);
  LANE_UNROLL
  for (int cause = 0; cause < CAUSES; ++cause)
    by[cause] = mix_at(point, all.by[cause]);
  const real sine = *IN_RUN(point, RUN_VALUES(count) + SLOPE_SINE);
  by[OF_INCLINATION] =
      mix_groups(all.sum, lane_splat(REAL(1)), REAL(0),
                 lane_splat(REAL(2) * sine * *IN_RUN(point, POINT_COSINE)), lane_splat(-sine));
  return mix_at(point, all.sum);
}

/* What the level that the light has just reached adds to the derivatives. */
typedef struct level_effects {
  lane emission[CAUSES][4]; /* f */
  lane extinction[CAUSES];  /* h */
  lane arrival[4];          /* G dd/dlnK11 of the step to it */
  delo_step step;
} level_effects;

LANE_FUNCTION void find_effects(const real* point, const real* slopes, const absorption by[CAUSES],
                                const polarised_light* light, level_effects* here) {
  const lane zero = lane_splat(REAL(0)), per_total = here->step.per_total;
  const lane *stokes = light->stokes, *emission = light->emission;
  const absorption* r = &here->step.r;
  const real source = *IN_RUN(point, POINT_SOURCE);
  /* B e - I over K11, and R times it. */
  const lane deficit[4] = {per_total * (source - stokes[0]), -per_total * stokes[1],
                           -per_total * stokes[2], -per_total * stokes[3]};
  const lane coupled[4] = {emission[0] - source, emission[1], emission[2], emission[3]};
  LANE_UNROLL
  for (int cause = 0; cause < CAUSES; ++cause) {
    here->extinction[cause] = by[cause].i.re * per_total;
    couple_stokes(&by[cause], deficit, here->emission[cause]);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      here->emission[cause][s] -= here->extinction[cause] * coupled[s];
  }
  here->extinction[OF_TEMPERATURE] += *IN_RUN(slopes, SLOPE_CONTINUUM);
  here->extinction[OF_PRESSURE] += *IN_RUN(slopes, SLOPE_CONTINUUM + 1);
  const real brightening = *IN_RUN(slopes, SLOPE_SOURCE);
  here->emission[OF_TEMPERATURE][0] += brightening;
  here->emission[OF_TEMPERATURE][1] += brightening * r->q.re;
  here->emission[OF_TEMPERATURE][3] += brightening * r->v.re;

  /* The azimuth turns R, so its derivative is the commutator of R with the turn. */
  const lane turned[4] = {zero, REAL(2) * stokes[2], REAL(-2) * stokes[1], zero};
  lane* turning = here->emission[OF_AZIMUTH];
  couple_stokes(r, turned, turning);
  turning[0] = -turning[0];
  turning[1] = REAL(-2) * coupled[2] - turning[1];
  turning[2] = REAL(2) * coupled[1] - turning[2];
  turning[3] = -turning[3];
  here->extinction[OF_AZIMUTH] = zero;
}

/* Carries each node's Y from the level `from` over the next step. `departure` is G dd/dlnK11 of
 * that step, for the level that it leaves. */
LANE_FUNCTION void carry_nodes(const node_table* nodes, const workspace* space, int level,
                               level_effects* from, const delo_step* next,
                               const lane departure[4]) {
  const lane one = lane_splat(REAL(1)), direct = next->passed * from->step.p + next->q;
  /* By columns: the turn times A^-1, scaled for f; and the turn times (E - q R) A^-1. */
  lane emitted[4][4], passed[4][4], thickened[4];
  LANE_UNROLL
  for (int j = 0; j < 4; ++j) {
    lane column[4];
    couple_stokes(&from->step.r, from->step.inverse[j], column);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      column[s] = next->passed * from->step.inverse[j][s] - next->q * column[s];
    turn_to_observer(&next->turn, column, one, passed[j]);
    turn_to_observer(&next->turn, from->step.inverse[j], direct, emitted[j]);
  }
  apply_matrix(passed, from->arrival, thickened);
  lane sources[CAUSES][4];
  LANE_UNROLL
  for (int cause = 0; cause < CAUSES; ++cause) {
    apply_matrix(emitted, from->emission[cause], sources[cause]);
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      sources[cause][s] += from->extinction[cause] * (thickened[s] + departure[s]);
  }

  const float* shapes = nodes->shapes + (ptrdiff_t)level * nodes->first[QUANTITIES];
  const real* pressures = space->pressures + (ptrdiff_t)level * nodes->first[OF_TEMPERATURE + 1];
  LANE_UNROLL
  for (int quantity = 0; quantity < QUANTITIES; ++quantity) {
    LANE_KEEP_LOOP
    for (int node = nodes->first[quantity]; node < nodes->first[quantity + 1]; ++node) {
      stokes_lanes* carried = carried_of(space, node);
      const stokes_lanes before = *carried;
      stokes_lanes after;
      LANE_UNROLL
      for (int s = 0; s < 4; ++s) {
        after.at[s] = shapes[node] * sources[quantity][s];
        if (quantity == OF_TEMPERATURE)
          after.at[s] += pressures[node] * sources[OF_PRESSURE][s];
        LANE_UNROLL
        for (int j = 0; j < 4; ++j)
          after.at[s] += passed[j][s] * before.at[j];
      }
      *carried = after;
    }
  }
}

/* Sets G dd/dlnK11 for both ends of the step from `before` to `after`. */
LANE_FUNCTION void thickness_effects(const polarised_light* before, const polarised_light* after,
                                     const delo_step* step, lane departure[4], lane arrival[4]) {
  /* dp/dd is q / d, and dq/dd is E less that. */
  const lane slope = step->q * lane_reciprocal(step->thickness + REAL(1e-30));
  const lane tilt = (before->distance - after->distance) * REAL(1.0 / 12) *
                    (after->extinction - before->extinction);
  lane far_part[4], turned[4];
  LANE_UNROLL
  for (int s = 0; s < 4; ++s)
    far_part[s] =
        step->passed * (before->emission[s] - before->stokes[s]) - slope * before->emission[s];
  turn_to_observer(&step->turn, far_part, lane_splat(REAL(1)), turned);
  LANE_UNROLL
  for (int s = 0; s < 4; ++s) {
    const lane by_thickness = turned[s] + slope * after->emission[s];
    departure[s] = by_thickness * (REAL(0.5) * step->thickness - tilt);
    arrival[s] = by_thickness * (REAL(0.5) * step->thickness + tilt);
  }
}

LANE_FUNCTION int next_level(const column_plan* plan, int level) {
  return level + (level >= plan->dense_levels[0] && level < plan->dense_levels[1] ? 1 : 2);
}

/* The light that leaves the column at the lanes' wavelengths. The workspace's `carried` becomes its
 * derivative by each node. */
LANE_FUNCTION void climb_with_responses(const column_plan* plan, const node_table* nodes,
                                        const workspace* space, const real* offsets,
                                        lane stokes[4]) {
  const int line_values = RUN_VALUES(plan->lines.model.lines.count);
  const lane zero = lane_splat(REAL(0));
  const real brightening = *IN_RUN(space->runs, line_values + SLOPE_SOURCE);
  for (int node = 0; node < nodes->first[QUANTITIES]; ++node) {
    const bool heats = node < nodes->first[OF_TEMPERATURE + 1];
    const stokes_lanes entering = {
        {lane_splat(heats ? nodes->shapes[node] * brightening : REAL(0)), zero, zero, zero}};
    *carried_of(space, node) = entering;
  }
  polarised_light light = entering_light(space->runs, true);
  level_effects here;
  memset(&here, 0, sizeof here);
  /* After the top comes a step of no thickness, into the observer's frame. */
  LANE_KEEP_LOOP
  for (int level = 0, below = 0; below < plan->levels;
       below = level, level = next_level(plan, level)) {
    const real* point = point_of(plan, space, level < plan->levels ? level : 0);
    absorption by[CAUSES];
    delo_step step;
    lane departure[4] = {zero, zero, zero, zero}, arrival[4];
    if (level < plan->levels) {
      const polarised_light before = light;
      take_step(point, varied_absorption(plan, point, offsets, by), &light, &step);
      thickness_effects(&before, &light, &step, departure, arrival);
    } else {
      step.passed = lane_splat(REAL(1));
      step.q = zero;
      step.turn.turn_sine = lane_splat(light.turn_sine);
      step.turn.turn_cosine = lane_splat(light.turn_cosine);
    }
    if (level > 0)
      carry_nodes(nodes, space, below, &here, &step, departure);
    if (level >= plan->levels)
      break;
    here.step = step;
    LANE_UNROLL
    for (int s = 0; s < 4; ++s)
      here.arrival[s] = arrival[s];
    find_effects(point, IN_RUN(point, line_values), by, &light, &here);
  }
  emerging_stokes(&light, stokes);
}

#endif
