/* The transmit channels' complex B1 maps, and the field that each RF shim makes of them. */
#ifndef SONDE_FILTERS_TRANSMIT_H
#define SONDE_FILTERS_TRANSMIT_H

#include "filters/mri/waveform_shims.h"

#define B1_MAPS_OPTION(member)                                                                     \
  ARRAY("B1MapsArray", member, .initial = "B1Maps",                                                \
        .help = "The transmit channels: a real and an imaginary component for each. A pulse "      \
                "meets their sum, weighted by its RF shim if it has one, times B1 Scale. Without " \
                "them, one channel reaches all spins alike.")

/* Collective. From the first input. */
sonde_quantity transmit_select(sonde_job* job, const char* selected);
/* Fails unless there is a map for each channel of the shims. */
void transmit_check(sonde_job* job, const sonde_quantity* maps, const sonde_shims* shims);
/* Gives placed spins a map for each shim, in the job's memory. `maps` are their values. */
void transmit_apply(sonde_job* job, sonde_fields maps, const sonde_shims* shims,
                    sonde_spins* spins);

#endif
