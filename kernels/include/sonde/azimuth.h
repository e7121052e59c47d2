/* The 180 degree ambiguity of a vector magnetogram, and its heliographic components.
 * docs/azimuth.md has the methods and their limits. */
#ifndef SONDE_AZIMUTH_H
#define SONDE_AZIMUTH_H

#include <sonde/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sonde_azimuth_method {
  SONDE_AZIMUTH_MINIMUM_ENERGY = 0, /* least divergence and current, by annealing */
  SONDE_AZIMUTH_ACUTE_ANGLE = 1     /* nearest to the potential field */
} sonde_azimuth_method;

/* The sky's x axis points west and its y axis to solar north. Lengths share any one unit. */
typedef struct sonde_azimuth_params {
  sonde_azimuth_method method;
  double pixel_size[2];     /* along the image's axes; may be negative; 1 */
  double first_position[2]; /* of pixel (0, 0) on the sky, from the disc's centre */
  double axes[2][2];        /* the image's x and y axes on the sky: unit vectors at right angles */
  double solar_radius;      /* 0, the default, takes the whole map to be at the disc's centre */
  double observer_latitude; /* B0, in degrees */
  double current_weight;    /* of |J| against |div B|; 1 */
  int sweeps;               /* of the annealing; 100 */
  uint64_t seed;
} sonde_azimuth_params;

SONDE_API sonde_azimuth_params sonde_azimuth_defaults(void);

/* Maps. Start from {0}, and set those that are wanted. */
typedef struct sonde_azimuth_result {
  sonde_field azimuth;               /* degrees, from 0 up to 360 */
  sonde_field magnetic_field[3];     /* along the image's axes, and towards the observer */
  sonde_field heliographic_field[3]; /* west, north and radial */
  sonde_field valid;                 /* 0, with NaN in the rest, if not finite or off the limb */
} sonde_azimuth_result;

/* The maps have the size (nx, ny, 1), and angles in degrees as in sonde/stokes.h. */
SONDE_API sonde_status sonde_azimuth_resolve(sonde_context* context,
                                             const sonde_azimuth_params* params, int64_t nx,
                                             int64_t ny, const sonde_field* strength,
                                             const sonde_field* inclination,
                                             const sonde_field* azimuth,
                                             const sonde_azimuth_result* result);

#ifdef __cplusplus
}
#endif

#endif
