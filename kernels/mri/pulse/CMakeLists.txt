sonde_add_method(pulse
  SOURCES design.c design_rows.c design_spins.c shapes.c slice_target.c slr.c trust_region.c
  LANES sweep_lanes.c
  CUDA sweep_cuda.cu
  PRECISIONS f32 f64)
