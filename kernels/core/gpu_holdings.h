/* All that Sonde holds on the GPUs, in one list, so that it can be given back behind its owners'
 * backs: when the host asks, or when no call has used a GPU for a while.
 *
 * Each such release begins a new era. An owner notes the era with its object, and makes the object
 * again when the context's gpu_era differs. No era ends during a call that uses a GPU. */
#ifndef SONDE_CORE_GPU_HOLDINGS_H
#define SONDE_CORE_GPU_HOLDINGS_H

#include "core/context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Lists an object on the context's GPU. `release` will be called with that GPU current: at once if
 * memory ran out, and then this gives false. */
SONDE_INTERNAL bool sonde_gpu_hold(sonde_context* context, void* object,
                                   void (*release)(void* object));
/* Releases an object, unless its era has ended. An object of the present call needs none: give 0.
 * Takes NULL. */
SONDE_INTERNAL void sonde_gpu_release(void* object, uint64_t era);

/* Puts the context's GPU in the place of the thread's current one, or takes it away again. Gives
 * the former setting. */
SONDE_INTERNAL bool sonde_gpu_make_current(sonde_context* context, bool is_current);

#ifndef __cplusplus
#include "core/gpu_driver.h"

/* The context's call uses this GPU until sonde_gpu_end_use(), which takes one that uses none. */
sonde_gpu_finding sonde_gpu_begin_use(sonde_context* context, int gpu, uint64_t* era);
void sonde_gpu_end_use(sonde_context* context);
#endif

#ifdef __cplusplus
}
#endif

#endif
