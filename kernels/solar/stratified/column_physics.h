/* From a column's quantities to the points that the light climbs: hydrostatic equilibrium, the
 * opacities, and how both change with the temperature.
 *
 * With y = ln P, equilibrium is dy / d ln tau = g tau / (kappa P), the growth. It is integrated by
 * the trapezoid rule. At the top the growth is that of a standard photosphere, so no pressure has
 * to be given. Newton's method corrects all levels at once, which keeps the table on the lanes. */
#ifndef SONDE_STRATIFIED_COLUMN_PHYSICS_H
#define SONDE_STRATIFIED_COLUMN_PHYSICS_H

#include "solar/stratified/workspace.h"

#define LOG_GRAVITY REAL(10.218298) /* 2.74e4 cm/s^2 */
#define GROWTH_AT_TOP REAL(0.55)

typedef struct gas_place {
  lane temperature, log_temperature;
  lane_int cell;
  lane u, v;
} gas_place;

/* A logarithm from the table, and its derivatives by T and by ln P. */
typedef struct gas_value {
  lane log, slope[2];
} gas_value;

LANE_FUNCTION gas_place gas_place_of(const workspace* space, int level) {
  const lane zero = lane_splat(REAL(0));
  gas_place place;
  place.temperature = lane_clamp(lane_load(level_values(space, OF_TEMPERATURE) + level),
                                 lane_splat(GAS_COLDEST), lane_splat(GAS_HOTTEST));
  place.log_temperature = lane_log(place.temperature);
  const lane x = (place.log_temperature - GAS_LOG_COLDEST) * GAS_ROWS_PER_LOG;
  const lane y = lane_load(level_values(space, LEVEL_LOG_PRESSURE) + level) * GAS_COLUMNS_PER_LOG;
  const lane_int row = lane_to_int(lane_clamp(x, zero, lane_splat(REAL(GAS_ROWS - 1))));
  const lane_int column = lane_to_int(lane_clamp(y, zero, lane_splat(REAL(GAS_COLUMNS - 1))));
  place.cell = row * (int)GAS_COLUMNS + column;
  place.u = x - lane_from_int(row);
  place.v = y - lane_from_int(column);
  return place;
}

LANE_FUNCTION gas_value look_up(const column_plan* plan, int channel, const gas_place* place) {
  lane form[4];
  lane_gather_quad(plan->gas_table + (ptrdiff_t)channel * GAS_CHANNEL_FLOATS, place->cell, form);
  const lane by_u = form[1] + place->v * form[3];
  const gas_value value = {form[0] + place->v * form[2] + place->u * by_u,
                           {GAS_ROWS_PER_LOG * by_u / place->temperature,
                            GAS_COLUMNS_PER_LOG * (form[2] + place->u * form[3])}};
  return value;
}

/* Gives the growth's logarithm, and in `stiffness` how fast that falls with ln P. */
LANE_FUNCTION lane store_growth(const column_plan* plan, const workspace* space, int level,
                                lane* stiffness) {
  const gas_place place = gas_place_of(space, level);
  const gas_value opacity = look_up(plan, GAS_OPACITY, &place);
  const lane log_growth = LOG_GRAVITY + lane_load(plan->log_depths + level) - opacity.log -
                          lane_load(level_values(space, LEVEL_LOG_PRESSURE) + level);
  const lane growth = lane_exp(lane_min(log_growth, lane_splat(REAL(10))));
  *stiffness = lane_max(REAL(1) + opacity.slope[1], lane_splat(REAL(0.3)));
  lane_store(level_values(space, LEVEL_GROWTH) + level, growth);
  lane_store(level_values(space, LEVEL_GROWTH_BY_TEMPERATURE) + level, -growth * opacity.slope[0]);
  lane_store(level_values(space, LEVEL_GROWTH_BY_PRESSURE) + level, -growth * *stiffness);
  return log_growth;
}

/* The linearised equilibrium, from the top down. Gives the change of ln P that follows a change of
 * the temperature by `shape`, or without one Newton's correction. */
