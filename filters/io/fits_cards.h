/* The header that the FITS writer gives an array. */
#ifndef SONDE_FILTERS_FITS_CARDS_H
#define SONDE_FILTERS_FITS_CARDS_H

#include "filters/core/input.h"
#include "filters/core/scales.h"
#include "filters/io/fits_axes.h"
#include "filters/io/fits_time.h"

/* What all headers of one file share. */
typedef struct fits_cards {
  fits_origin origin;
  char date[SONDE_DATE_BYTES];
  double seconds;       /* the data's own time; NaN if they have none, or it counts files */
  bool guesses_seconds; /* the unit of time is not known */
  bool keeps_own_dates; /* each AIA channel has that of its exposure */
} fits_cards;

/* `time` may be NaN. `start_date` is the date of time 0, or empty to take it from the notes. */
fits_cards fits_cards_of(sonde_job* job, const sonde_notes* notes, sonde_scales scales, double time,
                         const char* start_date);
/* For the output's last HDU. */
void put_header(sonde_job* job, sonde_fits_output* output, const fits_cards* cards,
                const sonde_quantity* array, const fits_axes* axes);

#endif
