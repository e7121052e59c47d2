/* Turns voxels into sites and emitters, and has a driver play the zones' programs on them. */
#ifndef SONDE_GRAPH_SITES_H
#define SONDE_GRAPH_SITES_H

#include "mri/graph/planner.h"

/* Voxels of one group of tissues. */
typedef struct voxel_list {
  const double* records;
  const int32_t* places; /* of their magnetisation */
  int64_t count;
} voxel_list;

/* Set the first part, and start the rest from zeros. */
typedef struct site_builder {
  sonde_context* context;
  const bloch_job* spins;
  graph_driver* driver;
  double amplitude_bytes; /* the most for one call of the driver */
  double* magnetization;  /* three rows, `pitch` apart, which are added to */
  int64_t pitch;

  GROWING(graph_site) sites;
  GROWING(graph_emitter) emitters;
  GROWING(uint64_t) keys; /* of the sites */
  GROWING(int32_t) sites_by_key;
  GROWING(double) amplitudes;
} site_builder;

/* Adds to the spins' signal, or else to the magnetisation. */
sonde_status sonde_play_zone(site_builder* builder, const graph_timeline* timeline,
                             const group_plan* group, const graph_zone* zone, voxel_list voxels,
                             bool for_signal);
void sonde_release_sites(site_builder* builder);

#endif
