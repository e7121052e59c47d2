/* The NUFFT's window, and the passes over images. A pass gives each point's share of its sum. */
#ifndef SONDE_KSPACE_IMAGE_PHYSICS_H
#define SONDE_KSPACE_IMAGE_PHYSICS_H

#include "core/lane_complex.h"
#include "mri/kspace/engine.h"

/* exp(beta (sqrt(1 - z^2) - 1)) at z half widths from the middle: Barnett, Magland and af
 * Klinteberg, "A parallel nonuniform fast Fourier transform library based on an 'exponential of
 * semicircle' kernel". In this form nothing cancels. */
LANE_FUNCTION lane nufft_window(real beta, lane z) {
  const lane root = lane_sqrt(lane_max(REAL(1) - z * z, lane_splat(0)));
  return lane_exp(-beta * z * z / (REAL(1) + root));
}

LANE_FUNCTION lane_complex phasor_at(planar image, int64_t i) {
  const lane_complex value = {lane_load(image.re + i), lane_load(image.im + i)};
  return value;
}
LANE_FUNCTION void phasor_put(planar image, int64_t i, lane re, lane im) {
  lane_store(image.re + i, re);
  lane_store(image.im + i, im);
}
/* to = a + factor b */
LANE_FUNCTION lane_complex phasor_put_sum(planar to, int64_t i, lane_complex a, real factor,
                                          lane_complex b) {
  const lane_complex sum = {a.re + factor * b.re, a.im + factor * b.im};
  phasor_put(to, i, sum.re, sum.im);
  return sum;
}

/* a = 0 */
LANE_FUNCTION lane pass_clear(const image_pass* pass, int64_t i) {
  phasor_put(pass->a, i, lane_splat(0), lane_splat(0));
  return lane_splat(0);
}

/* a += factor b; sums a.b */
LANE_FUNCTION lane pass_add(const image_pass* pass, int64_t i) {
  const lane_complex b = phasor_at(pass->b, i);
  return complex_dot(phasor_put_sum(pass->a, i, phasor_at(pass->a, i), pass->factor, b), b);
}

/* a += factor b, c -= factor d; sums |c|^2 */
LANE_FUNCTION lane pass_step(const image_pass* pass, int64_t i) {
  phasor_put_sum(pass->a, i, phasor_at(pass->a, i), pass->factor, phasor_at(pass->b, i));
  const lane_complex c =
      phasor_put_sum(pass->c, i, phasor_at(pass->c, i), -pass->factor, phasor_at(pass->d, i));
  return complex_dot(c, c);
}

/* a = b + factor a; sums |b|^2 */
LANE_FUNCTION lane pass_turn(const image_pass* pass, int64_t i) {
  const lane_complex b = phasor_at(pass->b, i);
  phasor_put_sum(pass->a, i, b, pass->factor, phasor_at(pass->a, i));
  return complex_dot(b, b);
}

/* a = b c */
LANE_FUNCTION lane pass_weigh(const image_pass* pass, int64_t i) {
  const lane_complex both = complex_product(phasor_at(pass->b, i), phasor_at(pass->c, i));
  phasor_put(pass->a, i, both.re, both.im);
  return lane_splat(0);
}

/* a += conj(b) c */
LANE_FUNCTION lane pass_combine(const image_pass* pass, int64_t i) {
  const lane_complex a = phasor_at(pass->a, i), b = phasor_at(pass->b, i),
                     c = phasor_at(pass->c, i);
  phasor_put(pass->a, i, a.re + complex_dot(b, c), a.im + b.re * c.im - b.im * c.re);
  return lane_splat(0);
}

/* Re a += |b|^2; sums |b|^2 */
LANE_FUNCTION lane pass_power(const image_pass* pass, int64_t i) {
  const lane_complex b = phasor_at(pass->b, i);
  lane_store(pass->a.re + i, lane_load(pass->a.re + i) + complex_dot(b, b));
  return complex_dot(b, b);
}

/* a = sqrt(Re b) */
LANE_FUNCTION lane pass_root(const image_pass* pass, int64_t i) {
  phasor_put(pass->a, i, lane_sqrt(lane_load(pass->b.re + i)), lane_splat(0));
  return lane_splat(0);
}

/* a /= Re b, and 0 where that is 0 */
LANE_FUNCTION lane pass_divide(const image_pass* pass, int64_t i) {
  const lane_complex a = phasor_at(pass->a, i);
  const lane zero = lane_splat(0), b = lane_load(pass->b.re + i);
  const lane inverse = lane_select(lane_greater(b, zero), REAL(1) / b, zero);
  phasor_put(pass->a, i, a.re * inverse, a.im * inverse);
  return zero;
}

/* a *= factor; b takes its magnitude, and its phase in degrees */
LANE_FUNCTION lane pass_polar(const image_pass* pass, int64_t i) {
  const lane_complex a = phasor_at(pass->a, i);
  phasor_put(pass->a, i, pass->factor * a.re, pass->factor * a.im);
  phasor_put(pass->b, i, pass->factor * lane_sqrt(complex_dot(a, a)),
             lane_atan2(a.im, a.re) * REAL(1 / SONDE_RADIANS_PER_DEGREE));
  return lane_splat(0);
}

#endif
