#include "core/parallel.h"

#include "core/process.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifdef _OPENMP
#include <omp.h>
#else /* as on macOS, whose compiler has no OpenMP */
#define omp_get_num_procs sonde_online_cores
static int omp_get_max_threads(void) {
  const char* text = getenv("OMP_NUM_THREADS");
  const long count = text ? strtol(text, NULL, 10) : 0;
  return count > 0 ? (int)sonde_min(count, 4096) : sonde_online_cores();
}
#endif

int sonde_context_threads(const sonde_context* context) {
  SONDE_MASK_TRAPS();
  /* OpenMP ends the process when it cannot start a thread, so an absurd request is cut down. */
  if (context->threads > 0)
    return (int)sonde_min(context->threads, INT64_C(4) * omp_get_num_procs());
  const char* users_count = getenv("OMP_NUM_THREADS");
  if (users_count && *users_count)
    return omp_get_max_threads();
  return (int)sonde_min(omp_get_max_threads(), context->thread_share > 0
                                                   ? context->thread_share
                                                   : sonde_launched_share_of_cores());
}

/* Each worker starts on a run of tasks of its own, the same in every loop of that length, so it
 * finds its rows in its cache again. Then it helps the others. Its scratch follows it in memory. */
typedef struct worker {
  alignas(SONDE_CACHE_LINE) atomic_int_fast64_t next;
  int64_t end;
  int number;
  struct loop* all;
  pthread_t thread; /* unless it is OpenMP's */
} worker;

typedef enum reporting {
  REPORTS_NOTHING,
  REPORTS_LIFE,
  REPORTS_PROGRESS
} reporting;

typedef struct loop {
  sonde_context* context;
  sonde_task* run;
  const void* job;
  int64_t count;
  reporting reports;
  int workers;
  char* memory;
  size_t worker_bytes;
  _Atomic sonde_status status;
  double reported; /* when progress last was */
} loop;

static worker* worker_at(const loop* all, int number) {
  return (worker*)(all->memory + (size_t)number * all->worker_bytes);
}

int sonde_worker_of(const void* scratch) { return ((const worker*)scratch)[-1].number; }

static sonde_status report(const loop* all, double fraction) {
  if (all->reports == REPORTS_PROGRESS)
    return sonde_progress(all->context, fraction);
  return all->reports == REPORTS_LIFE ? sonde_poll(all->context) : SONDE_OK;
}

static void report_between_tasks(loop* all) {
  const double seconds_between_reports = 0.02;
  if (all->status != SONDE_OK || sonde_seconds() - all->reported < seconds_between_reports)
    return;
  int64_t left = 0;
  for (int i = 0; i < all->workers; ++i)
    left += sonde_max(worker_at(all, i)->end - atomic_load(&worker_at(all, i)->next), 0);
  sonde_default_floats();
  all->status = report(all, 1.0 - (double)left / (double)all->count);
  sonde_flush_denormals();
  all->reported = sonde_seconds();
  for (int i = 0; i < all->workers && all->status != SONDE_OK; ++i)
    atomic_store(&worker_at(all, i)->next, worker_at(all, i)->end);
}

bool sonde_task_goes_on(void* scratch) {
  const worker* self = (worker*)scratch - 1;
  if (self->number == 0 && self->all->context->progress)
    report_between_tasks(self->all);
  return self->all->status == SONDE_OK;
}

static void* work(void* untyped) {
  worker* self = untyped;
  loop* all = self->all;
  const bool reports = self->number == 0 && all->context->progress;
  sonde_float_modes before;
  sonde_reset_floats(&before);
  sonde_flush_denormals();
  for (int turn = 0; turn < all->workers; ++turn) {
    worker* from = worker_at(all, (self->number + turn) % all->workers);
    for (int64_t task; atomic_load(&from->next) < from->end &&
                       (task = atomic_fetch_add(&from->next, 1)) < from->end;) {
      all->run(all->job, task, self + 1);
      if (reports)
        report_between_tasks(all);
    }
  }
  sonde_restore_floats(&before);
  return NULL;
}

#ifdef _OPENMP
/* Threads that start here take over this one's modes, and go on to serve the host. So they start
 * with the host's. The team keeps its size: OpenMP would end the spare threads, and start new ones
 * next time. */
static void work_on_openmp_threads(loop* all, int threads) {
  const sonde_context* context = all->context;
  const bool has_other_modes = context->open_calls > 0 && !context->hosts_modes.are_default;
  if (has_other_modes)
    sonde_restore_floats(&context->hosts_modes);
#pragma omp parallel num_threads(threads)
  if (omp_get_thread_num() < all->workers)
    work(worker_at(all, omp_get_thread_num()));
  if (has_other_modes)
    sonde_default_floats();
}
#endif

static void work_on_new_threads(loop* all) {
  int started = 1;
  while (started < all->workers &&
         pthread_create(&worker_at(all, started)->thread, NULL, work, worker_at(all, started)) == 0)
    ++started;
  work(worker_at(all, 0));
  while (--started > 0)
    pthread_join(worker_at(all, started)->thread, NULL);
}

static sonde_status run_loop(loop all, size_t scratch_bytes) {
  SONDE_TRY(report(&all, 0.0));
  if (all.count <= 0)
    return SONDE_OK;
  const int threads = sonde_context_threads(all.context);
  all.workers = (int)sonde_min(threads, all.count);
  all.worker_bytes =
      sizeof(worker) + (scratch_bytes + SONDE_CACHE_LINE - 1) / SONDE_CACHE_LINE * SONDE_CACHE_LINE;
  all.memory = sonde_allocate(all.context, all.workers, all.worker_bytes);
  if (!all.memory)
    return SONDE_ERROR_MEMORY;
  for (int i = 0; i < all.workers; ++i) {
    worker* one = worker_at(&all, i);
    *one = (worker){.end = all.count * (i + 1) / all.workers, .number = i, .all = &all};
    atomic_init(&one->next, all.count * i / all.workers);
  }
  all.reported = sonde_seconds();
  if (all.workers == 1)
    work(worker_at(&all, 0));
#ifdef _OPENMP
  /* In a forked child, GNU OpenMP would wait for ever for the threads that the parent had. */
  else if (!sonde_is_forked())
    work_on_openmp_threads(&all, threads);
#endif
  else
    work_on_new_threads(&all);
  sonde_free(all.memory);
  return all.status == SONDE_OK && all.reports == REPORTS_PROGRESS ? report(&all, 1.0) : all.status;
}

sonde_status sonde_parallel_for(sonde_context* context, int64_t count, size_t scratch_bytes,
                                sonde_task* run, const void* job) {
  return run_loop((loop){context, run, job, count, REPORTS_PROGRESS}, scratch_bytes);
}

sonde_status sonde_parallel_step(sonde_context* context, int64_t count, sonde_task* run,
                                 const void* job) {
  return run_loop((loop){context, run, job, count, REPORTS_LIFE}, 0);
}

sonde_status sonde_parallel_moment(sonde_context* context, int64_t count, sonde_task* run,
                                   const void* job) {
  return run_loop((loop){context, run, job, count, REPORTS_NOTHING}, 0);
}
