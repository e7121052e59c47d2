/* Finds a scene's density and its temperature, which may follow from a pressure or an energy. */
#ifndef SONDE_FILTERS_RAY_GAS_SCALARS_H
#define SONDE_FILTERS_RAY_GAS_SCALARS_H

#include "filters/solar/ray_scene.h"

/* Collective. It may replace the scene's input. */
void select_density_and_temperature(sonde_job* job, sonde_scene* scene);

#endif
