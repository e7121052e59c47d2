/* Complex numbers on lanes. */
#ifndef SONDE_CORE_LANE_COMPLEX_H
#define SONDE_CORE_LANE_COMPLEX_H

#include "core/lanes.h"

typedef struct lane_complex {
  lane re, im;
} lane_complex;

LANE_FUNCTION lane_complex complex_of(lane re, lane im) {
  const lane_complex made = {re, im};
  return made;
}
LANE_FUNCTION lane_complex complex_product(lane_complex a, lane_complex b) {
  return complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
LANE_FUNCTION lane_complex complex_conjugate(lane_complex a) { return complex_of(a.re, -a.im); }
/* The real part of conj(a) b. */
LANE_FUNCTION lane complex_dot(lane_complex a, lane_complex b) { return a.re * b.re + a.im * b.im; }

#endif
