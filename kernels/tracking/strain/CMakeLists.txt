sonde_add_method(matching SOURCES matching.c match_schedule.c LANES match_lanes.c CUDA match_cuda.cu)
sonde_add_method(strain SOURCES strain.c LANES strain_lanes.c CUDA strain_cuda.cu PRECISIONS f64)
