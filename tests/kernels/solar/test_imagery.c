/* Differences and stretches against the C library's arithmetic. */
#define _POSIX_C_SOURCE 200809L /* setenv */
#include "support/check.h"

#include <sonde/imagery.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Several tiles under the GPU's cap of 1 MB, and no multiple of a lane count. */
enum {
  PIXELS = 30011
};

static sonde_field row_of(void* values, sonde_type type) {
  return sonde_field_dense(values, type, PIXELS, 1, 1);
}

static uint8_t* valid_but_the_first(void) {
  uint8_t* valid = test_memory(PIXELS, 1);
  memset(valid, 1, PIXELS);
  valid[0] = 0;
  return valid;
}

static void small_changes_of_large_values_survive(void** state) {
  (void)state;
  double *earlier = test_memory(PIXELS, sizeof(double)),
         *later = test_memory(PIXELS, sizeof(double));
  for (int i = 0; i < PIXELS; ++i) {
    earlier[i] = 1e9 + i;
    later[i] = earlier[i] + 0.25 * (i % 9 - 4);
  }
  earlier[7] = INFINITY, earlier[8] = 0.0, later[PIXELS - 1] = NAN;
  float* result = test_memory(PIXELS, sizeof *result);
  for (int ratio = 0; ratio < 2; ++ratio) {
    uint8_t* valid = valid_but_the_first();
    const sonde_field fields[] = {row_of(earlier, SONDE_FLOAT64), row_of(later, SONDE_FLOAT64),
                                  row_of(result, SONDE_FLOAT32), row_of(valid, SONDE_UINT8)};
    assert_ok(sonde_compare_frames(test_context(), (sonde_comparison)ratio, &fields[0], &fields[1],
                                   &fields[2], &fields[3]));
    for (int i = 0; i < PIXELS; ++i) {
      const bool spoilt = i == 7 || (i == 8 && ratio) || i == PIXELS - 1;
      const float expected = (float)(ratio ? later[i] / earlier[i] : later[i] - earlier[i]);
      assert_true(spoilt ? isnan(result[i]) : result[i] == expected);
      assert_int_equal(valid[i], i > 0 && !spoilt);
    }
  }
}

static void stretches_follow_their_curves(void** state) {
  (void)state;
  float* values = test_memory(PIXELS, sizeof *values);
  for (int i = 0; i < PIXELS; ++i)
    values[i] = 0.04F * (float)i - 50.0F;
  values[5] = NAN, values[6] = INFINITY;
  const sonde_stretch_params cases[] = {{SONDE_SCALING_LOG, 1.0, 2.0, 1000.0},
                                        {SONDE_SCALING_POWER, 0.5, -10.0, 1000.0},
                                        {SONDE_SCALING_POWER, 0.3, 0.0, 700.0},
                                        {SONDE_SCALING_LINEAR, 1.0, -10.0, 1000.0}};
  for (const sonde_stretch_params* p = cases; p < cases + 4; ++p) {
    uint8_t *valid = valid_but_the_first(), *levels = test_memory(PIXELS, 1);
    const sonde_field fields[] = {row_of(values, SONDE_FLOAT32), row_of(levels, SONDE_UINT8),
                                  row_of(valid, SONDE_UINT8)};
    assert_ok(sonde_stretch(test_context(), p, &fields[0], &fields[1], &fields[2]));
    for (int i = 0; i < PIXELS; ++i) {
      const double x = fmin(fmax(values[i], p->low), p->high);
      const double level = p->scaling == SONDE_SCALING_LOG
                               ? log(x / p->low) / log(p->high / p->low)
                               : pow((x - p->low) / (p->high - p->low), p->exponent);
      assert_near(levels[i], isfinite(values[i]) ? 255.0 * level : 0.0, 0.5 + 1e-9);
      assert_int_equal(valid[i], i > 0 && isfinite(values[i]));
    }
  }
}

int main(int argc, char** argv) {
  setenv("SONDE_GPU_MEMORY_MB", "1", 1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(small_changes_of_large_values_survive),
                                     cmocka_unit_test(stretches_follow_their_curves)};
  return RUN_TESTS(argc, argv, tests);
}
