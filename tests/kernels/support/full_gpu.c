/* The test program itself takes the place of the CUDA library, and exports its entries. */
#include "support/full_gpu.h"

#include "mri/kspace/engine.h"
#include "support/mock_driver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static int refusals;

static sonde_status refuse(sonde_context* context) {
  ++refusals;
  SONDE_TRY(sonde_poll(context));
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
DRIVER(sonde_color_sums_f32)
DRIVER(sonde_continuum_f32)
DRIVER(sonde_dave4vm_f32)
DRIVER(sonde_delay_and_sum_f32)
DRIVER(sonde_dem_f64)
DRIVER(sonde_direct_sum_f32)
DRIVER(sonde_direct_sum_f64)
DRIVER(sonde_euv_f32)
DRIVER(sonde_euv_leaves_f32)
DRIVER(sonde_flow_f32)
DRIVER(sonde_graph_f32)
DRIVER(sonde_graph_f64)
DRIVER(sonde_leaf_room_f32)
DRIVER(sonde_line_f32)
DRIVER(sonde_match_f32)
DRIVER(sonde_outline_f32)
DRIVER(sonde_poisson_f32)
DRIVER(sonde_sample_rays_f32)
DRIVER(sonde_solve_rays_f32)
DRIVER(sonde_column_fit_f32)
DRIVER(sonde_column_synthesis_f32)
DRIVER(sonde_stokes_inversion_f32)
DRIVER(sonde_stokes_synthesis_f32)
DRIVER(sonde_strain_f64)
DRIVER(sonde_sum_echoes_f32)
DRIVER(sonde_sum_ensemble_f32)
DRIVER(sonde_sum_gate_f32)
DRIVER(sonde_sum_pressure_f32)
DRIVER(sonde_sweep_f32)
DRIVER(sonde_sweep_f64)
DRIVER(sonde_thomson_f32)
DRIVER(sonde_relaxation_f32)
DRIVER(sonde_track_tile_f32)
DRIVER(sonde_warp_f32)

static sonde_status open_nufft(sonde_context* context, nufft* plan) {
  (void)plan;
  return refuse(context);
}

static sonde_status open_lattice(sonde_context* context, lattice* plan, const float* mask) {
  (void)plan, (void)mask;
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
                                       .close_convolution = close_convolution,
                                       .open_lattice = open_lattice};
  return &engine;
}

SONDE_API sonde_cuda_describer sonde_describe_cuda_build;
sonde_cuda_build sonde_describe_cuda_build(void) {
  return (sonde_cuda_build){SONDE_BUILD_STAMP, 13000, 75};
}

static _Atomic int sessions[MOCK_GPUS];
static int (*current_gpu)(void);

int test_gpu_sessions(int gpu) { return sessions[gpu]; }

SONDE_API sonde_session_opener sonde_open_cuda_session;
sonde_status sonde_open_cuda_session(sonde_context* context, void** session) {
  if (current_gpu() != context->gpu)
    abort();
  ++sessions[context->gpu];
  *session = calloc(1, sizeof(int));
  **(int**)session = context->gpu;
  return SONDE_OK;
}

SONDE_API sonde_session_closer sonde_close_cuda_session;
void sonde_close_cuda_session(void* session) {
  if (current_gpu() != *(int*)session)
    abort();
  --sessions[*(int*)session];
  free(session);
}

/* Once it is loaded, the mock is found under the driver's name. */
void test_use_full_gpu(sonde_context* context) {
  void* symbol = dlsym(dlopen(SONDE_MOCK_DRIVER, RTLD_NOW), "mock_current_gpu");
  memcpy((void*)&current_gpu, (const void*)&symbol, sizeof symbol);
  context->backend = SONDE_BACKEND_AUTO;
  context->least_seconds_for_gpu = 0.0;
  context->cuda_library = dlopen(NULL, RTLD_NOW);
}

int test_full_gpu_refusals(void) { return refusals; }
