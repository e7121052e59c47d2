/* Level-1 files of Hinode's spectropolarimeter: one slit position each. */
#ifndef SONDE_HINODE_FILE_H
#define SONDE_HINODE_FILE_H

#include "fits_file.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hinode_header {
  int64_t wavelengths, rows;
  double first_wavelength, wavelength_step; /* Angstrom; the step is positive */
  double x, y;                              /* of the slit's centre, in arcsec from the Sun's */
  double row_step, slit_step;               /* arcsec */
  double slit_position;                     /* in steps of the scan mirror; NaN if not given */
  double mirror_step;                       /* arcsec */
  double roll;                 /* of the slit from solar north, in degrees anticlockwise */
  int halved;                  /* SPBSHFT */
  char date[SONDE_CARD_BYTES]; /* empty if not given */
} hinode_header;

/* On failure these give false, and `message` continues "The file ..." with cause and remedy. */
bool hinode_read_header(const char* path, hinode_header* header,
                        char message[SONDE_FITS_MESSAGE_BYTES]);
/* True counts, as [Stokes][row][wavelength]. */
bool hinode_read_counts(const char* path, const hinode_header* header, float* counts,
                        char message[SONDE_FITS_MESSAGE_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
