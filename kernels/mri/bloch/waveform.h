/* Reading and checking a waveform's columns. */
#ifndef SONDE_BLOCH_WAVEFORM_H
#define SONDE_BLOCH_WAVEFORM_H

#include "core/context.h"

#include <sonde/bloch.h>

#include <math.h>

static inline double waveform_value(const double* column, int64_t row) {
  return column ? column[row] : 0.0;
}
static inline bool waveform_has_rf(const sonde_waveform* waveform, int64_t row) {
  return waveform_value(waveform->b1[0], row) != 0.0 || waveform_value(waveform->b1[1], row) != 0.0;
}
static inline double waveform_rf_amplitude(const sonde_waveform* waveform, int64_t row) {
  const double x = waveform_value(waveform->b1[0], row), y = waveform_value(waveform->b1[1], row);
  return sqrt(x * x + y * y);
}
static inline bool waveform_is_sampled(const sonde_waveform* waveform, int64_t row) {
  return waveform_value(waveform->adc, row) != 0.0;
}

/* MHz/T times ms gives this many turns for each microtesla, and turns/m for each mT/m. */
#define TURNS_PER_MICROTESLA 1e-3
#define TURNS_PER_MILLITESLA 1.0

#endif
