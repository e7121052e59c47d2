/* A design's rows and spins, in the form that the sweeps take. */
#ifndef SONDE_PULSE_DESIGN_PROBLEM_H
#define SONDE_PULSE_DESIGN_PROBLEM_H

#include "mri/pulse/sweep_job.h"

#include <sonde/design.h>

/* The caller's rows, divided where the RF needs it. Each row of the pulse is one control. */
typedef struct design_rows {
  sonde_waveform waveform; /* one allocation, which starts with the durations */
  int64_t* origins;        /* each row's number in the caller's waveform */
  int64_t first, count;    /* the pulse */
  double before, after;    /* ms from the start to its middle, and from there to the end */
} design_rows;

sonde_status sonde_design_rows(sonde_context* context, const sonde_design_params* params,
                               const sonde_waveform* given, design_rows* rows);

/* Every spin with a weight, for each error of the robust ranges. */
typedef struct design_spins {
  double* rows; /* SPIN_ROWS of `padded` */
  int64_t count, padded;
  int64_t nominal; /* the first so many are one copy of the caller's spins */
  double fastest_rate;
} design_spins;

sonde_status sonde_design_spins(sonde_context* context, const sonde_design_params* params,
                                const sonde_spins* given, const sonde_target* target,
                                const design_rows* rows, design_spins* spins);

/* A target that lies along -z has no slope at u = 0, and needs a first guess. */
bool sonde_target_inverts(const design_spins* spins);

/* The small-tip pulse for each spin's angle from its start to its target, as x and y in microtesla
 * for each control. */
sonde_status sonde_small_tip_guess(sonde_context* context, const design_rows* rows,
                                   const design_spins* spins, double gamma, double* b1);

/* Radians in a ms for each microtesla, which is also for each mm and mT/m. */
static inline double design_gamma(double gamma) { return 2e-3 * SONDE_PI * gamma; }

#endif
