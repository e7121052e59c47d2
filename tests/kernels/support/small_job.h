/* A short public call with threads, Fourier transforms, missing data and a GPU driver. */
#ifndef SONDE_TEST_SMALL_JOB_H
#define SONDE_TEST_SMALL_JOB_H

#include <sonde/azimuth.h>

#include <math.h>

enum {
  SMALL_JOB_MOST_SIDE = 64
};

/* The sum of the resolved azimuths, or -1 on failure. It raises no exception itself. */
static inline long small_job(sonde_context* context, int side) {
  float strength[SMALL_JOB_MOST_SIDE * SMALL_JOB_MOST_SIDE];
  float angle[SMALL_JOB_MOST_SIDE * SMALL_JOB_MOST_SIDE];
  uint8_t resolved[SMALL_JOB_MOST_SIDE * SMALL_JOB_MOST_SIDE];
  for (int i = 0; i < side * side; ++i) {
    strength[i] = i % 7 == 0 ? NAN : (float)(100 + i % 13);
    angle[i] = (float)(10 + i * 37 % 160);
  }
  sonde_azimuth_params params = sonde_azimuth_defaults();
  params.method = SONDE_AZIMUTH_ACUTE_ANGLE;
  const sonde_field strengths = sonde_field_dense(strength, SONDE_FLOAT32, side, side, 1);
  const sonde_field angles = sonde_field_dense(angle, SONDE_FLOAT32, side, side, 1);
  const sonde_azimuth_result result = {sonde_field_dense(resolved, SONDE_UINT8, side, side, 1)};
  if (sonde_azimuth_resolve(context, &params, side, side, &strengths, &angles, &angles, &result) !=
      SONDE_OK)
    return -1;
  long sum = 0;
  for (int i = 0; i < side * side; ++i)
    sum += resolved[i];
  return sum;
}

#endif
