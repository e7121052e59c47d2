/* How Sonde's own FITS files keep texts and notes, both ways. The notes that no card holds are the
 * columns of a table of one row, called SONDE_FIELDS_TABLE. */
#ifndef SONDE_FILTERS_FITS_NOTES_H
#define SONDE_FILTERS_FITS_NOTES_H

#include "filters/io/fits_output.h"
#include "filters/io/fits_source.h"

/* Headers hold printable ASCII alone. Any other byte, % and | are written as %XX. */
const char* escaped_text(sonde_job* job, const char* text);
const char* unescaped_text(sonde_job* job, const char* text);

/* Adds the table, and warns of notes that do not fit. `inherited` has the cards that the images'
 * headers repeat. Unless they are empty, `wavelengths` replace the note Wavelength. */
void put_notes_table(sonde_job* job, sonde_fits_output* output, const sonde_notes* notes,
                     sonde_header inherited, sonde_numbers wavelengths);
/* Notes the columns of the selected table. */
void record_notes_table(sonde_job* job, fits_source* source);

#endif
