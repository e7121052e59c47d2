/* The response of a tall element, from a table. Each lane is one strip of an element, at one point.
 *
 * A strip is at most about 1.4 wavelengths wide. Its response is that of a few Gauss nodes across
 * its width, convolved with a row of the table. A row is the exact sum along the height, with the
 * lens and the loss, for a point at the distance r and the angle a of elevation. The table's two
 * coordinates move each part of the element evenly in time: they are the sag
 * sqrt(r^2 + (height / 2)^2) - r, and the tilt 2 tan(a / 2). */
#ifndef SONDE_ACOUSTICS_STRIP_PHYSICS_H
#define SONDE_ACOUSTICS_STRIP_PHYSICS_H

#include "core/lane_quads.h"
#include "ultrasound/acoustics_physics.h"

LANE_FUNCTION lane strip_column(const strip_table* table, int column, int64_t strip) {
  return lane_load(table->values + table->columns + column * (int64_t)table->column_length + strip);
}

typedef struct strip_response {
  /* From the strip's centre to the point: along its width and its normal, and in all. */
  lane aside, ahead, squared, distance;
  lane slant; /* see element_table.c */
  lane strength;

  lane_int row; /* the first of the four round the point */
  lane row_weights[4];
  lane row_first, row_count; /* the taps of those that are not 0 */

  lane start;        /* where an arrival over no distance would lie among the taps of `across` */
  lane first_bin;    /* that the first of those gives with tap 0 of a whole row */
  lane across_count; /* at most STRIP_TAPS - 1 */
  lane across[STRIP_TAPS]; /* the response of the width */
} strip_response;

LANE_FUNCTION lane place_on(table_axis axis, lane value) {
  return (lane_sqrt(value * axis.rate + 1.0F) - 1.0F) * axis.scale;
}

/* Gives the sag. */
LANE_FUNCTION lane locate_in_table(const strip_table* table, lane squared_across, lane along,
                                   strip_response* found) {
  const float height = table->half_height * table->half_height;
  found->squared = squared_across + along * along;
  found->distance = lane_sqrt(found->squared);
  const lane sag = height * lane_reciprocal(lane_sqrt(found->squared + height) + found->distance);
  const lane tilt =
      2.0F * lane_abs(along) * lane_reciprocal(found->distance + lane_sqrt(squared_across));
  const lane column = place_on(table->sag, sag), line = place_on(table->tilt, tilt);
  const lane left = lane_min(lane_floor(column), lane_splat((float)(table->sags - 2)));
  const lane top = lane_min(lane_floor(line), lane_splat((float)(table->tilts - 2)));
  const lane right = column - left, down = line - top;
  found->row = lane_to_int(top * (float)table->sags + left);
  found->row_weights[3] = right * down;
  found->row_weights[2] = down - found->row_weights[3];
  found->row_weights[1] = right - found->row_weights[3];
  found->row_weights[0] = 1.0F - down - found->row_weights[1];
  lane cell[4];
  lane_gather_quad(table->values + table->cells, found->row, cell);
  found->row_first = cell[0], found->row_count = cell[1], found->slant = cell[2];
  return sag;
}

/* The squared distance from a place on the strip's width, as the row's part of it sees that. */
LANE_FUNCTION lane squared_from(const strip_response* found, lane place) {
  return found->squared + found->slant * place * (place - 2.0F * found->aside);
}

/* Finds all but `across`, for the strips from `strip` on, driven with a delay and a weight. */
LANE_FUNCTION void locate_strips(const propagation* medium, const strip_table* table, int64_t strip,
                                 const float point[3], lane delay, lane weight,
                                 strip_response* found) {
  const lane x = point[0] - strip_column(table, STRIP_X, strip);
  const lane y = point[1] - strip_column(table, STRIP_Y, strip);
  const lane z = point[2] - strip_column(table, STRIP_Z, strip);
  const lane normal_x = strip_column(table, STRIP_NORMAL_X, strip);
  const lane normal_z = strip_column(table, STRIP_NORMAL_Z, strip);
  found->aside = x * normal_z - z * normal_x;
  found->ahead = x * normal_x + z * normal_z;
  found->strength = weight * strip_column(table, STRIP_AREA, strip);
  const lane sag = locate_in_table(table, x * x + z * z, y, found);

  /* The spline starts one bin before an arrival. */
  const lane offset =
      sag * (medium->bins_per_mm / 3.0F) + (delay + table->lens) * medium->bins_per_us - 1.0F;
  const lane end = lane_splat(-table->node_place[0]);
  const lane nearest = lane_sqrt(squared_from(found, lane_clamp(found->aside, -end, end)));
  const lane farthest = lane_sqrt(squared_from(found, lane_copysign(end, -found->aside)));
  const lane first = lane_floor(nearest * medium->bins_per_mm + offset);
  found->start = offset - first;
  found->first_bin = first - (float)table->centre;
  found->across_count = lane_clamp(lane_floor(farthest * medium->bins_per_mm + found->start) + 4.0F,
                                   lane_splat(4.0F), lane_splat(STRIP_TAPS - 1.0F));
}

/* Finds the first `count` taps of `across`, which is a constant, and no less than across_count. */
LANE_FUNCTION void sum_across_strips(const propagation* medium, const strip_table* table, int count,
                                     strip_response* found) {
  const lane zero = lane_splat(0.0F), one = lane_splat(1.0F), last = found->across_count - 4.0F;
  lane taps[STRIP_TAPS];
  LANE_UNROLL
  for (int k = 0; k < count; ++k)
    taps[k] = zero;
  LANE_KEEP_LOOP
  for (int node = 0; node < table->nodes; ++node) {
    ray path;
    path.squared = squared_from(found, lane_splat(table->node_place[node]));
    path.ahead = found->ahead;
    lane distance, shares[4];
    const lane amplitude =
        found->strength * arrival_amplitude(medium, path, table->node_weight[node], &distance);
    const lane place = distance * medium->bins_per_mm + found->start;
    const lane bin = lane_clamp(lane_floor(place), zero, last);
    spline_shares(amplitude, place - bin, shares);
    LANE_UNROLL
    for (int k = 0; k < count - 3; ++k) {
      const lane here = lane_select(lane_equal(bin, lane_splat((float)k)), one, zero);
      LANE_UNROLL
      for (int i = 0; i < 4; ++i)
        taps[k + i] += here * shares[i];
    }
  }
  LANE_UNROLL
  for (int k = 0; k < count; ++k)
    found->across[k] = taps[k];
}

/* Of the whole response; 0 for a strip that is off or faces away. */
LANE_FUNCTION lane strip_tap_count(const strip_response* found) {
  const lane_mask is_heard = lane_and(lane_less(lane_splat(0.0F), lane_abs(found->strength)),
                                      lane_less(lane_splat(-1e-3F), found->ahead));
  return lane_select(is_heard, found->row_count + found->across_count - 1.0F, lane_splat(0.0F));
}

#endif
