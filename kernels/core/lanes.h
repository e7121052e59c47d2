/* Lanes: the number type in which every equation is written once.
 *
 * On the CPU a lane is a vector of LANE_COUNT reals, as wide as the instruction set that the file
 * is compiled for. Under nvcc it is one real. + - * / work on lanes, and between a lane and a real;
 * write constants as REAL(0.5). ?: and && do not, so conditions are lane_mask values.
 * The precision is single unless SONDE_DOUBLE is defined. */
#ifndef SONDE_CORE_LANES_H
#define SONDE_CORE_LANES_H

#include <sonde/core.h>

#include <math.h>

#ifdef SONDE_DOUBLE
typedef double real;
#define REAL_TYPE SONDE_FLOAT64
#define SONDE_PRECISION_SUFFIX f64
#define BY_PRECISION(in_single, in_double) in_double
#else
typedef float real;
#define REAL_TYPE SONDE_FLOAT32
#define SONDE_PRECISION_SUFFIX f32
#define BY_PRECISION(in_single, in_double) in_single
#endif
#define REAL(value) ((real)(value))

#define SONDE_JOIN_EXPANDED(name, precision, isa) name##_##precision##_##isa
#define SONDE_JOIN(name, precision, isa) SONDE_JOIN_EXPANDED(name, precision, isa)
#define SONDE_VARIANT(name) SONDE_JOIN(name, SONDE_PRECISION_SUFFIX, SONDE_ISA_SUFFIX)

#ifdef __CUDACC__
#include "core/lanes_cuda.h"
#else
#include "core/lanes_vector.h"

#include "core/lane_math.h"
#endif

LANE_FUNCTION lane_mask lane_greater(lane a, lane b) { return lane_less(b, a); }
LANE_FUNCTION lane_mask lane_greater_equal(lane a, lane b) { return lane_less_equal(b, a); }
LANE_FUNCTION lane_mask lane_is_finite(lane x) {
  return lane_less(lane_abs(x), lane_splat(REAL(INFINITY)));
}
/* NaN becomes `low`. */
LANE_FUNCTION lane lane_clamp(lane x, lane low, lane high) {
  return lane_min(lane_max(x, low), high);
}
/* a at t = 0, b at t = 1. */
LANE_FUNCTION lane lane_mix(lane a, lane b, lane t) { return a + t * (b - a); }
LANE_FUNCTION lane lane_acos(lane x) {
  return lane_atan2(lane_sqrt((REAL(1) - x) * (REAL(1) + x)), x);
}

#endif
