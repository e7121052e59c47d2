sonde_add_method(tracking SOURCES tracking.c schedule.c LANES tracking_lanes.c CUDA tracking_cuda.cu)
