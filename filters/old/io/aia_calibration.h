/* What is known about SDO's Atmospheric Imaging Assembly. A channel is its wavelength in angstrom,
 * and a time is as fits_time.h counts it. */
#ifndef SONDE_AIA_CALIBRATION_H
#define SONDE_AIA_CALIBRATION_H

#include "fits_header.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SONDE_AIA_PIXEL_ARCSEC 0.6
/* The camera's counts end at 16383 DN, and the dark frame and the flat field move that limit. */
#define SONDE_AIA_SATURATED_COUNTS 15000.0

/* A coronal channel's sensitivity over that at launch. NaN before launch, and for other channels.
 */
double sonde_aia_degradation(int channel, double time);
bool sonde_aia_table_has_ended(double time);
/* The INSTRUME of the channel's telescope; NULL if AIA has no such channel. */
const char* sonde_aia_instrument(int channel);
/* The gravest fault in a QUALITY card that affects the image, or NULL. */
const char* sonde_aia_fault(double quality, bool* unusable);
/* Whether a BUNIT is a rate, as DN/s, DN s**-1, DN s^-1 and DN/(pix s) are. */
bool sonde_is_per_second(const char* unit);

#ifdef __cplusplus
}
#endif

#endif
