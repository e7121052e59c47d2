/* Choosing what runs: one of a driver's CPU variants, or its entry in the CUDA library.
 *
 * A driver is compiled once for each instruction set and precision, and names itself with
 * SONDE_VARIANT(name), which lanes.h expands to name_f32_avx2, or name_f32_cuda under nvcc:
 *
 *     typedef sonde_status blur_driver(sonde_context*, const blur_job*);
 *     SONDE_DECLARE_VARIANTS(blur_driver, sonde_blur_f32);
 *     ...
 *     SONDE_TRY_DRIVER(context, core_seconds, blur_driver, sonde_blur_f32, &job);
 */
#ifndef SONDE_CORE_DISPATCH_H
#define SONDE_CORE_DISPATCH_H

#include "core/context.h"

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__CUDACC__)
#define SONDE_DECLARE_VARIANTS(type, name) extern "C" SONDE_INTERNAL type name##_cuda
#elif defined(SONDE_X86_VARIANTS)
#define SONDE_DECLARE_VARIANTS(type, name) type name##_sse4, name##_avx2, name##_avx512
#define SONDE_CPU_DRIVER(context, name)                                                            \
  ((context)->isa == SONDE_ISA_AVX512 ? name##_avx512                                              \
   : (context)->isa == SONDE_ISA_AVX2 ? name##_avx2                                                \
                                      : name##_sse4)
#elif defined(__aarch64__)
#define SONDE_DECLARE_VARIANTS(type, name) type name##_neon
#define SONDE_CPU_DRIVER(context, name) ((void)(context), name##_neon)
#else
#define SONDE_DECLARE_VARIANTS(type, name) type name##_portable
#define SONDE_CPU_DRIVER(context, name) ((void)(context), name##_portable)
#endif

#define SONDE_DRIVER(context, on_gpu, type, name)                                                  \
  ((on_gpu) ? (type*)sonde_cuda_entry(context, #name "_cuda") : SONDE_CPU_DRIVER(context, name))

/* Decides between CPU and GPU for a job that would take about `core_seconds` on one core, and
 * records the back end's name. */
SONDE_INTERNAL sonde_status sonde_choose_backend(sonde_context* context, double core_seconds,
                                                 bool* on_gpu);

/* The condition of a loop round a job. True if Auto chose the GPU, which lacked the memory or a
 * library. Auto then takes the CPU until this is called again. Takes a NULL context. */
bool sonde_falls_back_to_cpu(sonde_context* context, bool on_gpu, sonde_status status);

/* Runs a driver on the back end that suits it, and on the CPU if that falls back. Returns from the
 * caller on failure. A driver that fails must leave its job fit for another try. */
#define SONDE_TRY_DRIVER(context, core_seconds, type, name, job)                                   \
  do {                                                                                             \
    bool driver_on_gpu = false;                                                                    \
    sonde_status driver_status;                                                                    \
    do {                                                                                           \
      driver_status = sonde_choose_backend(context, core_seconds, &driver_on_gpu);                 \
      if (driver_status == SONDE_OK)                                                               \
        driver_status = SONDE_DRIVER(context, driver_on_gpu, type, name)(context, job);            \
    } while (sonde_falls_back_to_cpu(context, driver_on_gpu, driver_status));                      \
    SONDE_TRY(driver_status);                                                                      \
  } while (0)

/* A function of the CUDA library, once sonde_choose_backend() has chosen the GPU. The library is
 * of the same build as this one, so every declared variant is there. */
typedef void sonde_entry(void);
sonde_entry* sonde_cuda_entry(const sonde_context* context, const char* name);

sonde_status sonde_choose_isa(sonde_context* context);
void sonde_release_cuda(sonde_context* context);

/* The warning that Auto has passed over a GPU, which only one caller in a process gets. Else an
 * empty text. */
const char* sonde_take_gpu_notice(sonde_context* context);

/* The CUDA library's own entries. */
typedef struct sonde_cuda_build {
  const char* version;
  int runtime_version;  /* 13000 for CUDA 13.0 */
  int least_capability; /* 75 for 7.5 */
} sonde_cuda_build;
typedef sonde_cuda_build sonde_cuda_describer(void);
/* Both are called with the GPU current. A failure's message continues "Backend is CUDA, but". */
typedef sonde_status sonde_session_opener(sonde_context* context, void** session);
typedef void sonde_session_closer(void* session);

#ifdef __cplusplus
}
#endif

#endif
