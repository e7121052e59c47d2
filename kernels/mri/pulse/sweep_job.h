/* What pulse design asks of a driver: sweeps over the steps, forwards and then backwards. */
#ifndef SONDE_PULSE_SWEEP_JOB_H
#define SONDE_PULSE_SWEEP_JOB_H

#include "core/dispatch.h"

/* A step is a record of numbers. Angles are in radians. */
enum {
  SWEEP_MOMENT = 0,   /* three: about z, for each unit of x, y and z */
  SWEEP_DURATION = 3, /* ms */
  SWEEP_RF = 4,       /* two: about x and y */
  SWEEP_CHANGE = 6,   /* two: the direction in which the Hessian acts */
  SWEEP_NUMBERS = 8
};

/* The rows of numbers that describe the spins. */
enum {
  SPIN_POSITION = 0,
  SPIN_FREQUENCY = 3, /* radians/ms */
  SPIN_B1_SCALE,
  SPIN_R1, /* 1/ms */
  SPIN_R2,
  SPIN_WEIGHT,
  SPIN_INITIAL,
  SPIN_TARGET = SPIN_INITIAL + 3,
  SPIN_ROWS = SPIN_TARGET + 3
};

/* Rows are padded to a multiple of this, with spins that are all zero. */
enum {
  SWEEP_TILE_SPINS = 64
};

typedef struct sweeper {
  /* `sums` gets two numbers for each step and then the misfit, half the weighted sum of squares.
   * The two are its derivatives by the step's RF, or with `second` their change along the
   * direction. */
  sonde_status (*run)(void* driver, const double* steps, bool second, double* sums);
  void* driver;
} sweeper;

typedef struct sweep_job {
  const double* spins; /* SPIN_ROWS rows of spin_count */
  int64_t spin_count, step_count;
  bool crank_nicolson, relaxes;
  /* The backward sweep undoes the steps, which with relaxation magnifies errors. So the state is
   * kept before the last step and every so many steps back from there. */
  int64_t checkpoint_stride;
  /* The driver calls this once, with the spins in place. */
  sonde_status (*work)(void* user, const sweeper* sweeps);
  void* user;
} sweep_job;

typedef sonde_status sweep_driver(sonde_context* context, const sweep_job* job);
SONDE_DECLARE_VARIANTS(sweep_driver, sonde_sweep_f32);
SONDE_DECLARE_VARIANTS(sweep_driver, sonde_sweep_f64);

#endif
