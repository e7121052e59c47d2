#define _GNU_SOURCE /* dladdr */
#include "core/dispatch.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
  const char* name;
  const char* level;
} isa_names[] = {[SONDE_ISA_PORTABLE] = {"portable", "portable"},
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
  void* symbol = dlsym(context->cuda_library, name);
  sonde_entry* entry;
  memcpy(&entry, &symbol, sizeof entry);
  return entry;
}

/* The CUDA library lies beside this one, wherever that was installed. It is never unloaded: the
 * CUDA runtime cannot be, and plans may outlive their context. */
static void* load_cuda_library(void) {
  Dl_info self;
  const char* slash = dladdr(isa_names, &self) ? strrchr(self.dli_fname, '/') : NULL;
  char path[4096];
  snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash - self.dli_fname + 1) : 0,
           slash ? self.dli_fname : "", SONDE_CUDA_LIBRARY_NAME);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

/* On failure the reason is kept, so that each call does not search for a GPU again. One that was
 * only short of memory is tried again. */
static bool open_cuda(sonde_context* context) {
  if (context->cuda_session || (context->cuda_failure[0] && !context->cuda_was_busy))
    return context->cuda_session != NULL;
  if (!context->cuda_library)
    context->cuda_library = load_cuda_library();
  if (!context->cuda_library) {
    snprintf(context->cuda_failure, sizeof context->cuda_failure,
             "Sonde's CUDA library did not load (%s); it is built when nvcc is on the PATH",
             dlerror());
    return false;
  }
  sonde_session_opener* open_session =
      (sonde_session_opener*)sonde_cuda_entry(context, "sonde_open_cuda_session");
  const sonde_status status = open_session(context, SONDE_VERSION_STRING);
  context->cuda_was_busy = status == SONDE_ERROR_MEMORY;
  if (status != SONDE_OK) {
    memcpy(context->cuda_failure, context->error, sizeof context->cuda_failure);
    context->error[0] = '\0';
  }
  return context->cuda_session != NULL;
}

void sonde_release_cuda(sonde_context* context) {
  if (context->cuda_session)
    ((sonde_session_closer*)sonde_cuda_entry(context, "sonde_close_cuda_session"))(context);
  if (context->cuda_library)
    dlclose(context->cuda_library);
  context->cuda_session = context->cuda_library = NULL;
  context->cuda_failure[0] = '\0';
}

sonde_status sonde_choose_backend(sonde_context* context, double core_seconds, bool* on_gpu) {
  const bool wanted =
      context->backend == SONDE_BACKEND_CUDA ||
      (context->backend == SONDE_BACKEND_AUTO && !context->gpu_failed &&
       core_seconds > context->least_seconds_for_gpu * sonde_context_threads(context));
  *on_gpu = wanted && open_cuda(context);
  if (!*on_gpu && context->backend == SONDE_BACKEND_CUDA)
    return sonde_fail(context, SONDE_ERROR_BACKEND,
                      "Backend is CUDA, but %s. Set Backend to Auto or CPU.",
                      context->cuda_failure);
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
  context->error[0] = '\0';
  return sonde_choose_backend(context, 0.0, &on_gpu) == SONDE_OK;
}
