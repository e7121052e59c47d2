/* Carries scatterers through a flow. It takes a thousandth of the time of their echoes, so it stays
 * on the CPU. */
#include "ultrasound/carrier_job.h"

#include <math.h>

sonde_status sonde_carrier_create(sonde_context* context, const sonde_velocity_field* flow,
                                  const float* reflectivity, sonde_carrier** carrier) {
  if (carrier)
    *carrier = NULL;
  SONDE_BEGIN(context);
  if (!flow || !reflectivity || !carrier)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  if (flow->frames != 1)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "The flow is not steady. Give it one frame.");
  sonde_carrier* made = *carrier = sonde_allocate_zeros(context, 1, sizeof *made);
  if (!made)
    return SONDE_ERROR_MEMORY;
  SONDE_TRY(sonde_create_flow_field(context, flow, &made->field));
  made->speed_unit = 1e3 * flow->length_unit;
  for (int64_t i = 0; i < flow->count; ++i) {
    SONDE_TRY(sonde_check_range(context, "Reflectivity", reflectivity[i], -1e30, 1e30, ""));
    made->brightest = fmax(made->brightest, fabsf(reflectivity[i]));
  }
  float* weights = made->field.weights = sonde_allocate(context, flow->count, sizeof *weights);
  if (!weights)
    return SONDE_ERROR_MEMORY;
  for (int64_t i = 0; i < flow->count; ++i)
    weights[i] = (float)(pow(reflectivity[i] / fmax(made->brightest, 1e-30), 2) + 1e-20);
  return SONDE_OK;
}

void sonde_carrier_destroy(sonde_carrier* carrier) {
  if (carrier)
    sonde_release_flow_field(&carrier->field);
  sonde_free(carrier);
}

sonde_status sonde_carry(sonde_context* context, const sonde_carrier* carrier, double duration,
                         int64_t count, sonde_moving_scatterer* scatterers, float* found) {
  SONDE_BEGIN(context);
  if (!carrier || count < 0 || (count > 0 && !scatterers))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  const double steps =
      duration == 0.0 ? 0.0 : fmax(ceil(fabs(duration) / carrier->field.longest_step), 1.0);
  if (!(steps <= 1e4 && isfinite(duration)))
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "In %g ms the flow would cross over 10,000 voxels. Check PRF, which is in "
                      "kHz, and VelocityScale.",
                      duration);
  carry_job job = {carrier, (int64_t)steps, count, (float)(duration / fmax(steps, 1.0)),
                   scatterers};
  job.found = found;
  return SONDE_CPU_DRIVER(context, sonde_carry_f32)(context, &job);
}
