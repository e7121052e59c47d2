# In double precision, so that a small difference between large values survives.
sonde_add_method(imagery SOURCES imagery.c levels.c LANES imagery_lanes.c CUDA imagery_cuda.cu
  PRECISIONS f64)
