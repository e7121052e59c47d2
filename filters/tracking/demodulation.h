/* The frequency that IQ lines were demodulated with: set, recorded, or shown by the frames. */
#ifndef SONDE_FILTERS_DEMODULATION_H
#define SONDE_FILTERS_DEMODULATION_H

#include "filters/core/input.h"
#include "filters/core/options.h"

#include <sonde/matching.h>

typedef struct demodulation_settings {
  double frequency, sound_speed;
} demodulation_settings;
extern const sonde_option demodulation_options[];

typedef struct demodulation {
  double carrier;   /* in cycles for each sample; NaN if it is not known */
  double megahertz; /* of one such cycle */
  bool is_set;
  bool is_unspaced; /* the lines have no unit of length, so their frequency has none */
} demodulation;

/* `spacing` is that along the lines. */
demodulation demodulation_of(sonde_job* job, const demodulation_settings* given,
                             const sonde_input* input, double spacing);
/* How many samples of RF stand for one of IQ, at four in a period. */
int rf_samples_in(const demodulation* known);

/* Warns if the frames contradict what is known, or if the phase could not be used. Gives the
 * frequency that was used, or NaN if there is none in MHz. */
double match_iq_frames(sonde_job* job, const demodulation* known, sonde_matching_plan* plan,
                       const sonde_matching_params* parameters, sonde_matching_frames frames,
                       const sonde_matching_result* result);

#endif
