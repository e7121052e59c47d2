#include "core/gpu_driver.h"

#include "core/system.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* From cuda.h, which building this library does not need. */
enum {
  CUDA_ERROR_OUT_OF_MEMORY = 2,
  CUDA_ERROR_NOT_INITIALIZED = 3,
  CUDA_ERROR_STUB_LIBRARY = 34,
  CUDA_ERROR_NO_DEVICE = 100,
  COMPUTE_CAPABILITY_MAJOR = 75,
  COMPUTE_CAPABILITY_MINOR = 76,
  STREAM_CAPTURE_MODE_RELAXED = 2
};

static struct {
  int (*cuInit)(unsigned flags);
  int (*cuGetErrorString)(int error, const char** text);
  int (*cuDriverGetVersion)(int* version);
  int (*cuDeviceGetCount)(int* count);
  int (*cuDeviceGetName)(char* name, int bytes, int device);
  int (*cuDeviceGetAttribute)(int* value, int attribute, int device);
  int (*cuDevicePrimaryCtxRetain)(void** context, int device);
  int (*cuCtxGetDevice)(int* device);
  int (*cuCtxPushCurrent_v2)(void* context);
  int (*cuCtxPopCurrent_v2)(void** context);
  int (*cuCtxGetId)(void* context, unsigned long long* identity); /* since CUDA 12 */
  int (*cuThreadExchangeStreamCaptureMode)(int* mode);
  int state; /* what cuInit() gave */
  int version, count;
} driver = {.state = CUDA_ERROR_NO_DEVICE};

/* The driver does not survive a fork, and may hang if it is called after one. */
static void forget_driver(void) {
  if (driver.state == 0)
    driver.state = CUDA_ERROR_NOT_INITIALIZED;
}

static bool find(void* library, const char* name, void* function) {
  void* symbol = sonde_library_symbol(library, name);
  memcpy(function, (const void*)&symbol, sizeof symbol);
  return symbol != NULL;
}
#define FIND(name) find(library, #name, (void*)&driver.name)

static void load_driver(void) {
  const char* fault;
  void* library = sonde_open_library("libcuda.so.1", &fault);
  if (!library || !(FIND(cuInit) && FIND(cuGetErrorString) && FIND(cuDriverGetVersion) &&
                    FIND(cuDeviceGetCount) && FIND(cuDeviceGetName) && FIND(cuDeviceGetAttribute) &&
                    FIND(cuDevicePrimaryCtxRetain) && FIND(cuCtxGetDevice) &&
                    FIND(cuCtxPushCurrent_v2) && FIND(cuCtxPopCurrent_v2)))
    return;
  FIND(cuCtxGetId);
  FIND(cuThreadExchangeStreamCaptureMode);
  sonde_at_fork(NULL, NULL, forget_driver);
  driver.state = driver.cuInit(0);
  if (driver.state == 0) {
    driver.cuDriverGetVersion(&driver.version);
    driver.cuDeviceGetCount(&driver.count);
    driver.count = (int)sonde_min(driver.count, SONDE_MOST_GPUS);
  }
}

__attribute__((format(printf, 3, 4))) static sonde_gpu_finding
explain(sonde_context* context, sonde_gpu_finding finding, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context->cuda_failure, sizeof context->cuda_failure, format, arguments);
  va_end(arguments);
  return finding;
}

static const char* text_of_error(int error) {
  const char* text = NULL;
  driver.cuGetErrorString(error, &text);
  return text ? text : "an unknown error";
}

