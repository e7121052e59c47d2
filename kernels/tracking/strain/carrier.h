/* What a pair of IQ frames tells of the frequency that it was demodulated with.
 *
 * A shift d moves the baseband by d, and turns it by -2 pi carrier d. The magnitude of the complex
 * correlation gives d whatever the carrier is, so the blocks' phases against their shifts give the
 * carrier. It counts cycles for each sample, as in sonde_matching_frames. */
#ifndef SONDE_STRAIN_CARRIER_H
#define SONDE_STRAIN_CARRIER_H

#include "core/context.h"

#include <sonde/matching.h>

/* Matches IQ, and leaves in frames->carrier what it was matched with. That is the carrier as it is
 * given, unless the frames contradict it; else its negative, for data whose Q has the other sign;
 * else the one that they show, unless `is_believed`. If none is given and the motion is too small
 * or too even to show one, it stays NaN: the envelopes were matched. `shown` is what the frames
 * show if that was sought, and else NaN. The result needs both displacements. */
SONDE_INTERNAL sonde_status match_iq(sonde_context* context, sonde_matching_plan* plan,
                                     const sonde_matching_params* parameters,
                                     sonde_matching_frames* frames, bool is_believed,
                                     const sonde_matching_result* result, double* shown);

#endif