LANE_FUNCTION void follow_pressure(const column_plan* plan, const workspace* space,
                                   const float* shape, ptrdiff_t shape_stride,
                                   real* __restrict changes, ptrdiff_t stride) {
  const real* growth = level_values(space, shape ? LEVEL_GROWTH_BY_TEMPERATURE : LEVEL_GROWTH);
  const real* slope = level_values(space, LEVEL_GROWTH_BY_PRESSURE);
  const real* y = level_values(space, LEVEL_LOG_PRESSURE);
  int level = plan->levels - 1;
  real above = shape ? growth[level] * shape[level * shape_stride] : growth[level];
  real change = ((shape ? REAL(0) : GROWTH_AT_TOP) - above) / slope[level];
  changes[level * stride] = change;
  LOAD_AHEAD
  for (--level; level >= 0; --level) {
    const real half = REAL(0.5) * (plan->log_depths[level] - plan->log_depths[level + 1]);
    const real here = shape ? growth[level] * shape[level * shape_stride] : growth[level];
    const real mismatch = half * (here + above) - (shape ? REAL(0) : y[level] - y[level + 1]);
    const real per_pivot = REAL(1) / (REAL(1) - half * slope[level]);
    change = change * ((REAL(1) + half * slope[level + 1]) * per_pivot) + mismatch * per_pivot;
    changes[level * stride] = change;
    above = here;
  }
}

LANE_FUNCTION void settle_pressure(const column_plan* plan, const workspace* space) {
  real *y = level_values(space, LEVEL_LOG_PRESSURE),
       *corrections = level_values(space, LEVEL_CORRECTION);
  lane stiffness;
  /* The first guess has the top's growth at every level. */
  SHARE_LANES(level, space->level_stride) {
    lane_store(y + level, REAL(11.7) + GROWTH_AT_TOP * lane_load(plan->log_depths + level));
    lane_store(corrections + level, lane_splat(REAL(0)));
    LANE_KEEP_LOOP
    for (int step = 0; step < 2; ++step) {
      const lane excess = store_growth(plan, space, level, &stiffness) - logf(GROWTH_AT_TOP);
      lane_store(y + level, lane_load(y + level) + excess / stiffness);
    }
  }
  bool moving = true;
  for (int step = 0; step < 30 && moving; ++step) {
    SHARE_LANES(level, space->level_stride) { store_growth(plan, space, level, &stiffness); }
    CREW_WAIT();
    if (CREW_RANK == 0)
      follow_pressure(plan, space, NULL, 0, corrections, 1);
    CREW_WAIT();
    moving = false;
    SHARE_LANES(level, space->level_stride) {
      const lane change =
          lane_clamp(lane_load(corrections + level), lane_splat(REAL(-1)), lane_splat(REAL(3)));
      lane_store(y + level, lane_load(y + level) + change);
      moving = moving || lane_any(lane_greater(lane_abs(change), lane_splat(REAL(2e-3))));
    }
    moving = CREW_ANY(moving);
  }
}

LANE_FUNCTION void store_line_slopes(const line_terms* terms, const line_gas* gas,
                                     line_broadening broadening, const gas_value* absorbers,
                                     const gas_value* hydrogen, real* slopes) {
  const lane per_kelvin = REAL(1) / gas->temperature;
  const lane per_square = broadening.per_speed * broadening.per_speed;
  lane_store(IN_RUN(slopes, SLOPE_OPACITY),
             absorbers->slope[0] + terms->excitation * per_kelvin * per_kelvin);
  lane_store(IN_RUN(slopes, SLOPE_OPACITY + 1), absorbers->slope[1]);
  lane_store(IN_RUN(slopes, SLOPE_DAMPING),
             broadening.collisions * (hydrogen->slope[0] + terms->collision_exponent * per_kelvin));
  lane_store(IN_RUN(slopes, SLOPE_DAMPING + 1), broadening.collisions * hydrogen->slope[1]);
  lane_store(IN_RUN(slopes, SLOPE_WIDTH), REAL(0.5) * terms->speed_squared_per_kelvin * per_square);
  lane_store(IN_RUN(slopes, SLOPE_WIDTH + 1), gas->turbulence_squared * per_square);
}

/* The distance along the ray is counted in ln tau, so the extinction is tau times the continuum's
 * ratio. `shift` is the instrument's, in Angstrom, and enters as the first line's velocity. */
