/* The pressure field of a probe, and the echoes that it receives. Units as in sonde/transducer.h.
 *
 * Pressure is the Rayleigh integral at the centre frequency's wavenumber, in units of rho c u,
 * where u is the amplitude of the surface's velocity. Nothing is sent backwards.
 * sonde_probe_set_summation() says how the integral is summed. */
#ifndef SONDE_ACOUSTICS_H
#define SONDE_ACOUSTICS_H

#include <sonde/transducer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* At f MHz the loss is attenuation f^exponent dB for each cm. There is no dispersion. */
typedef struct sonde_medium {
  double sound_speed;
  double attenuation;
  double attenuation_exponent;
} sonde_medium;

/* 1540 m/s, with no loss. */
SONDE_API sonde_medium sonde_medium_defaults(void);

/* Point (i, j, k) lies at origin + i step[0] + j step[1] + k step[2] + position(i, j, k), in the
 * world, and in units of `length_unit` mm. */
typedef struct sonde_sites {
  int64_t size[3];
  double origin[3], step[3][3];
  sonde_field position[3];
  double length_unit;
} sonde_sites;

SONDE_API sonde_sites sonde_sites_defaults(void);

/* ---- Field ---- */

typedef struct sonde_pressure_params {
  sonde_medium medium;
  double time; /* of the snapshot */
} sonde_pressure_params;

SONDE_API sonde_pressure_params sonde_pressure_defaults(void);

/* Each has the size of the sites, or no data. */
typedef struct sonde_pressure_result {
  sonde_field rms;      /* the root of the integral of p^2 over time, over the drive's duration */
  sonde_field peak;     /* the largest |p| */
  sonde_field pressure; /* at the chosen time */
  sonde_field valid;    /* 0 where a position is not finite, or too far for single precision */
} sonde_pressure_result;

/* The field of the probe's own transmit. */
SONDE_API sonde_status sonde_pressure_field(sonde_context* context,
                                            const sonde_pressure_params* params,
                                            const sonde_probe* probe, const sonde_sites* sites,
                                            const sonde_pressure_result* result);

/* ---- Echoes ---- */

/* A scatterer at the distance r sends back reflectivity x (1 mm / r) times the pressure at it. */
typedef struct sonde_scatterers {
  sonde_sites sites;
  sonde_field reflectivity;
} sonde_scatterers;

typedef struct sonde_echo_params {
  sonde_medium medium;
  double sampling_frequency; /* 0 for four times the probe's frequency */
  sonde_transmits transmits;
} sonde_echo_params;

SONDE_API sonde_echo_params sonde_echo_defaults(void);

/* The samples that hold the whole echo of a scatterer at `distance` from the probe's origin. */
SONDE_API sonde_status sonde_echo_sample_count(sonde_context* context,
                                               const sonde_echo_params* params,
                                               const sonde_probe* probe, double distance,
                                               int64_t* samples);

/* The mean pressure on each element, filtered by the probe's response. `rf` has the size (any
 * count of samples, elements, transmits), and sample n is at the time n / sampling_frequency.
 * Scatterers with a value that is not finite are left out, with a warning. */
SONDE_API sonde_status sonde_pulse_echo(sonde_context* context, const sonde_echo_params* params,
                                        const sonde_probe* probe,
                                        const sonde_scatterers* scatterers, const sonde_field* rf);

/* ---- Speckle ---- */

/* An image to fill with scatterers. Both quantities are interpolated linearly, and both the
 * lattice and the displacement are in the world, in any one unit. */
typedef struct sonde_tissue {
  int64_t size[3];
  double origin[3], step[3][3];
  sonde_field reflectivity;
  sonde_field displacement[3];
} sonde_tissue;

typedef struct sonde_speckle_params {
  double wavelength; /* in the tissue's unit */
  /* Scatterers for each resolution cell, which counts as 1 x 2 x 5 wavelengths in a volume, 1 x 2
   * in a plane and 1 on a line. Their strength falls with it, so that the brightness stays. */
  double density;
  double displacement_scale;
  uint64_t seed;
} sonde_speckle_params;

SONDE_API sonde_speckle_params sonde_speckle_defaults(void);

SONDE_API sonde_status sonde_speckle_count(sonde_context* context,
                                           const sonde_speckle_params* params,
                                           const sonde_tissue* tissue, int64_t* count);

/* Scatterers `first` to `first + count - 1`, as x, y, z and reflectivity each. Where they start
 * depends on the seed, their total and the lattice's box alone. */
SONDE_API sonde_status sonde_speckle_fill(sonde_context* context,
                                          const sonde_speckle_params* params,
                                          const sonde_tissue* tissue, int64_t first, int64_t count,
                                          double* scatterers);

#ifdef __cplusplus
}
#endif

#endif
