#include "core/dispatch.h"

#include "core/gpu_holdings.h"
#include "core/system.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
  const char* name;
  const char* level;
} isa_names[] = {[SONDE_ISA_PORTABLE] = {"portable", "portable"},
                 [SONDE_ISA_NEON] = {"neon", "neon"},
                 [SONDE_ISA_SSE4] = {"sse4", "x86-64-v2"},
                 [SONDE_ISA_AVX2] = {"avx2", "x86-64-v3"},
                 [SONDE_ISA_AVX512] = {"avx512", "x86-64-v4"}};

static sonde_isa best_isa(void) {
#ifdef SONDE_X86_VARIANTS
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
    return SONDE_ISA_NONE;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return SONDE_ISA_SSE4;
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512cd") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl"))
    return SONDE_ISA_AVX2;
  return SONDE_ISA_AVX512;
#elif defined(__aarch64__)
  return SONDE_ISA_NEON;
#else
  return SONDE_ISA_PORTABLE;
#endif
}

/* Takes "avx2", "x86-64-v3" or "v3". */
static sonde_isa parse_isa(const char* text) {
  for (int isa = SONDE_ISA_SSE4; isa <= SONDE_ISA_AVX512; ++isa) {
    const char* level = isa_names[isa].level;
    if (!strcasecmp(text, isa_names[isa].name) || !strcasecmp(text, level) ||
        !strcasecmp(text, level + strlen("x86-64-")))
      return (sonde_isa)isa;
  }
  return SONDE_ISA_NONE;
}

sonde_status sonde_choose_isa(sonde_context* context) {
  context->isa = best_isa();
  if (context->isa == SONDE_ISA_NONE)
    return sonde_fail(context, SONDE_ERROR_BACKEND,
                      "This processor lacks SSE4.2. Build Sonde with -DSONDE_PORTABLE=ON.");
  const char* text = getenv("SONDE_ISA");
  if (!text || !*text)
    return SONDE_OK;
  const sonde_isa cap = parse_isa(text);
  if (cap == SONDE_ISA_NONE)
    return sonde_fail(context, SONDE_ERROR_ARGUMENT,
                      "SONDE_ISA is '%s'. Set it to sse4, avx2 or avx512, or unset it.", text);
  if (cap < context->isa)
    context->isa = cap;
  return SONDE_OK;
}

sonde_entry* sonde_cuda_entry(const sonde_context* context, const char* name) {
  void* symbol = sonde_library_symbol(context->cuda_library, name);
  sonde_entry* entry;
  memcpy(&entry, &symbol, sizeof entry);
  return entry;
}

/* The CUDA library lies beside this one, wherever that was installed. It is never unloaded: the
 * CUDA runtime cannot be, and plans may outlive their context. */
static sonde_gpu_finding load_cuda_library(sonde_context* context, sonde_cuda_build* build) {
  char path[SONDE_PATH_BYTES] = "";
  const char* fault = "";
  if (!context->cuda_library) {
    sonde_path_beside_library(SONDE_CUDA_LIBRARY_NAME, path);
    context->cuda_library = sonde_open_library(path, &fault);
  }
  fault = context->cuda_library ? "it is of another version" : fault;
  sonde_entry* describe =
      context->cuda_library ? sonde_cuda_entry(context, "sonde_describe_cuda_build") : NULL;
  if (describe)
    *build = ((sonde_cuda_describer*)describe)();
  if (describe && !strcmp(build->version, SONDE_BUILD_STAMP))
    return SONDE_GPU_READY;
  char failure[SONDE_MESSAGE_BYTES];
  snprintf(
      failure, sizeof failure,
      "Sonde's CUDA library did not load (%s); pip has it in sonde-instruments-cuda, and CMake "
      "builds it when nvcc is on the PATH",
      fault);
  /* A build without CUDA was its maker's choice. A broken one matters only beside a GPU. */
  const bool is_built = context->cuda_library || sonde_file_exists(path);
  int gpu = 0;
  const bool matters =
      is_built && sonde_driver_choose(context, &(sonde_cuda_build){0}, &gpu) != SONDE_GPU_ABSENT;
  memcpy(context->cuda_failure, failure, sizeof failure);
  context->cuda_stays_away = true;
  return matters ? SONDE_GPU_UNUSABLE : SONDE_GPU_ABSENT;
}

