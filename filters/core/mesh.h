/* The cells of a block, which only the host knows. These fail if it cannot tell. */
#ifndef SONDE_FILTERS_MESH_H
#define SONDE_FILTERS_MESH_H

#include "filters/core/data.h"

/* VTK's numbers for cell types. Those up to the polyline have no area. */
enum {
  CELL_POLYLINE = 4,
  CELL_PIXEL = 8,
  CELL_QUAD = 9,
  CELL_TETRAHEDRON = 10,
  CELL_VOXEL = 11,
  CELL_HEXAHEDRON = 12,
  CELL_QUADRATIC_EDGE = 21 /* the first that may be curved */
};

/* A few thousand cells at a time keep the copy small. They are in the job's memory. */
sonde_cells mesh_cells(sonde_job* job, const sonde_block* block, int64_t first, int64_t count);
void mesh_cell_centres(sonde_job* job, const sonde_block* block, double* centres);
/* The weights of a cell's points at a position; false if that lies outside the cell. */
bool mesh_interpolate(sonde_job* job, const sonde_block* block, int64_t cell, sonde_vector position,
                      double* weights);
/* Rows of seven numbers, as sonde_host's outlines() gives them. */
sonde_numbers mesh_outlines(sonde_job* job, const sonde_block* block);

#endif
