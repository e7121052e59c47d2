#include "lane_probe.h"

#include "core/lanes.h"

static lane apply(probed_function function, lane a, lane b) {
  static const real squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
  lane sine, cosine;
  lane_sincos(a, &sine, &cosine);
  switch (function) {
  case PROBE_EXP:
    return lane_exp(a);
  case PROBE_EXPM1:
    return lane_expm1(a);
  case PROBE_LOG:
    return lane_log(a);
  case PROBE_SIN:
    return sine;
  case PROBE_COS:
    return cosine;
  case PROBE_ATAN2:
    return lane_atan2(a, b);
  case PROBE_ACOS:
    return lane_acos(a);
  case PROBE_RECIPROCAL:
    return lane_reciprocal(a);
  case PROBE_FLOOR:
    return lane_floor(a);
  case PROBE_CLAMP_TO_UNIT:
    return lane_clamp(a, lane_splat(0), lane_splat(1));
  case PROBE_SMALLER_IF_FINITE:
    return lane_select(lane_and(lane_is_finite(a), lane_is_finite(b)), lane_min(a, b),
                       lane_splat(7));
  default:
    return lane_gather(squares, lane_to_int(a));
  }
}

void SONDE_VARIANT(probe_lanes)(probed_function function, const double* a, const double* b,
                                int count, double* result) {
  for (int first = 0; first < count; first += LANE_COUNT) {
    lane x = {0}, y = {0};
    for (int i = 0; i < LANE_COUNT; ++i) {
      x[i] = (real)a[first + i];
      y[i] = (real)b[first + i];
    }
    const lane z = apply(function, x, y);
    for (int i = 0; i < LANE_COUNT; ++i)
      result[first + i] = (double)z[i];
  }
}
