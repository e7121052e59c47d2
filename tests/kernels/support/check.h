/* What the kernel tests share. A test program ends with
 *
 *     int main(int argc, char** argv) {
 *       const struct CMUnitTest tests[] = {cmocka_unit_test(a), cmocka_unit_test(b)};
 *       return RUN_TESTS(argc, argv, tests);
 *     }
 *
 * and runs as `test_x BACKEND [PATTERN]`: sse4, avx2, avx512, neon, portable, cpu (the best), cuda,
 * or full-gpu, on which Auto must fall back to the CPU. */
#ifndef SONDE_TEST_CHECK_H
#define SONDE_TEST_CHECK_H

#include "support/data.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Set to the back end under test. */
sonde_context* test_context(void);
/* Set to the CPU, for comparing back ends. */
sonde_context* test_cpu_context(void);
bool test_on_gpu(void);

/* Gives the array back, or skips the test and says so if its file was absent. */
test_array test_require(test_array array);

/* Whether `work` gives true in a forked child, within a minute. */
bool test_in_child(bool (*work)(void));

/* A progress callback that cancels at once. */
bool test_cancel(void* user, double fraction);

#define assert_ok(call) test_check_status(call, SONDE_OK, "", __FILE__, __LINE__)
/* The call fails on test_context() with this status, and its message contains `text`. */
#define assert_fails(call, status, text) test_check_status(call, status, text, __FILE__, __LINE__)
/* NaN fails both. */
#define assert_near(value, expected, tolerance)                                                    \
  test_check_near(#value, value, expected, tolerance, __FILE__, __LINE__)
#define assert_at_most(value, limit) test_check_at_most(#value, value, limit, __FILE__, __LINE__)

/* Exits with 77, CTest's code for a skip, if this machine lacks the back end. */
#define RUN_TESTS(argc, argv, tests)                                                               \
  (test_start(argc, argv), test_finish(cmocka_run_group_tests(tests, NULL, NULL)))

void test_start(int argc, char** argv);
int test_finish(int failures);
void test_check_status(sonde_status status, sonde_status expected, const char* text,
                       const char* file, int line);
void test_check_near(const char* name, double value, double expected, double tolerance,
                     const char* file, int line);
void test_check_at_most(const char* name, double value, double limit, const char* file, int line);

#endif
