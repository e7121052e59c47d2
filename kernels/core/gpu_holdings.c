#define _POSIX_C_SOURCE 200809L /* NOLINT: for clock_gettime() */
#include "core/gpu_holdings.h"

#include "core/system.h"

#include <stdlib.h>
#include <time.h>

typedef struct holding {
  struct holding* next;
  void* object;
  void (*release)(void* object);
} holding;

typedef struct gpu_state {
  sonde_primary primary; /* has no handle until the GPU is used */
  uint64_t era;
  holding* held; /* the latest comes first */
} gpu_state;

static struct {
  pthread_mutex_t lock;
  gpu_state gpus[SONDE_MOST_GPUS];
  uint64_t eras;
  int users;
  bool release_is_asked;

  pthread_t timer;
  pthread_cond_t timer_wakes;
  bool has_timer, is_timing, is_ending;
  struct timespec deadline;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- With the lock held ---- */

static void end_era(gpu_state* gpu, bool releases) {
  releases = releases && gpu->held;
  if (releases)
    sonde_driver_push(&gpu->primary);
  for (holding* first; (first = gpu->held); free(first)) {
    gpu->held = first->next;
    if (releases)
      first->release(first->object);
  }
  if (releases)
    sonde_driver_pop();
  gpu->era = ++all.eras;
}

/* After the host has reset a GPU, Sonde's addresses there may be the host's. */
static bool is_open(gpu_state* gpu) {
  if (gpu->primary.handle && !sonde_driver_still_has(&gpu->primary)) {
    end_era(gpu, false);
    gpu->primary.handle = NULL;
  }
  return gpu->primary.handle != NULL;
}

static void release_all(void) {
  all.release_is_asked = all.is_timing = false;
  for (gpu_state* gpu = all.gpus; gpu < all.gpus + SONDE_MOST_GPUS; ++gpu)
    if (is_open(gpu))
      end_era(gpu, true);
}

/* ---- The timer ---- */

static bool is_past(struct timespec deadline) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec != deadline.tv_sec ? now.tv_sec > deadline.tv_sec
                                       : now.tv_nsec >= deadline.tv_nsec;
}

static void* release_when_idle(void* unused) {
  sonde_driver_work_beside_captures();
  pthread_mutex_lock(&all.lock);
  while (!all.is_ending) {
    const struct timespec deadline = all.deadline;
    if (!all.is_timing)
      pthread_cond_wait(&all.timer_wakes, &all.lock);
    else if (is_past(deadline))
      release_all();
    else
      pthread_cond_timedwait(&all.timer_wakes, &all.lock, &deadline);
  }
  pthread_mutex_unlock(&all.lock);
  return unused;
}

/* Registered after the CUDA runtime has started, and so run before that ends. */
static void stop_timer(void) {
  pthread_mutex_lock(&all.lock);
  const bool joins = all.has_timer && !all.is_ending;
  all.is_ending = true;
  if (joins)
    pthread_cond_signal(&all.timer_wakes);
  pthread_mutex_unlock(&all.lock);
  if (joins)
    pthread_join(all.timer, NULL);
}

static bool start_timer(void) {
  pthread_cond_init(&all.timer_wakes, NULL);
  all.has_timer = atexit(stop_timer) == 0 && sonde_start_deaf_thread(&all.timer, release_when_idle);
  return all.has_timer;
}

/* The default outlasts the pause between two views of one cube. */
static int64_t idle_nanoseconds(void) {
  const char* text = getenv("SONDE_GPU_IDLE_SECONDS");
  char* end = NULL;
  const double seconds = text ? strtod(text, &end) : 0.0, usual = 10.0, most = 1e9;
  return (int64_t)(1e9 * (text == end || !(seconds >= 0.0) ? usual
                          : seconds < most                 ? seconds
                                                           : most));
}

