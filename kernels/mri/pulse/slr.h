/* The design of Pauly, Le Roux, Nishimura and Macovski, "Parameter relations for the Shinnar-Le
 * Roux selective excitation pulse design algorithm". */
#ifndef SONDE_PULSE_SLR_H
#define SONDE_PULSE_SLR_H

#include "core/context.h"

#include <sonde/pulse.h>

/* The radians of each of `rows` equal rows, and the share of the pulse before its centre. */
sonde_status sonde_slr_pulse(sonde_context* context, const sonde_pulse_params* params, int64_t rows,
                             double* angles, double* center);

#endif
