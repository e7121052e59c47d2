/* Delay and sum of channel data, simulated or measured. Units as in sonde/transducer.h. */
#ifndef SONDE_BEAMFORMER_H
#define SONDE_BEAMFORMER_H

#include <sonde/transducer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sample n is at start_time + n / sampling_frequency, on the clock of the transmits' delays, on
 * which an echo's time is that of its centre. */
typedef struct sonde_channels {
  int64_t size[3];       /* samples, elements, transmits */
  sonde_field signal[2]; /* RF; or I and Q, with RF = Re((I + i Q) exp(2 pi i demodulation t)) */
  double sampling_frequency;
  double start_time;
  double demodulation_frequency; /* 0 for the probe's frequency */
  sonde_transmits transmits;
} sonde_channels;

typedef enum sonde_compounding {
  SONDE_COMPOUNDING_AUTO = 0,       /* lines for focused beams side by side, else coherent */
  SONDE_COMPOUNDING_COHERENT = 1,   /* the mean of the transmits' analytic images */
  SONDE_COMPOUNDING_INCOHERENT = 2, /* the same RF, but the mean of their envelopes */
  SONDE_COMPOUNDING_LINES = 3       /* each pixel from the three nearest beams */
} sonde_compounding;

typedef struct sonde_beamformer_params {
  int64_t size[3]; /* the image's grid, in the probe's frame */
  double origin[3], spacing[3];
  double sound_speed;
  double f_number; /* depth over the receiving aperture's width; 0 for all elements */
  sonde_apodization apodization;
  sonde_compounding compounding;
  double time_gain; /* dB for each cm of depth */
} sonde_beamformer_params;

SONDE_API sonde_beamformer_params sonde_beamformer_defaults(void);

/* Sums over the elements, with weights of unit norm. Each has the grid's size, or no data. */
typedef struct sonde_beamformer_result {
  sonde_field rf;
  sonde_field envelope;
  sonde_field valid; /* 1 where a transmit reaches the pixel and its echo lies in the record */
} sonde_beamformer_result;

/* The least and the greatest x, y and z of what the transmits reach in the plane y = 0 during the
 * record, and no less than the array's width. The signal is not read. */
SONDE_API sonde_status sonde_insonified_bounds(sonde_context* context, const sonde_probe* probe,
                                               const sonde_channels* channels, double sound_speed,
                                               double bounds[6]);

/* Samples that are not finite count as 0, with a warning. */
SONDE_API sonde_status sonde_beamform(sonde_context* context, const sonde_beamformer_params* params,
                                      const sonde_probe* probe, const sonde_channels* channels,
                                      const sonde_beamformer_result* result);

/* 20 log10(envelope / reference), and no less than -dynamic_range. */
SONDE_API sonde_status sonde_b_mode(sonde_context* context, const sonde_field* envelope,
                                    double reference, double dynamic_range,
                                    const sonde_field* decibels);

#ifdef __cplusplus
}
#endif

#endif
