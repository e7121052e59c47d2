/* HMI's Stokes spectra as JSOC exports them: an image for each of I, Q, U and V at each of six
 * filter tunings. */
#ifndef SONDE_FILTERS_HMI_FILTERGRAMS_H
#define SONDE_FILTERS_HMI_FILTERGRAMS_H

#include "filters/io/fits_source.h"

enum {
  HMI_FILTERS = 6,
  HMI_SEGMENTS = 4 * HMI_FILTERS
};

/* The files of one time, I0 to V5. */
typedef struct hmi_set {
  const char* paths[HMI_SEGMENTS];
} hmi_set;
typedef LIST(hmi_set) hmi_sets;

/* Empty unless the files are several different segments of HMI's; `first` is the first of them.
 * Fails if a time lacks some. */
hmi_sets group_filtergrams(sonde_job* job, sonde_texts paths, const fits_source* first);
/* Adds the array Stokes to a cube of HMI_FILTERS planes, and notes the instrument. `lead` is the
 * set's first file, and `hdu` is as for source_open_image(). */
void read_filtergrams(sonde_job* job, const hmi_set* set, const fits_source* lead, int hdu,
                      const sonde_output* cube);

#endif
