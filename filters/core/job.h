/* A job is one call of a stage. It owns the call's memory, and is how the call fails.
 *
 * fail() does not return: it jumps back to the stage's entry, which releases all that the job owns.
 * So a stage checks no statuses and frees nothing. Whatever else needs closing, such as a file or a
 * kernel's plan, is handed to job_defer() at once. Never fail inside a parallel task. */
#ifndef SONDE_FILTERS_JOB_H
#define SONDE_FILTERS_JOB_H

#include "core/parallel.h"

#include <sonde/host.h>

#include <math.h>
#include <string.h>

typedef struct sonde_job sonde_job;

#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof *(array)))
#define PRINTS(format_at, values_at) __attribute__((format(printf, format_at, values_at)))

/* ---- Failures and warnings ---- */

/* The message names the cause and the remedy. One rank may fail alone: the others follow. */
_Noreturn void fail(sonde_job* job, const char* format, ...) PRINTS(2, 3);
/* The same, with a status other than SONDE_ERROR_ARGUMENT. */
_Noreturn void fail_with(sonde_job* job, sonde_status status, const char* format, ...) PRINTS(3, 4);
/* It names the inputs, and the options with the flag SETS_SIZE. */
_Noreturn void fail_for_memory(sonde_job* job);

/* Collective. `work` runs when nothing else of the run can fail any more. A writer commits its file
 * there, so that a run which reports a failure has replaced none. `work` must not be collective. */
void job_finish_with(sonde_job* job, void (*work)(sonde_job*, void*), void* user);

/* Shown once, when the stage has succeeded. */
void warn(sonde_job* job, const char* format, ...) PRINTS(2, 3);
bool job_has_warned(const sonde_job* job);
/* Collective. A result without a valid sample then draws no warning. */
void job_await_frames(sonde_job* job);

/* ---- Memory ---- */

/* Fails as above unless the machine can hold so much more. Results count as soon as they are added,
 * so add them first, and call this with the least that the kernel will take beside them. */
void job_require_memory(sonde_job* job, double bytes);

/* These fail if memory runs out. The memory is aligned for any lane. */
void* job_allocate(sonde_job* job, int64_t count, size_t element_bytes);
void* job_allocate_zeros(sonde_job* job, int64_t count, size_t element_bytes);
void* job_copy(sonde_job* job, const void* elements, int64_t count, size_t element_bytes);
#define NEW(job, type, count) ((type*)job_allocate_zeros(job, count, sizeof(type)))
/* Room for `count` elements. The memory may move, but is still released when it would have been. */
void* job_reserve(sonde_job* job, void* elements, int64_t count, size_t element_bytes);
/* Releases memory early, or runs a cleanup early. Takes NULL. */
void job_free(void* memory);

/* Has `cleanup` called on `object` when the job ends, or at once if this call fails. Gives a handle
 * for job_free(). */
void* job_defer(sonde_job* job, void (*cleanup)(void*), void* object);

/* Rewinding releases the memory and runs the cleanups that came since the mark, newest first. Use
 * it in loops over bands or frames. A list that is to outlive the loop needs its first element, or
 * job_reserve(), before the mark. The job's inputs, outputs and notes are not touched. */
typedef uint64_t sonde_mark;
sonde_mark job_mark(const sonde_job* job);
void job_rewind(sonde_job* job, sonde_mark mark);

/* Memory and cleanups with a life of their own. Zeros are an empty pool. A pool must not move. */
typedef struct sonde_pool {
  struct sonde_allocation* newest;
} sonde_pool;
/* Moves all that came since the mark, or one allocation, from the job to a pool. */
void job_keep_since(sonde_job* job, sonde_mark mark, sonde_pool* pool);
void job_keep(void* memory, sonde_pool* pool);
void pool_clear(sonde_pool* pool);
/* Lasts as long as the job, whatever is rewound. */
sonde_pool* job_pool(sonde_job* job);

/* What the stage keeps between runs: kept_bytes of its kind, zeros at first. */
void* job_kept(sonde_job* job);
/* Changes whenever an option is set. */
uint64_t job_settings_stamp(const sonde_job* job);

/* ---- Lists, in the job's memory. Zeros are an empty list. ---- */

#define LIST(type)                                                                                 \
  struct {                                                                                         \
    type* at; /* NOLINT(bugprone-macro-parentheses): a type */                                     \
    int64_t count;                                                                                 \
  }
#define APPEND(job, list, ...)                                                                     \
  do {                                                                                             \
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be pointers */                 \
    (list).at = job_reserve(job, (list).at, (list).count + 1, sizeof *(list).at);                  \
    (list).at[(list).count] = (__VA_ARGS__);                                                       \
    ++(list).count;                                                                                \
  } while (0)

typedef LIST(double) sonde_numbers;
typedef LIST(const char*) sonde_texts;

/* Zeros. */
sonde_numbers numbers_new(sonde_job* job, int64_t count);
sonde_numbers numbers_copy(sonde_job* job, const double* values, int64_t count);
/* Orders doubles for qsort(). */
int compare_numbers(const void* a, const void* b);

/* ---- Kernels and progress ---- */

sonde_context* job_context(const sonde_job* job);
/* For the stage's own loops of a moment, in the place of OpenMP: see core/parallel.h. */
void job_parallel(sonde_job* job, int64_t count, sonde_task* run, const void* data);
/* Fails with the context's message. Else keeps its warning, and the name of its back end. */
void job_check(sonde_job* job, sonde_status status);
/* The progress of what follows fills this part of the bar. Each kernel call runs through all of it,
 * so give each its own, and an empty one to those that are soon over. */
void job_progress_span(sonde_job* job, double from, double to);
void job_progress_part(sonde_job* job, int64_t part, int64_t parts);
/* To divide the present part further. */
typedef struct sonde_span {
  double from, to;
} sonde_span;
sonde_span job_span(const sonde_job* job);
void job_progress_within(sonde_job* job, sonde_span whole, double from, double to);
/* For the stage's own loops. Fails if the user has aborted. */
void job_progress(sonde_job* job, double fraction);
/* The same, while the progress stands still. It costs a look at the clock; each allocation does it.
 */
void job_poll(sonde_job* job);
/* For code that must not be jumped out of; NaN leaves the progress where it is. After it has given
 * false, job_poll() fails. */
bool job_reports_progress(void* job, double fraction);
/* From here on nothing is shown, and the job can no longer be aborted. */
void job_end_progress(sonde_job* job);

/* ---- Time. NaN stands for no time. ---- */

/* The time that the host asks for. */
double job_time(const sonde_job* job);
/* The last of the rising `times` that is not after `time`, or else the first. */
int64_t step_at(sonde_numbers times, double time);

#endif
