/* One axis's gradient between two pulses or readouts, fitted to a new length and to new pulses with
 * its area kept. Times are in cells of the gradient raster, and areas in mT/m times cells. */
#ifndef SONDE_FILTERS_GRADIENT_GAP_H
#define SONDE_FILTERS_GRADIENT_GAP_H

#include "filters/core/job.h"
#include "filters/io/pulseq_raster.h"

#define CELL_MICROSECONDS ((double)PULSEQ_GRADIENT_RASTER)

typedef struct gradient_limits {
  double amplitude, step; /* mT/m, and mT/m in a cell */
} gradient_limits;

/* Where the gap meets the event before it, or that after it. */
typedef struct gap_side {
  int64_t intrusion; /* how much further into the gap a new pulse reaches than the old one */
  bool is_rebuilt;   /* the pulse's gradient has changed, so what leads to it must too */
  double level;      /* the new pulse's gradient at its end */
  double owed;       /* the area that the old pulse had on this side, less the new one's */

  int64_t reach;    /* the cells of the old gradient that belong to the event */
  int64_t shortest; /* the fewest that can take their place */
  double area;      /* which they must have */
} gap_side;

/* From one zero of the gradient to the next. */
typedef struct gradient_lobe {
  int64_t begin, end;
  double areas[2]; /* above zero and below it, where it crosses within a cell */
} gradient_lobe;

/* The caller fills the members up to `sides`, and of those up to `owed`. */
typedef struct gradient_gap {
  raster_column old;
  int64_t begin, end;
  gradient_limits limits;
  bool only_area_matters; /* any lobes may be joined */
  bool keeps_to_end;      /* added time comes before the lobes, and not after them */
  gap_side sides[2];

  LIST(gradient_lobe) lobes; /* those that belong to neither side */
  bool never_rests, may_join;
} gradient_gap;

/* A gradient that is constant up to each `end`, in microseconds from the new gap's start. */
typedef struct gradient_step {
  double end, value;
} gradient_step;
typedef LIST(gradient_step) gradient_steps;

/* Over microseconds, in mT/m times cells. */
double gradient_area(const raster_column* column, double from, double to);
/* Whether the column is within `tolerance` of `value` between two edges of cells. */
bool gradient_stays_at(const raster_column* column, int64_t begin, int64_t end, double value,
                       double tolerance);

void gap_analyse(sonde_job* job, gradient_gap* gap);
/* `change` is the time that is added between the two events' centres. */
int64_t gap_length(const gradient_gap* gap, int64_t change);
bool gap_fits(const gradient_gap* gap, int64_t change);
/* For a gap that fits. Gives whether a lobe of the size of a diffusion gradient had to move. */
bool gap_fill(sonde_job* job, const gradient_gap* gap, int64_t change, gradient_steps* steps);

#endif
