/* What the front ends of the sums over an aperture hand to their drivers.
 *
 * Each arrival at a point is spread over four bins of a time grid by a cubic B-spline, and the
 * bins are convolved once with the pulse, from which the spline's droop has been divided out.
 * Bin n is at the time n / (BINS_PER_PERIOD frequency). */
#ifndef SONDE_ACOUSTICS_JOB_H
#define SONDE_ACOUSTICS_JOB_H

#include "core/dispatch.h"

enum {
  BINS_PER_PERIOD = 8, /* the spline's aliases are then 6e-4 of an arrival */
  BIN_MARGIN = 8,      /* holds the spline's ends and the rounding of the bounds */
  PULSE_MARGIN = 144,  /* zeros on both sides of a tabulated pulse, for the widest block of lanes */
  WAVE_MARGIN = 8,     /* zeros on both sides of a wave, for interpolation */
  FILTER_TAP_MULTIPLE = 16,
  STRIP_TAPS = 16,   /* hold the response of a strip's width */
  STRIP_MARGIN = 16, /* bins by which a strip's whole response may pass its bounds, on each side */
  MOST_STRIP_NODES = 8,
  STRIP_CUTS = 3
};

typedef struct monopole {
  float position[3], delay;
  float normal[3], area;
} monopole;

/* An element's part in one transmit. */
typedef struct firing {
  float delay, weight;
} firing;

/* An element's run of monopoles, or a transmit's run of elements, and bounds on the active ones. */
typedef struct emitter_group {
  int32_t first, end;
  float low[3], high[3];
  float earliest, latest; /* delays */
  float strength;         /* the sum of |weight| area */
} emitter_group;

typedef struct propagation {
  float bins_per_mm, bins_per_us;
  float loss; /* nepers for each mm, at the centre frequency */
  float nearest_squared;
  bool soft_baffle, line_sources;
} propagation;

/* A pulse after the distances first + node / nodes_per_mm, less the loss at the centre frequency.
 * Tap k of a node is values[node * stride + PULSE_MARGIN + k], and tap `centre` is at time 0. */
typedef struct pulse_table {
  float* values;
  int32_t taps, centre, stride, nodes;
  float first, nodes_per_mm;
} pulse_table;

/* In the probe's frame. Each array may be read for a vector's length beyond `count`. */
typedef struct point_list {
  int64_t count;
  float* position[3];
  float* amplitude;
} point_list;

static inline point_list points_from(const point_list* all, int64_t first, int64_t count) {
  const point_list part = {
      count,
      {all->position[0] + first, all->position[1] + first, all->position[2] + first},
      all->amplitude + first};
  return part;
}

/* Elements are cut along their height into strips, which have these columns in the table. */
enum {
  STRIP_X,
  STRIP_Y,
  STRIP_Z,
  STRIP_NORMAL_X,
  STRIP_NORMAL_Z,
  STRIP_AREA,
  STRIP_ELEMENT,
  STRIP_COLUMNS
};

/* A value lies at the row scale (sqrt(1 + rate value) - 1). Rows are closest together in the far
 * field and on the axis, where little else limits the accuracy. */
typedef struct table_axis {
  float scale, rate;
} table_axis;

/* See strip_physics.h. `values` holds the rows as [tilt][sag][stride], with time 0 at `centre`.
 * From `cells` on come four floats for each: the first tap and the count of taps that it and the
 * three rows after it use, and their slant. From `columns` on come the strips. */
typedef struct strip_table {
  float* values;
  int32_t cells, columns, column_length;
  int32_t sags, tilts, stride, centre;
  table_axis sag, tilt;
  float half_height, lens, mean_lens, per_area; /* of an element */
  int32_t strips_in_element, nodes;
  float node_place[MOST_STRIP_NODES], node_weight[MOST_STRIP_NODES];
} strip_table;

/* A probe keeps this between calls, with the copy that the GPU's driver makes. */
typedef struct element_table {
  strip_table strips[STRIP_CUTS]; /* they share the rows, and have 1, 2 and 3 times the strips */
  int64_t floats;
  propagation medium;
  float least_across, most_tangent; /* its reach */
  float* on_gpu;
  uint64_t gpu_era;
  int gpu;
} element_table;

/* What stands for the aperture: monopoles or Gauss nodes, in the order of the elements, or a table.
 */
