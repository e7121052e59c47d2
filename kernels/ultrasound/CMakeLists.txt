sonde_add_method(acoustics
  SOURCES b_mode.c beam.c beamformer.c echo.c gate.c insonified_bounds.c pressure.c probe.c
    element_shape.c element_table.c tiers.c
    pulse_table.c sample_volume.c scan.c sender.c speckle.c spectrum.c tracks.c transducer.c
  LANES beamformer_lanes.c echo_lanes.c gate_lanes.c pressure_lanes.c waves_lanes.c
    strips_lanes.c
  CUDA beamformer_cuda.cu echo_cuda.cu sums_cuda.cu waves_cuda.cu)
