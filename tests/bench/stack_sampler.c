/* Finds the share of a thread's time that is spent in libsonde, by sampling its stack. A
 * difference of two timings would drown in a shared machine's noise. */
#define _GNU_SOURCE /* dladdr, gettid */
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
  MOST_SAMPLES = 1 << 15,
  DEPTH = 24,
  NANOSECONDS_APART = 250000
};
static void* stacks[MOST_SAMPLES][DEPTH];
static volatile sig_atomic_t taken;
static timer_t timer;

static sigjmp_buf before_unwinding;

static void stop_unwinding(int signal) {
  (void)signal;
  siglongjmp(before_unwinding, 1);
}

/* The unwinder can fault in a function that is realigning its stack for vectors. The frames that it
 * has found by then still say where the thread was. */
static void take_sample(int signal) {
  (void)signal;
  struct sigaction usual;
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_unwinding}, &usual);
  if (!sigsetjmp(before_unwinding, 1))
    if (taken < MOST_SAMPLES)
      backtrace(stacks[taken++], DEPTH);
  sigaction(SIGSEGV, &usual, NULL);
}

EXPORTED void start_sampling(void);
void start_sampling(void) {
  take_sample(0); /* loads the unwinder, which a signal handler must not do */
  taken = 0;
  memset(stacks, 0, sizeof stacks);
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = take_sample, .sa_flags = SA_RESTART}, NULL);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
  event._sigev_un._tid = gettid();
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const struct timespec apart = {0, NANOSECONDS_APART};
  timer_settime(timer, 0, &(struct itimerspec){apart, apart}, NULL);
}

static bool is_in_the_library(void* const* stack) {
  Dl_info place;
  for (int i = 0; i < DEPTH && stack[i]; ++i)
    if (dladdr(stack[i], &place) && strstr(place.dli_fname, "/libsonde") &&
        !strstr(place.dli_fname, "expat"))
      return true;
  return false;
}

EXPORTED double stop_sampling(void);
double stop_sampling(void) {
  timer_delete(timer);
  int inside = 0;
  for (int i = 0; i < taken; ++i)
    inside += is_in_the_library(stacks[i]);
  return taken ? (double)inside / taken : 0.0;
}
