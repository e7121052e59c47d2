/* The test program itself takes the place of the CUDA library, and exports its entries. */
#include "support/full_gpu.h"

#include "mri/kspace/engine.h"

#include <dlfcn.h>

static int refusals;

static sonde_status refuse(sonde_context* context) {
  ++refusals;
  return sonde_fail(context, SONDE_ERROR_MEMORY, "The GPU's memory ran out.");
}

#define DRIVER(name)                                                                               \
  SONDE_API sonde_status name##_cuda(sonde_context* context, const void* job);                     \
  sonde_status name##_cuda(sonde_context* context, const void* job) {                              \
    (void)job;                                                                                     \
    return refuse(context);                                                                        \
  }

DRIVER(sonde_azimuth_f32)
DRIVER(sonde_bloch_f32)
DRIVER(sonde_bloch_f64)
DRIVER(sonde_continuum_f32)
DRIVER(sonde_delay_and_sum_f32)
DRIVER(sonde_dem_f64)
DRIVER(sonde_direct_sum_f32)
DRIVER(sonde_direct_sum_f64)
DRIVER(sonde_euv_f32)
DRIVER(sonde_match_f32)
DRIVER(sonde_sample_rays_f32)
DRIVER(sonde_solve_rays_f32)
DRIVER(sonde_stokes_inversion_f32)
DRIVER(sonde_stokes_synthesis_f32)
DRIVER(sonde_strain_f64)
DRIVER(sonde_sum_echoes_f32)
DRIVER(sonde_sum_gate_f32)
DRIVER(sonde_sum_pressure_f32)
DRIVER(sonde_sweep_f32)
DRIVER(sonde_sweep_f64)
DRIVER(sonde_track_tile_f32)

static sonde_status open_nufft(sonde_context* context, nufft* plan) {
  (void)plan;
  return refuse(context);
}

static void close_nufft(nufft* plan) { (void)plan; }
static void close_convolution(convolution* plan) { (void)plan; }
static void release(planar image) { (void)image; }

SONDE_API kspace_engine_source sonde_kspace_engine_f32_cuda;
const kspace_engine* sonde_kspace_engine_f32_cuda(void) {
  static const kspace_engine engine = {.release = release,
                                       .open_nufft = open_nufft,
                                       .close_nufft = close_nufft,
                                       .close_convolution = close_convolution};
  return &engine;
}

SONDE_API sonde_session_closer sonde_close_cuda_session;
void sonde_close_cuda_session(sonde_context* context) { (void)context; }

void test_use_full_gpu(sonde_context* context) {
  context->backend = SONDE_BACKEND_AUTO;
  context->least_seconds_for_gpu = 0.0;
  context->cuda_library = dlopen(NULL, RTLD_NOW);
  context->cuda_session = &refusals;
}

int test_full_gpu_refusals(void) { return refusals; }
