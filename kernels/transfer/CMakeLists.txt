sonde_add_method(transfer
  SOURCES atmosphere.c camera.c continuum.c continuum_composite.c course.c gas.c lattice.c
    opacity.c segments.c view.c
  LANES continuum_lanes.c pack_lanes.c
  CUDA continuum_cuda.cu)
