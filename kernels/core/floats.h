/* A thread's floating-point modes: traps, rounding and the treatment of denormals.
 *
 * Sonde computes with NaN, in idle lanes and for missing data, so it works in the default modes and
 * gives the host its own back, flags included. */
#ifndef SONDE_CORE_FLOATS_H
#define SONDE_CORE_FLOATS_H

#include "core/memory.h"

#include <fenv.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sonde_float_modes {
  fenv_t environment;
  bool are_default;
} sonde_float_modes;

bool sonde_floats_are_default(void);
void sonde_default_floats(void);
/* Saves the thread's modes and sets the default ones. */
void sonde_reset_floats(sonde_float_modes* before);
void sonde_restore_floats(const sonde_float_modes* before);
/* Denormals count as zero from now on, where the processor offers that. */
void sonde_flush_denormals(void);

/* Traps are off to the end of the block. For public calls that compute without a context; it costs
 * a few cycles unless traps are on. */
#define SONDE_MASK_TRAPS()                                                                         \
  __attribute__((cleanup(sonde_unmask_traps))) sonde_float_modes modes_before;                     \
  sonde_mask_traps(&modes_before)
void sonde_mask_traps(sonde_float_modes* before);
static inline void sonde_unmask_traps(const sonde_float_modes* before) {
  if (!before->are_default)
    sonde_restore_floats(before);
}

#ifdef __cplusplus
}
#endif

#endif
