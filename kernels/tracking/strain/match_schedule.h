/* Turns checked parameters into a job's memory layout and passes. */
#ifndef SONDE_STRAIN_MATCH_SCHEDULE_H
#define SONDE_STRAIN_MATCH_SCHEDULE_H

#include "tracking/strain/match_design.h"

/* These need job->lanes, and leave the hosts of the transfers to the caller. `common` holds the
 * frames' normalisation and aspect. The last level's blocks are wanted. */
void sonde_schedule_matching(const match_design* design, const sonde_matching_frames* frames,
                             const match_pass* common, match_job* job);
/* The blocks and then the maps' logarithms are given, and the posterior's are wanted. */
match_level sonde_schedule_regulariser(const sonde_matching_params* parameters,
                                       const sonde_correlation_maps* maps, match_job* job);

#endif
