/* A GPU that has no memory to spare, for testing that Auto goes back to the CPU. */
#ifndef SONDE_TEST_FULL_GPU_H
#define SONDE_TEST_FULL_GPU_H

#include "core/context.h"

/* From now on the process has the mock driver, and this context takes it for any job. */
void test_use_full_gpu(sonde_context* context);
int test_full_gpu_refusals(void);

/* The sessions that are open on a GPU. */
int test_gpu_sessions(int gpu);

#endif
