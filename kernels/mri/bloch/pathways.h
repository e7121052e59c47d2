/* Which coherence pathway the samples after each pulse belong to, and so what each pulse is for. */
#ifndef SONDE_BLOCH_PATHWAYS_H
#define SONDE_BLOCH_PATHWAYS_H

#include "mri/bloch/waveform.h"

/* A pulse, and the time from its centre to the next one's. */
typedef struct pulse_interval {
  sonde_rf_pulse pulse; /* its use is the marked one, else the one found, else unknown */
  int64_t center_row;
  double into_row;            /* ms from that row's start to the centre */
  double duration, moment[3]; /* ms and 1/m */
  double flip;                /* degrees, of an unmarked pulse */
  bool is_far_off; /* an unmarked pulse that selects no slice, far from the spins' frequency */
  int64_t samples;
  /* Of the samples, from the centre: their first and last time, and their moments' statistics. */
  double sampled[2], mean[3], covariance[3][3];

  /* Where there are samples: their pathway's k just after the centre, and the pulse that
   * began it, or -1. */
  double k[3];
  int64_t excitation;
  bool is_marked, is_heard; /* a pulse is heard if it lies on the pathway of some samples */
} pulse_interval;

typedef struct pulse_intervals {
  pulse_interval* at; /* for sonde_free() */
  int64_t count;
} pulse_intervals;

/* The waveform is not checked. A negative `rf_use` holds a pulse together, but marks no use. */
sonde_status sonde_find_pathways(sonde_context* context, const sonde_waveform* waveform,
                                 double gamma, pulse_intervals* found);
/* Writes each pulse's use into its rows of the column, which may be the waveform's own. */
void sonde_write_uses(pulse_intervals found, double* rf_use);
/* As sonde_waveform_trajectory(). */
void sonde_trace_samples(const sonde_waveform* waveform, double gamma, pulse_intervals found,
                         double* time, double* const k[3]);

/* Fills in what follows from the timing and the moments of the intervals. `lead_in` is the moment
 * before the first. */
void sonde_choose_pathways(pulse_intervals all, const double lead_in[3]);

#endif
