/* Elementary functions on vector lanes, good to a few ulp: a reduction of the argument, then a
 * Taylor series cut where the precision ends. Include core/lanes.h instead. */
#ifndef SONDE_CORE_LANE_MATH_H
#define SONDE_CORE_LANE_MATH_H

#define REAL_MANTISSA_BITS BY_PRECISION(23, 52)
#define REAL_EXPONENT_BIAS BY_PRECISION(127, 1023)
/* ln 2 in two parts; the first times any exponent is exact. */
#define LN2_HIGH REAL(0x1.62ep-1)
#define LN2_LOW REAL(3.1946184945309417232e-5)

/* The sum of x^k / (first + step k)! for k below `terms`. The coefficients fold to constants. */
LANE_FUNCTION lane lane_factorial_series(lane x, int first, int step, int terms) {
  static const double factorial[] = {
      1.0,         1.0,          2.0,           6.0,          24.0,         120.0,
      720.0,       5040.0,       40320.0,       362880.0,     3628800.0,    39916800.0,
      479001600.0, 6227020800.0, 87178291200.0, 1307674368e3, 20922789888e3};
  lane sum = lane_splat(REAL(1.0 / factorial[first + step * (terms - 1)]));
  LANE_UNROLL
  for (int k = terms - 2; k >= 0; --k)
    sum = sum * x + REAL(1.0 / factorial[first + step * k]);
  return sum;
}

/* The sum of x^k / (2k + 1) for k below `terms`. */
LANE_FUNCTION lane lane_odd_series(lane x, int terms) {
  lane sum = lane_splat(REAL(1.0 / (2 * terms - 1)));
  LANE_UNROLL
  for (int k = terms - 2; k >= 0; --k)
    sum = sum * x + REAL(1.0 / (2 * k + 1));
  return sum;
}

/* Adding this rounds a small number to an integer, and leaves that in the low bits. */
#define ROUNDING_OFFSET BY_PRECISION(0x1.8p23F, 0x1.8p52)

/* Gives 0 below -87.7 and infinity above 88.4 (in double: -708.8 and 709.4). */
LANE_FUNCTION lane lane_exp(lane x) {
  const lane lowest = lane_splat(REAL(BY_PRECISION(-88.0, -709.0)));
  const lane highest = lane_splat(REAL(BY_PRECISION(88.7, 709.7)));
  x = lane_min(highest, lane_max(lowest, x)); /* in this order NaN stays */
  const lane shifted = x * REAL(1.4426950408889634074) + (ROUNDING_OFFSET + REAL_EXPONENT_BIAS);
  const lane n = shifted - (ROUNDING_OFFSET + REAL_EXPONENT_BIAS);
  const lane r = x - n * LN2_HIGH - n * LN2_LOW;
  const lane_int exponent = (lane_int)shifted & (2 * REAL_EXPONENT_BIAS + 1);
  return lane_factorial_series(r, 0, 1, BY_PRECISION(7, 14)) *
         (lane)(exponent << REAL_MANTISSA_BITS);
}

/* exp(x) - 1, without the cancellation near 0. */
LANE_FUNCTION lane lane_expm1(lane x) {
  return lane_select(lane_less(lane_abs(x), lane_splat(REAL(0.5))),
                     x * lane_factorial_series(x, 1, 1, BY_PRECISION(8, 15)),
                     lane_exp(x) - REAL(1));
}

/* Denormal arguments are not supported. */
LANE_FUNCTION lane lane_log(lane x) {
  /* x = m 2^n with m from 1/sqrt(2) to sqrt(2), and ln m = 2 atanh((m - 1)/(m + 1)). */
  const lane_int root_half = (lane_int)lane_splat(REAL(0.70710678118654752440));
  const lane_int distance = (lane_int)lane_abs(x) - root_half;
  const lane_int mantissa = distance & (((lane_int_element)1 << REAL_MANTISSA_BITS) - 1);
  const lane m = (lane)(mantissa + root_half);
  const lane n = lane_from_int(distance >> REAL_MANTISSA_BITS);
  const lane s = (m - REAL(1)) / (m + REAL(1));
  const lane result =
      n * LN2_HIGH + (REAL(2) * s * lane_odd_series(s * s, BY_PRECISION(5, 11)) + n * LN2_LOW);
  const lane zero = {0}, infinity = lane_splat(REAL(INFINITY));
  /* The square root is NaN for negative x and NaN, and infinite for infinite x. */
  const lane special = lane_select(lane_equal(x, zero), -infinity, lane_sqrt(x));
  return lane_select(lane_and(lane_less(zero, x), lane_less(x, infinity)), result, special);
}

/* The absolute error is a few ulp of 1 up to |x| = 6000 (in double: 1e8). Beyond, it is about an
 * ulp of x. */
LANE_FUNCTION void lane_sincos(lane x, lane* sine, lane* cosine) {
  const lane shifted = x * REAL(0.63661977236758134308) + ROUNDING_OFFSET;
  const lane n = shifted - ROUNDING_OFFSET;
  /* pi/2 in three parts; the first two times n are exact. */
  const lane reduced =
      BY_PRECISION(x - n * 0x1.92p0F - n * 0x1.fb4p-12F - n * 7.5497899548918821692e-8F,
                   x - n * 0x1.921fb5p0 - n * 0x1.110b46p-26 - n * 6.1232339957367658861e-17);
  /* Where x is too large to hold a phase, the results still lie on the unit circle. */
  const lane r = lane_min(lane_splat(REAL(1)), lane_max(lane_splat(REAL(-1)), reduced));
  const lane s = r * lane_factorial_series(-r * r, 1, 2, BY_PRECISION(5, 8));
  const lane c = lane_factorial_series(-r * r, 0, 2, BY_PRECISION(5, 9));
  const lane_int quadrant = (lane_int)shifted & 3;
  const lane_int odd = -(quadrant & 1);
  const lane_int swap = ((lane_int)s ^ (lane_int)c) & odd;
  *sine = (lane)((lane_int)s ^ swap ^ (-(quadrant >> 1) & lane_sign_bit()));
  *cosine = (lane)((lane_int)c ^ swap ^ (-(((quadrant + 1) >> 1) & 1) & lane_sign_bit()));
}

/* For finite arguments; 0 at the origin. */
LANE_FUNCTION lane lane_atan2(lane y, lane x) {
  const lane zero = {0};
  const real quarter_pi = REAL(0.78539816339744830962);
  const lane_mask steep = lane_less(lane_abs(x), lane_abs(y));
  const lane near = lane_select(steep, lane_abs(x), lane_abs(y));
  const lane far = lane_select(steep, lane_abs(y), lane_abs(x));
  /* Above pi/8 the angle is measured from pi/4. */
  const lane_mask upper = lane_less(far * REAL(0.41421356237309504880), near);
  const lane below = lane_select(upper, near + far, far);
  const lane t = lane_select(upper, near - far, near) /
                 lane_select(lane_equal(below, zero), lane_splat(REAL(1)), below);
  lane angle = t * lane_odd_series(-t * t, BY_PRECISION(9, 20));
  angle = lane_select(upper, angle + quarter_pi, angle);
  angle = lane_select(steep, REAL(2) * quarter_pi - angle, angle);
  angle = lane_select(lane_less(x, zero), REAL(4) * quarter_pi - angle, angle);
  return lane_copysign(angle, y);
}

#endif
