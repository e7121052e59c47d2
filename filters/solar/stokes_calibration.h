/* What a Stokes cube's own data say about its noise and its wavelength scale. `owned` is this
 * rank's share of the cube, as owned_part() gives it. Wavelengths are in Angstrom. */
#ifndef SONDE_FILTERS_STOKES_CALIBRATION_H
#define SONDE_FILTERS_STOKES_CALIBRATION_H

#include "filters/core/fields.h"

/* Collective. The standard deviation of I, Q, U and V, in the cube's unit. That of I is taken from
 * V, since granulation hides it. Zeros if the cube has no polarisation. */
void measure_stokes_noise(sonde_job* job, sonde_fields owned, sonde_numbers wavelengths,
                          double noise[4]);

/* Collective. Files are often unclear about air and vacuum. Gives the factor that takes
 * `wavelengths` to air: 1, unless one of the lines is seen only on the other scale. With no
 * `centres`, the lines are those of all presets. */
double factor_to_air(sonde_job* job, sonde_fields owned, sonde_numbers wavelengths,
                     sonde_numbers centres);

/* The rest wavelength of each preset's first line. */
sonde_numbers preset_line_centres(sonde_job* job);
/* Of standard air. */
double refractive_index_of_air(double wavelength);
/* The planes from blue to red. Equal wavelengths keep their order, and NaN comes last. */
int64_t* planes_by_wavelength(sonde_job* job, sonde_numbers wavelengths);

#endif
