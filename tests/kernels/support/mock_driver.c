#include "support/mock_driver.h"

#include <stdio.h>

static mock_driver driver = {.version = 13000, .count = 1, .gpus = {{90}, {90}, {90}, {90}}};
static _Thread_local mock_gpu* stack[8];
static _Thread_local int depth;

mock_driver* mock_driver_state(void) { return &driver; }

int mock_current_gpu(void) { return depth > 0 ? (int)(stack[depth - 1] - driver.gpus) : -1; }

void mock_set_gpu(int gpu) {
  depth += depth == 0;
  stack[depth - 1] = &driver.gpus[gpu];
  driver.gpus[gpu].has_context = true;
}

void mock_reset_gpu(int gpu) {
  driver.gpus[gpu].has_context = false;
  ++driver.gpus[gpu].identity;
}

/* The names and the numbers are those of cuda.h. */
#define ENTRY(name, ...)                                                                           \
  SONDE_API int name(__VA_ARGS__);                                                                 \
  int name(__VA_ARGS__)

static int answer(int error) {
  ++driver.calls;
  return error;
}

ENTRY(cuInit, unsigned flags) { return answer(flags ? 1 : driver.start_error); }

ENTRY(cuGetErrorString, int error, const char** text) {
  *text = error == 803 ? "the kernel module is of another version" : "some error";
  return answer(0);
}

ENTRY(cuDriverGetVersion, int* version) {
  *version = driver.version;
  return answer(0);
}

ENTRY(cuDeviceGetCount, int* count) {
  *count = driver.count;
  return answer(0);
}

ENTRY(cuDeviceGetName, char* name, int bytes, int gpu) {
  snprintf(name, (size_t)bytes, "Mock %d", gpu);
  return answer(0);
}

ENTRY(cuDeviceGetAttribute, int* value, int attribute, int gpu) {
  *value = attribute == 75 ? driver.gpus[gpu].capability / 10 : driver.gpus[gpu].capability % 10;
  return answer(0);
}

ENTRY(cuDevicePrimaryCtxRetain, mock_gpu** context, int gpu) {
  *context = &driver.gpus[gpu];
  (*context)->has_context = true;
  return answer(0);
}

ENTRY(cuCtxGetDevice, int* gpu) {
  if (depth > 0)
    *gpu = mock_current_gpu();
  return answer(depth > 0 ? 0 : 201);
}

ENTRY(cuCtxPushCurrent_v2, mock_gpu* context) {
  stack[depth++] = context;
  return answer(0);
}

ENTRY(cuCtxPopCurrent_v2, mock_gpu** context) {
  *context = stack[--depth];
  return answer(0);
}

ENTRY(cuCtxGetId, const mock_gpu* context, unsigned long long* identity) {
  *identity = context->identity;
  return answer(context->has_context ? 0 : 709);
}
