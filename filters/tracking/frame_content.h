/* What a frame holds, and along which axis its beams run, where nothing records it. */
#ifndef SONDE_FILTERS_FRAME_CONTENT_H
#define SONDE_FILTERS_FRAME_CONTENT_H

#include "filters/core/volume.h"
#include "filters/tracking/sector.h"

#define AXIAL_AXIS_OPTION(member)                                                                  \
  CHOICE("AxialAxis", member, .choices = "Auto X Y Z", .recorded = "AxialAxis",                    \
         .flags = STAGE_READS_IT,                                                                  \
         .help =                                                                                   \
             "The image's axis along the beams. Auto reads the field data AxialAxis, or takes "    \
             "the axis along which the echoes oscillate. Without either, it takes that with "      \
             "the finer spacing, or else the longer one.")

typedef enum frame_kind {
  FRAME_NUMBERS, /* such as an envelope */
  FRAME_RF,
  FRAME_IQ,
  FRAME_PICTURE /* colours, or grey levels of 8 bits; either may have an alpha */
} frame_kind;

typedef struct frame_content {
  frame_kind kind;
  int oscillating_axis; /* of the grid; -1 if the frame does not show one */
} frame_content;

/* A frame of ultrasound. A structured grid that is a fan tells its own lines. */
typedef struct echo_frame {
  sonde_quantity echoes;
  sonde_volume volume;
  bool is_fan;
  scan_lines fan;
} echo_frame;
/* Collective. `selected` is ImageArray. */
echo_frame echo_frame_of(sonde_job* job, const sonde_input* input, const char* selected);

/* Collective. */
bool is_stored_in_bytes(sonde_job* job, const sonde_volume* frame, const sonde_quantity* image);

/* Collective. Both look at the middle of the frame, and fail on an array that is no image. */
frame_content content_of(sonde_job* job, const sonde_volume* frame, const sonde_quantity* image,
                         sonde_plane plane);
/* This one is quicker, and does not tell RF. */
frame_kind kind_of(sonde_job* job, const sonde_volume* frame, const sonde_quantity* image,
                   sonde_plane plane);

/* The plane's axes as axial and lateral. `option` is that of AXIAL_AXIS_OPTION. The spacing of a
 * fan's lines may be an angle, and tells nothing. */
sonde_plane beam_axes_of(sonde_job* job, const sonde_volume* frame, sonde_plane plane,
                         frame_content content, int option, bool is_fan);

#endif
