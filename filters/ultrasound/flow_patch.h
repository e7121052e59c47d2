/* The part of a flow around a Doppler gate, on a lattice and on every rank. */
#ifndef SONDE_FILTERS_FLOW_PATCH_H
#define SONDE_FILTERS_FLOW_PATCH_H

#include "filters/ultrasound/probe.h"
#include "filters/ultrasound/vessels.h"

/* Collective. `unit` is the millimetres in a unit of the input's coordinates. The lattices are in
 * mm, and the velocities in the input's unit. An image gives a window of its own samples, and a
 * mesh is sampled as finely as its vessels need. Fails if the gate misses the flow. */
flow_frame flow_patch_of(sonde_job* job, const sonde_input* flow, const sonde_quantity* velocity,
                         double unit, double wavelength, const sonde_doppler_info* gate);

#endif
