/* What the strain stages share: their options, the displacement that they read, and their arrays.
 */
#ifndef SONDE_FILTERS_MOTION_H
#define SONDE_FILTERS_MOTION_H

#include "filters/tracking/directions.h"

#include <sonde/strain.h>

typedef struct sonde_strain_settings {
  const char* displacement;
  int radius; /* 0 to have it chosen */
  sonde_strain_params strain;
  wall_settings wall;
} sonde_strain_settings;
extern const sonde_option strain_options[];

/* The first rows of a port's arrays. The last five need beams or a wall. */
/* clang-format off */
#define STRAIN_ARRAYS(valid_name, valid_help)                                                      \
  {"Strain", "1", "In world axes; stretching is positive.", 6, SONDE_FLOAT32, "XX YY ZZ XY YZ XZ"},\
  {"MaximumPrincipalStrain", "1", "The largest eigenvalue; of a plane, within it."},               \
  {"MinimumPrincipalStrain", "1", "The smallest."},                                                \
  {"MaximumShearStrain", "1", "Half their difference."},                                           \
  {valid_name, "1", valid_help, 1, SONDE_UINT8},                                                   \
  {"AxialStrain", "1", "For ultrasound: along the beams."},                                        \
  {"LateralStrain", "1", "For ultrasound: across them."},                                          \
  {"RadialStrain", "1", "With a Lumen or a Center: across the wall."},                             \
  {"CircumferentialStrain", "1", "Along the outline, or round the centre."},                       \
  {"RadialShearStrain", "1", "The tensor's component between these two directions."}
/* clang-format on */
enum {
  VALID_STRAIN_ARRAY = 4,
  AXIAL_STRAIN_ARRAY,
  LATERAL_STRAIN_ARRAY,
  RADIAL_STRAIN_ARRAY,
  MOST_STRAIN_ARRAYS = RADIAL_STRAIN_ARRAY + 3
};

typedef struct sonde_motion {
  sonde_quantity vectors;
  sonde_volume volume;
  int axial, lateral; /* the grid's axes; -1 if not known */
  bool has_slanted_beams;
  unsigned arrays; /* a bit for each of the STRAIN_ARRAYS that it gives */
  sonde_strain_params strain;
} sonde_motion;

static inline bool has_strain_array(unsigned arrays, int array) { return arrays >> array & 1U; }

/* Collective. */
sonde_motion motion_of(sonde_job* job, const sonde_strain_settings* settings,
                       const sonde_input* input);
/* x, y and z of each sample. */
sonde_numbers places_in(sonde_job* job, const sonde_grid* grid, sonde_box box);
/* What seems to move in a lumen is blood, or the wall's side lobes, and must stay out of the wall's
 * fits. So the vectors in the outline's closed loops become missing. */
sonde_fields without_lumen(sonde_job* job, const sonde_motion* motion, const lumen_outline* outline,
                           sonde_vector axis, sonde_box box, sonde_fields vectors);
/* A box of the grid with the values in `vectors`. Without components, the tissue is at rest. */
sonde_displacement displacement_over(const sonde_motion* motion, sonde_box box,
                                     sonde_fields vectors);
/* `arrays` are in the order of the STRAIN_ARRAYS. */
sonde_strain_result strain_result_in(const sonde_motion* motion, const sonde_fields* arrays);
/* These two fill their arrays from the tensor, which the kernel has given. */
void project_on_slanted_beams(sonde_job* job, const sonde_motion* motion, sonde_numbers places,
                              const sonde_fields* arrays);
void project_on_wall(sonde_job* job, const strain_directions* wall, sonde_fields gradient,
                     const sonde_fields* arrays);

#endif
