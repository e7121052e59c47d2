/* The inside of a context, and what a method's front end does with it. */
#ifndef SONDE_CORE_CONTEXT_H
#define SONDE_CORE_CONTEXT_H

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
  int device;
  sonde_isa isa;

  sonde_progress_callback progress;
  void* progress_user;
  double span_from, span_to;

  void* cuda_library;
  void* cuda_session;
  char cuda_name[SONDE_NAME_BYTES];
  char cuda_failure[SONDE_MESSAGE_BYTES]; /* why there is no session, once that was found */
  bool cuda_was_busy;

  double least_seconds_for_gpu; /* on all threads; Auto leaves a shorter job to the CPU */
  bool gpu_failed;              /* in the last try of the present job */
  double device_seconds;

  char backend_name[SONDE_NAME_BYTES];
  char error[SONDE_MESSAGE_BYTES];
  char warning[2 * SONDE_MESSAGE_BYTES];
};

/* The first step of every public call: forgets the last call's messages. Takes NULL. */
SONDE_INTERNAL sonde_status sonde_begin(sonde_context* context);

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

static inline int64_t sonde_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t sonde_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t sonde_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

#ifdef __cplusplus
}
#endif

#endif
