/* The lane primitives and maths on one GPU thread. lanes_vector.h and lane_math.h say what each
 * promises. Include core/lanes.h instead. */
#ifndef SONDE_CORE_LANES_CUDA_H
#define SONDE_CORE_LANES_CUDA_H

#define SONDE_ISA_SUFFIX cuda
#define LANE_COUNT 1
#define LANE_FUNCTION static __device__ __forceinline__
#define LANE_RARE_FUNCTION LANE_FUNCTION
#define LANE_UNROLL _Pragma("unroll")
#define LANE_KEEP_LOOP _Pragma("unroll 1")

typedef real lane;
typedef BY_PRECISION(int32_t, int64_t) lane_int_element;
typedef lane_int_element lane_int;
typedef bool lane_mask;

LANE_FUNCTION lane lane_splat(real value) { return value; }
LANE_FUNCTION lane_int lane_int_splat(lane_int_element value) { return value; }
LANE_FUNCTION lane lane_index() { return 0; }
LANE_FUNCTION lane lane_load(const real* values) { return *values; }
LANE_FUNCTION void lane_store(real* values, lane x) { *values = x; }
LANE_FUNCTION lane_int lane_to_int(lane x) { return (lane_int)x; }
LANE_FUNCTION lane lane_from_int(lane_int i) { return (lane)i; }
LANE_FUNCTION lane lane_abs(lane x) { return fabs(x); }
LANE_FUNCTION lane lane_copysign(lane size, lane sign) { return copysign(size, sign); }

LANE_FUNCTION lane_mask lane_less(lane a, lane b) { return a < b; }
LANE_FUNCTION lane_mask lane_less_equal(lane a, lane b) { return a <= b; }
LANE_FUNCTION lane_mask lane_equal(lane a, lane b) { return a == b; }
LANE_FUNCTION lane_mask lane_and(lane_mask a, lane_mask b) { return a && b; }
LANE_FUNCTION lane_mask lane_or(lane_mask a, lane_mask b) { return a || b; }
LANE_FUNCTION lane_mask lane_not(lane_mask a) { return !a; }
LANE_FUNCTION lane lane_select(lane_mask condition, lane yes, lane no) {
  return condition ? yes : no;
}
LANE_FUNCTION lane_int lane_int_select(lane_mask condition, lane_int yes, lane_int no) {
  return condition ? yes : no;
}
LANE_FUNCTION bool lane_any(lane_mask condition) { return condition; }
LANE_FUNCTION bool lane_all(lane_mask condition) { return condition; }

LANE_FUNCTION lane lane_min(lane a, lane b) { return fmin(a, b); }
LANE_FUNCTION lane lane_max(lane a, lane b) { return fmax(a, b); }
LANE_FUNCTION lane lane_sqrt(lane x) { return sqrt(x); }
LANE_FUNCTION lane lane_floor(lane x) { return floor(x); }
LANE_FUNCTION lane lane_round(lane x) { return rint(x); }
LANE_FUNCTION lane lane_reciprocal(lane x) { return REAL(1) / x; }
LANE_FUNCTION void lane_sqrt_and_inverse(lane x, lane* root, lane* inverse) {
  *inverse = BY_PRECISION(rsqrtf, rsqrt)(x);
  *root = x * *inverse;
}
LANE_FUNCTION real lane_sum(lane x) { return x; }
LANE_FUNCTION lane lane_gather(const real* table, lane_int index) { return table[index]; }

LANE_FUNCTION lane lane_exp(lane x) { return exp(x); }
LANE_FUNCTION lane lane_expm1(lane x) { return expm1(x); }
LANE_FUNCTION lane lane_log(lane x) { return log(x); }
LANE_FUNCTION void lane_sincos(lane x, lane* sine, lane* cosine) {
  BY_PRECISION(sincosf, sincos)(x, sine, cosine);
}
LANE_FUNCTION lane lane_atan2(lane y, lane x) { return atan2(y, x); }

#endif
