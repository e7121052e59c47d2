/* NVIDIA's driver: which GPU to take, and making it current. Unlike the CUDA runtime, the driver
 * can be asked without making a context on any device. */
#ifndef SONDE_CORE_GPU_DRIVER_H
#define SONDE_CORE_GPU_DRIVER_H

#include "core/dispatch.h"

enum {
  SONDE_MOST_GPUS = 64
};

typedef enum sonde_gpu_finding {
  SONDE_GPU_READY,
  SONDE_GPU_ABSENT,
  SONDE_GPU_UNUSABLE,
  SONDE_GPU_FULL
} sonde_gpu_finding;

/* Unless a GPU is ready, these two give the reason in the context's cuda_failure. */

/* The one set on the context; else that of the thread's current CUDA context; else the usable ones
 * in turn. Sets the context's cuda_name. */
sonde_gpu_finding sonde_driver_choose(sonde_context* context, const sonde_cuda_build* build,
                                      int* gpu);

/* A GPU's primary context, which the host's CUDA runtime uses too. */
typedef struct sonde_primary {
  void* handle;
  unsigned long long identity;
} sonde_primary;
sonde_gpu_finding sonde_driver_retain(sonde_context* context, int gpu, sonde_primary* primary);
/* False once the host has reset the GPU, which frees all that was on it. */
bool sonde_driver_still_has(const sonde_primary* primary);

void sonde_driver_push(const sonde_primary* primary);
void sonde_driver_pop(void);
/* Lets this thread free memory while another records a CUDA graph. */
void sonde_driver_work_beside_captures(void);

#endif
