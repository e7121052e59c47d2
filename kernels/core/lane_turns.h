/* Sines and cosines of angles given in turns, which are cheap to reduce without loss. */
#ifndef SONDE_CORE_LANE_TURNS_H
#define SONDE_CORE_LANE_TURNS_H

#include "core/lanes.h"

/* Of half the angle. The signs of both may be flipped together, which a rotation does not see. */
LANE_FUNCTION void lane_sincos_half_turns(lane turns, lane* sine, lane* cosine) {
  const lane r = turns - lane_round(turns);
#ifdef SONDE_DOUBLE
  lane_sincos(r * 3.14159265358979323846, sine, cosine);
#else
  /* Minimax fits to sin(pi r)/r and cos(pi r) for |r| up to 1/2, good to 1e-7. */
  const lane u = r * r;
  *sine = r * (3.14159274F +
               u * (-5.16772223F + u * (2.55030584F + u * (-0.59971344F + u * 0.08044819F))));
  *cosine = 1.0F + u * (-4.93479538F + u * (4.05845118F + u * (-1.33209383F + u * 0.22008064F)));
#endif
}

/* The sine and 1 - cosine, which keeps its digits at small angles. */
LANE_FUNCTION void lane_sinvers_turns(lane turns, lane* sine, lane* versine) {
  lane s, c;
  lane_sincos_half_turns(turns, &s, &c);
  *sine = (s + s) * c;
  *versine = (s + s) * s;
}

#endif
