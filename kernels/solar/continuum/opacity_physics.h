/* The opacity table and the Planck function on lanes. */
#ifndef SONDE_CONTINUUM_OPACITY_PHYSICS_H
#define SONDE_CONTINUUM_OPACITY_PHYSICS_H

#include "solar/continuum/opacity.h"
#include "solar/continuum/plasma_physics.h"

/* Looks up ln(extinction / cm^-1), or the logarithm of what another gas table holds. */
LANE_FUNCTION lane log_extinction_of(const float* table, ray_plasma plasma) {
  const lane coldest = lane_splat(OPACITY_COLDEST);
  const lane_int warmth =
      lane_bits(lane_clamp(plasma.temperature, coldest, lane_splat(OPACITY_HOTTEST))) -
      lane_bits(coldest);
  const lane u = lane_from_int(warmth & ((1 << OPACITY_FRACTION_BITS) - 1)) *
                 REAL(1.0 / (1 << OPACITY_FRACTION_BITS));
  const lane place =
      lane_clamp((plasma.log_density - OPACITY_LOWEST_LOG_DENSITY) * OPACITY_CELLS_PER_LOG_DENSITY,
                 lane_splat(REAL(0)), lane_splat(REAL(OPACITY_DENSITY_CELLS - 0.001)));
  const lane_int column = lane_to_int(place);
  const lane v = place - lane_from_int(column);
  const lane_int row = warmth >> OPACITY_FRACTION_BITS;
  lane form[4];
  lane_gather_quad(table, row * (int)OPACITY_DENSITY_CELLS + column, form);
  return (form[0] + plasma.log_density) + u * form[1] + v * (form[2] + u * form[3]);
}

LANE_FUNCTION lane planck_function(planck_law law, lane temperature) {
  return law.scale / lane_expm1(law.temperature / lane_max(temperature, lane_splat(REAL(1))));
}

#endif