LANE_FUNCTION void prepare_levels(const column_plan* plan, const workspace* space, int level,
                                  real shift) {
  const lte_lines* lines = &plan->lines;
  const int count = lines->model.lines.count;
  real *point = point_of(plan, space, level), *slopes = IN_RUN(point, RUN_VALUES(count));
  const gas_place place = gas_place_of(space, level);
  const gas_value continuum = look_up(plan, GAS_CONTINUUM, &place),
                  hydrogen = look_up(plan, GAS_HYDROGEN, &place);
  const lane log_depth = lane_load(plan->log_depths + level);
  const lane source = planck_function(lines->planck, place.temperature);
  lane sine, cosine, turn_sine, turn_cosine;
  lane_sincos(lane_load(level_values(space, OF_INCLINATION) + level), &sine, &cosine);
  lane_sincos(REAL(2) * lane_load(level_values(space, OF_AZIMUTH) + level), &turn_sine,
              &turn_cosine);
  lane_store(IN_RUN(point, POINT_DISTANCE), log_depth / lines->model.mu);
  lane_store(IN_RUN(point, POINT_EXTINCTION), lane_exp(log_depth + continuum.log));
  lane_store(IN_RUN(point, POINT_SOURCE), source);
  lane_store(IN_RUN(point, POINT_VELOCITY),
             lane_load(level_values(space, OF_VELOCITY) + level) +
                 (lines->model.velocity_zero + shift / lines->model.lines.doppler[0]));
  lane_store(IN_RUN(point, POINT_FIELD), lane_load(level_values(space, OF_FIELD) + level));
  lane_store(IN_RUN(point, POINT_SINE_SQUARED), sine * sine);
  lane_store(IN_RUN(point, POINT_COSINE), cosine);
  lane_store(IN_RUN(point, POINT_TURN_SINE), turn_sine);
  lane_store(IN_RUN(point, POINT_TURN_COSINE), turn_cosine);
  lane_store(IN_RUN(slopes, SLOPE_SOURCE), source * (REAL(1) + source / lines->planck.scale) *
                                               lines->planck.temperature /
                                               (place.temperature * place.temperature));
  lane_store(IN_RUN(slopes, SLOPE_CONTINUUM), continuum.slope[0]);
  lane_store(IN_RUN(slopes, SLOPE_CONTINUUM + 1), continuum.slope[1]);
  lane_store(IN_RUN(slopes, SLOPE_SINE), sine);

  const lane turbulence = lane_load(level_values(space, OF_TURBULENCE) + level);
  LANE_KEEP_LOOP
  for (int line = 0; line < count; ++line) {
    const gas_value absorbers = look_up(plan, GAS_ABSORBERS + lines->terms[line].species, &place);
    const line_gas gas = {place.temperature, place.log_temperature, turbulence * turbulence,
                          hydrogen.log, absorbers.log};
    store_line_slopes(&lines->terms[line], &gas, store_line(lines, line, &gas, point), &absorbers,
                      &hydrogen, IN_RUN(slopes, SLOPE_LINES + SLOPE_VALUES * line));
  }
}

/* The levels hold their quantities, the padding too. `nodes` may be NULL. */
LANE_FUNCTION void prepare_column(const column_plan* plan, const workspace* space,
                                  const node_table* nodes, real shift) {
  CREW_WAIT();
  settle_pressure(plan, space);
  SHARE_LANES(level, plan->levels) { prepare_levels(plan, space, level, shift); }
  const int heated = nodes ? nodes->first[OF_TEMPERATURE + 1] : 0;
  SHARE_EACH(node, heated) {
    follow_pressure(plan, space, nodes->shapes + node, nodes->first[QUANTITIES],
                    space->pressures + node, heated);
  }
  CREW_WAIT();
}

/* A line's opacity at its centre, over the continuum's, without field or damping. */
LANE_FUNCTION real core_opacity(const real* point, int line) {
  return REAL(4) * *IN_RUN(point, RUN_VALUES(line) + LINE_OPACITY);
}

/* About the optical depth along the ray at a level, in the continuum or in the strongest core. It
 * grows much as tau does, and so equals its own slope in ln tau. */
LANE_FUNCTION real depth_along_ray(const column_plan* plan, const real* point, bool in_core) {
  real opacity = REAL(0);
  for (int line = 0; in_core && line < plan->lines.model.lines.count; ++line)
    opacity = fmaxf(opacity, core_opacity(point, line));
  return *IN_RUN(point, POINT_EXTINCTION) * (REAL(1) + opacity) / plan->lines.model.mu;
}

#endif
