/* Interpolates a mesh's vectors onto a small lattice. */
#ifndef SONDE_FILTERS_MESH_SAMPLER_H
#define SONDE_FILTERS_MESH_SAMPLER_H

#include "filters/ultrasound/probe.h"

/* Collective. Fills packed vectors at the lattice's nodes, with NaN outside the mesh. `region` lies
 * around the lattice, and `bounds` around the mesh. A flat mesh is the same all along its normal.
 */
void sample_mesh(sonde_job* job, const sonde_input* mesh, const sonde_quantity* vectors,
                 const sonde_even_lattice* lattice, const sonde_reach* region,
                 const sonde_reach* bounds, float* sampled);

#endif
