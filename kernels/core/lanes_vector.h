/* The lane primitives on GCC and Clang vectors. Include core/lanes.h instead. */
#ifndef SONDE_CORE_LANES_VECTOR_H
#define SONDE_CORE_LANES_VECTOR_H

#include <string.h>

/* X86(op) is the intrinsic for this width and precision. */
#if defined(__AVX512F__)
#define LANE_BYTES 64
#define X86(op) BY_PRECISION(_mm512_##op##_ps, _mm512_##op##_pd)
#elif defined(__AVX2__)
#define LANE_BYTES 32
#define X86(op) BY_PRECISION(_mm256_##op##_ps, _mm256_##op##_pd)
#elif defined(__SSE4_1__)
#define LANE_BYTES 16
#define X86(op) BY_PRECISION(_mm_##op##_ps, _mm_##op##_pd)
#else
#define LANE_BYTES 16
#endif
#ifdef X86
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#define NEON(op) BY_PRECISION(v##op##q_f32, v##op##q_f64)
#define NEON_BITS(mask) (BY_PRECISION(uint32x4_t, uint64x2_t))(mask).bits
#endif

/* Keeps a lane in its register, and the compiler from computing or loading it again. */
#if defined(X86)
#define LANE_IN_REGISTER(x) "+v"(x)
#elif defined(NEON)
#define LANE_IN_REGISTER(x) "+w"(x)
#endif

#define LANE_COUNT (LANE_BYTES / BY_PRECISION(4, 8))
#define LANE_RARE_FUNCTION static __attribute__((noinline, unused))
#ifdef __SANITIZE_ADDRESS__ /* instrumented, the unrolled drivers take minutes to compile */
#define LANE_FUNCTION static inline
#define LANE_UNROLL
#else
#define LANE_FUNCTION static inline __attribute__((always_inline))
#define LANE_UNROLL _Pragma("GCC unroll 32")
#endif
#define LANE_KEEP_LOOP _Pragma("GCC unroll 1")

typedef real lane __attribute__((vector_size(LANE_BYTES)));
/* An integer for each lane, as wide as a real. */
typedef BY_PRECISION(int32_t, int64_t) lane_int_element;
typedef lane_int_element lane_int __attribute__((vector_size(LANE_BYTES)));

LANE_FUNCTION lane lane_splat(real value) { return value - (lane){0}; }
LANE_FUNCTION lane_int lane_int_splat(lane_int_element value) { return value + (lane_int){0}; }
/* 0, 1, 2, ... */
LANE_FUNCTION lane lane_index(void) {
  lane index = {0};
  for (int i = 0; i < LANE_COUNT; ++i)
    index[i] = (real)i;
  return index;
}
/* Neither needs alignment. */
LANE_FUNCTION lane lane_load(const real* values) {
  lane x;
  memcpy(&x, values, sizeof x);
  return x;
}
LANE_FUNCTION void lane_store(real* values, lane x) { memcpy(values, &x, sizeof x); }

/* Towards zero. */
LANE_FUNCTION lane_int lane_to_int(lane x) { return __builtin_convertvector(x, lane_int); }
LANE_FUNCTION lane lane_from_int(lane_int i) { return __builtin_convertvector(i, lane); }

LANE_FUNCTION lane_int lane_sign_bit(void) { return (lane_int)lane_splat(REAL(-0.0)); }
LANE_FUNCTION lane lane_abs(lane x) { return (lane)((lane_int)x & ~lane_sign_bit()); }
LANE_FUNCTION lane lane_copysign(lane size, lane sign) {
  return (lane)((lane_int)lane_abs(size) | ((lane_int)sign & lane_sign_bit()));
}

/* ---- Conditions. A comparison with NaN is false. lane_mask_bits() sets bit i for lane i. ---- */

#if LANE_BYTES == 64
typedef struct lane_mask {
  BY_PRECISION(__mmask16, __mmask8) bits;
} lane_mask;
#define LANE_COMPARE(a, op, b, predicate)                                                          \
  BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, predicate)
#else
typedef struct lane_mask {
  lane_int bits;
} lane_mask;
#define LANE_COMPARE(a, op, b, predicate) (lane_int)((a)op(b))
#endif

LANE_FUNCTION lane_mask lane_less(lane a, lane b) {
  return (lane_mask){LANE_COMPARE(a, <, b, _CMP_LT_OQ)};
}
LANE_FUNCTION lane_mask lane_less_equal(lane a, lane b) {
  return (lane_mask){LANE_COMPARE(a, <=, b, _CMP_LE_OQ)};
}
LANE_FUNCTION lane_mask lane_equal(lane a, lane b) {
  return (lane_mask){LANE_COMPARE(a, ==, b, _CMP_EQ_OQ)};
}
LANE_FUNCTION lane_mask lane_and(lane_mask a, lane_mask b) { return (lane_mask){a.bits & b.bits}; }
LANE_FUNCTION lane_mask lane_or(lane_mask a, lane_mask b) { return (lane_mask){a.bits | b.bits}; }
LANE_FUNCTION lane_mask lane_not(lane_mask a) { return (lane_mask){~a.bits}; }

LANE_FUNCTION lane lane_select(lane_mask condition, lane yes, lane no) {
#if LANE_BYTES == 64
  return X86(mask_blend)(condition.bits, no, yes);
#elif defined(X86)
  return X86(blendv)(no, yes, (lane)condition.bits);
#elif defined(NEON)
  return NEON(bsl)(NEON_BITS(condition), yes, no);
#else
  return (lane)((condition.bits & (lane_int)yes) | (~condition.bits & (lane_int)no));
#endif
}
LANE_FUNCTION lane_int lane_int_select(lane_mask condition, lane_int yes, lane_int no) {
  return (lane_int)lane_select(condition, (lane)yes, (lane)no);
}

