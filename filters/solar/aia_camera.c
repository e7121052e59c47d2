#include "filters/solar/aia_camera.h"

#include "filters/core/text.h"
#include "filters/io/aia_calibration.h"
#include "filters/io/fits_coordinates.h"
#include "filters/io/fits_time.h"
#include "filters/io/recorded_header.h"

/* Without cards for simulated images, which have no exposures even when read from a file. */
static sonde_header camera_header(sonde_job* job, const sonde_notes* notes) {
  static const int channels[] = {94, 131, 171, 193, 211, 335};
  for (int64_t i = 0; i < COUNT_OF(channels); ++i)
    if (note_has_number(notes, text_of(job, "AIA%dExposure", channels[i])))
      return recorded_header(job, notes);
  return (sonde_header){0};
}

double aia_pixels_averaged(sonde_job* job, const sonde_notes* notes) {
  const sonde_fits_coordinates sky = sonde_header_coordinates(camera_header(job, notes), 2);
  const double binning = hypot(sky.steps[0][0], sky.steps[0][1]) * sonde_unit_radians(sky.unit) /
                         (SONDE_AIA_PIXEL_ARCSEC * SONDE_ARCSEC_RADIANS);
  return binning > 1.05 ? binning * binning : 1.0;
}

double aia_degradation(sonde_job* job, const sonde_notes* notes, int channel) {
  const sonde_header header = camera_header(job, notes);
  if (header.count == 0)
    return 1.0;
  const double time = sonde_header_time(header), factor = sonde_aia_degradation(channel, time);
  if (isnan(factor))
    fail(job, "The images have no date within AIA's mission, so its sensitivity is not known. "
              "Correct their DATE-OBS, or set Degradation.");
  if (sonde_aia_table_has_ended(time))
    warn(job, "AIA's built-in degradation ends in May 2030, and its last factors were used. Set "
              "Degradation from a newer table.");
  return factor;
}

void aia_require_aligned(sonde_job* job, const sonde_notes* notes, const char* array) {
  const double pixels = note_number(notes, text_of(job, "%sMisalignment", array), NAN);
  if (!isnan(pixels))
    fail(
        job,
        "%s lies up to %g pixels off the first channel, as level-1 images do, so a pixel would mix "
        "different places. Register them first, as level 1.5.",
        array, pixels);
}
