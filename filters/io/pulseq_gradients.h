/* A waveform's gradients as lines through knots, which are cut into Pulseq's events. An edge is a
 * time in cells of the gradient raster, from the waveform's start. */
#ifndef SONDE_FILTERS_PULSEQ_GRADIENTS_H
#define SONDE_FILTERS_PULSEQ_GRADIENTS_H

#include "filters/io/pulseq_events.h"

typedef LIST(raster_knot) raster_knots;

typedef struct pulseq_gradients {
  raster_knots knots[3]; /* in mT/m; the first and the last are 0 */
  int64_t begin, end;    /* with the ramps that lead from 0 and back to it */
} pulseq_gradients;

/* Fails if they are steeper than `slew_rate`, in T/m/s. */
pulseq_gradients pulseq_find_gradients(sonde_job* job, const pulseq_export* from, double slew_rate);

/* The edge at which one block ends and the next begins, between two events. */
int64_t pulseq_choose_border(const pulseq_gradients* gradients, int64_t earliest, int64_t latest);

/* Adds the event for one axis of the block between two edges. Gives its id, or 0 for none. */
int pulseq_add_gradient(sonde_job* job, const pulseq_export* from, raster_knots knots,
                        int64_t first, int64_t last);

#endif
