/* Which GPU is taken, and when it is given back, on a mock of the driver. A process starts the
 * driver once, so each case runs in a child. */
#define _POSIX_C_SOURCE 200809L /* setenv */
#include "support/check.h"
#include "support/full_gpu.h"
#include "support/mock_driver.h"
#include "support/small_job.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static sonde_context* new_context(void) {
  sonde_context* context = sonde_context_create();
  test_use_full_gpu(context);
  return context;
}

static sonde_context* after_a_job(sonde_context* context) {
  assert_true(small_job(context, 8) > 0);
  return context;
}

/* A bit for each GPU. */
static int gpus_with_contexts(void) {
  int bits = 0;
  for (int gpu = 0; gpu < MOCK_GPUS; ++gpu)
    bits |= mock_driver_state()->gpus[gpu].has_context << gpu;
  return bits;
}

static bool sees_its_own_gpu(void* gpu, double fraction) {
  (void)fraction;
  assert_int_equal(mock_current_gpu(), *(int*)gpu);
  return true;
}

static bool the_hosts_gpu_is_followed(void) {
  mock_driver_state()->count = 4;
  setenv("OMPI_COMM_WORLD_LOCAL_RANK", "1", 1);
  sonde_context* context = new_context();
  for (int gpu = 2; gpu < 4; ++gpu) {
    mock_set_gpu(gpu);
    sonde_context_set_progress(context, sees_its_own_gpu, &gpu);
    after_a_job(context);
    assert_int_equal(test_gpu_sessions(gpu), 1);
    assert_int_equal(mock_current_gpu(), gpu);
  }
  return gpus_with_contexts() == 0xC && test_gpu_sessions(2) == 0;
}

static bool ranks_take_the_usable_gpus_in_turn(void) {
  mock_driver_state()->count = 4;
  mock_driver_state()->gpus[0].capability = 61;
  setenv("MPI_LOCALRANKID", "4", 1);
  sonde_context_destroy(after_a_job(new_context()));
  return gpus_with_contexts() == 1 << 2 && mock_current_gpu() == -1 && test_gpu_sessions(2) == 0;
}

static bool a_gpu_that_is_set_stands(void) {
  mock_driver_state()->count = 3;
  mock_set_gpu(2);
  sonde_context* context = new_context();
  sonde_context_set_device(context, 4);
  after_a_job(context);
  return test_gpu_sessions(1) == 1 && gpus_with_contexts() == 6 && mock_current_gpu() == 2;
}

static bool work_for_the_cpu_leaves_the_driver_alone(void) {
  sonde_context *small = new_context(), *on_cpu = new_context();
  small->least_seconds_for_gpu = 0.01;
  sonde_context_set_backend(on_cpu, SONDE_BACKEND_CPU);
  sonde_context_destroy(after_a_job(small));
  sonde_context_destroy(after_a_job(on_cpu));
  sonde_release_gpu_memory();
  return mock_driver_state()->calls == 0;
}

static bool asks_during_the_call(void* sessions, double fraction) {
  (void)fraction;
  const int before = test_gpu_sessions(0);
  *(int*)sessions += before;
  if (before > 0)
    sonde_release_gpu_memory();
  assert_int_equal(test_gpu_sessions(0), before);
  return true;
}

static bool memory_is_given_back_when_asked(void) {
  sonde_context *one = after_a_job(new_context()), *other = after_a_job(new_context());
  assert_int_equal(test_gpu_sessions(0), 2);
  sonde_release_gpu_memory();
  assert_int_equal(test_gpu_sessions(0), 0);
  after_a_job(one);
  sonde_context_destroy(other);
  assert_int_equal(test_gpu_sessions(0), 1);
  sonde_release_gpu_memory();
  int seen = 0;
  sonde_context_set_progress(one, asks_during_the_call, &seen);
  after_a_job(one);
  return seen > 0 && test_gpu_sessions(0) == 0;
}

