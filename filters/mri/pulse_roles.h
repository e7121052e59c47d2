/* Which of a sequence's pulses excite and refocus what it samples. */
#ifndef SONDE_FILTERS_PULSE_ROLES_H
#define SONDE_FILTERS_PULSE_ROLES_H

#include "filters/mri/pulse_splice.h"

/* All pulses, with their roles. Inversion and saturation are preparations. */
sequence_pulses find_pulse_roles(sonde_job* job, const sonde_waveform* sequence, double gamma);

#endif
