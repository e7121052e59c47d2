/* The variance of a fitted quantity at one depth.
 *
 * The posterior knows only the noise, and only atmospheres that the nodes can carry. A real one has
 * structure between the nodes. That is missing from the result, and its light also pulls the nodes'
 * own values away, most where the posterior is widest. It cannot be seen, but it grows with the
 * structure that can: the pixel's roughness, the shear of its flow, and the steepness of its
 * surface.
 *
 * The weights were fitted to smooth, rough and simulated atmospheres together, so that 68% of the
 * true values lie within one sigma. docs/stratified.md has the check on others. */
#ifndef SONDE_STRATIFIED_ERROR_PHYSICS_H
#define SONDE_STRATIFIED_ERROR_PHYSICS_H

#include "solar/stratified/descent_physics.h"

/* Noise leaves neighbouring residuals unrelated. What they have in common is the part of the
 * model's own error that the fit could not absorb; about as much has gone into the unknowns. Gives
 * the variance that this adds to each way in which the spectrum can be fitted. */
LANE_FUNCTION real model_error(const column_fit_plan* plan, const workspace* space,
                               const pixel_start* start, real scatter) {
  const real *values = observed_list(plan, space, LIST_VALUES),
             *model = observed_list(plan, space, LIST_MODEL),
             *weights = observed_list(plan, space, LIST_WEIGHTS);
  real common = 0;
  for (int r = 4; r < 4 * plan->column.lines.model.samples; ++r)
    common += sqrtf(weights[r] * weights[r - 4]) * (values[r] - model[r]) *
              (values[r - 4] - model[r - 4]);
  const real by_chance = REAL(0.5) * scatter * sqrtf(start->samples);
  return fmaxf(common - by_chance, 0) / REAL(25); /* about so many ways share it */
}

typedef struct pixel_doubt {
  real noise, model; /* variances of a weighted sample */
  real shear;        /* the mean square of dv / d log tau, in (km/s)^2, where the lines form */
  real steepness;    /* how much more than a radiative surface this one rises, in K for a decade */
} pixel_doubt;

/* The column is that of the best unknowns. */
LANE_FUNCTION pixel_doubt doubt_of(const column_fit_plan* plan, const workspace* space,
                                   const pixel_start* start, const descent* fit) {
  const real *flow = level_values(space, OF_VELOCITY) + SURFACE_LEVEL,
             *heat = level_values(space, OF_TEMPERATURE) + SURFACE_LEVEL;
  const real step = REAL(SONDE_STRATIFIED_STEP), radiative_rise = 1600;
  const int lit_levels = 26;
  real shear = 0;
  for (int i = 0; i < lit_levels; ++i)
    shear += (flow[i + 1] - flow[i - 1]) * (flow[i + 1] - flow[i - 1]);
  const real scatter = scatter_of(start, fit->misfit);
  const real freedom = start->samples - REAL(0.5) * (real)plan->unknowns; /* the prior fixes half */
  const pixel_doubt doubt = {fmaxf(scatter, fit->misfit / freedom),
                             model_error(plan, space, start, scatter),
                             shear / (4 * step * step * (real)lit_levels),
                             fmaxf((heat[-2] - heat[4]) / (6 * step) - radiative_rise, 0)};
  return doubt;
}

/* 0 with the eight nodes in temperature that a whole spectrum carries, and 1 with the five of a
 * filtergraph. */
LANE_FUNCTION real scarcity_of(const node_table* nodes) {
  return fmaxf((real)(8 - nodes->first[OF_TEMPERATURE + 1]) / REAL(3), 0);
}

/* A few unpolarised samples cannot show how rough the gas is. But where no field holds it, it has
 * the structure of granulation: 170 K and 0.4 km/s beyond what they can follow. */
LANE_FUNCTION real granulation_variance(const workspace* space, int quantity) {
  const real field = level_values(space, OF_FIELD)[2 * SURFACE_LEVEL] / REAL(200);
  const real size = quantity == OF_TEMPERATURE ? REAL(170)
                    : quantity == OF_VELOCITY  ? REAL(0.4)
                                               : REAL(0);
  const real error = size / (REAL(1) + field * field);
  return error * error;
}

/* Under a granule the temperature turns sharply from the radiative slope to the convective one. The
 * fit rounds that knee off, as if it misplaced the steep part by a fifteenth of a decade with eight
 * nodes, and by more with the square of their spacing. Fewer nodes also miss the reversed
 * granulation above the knee. */
LANE_FUNCTION real knee_variance(const node_table* table, int level, real steepness) {
  const int nodes = table->first[OF_TEMPERATURE + 1];
  const real from_knee = (real)(level - SURFACE_LEVEL - 2) / REAL(4.5);
  const real error = steepness * REAL(8 * 8 / 15.0) / (real)(nodes * nodes);
  const real above = REAL(0.6) * scarcity_of(table);
  return error * error * fmaxf(expf(REAL(-0.5) * from_knee * from_knee), above);
}

/* The factor is inverted. */
LANE_FUNCTION real variance_at(const column_fit_plan* plan, const workspace* space, int quantity,
                               int level, const descent* fit, pixel_doubt doubt) {
  /* What multiplies the posterior. The noise's is below 1, since the other parts cover some of it.
   * What the model lacks, such as the true pressure, goes mostly into the temperature. */
  static const struct {
    float noise, model, roughness, shear;
  } weights[QUANTITIES] = {{0.42F, 7.5F, 0.26F, 2.2F}, /* temperature */
                           {0.85F, 1, 0, 0},           /* field strength */
                           {0.8F, 1, 0, 0.5F},         /* inclination */
                           {0.8F, 1, 0, 0.5F},         /* azimuth */
                           {0.2F, 1.7F, 0, 10.5F},     /* velocity */
                           {0.85F, 1, 0, 0}};          /* microturbulence */
  const node_table* nodes = &plan->nodes;
  const real roughness = fit->roughness[quantity];
  const real posterior = variance_of(space, plan->unknowns,
                                     nodes->shapes + (ptrdiff_t)level * nodes->first[QUANTITIES],
                                     nodes->first[quantity], nodes->first[quantity + 1]);
  const real convection = REAL(1) + doubt.steepness / REAL(1500); /* its roughness reaches finer */
  const real widening = weights[quantity].noise +
                        weights[quantity].roughness * roughness * convection +
                        weights[quantity].shear * doubt.shear;
  return posterior * (widening * doubt.noise + weights[quantity].model * doubt.model) +
         roughness * plan->unresolved[quantity * DEPTHS + level] +
         scarcity_of(nodes) * granulation_variance(space, quantity) +
         (quantity == OF_TEMPERATURE ? knee_variance(nodes, level, doubt.steepness) : REAL(0));
}

#endif
