sonde_add_method(tracking SOURCES tracking.c flow_mean.c guide.c pyramid.c repeats.c schedule.c tiles.c
  LANES tracking_lanes.c CUDA tracking_cuda.cu)
