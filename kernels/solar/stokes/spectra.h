/* Where a lane finds its spectrum, and who shares the work on it.
 *
 * Each lane holds one pixel. On the GPU a team of threads may hold the same pixel and take its
 * wavelengths in turn; on the CPU a team has one member. */
#ifndef SONDE_STOKES_SPECTRA_H
#define SONDE_STOKES_SPECTRA_H

#include "core/lanes.h"
#include "core/random.h"
#include "solar/stokes/job.h"

#define RADIANS_PER_DEGREE REAL(SONDE_RADIANS_PER_DEGREE)
#define PI REAL(SONDE_PI)

/* Several values at each wavelength. The lanes of one value lie side by side. */
typedef struct spectra {
  real* data;
  int64_t wavelength_stride, value_stride;
} spectra;

LANE_FUNCTION real* spectra_at(spectra all, int wavelength, int value) {
  return all.data + wavelength * all.wavelength_stride + value * all.value_stride;
}

/* `values` lanes at each wavelength, packed. */
LANE_FUNCTION spectra packed_spectra(real* data, int64_t values) {
  const spectra all = {data, values * LANE_COUNT, LANE_COUNT};
  return all;
}

typedef struct team {
  int rank, size;
} team;

LANE_FUNCTION team team_of_one(void) {
  const team alone = {0, 1};
  return alone;
}

#ifdef __CUDACC__
#define WHOLE_WARP 0xffffffffU
/* Every member gets the same bits. The teams of a warp come here together. */
template <int count>
LANE_FUNCTION void team_sum_all(team crew, lane* values) {
  for (int distance = crew.size / 2; distance > 0; distance /= 2) {
    LANE_UNROLL
    for (int i = 0; i < count; ++i)
      values[i] += __shfl_xor_sync(WHOLE_WARP, values[i], distance);
  }
}
#define TEAM_SUM(crew, values, count) team_sum_all<count>(crew, values)
#define TEAM_WAIT(crew) __syncwarp()
#else
#define TEAM_SUM(crew, values, count) ((void)(crew))
#define TEAM_WAIT(crew) ((void)(crew))
#endif

/* The seed of a pixel's own random numbers. */
LANE_FUNCTION uint64_t pixel_key(const pixel_keys* keys, int64_t pixel) {
  const uint64_t x = (uint64_t)keys->first[0] + (uint64_t)(pixel % keys->row_length);
  const uint64_t y = (uint64_t)keys->first[1] + (uint64_t)(pixel / keys->row_length);
  return sonde_random_bits(sonde_random_bits(keys->seed, y), x);
}

/* Two numbers between 0 and 1 for each lane. */
LANE_FUNCTION void draw_pair(const uint64_t keys[LANE_COUNT], uint64_t index, lane* first,
                             lane* second) {
  real low[LANE_COUNT], high[LANE_COUNT];
  for (int l = 0; l < LANE_COUNT; ++l) {
    const uint64_t bits = sonde_random_bits(keys[l], index);
    low[l] = sonde_uniform_from_bits((uint32_t)bits);
    high[l] = sonde_uniform_from_bits((uint32_t)(bits >> 32));
  }
  *first = lane_load(low);
  *second = lane_load(high);
}

LANE_FUNCTION bool is_angle(int parameter) {
  return parameter == INCLINATION || parameter == AZIMUTH;
}

#endif
