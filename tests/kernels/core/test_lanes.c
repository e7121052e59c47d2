/* The vector maths against the C library. The GPU uses CUDA's own. */
#include "core/random.h"
#include "support/check.h"
#include "support/lane_probe.h"

#include <float.h>
#include <math.h>

enum {
  COUNT = 1 << 14
};

static void probe(bool in_double, probed_function function, const double* a, const double* b,
                  int count, double* result) {
  (in_double ? SONDE_CPU_DRIVER(test_context(), probe_lanes_f64)
             : SONDE_CPU_DRIVER(test_context(), probe_lanes_f32))(function, a, b, count, result);
}

static double evaluate(bool in_double, probed_function function, double a, double b) {
  double first[16], second[16], result[16];
  for (int i = 0; i < 16; ++i) {
    first[i] = a;
    second[i] = b;
  }
  probe(in_double, function, first, second, 16, result);
  return result[15];
}

static double reciprocal(double x) { return 1.0 / x; }

/* Errors are in ulp of the exact value, or of `least_scale` if that is larger. */
static void sweep(probed_function function, double (*exact)(double), double low, double high,
                  double least_scale, double ulp) {
  static double a[COUNT], result[COUNT];
  for (int i = 0; i < COUNT; ++i)
    a[i] = (float)(low + (high - low) * sonde_random_uniform(1, (uint64_t)i));
  for (int in_double = 0; in_double < 2; ++in_double) {
    probe(in_double, function, a, a, COUNT, result);
    for (int i = 0; i < COUNT; ++i)
      assert_near(result[i], exact(a[i]),
                  ulp * (in_double ? DBL_EPSILON : FLT_EPSILON) *
                      fmax(fabs(exact(a[i])), least_scale));
  }
}

static void functions_match_the_c_library(void** state) {
  (void)state;
  sweep(PROBE_EXP, exp, -87, 88, 0, 3);
  sweep(PROBE_EXPM1, expm1, -2, 2, 0, 6);
  sweep(PROBE_EXPM1, expm1, -1e-6, 1e-6, 0, 2);
  sweep(PROBE_LOG, log, 0.5, 2, 0, 3);
  sweep(PROBE_LOG, log, 1e-30, 1e-20, 0, 2);
  sweep(PROBE_LOG, log, 1, 1e30, 0, 2);
  sweep(PROBE_SIN, sin, -6000, 6000, 1, 2);
  sweep(PROBE_COS, cos, -6000, 6000, 1, 2);
  sweep(PROBE_SIN, sin, -1e-3, 1e-3, 0, 2);
  sweep(PROBE_ACOS, acos, -1, 1, 0, 4);
  sweep(PROBE_RECIPROCAL, reciprocal, 1e-3, 1e3, 0, 2);
  sweep(PROBE_FLOOR, floor, -50, 50, 0, 0);
}

static void atan2_is_right_all_round(void** state) {
  (void)state;
  for (int degrees = -179; degrees <= 180; ++degrees) {
    const double y = (float)sin(degrees * SONDE_RADIANS_PER_DEGREE);
    const double x = (float)cos(degrees * SONDE_RADIANS_PER_DEGREE);
    assert_near(evaluate(false, PROBE_ATAN2, y, x), atan2(y, x), 4 * FLT_EPSILON);
    assert_near(evaluate(true, PROBE_ATAN2, y, x), atan2(y, x), 4 * DBL_EPSILON);
  }
}

static void special_values(void** state) {
  (void)state;
  for (int in_double = 0; in_double < 2; ++in_double) {
    assert_true(evaluate(in_double, PROBE_EXP, -1e30, 0) == 0.0);
    assert_true(evaluate(in_double, PROBE_EXP, -INFINITY, 0) == 0.0);
    assert_true(evaluate(in_double, PROBE_EXP, 1e30, 0) == INFINITY);
    assert_true(evaluate(in_double, PROBE_LOG, 0, 0) == -INFINITY);
    assert_true(evaluate(in_double, PROBE_LOG, INFINITY, 0) == INFINITY);
    assert_true(isnan(evaluate(in_double, PROBE_LOG, -1, 0)));
    for (probed_function function = PROBE_EXP; function <= PROBE_RECIPROCAL; ++function)
      assert_true(isnan(evaluate(in_double, function, NAN, 1)));
    assert_at_most(fabs(evaluate(in_double, PROBE_SIN, 1e30, 0)), 1.0);
    assert_true(evaluate(in_double, PROBE_ATAN2, 0, 0) == 0.0);
    assert_true(evaluate(in_double, PROBE_CLAMP_TO_UNIT, NAN, 0) == 0.0);
    assert_true(evaluate(in_double, PROBE_SMALLER_IF_FINITE, 3, 2) == 2.0);
    assert_true(evaluate(in_double, PROBE_SMALLER_IF_FINITE, 3, -INFINITY) == 7.0);
    assert_true(evaluate(in_double, PROBE_SQUARE_BY_TABLE, 6, 0) == 36.0);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(functions_match_the_c_library),
                                     cmocka_unit_test(atan2_is_right_all_round),
                                     cmocka_unit_test(special_values)};
  return RUN_TESTS(argc, argv, tests);
}
