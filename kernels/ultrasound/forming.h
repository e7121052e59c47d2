/* One call of the beamformer, as the files of its front end share it. */
#ifndef SONDE_ACOUSTICS_FORMING_H
#define SONDE_ACOUSTICS_FORMING_H

#include "ultrasound/beamformer_job.h"
#include "ultrasound/probe.h"

#include <sonde/beamformer.h>

#include <math.h>

enum {
  MOST_BLOCKS = 16
};

typedef struct forming {
  sonde_context* context;
  const sonde_beamformer_params* params;
  const sonde_probe* probe;
  const sonde_channels* channels;
  double speed; /* mm/us */
  int64_t pulses;
  int64_t components; /* 2 for I and Q */
  int64_t padding;    /* zeros before a channel, in samples */
  float* input;
  int64_t* bad_samples; /* of each channel that is being read */
  beamformer_job job;
  void* blocks[MOST_BLOCKS];
  int block_count;
} forming;

/* Freed when the call ends. */
static inline void* take(forming* state, int64_t count, size_t element_bytes) {
  return state->blocks[state->block_count++] = sonde_allocate(state->context, count, element_bytes);
}

/* These two fill in their parts of the job. */
sonde_status sonde_describe_geometry(forming* state);
sonde_status sonde_describe_baseband(forming* state, bool for_ensemble);

sonde_status sonde_check_rf_sampling(sonde_context* context, const sonde_emission* emission,
                                     double sampling);
/* Fills `input` with the job's transmits and pulses. Adds the count of values that are not finite,
 * and become 0. */
sonde_status sonde_read_channels(forming* state, int64_t* bad_samples);

#endif
