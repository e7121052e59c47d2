sonde_add_method(acoustics
  SOURCES beam.c blood.c echo.c element_shape.c element_table.c gate.c pressure.c probe.c
    pulse_table.c sample_volume.c scan.c sender.c speckle.c spectrum.c tiers.c tracks.c transducer.c
  LANES echo_lanes.c gate_lanes.c pressure_lanes.c strips_lanes.c waves_lanes.c
  CUDA echo_cuda.cu sums_cuda.cu waves_cuda.cu)

sonde_add_method(ultrasound_imaging
  SOURCES b_mode.c baseband.c beamformer.c beamformer_geometry.c carrier.c clutter.c
    color_doppler.c insonified_bounds.c
  LANES beamformer_lanes.c carrier_lanes.c color_lanes.c ensemble_lanes.c
  CUDA beamformer_cuda.cu color_cuda.cu)
