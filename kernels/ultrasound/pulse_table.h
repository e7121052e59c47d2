/* The pulse in time, from its spectrum. */
#ifndef SONDE_ACOUSTICS_PULSE_TABLE_H
#define SONDE_ACOUSTICS_PULSE_TABLE_H

#include "ultrasound/job.h"

#include <sonde/acoustics.h>

/* The factors of a spectrum. Times are in periods, so a table without the burst is a filter whose
 * taps must be divided by their rate. */
typedef struct pulse_recipe {
  const sonde_emission* emission;
  const sonde_medium* medium;
  bool burst;
  int responses; /* of the probe, one for each way */
  int limiter; /* the power, 1 or -1, of a short filter that stops all above twice the frequency */
  int splines; /* how often arrivals were binned */
  double gate; /* the time over which the signal is averaged */
  bool quadrature; /* the imaginary part of the analytic signal */
  double gain;
  int rate;       /* taps in a period, a power of two */
  double path[2]; /* the range of the distances, in mm */
} pulse_recipe;

/* The caller frees table->values. The taps are as many whether or not `quadrature` is set. */
sonde_status sonde_tabulate_pulse(sonde_context* context, const pulse_recipe* recipe,
                                  pulse_table* table);

/* What binning multiplies a wave by; the frequency is in units of the centre frequency. */
double sonde_spline_gain(double frequency);

/* Nepers for each mm. */
double sonde_loss_at(const sonde_medium* medium, double frequency);

/* Periods that hold the ringing of the probe's response, on each side. */
double sonde_ringing(const sonde_emission* emission);

#endif
