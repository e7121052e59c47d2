sonde_add_method(flow
  SOURCES flow.c echoes.c legs.c pathways.c trains.c
  LANES flow_lanes.c
  CUDA flow_cuda.cu)
