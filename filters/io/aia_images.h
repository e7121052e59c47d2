/* AIA's images as arrays of DN/s, named by their channel. A channel is its wavelength in Angstrom,
 * and 0 stands for none. */
#ifndef SONDE_FILTERS_AIA_IMAGES_H
#define SONDE_FILTERS_AIA_IMAGES_H

#include "filters/io/fits_source.h"

/* Whether a header with these TELESCOP and INSTRUME is AIA's. */
bool is_aia(const char* telescope, const char* instrument);
/* If the selected HDU is an AIA image in counts, or in counts a second. */
int aia_channel_of_file(sonde_job* job, const fits_source* source);
/* Of an array called AIA171 or AIA171Error, and so on. */
int aia_channel_of_array(const char* name);

/* Collective. Adds the selected HDU's channel. `counts` covers the image's box, or is NULL if they
 * are still to be read. */
void add_aia_channel(sonde_job* job, fits_source* source, const sonde_output* image,
                     const sonde_field* counts);
/* An image that this time step lacks, as NaN. */
void add_missing_image(sonde_job* job, const sonde_output* image, const char* name);

#endif
