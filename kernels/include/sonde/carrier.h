/* Scatterers that a steady flow carries from pulse to pulse: docs/color-doppler.md. */
#ifndef SONDE_CARRIER_H
#define SONDE_CARRIER_H

#include <sonde/flow.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sonde_moving_scatterer {
  double position[3]; /* in the flow's unit of length */
  double reflectivity;
  double velocity[3]; /* m/s */
} sonde_moving_scatterer;

/* It keeps no reference to the flow or the context. */
typedef struct sonde_carrier sonde_carrier;

/* The flow has one frame, and `reflectivity` a value for each of its voxels. Their squares are
 * interpolated, and weight the velocity: so the bright edge of a wall does not move with the blood
 * beside it. Destroy the carrier whether or not the call succeeds. */
SONDE_API sonde_status sonde_carrier_create(sonde_context* context,
                                            const sonde_velocity_field* flow,
                                            const float* reflectivity, sonde_carrier** carrier);
SONDE_API void sonde_carrier_destroy(sonde_carrier* carrier);

/* Moves scatterers for `duration` ms, or back if that is negative, and gives them the velocity
 * where they end. Outside the flow they go straight on. `found` may be NULL; it gets the flow's
 * reflectivity there, or NaN outside its voxels. A duration of 0 only reads the flow. */
SONDE_API sonde_status sonde_carry(sonde_context* context, const sonde_carrier* carrier,
                                   double duration, int64_t count,
                                   sonde_moving_scatterer* scatterers, float* found);

#ifdef __cplusplus
}
#endif

#endif
