/* A velocity field as advection.h reads it. Places count voxels, and times are in ms. */
#ifndef SONDE_CORE_FLOW_FIELD_H
#define SONDE_CORE_FLOW_FIELD_H

#include "core/context.h"

#include <sonde/flow.h>

/* The box around the flow's voxels, with a rim of empty ones. A flat axis has no rim. */
typedef struct flow_field {
  int32_t size[3], stride[3];
  int32_t count;
  int64_t frames;
  int32_t* numbers; /* of each voxel of the box among the flow's; -1 for an empty one */
  float* velocity;  /* voxels/ms: [frame][number][3] */
  float* weights;   /* of the voxels in an interpolation, from 1e-20 to 1; NULL for 1 */

  double origin[3], step[3][3];  /* in the flow's unit of length */
  double per_step[3][3];         /* the inverse: a vector's dot product with each gives voxels */
  double slowest[3], fastest[3]; /* along each axis, with 0 between them */
  double longest_step;           /* of advected() */
  double short_step;             /* up to which it needs only the midpoint rule */
  double straight_time;          /* for which a path may be taken as straight */
} flow_field;

/* Between two frames. */
typedef struct flow_instant {
  int32_t earlier, later;
  float share; /* of the later */
} flow_instant;

/* Checks the flow. Release the field whatever the status. */
sonde_status sonde_create_flow_field(sonde_context* context, const sonde_velocity_field* flow,
                                     flow_field* field);
void sonde_release_flow_field(flow_field* field);
flow_instant sonde_flow_instant(const sonde_velocity_field* flow, double time);

#endif
