sonde_add_method(transfer
  SOURCES atmosphere.c camera.c continuum.c continuum_composite.c course.c gas.c lattice.c
    opacity.c ray_job.c segments.c tracer.c view.c
  LANES continuum_lanes.c pack_lanes.c
  CUDA continuum_cuda.cu)
