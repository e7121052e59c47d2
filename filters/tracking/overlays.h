/* Which pixels of a cine's frames show no tissue. They stand still, and would hold back the motion
 * round them. */
#ifndef SONDE_FILTERS_OVERLAYS_H
#define SONDE_FILTERS_OVERLAYS_H

#include "filters/core/job.h"

/* Packed levels from 0 to 255. A grey frame has no chroma. */
typedef struct picture_pair {
  int width, height;
  uint8_t *luma[2], *chroma[2][2];
} picture_pair;

/* Not 0 for the plain surround and what stands in it, for text and scales, and for colour. */
uint8_t* find_overlays(sonde_job* job, const picture_pair* pair);

#endif
