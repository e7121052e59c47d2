#include "filters/io/hinode_file.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool fail(sonde_fits_file* file, const char* text) {
  snprintf(file->error, sizeof file->error, "%s", text);
  return false;
}

/* A compressed image follows an empty first unit. */
static bool open_image(sonde_fits_file* file, const char* path) {
  return sonde_fits_open(file, path, (sonde_watch){0}) && sonde_fits_select(file, 0) &&
         (file->axes > 0 || file->hdu_count == 1 || sonde_fits_select(file, 1));
}

static bool finish(sonde_fits_file* file, bool success, char* message) {
  memcpy(message, file->error, sizeof file->error);
  sonde_fits_close(file);
  return success;
}

static double number(const sonde_fits_file* file, const char* key, double otherwise) {
  const double value = sonde_header_number(file->header, key);
  return isfinite(value) ? value : otherwise;
}

/* CTYPE3 says "CCD side" even where that axis is the Stokes parameter, so only sizes are used. */
static bool read_shape(sonde_fits_file* file, hinode_header* header) {
  const char* instrument = sonde_header_text(file->header, "INSTRUME");
  if (instrument[0] && !strstr(instrument, "SP"))
    return fail(file, "is not from Hinode's spectropolarimeter. Open it with the FITS reader.");
  const int64_t* size = file->size;
  const bool four_planes = (size[2] == 4 && size[3] == 1) || (size[2] == 1 && size[3] == 4);
  if (file->axes < 3 || !four_planes || size[0] > 1024 || size[1] > 8192)
    return fail(file, "does not hold one slit's spectra in I, Q, U and V. Give level-1 files "
                      "(SP3D*.fits).");
  header->wavelengths = size[0];
  header->rows = size[1];
  return true;
}

static bool read_wavelengths(sonde_fits_file* file, hinode_header* header) {
  const double step = number(file, "CDELT1", 0.0);
  double centre = number(file, "CRVAL1", 0.0);
  if (step == 0.0 || centre <= 0.0)
    return fail(file, "has no wavelength scale in CRVAL1 and CDELT1. Give level-1 files.");
  /* Early files keep the raw spectra's keywords, though their data are calibrated as later ones. */
  if (step < 0.0 && centre == 6302.0)
    centre = 6302.08;
  const double pixel = number(file, "CRPIX1", 0.5 * (double)(header->wavelengths + 1));
  header->wavelength_step = fabs(step);
  header->first_wavelength = centre + (1.0 - pixel) * fabs(step);
  return true;
}

/* CRVAL2 is the spacecraft's pointing; XCEN and YCEN are the slit's. */
static void read_pointing(const sonde_fits_file* file, hinode_header* header) {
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
  header->roll = number(file, "CROTA2", 0.0);
  header->slit_position = number(file, "SLITPOS", NAN);
  const char* date = sonde_header_text(file->header, "DATE_OBS");
  snprintf(header->date, sizeof header->date, "%s",
           *date ? date : sonde_header_text(file->header, "DATE-OBS"));
}

static bool read_halving(sonde_fits_file* file, hinode_header* header) {
  const double halved = number(file, "SPBSHFT", 0.0);
  if (halved != 0.0 && halved != 1.0 && halved != 2.0 && halved != 3.0)
    return fail(file, "has an SPBSHFT other than 0 to 3. Correct its header.");
  header->halved = (int)halved;
  return true;
}

bool hinode_read_header(const char* path, hinode_header* header,
                        char message[SONDE_FITS_MESSAGE_BYTES]) {
  sonde_fits_file file;
  const bool read = open_image(&file, path) && read_shape(&file, header) &&
                    read_wavelengths(&file, header) && read_halving(&file, header);
  if (read)
    read_pointing(&file, header);
  return finish(&file, read, message);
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

static bool read_counts(sonde_fits_file* file, const hinode_header* header, float* counts) {
  hinode_header now;
  if (!read_shape(file, &now) || now.rows != header->rows || now.wavelengths != header->wavelengths)
    return fail(file, "has changed while it was read. Reload it.");
  file->type = SONDE_FLOAT32;
  if (!sonde_fits_read(file, (int64_t[4]){0}, file->size, counts))
    return false;
  const bool wraps = number(file, "BITPIX", 0.0) == 16.0 && number(file, "BZERO", 0.0) == 0.0 &&
                     number(file, "BSCALE", 1.0) == 1.0;
  for (int64_t row = 0; row < header->rows && wraps; ++row)
    unwrap(counts + row * header->wavelengths, header->wavelengths);
  return true;
}

bool hinode_read_counts(const char* path, const hinode_header* header, float* counts,
                        char message[SONDE_FITS_MESSAGE_BYTES]) {
  sonde_fits_file file;
  if (!finish(&file, open_image(&file, path) && read_counts(&file, header, counts), message))
    return false;
  const int64_t plane = header->wavelengths * header->rows;
  const int halved_from[4] = {1, 3, 3, 2}; /* the SPBSHFT from which I, Q, U and V are halved */
  for (int64_t s = 0; s < 4; ++s)
    for (int64_t i = 0; i < plane && header->halved >= halved_from[s]; ++i)
      counts[s * plane + i] *= 2.0F;
  return true;
}
