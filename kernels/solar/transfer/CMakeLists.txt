sonde_add_method(transfer
  SOURCES
    atmosphere.c camera.c course.c lattice.c ray_job.c segments.c tracer.c view.c
    continuum.c continuum_composite.c gas.c opacity.c ordering.c
    absorbers.c aia.c detector.c emission.c euv.c
  LANES continuum_lanes.c emission_lanes.c euv_lanes.c pack_lanes.c
  CUDA continuum_cuda.cu euv_cuda.cu)
