/* A transducer as an output: a point for each monopole. */
#ifndef SONDE_FILTERS_MONOPOLE_CLOUD_H
#define SONDE_FILTERS_MONOPOLE_CLOUD_H

#include "filters/ultrasound/probe.h"

extern const sonde_array_spec monopole_arrays[];

/* With its notes. A `transmit`, which has weights, takes the place of the one that the parameters
 * describe. */
void output_transducer(sonde_job* job, int port, const sonde_transducer_params* params,
                       sonde_transmits transmit);

#endif
