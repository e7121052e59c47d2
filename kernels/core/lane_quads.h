/* Gathers of four adjacent floats for each lane. One wide load a lane and a transposition cost far
 * less than four gathers. Single precision only; no index is negative. */
#ifndef SONDE_CORE_LANE_QUADS_H
#define SONDE_CORE_LANE_QUADS_H

#include "core/lanes.h"

#ifdef __CUDACC__

LANE_FUNCTION lane_int lane_bits(lane x) { return __float_as_int(x); }

LANE_FUNCTION void lane_gather_quad(const float* quads, lane_int index, lane out[4]) {
  const float4 quad = __ldg(reinterpret_cast<const float4*>(quads) + index);
  out[0] = quad.x, out[1] = quad.y, out[2] = quad.z, out[3] = quad.w;
}

LANE_FUNCTION void lane_gather_two_pairs(const float* pairs, lane_int index, lane out[4]) {
  const float2* at = reinterpret_cast<const float2*>(pairs) + index;
  const float2 first = __ldg(at), second = __ldg(at + 1);
  out[0] = first.x, out[1] = first.y, out[2] = second.x, out[3] = second.y;
}

LANE_FUNCTION void lane_gather_pairs_at(const float* const tables[4], const lane_int* index,
                                        lane out[4][2]) {
  LANE_UNROLL
  for (int t = 0; t < 4; ++t)
    out[t][0] = __ldg(tables[t] + *index), out[t][1] = __ldg(tables[t] + *index + 1);
}

LANE_FUNCTION void lane_gather_quad_at(const float* quads, const lane_int* index, lane out[4]) {
  lane_gather_quad(quads, *index, out);
}

#else

LANE_FUNCTION lane_int lane_bits(lane x) { return (lane_int)x; }

/* The lanes that start `back` places before `x`, where `before` precedes it. `back` is a constant
 * from 0 to 4, or a multiple of 4 up to LANE_COUNT. */
LANE_FUNCTION lane lane_delayed(lane before, lane x, int back) {
#if LANE_BYTES == 64
#define DELAYED(by) (lane) _mm512_alignr_epi32((__m512i)x, (__m512i)before, 16 - (by))
  if (back == 8 || back == 12)
    return back == 8 ? DELAYED(8) : DELAYED(12);
#elif LANE_BYTES == 32
  const __m256i between = (__m256i)_mm256_permute2f128_ps(before, x, 0x21);
#define DELAYED(by) (lane) _mm256_alignr_epi8((__m256i)x, between, 16 - 4 * (by))
#elif defined(X86)
#define DELAYED(by) (lane) _mm_alignr_epi8((__m128i)x, (__m128i)before, 16 - 4 * (by))
#elif defined(NEON)
#define DELAYED(by) vextq_f32(before, x, 4 - (by))
#else
  const lane both[2] = {before, x};
#define DELAYED(by) lane_load((const float*)both + 4 - (by))
#endif
  switch (back) {
  case 0:
    return x;
  case 1:
    return DELAYED(1);
  case 2:
    return DELAYED(2);
  case 3:
    return DELAYED(3);
  default:
    return back == LANE_COUNT ? before : (lane)DELAYED(4);
  }
#undef DELAYED
}

/* In each quad: a0 b0 a1 b1, a2 b2 a3 b3, a0 a1 b0 b1 and a2 a3 b2 b3. */
#if defined(X86)
#define LANE_SHUFFLES_QUADS
LANE_FUNCTION lane lane_zip_low(lane a, lane b) { return X86(unpacklo)(a, b); }
LANE_FUNCTION lane lane_zip_high(lane a, lane b) { return X86(unpackhi)(a, b); }
LANE_FUNCTION lane lane_low_pairs(lane a, lane b) { return X86(shuffle)(a, b, 0x44); }
LANE_FUNCTION lane lane_high_pairs(lane a, lane b) { return X86(shuffle)(a, b, 0xee); }
#elif defined(NEON)
#define LANE_SHUFFLES_QUADS
LANE_FUNCTION lane lane_zip_low(lane a, lane b) { return vzip1q_f32(a, b); }
LANE_FUNCTION lane lane_zip_high(lane a, lane b) { return vzip2q_f32(a, b); }
LANE_FUNCTION lane lane_low_pairs(lane a, lane b) {
  return vcombine_f32(vget_low_f32(a), vget_low_f32(b));
}
LANE_FUNCTION lane lane_high_pairs(lane a, lane b) {
  return vcombine_f32(vget_high_f32(a), vget_high_f32(b));
}
#endif

#ifdef LANE_SHUFFLES_QUADS
/* Transposes each 4 x 4 block. */
LANE_FUNCTION void lane_transpose_quads(const lane rows[4], lane out[4]) {
  const lane low01 = lane_zip_low(rows[0], rows[1]), low23 = lane_zip_low(rows[2], rows[3]);
  const lane high01 = lane_zip_high(rows[0], rows[1]), high23 = lane_zip_high(rows[2], rows[3]);
  out[0] = lane_low_pairs(low01, low23);
  out[1] = lane_high_pairs(low01, low23);
  out[2] = lane_low_pairs(high01, high23);
  out[3] = lane_high_pairs(high01, high23);
}

