/* Tells a waveform in another unit from an unusual one: docs/tables.md. */
#ifndef SONDE_FILTERS_WAVEFORM_UNITS_H
#define SONDE_FILTERS_WAVEFORM_UNITS_H

#include "filters/core/data.h"

#include <sonde/bloch.h>

/* Which quantities have a unit that nobody has stated. */
typedef struct sonde_waveform_doubts {
  bool time, rf, gradient;
} sonde_waveform_doubts;

/* Fails if one of those is absurd in ms, microtesla and mT/m. */
void refuse_absurd_waveform(sonde_job* job, const char* port, const sonde_waveform* rows,
                            double gamma, sonde_waveform_doubts doubts);
/* Fails if ADCPhase, which may be absent, has the values of radians. */
void refuse_radians(sonde_job* job, const char* port, const sonde_waveform* rows);

/* In 1/m for each axis: the most k that its gradient winds while it keeps its sign. */
sonde_vector largest_lobes(const sonde_waveform* rows, double gamma);

#endif
