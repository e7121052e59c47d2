/* The units of a scene's plasma. A scale is what one unit of an array is worth in the kernels', or
 * NaN if that is not known. */
#ifndef SONDE_FILTERS_RAY_GAS_UNITS_H
#define SONDE_FILTERS_RAY_GAS_UNITS_H

#include "filters/solar/ray_scene.h"

extern const char* const plasma_names[PLASMA_QUANTITIES];

/* As it is set or recorded. `array` may be NULL. */
double given_plasma_scale(sonde_job* job, const sonde_scene* scene, sonde_plasma_quantity which,
                          const char* array);
/* Of pressure over density: mu m_p v^2 / k. */
double temperature_in_code_units(const sonde_scene* scene);
/* That in which the magnetic pressure is B^2 / 2. */
double field_in_code_units(const sonde_scene* scene);
/* Data in cgs or SI have their own units of field and time, whatever those of length are. */
bool could_be_a_codes_unit(double velocity_unit);
bool is_in_code_units(sonde_job* job, const sonde_scene* scene, const char* array);

/* A scale that is not known is guessed to be 1. */
void set_plasma(sonde_scene* scene, sonde_plasma_quantity which, sonde_quantity quantity,
                double scale);
/* Where a reader has said that the numbers are a code's own, no value makes 1 a plausible unit. */
void require_known_unit(sonde_job* job, const sonde_scene* scene, sonde_plasma_quantity which);

#endif
