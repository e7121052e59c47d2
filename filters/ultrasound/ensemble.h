/* The echoes of an ensemble of pulses, between which the scatterers move: docs/color-doppler.md. */
#ifndef SONDE_FILTERS_ENSEMBLE_H
#define SONDE_FILTERS_ENSEMBLE_H

#include "filters/ultrasound/scatterers.h"

typedef struct sonde_ensemble_settings {
  int pulses;
  double prf;
  const char* velocity;
  double velocity_scale;
  bool has_clutter;
  double clutter_level, clutter_velocity[3];
} sonde_ensemble_settings;
extern const sonde_option ensemble_options[];

typedef struct sonde_ensemble {
  const sonde_ensemble_settings* settings;
  const sonde_scene* scene;
  sonde_echo_params echo;
  bool by_lines;   /* each transmit has all its pulses in a row, as in a focused scan */
  int64_t size[3]; /* of the channel data */
} sonde_ensemble;

/* Collective. Fills `rf` with this rank's echoes of the input, and `clutter` with those of the
 * tissue around it, if there is any. Records the rate of the pulses, and the true flow. */
void acquire_ensemble(sonde_job* job, const sonde_ensemble* ensemble, double* rf, double* clutter);

#endif
