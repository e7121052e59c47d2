# This joins the insides of two methods: the rays of transfer/ and the lines of stokes/.
sonde_add_method(polarised
  SOURCES exchange.c image.c imager.c iron.c
  LANES sampling_lanes.c solver_lanes.c
  CUDA sampling_cuda.cu solver_cuda.cu)
