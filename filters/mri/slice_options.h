/* Rows for the slices that RF Pulse selects and that Slice Target asks for. */
#ifndef SONDE_FILTERS_SLICE_OPTIONS_H
#define SONDE_FILTERS_SLICE_OPTIONS_H

#include "filters/core/options.h"

#define SLICE_OPTIONS(count, thickness, separation, position, alternates)                          \
  NUMBER("Slices", count, .least = 1, .most = 1000, .unit = "1",                                   \
         .help = "How many slices the pulse selects at once."),                                    \
      NUMBER("SliceThickness", thickness, .most = INFINITY, .flags = ABOVE_LEAST, .unit = "mm",    \
             .usual = {0.03, INFINITY}, .help = "A slice's width at half height."),                \
      NUMBER("SliceSeparation", separation, .most = 1e9, .unit = "mm",                             \
             .help = "The distance between the slices' centres, at least their thickness."),       \
      NUMBER("SlicePosition", position, .least = -INFINITY, .most = INFINITY, .unit = "mm",        \
             .help = "The z of the middle of all slices."),                                        \
      SWITCH("Caipirinha", alternates,                                                             \
             .help =                                                                               \
                 "The slices alternate in sign. An even number of them is then tipped along x, "   \
                 "so that the RF stays real.")

#endif