static sonde_gpu_finding open_session(sonde_context* context, uint64_t era) {
  sonde_gpu_release(context->cuda_session, context->session_era);
  context->cuda_session = NULL;
  void* session = NULL;
  sonde_gpu_make_current(context, true);
  sonde_status status =
      ((sonde_session_opener*)sonde_cuda_entry(context, "sonde_open_cuda_session"))(context,
                                                                                    &session);
  if (status == SONDE_OK &&
      !sonde_gpu_hold(context, session,
                      (sonde_session_closer*)sonde_cuda_entry(context, "sonde_close_cuda_session")))
    status = sonde_fail(context, SONDE_ERROR_MEMORY, "memory ran out");
  sonde_gpu_make_current(context, false);
  if (status == SONDE_OK) {
    context->cuda_session = session;
    context->session_era = era;
    return SONDE_GPU_READY;
  }
  memcpy(context->cuda_failure, context->error, sizeof context->cuda_failure);
  context->error[0] = '\0';
  context->cuda_stays_away = status != SONDE_ERROR_MEMORY;
  return context->cuda_stays_away ? SONDE_GPU_UNUSABLE : SONDE_GPU_FULL;
}

/* The GPU is chosen anew each time, since the host may have turned to another. */
static sonde_gpu_finding open_cuda(sonde_context* context) {
  if (context->cuda_stays_away)
    return context->gpu_is_unusable ? SONDE_GPU_UNUSABLE : SONDE_GPU_ABSENT;
  sonde_cuda_build build = {0};
  int gpu = 0;
  uint64_t era = 0;
  sonde_gpu_finding finding = load_cuda_library(context, &build);
  if (finding == SONDE_GPU_READY)
    finding = sonde_driver_choose(context, &build, &gpu);
  if (finding == SONDE_GPU_READY)
    finding = sonde_gpu_begin_use(context, gpu, &era);
  if (finding == SONDE_GPU_READY && !(context->cuda_session && context->session_era == era))
    finding = open_session(context, era);
  context->gpu_is_unusable = finding == SONDE_GPU_UNUSABLE;
  return finding;
}

void sonde_release_cuda(sonde_context* context) {
  sonde_gpu_release(context->cuda_session, context->session_era);
  sonde_gpu_end_use(context);
  context->cuda_session = context->cuda_library = NULL;
}

static void note_unused_gpu(sonde_context* context, const char* reason, const char* remedy) {
  snprintf(context->gpu_notice, sizeof context->gpu_notice,
           "Sonde computes on the CPU, although there is a GPU: %.600s%s", reason, remedy);
}

const char* sonde_take_gpu_notice(sonde_context* context) {
  static atomic_flag was_told = ATOMIC_FLAG_INIT;
  return context->gpu_notice[0] && !atomic_flag_test_and_set(&was_told) ? context->gpu_notice : "";
}

sonde_status sonde_choose_backend(sonde_context* context, double core_seconds, bool* on_gpu) {
  const bool wanted =
      context->backend == SONDE_BACKEND_CUDA ||
      (context->backend == SONDE_BACKEND_AUTO && !context->gpu_failed &&
       core_seconds > context->least_seconds_for_gpu * sonde_context_threads(context));
  const sonde_gpu_finding finding = wanted ? open_cuda(context) : SONDE_GPU_ABSENT;
  *on_gpu = finding == SONDE_GPU_READY;
  context->gpu_era = *on_gpu ? context->session_era : 0;
  if (!*on_gpu && context->backend == SONDE_BACKEND_CUDA)
    return sonde_fail(context, SONDE_ERROR_BACKEND,
                      "Backend is CUDA, but %s. Set Backend to Auto or CPU.",
                      context->cuda_failure);
  if (finding == SONDE_GPU_UNUSABLE)
    note_unused_gpu(context, context->cuda_failure, ". Set Backend to CPU to silence this.");
  if (*on_gpu)
    memcpy(context->backend_name, context->cuda_name, sizeof context->backend_name);
  else
    snprintf(context->backend_name, sizeof context->backend_name, "cpu-%s",
             isa_names[context->isa].name);
  return SONDE_OK;
}

bool sonde_falls_back_to_cpu(sonde_context* context, bool on_gpu, sonde_status status) {
  if (!context)
    return false;
  context->gpu_failed = on_gpu && context->backend == SONDE_BACKEND_AUTO &&
                        (status == SONDE_ERROR_MEMORY || status == SONDE_ERROR_BACKEND);
  if (!context->gpu_failed)
    return false;
  if (status == SONDE_ERROR_BACKEND)
    note_unused_gpu(context, context->error, "");
  context->error[0] = '\0';
  return sonde_choose_backend(context, 0.0, &on_gpu) == SONDE_OK;
}
