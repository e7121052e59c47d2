/* The outline of a vessel's lumen, and its normals. */
#ifndef SONDE_FILTERS_LUMEN_H
#define SONDE_FILTERS_LUMEN_H

#include "filters/core/input.h"

typedef struct lumen_edge {
  sonde_vector ends[2];
  bool is_of_a_face;
} lumen_edge;

typedef struct lumen_outline {
  LIST(lumen_edge) edges; /* none for a single point */
  sonde_vector first_point;
} lumen_outline;

/* Collective, and the same on all ranks: the lines, the border of a surface, or else the points in
 * their order. */
lumen_outline outline_of(sonde_job* job, const sonde_input* lumen);

/* For x, y and z of each place, the unit normal where the outline is nearest, seen along `axis`. It
 * may point inwards or outwards. */
sonde_numbers normals_of_outline(sonde_job* job, const lumen_outline* outline, sonde_vector axis,
                                 sonde_numbers places);

/* Flags the places inside the closed loops, but for a loop round another, which is an outer wall.
 */
bool* inside_outline(sonde_job* job, const lumen_outline* outline, sonde_vector axis,
                     sonde_numbers places);

#endif
