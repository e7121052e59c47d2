/* Interpolates a mesh's quantity onto a lattice. */
#ifndef SONDE_FILTERS_MESH_SAMPLER_H
#define SONDE_FILTERS_MESH_SAMPLER_H

#include "core/sparse_nodes.h"
#include "filters/core/grid.h"
#include "filters/core/input.h"

/* Whether a box, given by its lowest and its highest corner, has no thickness along an axis. */
bool box_is_flat(const sonde_vector corners[2], int axis);

/* Collective. Fills packed tuples at the lattice's nodes, with NaN outside the mesh. The box
 * `region` lies around the lattice, and `bounds` around the mesh. A flat mesh is the same all along
 * its normal.
 */
void sample_mesh(sonde_job* job, const sonde_input* mesh, const sonde_quantity* quantity,
                 const sonde_even_lattice* lattice, const sonde_vector region[2],
                 const sonde_vector bounds[2], float* sampled);

/* The same arguments, for a lattice that is too fine to be sampled whole. */
typedef struct sonde_mesh_view {
  const sonde_input* mesh;
  const sonde_quantity* quantity;
  const sonde_even_lattice* lattice;
  const sonde_vector *region, *bounds;
} sonde_mesh_view;

/* Collective. Keeps those of the cubes that may hold a part of a cell whose quantity is not 0. */
void keep_mesh_cubes(sonde_job* job, sonde_mesh_view view, sparse_nodes* nodes);
/* Collective. Fills packed tuples at those nodes. */
void sample_mesh_cubes(sonde_job* job, sonde_mesh_view view, const sparse_nodes* nodes,
                       float* sampled);

#endif
