/* Finds a scene's vectors. ray_gas.h has the calls that add them to it. */
#ifndef SONDE_FILTERS_RAY_GAS_VECTORS_H
#define SONDE_FILTERS_RAY_GAS_VECTORS_H

#include "filters/solar/ray_gas_names.h"
#include "filters/solar/ray_scene.h"

/* Collective. A run in two dimensions may have vectors of two components. */
bool has_all_components(sonde_job* job, const sonde_scene* scene, const sonde_vector_parts* parts);
/* Collective. For a selector that has no constant, and whose default is `name`. */
sonde_vector_parts select_vector_parts(sonde_job* job, const sonde_scene* scene, const char* option,
                                       const char* selected, const char* name, const char* usual);

#endif