LANE_FUNCTION unsigned lane_mask_bits(lane_mask condition) {
#if LANE_BYTES == 64
  return condition.bits;
#elif defined(X86)
  return (unsigned)X86(movemask)((lane)condition.bits);
#elif defined(NEON) && defined(SONDE_DOUBLE)
  return (unsigned)vaddvq_u64(NEON_BITS(condition) & (uint64x2_t){1, 2});
#elif defined(NEON)
  return vaddvq_u32(NEON_BITS(condition) & (uint32x4_t){1, 2, 4, 8});
#else
  unsigned bits = 0;
  for (int i = 0; i < LANE_COUNT; ++i)
    bits |= (condition.bits[i] ? 1U : 0U) << i;
  return bits;
#endif
}
LANE_FUNCTION bool lane_any(lane_mask condition) { return lane_mask_bits(condition) != 0; }
LANE_FUNCTION bool lane_all(lane_mask condition) {
  return lane_mask_bits(condition) == (1U << LANE_COUNT) - 1;
}

/* ---- Arithmetic. lane_min and lane_max give b where a is NaN. ---- */

#ifdef X86
LANE_FUNCTION lane lane_min(lane a, lane b) { return X86(min)(a, b); }
LANE_FUNCTION lane lane_max(lane a, lane b) { return X86(max)(a, b); }
LANE_FUNCTION lane lane_sqrt(lane x) { return X86(sqrt)(x); }
#if LANE_BYTES == 64
#define LANE_ROUND(x, mode) X86(roundscale)(x, (mode) | _MM_FROUND_NO_EXC)
#else
#define LANE_ROUND(x, mode) X86(round)(x, (mode) | _MM_FROUND_NO_EXC)
#endif
LANE_FUNCTION lane lane_floor(lane x) { return LANE_ROUND(x, _MM_FROUND_TO_NEG_INF); }
LANE_FUNCTION lane lane_round(lane x) { return LANE_ROUND(x, _MM_FROUND_TO_NEAREST_INT); }
#else
/* NEON's own minimum and maximum treat NaN in other ways. */
LANE_FUNCTION lane lane_min(lane a, lane b) { return lane_select(lane_less(a, b), a, b); }
LANE_FUNCTION lane lane_max(lane a, lane b) { return lane_select(lane_less(b, a), a, b); }
#endif

#if defined(NEON)
LANE_FUNCTION lane lane_sqrt(lane x) { return NEON(sqrt)(x); }
LANE_FUNCTION lane lane_floor(lane x) { return NEON(rndm)(x); }
LANE_FUNCTION lane lane_round(lane x) { return NEON(rndn)(x); }
#elif !defined(X86)
#define LANE_BY_ELEMENT(name, function)                                                            \
  LANE_FUNCTION lane name(lane x) {                                                                \
    for (int i = 0; i < LANE_COUNT; ++i)                                                           \
      x[i] = BY_PRECISION(function##f, function)(x[i]);                                            \
    return x;                                                                                      \
  }
LANE_BY_ELEMENT(lane_sqrt, sqrt)
LANE_BY_ELEMENT(lane_floor, floor)
LANE_BY_ELEMENT(lane_round, rint)
#endif

/* 1/x to 2 ulp, for finite x other than 0. */
LANE_FUNCTION lane lane_reciprocal(lane x) {
#if LANE_BYTES == 64 && !defined(SONDE_DOUBLE)
  const lane estimate = _mm512_rcp14_ps(x);
  return estimate + estimate * (REAL(1) - x * estimate);
#else
  return REAL(1) / x;
#endif
}

/* Both to 2 ulp, for positive x. */
LANE_FUNCTION void lane_sqrt_and_inverse(lane x, lane* root, lane* inverse) {
  *root = lane_sqrt(x);
  *inverse = lane_reciprocal(*root);
}

/* The sum over the lanes. Written lane by lane, its first steps would compile to scalar code. */
LANE_FUNCTION real lane_sum(lane x) {
  typedef real quarter __attribute__((vector_size(16)));
#if LANE_BYTES == 16
  const quarter sum = x;
#else
  typedef real half __attribute__((vector_size(32)));
  const union {
    lane whole;
    half halves[LANE_BYTES / 32];
  } wide = {x};
  const union {
    half whole;
    quarter quarters[2];
  } narrow = {LANE_BYTES == 64 ? wide.halves[0] + wide.halves[LANE_BYTES / 64] : wide.halves[0]};
  const quarter sum = narrow.quarters[0] + narrow.quarters[1];
#endif
  return BY_PRECISION((sum[0] + sum[2]) + (sum[1] + sum[3]), sum[0] + sum[1]);
}

LANE_FUNCTION lane lane_gather(const real* table, lane_int index) {
#if LANE_BYTES == 64 && !defined(SONDE_DOUBLE)
  return _mm512_i32gather_ps((__m512i)index, table, sizeof(real));
#elif LANE_BYTES == 32 && !defined(SONDE_DOUBLE)
  return _mm256_i32gather_ps(table, (__m256i)index, sizeof(real));
#else
  lane x = {0};
  for (int i = 0; i < LANE_COUNT; ++i)
    x[i] = table[index[i]];
  return x;
#endif
}

#endif
