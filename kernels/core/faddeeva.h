/* The Faddeeva function w(x + i a) on lanes, without branches. Its real part is the Voigt profile
 * and its imaginary part the dispersion profile.
 *
 * w is taken as N(a - i x) / D(a - i x), the form of Hui, Armstrong and Wray, with degrees 6 and 7.
 * The coefficients are a minimax fit on the real axis, weighted towards the wings and held to the
 * exact asymptote: the error is below 1.3e-6, and below 2.2e-7 beyond |x| = 2.5, so that the wings
 * of a strong line stay right. A line has one `a` for many x, and then three real polynomials in
 * x^2 are a third cheaper than the complex quotient. */
#ifndef SONDE_CORE_FADDEEVA_H
#define SONDE_CORE_FADDEEVA_H

#include "core/lane_complex.h"

#define FADDEEVA_ASYMPTOTE REAL(0.56418958354775628695) /* 1 / sqrt(pi) */
/* The polynomials overflow at about twice this |x|. Further out, w is next to nothing. */
#define FADDEEVA_REACH REAL(1e4)

enum {
  FADDEEVA_DEGREE = 7
};

/* w = (even + i x odd) / norm, each a polynomial in -x^2. */
typedef struct faddeeva {
  lane even[FADDEEVA_DEGREE], odd[FADDEEVA_DEGREE], norm[FADDEEVA_DEGREE + 1];
} faddeeva;

/* p(s) becomes p(s + a). */
LANE_FUNCTION void shift_polynomial(lane* p, int degree, lane a) {
  LANE_UNROLL
  for (int low = 0; low < degree; ++low) {
    LANE_UNROLL
    for (int k = degree - 1; k >= low; --k)
      p[k] += a * p[k + 1];
  }
}

/* The coefficient of s^power in p(s) q(-s). q has the denominator's degree. */
LANE_FUNCTION lane mirrored_product(const lane* p, int degree, const lane* q, int power) {
  lane sum = lane_splat(REAL(0));
  LANE_UNROLL
  for (int j = 0; j <= FADDEEVA_DEGREE; ++j)
    if (j <= power && power - j <= degree)
      sum = j % 2 ? sum - p[power - j] * q[j] : sum + p[power - j] * q[j];
  return sum;
}

/* For 0 <= a <= FADDEEVA_REACH. */
LANE_FUNCTION void faddeeva_prepare(lane a, faddeeva* w) {
  const double numerator[] = {149.813831304, 249.464160732, 203.968360603, 100.855273331,
                              31.6124541664, 6.00441698754, 0.564189583548};
  const double denominator[] = {149.813643107, 418.512057526, 526.390352203, 389.019896705,
                                184.084306662, 56.5315325021, 10.642552012,  1.0};
  const double scale = 0x1p-40; /* centres x^14 in single precision's range */
  lane n[FADDEEVA_DEGREE], d[FADDEEVA_DEGREE + 1];
  LANE_UNROLL
  for (int k = 0; k < FADDEEVA_DEGREE; ++k)
    n[k] = lane_splat(REAL(scale * numerator[k]));
  LANE_UNROLL
  for (int k = 0; k <= FADDEEVA_DEGREE; ++k)
    d[k] = lane_splat(REAL(scale * denominator[k]));
  shift_polynomial(n, FADDEEVA_DEGREE - 1, a);
  shift_polynomial(d, FADDEEVA_DEGREE, a);
  LANE_UNROLL
  for (int k = 0; k < FADDEEVA_DEGREE; ++k) {
    w->even[k] = mirrored_product(n, FADDEEVA_DEGREE - 1, d, 2 * k);
    w->odd[k] = -mirrored_product(n, FADDEEVA_DEGREE - 1, d, 2 * k + 1);
    w->norm[k] = mirrored_product(d, FADDEEVA_DEGREE, d, 2 * k);
  }
  w->norm[FADDEEVA_DEGREE] = lane_splat(REAL(-scale * scale));
  /* The Lorentz wing. As a difference it would be lost in rounding when a is small. */
  w->even[FADDEEVA_DEGREE - 1] = a * (FADDEEVA_ASYMPTOTE * REAL(scale * scale));
}

LANE_FUNCTION lane faddeeva_within_reach(lane x) {
  return lane_clamp(x, lane_splat(-FADDEEVA_REACH), lane_splat(FADDEEVA_REACH));
}

/* strength w(x + i a), for a strength of order 1. */
LANE_FUNCTION lane_complex faddeeva_at(const faddeeva* w, lane x, real strength) {
  const lane u = -x * x;
  lane even = w->even[FADDEEVA_DEGREE - 1], odd = w->odd[FADDEEVA_DEGREE - 1];
  lane norm = w->norm[FADDEEVA_DEGREE] * u + w->norm[FADDEEVA_DEGREE - 1];
  LANE_UNROLL
  for (int k = FADDEEVA_DEGREE - 2; k >= 0; --k) {
    even = even * u + w->even[k];
    odd = odd * u + w->odd[k];
    norm = norm * u + w->norm[k];
  }
  const lane factor = strength * lane_reciprocal(norm);
  const lane_complex value = {even * factor, x * odd * factor};
  return value;
}

#endif
