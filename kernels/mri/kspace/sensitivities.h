/* Coil sensitivities on an image's grid. */
#ifndef SONDE_KSPACE_SENSITIVITIES_H
#define SONDE_KSPACE_SENSITIVITIES_H

#include "mri/kspace/engine.h"

#include <sonde/kspace.h>

sonde_status sonde_check_sensitivities(sonde_context* context, const sonde_mri_problem* problem);
sonde_status sonde_load_sensitivity(sonde_context* context, const kspace_engine* engine,
                                    const sonde_mri_problem* problem, int coil, planar image);

#endif
