/* Ultrasound apertures as sets of monopoles, and their transmits.
 *
 * Lengths are in mm, times in microseconds, frequencies in MHz, speeds in m/s and angles in
 * degrees. In a probe's own frame x is lateral, y is the elevation and z is the depth. */
#ifndef SONDE_TRANSDUCER_H
#define SONDE_TRANSDUCER_H

#include <sonde/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sonde_baffle {
  SONDE_BAFFLE_SOFT = 0, /* a monopole radiates as the cosine of the angle from its normal */
  SONDE_BAFFLE_RIGID = 1
} sonde_baffle;

/* What all monopoles of an aperture share. Each emits sin(2 pi frequency t) for `cycles` periods,
 * centred on its delay and filtered by the probe's response. */
typedef struct sonde_emission {
  double frequency;
  double bandwidth; /* percent of the frequency, at -6 dB in pulse-echo */
  double cycles;    /* 0 for a continuous wave */
  sonde_baffle baffle;
  bool line_sources; /* two dimensions: waves spread as 1/sqrt(r), and the elevation is ignored */
} sonde_emission;

/* ---- Apertures ---- */

/* Any set of monopoles, in world axes. Each field has the size (count, 1, 1), or is a constant. */
typedef struct sonde_aperture {
  int64_t count;
  sonde_field position[3], normal[3];
  sonde_field element;    /* the channel, from 0 */
  sonde_field area;       /* mm^2; for line sources the width in mm */
  sonde_field lens_delay; /* on the way out and on the way back */
  sonde_field delay;      /* of the aperture's own transmit; NaN switches a monopole off */
  sonde_field weight;
  double lateral[3]; /* the probe's x axis; its z axis is the mean normal */
  sonde_emission emission;
  void* storage; /* for sonde_transducer_release() */
} sonde_aperture;

/* No monopoles yet. They face +z, form one element, and have area 1, weight 1 and no delays. */
SONDE_API sonde_aperture sonde_aperture_defaults(void);

typedef enum sonde_transducer_shape {
  SONDE_TRANSDUCER_LINEAR = 0,
  SONDE_TRANSDUCER_CONVEX = 1,
  SONDE_TRANSDUCER_MATRIX = 2,
  SONDE_TRANSDUCER_PISTON = 3 /* one flat element, whose two diameters are its size */
} sonde_transducer_shape;

typedef enum sonde_wavefront {
  SONDE_WAVEFRONT_FOCUSED = 0,
  SONDE_WAVEFRONT_PLANE = 1
} sonde_wavefront;

typedef enum sonde_apodization {
  SONDE_APODIZATION_NONE = 0,
  SONDE_APODIZATION_HANN = 1,
  SONDE_APODIZATION_HAMMING = 2,
  SONDE_APODIZATION_TUKEY = 3 /* flat over the middle half */
} sonde_apodization;

/* Where an element lies, and by how many degrees it is turned towards +x and +y. */
typedef struct sonde_element_pose {
  double centre[3], tilt[2];
} sonde_element_pose;

typedef struct sonde_transducer_params {
  sonde_transducer_shape shape;
  int elements[2]; /* only a matrix reads the second count and the second pitch */
  double pitch[2], element_size[2];
  double curvature_radius; /* of a convex array */
  double elevation_focus;  /* of a linear or convex array's lens; 0 for none */
  double monopole_spacing; /* the most, in wavelengths */
  double sound_speed;
  sonde_emission emission;

  sonde_wavefront wavefront;
  double focus[3];    /* behind the aperture, the source of a diverging wave; the origin for none */
  double steering[2]; /* turns the focus or the plane wave towards +x and +y */
  sonde_apodization apodization;
  int active[2][2]; /* the first and last element along x and y; -1 is the last of all */

  /* Of each element of a linear array, in place of the pitch, for one of any other form. Or NULL.
   */
  const sonde_element_pose* poses;
} sonde_transducer_params;

/* A linear array of 128 elements at 7.6 MHz, focused at 20 mm. */
SONDE_API sonde_transducer_params sonde_transducer_defaults(void);

/* The aperture is centred on the origin and faces +z. Its fields are arrays of doubles, which the
 * caller may change. Release it whether or not the call succeeds. */
SONDE_API sonde_status sonde_transducer_create(sonde_context* context,
                                               const sonde_transducer_params* params,
                                               sonde_aperture* aperture);
SONDE_API void sonde_transducer_release(sonde_aperture* aperture);

/* ---- Probes ---- */

/* An aperture that has been checked and laid out for the kernels. It keeps no reference to the
 * aperture or the context, and several threads may use it at once. */
typedef struct sonde_probe sonde_probe;

SONDE_API sonde_status sonde_probe_create(sonde_context* context, const sonde_aperture* aperture,
                                          sonde_probe** probe);
SONDE_API void sonde_probe_destroy(sonde_probe* probe);

typedef enum sonde_summation {
  /* If the elements are like rectangles or ellipses, each an even grid of monopoles, the sums are
   * those of their whole surfaces, by tables or by Gauss nodes. Else they run over the monopoles.
   */
  SONDE_SUMMATION_AUTO = 0,
  SONDE_SUMMATION_MONOPOLES = 1
} sonde_summation;

/* For all later fields, echoes and Doppler samples. No other thread may be using the probe. */
SONDE_API void sonde_probe_set_summation(sonde_probe* probe, sonde_summation summation);

typedef struct sonde_probe_info {
  int64_t elements;
  double origin[3];       /* the middle of the aperture's front, in the world */
  double axes[3][3];      /* the probe's x, y and z axis, in the world */
  double low[3], high[3]; /* the monopoles' bounds, in the probe's frame */
  sonde_emission emission;
  const double *delay, *weight; /* of each element in the probe's own transmit */
  double row_span;              /* of the elements' centres along y; 0 for a single row */
} sonde_probe_info;

SONDE_API const sonde_probe_info* sonde_probe_describe(const sonde_probe* probe);

/* ---- Transmits ---- */

/* Element e of transmit t is at [t * elements + e]. A delay of NaN switches an element off. With
 * `count` 0 the probe's own transmit is meant. */
typedef struct sonde_transmits {
  int64_t count;
  const double* delay;
  const double* weight; /* NULL for 1 */
} sonde_transmits;

typedef enum sonde_scan {
  SONDE_SCAN_PLANE_WAVES = 0, /* from the probe's active elements, with their weights */
  SONDE_SCAN_LINES = 1,       /* focused, from a sub-aperture that walks along the array */
  SONDE_SCAN_SECTOR = 2       /* focused and steered, from the probe's active elements */
} sonde_scan;

typedef struct sonde_scan_params {
  sonde_scan scan;
  int64_t count;
  double angles[2];      /* the first and the last, towards +x; not for lines */
  double focal_depth;    /* 0 for that of the probe's own transmit */
  int64_t line_elements; /* along x; 0 for a quarter of the array, and less at its ends */
  double sound_speed;
} sonde_scan_params;

SONDE_API sonde_scan_params sonde_scan_defaults(void);

/* Fills `count` x elements delays and weights. Each transmit starts at time 0. */
SONDE_API sonde_status sonde_scan_transmits(sonde_context* context, const sonde_scan_params* params,
                                            const sonde_probe* probe, double* delay,
                                            double* weight);

#ifdef __cplusplus
}
#endif

#endif
