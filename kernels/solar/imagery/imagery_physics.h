/* One pixel's difference, ratio or brightness. */
#ifndef SONDE_IMAGERY_PHYSICS_H
#define SONDE_IMAGERY_PHYSICS_H

#include "core/lanes.h"
#include "solar/imagery/imagery_job.h"

#include <float.h>

LANE_FUNCTION lane compared(const pixel_map* map, lane later, lane earlier) {
  return lane_select(lane_is_finite(earlier),
                     map->comparison == SONDE_COMPARE_RATIO ? later / earlier : later - earlier,
                     lane_splat(REAL(NAN)));
}

LANE_FUNCTION lane stretched(const pixel_map* map, lane value) {
  const sonde_stretch_params* stretch = &map->stretch;
  const lane within = lane_clamp(value, lane_splat(stretch->low), lane_splat(stretch->high));
  lane level = (stretch->scaling == SONDE_SCALING_LOG ? lane_log(within / stretch->low)
                                                      : within - stretch->low) /
               map->span;
  if (stretch->scaling == SONDE_SCALING_POWER)
    level =
        stretch->exponent == 0.5 ? lane_sqrt(level) : lane_exp(stretch->exponent * lane_log(level));
  return lane_select(lane_is_finite(value), lane_floor(REAL(255) * level + REAL(0.5)),
                     lane_splat(REAL(NAN)));
}

/* A result that single precision cannot hold clears `valid`, and is NaN or black. */
LANE_FUNCTION lane map_pixel(const pixel_map* map, lane value, lane earlier, lane* valid) {
  const lane result = map->compares ? compared(map, value, earlier) : stretched(map, value);
  const lane_mask usable = lane_less_equal(lane_abs(result), lane_splat(REAL(FLT_MAX)));
  *valid = lane_select(usable, *valid, lane_splat(REAL(0)));
  return lane_select(usable, result, lane_splat(map->compares ? REAL(NAN) : REAL(0)));
}

#endif
