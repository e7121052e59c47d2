/* A waveform's columns on a scanner's rasters. Times are in microseconds. */
#ifndef SONDE_PULSEQ_RASTER_H
#define SONDE_PULSEQ_RASTER_H

#include <sonde/bloch.h>

#include <complex.h>

enum {
  PULSEQ_GRADIENT_RASTER = 10
};

/* Constant in each row, and zero outside them. */
typedef struct raster_column {
  const double* times;  /* rows + 1 of them, from 0 on */
  const double* values; /* NULL for zeros */
  int64_t rows;
} raster_column;

double raster_mean(const raster_column* column, double from, double to);
/* The last row that starts by `time`. */
int64_t raster_row_at(const raster_column* column, double time);

/* A frame that turns as a spin of this off-resonance does, from `start` on. */
typedef struct raster_carrier {
  double hertz, start;
} raster_carrier;
/* The mean B1 in that frame, over a time too short for it to turn far. `row` starts by `from`, and
 * moves on to the last row that starts before `to`. */
double complex raster_rf(const sonde_waveform* rows, const double* times, raster_carrier frame,
                         double from, double to, int64_t* row);

/* Cells of the gradient raster: those of the column, between a ramp up and a ramp down. A ramp
 * comes with a lobe that cancels its area, and takes three times its rise. */
typedef struct raster_frame {
  int64_t rise, cells, fall;
} raster_frame;

typedef struct raster_knot {
  int64_t edge; /* in cells, from the frame's start */
  double value;
} raster_knot;

/* The corners of a line through the cells' edges that keeps the column's area as it goes, and is
 * exact for trapezoids on the raster. Gives their number. `knots` may be NULL. */
int64_t raster_gradient(const raster_column* column, const raster_frame* frame, raster_knot* knots);

#endif
