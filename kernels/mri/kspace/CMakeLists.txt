sonde_add_method(direct_sum LANES direct_lanes.c CUDA direct_cuda.cu PRECISIONS f32 f64)
sonde_add_method(kspace
  SOURCES columns.c convolution_cpu.c fit_grid.c mriq.c nufft.c plan.c reconstruction.c samples.c
          sensitivities.c
  LANES engine_lanes.c nufft_lanes.c
  CUDA engine_cuda.cu nufft_cuda.cu)
