/* The numbered files of a time series. The user has not named them, so they replace no file but
 * those that an earlier series left under the same names. */
#ifndef SONDE_FILTERS_FITS_NUMBERING_H
#define SONDE_FILTERS_FITS_NUMBERING_H

#include "filters/core/job.h"
#include "filters/io/fits_output.h"

/* NAME_000012.fits for NAME.fits. */
const char* numbered_path(sonde_job* job, const char* path, int64_t step);
/* Marks the output's last HDU as a part of the numbered file `path`. */
void put_numbered_card(sonde_job* job, sonde_fits_output* output, const char* path);
/* Fails if one of the series' names is another file's. Warns if a longer series has left more. */
void require_free_numbers(sonde_job* job, const char* path, int64_t steps);

#endif
