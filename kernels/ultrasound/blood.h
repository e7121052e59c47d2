/* Where a flow has blood, and how that moves. Places are in the gate's frame. */
#ifndef SONDE_ACOUSTICS_BLOOD_H
#define SONDE_ACOUSTICS_BLOOD_H

#include "ultrasound/doppler_plan.h"

typedef struct placed_level {
  const flow_level* level;
  double gate_node[3], nodes_per_mm[3][3];
} placed_level;

typedef struct placed_frame {
  double time;
  int count;
  placed_level levels[MOST_FLOW_LEVELS];
} placed_frame;

/* `axes` are those of the gate's frame, in the world. */
placed_frame sonde_place_frame(const flow_frame* frame, const double gate[3], double axes[3][3]);

/* Gives the velocity, in the world's axes, or false if there is no blood. */
bool sonde_blood_velocity(const placed_frame* frames, int64_t count, const double place[3],
                          double time, double velocity[3]);

/* False only if no place in the box has blood. */
bool sonde_may_hold_blood(const placed_frame* frame, const double low[3], const double side[3]);

#endif