static bool memory_is_given_back_when_idle(void) {
  setenv("SONDE_GPU_IDLE_SECONDS", "1000", 1);
  sonde_context* context = after_a_job(new_context());
  assert_int_equal(test_gpu_sessions(0), 1);
  setenv("SONDE_GPU_IDLE_SECONDS", "0.02", 1);
  for (int turn = 0; turn < 2; ++turn)
    for (after_a_job(context); test_gpu_sessions(0) > 0;)
      nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  sonde_context_destroy(context);
  exit(EXIT_SUCCESS); /* which has to end the timer's thread */
}

static bool nothing_is_freed_on_a_gpu_that_was_reset(void) {
  sonde_context* context = after_a_job(new_context());
  mock_reset_gpu(0);
  mock_set_gpu(0);
  after_a_job(context);
  assert_int_equal(test_gpu_sessions(0), 2);
  mock_reset_gpu(0);
  sonde_context_destroy(context);
  return test_gpu_sessions(0) == 2;
}

static bool warns_once(const char* cause) {
  sonde_context* context = after_a_job(new_context());
  assert_non_null(strstr(sonde_context_warning(context), cause));
  assert_memory_equal(sonde_context_backend_name(context), "cpu-", 4);
  assert_string_equal(sonde_context_warning(after_a_job(context)), "");
  assert_string_equal(sonde_context_warning(after_a_job(new_context())), "");
  sonde_context_set_backend(context, SONDE_BACKEND_CUDA);
  return small_job(context, 8) < 0 && strstr(sonde_context_error(context), cause);
}

static bool an_old_card_is_reported(void) {
  mock_driver_state()->gpus[0].capability = 61;
  return warns_once("compute capability is 6.1") && gpus_with_contexts() == 0;
}

static bool an_old_driver_is_reported(void) {
  mock_driver_state()->version = 12040;
  return warns_once("driver is for CUDA 12.4") && gpus_with_contexts() == 0;
}

static bool a_broken_driver_is_reported(void) {
  mock_driver_state()->start_error = 803;
  return warns_once("another version");
}

static bool no_gpu_is_no_news(void) {
  mock_driver_state()->start_error = 100;
  return !*sonde_context_warning(after_a_job(new_context()));
}

static sonde_context* of_the_parent;

static bool keeps_away_from_the_driver(void) {
  const int calls = mock_driver_state()->calls;
  sonde_release_gpu_memory();
  const bool warned = warns_once("forked");
  sonde_context_destroy(after_a_job(of_the_parent));
  return warned && mock_driver_state()->calls == calls;
}

static bool a_forked_child_takes_the_cpu(void) {
  of_the_parent = after_a_job(new_context());
  return test_in_child(keeps_away_from_the_driver) && test_gpu_sessions(0) == 1;
}

typedef struct child_case {
  bool (*work)(void);
} child_case;

static void run_in_child(void** state) { assert_true(test_in_child(((child_case*)*state)->work)); }
#define IN_CHILD(work)                                                                             \
  {                                                                                                \
#work, run_in_child, .initial_state = &(child_case) { work }                                   \
  }

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {IN_CHILD(the_hosts_gpu_is_followed),
                                     IN_CHILD(ranks_take_the_usable_gpus_in_turn),
                                     IN_CHILD(a_gpu_that_is_set_stands),
                                     IN_CHILD(work_for_the_cpu_leaves_the_driver_alone),
                                     IN_CHILD(memory_is_given_back_when_asked),
                                     IN_CHILD(memory_is_given_back_when_idle),
                                     IN_CHILD(nothing_is_freed_on_a_gpu_that_was_reset),
                                     IN_CHILD(an_old_card_is_reported),
                                     IN_CHILD(an_old_driver_is_reported),
                                     IN_CHILD(a_broken_driver_is_reported),
                                     IN_CHILD(no_gpu_is_no_news),
                                     IN_CHILD(a_forked_child_takes_the_cpu)};
  return RUN_TESTS(argc, argv, tests);
}
