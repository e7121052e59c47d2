/* A library that takes the place of NVIDIA's driver, with GPUs that only keep count. */
#ifndef SONDE_TEST_MOCK_DRIVER_H
#define SONDE_TEST_MOCK_DRIVER_H

#include <sonde/core.h>

enum {
  MOCK_GPUS = 4
};

typedef struct mock_gpu {
  int capability; /* 90 for 9.0 */
  bool has_context;
  unsigned long long identity; /* of that context */
} mock_gpu;

typedef struct mock_driver {
  int start_error, version, count;
  mock_gpu gpus[MOCK_GPUS];
  _Atomic int calls;
} mock_driver;

SONDE_API mock_driver* mock_driver_state(void);
/* The calling thread's, or -1. */
SONDE_API int mock_current_gpu(void);
/* As cudaSetDevice() and cudaDeviceReset(). */
SONDE_API void mock_set_gpu(int gpu);
SONDE_API void mock_reset_gpu(int gpu);

#endif
