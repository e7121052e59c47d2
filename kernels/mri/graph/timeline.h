/* A waveform as the phase graph sees it: pulses, what the gradients wind between their centres, and
 * readouts. */
#ifndef SONDE_GRAPH_TIMELINE_H
#define SONDE_GRAPH_TIMELINE_H

#include "mri/graph/graph_job.h"

/* With the integrals over time of k and of its products, in the order XX, YY, ZZ, XY, YZ, XZ. */
typedef struct k_history {
  dephasing total;
  double first[3], second[6];
} k_history;

/* All windings start at the last pulse's centre. */
typedef struct timed_step {
  k_history to_center;
  int64_t first_readout, end_readout;
} timed_step;

typedef struct timed_readout {
  dephasing to_start;
  k_history to_middle;
  double low[3], high[3]; /* the box around its samples' offsets */
} timed_readout;

/* The last two steps have no pulse. One leads to the waveform's end. The other takes no time, and
 * has a readout of one sample, which is no part of the signal and hears the final states. */
typedef struct graph_timeline {
  graph_sequence sequence;
  GROWING(timed_step) steps;
  GROWING(timed_readout) readouts;
  pulse_list pulses;
  const sonde_waveform* waveform;
  const sonde_labels* labels; /* the caller sets them */
  double gamma, length_unit;
} graph_timeline;

/* A readout is cut where diffusion at `diffusivity` would change by the tolerance within it.
 * Release the timeline even after a failure. */
sonde_status sonde_read_timeline(sonde_context* context, const sonde_bloch_params* params,
                                 const sonde_waveform* waveform, const sonde_spins* spins,
                                 double diffusivity, graph_timeline* timeline);
void sonde_release_timeline(graph_timeline* timeline);

/* Where the trajectory puts a sample. */
static inline dephasing meant_winding(const graph_timeline* timeline, int64_t sample) {
  double* const* k = timeline->labels->k;
  const double unit = timeline->length_unit;
  return (dephasing){{unit * k[0][sample], unit * k[1][sample], unit * k[2][sample]}, 0.0};
}
dephasing sonde_row_dephasing(const graph_timeline* timeline, int64_t row);

/* The factors of the diffusivities, in s/mm^2, for a state that starts with the winding `k`. A
 * longitudinal one keeps it. With one diffusivity, only b[0] counts. */
void sonde_diffusion_weights(const graph_timeline* timeline, const double k[3],
                             const k_history* over, bool is_transverse, int diffusivities,
                             float b[6]);

static inline dephasing dephasing_plus(dephasing a, double factor, dephasing b) {
  return (dephasing){{a.k[0] + factor * b.k[0], a.k[1] + factor * b.k[1], a.k[2] + factor * b.k[2]},
                     a.time + factor * b.time};
}

#endif