typedef struct source_list {
  const monopole *senders, *receivers;
  const int32_t* element_of;
  const emitter_group* element_groups;
  int64_t count;
  element_table* table;
  const strip_table* strips; /* one of the table's */
} source_list;

/* What one element takes for one point on one core, roughly. */
static inline double element_seconds(const source_list* sources, int64_t elements) {
  return sources->table ? 1.6e-8 * sources->strips->strips_in_element
                        : 1.3e-9 * (double)sources->count / (double)elements;
}

/* The points that the same sources serve. */
typedef struct tier {
  source_list sources;
  point_list points;
  int64_t first; /* of those among all points */
} tier;

/* Sample i of a wave is in bin first + i. */
typedef struct wave_span {
  int32_t first, count;
} wave_span;

/* The transmit sum. Loss tilts the spectrum of each arrival by its own path, which is taken as
 * path_per_mm distance + path_per_us delay. With `tilted`, an arrival is shared between two planes
 * of bins, which stand for the least and the greatest path to the point. */
typedef struct sender {
  propagation medium;
  source_list sources;
  int64_t elements, transmits;
  firing* firings;       /* [transmit][element] */
  emitter_group* groups; /* of each transmit */
  int32_t width;         /* bins that hold the arrivals at any point */
  int32_t element_width; /* those of one element */
  pulse_table pulse;
  bool tilted;
  float path_per_mm, path_per_us;
} sender;

/* Floats that hold any wave, with its margins, in whole vectors. */
static inline int64_t wave_floats(const sender* from) {
  return sonde_divide_up(from->width + from->pulse.taps + 2 * WAVE_MARGIN + PULSE_MARGIN, 16) * 16;
}

/* A banded matrix that is applied to each channel: output n is the sum over k of
 * weights[n * taps + k] input[start[n] + k]. It resamples, filters and demodulates. */
typedef struct channel_filter {
  int64_t outputs, taps;
  int32_t* start;
  float* weights;
} channel_filter;

enum {
  MEASURE_RMS,
  MEASURE_PEAK,
  MEASURE_PRESSURE,
  MEASURE_COUNT
};

typedef struct pressure_job {
  sender from;
  point_list points;
  bool continuous;
  float mean_square_per_bin; /* 1 / bins in the drive */
  int32_t snapshot_bin;
  float snapshot_fraction;
  float* measures[MEASURE_COUNT];
} pressure_job;

/* Echoes are summed in raw channels at half the bins' rate, and then filtered into `rf`. */
typedef struct echo_job {
  sender from;
  const tier* tiers;
  int tier_count;
  /* Raw sample i is in bin 2 (raw_first + i). No echo starts before the first. Those that start
   * from `raw_needed` on are dropped, and the others end before `raw_length`. */
  int32_t raw_first, raw_needed, raw_length;
  channel_filter filter;
  sonde_field rf;
} echo_job;

/* What the echoes from a tier's points take on one core, roughly. */
static inline double echo_seconds(const sender* from, const tier* part) {
  const double transmits = (double)from->transmits;
  return (double)part->points.count * (double)from->elements *
         ((transmits + 1.0) * element_seconds(&part->sources, from->elements) +
          4e-11 * transmits * (from->width + 200));
}

/* Of the job's time, for the progress. */
static inline double tier_share(const echo_job* job, const tier* part) {
  double all = 0.0;
  for (int i = 0; i < job->tier_count; ++i)
    all += echo_seconds(&job->from, &job->tiers[i]);
  return echo_seconds(&job->from, part) / all;
}

/* The sum over the receiving elements of the analytic echo at time 0, for each point. The sender's
 * last transmit stands for the receiver. `gate` is the pulse's real and imaginary part, as
 * functions of the time of arrival. */
typedef struct gate_job {
  sender from;
  point_list points;
  pulse_table gate[2];
  float* samples; /* a real and an imaginary part for each point */
} gate_job;

typedef sonde_status gate_driver(sonde_context*, const gate_job*);
typedef sonde_status pressure_driver(sonde_context*, const pressure_job*);
typedef sonde_status echo_driver(sonde_context*, const echo_job*);
SONDE_DECLARE_VARIANTS(pressure_driver, sonde_sum_pressure_f32);
SONDE_DECLARE_VARIANTS(gate_driver, sonde_sum_gate_f32);
SONDE_DECLARE_VARIANTS(echo_driver, sonde_sum_echoes_f32);

#endif
