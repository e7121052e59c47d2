/* The geometry of a transmitted wave, in the probe's frame. */
#ifndef SONDE_ACOUSTICS_BEAM_H
#define SONDE_ACOUSTICS_BEAM_H

#include "ultrasound/beamformer_job.h"

#include <sonde/transducer.h>

/* A wave that passes `centre` along `direction`. Its focus is 1 / curvature further on: behind the
 * aperture for a diverging wave, and nowhere for a plane one. */
typedef struct wavefront {
  double centre[3], direction[3], curvature;
} wavefront;

/* How much later than at its centre the wave passes a point before its focus, in mm. */
double sonde_wavefront_path(const wavefront* front, const double point[3]);

/* The wavefront that fits a transmit's delays best. */
typedef struct beam {
  wavefront front;
  double start;         /* the sound speed times the time at which it passes its centre */
  double variance[2];   /* of the active elements' x and y */
  double ends[2][2][3]; /* the first and the last active element along x, and along y */
  double misfit;        /* RMS, in mm */
  bool focused;         /* the curvature is positive, and large enough to matter */
} beam;

/* `speed` is in mm/us. */
beam sonde_fit_beam(const sonde_probe* probe, const sonde_transmits* transmits, int64_t transmit,
                    double speed);

/* The ray of a wave that leaves the aperture at `point`: its slope dx/dz (axis 0) or dy/dz. */
double sonde_ray_slope(const wavefront* front, const double point[3], int axis);

window_shape sonde_window_shape(sonde_apodization kind);
/* `place` runs from -1 to 1 across the window. */
double sonde_window(sonde_apodization kind, double place);

#endif
