/* The volume that each sample of a grid or a mesh stands for. In two dimensions that is an area,
 * and in one a length. */
#ifndef SONDE_FILTERS_SAMPLE_VOLUMES_H
#define SONDE_FILTERS_SAMPLE_VOLUMES_H

#include "filters/core/data.h"

typedef struct sonde_sample_volumes {
  int dimension; /* the highest of the block's cells; 0 for a cloud, which has no volumes */
  double* at;    /* in the job's memory */
} sonde_sample_volumes;

/* A cell's volume is shared evenly among its points. Ghost cells, hidden cells and those of a lower
 * dimension have none, so the volumes of all blocks and ranks add up to the whole. */
sonde_sample_volumes block_sample_volumes(sonde_job* job, const sonde_block* block,
                                          sonde_place place);

/* Of a cell type of VTK's; 0 for one that is not known. */
int cell_type_dimension(uint8_t type);
/* False for a cell that is hidden, refined or another block's. */
bool cell_counts(const sonde_block* block, int64_t cell, const int64_t* points, int64_t count);

#endif
