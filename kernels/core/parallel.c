#include "core/parallel.h"

#include <omp.h>
#include <stdalign.h>
#include <stdatomic.h>

/* Idle lanes compute with NaN, which must not trap in a host program that has traps on. */
#ifdef __SSE__
#include <xmmintrin.h>
typedef unsigned float_mode;
static float_mode enter_kernel_mode(void) {
  const unsigned traps_masked = 0x1f80, flush_to_zero = 0x8000, denormals_are_zero = 0x0040;
  const float_mode before = _mm_getcsr();
  _mm_setcsr(traps_masked | flush_to_zero | denormals_are_zero);
  return before;
}
static void leave_kernel_mode(float_mode before) { _mm_setcsr(before); }
#else
#include <fenv.h>
typedef fenv_t float_mode;
static float_mode enter_kernel_mode(void) {
  float_mode before;
  feholdexcept(&before);
  return before;
}
static void leave_kernel_mode(float_mode before) { fesetenv(&before); }
#endif

int sonde_context_threads(const sonde_context* context) {
  /* OpenMP ends the process when it cannot start a thread, so an absurd request is cut down. */
  const int most = 4 * omp_get_num_procs();
  return context->threads > 0 ? (int)sonde_min(context->threads, most) : omp_get_max_threads();
}

/* Each thread starts on a run of tasks of its own, the same in every loop of that length, so it
 * finds its rows in its cache again. Then it helps the others. */
typedef struct share {
  alignas(SONDE_CACHE_LINE) atomic_int_fast64_t next;
  int64_t end;
} share;

typedef struct loop {
  sonde_context* context;
  sonde_task* run;
  const void* job;
  int64_t count;
  int workers;
  share* shares;
  sonde_status status;
  double reported; /* when progress last was */
} loop;

static void report_progress(loop* all) {
  const double seconds_between_reports = 0.02;
  if (omp_get_wtime() - all->reported < seconds_between_reports)
    return;
  int64_t left = 0;
  for (int i = 0; i < all->workers; ++i)
    left += sonde_max(all->shares[i].end - atomic_load(&all->shares[i].next), 0);
  all->status = sonde_progress(all->context, 1.0 - (double)left / (double)all->count);
  all->reported = omp_get_wtime();
  for (int i = 0; i < all->workers && all->status != SONDE_OK; ++i)
    atomic_store(&all->shares[i].next, all->shares[i].end);
}

static void work(loop* all, int thread, void* scratch) {
  const bool reports = thread == 0 && all->context->progress;
  for (int turn = 0; turn < all->workers; ++turn) {
    share* from = &all->shares[(thread + turn) % all->workers];
    for (int64_t task; atomic_load(&from->next) < from->end &&
                       (task = atomic_fetch_add(&from->next, 1)) < from->end;) {
      const float_mode before = enter_kernel_mode();
      all->run(all->job, task, scratch);
      leave_kernel_mode(before);
      if (reports)
        report_progress(all);
    }
  }
}

sonde_status sonde_parallel_for(sonde_context* context, int64_t count, size_t scratch_bytes,
                                sonde_task* run, const void* job) {
  SONDE_TRY(sonde_progress(context, 0.0));
  if (count <= 0)
    return SONDE_OK;
  const int threads = sonde_context_threads(context), workers = (int)sonde_min(threads, count);
  const size_t scratch_stride =
      (scratch_bytes + SONDE_CACHE_LINE - 1) / SONDE_CACHE_LINE * SONDE_CACHE_LINE;
  share* shares = sonde_allocate(context, workers, sizeof *shares + scratch_stride);
  if (!shares)
    return SONDE_ERROR_MEMORY;
  for (int i = 0; i < workers; ++i) {
    atomic_init(&shares[i].next, count * i / workers);
    shares[i].end = count * (i + 1) / workers;
  }
  loop all = {context, run, job, count, workers, shares, SONDE_OK, omp_get_wtime()};
  /* The team keeps its size: OpenMP would end the spare threads, and start new ones next time. */
#pragma omp parallel num_threads(threads) if (workers > 1)
  {
    const int thread = omp_get_thread_num();
    if (thread < workers)
      work(&all, thread, (char*)(shares + workers) + (size_t)thread * scratch_stride);
  }
  sonde_free(shares);
  return all.status;
}

sonde_status sonde_parallel_step(sonde_context* context, int64_t count, sonde_task* run,
                                 const void* job) {
  const double span_to = context->span_to;
  context->span_to = context->span_from;
  const sonde_status status = sonde_parallel_for(context, count, 0, run, job);
  context->span_to = span_to;
  return status;
}
