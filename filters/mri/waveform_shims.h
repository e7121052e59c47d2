/* RF shims: the complex weight with which a pulse drives each transmit channel. A waveform table
 * has them in each row, and the kernels take the number of a row's shim. */
#ifndef SONDE_FILTERS_WAVEFORM_SHIMS_H
#define SONDE_FILTERS_WAVEFORM_SHIMS_H

#include "filters/core/stage.h"

#include <sonde/bloch.h>

#define SHIM_WEIGHTS "ShimWeights"

/* Zeros for a waveform without shims. */
typedef struct sonde_shims {
  int count, channels;
  const double* weights; /* [shim][channel][real, imaginary] */
} sonde_shims;

static inline const double* shim_weights(const sonde_shims* shims, int shim) {
  return shims->weights + 2 * (int64_t)shims->channels * shim;
}

/* Whether a table's column is ShimWeights, or one of its components as a CSV file has them. */
bool is_shim_column(const char* name);
/* Finds the distinct shims of the rows with RF. Gives each row's, or NULL if there are none. */
const double* read_shims(sonde_job* job, const sonde_table* table, const sonde_waveform* rows,
                         sonde_shims* shims);
/* For a stage that works on one transmit channel. `what` is as in "a shape". */
void refuse_shims(sonde_job* job, const sonde_shims* shims, const char* what);
/* Adds ShimWeights to the table that output_waveform() gave, if there are shims. */
void output_shims(sonde_job* job, const sonde_output* table, const sonde_waveform* rows,
                  const sonde_shims* shims);

#endif
