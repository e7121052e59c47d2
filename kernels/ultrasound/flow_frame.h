/* A flow as the Doppler gate reads it. Each frame has lattices of its own. */
#ifndef SONDE_ACOUSTICS_FLOW_FRAME_H
#define SONDE_ACOUSTICS_FLOW_FRAME_H

#include "core/sparse_nodes.h"

#include <sonde/doppler.h>

/* As in sonde_flow. If the nodes are sparse, the velocities are lists. */
typedef struct flow_level {
  int64_t size[3];
  double origin[3], step[3][3];
  sparse_nodes nodes;
  sonde_field velocity[3];
} flow_level;

enum {
  MOST_FLOW_LEVELS = 9
};

/* Levels after the first are sparse, and each holds wherever it has a cube and no later one has. */
typedef struct flow_frame {
  double time;
  int count;
  flow_level levels[MOST_FLOW_LEVELS];
} flow_frame;

/* As sonde_doppler_spectrum(), for frames at rising times whose velocities are floats. */
sonde_status sonde_spectrum_of_frames(sonde_context* context, const sonde_doppler_plan* plan,
                                      const flow_frame* frames, int64_t count, double time,
                                      uint64_t draw, sonde_doppler_result* result);

#endif
