/* The places at which a stage that takes "an image, or any points" computes, in batches.
 *
 * An image, in any partition, gives an image. Any other data give a copy of themselves with the new
 * arrays on their points, or on their cells if that is where the quantities lie. */
#ifndef SONDE_FILTERS_POINTS_H
#define SONDE_FILTERS_POINTS_H

#include "filters/core/input.h"
#include "filters/core/output.h"

/* Sample (i, j, k) lies at origin + i step[0] + j step[1] + k step[2] + positions(i, j, k). */
typedef struct sonde_batch {
  int64_t size[3];
  double origin[3], step[3][3];
  sonde_fields positions;
  sonde_field weight; /* 0 for a sample that another batch or rank counts in a sum, else 1 */
  sonde_fields* quantities;
  sonde_fields* results; /* not yet filled */
} sonde_batch;

typedef struct sonde_batches sonde_batches;

/* While describing a port of SONDE_PORT_LIKE_INPUT. */
void declare_points(sonde_job* job, int port, const sonde_quantity* quantities, int64_t count);

/* Collective. The first input's samples, with results on an output of SONDE_PORT_LIKE_INPUT. */
sonde_batches* batches_with_results(sonde_job* job, int port, const sonde_quantity* quantities,
                                    int64_t count, const sonde_array_spec* results,
                                    int64_t result_count);
/* Collective. The same for a stage that only reads the first input's points or cells. */
sonde_batches* batches_of_input(sonde_job* job, const sonde_quantity* quantities, int64_t count);
/* Collective. Whether the first input is an image, or a rectilinear grid that is spaced as evenly.
 * If so, gives the lattice around its samples. */
bool input_is_even(sonde_job* job, const sonde_quantity* quantities, int64_t count,
                   sonde_even_lattice* lattice);

/* The mean volume of the samples of a grid or a mesh: an area in two dimensions, a length in one.
 * Both members are 0 for an even lattice and for a cloud. */
typedef struct sonde_mean_sample {
  double volume;
  int dimension;
} sonde_mean_sample;
/* Collective, before the first batch. Makes each such sample's weight its volume over the mean. */
sonde_mean_sample weigh_by_volume(sonde_job* job, sonde_batches* batches);

/* NULL after the last; a rank has any number. A batch holds until the next call. Each batch with
 * results has its share of the present part of the progress bar. */
const sonde_batch* next_batch(sonde_job* job, sonde_batches* batches);

/* A block's points or cell centres, as a list. */
sonde_fields block_positions(sonde_job* job, const sonde_block* block, sonde_place place);

#endif
