/* The choice between point spins and the phase graph, and what a stage does for the graph. */
#ifndef SONDE_FILTERS_SIGNAL_MODEL_H
#define SONDE_FILTERS_SIGNAL_MODEL_H

#include "filters/core/points.h"
#include "filters/mri/waveform.h"
#include "mri/graph/phase_graph.h"

typedef enum sonde_signal_model {
  MODEL_AUTO,
  MODEL_PHASE_GRAPH,
  MODEL_SPINS
} sonde_signal_model;

typedef struct sonde_model_settings {
  sonde_signal_model model;
  int spins_per_voxel[3];
  sonde_scalar_setting t2_star, diffusivity;
} sonde_model_settings;

/* For INCLUDE(). */
extern const sonde_option model_options[];

/* Collective. Fills the two quantities that only the graph has. */
void select_graph_quantities(sonde_job* job, const sonde_model_settings* settings,
                             sonde_quantity* t2_star, sonde_quantity* diffusivity);
void add_graph_quantities(sonde_fields t2_star, sonde_fields diffusivity, sonde_spins* spins);

/* Whether the user has asked for point spins, in one way or another. */
bool asks_for_point_spins(const sonde_model_settings* settings, const sonde_bloch_params* solver);
/* Collective. `graph_quantities` are the two above. */
bool uses_phase_graph(sonde_job* job, const sonde_model_settings* settings,
                      const sonde_bloch_params* solver, const sonde_quantity graph_quantities[2],
                      const sonde_waveform* rows);

/* Collective. Plans for the surveys of all ranks together. The graph lasts until the job is
 * rewound. */
const sonde_graph* plan_phase_graph(sonde_job* job, const sonde_quantity* quantities, int64_t count,
                                    sonde_survey* own, sonde_graph_request request);

/* What a reconstruction needs to give the image in the scale of the proton density. */
typedef struct sonde_model_used {
  bool is_graph;
  bool fills_voxels; /* across the slices */
  int flat_axis;     /* along which the tissue of a flat image has a depth, or -1 */
  double flat_step[3];
} sonde_model_used;
sonde_model_used graph_used(const sonde_graph* graph);
/* Collective. */
sonde_model_used point_spins_used(sonde_job* job, const sonde_model_settings* settings,
                                  const sonde_quantity* quantities, int64_t count,
                                  const sonde_labels* labels);
/* Notes it on the k-space table of `port`, after record_phantom(). */
void record_model(sonde_job* job, int port, const sonde_model_used* model, double metres_per_unit);

#endif
