/* The images and cubes of FITS files, with their axes as the files have them. */
#ifndef SONDE_FILTERS_FITS_IMAGES_H
#define SONDE_FILTERS_FITS_IMAGES_H

#include "filters/io/fits_series.h"
#include "filters/io/fits_source.h"

/* Of the selected HDU. */
sonde_grid image_grid(sonde_job* job, const fits_source* source);
int image_components(sonde_job* job, const fits_source* source);
/* Fails unless the selected HDU has this many pixels, as the file `other` has. */
void require_image_size(sonde_job* job, const fits_source* source, const int64_t size[3],
                        const char* other);

/* Collective. Fills the first output with one step of a series, and notes the header. `lead` is the
 * first of the step's `paths`, with its image selected. `hdu` is as for source_open_image(). */
void read_images(sonde_job* job, const fits_series* series, sonde_texts paths, fits_source* lead,
                 int hdu);

#endif
