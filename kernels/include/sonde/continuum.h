/* Continuum images of a simulation, by radiative transfer in LTE. */
#ifndef SONDE_CONTINUUM_H
#define SONDE_CONTINUUM_H

#include <sonde/rays.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The extinction (1/cm) of gas of solar composition, from temperature (K) and density (g/cm^3),
 * straight from the physics. The wavelength is in Angstrom, in air, from 4000 to 16000. */
SONDE_API sonde_status sonde_continuum_extinction(sonde_context* context, double wavelength,
                                                  const sonde_field* temperature,
                                                  const sonde_field* density,
                                                  const sonde_field* extinction);

typedef struct sonde_continuum_params {
  double wavelength; /* Angstrom, in air; 5000 */
  double refinement; /* multiplies the number of steps where the plasma changes fast; 1 */
} sonde_continuum_params;

SONDE_API sonde_continuum_params sonde_continuum_defaults(void);

/* Each has the size (columns, rows, 1), or no data. A ray that meets an unusable sample (not
 * finite, negative, or at 0 K) gives NaN in all three and 0 in `valid`. */
typedef struct sonde_continuum_result {
  sonde_field intensity;     /* erg/s/cm^2/Hz/sr */
  sonde_field optical_depth; /* of the whole ray; without it, rays stop where they are opaque */
  sonde_field tau1_height;   /* along up, in the coordinates' unit; NaN on a thinner ray */
  sonde_field valid;
} sonde_continuum_result;

/* A plan: the opacity table of the last wavelength, and working memory. It serves any atmosphere,
 * one thread at a time. */
typedef struct sonde_continuum_plan sonde_continuum_plan;

/* NULL if memory ran out. */
SONDE_API sonde_continuum_plan* sonde_continuum_plan_create(void);
SONDE_API void sonde_continuum_plan_destroy(sonde_continuum_plan* plan);

/* The image of an atmosphere whose blocks make up the whole grid. sonde_view_frame() gives the
 * size of the outputs. */
SONDE_API sonde_status sonde_continuum_image(sonde_context* context, sonde_continuum_plan* plan,
                                             sonde_atmosphere* atmosphere, const sonde_view* view,
                                             const sonde_continuum_params* parameters,
                                             const sonde_continuum_result* outputs);

/* ---- The same in three steps, for a grid that is spread over processes ----
 *
 * Each process traces its blocks and sends every segment to the process that has its pixel, which
 * composites them. Those that come out PENDING go back to be located, and their `tau1_height` then
 * replaces the pixel's. */

typedef struct sonde_continuum_segment {
  sonde_segment segment;
  float intensity;     /* what it emits towards the observer */
  float optical_depth; /* its own; once PENDING, that in front of it */
  float tau1_height;
} sonde_continuum_segment;

/* With `whole_depth` false, a segment's optical depth is not followed once it is opaque.
 * The segments belong to the plan and last until its next call. */
SONDE_API sonde_status sonde_continuum_trace(sonde_context* context, sonde_continuum_plan* plan,
                                             sonde_atmosphere* atmosphere, const sonde_view* view,
                                             const sonde_continuum_params* parameters,
                                             const sonde_pixel_window* window, bool whole_depth,
                                             sonde_continuum_segment** segments, int64_t* count);

/* Takes all segments of the window's pixels, in any order, and leaves them in that order. The
 * outputs have the window's size. */
SONDE_API sonde_status sonde_continuum_composite(sonde_context* context,
                                                 const sonde_pixel_window* window,
                                                 sonde_continuum_segment* segments, int64_t count,
                                                 const sonde_continuum_result* outputs);

/* Sets `tau1_height` in PENDING segments that this atmosphere gave for this view. */
SONDE_API sonde_status sonde_continuum_locate(sonde_context* context, sonde_continuum_plan* plan,
                                              sonde_atmosphere* atmosphere, const sonde_view* view,
                                              const sonde_continuum_params* parameters,
                                              sonde_continuum_segment* segments, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
