/* Counter-based random numbers: a value depends on the seed and its index alone, so no result
 * depends on threads, tiles or partitions. */
#ifndef SONDE_CORE_RANDOM_H
#define SONDE_CORE_RANDOM_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define RANDOM_FUNCTION static __host__ __device__ __forceinline__
#else
#define RANDOM_FUNCTION static inline
#endif

/* The mixing function of Steele, Lea and Flood, "Fast splittable pseudorandom number generators".
 */
RANDOM_FUNCTION uint64_t sonde_mix_bits(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
  return bits ^ (bits >> 31);
}

/* The result also serves as the seed of an independent stream. */
RANDOM_FUNCTION uint64_t sonde_random_bits(uint64_t seed, uint64_t index) {
  const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
  return sonde_mix_bits(sonde_mix_bits(seed + golden_ratio) + (index + 1) * golden_ratio);
}

/* Between 0 and 1, both excluded; from the top 23 of 32 bits. */
RANDOM_FUNCTION float sonde_uniform_from_bits(uint32_t bits) {
  return ((float)(bits >> 9) + 0.5F) * 0x1p-23F;
}

RANDOM_FUNCTION float sonde_random_uniform(uint64_t seed, uint64_t index) {
  return sonde_uniform_from_bits((uint32_t)sonde_random_bits(seed, index));
}

/* Mean 0 and variance 1, by the Box-Muller transform. */
RANDOM_FUNCTION float sonde_random_normal(uint64_t seed, uint64_t index) {
  const uint64_t bits = sonde_random_bits(seed, index);
  return sqrtf(-2.0F * logf(sonde_uniform_from_bits((uint32_t)bits))) *
         cosf(6.2831853F * sonde_uniform_from_bits((uint32_t)(bits >> 32)));
}

#endif
