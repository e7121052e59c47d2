/* Waveform tables, to and from the kernels' form. A row is an interval of constant field. */
#ifndef SONDE_FILTERS_WAVEFORM_H
#define SONDE_FILTERS_WAVEFORM_H

#include "filters/mri/waveform_shims.h"

#define QUOTED(words) #words
#define VALUE_QUOTED(macro) QUOTED(macro)
/* The option Gamma. No range can leave out 0, which the kernels and require_gamma() refuse. */
#define GAMMA_OPTION(member)                                                                       \
  NUMBER("Gamma", member, .initial = VALUE_QUOTED(SONDE_PROTON_GAMMA), .least = -INFINITY,         \
         .most = INFINITY, .unit = "MHz/T", .flags = ADVANCED, .usual = {0.5, 100},                \
         .help = "The gyromagnetic ratio over 2 pi, which is not 0. The default is the proton's.")
void require_gamma(sonde_job* job, double gamma);

/* The choices of the option Use and the values of the note PulseUse are those of sonde_rf_use, and
 * this one, which the column RFUse does not tell from an unknown use. */
enum {
  USE_INVERSION = 3
};
static inline sonde_rf_use rf_use_of(int use) {
  return use == USE_INVERSION ? SONDE_RF_UNKNOWN : (sonde_rf_use)use;
}

/* ---- Reading ---- */

/* Ends the help of an input port. */
#define WAVEFORM_TABLE_HELP                                                                        \
  " A table from Sonde RF Pulse, a Pulseq file or a CSV file, with a row for each interval of "    \
  "constant field: Time or Duration (ms), and any of B1x, B1y (microtesla), Gx, Gy, Gz (mT/m), "   \
  "ADC, ADCPhase (degrees), RFFrequency (Hz) and RFUse."

typedef struct sonde_timed_waveform {
  sonde_waveform rows; /* they last until the job is rewound */
  double start;        /* ms: the first row's Time */
  sonde_shims shims;
} sonde_timed_waveform;

typedef enum sonde_waveform_units {
  WAVEFORM_AUTO,
  WAVEFORM_NATIVE,
  WAVEFORM_SI
} sonde_waveform_units;
#define WAVEFORM_UNITS_OPTION(member)                                                              \
  CHOICE("WaveformUnits", member, .choices = "Auto Native SI",                                     \
         .help = "Of the waveform's columns whose names state no unit. Native is ms, microtesla "  \
                 "and mT/m, and SI is s, T and T/m. Auto is Native, but refuses values that are "  \
                 "absurd in those units.")

/* Collective. Either Time or Duration is enough, and other missing columns are zero. With both, a
 * gap between two rows becomes a row without fields. Unmarked pulses get the uses that the
 * samples show. Fails on a value that the kernels do not accept. */
sonde_timed_waveform waveform_of(sonde_job* job, int port, sonde_waveform_units units,
                                 double gamma);
/* In ms. */
double waveform_end(const sonde_timed_waveform* waveform);
/* The rows before `time`, of which the last is cut short. */
sonde_waveform waveform_until(sonde_job* job, const sonde_timed_waveform* waveform, double time);
/* Where each row starts and the last one ends, in microseconds from the first row's start. Rounding
 * errors are taken out, so that an edge which lies on a scanner's raster does so exactly. */
const double* waveform_edges(sonde_job* job, const sonde_waveform* rows);
/* The readout, slice and repetition of each sample. They last until the job is rewound. */
const sonde_labels* waveform_labels(sonde_job* job, const sonde_waveform* rows, double gamma);

/* The members that hold columns, in turn from 0, and then NULL. */
const double** waveform_member(sonde_waveform* rows, int number);

/* ---- Writing ---- */

extern const sonde_array_spec waveform_arrays[];
/* Only on the rank that holds the tables. Shims need output_shims() too. */
sonde_output output_waveform(sonde_job* job, int port, const sonde_waveform* rows);

#endif
