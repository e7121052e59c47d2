sonde_add_method(matching
  SOURCES carrier.c crests.c matching.c match_design.c match_schedule.c speckle_survey.c
  LANES match_lanes.c CUDA match_cuda.cu)
sonde_add_method(strain SOURCES strain.c LANES strain_lanes.c CUDA strain_cuda.cu PRECISIONS f64)
sonde_add_method(outline SOURCES outline.c LANES outline_lanes.c CUDA outline_cuda.cu)
