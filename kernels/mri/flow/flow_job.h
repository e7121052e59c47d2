/* What the front end hands to a driver. Places count voxels, angles turns, and times ms.
 *
 * A spin is traced back from each node of a fine lattice, and meets the waveform on the way. So the
 * spins of every readout lie evenly, whatever the flow does, and the signal has no noise. The trace
 * ends at the last checkpoint, at which the magnetisation on the nodes was kept. */
#ifndef SONDE_FLOW_JOB_H
#define SONDE_FLOW_JOB_H

#include "core/flow_field.h"
#include "mri/bloch/bloch_job.h"

/* A stretch of time in which a path is one cubic, and RF plays throughout or not at all. */
typedef struct flow_leg {
  flow_instant start, middle;
  float duration;
  float before_rf;     /* the time until the RF's centroid, around which the relaxation is split */
  float moments[4][3]; /* without RF: the turns for each unit of the path's terms */
  float turns;         /* about z, of all spins; they follow the RF */
  int64_t first_step;
  int32_t steps, shim;
  int32_t order; /* of the dephasing between the last pulse and this leg: see FLOW_COPIES */
  bool spoils;   /* Mx and My are lost before this leg */
} flow_leg;

/* Steps of RF and samples are records as in program.h. A sample's count from its gather's time, its
 * STEP_DRIFT is in turns, and it is lost unless STEP_HEARD is 1. */
enum {
  STEP_ALONG = STEP_RF_SQUARE, /* of RF: the s of its middle on the leg's path */
  STEP_DEPHASING = STEP_RF,    /* of a sample: ms from the excitation or the spin echo */
  STEP_HEARD = STEP_RF + 1
};

enum {
  /* Crushers wind more finely than the nodes lie. A spin then has copies, which an interval of
   * order n sets n/FLOW_COPIES turns apart. Their mean keeps the pathways whose orders cancel. */
  FLOW_COPIES = 16,
  FLOW_MOST_ORDERS = 256,    /* of a spoiler: see flow_orders.h */
  FLOW_LONGEST_GATHER = 1024 /* samples */
};

typedef enum flow_checkpoint {
  KEEP_NOTHING,
  KEEP_LONGITUDINAL,
  KEEP_ALL,
  KEEP_ORDERS /* all, before a spoiler whose echoes are followed */
} flow_checkpoint;

/* The time between the two pulses around a checkpoint. */
typedef struct flow_spoiler {
  float moment[STEP_NUMBERS]; /* as a step of no duration */
  float period;
  float own_integral[3]; /* of the k of order 0, over the period */
  float weighting[3][6]; /* the b of order n is the sum of weighting[i] n^i */
  bool goes_on;          /* it equals the one before, whose orders beyond 0 are thus kept */
} flow_spoiler;

/* The magnetisation on the nodes at one time. Mx + i My is kept without its winding. */
typedef struct flow_state {
  flow_checkpoint keeps;
  float winding[STEP_NUMBERS]; /* k as a step of no duration */
  flow_spoiler spoiler;        /* with KEEP_ORDERS */
} flow_state;

/* One trace from all nodes, with the samples around the time at which it starts. */
typedef struct flow_gather {
  flow_instant when;
  int64_t first_leg, end_leg;
  int64_t first_sample;
  int32_t samples;
  int32_t order; /* since the last pulse */
  int32_t copies;
  float weighting[6]; /* b of the pathway that is heard, in s/mm^2: xx, yy, zz, xy, yz, xz */
  /* The spoiler's orders that are heard, and the one for which the samples and b are given. */
  int32_t lowest_heard, highest_heard, main_order;
  float dephasing;     /* of order 0, in ms */
  flow_state from, to; /* with KEEP_NOTHING, `from` is the waveform's start */
} flow_gather;

typedef struct flow_timeline {
  flow_leg* legs;
  flow_gather* gathers;
  float *steps, *samples;
  int64_t leg_count, gather_count, step_count, sample_count;
} flow_timeline;

/* Along each axis, node q lies at first + q spacing, and belongs to voxel q / in_voxel. The nodes
 * of one voxel are numbered together. */
typedef struct flow_nodes {
  int32_t in_voxel[3];
  double first[3], spacing[3];
} flow_nodes;

/* Rows with a number for each voxel. Vectors are packed, and take three rows. */
enum {
  TISSUE_DENSITY = 0, /* a vector, of which the first part counts */
  TISSUE_INITIAL = 3,
  TISSUE_R1 = 6,
  TISSUE_R2,
  TISSUE_FREQUENCY,
  TISSUE_B1_SCALE,
  TISSUE_R2_PRIME,
  TISSUE_DIFFUSIVITY,                  /* six, as a gather's weighting */
  TISSUE_MAPS = TISSUE_DIFFUSIVITY + 6 /* as the Bloch job's; a coil's has a node's weight in it */
};

/* Rows with a number for each node. */
enum {
  STATE_MAGNETIZATION = 0,
  STATE_WAY_BACK = 3, /* to where the tissue lay at the start, or entered */
  STATE_DENSITY = 6,  /* blurred by all checkpoints so far */
  STATE_ORDER_COUNT,  /* with order 0; the rows of the others hold anything */
  STATE_ORDERS,       /* 1, 2 and so on */
  ORDER_ROWS = 6
};

typedef struct flow_job {
  flow_field field;
  flow_timeline timeline;
  flow_nodes nodes;
  float* tissue;
  int coils, shims;
  bool carries_density; /* it is not the same everywhere */
  bool diffuses;
  int orders; /* the most that a node keeps */

  /* The nodes, and then other points. Rows are `pitch` apart, which is a whole number of lanes. */
  int64_t node_count, count, pitch;
  float* places;
  double* signal;       /* zeroed; the driver adds to it */
  float* magnetization; /* NULL, or three rows for the last gather's */
} flow_job;

static inline int flow_tissue_rows(const flow_job* job) {
  return TISSUE_MAPS + 2 * (job->coils + job->shims);
}

/* The size of a checkpoint. */
static inline int64_t flow_state_numbers(const flow_job* job) {
  const int rows = job->orders > 0        ? STATE_ORDERS + ORDER_ROWS * job->orders
                   : job->carries_density ? STATE_ORDER_COUNT
                                          : STATE_WAY_BACK;
  return job->node_count > 0 ? rows * job->pitch : 0;
}

static inline int64_t flow_traced_count(const flow_job* job, const flow_gather* gather) {
  return gather->to.keeps != KEEP_NOTHING ? job->node_count : job->count;
}

typedef sonde_status flow_driver(sonde_context* context, const flow_job* job);
SONDE_DECLARE_VARIANTS(flow_driver, sonde_flow_f32);

#endif
