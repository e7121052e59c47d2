/* Samples a mesh's flow round a Doppler gate, however thin its vessels are. */
#ifndef SONDE_FILTERS_VESSELS_H
#define SONDE_FILTERS_VESSELS_H

#include "filters/core/mesh_sampler.h"
#include "ultrasound/flow_frame.h"

/* Its velocities are packed tuples. It lasts until free_flow_level() or the job's end. */
flow_level new_flow_level(sonde_job* job, sonde_even_lattice lattice, sparse_nodes nodes);
void free_flow_level(const flow_level* level);

static inline float* level_values(const flow_level* level) { return level->velocity->data; }
static inline int64_t level_nodes(const flow_level* level) {
  return box_count(box_of_size(level->velocity->size));
}

/* Collective. The view's lattice, which spans the gate's box, is refined round thin vessels. */
flow_frame sample_vessels(sonde_job* job, sonde_mesh_view view);

#endif
