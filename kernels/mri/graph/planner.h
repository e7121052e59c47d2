/* Finds the programs that give the signal, or the final magnetisation, to the tolerance.
 *
 * A zone is a few layers of one group of tissues, and has a program of its own: far from a slice,
 * few states matter or none. The threshold of the states falls, and the layers grow finer, until
 * the probes' echoes no longer change. */
#ifndef SONDE_GRAPH_PLANNER_H
#define SONDE_GRAPH_PLANNER_H

#include "mri/graph/band.h"

typedef struct graph_zone {
  int64_t first_layer;
  int layers;
  graph_program program; /* without echoes, the zone is silent */
} graph_zone;

typedef struct group_plan {
  graph_band band;
  /* Along these axes, states are merged only if their windings are equal, and no pulse selects. So
   * voxels of one tissue can share their sites. */
  bool is_shared[3];
  int diffusivities;
  graph_zone* zones;
  int64_t zone_count;
} group_plan;

typedef struct graph_plan {
  const graph_timeline* timeline;
  group_plan groups[TISSUE_GROUPS];
} graph_plan;

/* Release the plan even after a failure. */
sonde_status sonde_plan_graph(sonde_context* context, const sonde_bloch_params* params,
                              const graph_timeline* timeline, const sonde_survey* survey,
                              const graph_band* band, bool for_signal, graph_plan* plan);
void sonde_release_plan(graph_plan* plan);

#endif
