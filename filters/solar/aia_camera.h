/* What the notes say about the camera that took AIA's own images. Simulated ones have no camera. */
#ifndef SONDE_FILTERS_AIA_CAMERA_H
#define SONDE_FILTERS_AIA_CAMERA_H

#include "filters/core/notes.h"

/* The camera's pixels in each of the image's; 1 for simulated images. */
double aia_pixels_averaged(sonde_job* job, const sonde_notes* notes);
/* A channel's sensitivity on the images' date, over that at launch; 1 for simulated images. */
double aia_degradation(sonde_job* job, const sonde_notes* notes, int channel);
/* Fails if the reader found this array off the first channel's pixels. */
void aia_require_aligned(sonde_job* job, const sonde_notes* notes, const char* array);

#endif
