/* A granulation-like texture known at every point, for tests and benchmarks of tracking: bright
 * and dark Gaussian blobs, one in each square of a lattice. */
#ifndef SONDE_TEST_TEXTURE_H
#define SONDE_TEST_TEXTURE_H

#include "core/random.h"

/* `spacing` is the distance between blobs, which are 0.35 of it wide. The mean is 0. */
static inline double test_texture(double x, double y, double spacing, uint64_t seed) {
  const double u = x / spacing, v = y / spacing;
  double sum = 0.0;
  for (int64_t j = (int64_t)floor(v) - 2; j <= (int64_t)floor(v) + 2; ++j)
    for (int64_t i = (int64_t)floor(u) - 2; i <= (int64_t)floor(u) + 2; ++i) {
      const uint64_t bits = sonde_mix_bits(seed * 77777777777U + (uint64_t)(j * 65536 + i));
      const double dx = u - (double)i - (double)(bits & 0xffff) / 0x1p16;
      const double dy = v - (double)j - (double)((bits >> 16) & 0xffff) / 0x1p16;
      const double distance = (dx * dx + dy * dy) / (2 * 0.35 * 0.35);
      if (distance < 16.0)
        sum += (bits >> 63 ? 1.0 : -1.0) * (double)expf((float)-distance);
    }
  return sum;
}

#endif
