/* The CPU's sums over element tables, for one point at a time. */
#ifndef SONDE_ACOUSTICS_STRIPS_LANES_H
#define SONDE_ACOUSTICS_STRIPS_LANES_H

#include "ultrasound/acoustics_physics.h"

enum {
  /* Neighbouring strips add to different copies of a plane, or each would wait for the last. */
  PLANE_COPIES = 4
};

/* Room for `count` floats and a vector that starts among them, in whole vectors. */
static inline int64_t strip_floats(int32_t count) {
  return (sonde_divide_up(count, SONDE_WIDEST_LANE) + 1) * SONDE_WIDEST_LANE;
}

/* Gives each strip its element's delay and weight: two of the table's columns, which must be zero
 * before the first call. */
void SONDE_VARIANT(sonde_fire_strips)(const sender* from, int64_t transmit, float* fired);

/* Adds a transmit at a point to the copies of `plane`, which are strip_floats(from->width) long and
 * start in the bin `origin`. Gives the bins that it used. If the sender is tilted, the copies of a
 * second plane follow. */
wave_span SONDE_VARIANT(sonde_bin_strips)(const sender* from, const emitter_group* group,
                                          const float* fired, const float point[3], int32_t origin,
                                          const path_range* paths, float* plane);

/* What an element receives of an impulse at one point. The taps start in an even bin, and zeros
 * follow them. */
typedef struct listener {
  float* taps;
  wave_span span;
  int64_t element;
} listener;

static inline int64_t listener_floats(const sender* from) {
  return 3 * strip_floats(from->element_width);
}

/* Fills in the listeners, whose elements follow each other. `taps` has listener_floats() zeros for
 * each, and the caller clears their spans after use. */
void SONDE_VARIANT(sonde_receive_strips)(const sender* from, const float point[3], float* taps,
                                         listener* all, int count);

#endif
