sonde_add_method(graph
  SOURCES band.c echoes.c growing.c phase_graph.c pathways.c planner.c
    probes.c pruning.c rehearsal.c sites.c timeline.c tissues.c
  LANES graph_lanes.c probe_lanes.c
  CUDA graph_cuda.cu
  PRECISIONS f32 f64)
