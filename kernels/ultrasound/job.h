/* What the front ends of the monopole sums hand to their drivers.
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
  FILTER_TAP_MULTIPLE = 16
};

typedef struct monopole {
  float position[3], delay;
  float normal[3], area;
} monopole;

/* An element's part in one transmit. */
typedef struct firing {
  float delay, weight;
} firing;

/* A run of monopoles, and bounds on those of them that are active. */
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

/* Sample i of a wave is in bin first + i. */
typedef struct wave_span {
  int32_t first, count;
} wave_span;

/* The transmit sum. Loss tilts the spectrum of each arrival by its own path, which is taken as
 * path_per_mm distance + path_per_us delay. With `tilted`, an arrival is shared between two planes
 * of bins, which stand for the least and the greatest path to the point. */
typedef struct sender {
  propagation medium;
  const monopole* monopoles;
  const int32_t* element_of;
  const emitter_group* element_groups;
  int64_t monopole_count, elements;
  int64_t transmits;
  firing* firings;       /* [transmit][element] */
  emitter_group* groups; /* of each transmit */
  int32_t width;         /* bins that hold the arrivals at any point */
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
  point_list points;
  const monopole* receivers;
  int32_t receive_width;
  /* Raw sample i is in bin 2 (raw_first + i). No echo starts before the first. Those that start
   * from `raw_needed` on are dropped, and the others end before `raw_length`. */
  int32_t raw_first, raw_needed, raw_length;
  channel_filter filter;
  sonde_field rf;
} echo_job;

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
