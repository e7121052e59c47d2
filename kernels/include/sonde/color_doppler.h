/* The velocity of blood from an ensemble of IQ images: docs/color-doppler.md. Units as in
 * sonde/transducer.h. */
#ifndef SONDE_COLOR_DOPPLER_H
#define SONDE_COLOR_DOPPLER_H

#include <sonde/beamformer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sonde_clutter_filter {
  SONDE_CLUTTER_SVD = 0,        /* removes the strongest components of the whole image */
  SONDE_CLUTTER_REGRESSION = 1, /* removes polynomials in time, from the constant up */
  SONDE_CLUTTER_NONE = 2
} sonde_clutter_filter;

typedef struct sonde_color_doppler_params {
  double frequency, sound_speed; /* that the IQ were demodulated with */
  double rate;                   /* of the pulses, in kHz */
  sonde_clutter_filter filter;
  int rank;      /* the components to remove; -1 for those of an SVD that are tissue's */
  double window; /* the half-height width over which pixels are averaged; 0 for 2 wavelengths */
  double power_range; /* dB below the typical flow, down to which there is flow */
} sonde_color_doppler_params;

SONDE_API sonde_color_doppler_params sonde_color_doppler_defaults(void);

/* The depth grows along the third axis. */
typedef struct sonde_iq_ensemble {
  int64_t size[3];
  double spacing[3];
  int64_t pulses;
  const sonde_field* iq; /* I and Q of each pulse in turn, as sonde_beamform() gives them */
  sonde_field axial;     /* the part of the beamformer's direction along the depth */
} sonde_iq_ensemble;

/* Each field has the image's size, or no data. */
typedef struct sonde_color_doppler_result {
  sonde_field velocity; /* m/s, towards the probe; NaN without flow */
  sonde_field power;    /* of one pulse, after the filter */
  sonde_field variance; /* of the velocity, in (m/s)^2; NaN without flow */
  sonde_field valid;    /* 1 where there is flow */
  int rank;             /* is set to the count of components that were removed */
} sonde_color_doppler_result;

/* m/s; beyond it, velocities alias. */
SONDE_API double sonde_nyquist_velocity(const sonde_color_doppler_params* params);

/* The width of the window that is used, in mm. */
SONDE_API double sonde_color_doppler_window(const sonde_color_doppler_params* params);

/* A pixel with a value that is not finite has no echo. */
SONDE_API sonde_status sonde_color_doppler(sonde_context* context,
                                           const sonde_color_doppler_params* params,
                                           const sonde_iq_ensemble* ensemble,
                                           sonde_color_doppler_result* result);

#ifdef __cplusplus
}
#endif

#endif
