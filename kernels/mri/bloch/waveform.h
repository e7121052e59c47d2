/* Reading and checking a waveform's columns. */
#ifndef SONDE_BLOCH_WAVEFORM_H
#define SONDE_BLOCH_WAVEFORM_H

#include "core/context.h"

#include <sonde/bloch.h>

#include <complex.h>
#include <math.h>

static inline double waveform_value(const double* column, int64_t row) {
  return column ? column[row] : 0.0;
}
static inline bool waveform_has_rf(const sonde_waveform* waveform, int64_t row) {
  return waveform_value(waveform->b1[0], row) != 0.0 || waveform_value(waveform->b1[1], row) != 0.0;
}
static inline double complex waveform_rf(const sonde_waveform* waveform, int64_t row) {
  return waveform_value(waveform->b1[0], row) + I * waveform_value(waveform->b1[1], row);
}
static inline double waveform_rf_amplitude(const sonde_waveform* waveform, int64_t row) {
  const double x = waveform_value(waveform->b1[0], row), y = waveform_value(waveform->b1[1], row);
  return sqrt(x * x + y * y);
}
static inline bool waveform_is_sampled(const sonde_waveform* waveform, int64_t row) {
  return waveform_value(waveform->adc, row) != 0.0;
}
static inline int waveform_shim(const sonde_waveform* waveform, int64_t row) {
  return (int)waveform_value(waveform->rf_shim, row);
}

/* Moves `first` and `end` on to the next pulse, or gives false. Start from {0}. */
bool sonde_next_pulse_rows(const sonde_waveform* waveform, sonde_rf_pulse* pulse);
/* In ms from the start of the rows from `first` to before `end`. */
double sonde_pulse_center(const sonde_waveform* waveform, int64_t first, int64_t end);
/* Without its thickness. It needs only the pulse's rows. */
sonde_slice sonde_locate_slice(const sonde_waveform* waveform, const sonde_rf_pulse* pulse,
                               double gamma);

/* MHz/T times ms gives this many turns for each microtesla, and turns/m for each mT/m. */
#define TURNS_PER_MICROTESLA 1e-3
#define TURNS_PER_MILLITESLA 1.0

#endif
