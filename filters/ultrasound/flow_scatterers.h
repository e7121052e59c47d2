/* The scatterers of an ensemble: those that a flow carries, and the tissue around it. */
#ifndef SONDE_FILTERS_FLOW_SCATTERERS_H
#define SONDE_FILTERS_FLOW_SCATTERERS_H

#include "filters/ultrasound/scatterers.h"

/* A box along the probe's axes, in mm. It may be flat. */
typedef struct sonde_slab {
  sonde_vector low, high;
} sonde_slab;

/* The flow of an image or a mesh, the same on every rank. */
typedef struct sonde_carried_flow {
  const sonde_scene* scene;
  sonde_slab slab; /* the part of the input that the probe can hear */
  sonde_carrier* carrier;
  double fastest;      /* m/s */
  double fastest_seen; /* the same along the beams, or half of that if it is more */
} sonde_carried_flow;

/* The most that a probe's beams can see of a velocity at a place: see `fastest_seen`. */
double speed_seen(const sonde_scene* scene, sonde_vector position, const double velocity[3]);

/* Collective. `velocity_scale` is the m/s in a unit of the scene's motion. With `leaves_room`, an
 * image that marks no lumen has none where it is at rest. */
sonde_carried_flow carried_flow_of(sonde_job* job, const sonde_scene* scene, double velocity_scale,
                                   bool leaves_room);
/* Those that are in the flow at any time within `duration` ms, where they are at its start. */
sonde_scatterer_list scatterers_of_flow(sonde_job* job, const sonde_carried_flow* flow,
                                        double duration);

/* The box around a scene that clutter fills. */
sonde_slab slab_with_tissue(const sonde_scene* scene);
/* Speckle of reflectivity 1 in that box, wherever the flow is not. */
sonde_scatterer_list tissue_around(sonde_job* job, const sonde_carried_flow* flow);

/* The notes TrueFlow and TrueFlowGrid, which the beamformer turns into an array. */
void record_true_flow(sonde_job* job, const sonde_carried_flow* flow);

#endif
