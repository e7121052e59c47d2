#include "hinode_file.h"

#include <fitsio.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool fail(char* message, const char* text) {
  snprintf(message, HINODE_MESSAGE_BYTES, "%s", text);
  return false;
}

static bool fail_with_status(char* message, int status) {
  char cause[FLEN_STATUS];
  fits_get_errstatus(status, cause);
  fits_clear_errmsg();
  snprintf(message, HINODE_MESSAGE_BYTES,
           "cannot be read as FITS (%s). Check its name, and that it is whole.", cause);
  return false;
}

static void close_file(fitsfile* file) {
  int status = 0;
  if (file)
    fits_close_file(file, &status);
  fits_clear_errmsg();
}

/* The name is taken as it stands, without CFITSIO's filters and addresses. A compressed image
 * follows an empty first unit. */
static fitsfile* open_image(const char* path, int* status) {
  fitsfile* file = NULL;
  int axes = 0, units = 0;
  if (fits_open_diskfile(&file, path, READONLY, status))
    return NULL;
  if (!fits_get_img_dim(file, &axes, status) && axes == 0 &&
      !fits_get_num_hdus(file, &units, status) && units > 1)
    fits_movabs_hdu(file, 2, NULL, status);
  return file;
}

static double number(fitsfile* file, const char* key, double otherwise) {
  double value = 0.0;
  int status = 0;
  return fits_read_key(file, TDOUBLE, key, &value, NULL, &status) || !isfinite(value) ? otherwise
                                                                                      : value;
}

static void text(fitsfile* file, const char* key, char value[HINODE_TEXT_BYTES]) {
  int status = 0;
  if (fits_read_key(file, TSTRING, key, value, NULL, &status))
    value[0] = '\0';
}

/* CTYPE3 says "CCD side" even where that axis is the Stokes parameter, so only sizes are used. */
static bool read_shape(fitsfile* file, hinode_header* header, char* message) {
  LONGLONG size[4] = {0, 0, 1, 1};
  int status = 0, axes = 0, bits = 0;
  if (fits_get_img_paramll(file, 4, &bits, &axes, size, &status))
    return fail_with_status(message, status);
  char instrument[HINODE_TEXT_BYTES];
  text(file, "INSTRUME", instrument);
  if (instrument[0] && !strstr(instrument, "SP"))
    return fail(message, "is not from Hinode's spectropolarimeter. Open it with the FITS reader.");
  const bool four_planes = (size[2] == 4 && size[3] == 1) || (size[2] == 1 && size[3] == 4);
  if (axes < 3 || axes > 4 || !four_planes || size[0] < 1 || size[0] > 1024 || size[1] < 1 ||
      size[1] > 8192)
    return fail(message, "does not hold one slit's spectra in I, Q, U and V. Give level-1 files "
                         "(SP3D*.fits).");
  header->wavelengths = size[0];
  header->rows = size[1];
  return true;
}

static bool read_wavelengths(fitsfile* file, hinode_header* header, char* message) {
  const double step = number(file, "CDELT1", 0.0);
  double centre = number(file, "CRVAL1", 0.0);
  if (step == 0.0 || centre <= 0.0)
    return fail(message, "has no wavelength scale in CRVAL1 and CDELT1. Give level-1 files.");
  /* Early files keep the raw spectra's keywords, though their data are calibrated as later ones. */
  if (step < 0.0 && centre == 6302.0)
    centre = 6302.08;
  const double pixel = number(file, "CRPIX1", 0.5 * (double)(header->wavelengths + 1));
  header->wavelength_step = fabs(step);
  header->first_wavelength = centre + (1.0 - pixel) * fabs(step);
  return true;
}

/* CRVAL2 is the spacecraft's pointing; XCEN and YCEN are the slit's. */
static void read_pointing(fitsfile* file, hinode_header* header) {
  const double nominal_mirror_step = 0.14857;
  header->x = number(file, "XCEN", 0.0);
  header->y = number(file, "YCEN", number(file, "CRVAL2", 0.0));
  header->row_step = fabs(number(file, "CDELT2", number(file, "YSCALE", 0.0)));
  header->slit_step = fabs(number(file, "XSCALE", 0.0));
  if (header->row_step == 0.0)
    header->row_step = 0.1585;
  if (header->slit_step == 0.0)
    header->slit_step = nominal_mirror_step;
  header->mirror_step =
      header->slit_step / fmax(1.0, round(header->slit_step / nominal_mirror_step));
  header->slit_position = number(file, "SLITPOS", NAN);
  text(file, "DATE_OBS", header->date);
  if (!header->date[0])
    text(file, "DATE-OBS", header->date);
}

static bool read_halving(fitsfile* file, hinode_header* header, char* message) {
  const double halved = number(file, "SPBSHFT", 0.0);
  if (halved != 0.0 && halved != 1.0 && halved != 2.0 && halved != 3.0)
    return fail(message, "has an SPBSHFT other than 0 to 3. Correct its header.");
  header->halved = (int)halved;
  return true;
}

bool hinode_read_header(const char* path, hinode_header* header,
                        char message[HINODE_MESSAGE_BYTES]) {
  int status = 0;
  fitsfile* file = open_image(path, &status);
  const bool read = status ? fail_with_status(message, status)
                           : read_shape(file, header, message) &&
                                 read_wavelengths(file, header, message) &&
                                 read_halving(file, header, message);
  if (read)
    read_pointing(file, header);
  close_file(file);
  return read;
}

/* Intensity is unsigned, but stored as signed. Off the limb, where a whole spectrum is near 0, a
 * negative count is noise. */
static void unwrap(float* spectrum, int64_t length) {
  bool lit = false;
  for (int64_t i = 0; i < length; ++i)
    lit = lit || fabsf(spectrum[i]) > 1024.0F;
  for (int64_t i = 0; i < length && lit; ++i)
    spectrum[i] += spectrum[i] < 0.0F ? 65536.0F : 0.0F;
}

bool hinode_read_counts(const char* path, const hinode_header* header, float* counts,
                        char message[HINODE_MESSAGE_BYTES]) {
  const int64_t plane = header->wavelengths * header->rows;
  int status = 0, type = 0, any_blank = 0;
  float blank = NAN;
  fitsfile* file = open_image(path, &status);
  if (!status)
    fits_get_img_equivtype(file, &type, &status);
  if (!status)
    fits_read_img(file, TFLOAT, 1, 4 * plane, &blank, counts, &any_blank, &status);
  close_file(file);
  if (status)
    return fail_with_status(message, status);

  for (int64_t row = 0; row < header->rows && type == SHORT_IMG; ++row)
    unwrap(counts + row * header->wavelengths, header->wavelengths);
  const int halved_from[4] = {1, 3, 3, 2}; /* the SPBSHFT from which I, Q, U and V are halved */
  for (int64_t s = 0; s < 4; ++s)
    for (int64_t i = 0; i < plane && header->halved >= halved_from[s]; ++i)
      counts[s * plane + i] *= 2.0F;
  return true;
}
