/* Applies a lane function to arrays, so that a test can reach each compiled variant. */
#ifndef SONDE_TEST_LANE_PROBE_H
#define SONDE_TEST_LANE_PROBE_H

#include "core/dispatch.h"

typedef enum probed_function {
  PROBE_EXP,
  PROBE_EXPM1,
  PROBE_LOG,
  PROBE_SIN,
  PROBE_COS,
  PROBE_ATAN2,
  PROBE_ACOS,
  PROBE_RECIPROCAL,
  PROBE_FLOOR,
  PROBE_CLAMP_TO_UNIT,
  PROBE_SMALLER_IF_FINITE, /* the smaller of a and b if both are finite, else 7 */
  PROBE_SQUARE_BY_TABLE    /* a is an integer from 0 to 7 */
} probed_function;

/* `count` is a multiple of 16. */
typedef void lane_probe(probed_function function, const double* a, const double* b, int count,
                        double* result);
SONDE_DECLARE_VARIANTS(lane_probe, probe_lanes_f32);
SONDE_DECLARE_VARIANTS(lane_probe, probe_lanes_f64);

#endif
