/* RF frames of moving tissue: point scatterers are moved exactly, and then imaged with a fixed
 * pulse. Positions are (sample, line). */
#ifndef SONDE_TEST_SPECKLE_H
#define SONDE_TEST_SPECKLE_H

#include "core/random.h"
#include "support/data.h"

typedef struct tissue tissue;
struct tissue {
  int size[2];
  double cycles;   /* of the carrier, for each sample */
  double sigma[2]; /* of the pulse's envelope */
  double noise;    /* relative to the RF's RMS */
  uint64_t seed;
  /* Gives the echo's strength, and the shift of what lies at `at` in the first frame. */
  double (*motion)(const tissue* self, const double at[2], double shift[2]);
  double strain, shift[2];
  double phase; /* of the carrier */
};

/* Compression towards the probe and half as much expansion sideways, on a shift. */
static inline double uniform_motion(const tissue* self, const double at[2], double shift[2]) {
  shift[0] = self->shift[0] - self->strain * at[0];
  shift[1] = self->shift[1] + 0.5 * self->strain * (at[1] - 0.5 * (self->size[1] - 1));
  return 1.0;
}

static inline tissue plain_tissue(int samples, int lines, double strain) {
  return (tissue){{samples, lines}, 0.2, {3.5, 1.3}, 0.0316, 1, uniform_motion, strain, {0, 0}};
}

static inline void add_echo(const tissue* scene, const double at[2], double strength, float* rf) {
  const double pi = 3.14159265358979323846;
  float pulse[128];
  const int first = (int)fmax(ceil(at[0] - 4.0 * scene->sigma[0]), 0);
  const int end = (int)fmin(ceil(at[0] + 4.0 * scene->sigma[0]), scene->size[0]);
  for (int x = first; x < end; ++x) {
    const float t = (float)(x - at[0]), z = t / (float)scene->sigma[0];
    pulse[x - first] =
        expf(-0.5F * z * z) * cosf((float)(2.0 * pi * scene->cycles) * t + (float)scene->phase);
  }
  for (int y = (int)fmax(ceil(at[1] - 4.0 * scene->sigma[1]), 0);
       y < fmin(at[1] + 4.0 * scene->sigma[1], scene->size[1]); ++y) {
    const float z = (float)((y - at[1]) / scene->sigma[1]);
    const float weight = (float)strength * expf(-0.5F * z * z);
    for (int x = first; x < end; ++x)
      rf[(int64_t)y * scene->size[0] + x] += weight * pulse[x - first];
  }
}

/* The first frame or the second, with an RMS near 1. */
static inline float* rf_frame(const tissue* scene, int frame) {
  const int64_t samples = (int64_t)scene->size[0] * scene->size[1];
  float* rf = test_memory(samples, sizeof(float));
  const double margin[2] = {0.12 * scene->size[0] + 40, 0.03 * scene->size[1] + 10};
  const double density = 1.0 / (scene->sigma[0] * scene->sigma[1]);
  const double count =
      density * (scene->size[0] + 2 * margin[0]) * (scene->size[1] + 2 * margin[1]);
  for (int64_t i = 0; i < (int64_t)count; ++i) {
    double at[2], shift[2];
    for (int axis = 0; axis < 2; ++axis)
      at[axis] =
          (scene->size[axis] + 2 * margin[axis]) * sonde_random_uniform(scene->seed, 3 * i + axis) -
          margin[axis];
    const double strength = scene->motion(scene, at, shift);
    add_echo(scene, (double[]){at[0] + frame * shift[0], at[1] + frame * shift[1]},
             0.8 * strength * sonde_random_normal(scene->seed, 3 * i + 2), rf);
  }
  for (int64_t i = 0; i < samples; ++i)
    rf[i] += (float)scene->noise * sonde_random_normal(scene->seed + 100 + frame, i);
  return rf;
}

#endif
