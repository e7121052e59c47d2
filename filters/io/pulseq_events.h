/* A waveform's pulses and readouts as Pulseq's events. Times are in microseconds from the
 * waveform's start. */
#ifndef SONDE_FILTERS_PULSEQ_EVENTS_H
#define SONDE_FILTERS_PULSEQ_EVENTS_H

#include "filters/io/pulseq_raster.h"
#include "filters/io/pulseq_text.h"
#include "filters/mri/waveform_shims.h"

/* A waveform on its way into a file. */
typedef struct pulseq_export {
  sonde_waveform rows;
  const double* edges; /* where each row starts, and the last one ends */
  double gamma;        /* MHz/T */
  double phase_sign;   /* -1 for Pulseq's convention; +1 keeps the waveform's sign */
  pulseq_text* text;
  sonde_shims shims;
} pulseq_export;

static inline raster_column export_column(const pulseq_export* from, const double* values) {
  return (raster_column){from->edges, values, from->rows.rows};
}

typedef struct pulseq_event {
  double start, end;  /* the start lies on the RF raster of 1 microsecond */
  int64_t number;     /* in the order in which they were found */
  pulseq_entry entry; /* without the delay, which depends on the block */
  int extension;      /* the id of a pulse's shim, or 0 */
} pulseq_event;
typedef LIST(pulseq_event) pulseq_events;

/* In the order of their starts. Their shapes are added to the text. */
pulseq_events pulseq_find_events(sonde_job* job, const pulseq_export* from);

#endif
