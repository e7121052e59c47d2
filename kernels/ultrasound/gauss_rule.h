/* Gauss-Legendre quadrature of a wave across an element. */
#ifndef SONDE_ACOUSTICS_GAUSS_RULE_H
#define SONDE_ACOUSTICS_GAUSS_RULE_H

#include "core/context.h"

#include <sonde/transducer.h>

#include <math.h>

/* The highest frequency that a rule must serve, over the centre frequency. */
static inline double band_edge(const sonde_emission* emission) {
  return emission->cycles == 0.0 ? 1.2 : 1.0 + fmax(0.005 * emission->bandwidth, 0.2);
}

/* The nodes that give the mean of exp(i phase u) over u from -1 to 1 to within 0.01. The error
 * falls as a high power of the phase, so the rest of the band and of the aperture fares far better.
 */
static inline int gauss_count(double phase) {
  return phase > 0.0 ? (int)fmax(ceil(0.5 * phase + 1.25 * cbrt(phase)), 2.0) : 1;
}

typedef struct gauss_node {
  double place;  /* from -1 to 1 */
  double weight; /* those of a rule add up to 1 */
} gauss_node;

/* By Newton's method on the Legendre polynomial, from Tricomi's estimate of its root. */
static inline gauss_node gauss_node_of(int count, int index) {
  const double n = count;
  double x = -(1.0 - (n - 1.0) / (8.0 * n * n * n)) * cos(SONDE_PI * (index + 0.75) / (n + 0.5));
  double slope = 1.0;
  for (int step = 0; step < 3; ++step) {
    double value = x, before = 1.0;
    for (int k = 2; k <= count; ++k) {
      const double next = ((2 * k - 1) * x * value - (k - 1) * before) / k;
      before = value, value = next;
    }
    slope = n * (before - x * value) / (1.0 - x * x);
    x -= value / slope;
  }
  return (gauss_node){x, 1.0 / ((1.0 - x * x) * slope * slope)};
}

#endif
