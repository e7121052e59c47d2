/* Sonde within a program that has traps on, plans its own transforms, or forks. */
#define _GNU_SOURCE /* feenableexcept */
#include "core/context.h"
#include "support/check.h"
#include "support/small_job.h"

#include <fftw3.h>
#include <sonde/pulse.h>

#include <fenv.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

static const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW;

static bool has_the_solvers_modes(void* unused, double fraction) {
  (void)unused, (void)fraction;
  return fegetexcept() == traps && fegetround() == FE_UPWARD;
}

/* A thread of its own has OpenMP start a new team, from within Sonde at first. */
static void* solve_with_traps(void* faults) {
  sonde_context* context = sonde_context_create();
  sonde_context_set_backend(context, SONDE_BACKEND_CPU);
  const long expected = (sonde_context_set_threads(context, 1), small_job(context, 40));
  sonde_context_set_threads(context, 3);
  sonde_context_set_progress(context, has_the_solvers_modes, NULL);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(traps);
  fesetround(FE_UPWARD);
  int count = expected < 0;
  for (int turn = 0; turn < 2; ++turn) {
    count += small_job(context, 40) != expected || fetestexcept(traps);
#pragma omp parallel num_threads(3) reduction(+ : count)
    count += !has_the_solvers_modes(NULL, 0.0);
  }
  const sonde_field too_large = sonde_field_constant(1e300);
  float narrowed = 0.0F;
  sonde_field_read(&too_large, 0, 1, SONDE_FLOAT32, &narrowed);
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.duration = NAN;
  count += sonde_pulse_create(context, &pulse, &(sonde_waveform){0}) != SONDE_ERROR_ARGUMENT;
  *(int*)faults = count + !has_the_solvers_modes(NULL, 0.0);
  sonde_context_destroy(context);
  return NULL;
}

static void no_thread_traps_and_all_keep_their_modes(void** state) {
  (void)state;
  pthread_t solver;
  int faults = -1;
  assert_int_equal(pthread_create(&solver, NULL, solve_with_traps, &faults), 0);
  pthread_join(solver, NULL);
  assert_int_equal(faults, 0);
}

static atomic_bool goes_on;

static void beside(void* (*other)(void*), void (*work)(void)) {
  pthread_t thread;
  goes_on = true;
  assert_int_equal(pthread_create(&thread, NULL, other, NULL), 0);
  work();
  goes_on = false;
  pthread_join(thread, NULL);
}

static void* plan_transforms(void* unused) {
  static fftw_complex values[4096];
  for (int turn = 0; goes_on; ++turn) {
    const int length = 6 + turn * 6 % 4090;
    fftwf_destroy_plan(fftwf_plan_dft_1d(length, (fftwf_complex*)values, (fftwf_complex*)values,
                                         FFTW_FORWARD, FFTW_ESTIMATE));
    fftw_destroy_plan(fftw_plan_dft_1d(length, values, values, FFTW_FORWARD, FFTW_ESTIMATE));
  }
  return unused;
}

static void transform_in_both_precisions(void) {
  sonde_pulse_params pulse = sonde_pulse_defaults();
  pulse.shape = SONDE_PULSE_SLR;
  for (int turn = 0; turn < 150; ++turn) {
    assert_true(small_job(test_context(), 8 + turn % 56) > 0);
    sonde_waveform waveform = {0};
    if (turn % 10 == 0)
      assert_ok(sonde_pulse_create(test_context(), &pulse, &waveform));
    sonde_pulse_release(&waveform);
  }
}

static void another_thread_may_plan_transforms(void** state) {
  (void)state;
  sonde_context_set_threads(test_context(), 1);
  beside(plan_transforms, transform_in_both_precisions);
}

static long of_the_parent;

static bool gives_the_parents_result(void) {
  sonde_free(sonde_take_memory(1 << 20));
  return small_job(test_context(), 40) == of_the_parent;
}

static void* take_the_locks(void* unused) {
  sonde_context* context = sonde_context_create();
  sonde_context_set_backend(context, SONDE_BACKEND_CPU);
  sonde_context_set_threads(context, 1);
  for (int turn = 0; goes_on; ++turn) {
    small_job(context, 2 + turn % 60);
    for (int i = 0; i < 100; ++i)
      sonde_free(sonde_take_memory((size_t)(i + 1) << 18));
  }
  sonde_context_destroy(context);
  return unused;
}

static void fork_often(void) {
  for (int turn = 0; turn < 20; ++turn)
    assert_true(test_in_child(gives_the_parents_result));
}

static void a_forked_child_finishes(void** state) {
  (void)state;
  sonde_context_set_threads(test_context(), 3);
  of_the_parent = small_job(test_context(), 40);
#ifdef __SANITIZE_ADDRESS__ /* its own allocator's locks do not survive a fork */
  (void)take_the_locks;
  fork_often();
#else
  beside(take_the_locks, fork_often);
#endif
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(no_thread_traps_and_all_keep_their_modes),
                                     cmocka_unit_test(another_thread_may_plan_transforms),
                                     cmocka_unit_test(a_forked_child_finishes)};
  return RUN_TESTS(argc, argv, tests);
}
