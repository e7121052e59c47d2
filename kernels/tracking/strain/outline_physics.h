/* An outline's tangent is the long axis of its pieces, weighted by how near to the point they lie.
 * That needs no order of the pieces, rounds a polygon's corners and a mask's stairs, and is exact
 * for a circle and for a straight wall. */
#ifndef SONDE_STRAIN_OUTLINE_PHYSICS_H
#define SONDE_STRAIN_OUTLINE_PHYSICS_H

#include "core/lanes.h"
#include "tracking/strain/outline.h"

LANE_FUNCTION void find_tangent(const outline_job* job, int64_t at) {
  const lane x = lane_load(job->x + at), y = lane_load(job->y + at), zero = lane_splat(0);
  lane least = lane_splat(INFINITY), near_x = zero, near_y = zero;
  for (int k = 0; k < job->piece_count; ++k) {
    const outline_piece piece = job->pieces[k];
    const lane square = (x - piece.x) * (x - piece.x) + (y - piece.y) * (y - piece.y);
    const lane_mask nearer = lane_less(square, least);
    least = lane_select(nearer, square, least);
    near_x = lane_select(nearer, lane_splat(piece.x), near_x);
    near_y = lane_select(nearer, lane_splat(piece.y), near_y);
  }
  /* From afar a corner would be nearest to a whole wedge, so the weights widen with the distance.
   */
  const lane falloff = -0.5F / (1.0F + 0.1F * least);
  lane total = zero, sum_x = zero, sum_y = zero, xx = zero, xy = zero, yy = zero;
  for (int k = 0; k < job->piece_count; ++k) {
    const outline_piece piece = job->pieces[k];
    const lane square = (x - piece.x) * (x - piece.x) + (y - piece.y) * (y - piece.y);
    const lane exponent = falloff * (square - least);
    if (!lane_any(lane_greater(exponent, lane_splat(-16))))
      continue;
    const lane weight = lane_select(lane_greater(exponent, lane_splat(-16)),
                                    piece.length * lane_exp(exponent), zero);
    const lane u = piece.x - near_x, v = piece.y - near_y;
    total += weight;
    sum_x += weight * u;
    sum_y += weight * v;
    xx += weight * u * u;
    xy += weight * u * v;
    yy += weight * v * v;
  }
  lane_store(job->angles + at,
             0.5F * lane_atan2(2.0F * (total * xy - sum_x * sum_y),
                               total * (xx - yy) - sum_x * sum_x + sum_y * sum_y));
}

#endif
