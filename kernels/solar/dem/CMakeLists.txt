# The equations of a bright pixel are too ill-conditioned for single precision.
sonde_add_method(dem SOURCES basis.c dem.c LANES dem_lanes.c CUDA dem_cuda.cu PRECISIONS f64)
