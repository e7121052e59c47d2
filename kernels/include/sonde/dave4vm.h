/* The plasma's velocity from two vector magnetograms, and the energy and helicity that it carries
 * through the surface. docs/dave4vm.md has the method. */
#ifndef SONDE_DAVE4VM_H
#define SONDE_DAVE4VM_H

#include <sonde/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sonde_dave4vm_shape {
  SONDE_DAVE4VM_HANN = 0, /* the weights fall as a squared cosine along each axis */
  SONDE_DAVE4VM_FLAT = 1
} sonde_dave4vm_shape;

typedef struct sonde_dave4vm_params {
  int window; /* its side in pixels, from 5 to 129; an even number counts as the next odd one; 21 */
  sonde_dave4vm_shape shape;
  double pixel_size[2]; /* km; 1 */
  double interval;      /* s from the first frame to the second; 1 */
  /* The image's x and y and the surface's upward normal, as unit vectors at right angles. All
   * vectors that go in and come out have the components in which these are given. */
  double axes[3][3];
  double minimum_field;  /* G; a pixel with a weaker field is not valid; 0 */
  double maximum_shift;  /* pixels; a faster flow across the field is not valid; 2 */
  double reversal_field; /* G; a stronger horizontal field that turns round is left out; 300 */
} sonde_dave4vm_params;

SONDE_API sonde_dave4vm_params sonde_dave4vm_defaults(void);

/* The field in G, in maps of the size (nx, ny, 1). NaN and infinite pixels count as missing. */
typedef struct sonde_dave4vm_frames {
  int64_t size[2];
  sonde_field first[3], second[3];
} sonde_dave4vm_frames;

/* Why a pixel is not valid. */
typedef enum sonde_dave4vm_flaw {
  SONDE_DAVE4VM_NO_FLAW = 0,
  SONDE_DAVE4VM_NO_SIGNAL = 1,  /* the field is missing, weak or noise, or it moves too far */
  SONDE_DAVE4VM_UNRESOLVED = 2, /* it varies from one pixel to the next */
  SONDE_DAVE4VM_FEATURELESS = 3 /* it is too even to tell its motion from its compression */
} sonde_dave4vm_flaw;

/* Start from {0}, and set the maps that are wanted. A pixel that is not valid holds NaN. */
typedef struct sonde_dave4vm_result {
  sonde_field velocity[3];      /* km/s */
  sonde_field perpendicular[3]; /* its part across the field */
  sonde_field poynting_flux;    /* erg/cm^2/s, upwards */
  sonde_field helicity_flux;    /* Mx^2/cm^2/s, upwards */
  sonde_field valid;
  sonde_field flaw; /* a sonde_dave4vm_flaw */
  /* The frames' pixels to compute; the maps have this size. (0, 0) stands for all. */
  int64_t first_pixel[2], size[2];
} sonde_dave4vm_result;

/* Frames that reach so many pixels beyond a part of a map give it the flow that it has in the
 * whole. */
SONDE_API int sonde_dave4vm_halo(const sonde_dave4vm_params* parameters);

/* The vector potential, in G km along the image's x and y, of the current-free field that has the
 * frames' mean normal component. It has no divergence and no normal component. Missing pixels have
 * no flux, and so has the plane around the map, unless that is `periodic`. */
SONDE_API sonde_status sonde_dave4vm_potential(sonde_context* context,
                                               const sonde_dave4vm_params* parameters,
                                               const sonde_dave4vm_frames* frames, bool periodic,
                                               const sonde_field potential[2]);

/* `potential` covers the result's pixels. It may be NULL if the helicity flux is not wanted. */
SONDE_API sonde_status sonde_dave4vm(sonde_context* context, const sonde_dave4vm_params* parameters,
                                     const sonde_dave4vm_frames* frames,
                                     const sonde_field potential[2],
                                     const sonde_dave4vm_result* result);

#ifdef __cplusplus
}
#endif

#endif
