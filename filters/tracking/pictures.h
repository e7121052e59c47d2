/* A pair of a cine's frames, as grey levels without what the scanner drew round and over them. */
#ifndef SONDE_FILTERS_PICTURES_H
#define SONDE_FILTERS_PICTURES_H

#include "filters/core/fields.h"
#include "filters/core/options.h"
#include "filters/tracking/plane.h"

enum overlay_choice {
  OVERLAYS_AUTO,
  OVERLAYS_HIDE,
  OVERLAYS_KEEP
};
#define OVERLAYS_OPTION(member)                                                                    \
  CHOICE("Overlays", member, .choices = "Auto Hide Keep",                                          \
         .help = "Hide leaves out what a scanner draws: the plain surround of its sector, text, "  \
                 "scales, and colour over grey. Auto does so for colours and for grey levels of "  \
                 "8 bits.")

/* Packed luma of the colours' size, with NaN for what is transparent or hidden. */
typedef struct grey_pair {
  sonde_field frames[2];
} grey_pair;

/* `colours` have one component, three, or either with an alpha. */
grey_pair grey_pair_of(sonde_job* job, const sonde_fields colours[2], sonde_plane plane,
                       bool hides_overlays);

/* Takes the local mean from both, so that a hidden pixel filled with 0 makes no edge. */
void level_grey_pair(sonde_job* job, const grey_pair* pair, sonde_plane plane);

#endif
