/* The CPU's sums over monopoles or Gauss nodes, where each lane is a point and has bins of its own,
 * and the waves that are made of those or of a table's bins. */
#ifndef SONDE_ACOUSTICS_WAVES_LANES_H
#define SONDE_ACOUSTICS_WAVES_LANES_H

#include "ultrasound/acoustics_physics.h"

/* The spline's four shares are added to one aligned quad, which costs one load and one store and
 * never overlaps another. They go to their four bins when the sum is complete. */
typedef float quad __attribute__((vector_size(16)));

/* Quads for each lane and plane. Their count is odd, so that the lanes do not meet in the cache. */
static inline int64_t row_quads(int32_t width) { return width | 1; }

/* Zeros come before the first row, as they end each of the others. */
static inline quad* first_row(void* memory) { return (quad*)memory + 4; }
static inline size_t bins_bytes(int64_t rows, int32_t width) {
  return (size_t)(4 + rows * row_quads(width)) * sizeof(quad);
}

/* The sums of LANE_COUNT points. */
typedef struct lane_bins {
  quad* rows; /* all zero between uses */
  int32_t width;
  bool tilted; /* there are two planes */
  arrival_bounds bounds;
  path_range paths;
  lane_int first;           /* the bin of each row's first quad */
  lane_int least, greatest; /* the quads in use */
} lane_bins;

/* What an element receives of an impulse at each of LANE_COUNT points. */
typedef struct element_response {
  lane_int first; /* the bin of the first tap, which is even */
  lane_int count;
  lane* taps; /* all zero between uses */
  int32_t longest;
} element_response;

/* The sum over one element's monopoles, weighted by their share of its area. */
void SONDE_VARIANT(sonde_find_response)(const sender* from, int64_t element, const lane point[3],
                                        lane_bins* bins, element_response* response);

/* A thread's memory for the transmit sum. */
typedef struct wave_maker {
  lane_bins bins;
  lane point[3]; /* a table bins one of them at a time, when its wave is made */
  const sender* from;
  const emitter_group* group;
  float *planes, *fired;
  float *taps, *blend;
  float* wave; /* the last one made, between its margins */
} wave_maker;

size_t SONDE_VARIANT(sonde_wave_maker_bytes)(const sender* from);
wave_maker SONDE_VARIANT(sonde_wave_maker)(const sender* from, void* scratch);

/* Bins a transmit at LANE_COUNT points. Each lane's wave must then be made, once. */
void SONDE_VARIANT(sonde_bin_transmit)(wave_maker* maker, int64_t transmit, const lane point[3]);
wave_span SONDE_VARIANT(sonde_make_wave)(wave_maker* maker, int at);

/* Applies a filter to one channel. */
void SONDE_VARIANT(sonde_filter_channel)(const channel_filter* filter, const float* input,
                                         float* output);

/* Lanes beyond the end of the list get harmless points. */
LANE_FUNCTION void load_points(const point_list* points, int64_t first, lane point[3]) {
  for (int axis = 0; axis < 3; ++axis)
    point[axis] = lane_load(points->position[axis] + first);
}

#endif
