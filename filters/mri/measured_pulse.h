/* What one pulse of a waveform selects, and with which phase and strength. */
#ifndef SONDE_FILTERS_MEASURED_PULSE_H
#define SONDE_FILTERS_MEASURED_PULSE_H

#include "filters/mri/rf_profile.h"

#include <sonde/bloch.h>

static inline double modulus(double complex z) { return hypot(creal(z), cimag(z)); }
static inline double argument(double complex z) { return atan2(cimag(z), creal(z)); }

typedef enum pulse_selection {
  SELECTS_ALL, /* it has no gradient */
  SELECTS_PLANE,
  SELECTS_OTHER /* as on a spiral */
} pulse_selection;

typedef struct measured_pulse {
  sonde_rf_pulse place;
  sonde_waveform rows; /* its own, in the waveform's memory */
  double duration;     /* ms */
  pulse_selection selection;
  double normal[3], position; /* m along the normal; zeros unless it selects a plane */
  double frequency;           /* Hz, of a pulse without a gradient */
  double moment;              /* of the gradient's magnitude along the normal, in 1/m */
  int polarity;               /* the sign of that gradient; 0 if it alternates */

  /* These are of the RF as the spins at that position and frequency see it, from the centre. */
  double complex area, square_area; /* of B1 and of its square, in microtesla and ms */
  double complex peak;              /* the first of the highest rows */
  double turns[2];                  /* the phase that they lose before the centre, and after it */
  double magnitude_area, energy;    /* of |B1| and of its square */
} measured_pulse;

/* With `is_centered` the position and the frequency are taken to be 0, and are not measured. */
measured_pulse measure_pulse(sonde_job* job, const sonde_waveform* waveform, sonde_rf_pulse place,
                             double gamma, bool is_centered);

/* False where the middle lies between two bands, so that `area` tells neither phase nor flip. */
static inline bool pulse_acts_at_middle(const measured_pulse* pulse) {
  return modulus(pulse->area) > 0.1 * pulse->magnitude_area;
}

/* Whether the RF keeps to one axis. */
static inline bool pulse_is_real(const measured_pulse* pulse) {
  return modulus(pulse->square_area) > 0.99 * pulse->energy;
}

/* The direction of B1 in a plain pulse that leaves the middle's spins at the same phase. Between
 * two bands it is that of the peak. */
double complex pulse_phasor(sonde_job* job, const measured_pulse* pulse, bool refocuses,
                            double gamma);

/* Whether two pulses differ in little but their amplitude, phase and slice. */
bool pulses_are_alike(const measured_pulse* a, const measured_pulse* b);

/* The strongest band, for a small flip. */
typedef struct pulse_band {
  double flip;      /* degrees */
  double thickness; /* m; infinite without a gradient */
  bool is_swept;
} pulse_band;

/* Finding a band is dear, so it is done once for pulses of one shape. Start from {0}. */
typedef struct known_band {
  measured_pulse pulse;
  pulse_band band;
} known_band;
typedef LIST(known_band) known_bands;

pulse_band pulse_band_of(sonde_job* job, known_bands* known, const measured_pulse* pulse,
                         double gamma);
double pulse_flip(sonde_job* job, known_bands* known, const measured_pulse* pulse, double gamma);

/* In mT/m. */
double gradient_along(const sonde_waveform* rows, int64_t row, const double direction[3]);

#endif
