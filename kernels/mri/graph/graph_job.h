/* What the phase graph's front end hands to a driver. docs/phase-graph.md has the method.
 *
 * A site is a point spin whose magnetisation is sorted into states, by how far the gradients have
 * wound it. All sites of a job have the same states, which lie in numbered slots. The drivers know
 * nothing of their windings: a program tells them which slots each pulse mixes, and which are
 * heard. Moments are in turns for each unit of the coordinates, and times in ms. */
#ifndef SONDE_GRAPH_JOB_H
#define SONDE_GRAPH_JOB_H

#include "mri/bloch/bloch_job.h"
#include "mri/graph/growing.h"

#include <math.h>

/* A voxel is a record of numbers: a spin's inputs, then these. */
enum {
  VOXEL_T2_STAR = IN_COUNT,
  VOXEL_DIFFUSIVITY,                 /* six; of a scalar only the first */
  VOXEL_MAPS = VOXEL_DIFFUSIVITY + 6 /* two for each shim, and then two for each coil */
};

enum {
  LONGEST_READOUT = 256,
  MOST_LAYERS = 8 /* of one site */
};

/* ---- The sequence ---- */

/* In the order of a Bloch step's first four numbers. */
typedef struct dephasing {
  double k[3], time;
} dephasing;

/* Free precession, and then a pulse. */
typedef struct graph_step {
  dephasing free; /* from the end of the last pulse */
  double phasor[2];
  int32_t kind; /* of the pulse; -1 for none */
  int32_t map;  /* where a site keeps the kind's map */
  bool solves;  /* the map is not there yet */
} graph_step;

typedef struct graph_pulse {
  int64_t first_run; /* in the program of pulses */
  int shim;          /* -1 for none */
} graph_pulse;

/* Samples that follow each other without a pause. */
typedef struct graph_readout {
  dephasing lead; /* from the end of the last pulse to the first sample */
  int64_t first_sample;
  /* Each sample's dephasing since the first is in the offsets, from this one on. Of a steady
   * readout, they have only the step from sample to sample. */
  int64_t first_offset;
  int32_t count;
  bool is_steady;
} graph_readout;

typedef struct graph_sequence {
  GROWING(graph_step) steps;
  GROWING(graph_pulse) pulses; /* one of each kind */
  GROWING(graph_readout) readouts;
  GROWING(dephasing) offsets;
  bloch_program solutions;
  int64_t samples;
  int maps;
} graph_sequence;

#ifdef __CUDACC__
#define GRAPH_FUNCTION static __device__ __forceinline__
#else
#define GRAPH_FUNCTION static inline
#endif
GRAPH_FUNCTION dephasing sample_offset(const dephasing* offsets, const graph_readout* readout,
                                       int sample) {
  const dephasing* own = &offsets[readout->first_offset + (readout->is_steady ? 0 : sample)];
  const double times = readout->is_steady ? sample : 1;
  const dephasing offset = {{times * own->k[0], times * own->k[1], times * own->k[2]},
                            times * own->time};
  return offset;
}

/* ---- The program ---- */

/* A state that is in the band for some of a readout's samples. */
typedef struct graph_echo {
  dephasing state; /* at the readout's first sample */
  float b[6];      /* s/mm^2, from the last pulse's centre: the factors of the diffusivities */
  float weight;    /* in the measure of errors */
  int32_t slot, readout;
  int16_t first, count; /* the state's time keeps its sign over these samples */
  /* 0 for a transverse state. How often a longitudinal one counts in Mz, whose states come in
   * conjugate pairs. */
  int16_t along_z;
} graph_echo;

/* The slots of F(K), F(-K) and Z(K), which a pulse mixes in place. In a step's first row K is 0,
 * and there is no F(-K). */
enum {
  SIDE_PLUS,
  SIDE_MINUS,
  SIDE_Z,
  SIDES
};
typedef struct graph_row {
  int32_t slots[SIDES];
} graph_row;

typedef struct graph_merge {
  int32_t from, into;
} graph_merge;

/* How many of each a step has, in the order in which it does them. */
typedef struct graph_counts {
  int32_t echoes, fades, merges, clears, rows;
} graph_counts;

/* Slots 0 and 1 start with the initial F(0) and Z(0). */
typedef struct graph_program {
  GROWING(graph_counts) counts;
  GROWING(graph_echo) echoes;
  GROWING(int32_t) fades; /* by diffusion */
  GROWING(float) b;       /* for each fade, as many as there are diffusivities */
  GROWING(graph_merge) merges;
  GROWING(int32_t) clears;
  GROWING(graph_row) rows;
  int32_t slots;
} graph_program;

/* ---- Sites ---- */

/* Its echoes are summed over its layers, which follow each other from `position` on. */
typedef struct graph_site {
  double position[3];
  int32_t voxel, layers;
} graph_site;

/* Gives a site's echoes to the signal. Emitters share a site if they have its tissue, and lie apart
 * from it only in directions in which no pulse selects. */
typedef struct graph_emitter {
  double position[3], weight;
  int32_t voxel, site;
} graph_emitter;

typedef struct graph_job {
  const graph_sequence* sequence;
  const graph_program* program;
  const double* voxels;
  const graph_site* sites;
  const graph_emitter* emitters;
  int64_t voxel_count, site_count, emitter_count;
  int voxel_numbers, diffusivities, shims, coils;
  double layer_step[3], layer_weights[MOST_LAYERS];
  /* One of the two: */
  double* signal;     /* the driver adds to it */
  double* amplitudes; /* [echo][real, imaginary][site] */
} graph_job;

typedef sonde_status graph_driver(sonde_context* context, const graph_job* job);
SONDE_DECLARE_VARIANTS(graph_driver, sonde_graph_f32);
SONDE_DECLARE_VARIANTS(graph_driver, sonde_graph_f64);

/* ---- Probes: the sites on which a program is tried while it is made, always on the CPU ---- */

/* The share of its power that a step passes on, from F to F and so on, in the mean over probes. */
typedef struct graph_transfer {
  float kept, refocused, excited, stored, rested;
} graph_transfer;

enum {
  PROBE_NUMBERS = 20, /* the most that a probe takes, beside its maps */
  MAP_NUMBERS = 12
};

/* The job's sites have one layer each, and are a multiple of SONDE_WIDEST_LANE. */
typedef struct graph_probes {
  graph_job job;
  void* solved; /* room for each probe, its map of a step and those of each kind of pulse */
  void* slots;  /* room for two numbers for each slot and probe */
} graph_probes;

typedef enum probe_action {
  PROBES_SOLVE,
  PROBES_START,
  PROBES_PLAY /* the job's program has only this step; it gives the job's amplitudes */
} probe_action;

/* `powers` may be NULL. Else they get the mean square of each side of each row. */
typedef void graph_prober(const graph_probes* probes, probe_action action, int64_t step,
                          graph_transfer* transfer, float* powers);
#ifndef __CUDACC__
SONDE_DECLARE_VARIANTS(graph_prober, sonde_probe_f32);
SONDE_DECLARE_VARIANTS(graph_prober, sonde_probe_f64);
#endif

#endif
