/* Writing a FITS file through CFITSIO. It grows under another name beside its target, which it
 * replaces only once it is whole. After a failure later calls do nothing, so it is enough to ask
 * sonde_fits_output_ok() now and then. */
#ifndef SONDE_FITS_OUTPUT_H
#define SONDE_FITS_OUTPUT_H

#include "filters/io/file_draft.h"
#include "filters/io/fits_header.h"

#include <sonde/core.h>

typedef struct sonde_fits_output {
  void* handle;
  int status;
  sonde_draft draft;
  char error[SONDE_FITS_MESSAGE_BYTES];
} sonde_fits_output;

void sonde_fits_create(sonde_fits_output* output, const char* path);
void sonde_fits_commit(sonde_fits_output* output);
/* False with the cause and the remedy in `error`. */
bool sonde_fits_output_ok(sonde_fits_output* output);
/* Removes the draft, unless it was committed. */
void sonde_fits_release(sonde_fits_output* output);

void sonde_fits_add_image(sonde_fits_output* output, sonde_type type, int axes,
                          const int64_t* size);
/* Writes a field's samples into the last image, from sample number `first` on. */
void sonde_fits_put_samples(sonde_fits_output* output, int64_t first, const sonde_field* samples);

/* Cards for the last HDU. A text is printable ASCII of any length. */
void sonde_fits_put_number(sonde_fits_output* output, const char* key, double value,
                           const char* comment);
void sonde_fits_put_integer(sonde_fits_output* output, const char* key, int value,
                            const char* comment);
void sonde_fits_put_text(sonde_fits_output* output, const char* key, const char* text,
                         const char* comment);
void sonde_fits_put_record(sonde_fits_output* output, const char* record);

/* A table of one row. */
void sonde_fits_add_table(sonde_fits_output* output, const char* name);
void sonde_fits_add_numbers(sonde_fits_output* output, const char* name, const double* values,
                            int64_t count, int components);
void sonde_fits_add_text(sonde_fits_output* output, const char* name, const char* text);

#endif
