/* Along which axis of an RF frame the beams run, where nothing records it. */
#ifndef SONDE_FILTERS_BEAM_AXIS_H
#define SONDE_FILTERS_BEAM_AXIS_H

#include "filters/core/volume.h"
#include "filters/tracking/plane.h"

/* Collective. The axis along which the echoes oscillate. For frames that do not show one, such as
 * envelopes, it is the axis with the finer spacing, or else the longer one. */
int beam_axis_of(sonde_job* job, const sonde_volume* frame, const sonde_quantity* echoes,
                 sonde_plane plane);

#endif
