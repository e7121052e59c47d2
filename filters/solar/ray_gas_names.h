/* Finds a simulation's arrays under the names that the common codes give them. */
#ifndef SONDE_FILTERS_RAY_GAS_NAMES_H
#define SONDE_FILTERS_RAY_GAS_NAMES_H

#include "filters/core/input.h"

/* Separated by blanks, the most telling first. Letter case and underscores do not count. */
#define TEMPERATURE_NAMES "temp T Te"
#define DENSITY_NAMES "rho dens"
#define PRESSURE_NAMES "pressure press pres prs p"
#define ENERGY_NAMES "Etot e"
#define VELOCITY_NAMES "velocity vel v u 3DVelocityField 2DVelocityField"
#define MOMENTUM_NAMES "momentum mom m"
#define FIELD_NAMES                                                                                \
  "MagneticField B Bcc CellCenteredB BField BVec mag magnetic 3DMagneticField 2DMagneticField"

/* Whether a selector is empty or None. */
bool selects_none(const char* selected);
/* Whether a selector has its default `name`, and the input no array of that name. */
bool is_left_open(const sonde_input* input, const char* selected, const char* name);

/* NULL if the input has no scalar under any of the names. */
const sonde_quantity* usual_scalar(sonde_job* job, const sonde_input* input, const char* names);

/* What the names of a vector's arrays say of its basis. */
typedef enum sonde_named_basis {
  NAMED_WHOLE,     /* one array of three components */
  NAMED_BY_NUMBER, /* as vel1, or by names that tell nothing */
  NAMED_CARTESIAN, /* as vx */
  NAMED_LOCAL      /* as vr */
} sonde_named_basis;

/* One array of three components, or two or three scalars. With a count of 0 there is no vector. */
typedef struct sonde_vector_parts {
  sonde_quantity at[3];
  int count;
  sonde_named_basis basis;
} sonde_vector_parts;

/* Each of the names may be a vector's, or the stem of its components'. */
sonde_vector_parts usual_vector(sonde_job* job, const sonde_input* input, const char* names);
/* `selected` names a vector, its scalars with blanks or commas between them, or the first of
 * scalars that are named as usual. */
sonde_vector_parts chosen_vector(sonde_job* job, const sonde_input* input, const char* selected);
/* With blanks between them. */
const char* names_of_parts(sonde_job* job, const sonde_vector_parts* parts);

#endif
