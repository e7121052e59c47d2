/* One step of LTE transfer along a ray: how long it may be, its optical thickness, and the weights
 * of the source function at its ends. The extinction is exponential in distance within it. */
#ifndef SONDE_CONTINUUM_STEP_PHYSICS_H
#define SONDE_CONTINUUM_STEP_PHYSICS_H

#include "solar/continuum/opacity_physics.h"

typedef struct continuum_sample {
  lane distance;
  ray_plasma plasma;
  lane log_extinction;
} continuum_sample;

/* A step's optical thickness. The mean of the exponential extinction is its middle value times
 * sinh(x)/x, with x half the growth of its logarithm. */
LANE_FUNCTION lane step_thickness(const continuum_sample* near, const continuum_sample* far) {
  const lane half = REAL(0.5) * (far->log_extinction - near->log_extinction), square = half * half;
  const lane middle = lane_exp(lane_min(near->log_extinction + half, lane_splat(REAL(10))));
  return (far->distance - near->distance) * middle *
         (REAL(1) + square * (REAL(1.0 / 6) + square * REAL(1.0 / 120)));
}

/* Into how many equal steps a stretch is divided. The error falls with the square of their number.
 * It comes from the change in extinction and source along the stretch, and from the bulge that an
 * oblique ray sees in trilinear plasma, and grows with the thickness up to about 1. Only the cell
 * itself has a say, so the steps do not depend on the partition. */
LANE_FUNCTION lane steps_needed(real refinement, const continuum_sample* near,
                                const continuum_sample* far, ray_plasma middle, lane thickness) {
  const lane per_kelvin = lane_reciprocal(lane_max(
      lane_min(near->plasma.temperature, far->plasma.temperature), lane_splat(OPACITY_COLDEST)));
  const lane change =
      lane_abs(far->log_extinction - near->log_extinction) +
      REAL(4) * per_kelvin * lane_abs(far->plasma.temperature - near->plasma.temperature);
  const lane bulge =
      lane_abs(REAL(2) * middle.log_density - near->plasma.log_density - far->plasma.log_density) +
      REAL(10) * per_kelvin *
          lane_abs(REAL(2) * middle.temperature - near->plasma.temperature -
                   far->plasma.temperature);
  const lane weight = lane_clamp(REAL(36) * thickness, lane_splat(REAL(0.25)), lane_splat(REAL(9)));
  const lane steps = lane_sqrt(weight * (change * change + REAL(8) * bulge));
  return lane_floor(lane_min(steps, lane_splat(REAL(32))) * refinement) + REAL(1);
}

/* The light of a step of thickness d is T (p B_near + q B_far), where T is the transmission in
 * front of it, p = 1 - (1 - exp(-d))/d and p + q = 1 - exp(-d). Gives T p and T q. */
LANE_FUNCTION void step_weights(lane d, lane near_transmission, lane far_transmission,
                                lane* near_weight, lane* far_weight) {
  const lane thin_p =
      d * (REAL(1.0 / 2) - d * (REAL(1.0 / 6) - d * (REAL(1.0 / 24) -
                                                     d * (REAL(1.0 / 120) - d * REAL(1.0 / 720)))));
  const lane_mask thin = lane_less(d, lane_splat(REAL(0.25)));
  const lane absorbed = lane_select(thin, near_transmission * d * (REAL(1) - thin_p),
                                    near_transmission - far_transmission);
  *near_weight = lane_select(thin, near_transmission * thin_p, near_transmission - absorbed / d);
  *far_weight = absorbed - *near_weight;
}

#endif
