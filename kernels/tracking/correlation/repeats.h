/* A grid or another repeating pattern matches at many shifts, and coarse levels pick any of them.
 * The least motion that explains the frames is the one to report. */
#ifndef SONDE_TRACKING_REPEATS_H
#define SONDE_TRACKING_REPEATS_H

#include "tracking/correlation/tiles.h"

/* Tracks a few patches with the level's guide and without. `repeats` says whether most of them
 * match as well at a small shift as at the guide's other one. */
sonde_status sonde_pattern_repeats(sonde_context* context, const tracking_level* level,
                                   bool* repeats);

#endif
