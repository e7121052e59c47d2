/* sonde_phase_graph_simulate() in parts, for spins that come in several pieces or on several ranks:
 * survey each piece, join the surveys, plan once, and run on each piece. */
#ifndef SONDE_GRAPH_PHASE_GRAPH_H
#define SONDE_GRAPH_PHASE_GRAPH_H

#include "mri/graph/tissues.h"

typedef struct sonde_graph sonde_graph;

/* The waveforms must outlast the graph. */
typedef struct sonde_graph_request {
  const sonde_bloch_params* params;
  const sonde_waveform* waveform;
  const sonde_labels* labels; /* the waveform's */
  const sonde_survey* survey;
  bool wants_signal;
  /* The rows after which the magnetisation is wanted: the waveform, the start of it, or NULL. */
  const sonde_waveform* until;
} sonde_graph_request;

/* Destroy `*graph` even after a failure. */
sonde_status sonde_graph_create(sonde_context* context, const sonde_graph_request* request,
                                sonde_graph** graph);
/* The spins must have been surveyed, and the result must ask for what the request did. */
sonde_status sonde_graph_run(sonde_context* context, const sonde_graph* graph,
                             const sonde_spins* spins, const sonde_bloch_result* result);
/* A flat lattice stands for tissue that goes on through the slice. Gives that axis, or else -1, and
 * the step along it for which a voxel counts as 1 in the signal. */
int sonde_graph_flat_axis(const sonde_graph* graph, double step[3]);
/* Takes NULL. */
void sonde_graph_destroy(sonde_graph* graph);

#endif
