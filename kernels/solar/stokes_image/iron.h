/* Neutral iron in LTE: how many atoms absorb, and how their lines are damped. */
#ifndef SONDE_STOKES_IMAGE_IRON_H
#define SONDE_STOKES_IMAGE_IRON_H

#include "solar/stokes_image/polarised_job.h"

/* Checks the atomic data, and fills the terms of each line and the thermal speed. */
sonde_status sonde_iron_terms(sonde_context* context, const sonde_stokes_image_params* parameters,
                              solver_optics* optics);

/* Fills GAS_TABLE_FLOATS, for a wavelength in Angstrom. */
sonde_status sonde_fill_line_tables(sonde_context* context, double wavelength, float* tables);

#endif
