/* The stretches of an RF shape that one row of a waveform can hold. */
#ifndef SONDE_PULSEQ_RUNS_H
#define SONDE_PULSEQ_RUNS_H

#include "filters/io/pulseq_block.h"

enum {
  PULSEQ_SHORTEST_RUN = 4 /* rasters; any smooth shape has shorter ones by chance */
};

/* Samples of one magnitude, whose phase runs linearly. */
typedef struct pulseq_run {
  int64_t first, end;
  double magnitude;
  double turns, slope; /* the first sample's phase, and its growth with each sample */
} pulseq_run;

typedef struct pulseq_runs {
  pulseq_run* at; /* in order; samples between them are rows of their own */
  int64_t count, room;
  int64_t rows;    /* the runs, and those samples */
  int64_t peak[2]; /* the first and the last sample of the highest magnitude */
  /* What they were found for. */
  const double* phase;
  bool is_found, is_coarse, has_times;
} pulseq_runs;

/* Holds the runs of each magnitude shape. Start from {0}. */
typedef struct pulseq_run_cache {
  pulseq_runs* of_shapes;
  int64_t count;
  /* Whether a run of a long pulse without gradients may span a thousandth of the peak, and holds
   * the mean. */
  bool coarsens;
} pulseq_run_cache;

/* Of a block with RF. NULL if memory ran out. */
const pulseq_runs* pulseq_runs_of(pulseq_run_cache* cache, const pulseq_file* file,
                                  const pulseq_block* block);
void pulseq_release_runs(pulseq_run_cache* cache);

#endif