static sonde_gpu_finding check_driver(sonde_context* context, const sonde_cuda_build* build) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_driver);
  if (driver.state == CUDA_ERROR_NO_DEVICE || driver.state == CUDA_ERROR_STUB_LIBRARY ||
      (driver.state == 0 && driver.count < 1))
    return explain(context, SONDE_GPU_ABSENT, "no usable GPU was found");
  if (driver.state == CUDA_ERROR_NOT_INITIALIZED)
    return explain(context, SONDE_GPU_UNUSABLE,
                   "CUDA does not start, as in a process forked from one that had used it (let "
                   "Python's multiprocessing 'spawn' its workers)");
  if (driver.state != 0)
    return explain(context, SONDE_GPU_UNUSABLE, "NVIDIA's driver does not start (%s)",
                   text_of_error(driver.state));
  /* A driver runs every minor version of its own major one. */
  if (driver.version / 1000 < build->runtime_version / 1000)
    return explain(context, SONDE_GPU_UNUSABLE,
                   "NVIDIA's driver is for CUDA %d.%d, and Sonde was built with CUDA %d (update "
                   "the driver, or build Sonde with that older toolkit)",
                   driver.version / 1000, driver.version % 1000 / 10,
                   build->runtime_version / 1000);
  return SONDE_GPU_READY;
}

/* 75 for 7.5. */
static int capability_of(int gpu) {
  int major = 0, minor = 0;
  driver.cuDeviceGetAttribute(&major, COMPUTE_CAPABILITY_MAJOR, gpu);
  driver.cuDeviceGetAttribute(&minor, COMPUTE_CAPABILITY_MINOR, gpu);
  return 10 * major + minor;
}

static int gpu_in_turn(int turn, const sonde_cuda_build* build) {
  int usable[SONDE_MOST_GPUS], count = 0;
  for (int gpu = 0; gpu < driver.count; ++gpu)
    if (capability_of(gpu) >= build->least_capability)
      usable[count++] = gpu;
  return count > 0 ? usable[turn % count] : 0;
}

sonde_gpu_finding sonde_driver_choose(sonde_context* context, const sonde_cuda_build* build,
                                      int* gpu) {
  const sonde_gpu_finding finding = check_driver(context, build);
  if (finding != SONDE_GPU_READY)
    return finding;
  if (context->has_device)
    *gpu = (context->device % driver.count + driver.count) % driver.count;
  else if (driver.cuCtxGetDevice(gpu) != 0 || *gpu >= driver.count)
    *gpu = gpu_in_turn(context->rank_on_node, build);
  char name[256] = "GPU";
  driver.cuDeviceGetName(name, sizeof name, *gpu);
  snprintf(context->cuda_name, sizeof context->cuda_name, "cuda %s", name);
  const int has = capability_of(*gpu), needs = build->least_capability;
  if (has < needs)
    return explain(context, SONDE_GPU_UNUSABLE,
                   "the %s is too old: its compute capability is %d.%d, and Sonde was built for "
                   "%d.%d and later (see CMAKE_CUDA_ARCHITECTURES)",
                   name, has / 10, has % 10, needs / 10, needs % 10);
  return SONDE_GPU_READY;
}

sonde_gpu_finding sonde_driver_retain(sonde_context* context, int gpu, sonde_primary* primary) {
  const int error = driver.cuDevicePrimaryCtxRetain(&primary->handle, gpu);
  if (error != 0) {
    primary->handle = NULL;
    return explain(context, error == CUDA_ERROR_OUT_OF_MEMORY ? SONDE_GPU_FULL : SONDE_GPU_UNUSABLE,
                   "GPU %d is busy or out of memory (%s)", gpu, text_of_error(error));
  }
  if (driver.cuCtxGetId)
    driver.cuCtxGetId(primary->handle, &primary->identity);
  return SONDE_GPU_READY;
}

bool sonde_driver_still_has(const sonde_primary* primary) {
  unsigned long long identity = 0;
  return !driver.cuCtxGetId ||
         (driver.cuCtxGetId(primary->handle, &identity) == 0 && identity == primary->identity);
}

void sonde_driver_push(const sonde_primary* primary) {
  driver.cuCtxPushCurrent_v2(primary->handle);
}

void sonde_driver_pop(void) {
  void* popped = NULL;
  driver.cuCtxPopCurrent_v2(&popped);
}

void sonde_driver_work_beside_captures(void) {
  int mode = STREAM_CAPTURE_MODE_RELAXED;
  if (driver.cuThreadExchangeStreamCaptureMode)
    driver.cuThreadExchangeStreamCaptureMode(&mode);
}
