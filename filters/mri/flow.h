/* The tissue that a velocity field carries: docs/flow.md. It is simulated apart from the still
 * tissue, and the two signals add up. */
#ifndef SONDE_FILTERS_MRI_FLOW_H
#define SONDE_FILTERS_MRI_FLOW_H

#include "filters/core/flow_lattice.h"
#include "filters/core/points.h"

typedef struct sonde_moving_tissue {
  sonde_batch voxels; /* the quantities where it moves, as a list without positions or results */
  sonde_spins spins;  /* for the caller to make of those, as of any other batch */
  sonde_flow_lattice lattice;
  const sonde_bloch_params* solver;
} sonde_moving_tissue;

/* Collective. Whether it is not 0 at the first input's present time. Refuses an absurd one. */
bool has_velocity(sonde_job* job, const sonde_quantity* velocity);

/* Collective. NULL if the first input has no volume for a flow to fill, as a cloud or a line, or
 * if its velocity is a constant 0. If nothing else moves it, the lattice has no voxels. `sample` is
 * weigh_phantom()'s. The request's members after `start` are worked out here. */
sonde_moving_tissue* moving_tissue_of(sonde_job* job, sonde_flow_request request,
                                      sonde_mean_sample sample, const sonde_waveform* rows,
                                      const sonde_bloch_params* solver);

/* A batch's spins without their velocity, and without weight where the flow stands for them. */
sonde_spins still_spins(sonde_job* job, const sonde_moving_tissue* tissue, const sonde_batch* batch,
                        sonde_spins spins);
/* Where a batch's samples move, replaces their results by what lies there after these rows. */
void show_moving_tissue(sonde_job* job, const sonde_moving_tissue* tissue,
                        const sonde_waveform* rows, const sonde_batch* batch);
/* Adds this rank's share. It takes most of the present part of the progress bar, and leaves the
 * rest. */
void add_moving_signal(sonde_job* job, const sonde_moving_tissue* tissue,
                       const sonde_waveform* rows, double* signal);

#endif
