/* The part of the image plane that a series of transmits reaches. */
#include "ultrasound/beam.h"
#include "ultrasound/probe.h"

#include <math.h>

#include <sonde/beamformer.h>

/* Widens the bounds to hold the part of a ray that lies between the two ranges. */
static void include_ray(const wavefront* front, const double start[3], const double ranges[2],
                        double bounds[6]) {
  const double slope = sonde_ray_slope(front, start, 0), cosine = 1.0 / hypot(slope, 1.0);
  const double x = start[0] + ranges[1] * slope * cosine;
  bounds[0] = fmin(bounds[0], x);
  bounds[1] = fmax(bounds[1], x);
  bounds[4] = fmin(bounds[4], start[2] + ranges[0] * cosine);
}

sonde_status sonde_insonified_bounds(sonde_context* context, const sonde_probe* probe,
                                     const sonde_channels* channels, double sound_speed,
                                     double bounds[6]) {
  SONDE_BEGIN(context);
  if (!probe || !channels || !bounds)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT, "An argument is NULL. Pass all of them.");
  SONDE_TRY(sonde_check_sound_speed(context, sound_speed));
  sonde_transmits transmits;
  SONDE_TRY(sonde_resolve_transmits(context, probe, &channels->transmits, &transmits));
  const double speed = 1e-3 * sound_speed; /* mm/us */
  const double end =
      channels->start_time + (double)channels->size[0] / channels->sampling_frequency;
  const double ranges[2] = {fmax(0.5 * speed * channels->start_time, 0.0),
                            fmax(0.5 * speed * end, 0.0)};
  bounds[0] = probe->info.low[0], bounds[1] = probe->info.high[0];
  bounds[2] = bounds[3] = 0.0;
  bounds[4] = ranges[0], bounds[5] = ranges[1];
  for (int64_t transmit = 0; transmit < transmits.count; ++transmit) {
    const beam fit = sonde_fit_beam(probe, &transmits, transmit, speed);
    /* A focused beam images along its axis; any other wave, out to its edges. */
    for (int end_of_array = 0; end_of_array < 2; ++end_of_array)
      include_ray(&fit.front, fit.focused ? fit.front.centre : fit.ends[0][end_of_array], ranges,
                  bounds);
  }
  return SONDE_OK;
}
