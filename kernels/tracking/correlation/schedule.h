/* The order of the passes, the memory they use, and how far they reach. */
#ifndef SONDE_TRACKING_SCHEDULE_H
#define SONDE_TRACKING_SCHEDULE_H

#include "tracking/correlation/job.h"

/* Sets the tile's radii, windows and limits from checked parameters. */
void sonde_tracking_configure(const sonde_tracking_params* parameters, int guide_limit,
                              tracking_tile* tile);
/* The pixels around a point that affect its flow; the second frame is read guide_limit further. */
int sonde_tracking_reach(const tracking_tile* tile);
int sonde_tracking_most_passes(const tracking_tile* tile);
/* Lays out the memory and lists the passes, once the input and the result have their places. */
void sonde_tracking_schedule(tracking_job* job);

#endif
