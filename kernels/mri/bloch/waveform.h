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
static inline sonde_rf_use waveform_use(const sonde_waveform* waveform, int64_t row) {
  const double use = waveform_value(waveform->rf_use, row);
  return use > 0.0 ? (sonde_rf_use)use : SONDE_RF_UNKNOWN;
}
/* The row's B1, so many ms after its start. */
static inline double complex waveform_rf_after(const sonde_waveform* waveform, int64_t row,
                                               double time) {
  const double angle = -2e-3 * SONDE_PI * waveform_value(waveform->rf_frequency, row) * time;
  const double complex start = waveform_rf(waveform, row);
  return angle == 0.0 ? start : start * (cos(angle) + I * sin(angle));
}

/* Moves `first` and `end` on to the next pulse, or gives false. Start from {0}. */
bool sonde_next_pulse_rows(const sonde_waveform* waveform, sonde_rf_pulse* pulse);
/* In ms from the start of the rows from `first` to before `end`. */
double sonde_pulse_center(const sonde_waveform* waveform, int64_t first, int64_t end);
/* Its angle is that by which the RF's phase runs from row to row, as in a coarse table for a slice
 * far off the centre. It is 1 if that is under 45 degrees. */
double complex sonde_usual_phase_step(const sonde_waveform* waveform, int64_t first, int64_t end);
/* `step` is a row's RF times the conjugate of the last. */
static inline bool is_change_of_sign(double complex step, double complex usual) {
  return creal(step) * creal(usual) + cimag(step) * cimag(usual) < 0.0;
}
/* In degrees: the area of B1 in a frame that follows its phase. */
double sonde_pulse_flip(const sonde_waveform* waveform, double gamma, int64_t first, int64_t end);
/* Without its thickness. It needs only the pulse's rows. */
sonde_slice sonde_locate_slice(const sonde_waveform* waveform, const sonde_rf_pulse* pulse,
                               double gamma);

/* MHz/T times ms gives this many turns for each microtesla, and turns/m for each mT/m. */
#define TURNS_PER_MICROTESLA 1e-3
#define TURNS_PER_MILLITESLA 1.0

#endif
