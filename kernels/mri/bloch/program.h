/* A waveform compiled into what the drivers run.
 *
 * Rows without RF commute, so a run of them becomes one step, summed in double precision. Each
 * sample in such a run is computed from the state before the run: errors do not pile up along a
 * readout, and its samples can be computed side by side. A pulse that recurs is solved once. */
#ifndef SONDE_BLOCH_PROGRAM_H
#define SONDE_BLOCH_PROGRAM_H

#include "mri/bloch/pulses.h"

/* A step is a record of numbers. Angles are in turns. */
enum {
  STEP_MOMENT = 0,   /* three: the turns about z for each unit of x, y and z */
  STEP_DURATION = 3, /* ms */
  STEP_RF = 4,       /* two: the turns about x and y */
  STEP_RF_SQUARE = 6,
  STEP_FRAME = 7,   /* the turns about z that all spins share, into and out of a row's own frame */
  STEP_DRIFT = 8,   /* three: the mean turns/ms that each unit of velocity adds */
  STEP_NUMBERS = 12 /* with padding, for aligned loads */
};

typedef enum bloch_action {
  BLOCH_DRIVE,        /* steps with RF, all of one duration */
  BLOCH_STEADY_DRIVE, /* likewise, with one gradient too and with small flips */
  BLOCH_PRECESS,      /* one step without */
  BLOCH_SAMPLE,       /* each step leads to a sample, and the spins stay as they are */
  BLOCH_CRANK_NICOLSON,
  BLOCH_SHIM,  /* from here on, the RF meets transmit map `index`, or with -1 none */
  BLOCH_SOLVE, /* the runs up to the next BLOCH_PULSE are not played, but kept as map `index` */
  BLOCH_PULSE  /* plays map `index`, with its RF multiplied by the step's STEP_RF */
} bloch_action;

typedef struct bloch_run {
  bloch_action action;
  int32_t count;
  int64_t first_step;
  int64_t first_sample;
  double largest_flip; /* of one step, in turns */
  int32_t index;
} bloch_run;

enum {
  BLOCH_LONGEST_RUN = 1024,
  BLOCH_STEADY_B1_SCALE = 4 /* up to this, the flips of a steady drive count as small */
};

typedef struct bloch_program {
  bloch_run* runs;
  void* steps; /* in the precision asked for */
  int64_t run_count, step_count, sample_count;
  int maps;   /* of pulses, which a spin must keep */
  bool moves; /* some spin may have a velocity */
} bloch_program;

static inline bool sonde_spins_move(const sonde_spins* spins) {
  bool moves = false;
  for (int axis = 0; axis < 3 && spins->velocity_unit != 0.0; ++axis)
    moves |= spins->velocity[axis].data || spins->velocity[axis].constant != 0.0;
  return moves;
}

/* Without `sampled`, the ADC column is ignored. */
sonde_status sonde_compile_waveform(sonde_context* context, const sonde_waveform* waveform,
                                    const sonde_bloch_params* params, const sonde_spins* spins,
                                    bool sampled, bloch_program* program);
/* Each kind of pulse in turn, from its BLOCH_SOLVE to its BLOCH_PULSE. */
sonde_status sonde_compile_pulses(sonde_context* context, const sonde_waveform* waveform,
                                  const sonde_bloch_params* params, const sonde_spins* spins,
                                  const pulse_list* pulses, bloch_program* program);
void sonde_release_program(bloch_program* program);

#endif
