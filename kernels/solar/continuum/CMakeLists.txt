# The continuum in LTE, along the rays of ../rays.
sonde_add_method(continuum
  SOURCES continuum.c continuum_composite.c gas.c opacity.c
  LANES continuum_lanes.c
  CUDA continuum_cuda.cu)
