/* From a waveform to a timeline. pathways.c decides what is spoiled, heard and kept, and legs.c
 * cuts the time between. */
#ifndef SONDE_FLOW_TIMELINE_H
#define SONDE_FLOW_TIMELINE_H

#include "mri/bloch/waveform.h"
#include "mri/flow/flow_job.h"

/* A gradient or its moment has four parts: for a voxel along each axis, and at the box's origin. */
enum {
  AT_ORIGIN = 3,
  MOMENT_PARTS
};

typedef struct flow_pulse {
  sonde_rf_pulse rows;
  double time, moment[MOMENT_PARTS]; /* at its centre, since the waveform's start */
  double flip;                       /* in radians */
  bool prepares;        /* as a saturation: it is not read, and unlike the next pulse that is */
  int64_t first_sample; /* of those after its start */
  int32_t order;        /* these two are as its first leg's */
  bool spoils;
  bool passes_orders; /* it follows a checkpoint with KEEP_ORDERS, and no pulse that is read */
} flow_pulse;

/* Shots whose echoes of earlier shots are dropped. */
typedef struct flow_lost_echoes {
  int64_t shots;
  double moment[3], period, flip; /* of the last of them; the flip is in radians */
  bool has_rf_spoiling;
} flow_lost_echoes;

typedef struct flow_plan {
  const sonde_waveform* waveform;
  const sonde_velocity_field* flow;
  const flow_field* field;
  double gamma;
  /* Along each axis: the k that is still heard, the moment above which a gradient dephases a
   * slice, and the voxels that the flow spans. */
  double band[3], slice_band[3], extent[3];
  int part, parts; /* of the samples. With no parts there is one gather, at the waveform's end */

  flow_pulse* pulses;
  int64_t pulse_count;
  int64_t* gather_rows; /* at whose end each gather lies */
  double longest_delay; /* from an excitation to a sample that is heard */
  bool end_is_heard;
  int64_t shots_with_orders;
  double shortest_period; /* of those */
  flow_lost_echoes lost;
} flow_plan;

/* In turns/ms. */
static inline void flow_gradient(const flow_plan* plan, int64_t row, double rate[MOMENT_PARTS]) {
  const double scale = TURNS_PER_MILLITESLA * plan->gamma * plan->flow->length_unit;
  for (int part = 0; part < MOMENT_PARTS; ++part) {
    const double* length = part == AT_ORIGIN ? plan->field->origin : plan->field->step[part];
    rate[part] = 0.0;
    for (int axis = 0; axis < 3; ++axis)
      rate[part] += scale * length[axis] * waveform_value(plan->waveform->gradient[axis], row);
  }
}

/* Fills the plan's second half, and the timeline's samples and gathers but for their legs. The
 * caller frees the arrays of both, whatever the status. */
sonde_status sonde_follow_pathways(sonde_context* context, flow_plan* plan,
                                   flow_timeline* timeline);
/* Sets how many orders the job's nodes keep. Fails if the echoes that are lost matter. */
sonde_status sonde_choose_orders(sonde_context* context, const flow_plan* plan, flow_job* job);
sonde_status sonde_cut_legs(sonde_context* context, const flow_plan* plan, flow_timeline* timeline);

#endif
