/* Reads the notes TrueFlow and TrueFlowGrid, which a simulated ensemble carries. */
#ifndef SONDE_FILTERS_TRUE_FLOW_H
#define SONDE_FILTERS_TRUE_FLOW_H

#include "filters/core/stage.h"

#include <sonde/beamformer.h>

/* Packed vectors along the probe's axes, at the pixels of `grid`. NaN outside the flow. */
void sample_true_flow(sonde_job* job, const sonde_notes* notes, const sonde_beamformer_params* grid,
                      float* flow);

#endif
