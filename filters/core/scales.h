/* What a data set's units of length and time are worth. */
#ifndef SONDE_FILTERS_SCALES_H
#define SONDE_FILTERS_SCALES_H

#include "filters/core/options.h"

/* Centimetres and seconds for each unit; 0 where that is not known. */
typedef struct sonde_scales {
  double length, time;
} sonde_scales;

/* LengthScale and TimeScale, for INCLUDE(). The input's notes of those names stand in. */
extern const sonde_option scale_options[];

/* Records those that are known. */
void record_scales(sonde_job* job, sonde_scales scales);

#endif
