/* Delay and sum of channel data, simulated or measured. Units as in sonde/transducer.h. */
#ifndef SONDE_BEAMFORMER_H
#define SONDE_BEAMFORMER_H

#include <sonde/transducer.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  SONDE_MOST_PULSES = 512 /* in an ensemble */
};

/* Sample n is at start_time + n / sampling_frequency, on the clock of the transmits' delays, on
 * which an echo's time is that of its centre. */
typedef struct sonde_channels {
  int64_t size[3];       /* samples, elements, transmits */
  sonde_field signal[2]; /* RF; or I and Q, with RF = Re((I + i Q) exp(2 pi i demodulation t)) */
  double sampling_frequency;
  double start_time;
  double demodulation_frequency; /* 0 for the probe's frequency */
  sonde_transmits transmits;
  int64_t pulses; /* of an ensemble, each with all transmits, along the third axis; 0 means 1 */
} sonde_channels;

typedef enum sonde_compounding {
  SONDE_COMPOUNDING_AUTO = 0,       /* lines for focused beams side by side, else coherent */
  SONDE_COMPOUNDING_COHERENT = 1,   /* the mean of the transmits' analytic images */
  SONDE_COMPOUNDING_INCOHERENT = 2, /* the same RF, but the mean of their envelopes */
  SONDE_COMPOUNDING_LINES = 3       /* each pixel from the three nearest beams */
} sonde_compounding;

/* Vector flow takes two views. Each has the transmits that lean towards its side or towards
 * neither, and receives from 20 degrees to that side, at twice the f-number. */
typedef enum sonde_side {
  SONDE_SIDE_LEFT = -1, /* towards -x */
  SONDE_SIDE_BOTH = 0,
  SONDE_SIDE_RIGHT = 1
} sonde_side;

typedef struct sonde_beamformer_params {
  int64_t size[3]; /* the image's grid, in the probe's frame */
  double origin[3], spacing[3];
  double sound_speed;
  double f_number; /* depth over the receiving aperture's width; 0 for all elements */
  sonde_apodization apodization;
  sonde_compounding compounding;
  double time_gain; /* dB for each cm of depth */
  sonde_side side;
} sonde_beamformer_params;

SONDE_API sonde_beamformer_params sonde_beamformer_defaults(void);

/* Sums over the elements, with weights of unit norm. Each has the grid's size, or no data. All but
 * `iq` are those of the first pulse. */
typedef struct sonde_beamformer_result {
  sonde_field rf;
  sonde_field envelope;
  sonde_field valid; /* 1 where a transmit reaches the pixel and its echo lies in the record */
  /* I and Q of each pulse of each pixel, packed, or NULL. With the probe's frequency f and the
   * depth z, RF = Re((I + i Q) exp(4 pi i f z / sound_speed)). */
  float* iq;
  /* The mean of the unit vectors along which the sound comes to the pixel and of those from the
   * elements that hear it. Motion along it shifts the echo. */
  sonde_field direction[3];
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
