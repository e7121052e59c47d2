/* Finds the boxes that touch a given one, in logarithmic time: a bounding volume hierarchy. */
#ifndef SONDE_FILTERS_BOX_INDEX_H
#define SONDE_FILTERS_BOX_INDEX_H

#include "filters/core/box.h"

/* The entries of a range form a tree: the middle one is its root, and the halves its branches. */
typedef LIST(struct sonde_box_entry) sonde_box_index;
typedef LIST(int64_t) sonde_box_numbers;

sonde_box_index box_index_of(sonde_job* job, sonde_boxes boxes);
/* Replaces `found` by the numbers of the boxes that overlap `box`, in rising order. */
void box_index_find(sonde_job* job, sonde_box_index index, sonde_box box, sonde_box_numbers* found);

#endif
