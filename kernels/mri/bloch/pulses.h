/* A waveform's pulses, sorted into kinds. Pulses of one kind differ only in their phase, so they
 * need to be solved only once. */
#ifndef SONDE_BLOCH_PULSES_H
#define SONDE_BLOCH_PULSES_H

#include "core/context.h"

#include <sonde/bloch.h>

typedef struct pulse_kind {
  int64_t first, end; /* the rows of its first pulse */
  int64_t peak;       /* the strongest of them */
  int64_t uses;
} pulse_kind;

/* Here a sample or a change of shim ends a pulse too. */
typedef struct played_pulse {
  int64_t first, end, kind;
  double phasor[2]; /* its RF over that of its kind's first pulse */
} played_pulse;

typedef struct pulse_list {
  played_pulse* pulses;
  pulse_kind* kinds;
  int64_t count, kind_count;
} pulse_list;

sonde_status sonde_list_pulses(sonde_context* context, const sonde_waveform* waveform,
                               sonde_type precision, pulse_list* list);
void sonde_release_pulses(pulse_list* list);

#endif