static void become_idle(void) {
  const int64_t wait = idle_nanoseconds(), second = 1000000000;
  if (all.release_is_asked || wait == 0 || !(all.has_timer || start_timer())) {
    release_all();
    return;
  }
  clock_gettime(CLOCK_REALTIME, &all.deadline);
  all.deadline.tv_sec += (all.deadline.tv_nsec + wait) / second;
  all.deadline.tv_nsec = (all.deadline.tv_nsec + wait) % second;
  all.is_timing = true;
  pthread_cond_signal(&all.timer_wakes);
}

/* All of it is the parent's. The lock is not taken before a fork, since the driver itself forks. */
static void forget_in_child(void) {
  pthread_mutex_init(&all.lock, NULL);
  for (int gpu = 0; gpu < SONDE_MOST_GPUS; ++gpu)
    all.gpus[gpu] = (gpu_state){0};
  all.users = 0;
  all.has_timer = all.is_timing = false;
}

__attribute__((constructor)) static void watch_for_forks(void) {
  sonde_at_fork(NULL, NULL, forget_in_child);
}

/* ---- Calls ---- */

sonde_gpu_finding sonde_gpu_begin_use(sonde_context* context, int number, uint64_t* era) {
  gpu_state* gpu = &all.gpus[number];
  sonde_gpu_finding finding = SONDE_GPU_READY;
  pthread_mutex_lock(&all.lock);
  if (!is_open(gpu)) {
    finding = sonde_driver_retain(context, number, &gpu->primary);
    gpu->era = ++all.eras;
  }
  if (finding == SONDE_GPU_READY) {
    all.users += !context->uses_gpu;
    all.is_timing = false;
    context->uses_gpu = true;
    context->gpu = number;
    *era = gpu->era;
  }
  pthread_mutex_unlock(&all.lock);
  return finding;
}

void sonde_gpu_end_use(sonde_context* context) {
  if (!context->uses_gpu)
    return;
  context->uses_gpu = false;
  pthread_mutex_lock(&all.lock);
  if (all.users > 0 && --all.users == 0)
    become_idle();
  pthread_mutex_unlock(&all.lock);
}

bool sonde_gpu_make_current(sonde_context* context, bool is_current) {
  const bool before = context->gpu_is_current;
  if (is_current && !before)
    sonde_driver_push(&all.gpus[context->gpu].primary);
  else if (before && !is_current)
    sonde_driver_pop();
  context->gpu_is_current = is_current;
  return before;
}

bool sonde_gpu_hold(sonde_context* context, void* object, void (*release)(void* object)) {
  holding* added = malloc(sizeof *added);
  if (!added) {
    release(object);
    return false;
  }
  gpu_state* gpu = &all.gpus[context->gpu];
  pthread_mutex_lock(&all.lock);
  *added = (holding){gpu->held, object, release};
  gpu->held = added;
  pthread_mutex_unlock(&all.lock);
  return true;
}

static void release_from(gpu_state* gpu, void* object) {
  holding** link = &gpu->held;
  while (*link && (*link)->object != object)
    link = &(*link)->next;
  holding* found = *link;
  if (!found)
    return;
  *link = found->next;
  sonde_driver_push(&gpu->primary);
  found->release(object);
  sonde_driver_pop();
  free(found);
}

void sonde_gpu_release(void* object, uint64_t era) {
  if (!object)
    return;
  SONDE_MASK_TRAPS();
  pthread_mutex_lock(&all.lock);
  for (gpu_state* gpu = all.gpus; gpu < all.gpus + SONDE_MOST_GPUS; ++gpu)
    if ((era == 0 || era == gpu->era) && is_open(gpu))
      release_from(gpu, object);
  pthread_mutex_unlock(&all.lock);
}

void sonde_release_gpu_memory(void) {
  SONDE_MASK_TRAPS();
  pthread_mutex_lock(&all.lock);
  all.release_is_asked = true;
  if (all.users == 0)
    release_all();
  pthread_mutex_unlock(&all.lock);
}
