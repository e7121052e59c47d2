/* Pulseq's soft delays: blocks whose duration follows from a named value, such as TE. */
#ifndef SONDE_FILTERS_PULSEQ_DELAYS_H
#define SONDE_FILTERS_PULSEQ_DELAYS_H

#include "filters/core/stage.h"
#include "filters/io/pulseq_file.h"

/* Gives the blocks the durations that `settings` ask for, as in "TE=30", and records the names and
 * values. False if the file has an error. */
bool pulseq_set_delays(sonde_job* job, pulseq_file* file, sonde_texts settings);

#endif
