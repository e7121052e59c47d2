/* The inside of a context, and what a method's front end does with it. */
#ifndef SONDE_CORE_CONTEXT_H
#define SONDE_CORE_CONTEXT_H

#include "core/floats.h"
#include "core/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SONDE_PI 3.14159265358979323846
#define SONDE_RADIANS_PER_DEGREE (SONDE_PI / 180.0)

/* Returns from the caller with the status of a call that failed. */
#define SONDE_TRY(call)                                                                            \
  do {                                                                                             \
    const sonde_status try_status = (call);                                                        \
    if (try_status != SONDE_OK)                                                                    \
      return try_status;                                                                           \
  } while (0)

typedef enum sonde_isa {
  SONDE_ISA_NONE,
  SONDE_ISA_PORTABLE,
  SONDE_ISA_NEON,  /* every 64-bit ARM processor */
  SONDE_ISA_SSE4,  /* x86-64-v2 */
  SONDE_ISA_AVX2,  /* x86-64-v3 */
  SONDE_ISA_AVX512 /* x86-64-v4 */
} sonde_isa;

enum {
  SONDE_MESSAGE_BYTES = 768,
  SONDE_NAME_BYTES = 280
};

struct sonde_context {
  sonde_backend backend;
  int threads;
  int thread_share; /* this rank's part of the machine's cores; 0 unless a team has found it */
  int rank_on_node;
  int device;
  bool has_device;
  sonde_isa isa;

  sonde_progress_callback progress;
  void* progress_user;
  double span_from, span_to;
  double reached;       /* the progress shown last; it never falls within a call */
  double worst_setback; /* the most that it would have, which the tests keep small */

  int open_calls; /* a stage's call holds those of its kernels */
  sonde_float_modes hosts_modes;

  void* cuda_library;
  void* cuda_session;
  uint64_t session_era; /* see gpu_holdings.h */
  uint64_t gpu_era;     /* the same while the back end is the GPU; else 0 */
  int gpu;
  bool uses_gpu, gpu_is_current;
  char cuda_name[SONDE_NAME_BYTES];
  char cuda_failure[SONDE_MESSAGE_BYTES]; /* why there is no session */
  bool cuda_stays_away;                   /* so that no call searches for it again */
  bool gpu_is_unusable;                   /* as against absent or full */
  char gpu_notice[SONDE_MESSAGE_BYTES];   /* why Auto passed a GPU over, until that is told */

  double least_seconds_for_gpu; /* on all threads; Auto leaves a shorter job to the CPU */
  bool gpu_failed;              /* in the last try of the present job */
  double device_seconds;

  char backend_name[SONDE_NAME_BYTES];
  char error[SONDE_MESSAGE_BYTES];
  char warning[2 * SONDE_MESSAGE_BYTES];
};

/* The first line of every public call with a context, which may be NULL. It forgets the last call's
 * messages, and returns from the caller if the settings cannot be used. To the end of the block the
 * floating-point modes are the default ones, and what is kept on the GPU stays there. */
#define SONDE_BEGIN(context)                                                                       \
  __attribute__((cleanup(sonde_leave), unused)) sonde_context* const entered =                     \
      sonde_enter(context);                                                                        \
  SONDE_TRY(sonde_begin(context))
sonde_context* sonde_enter(sonde_context* context);
void sonde_leave(sonde_context* const* entered);
SONDE_INTERNAL sonde_status sonde_begin(sonde_context* context);

/* To the end of the block, the thread is as the host left it. For calls of the host's callbacks. */
#define SONDE_AS_HOST(context)                                                                     \
  __attribute__((cleanup(sonde_return_from_host), unused)) const sonde_host_visit visit =          \
      sonde_go_to_host(context)
typedef struct sonde_host_visit {
  sonde_context* context;
  bool gpu_was_current;
} sonde_host_visit;
sonde_host_visit sonde_go_to_host(sonde_context* context);
void sonde_return_from_host(const sonde_host_visit* visit);

/* Record a message that names the cause and the remedy. sonde_fail() returns `status`. A
 * warning joins those before it, unless it repeats one. */
SONDE_INTERNAL sonde_status sonde_fail(sonde_context* context, sonde_status status,
                                       const char* format, ...)
    __attribute__((format(printf, 3, 4)));
SONDE_INTERNAL void sonde_warn(sonde_context* context, const char* format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fails unless the value is from `least` to `most`, which NaN is not. `unit` may be empty. */
sonde_status sonde_check_range(sonde_context* context, const char* name, double value, double least,
                               double most, const char* unit);

/* Uninitialised memory aligned for any lane, to be released with sonde_free(). On failure it
 * records the error and gives NULL; the caller returns SONDE_ERROR_MEMORY. */
SONDE_INTERNAL void* sonde_allocate(sonde_context* context, int64_t count, size_t element_bytes);
void* sonde_allocate_zeros(sonde_context* context, int64_t count, size_t element_bytes);

/* Later progress from 0 to 1 is shown as `from` to `to` of the whole call. */
SONDE_INTERNAL void sonde_progress_span(sonde_context* context, double from, double to);
/* SONDE_CANCELLED if the user asked to stop. For the calling thread only. */
SONDE_INTERNAL sonde_status sonde_progress(sonde_context* context, double fraction);
/* The same, while the progress stands still. */
SONDE_INTERNAL sonde_status sonde_poll(sonde_context* context);

static inline int64_t sonde_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t sonde_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t sonde_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

#ifdef __cplusplus
}
#endif

#endif
