/* Putting new pulses into a sequence: its events, the gaps between them, and the rows that result.
 * Edges are times in cells of the gradient raster. */
#ifndef SONDE_FILTERS_PULSE_SPLICE_H
#define SONDE_FILTERS_PULSE_SPLICE_H

#include "filters/mri/gradient_gap.h"
#include "filters/mri/measured_pulse.h"

typedef enum event_role {
  ROLE_BORDER, /* the sequence's start or end */
  ROLE_EXCITATION,
  ROLE_REFOCUSING,
  ROLE_PREPARATION, /* any other pulse */
  ROLE_READOUTS     /* all samples between two pulses */
} event_role;

/* The new pulse, in its own axes. */
typedef struct new_pulse {
  measured_pulse measured; /* its centre is the one that takes the old one's place */
  const double* edges;     /* of its rows, in microseconds */
  double owed[3];          /* mT/m ms: the moment that must follow its centre, beyond the old one */
  bool is_steady;          /* its gradient is constant */
} new_pulse;

/* How it is played in the place of one old pulse. */
typedef struct pulse_setting {
  double complex factor; /* of its RF */
  bool is_conjugated;
  double turn[3][3]; /* from its gradient to the sequence's */
  double shift[3];   /* m */
  double frequency;  /* Hz */
} pulse_setting;

typedef struct sequence_pulse {
  measured_pulse measured;
  event_role role;
  bool is_replaced;
  pulse_setting setting;
} sequence_pulse;
typedef LIST(sequence_pulse) sequence_pulses;

typedef struct sequence_event {
  event_role role;
  int64_t begin, end;
  const sequence_pulse* replaced; /* NULL if the event stays as it is */
  /* The rest is of a replaced pulse. Its gradient is held before and after the RF, up to edges. */
  double start;         /* of the new RF, in microseconds of the old sequence */
  bool keeps_gradient;  /* the old gradient suits it, and stays */
  gap_side sides[2][3]; /* otherwise: before and after it, on each axis */
} sequence_event;

typedef struct sequence_gap {
  gradient_gap axes[3];
  bool is_analysed; /* else it stays as it is */
  bool is_heard;    /* samples follow before the next excitation */
  bool may_weight;  /* it lies where a spin echo has its diffusion gradients */
  int64_t change;   /* the cells that it gains between the events' centres */
} sequence_gap;

typedef struct pulse_splice {
  const sonde_waveform* old;
  const double* edges; /* of its rows, in microseconds */
  const new_pulse* pulse;
  double gamma;
  gradient_limits limits;

  LIST(sequence_event) events;          /* the first and the last are borders */
  sequence_gap* gaps;                   /* each follows the event of its number */
  int64_t echo_delay, repetition_delay; /* cells */
  bool has_moved_long_lobe;
} pulse_splice;

static inline raster_column splice_gradient(const pulse_splice* splice, int axis) {
  return (raster_column){splice->edges, splice->old->gradient[axis], splice->old->rows};
}

/* For a splice whose members are filled up to `limits`, these are called in turn. */
void splice_find_events(sonde_job* job, pulse_splice* splice, sequence_pulses pulses);
void splice_plan_timing(sonde_job* job, pulse_splice* splice);
sonde_waveform splice_rows(sonde_job* job, pulse_splice* splice);

#endif
