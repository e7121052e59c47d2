/* What the front end hands to a driver. */
#ifndef SONDE_BLOCH_JOB_H
#define SONDE_BLOCH_JOB_H

#include "core/dispatch.h"
#include "mri/bloch/program.h"

/* A spin's inputs and outputs, as rows of numbers. */
enum {
  IN_POSITION = 0,
  IN_DENSITY = 3,
  IN_T1,
  IN_T2,
  IN_OFF_RESONANCE,
  IN_B1_SCALE,
  IN_INITIAL,
  IN_WEIGHT = IN_INITIAL + 3,
  IN_VELOCITY,
  IN_COUNT = IN_VELOCITY + 3
};
enum {
  OUT_MAGNETIZATION = 0,
  OUT_TRANSVERSE = 3,
  OUT_PHASE,
  OUT_VALID,
  OUT_COUNT
};

typedef struct bloch_lattice {
  int64_t size[3];
  double origin[3];
  double step[3][3];
} bloch_lattice;

typedef struct bloch_job {
  bloch_program program;
  bloch_lattice lattice;
  int64_t count;
  sonde_field inputs[IN_COUNT];
  sonde_field outputs[OUT_COUNT];
  int coils, shims;  /* no coils if nothing is sampled */
  sonde_field* maps; /* two for each coil, and then two for each shim */
  double* signal;    /* zeroed; the driver adds to it */
  int64_t* invalid;  /* likewise: the spins that could not be computed */
} bloch_job;

sonde_status sonde_fail_for_null_argument(sonde_context* context);
/* Checks a public call's arguments, and fills all of the job but its program. */
sonde_status sonde_open_bloch_job(sonde_context* context, const sonde_bloch_params* params,
                                  const sonde_waveform* waveform, const sonde_spins* spins,
                                  const sonde_bloch_result* result, bloch_job* job);
/* The same, for a waveform that has been checked and arguments that are not NULL. */
sonde_status sonde_fill_bloch_job(sonde_context* context, const sonde_bloch_params* params,
                                  const sonde_waveform* waveform, const sonde_spins* spins,
                                  const sonde_bloch_result* result, bloch_job* job);
/* `rows` has room for all outputs of `count` spins, and holds the magnetisation: NaN if invalid. */
void sonde_store_magnetization(const bloch_job* job, int64_t first, int64_t count, double* rows);
/* After success, it applies the receiver's phase and warns of invalid spins. Gives `status`. */
sonde_status sonde_close_bloch_job(sonde_context* context, const sonde_waveform* waveform,
                                   bloch_job* job, sonde_status status);

static inline int bloch_map_count(const bloch_job* job) { return 2 * (job->coils + job->shims); }

#ifdef __CUDACC__
#define LATTICE_FUNCTION static __device__ __forceinline__
#else
#define LATTICE_FUNCTION static inline
#endif
LATTICE_FUNCTION double bloch_lattice_position(const bloch_lattice* lattice, int64_t i, int64_t j,
                                               int64_t k, int axis) {
  return lattice->origin[axis] + (double)i * lattice->step[0][axis] +
         (double)j * lattice->step[1][axis] + (double)k * lattice->step[2][axis];
}

typedef sonde_status bloch_driver(sonde_context* context, const bloch_job* job);
SONDE_DECLARE_VARIANTS(bloch_driver, sonde_bloch_f32);
SONDE_DECLARE_VARIANTS(bloch_driver, sonde_bloch_f64);

/* Runs the job with `shape` spins for each of its points. */
sonde_status sonde_simulate_voxels(sonde_context* context, bloch_driver* driver,
                                   const bloch_job* job, const int shape[3]);

#endif
