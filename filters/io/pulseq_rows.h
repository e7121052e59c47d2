/* A Pulseq file as a waveform.
 *
 * Rows end at samples, on the RF raster while a pulse's shape changes, and on the gradient raster
 * while a gradient changes. Each holds the mean of the fields, so that areas are exact. */
#ifndef SONDE_PULSEQ_ROWS_H
#define SONDE_PULSEQ_ROWS_H

#include "filters/io/pulseq_file.h"

#include <sonde/bloch.h>

typedef struct pulseq_scanner {
  double gamma;      /* MHz/T */
  double b0;         /* T */
  double phase_sign; /* -1 for Pulseq's convention; +1 keeps the file's sign, as KomaMRI does */
} pulseq_scanner;

typedef struct pulseq_rows {
  /* rf_shim is 0 for a pulse without a shim, and else counts the entries of RF_SHIMS from 1. */
  sonde_waveform waveform;
  int64_t pulses, readouts;
  double* uses;   /* rf_use, which is negative in a pulse that the file does not mark */
  double* memory; /* of all columns; free() it, whether or not the call succeeds */
} pulseq_rows;

/* On failure, `file` has the error, unless the watch has stopped the work. */
bool pulseq_make_rows(pulseq_file* file, const pulseq_scanner* scanner, sonde_watch watch,
                      pulseq_rows* rows);

#endif
