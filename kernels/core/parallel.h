/* The one parallel loop of the CPU drivers. */
#ifndef SONDE_CORE_PARALLEL_H
#define SONDE_CORE_PARALLEL_H

#include "core/context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `scratch` belongs to the thread, is aligned for any lane and keeps its contents between tasks. */
typedef void sonde_task(const void* job, int64_t task, void* scratch);

/* Runs tasks 0 to count - 1 in any order, reports progress and stops early when cancelled. Cut the
 * work into tasks of a few milliseconds without regard to the thread count, and the result will
 * not depend on it. In a task, floating-point traps are off and denormals count as zero. Use no
 * other OpenMP region: it would trap in the host's threads, and hang after a fork. */
SONDE_INTERNAL sonde_status sonde_parallel_for(sonde_context* context, int64_t count,
                                               size_t scratch_bytes, sonde_task* run,
                                               const void* job);
/* The same for a short step beside the main one: it has no scratch, and the progress stands still.
 */
sonde_status sonde_parallel_step(sonde_context* context, int64_t count, sonde_task* run,
                                 const void* job);
/* The same for a moment's work, which is not cancelled either. */
SONDE_INTERNAL sonde_status sonde_parallel_moment(sonde_context* context, int64_t count,
                                                  sonde_task* run, const void* job);

/* For a task that cannot be kept short: call it every millisecond or so, and return if it gives
 * false. */
bool sonde_task_goes_on(void* scratch);
/* The number of the thread that was given `scratch`: below both the threads' and the tasks' count.
 */
int sonde_worker_of(const void* scratch);

#ifdef __cplusplus
}
#endif

#endif
