/* The part of a flow around a Doppler gate, on a lattice and on every rank. */
#ifndef SONDE_FILTERS_FLOW_PATCH_H
#define SONDE_FILTERS_FLOW_PATCH_H

#include "filters/ultrasound/probe.h"

#include <sonde/doppler.h>

typedef struct sonde_flow_patch {
  sonde_even_lattice lattice; /* in mm */
  sonde_field velocity[3];    /* in the input's unit */
  float* values;              /* those, packed */
} sonde_flow_patch;

/* Collective. `unit` is the millimetres in a unit of the input's coordinates. An image gives a
 * window of its own samples, and a mesh is sampled at half a wavelength or so. Fails if the gate
 * misses the flow. The values last until job_free() or the job's end. */
sonde_flow_patch flow_patch_of(sonde_job* job, const sonde_input* flow,
                               const sonde_quantity* velocity, double unit, double wavelength,
                               const sonde_doppler_info* gate);

#endif
