/* Histograms of positive floats. Pieces and ranks can add them up, and still get one median. */
#ifndef SONDE_STOKES_HISTOGRAM_H
#define SONDE_STOKES_HISTOGRAM_H

#include <sonde/stokes.h>

#include <math.h>
#include <string.h>

enum {
  /* A bin is a float's exponent and the top of its mantissa, 0.4% to 0.8% wide. */
  BIN_SHIFT = 16
};

static inline void histogram_count(double* histogram, float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  if (value > 0.0F && value < INFINITY)
    histogram[bits >> BIN_SHIFT] += 1.0;
}

static inline double bin_edge(int bin) {
  const uint32_t bits = (uint32_t)bin << BIN_SHIFT;
  float edge;
  memcpy(&edge, &bits, sizeof edge);
  return edge;
}

/* A quantile of the values above `least`; 0 if there are none. */
static inline double histogram_quantile(const double* histogram, double least, double share) {
  const int end = 0x7f800000 >> BIN_SHIFT; /* infinity's bin */
  int bin = 0;
  while (bin < end && bin_edge(bin + 1) <= least)
    ++bin;
  double remaining = 0.0;
  for (int i = bin; i < end; ++i)
    remaining += share * histogram[i];
  for (; bin < end; ++bin) {
    if (histogram[bin] > 0.0 && histogram[bin] >= remaining)
      return bin_edge(bin) + remaining / histogram[bin] * (bin_edge(bin + 1) - bin_edge(bin));
    remaining -= histogram[bin];
  }
  return 0.0;
}

#endif
