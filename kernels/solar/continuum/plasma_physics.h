/* Nodes of temperature and ln(density), and the plasma between them. */
#ifndef SONDE_CONTINUUM_PLASMA_PHYSICS_H
#define SONDE_CONTINUUM_PLASMA_PHYSICS_H

#include "solar/rays/walk.h"

typedef struct ray_plasma {
  lane temperature; /* negative near an unusable sample */
  lane log_density;
} ray_plasma;

/* ln(density). Empty space gets a density too low to matter, which keeps the logarithm finite. */
LANE_FUNCTION lane log_of_density(lane density) {
  return lane_log(lane_max(density, lane_splat(REAL(1e-36))));
}

/* For each of the four edges along axis 0: temperature and ln(density) at its two ends. */
typedef struct cell_corners {
  lane edges[4][4];
} cell_corners;

LANE_FUNCTION void read_corners(const ray_course* course, const ray_walk* walk,
                                cell_corners* corners) {
  const lane_int node = walk_first_node(walk);
  LANE_UNROLL
  for (int edge = 0; edge < 4; ++edge)
    lane_gather_two_pairs(course->nodes + 2 * walk_edge_shift(course, edge), node,
                          corners->edges[edge]);
}

LANE_FUNCTION ray_plasma plasma_at(const cell_corners* corners, const lane fractions[3]) {
  lane weights[4], sums[4];
  walk_edge_weights(fractions, weights);
  LANE_UNROLL
  for (int i = 0; i < 4; ++i)
    sums[i] = weights[0] * corners->edges[0][i] + weights[1] * corners->edges[1][i] +
              weights[2] * corners->edges[2][i] + weights[3] * corners->edges[3][i];
  const lane x = fractions[0];
  const ray_plasma plasma = {(REAL(1) - x) * sums[0] + x * sums[2],
                             (REAL(1) - x) * sums[1] + x * sums[3]};
  return plasma;
}

#endif
