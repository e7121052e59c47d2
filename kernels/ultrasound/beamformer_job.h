/* What the beamformer's front end hands to its drivers. Times are given as paths, in mm. */
#ifndef SONDE_ACOUSTICS_BEAMFORMER_JOB_H
#define SONDE_ACOUSTICS_BEAMFORMER_JOB_H

#include "ultrasound/job.h"

/* A window is cos^2 from `flat` outwards, on a pedestal. */
typedef struct window_shape {
  float flat, pedestal;
} window_shape;

typedef struct receiver {
  float centre[3], present;
  float normal[3], unused;
  float axis[3], width_variance; /* of the cone from which it receives; of its face along x */
} receiver;

/* A ray from an end of the active aperture: x or y = offset + slope z. */
typedef struct edge_ray {
  float offset, slope;
} edge_ray;

/* A transmit's wavefront, as in beam.h. */
typedef struct sent_beam {
  float centre[3], direction[3], curvature, start;
  float variance,
      widest_variance; /* of the aperture as the beam sees it: the sum, and the larger */
  edge_ray edges[2][2];
  float spread[2];  /* the angle of diffraction along x and y: wavelength over aperture */
  float share;      /* in the compounded image, unless that is made of lines */
  bool is_coherent; /* the delays do form this wavefront */
} sent_beam;

enum {
  SUM_REAL,
  SUM_IMAGINARY,
  SUM_ENVELOPE,
  SUM_VALID,
  SUM_DIRECTION, /* three, and then their weight. All four may be left out */
  SUM_SHARE = SUM_DIRECTION + 3,
  SUM_COUNT
};

enum {
  PULSE_MULTIPLE = 16, /* the widest lane */
  MOST_PULSES_AT_ONCE = 32
};

/* One call adds the transmits from `first` on: to the sums of one pulse, or to an ensemble's IQ. */
typedef struct beamformer_job {
  int64_t size[3], pixels;
  const float* coordinates[3];
  const float* to_baseband; /* exp(-2 i wavenumber z) for each z */

  const receiver* receivers;
  int32_t elements;
  float element_variance, lens_path; /* the means over the elements */
  float wavenumber;
  float twice_f_number, edge_width;
  window_shape window;
  float low[3], high[3]; /* the bounds of the elements' centres */
  bool aperture_slides;  /* it stays on the array, for pixels that lie beside it */

  const sent_beam* beams;
  int32_t beam_count, first, count;
  bool lines, incoherent;

  /* Channels of `input_length` floats are filtered into complex baseband, whose first two and last
   * two samples are 0. Each float is there for `pulse_stride` pulses, of which `pulses` count. */
  const float* input;
  int64_t input_length, first_pulse;
  int32_t pulses, pulse_stride;
  channel_filter filter;
  float first_path, samples_per_mm, turns_per_mm;

  int sum_count;
  float* sums[SUM_COUNT];
  float* iq; /* of the first pixel's first pulse */
  int64_t iq_stride;
} beamformer_job;

typedef sonde_status beamformer_driver(sonde_context*, const beamformer_job*);
SONDE_DECLARE_VARIANTS(beamformer_driver, sonde_delay_and_sum_f32);
SONDE_DECLARE_VARIANTS(beamformer_driver, sonde_sum_ensemble_f32);

#endif
