#define _POSIX_C_SOURCE 200809L /* setenv */
#include "support/check.h"

#include "core/dispatch.h"
#include "support/full_gpu.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  SKIPPED = 77 /* CTest's SKIP_RETURN_CODE */
};

static sonde_context* context;
static sonde_context* cpu_context;
static bool on_gpu, full_gpu;

sonde_context* test_context(void) { return context; }
sonde_context* test_cpu_context(void) { return cpu_context; }
bool test_on_gpu(void) { return on_gpu; }

test_array test_require(test_array array) {
  if (!array.values) {
    print_message("Skipped: the reference data are absent (set SONDE_TEST_DATA)\n");
    skip();
  }
  return array;
}

bool test_in_child(bool (*work)(void)) {
  fflush(NULL);
  const pid_t child = fork();
  if (child == 0) {
    signal(SIGFPE, SIG_DFL); /* or cmocka would go on with its tests here */
    signal(SIGSEGV, SIG_DFL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    alarm(60);
    _exit(work() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool test_cancel(void* user, double fraction) {
  (void)user;
  (void)fraction;
  return false;
}

int test_finish(int failures) {
  sonde_context_destroy(context);
  sonde_context_destroy(cpu_context);
  if (full_gpu && test_full_gpu_refusals() == 0) {
    printf("No test tried the GPU.\n");
    return EXIT_FAILURE;
  }
  return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Only a machine without a GPU, or a build without nvcc, excuses the CUDA tests. */
static int explain_missing_cuda(void) {
  const char* error = sonde_context_error(context);
  const bool no_gpu = strstr(error, "no usable GPU"), not_built = strstr(error, "No such file");
  if (no_gpu)
    printf("Skipped: this machine has no GPU\n");
  else if (not_built && !SONDE_TEST_CUDA_IS_BUILT)
    printf("Skipped: this machine has no GPU back end: nvcc is absent, or CUDA is switched off\n");
  else
    printf("%s\n", error);
  return no_gpu || (not_built && !SONDE_TEST_CUDA_IS_BUILT) ? SKIPPED : EXIT_FAILURE;
}

void test_start(int argc, char** argv) {
  const char* backend = argc > 1 ? argv[1] : "cpu";
  const bool cuda = !strcmp(backend, "cuda");
  full_gpu = !strcmp(backend, "full-gpu");
  const bool named_isa = !cuda && !full_gpu && !strstr("cpu portable neon", backend);
  if (named_isa)
    setenv("SONDE_ISA", backend, 1);
  if (argc > 2)
    cmocka_set_test_filter(argv[2]);
  context = sonde_context_create();
  cpu_context = sonde_context_create();
  sonde_context_set_backend(context, cuda ? SONDE_BACKEND_CUDA : SONDE_BACKEND_CPU);
  sonde_context_set_backend(cpu_context, SONDE_BACKEND_CPU);
  if (full_gpu)
    test_use_full_gpu(context);
  int outcome = SKIPPED;
  if (sonde_begin(context) != SONDE_OK) {
    printf("%s\n", sonde_context_error(context));
    outcome = EXIT_FAILURE;
  } else if (sonde_choose_backend(context, 0.0, &on_gpu) != SONDE_OK) {
    outcome = explain_missing_cuda();
  } else if (named_isa && !strstr(sonde_context_backend_name(context), backend)) {
    printf("Skipped: this processor lacks %s\n", backend);
  } else {
    printf("Back end: %s\n", sonde_context_backend_name(context));
    return;
  }
  test_finish(0);
  exit(outcome);
}

void test_check_status(sonde_status status, sonde_status expected, const char* text,
                       const char* file, int line) {
  const char* message = sonde_context_error(context);
  if (status != expected || !strstr(message, text)) {
    print_error("status %d \"%s\", expected %d \"%s\"\n", (int)status, message, (int)expected,
                text);
    _fail(file, line);
  }
  /* Only a new start on the CPU may set the progress back. */
  const double setback = full_gpu ? 0.0 : context->worst_setback;
  context->worst_setback = 0.0;
  test_check_at_most("The progress's step back", setback, 0.05, file, line);
}

void test_check_near(const char* name, double value, double expected, double tolerance,
                     const char* file, int line) {
  if (!(fabs(value - expected) <= tolerance)) {
    print_error("%s is %.10g, not within %.3g of %.10g\n", name, value, tolerance, expected);
    _fail(file, line);
  }
}

void test_check_at_most(const char* name, double value, double limit, const char* file, int line) {
  if (!(value <= limit)) {
    print_error("%s is %.10g, above %.10g\n", name, value, limit);
    _fail(file, line);
  }
}
