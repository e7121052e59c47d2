/* Field views, the parallel loop and the choice of back end. */
#define _GNU_SOURCE /* setenv, feenableexcept */
#include "core/dispatch.h"
#include "core/parallel.h"
#include "support/check.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void views_follow_their_strides(void** state) {
  (void)state;
  int16_t data[4][5][6][2];
  for (int i = 0; i < 4 * 5 * 6 * 2; ++i)
    data[i / 60][i / 12 % 5][i / 2 % 6][i % 2] = (int16_t)(i - 100);
  const sonde_field whole = sonde_field_component(data, SONDE_INT16, 6, 5, 4, 2, 1);
  const int64_t first[3] = {1, 3, 2}, size[3] = {4, 3, 2};
  sonde_field window = sonde_field_window(&whole, first, size);
  window.stride[1] = -window.stride[1];
  double values[24];
  for (int start = 0; start < 24; ++start) {
    sonde_field_read(&window, start, 24 - start, SONDE_FLOAT64, values);
    for (int n = start; n < 24; ++n) {
      const int16_t expected = data[2 + n / 12][3 - n / 4 % 3][1 + n % 4][1];
      assert_near(values[n - start], expected, 0);
    }
  }
}

static void writing_converts_and_touches_nothing_else(void** state) {
  (void)state;
  uint8_t data[5][2] = {{0}};
  const sonde_field field = sonde_field_component(data, SONDE_UINT8, 5, 1, 1, 2, 1);
  const float values[] = {-3.0F, 7.0F, 1e9F, NAN};
  sonde_field_write(&field, 1, 4, SONDE_FLOAT32, values);
  const uint8_t expected[5][2] = {[2] = {0, 7}, [3] = {0, 255}};
  assert_memory_equal(data, expected, sizeof data);

  const sonde_field constant = sonde_field_constant(2.5);
  float read[3];
  sonde_field_write(&constant, 0, 3, SONDE_FLOAT32, values);
  sonde_field_read(&constant, 1000, 3, SONDE_FLOAT32, read);
  assert_near(read[2], 2.5, 0);
}

static void divide_by_zero(const void* job, int64_t task, void* scratch) {
  (void)scratch;
  volatile double zero = 0.0;
  ((double*)job)[task] += 1.0 / zero > 1.0 ? 1.0 : 0.0;
}

static void each_task_runs_once_even_with_traps_on(void** state) {
  (void)state;
  double* runs = test_memory(1000, sizeof *runs);
  assert_ok(sonde_begin(test_context()));
  sonde_context_set_threads(test_context(), 1 << 30);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_DIVBYZERO);
  const sonde_status status = sonde_parallel_for(test_context(), 1000, 8, divide_by_zero, runs);
  fedisableexcept(FE_DIVBYZERO);
  assert_ok(status);
  sonde_context_set_progress(test_context(), test_cancel, NULL);
  assert_ok(sonde_begin(test_context()));
  assert_fails(sonde_parallel_for(test_context(), 1000, 8, divide_by_zero, runs), SONDE_CANCELLED,
               "");
  sonde_context_set_progress(test_context(), NULL, NULL);
  for (int task = 0; task < 1000; ++task)
    assert_near(runs[task], 1, 0);
}

static void an_impossible_allocation_is_an_error(void** state) {
  (void)state;
  assert_null(sonde_allocate(test_context(), INT64_MAX / 2, 16));
  assert_non_null(strstr(sonde_context_error(test_context()), "emory"));
}

static void auto_always_runs_and_cuda_runs_or_says_why_not(void** state) {
  (void)state;
  sonde_context* context = sonde_context_create();
  bool automatic, demanded;
  assert_int_equal(sonde_begin(context), SONDE_OK);
  assert_int_equal(sonde_choose_backend(context, 1e-6, &automatic), SONDE_OK);
  assert_false(automatic);
  assert_int_equal(sonde_choose_backend(context, 1e6, &automatic), SONDE_OK);
  assert_memory_equal(sonde_context_backend_name(context), automatic ? "cuda" : "cpu-", 4);
  sonde_context_set_backend(context, SONDE_BACKEND_CUDA);
  sonde_context_set_device(context, 13);
  assert_int_equal(sonde_choose_backend(context, 0, &demanded),
                   automatic ? SONDE_OK : SONDE_ERROR_BACKEND);
  assert_true(demanded || strstr(sonde_context_error(context), "Set Backend to Auto or CPU"));
  sonde_context_destroy(context);
}

static void an_unknown_instruction_set_is_an_error(void** state) {
  (void)state;
  setenv("SONDE_ISA", "avx3", 1);
  sonde_context* context = sonde_context_create();
  assert_int_equal(sonde_begin(context), SONDE_ERROR_ARGUMENT);
  assert_non_null(strstr(sonde_context_error(context), "SONDE_ISA is 'avx3'"));
  sonde_context_destroy(context);
  unsetenv("SONDE_ISA");
}

static void count_run(const void* job, int64_t task, void* scratch) {
  (void)scratch;
  ++((int*)job)[task];
}

static void any_team_shares_any_count(void** state) {
  (void)state;
  sonde_context* context = sonde_context_create();
  for (int threads = 1; threads <= 4; ++threads)
    for (int count = 0; count < 12; ++count) {
      int runs[12] = {0};
      sonde_context_set_threads(context, threads);
      assert_int_equal(sonde_parallel_for(context, count, 0, count_run, runs), SONDE_OK);
      for (int task = 0; task < 12; ++task)
        assert_int_equal(runs[task], task < count);
    }
  sonde_context_destroy(context);
}

static void blocks_that_are_used_again_never_overlap(void** state) {
  (void)state;
  unsigned char* blocks[7] = {0};
  size_t sizes[7] = {0};
  for (size_t turn = 0; turn < 200; ++turn) {
    const size_t slot = turn * turn % 13 % 7;
    assert_true(!blocks[slot] ||
                (blocks[slot][0] == slot && blocks[slot][sizes[slot] - 1] == slot));
    sonde_free(blocks[slot]);
    sizes[slot] = ((size_t)5000 << turn % 11) + turn;
    blocks[slot] = sonde_take_memory(sizes[slot]);
    assert_int_equal((uintptr_t)blocks[slot] % 64, 0);
    memset(blocks[slot], (int)slot, sizes[slot]);
    if (turn % 50 == 0)
      sonde_trim_memory();
  }
  for (size_t slot = 0; slot < 7; ++slot)
    sonde_free(blocks[slot]);
}

static void each_warning_is_kept_once(void** state) {
  (void)state;
  assert_ok(sonde_begin(test_context()));
  for (int i = 0; i < 3; ++i)
    sonde_warn(test_context(), "Coil %d is silent.", i % 2);
  assert_string_equal(sonde_context_warning(test_context()), "Coil 0 is silent. Coil 1 is silent.");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(views_follow_their_strides),
      cmocka_unit_test(writing_converts_and_touches_nothing_else),
      cmocka_unit_test(each_task_runs_once_even_with_traps_on),
      cmocka_unit_test(any_team_shares_any_count),
      cmocka_unit_test(blocks_that_are_used_again_never_overlap),
      cmocka_unit_test(each_warning_is_kept_once),
      cmocka_unit_test(an_impossible_allocation_is_an_error),
      cmocka_unit_test(auto_always_runs_and_cuda_runs_or_says_why_not),
      cmocka_unit_test(an_unknown_instruction_set_is_an_error)};
  return RUN_TESTS(argc, argv, tests);
}