/* The quads of the lanes i, i + 4, ..., side by side. */
LANE_FUNCTION lane lane_quads_of(const float* table, size_t stride, const lane_int* index, int i) {
#define QUAD_AT(part) (table + stride * (uint32_t)(*index)[i + 4 * (part)])
#define QUAD(part) _mm_loadu_ps(QUAD_AT(part))
#if LANE_BYTES == 64
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_set_m128(QUAD(1), QUAD(0))),
                            _mm256_set_m128(QUAD(3), QUAD(2)), 1);
#elif LANE_BYTES == 32
  return _mm256_set_m128(QUAD(1), QUAD(0));
#else
  return lane_load(QUAD_AT(0));
#endif
#undef QUAD
#undef QUAD_AT
}
#endif

LANE_FUNCTION void lane_gather_four_at(const float* table, size_t stride, const lane_int* index,
                                       lane out[4]) {
#ifdef LANE_SHUFFLES_QUADS
  lane rows[4];
  LANE_UNROLL
  for (int i = 0; i < 4; ++i)
    rows[i] = lane_quads_of(table, stride, index, i);
  lane_transpose_quads(rows, out);
#else
  for (int k = 0; k < 4; ++k) {
    float values[LANE_COUNT];
    for (int i = 0; i < LANE_COUNT; ++i)
      memcpy(&values[i], table + stride * (size_t)(*index)[i] + k, sizeof *values);
    out[k] = lane_load(values);
  }
#endif
}

LANE_FUNCTION void lane_gather_four(const float* table, size_t stride, lane_int index,
                                    lane out[4]) {
  /* Reading the indices back from memory beats extracting each from its register. */
  __asm__("" : "+m"(index));
  lane_gather_four_at(table, stride, &index, out);
}

/* out[k] is quads[4 index + k]. The table is aligned to 16 bytes. */
LANE_FUNCTION void lane_gather_quad(const float* quads, lane_int index, lane out[4]) {
  lane_gather_four(quads, 4, index, out);
}

/* out[k] is pairs[2 index + k]. The table is aligned to 8 bytes. */
LANE_FUNCTION void lane_gather_two_pairs(const float* pairs, lane_int index, lane out[4]) {
  lane_gather_four(pairs, 2, index, out);
}

/* The forms with _at are for indices that were stored a while ago, and serve several gathers. */
LANE_FUNCTION void lane_gather_quad_at(const float* quads, const lane_int* index, lane out[4]) {
  lane_gather_four_at(quads, 4, index, out);
}

/* to[stride i + k] becomes values[k][i], for the lanes i below `count`. */
LANE_FUNCTION void lane_scatter_quads(float* to, int64_t stride, int64_t count,
                                      const lane values[4]) {
#ifdef LANE_SHUFFLES_QUADS
  if (count >= LANE_COUNT) {
    lane rows[4];
    lane_transpose_quads(values, rows);
    LANE_UNROLL
    for (int64_t i = 0; i < LANE_COUNT; ++i)
      memcpy(to + stride * i, (const float*)&rows[i % 4] + i / 4 * 4, 4 * sizeof *to);
    return;
  }
#endif
  for (int64_t i = 0; i < LANE_COUNT && i < count; ++i)
    for (int k = 0; k < 4; ++k)
      to[stride * i + k] = values[k][i];
}

/* out[t][k] is tables[t][index + k]. The two floats after those must be readable. */
LANE_FUNCTION void lane_gather_pairs_at(const float* const tables[4], const lane_int* index,
                                        lane out[4][2]) {
#ifdef LANE_SHUFFLES_QUADS
  /* Each index serves all four tables at once, or the indices would not fit the registers. */
  lane rows[4][4];
  LANE_UNROLL
  for (int i = 0; i < 4; ++i) {
    LANE_UNROLL
    for (int t = 0; t < 4; ++t) {
      rows[t][i] = lane_quads_of(tables[t], 1, index, i);
      if (i % 2 == 1)
        rows[t][i] = lane_zip_low(rows[t][i - 1], rows[t][i]);
      __asm__ volatile("" : LANE_IN_REGISTER(rows[t][i]));
    }
  }
  LANE_UNROLL
  for (int t = 0; t < 4; ++t) {
    out[t][0] = lane_low_pairs(rows[t][1], rows[t][3]);
    out[t][1] = lane_high_pairs(rows[t][1], rows[t][3]);
  }
#else
  for (int t = 0; t < 4; ++t) {
    lane four[4];
    lane_gather_four_at(tables[t], 1, index, four);
    out[t][0] = four[0], out[t][1] = four[1];
  }
#endif
}

#endif

#endif
