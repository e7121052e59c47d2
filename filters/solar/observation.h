/* The lines and the instrument of a Stokes cube, as lists that can be options and notes.
 * Wavelengths are in Angstrom, in air. docs/stokes.md has the conventions. */
#ifndef SONDE_FILTERS_OBSERVATION_H
#define SONDE_FILTERS_OBSERVATION_H

#include "filters/core/stage.h"

#include <sonde/stokes.h>

enum {
  /* The choices of the option Lines that are no sonde_line_preset. */
  CUSTOM_LINES = -2,
  AUTO_LINES = -1,
  /* A line's row: wavelength, lower and upper J, their Lande factors, strength. */
  SPECTRAL_LINE_COLUMNS = 6
};

/* The members mean what those of sonde_stokes_observation do. */
typedef struct sonde_observation {
  sonde_numbers lines; /* rows of SPECTRAL_LINE_COLUMNS */
  sonde_numbers wavelengths;
  double mu, profile_width, profile_step, velocity_zero;
  sonde_numbers profile_table;   /* rows of offset and response */
  sonde_numbers prefilter_table; /* rows of wavelength and transmission */
  sonde_numbers stray_light;     /* empty for none */
} sonde_observation;

/* ProfileTable and ProfileStep, for INCLUDE() with a member of this type. */
extern const sonde_option spectral_profile_options[];
/* Those after ProfileWidth, for a stage that makes spectra. */
extern const sonde_option synthetic_profile_options[];

/* CustomLines as a Milne-Eddington atmosphere needs them, for a member of type sonde_numbers. */
#define CUSTOM_LINES_OPTION(member)                                                                \
  NUMBERS("CustomLines", member, .columns = "Wavelength|J lower|J upper|g lower|g upper|Strength", \
          .least = -INFINITY, .most = INFINITY, .unit = "Angstrom, 1", .flags = OR_NOT_FINITE,     \
          .shown_if = "Lines=Custom",                                                              \
          .help = "A row for each line: its wavelength in air; J and the Lande factor of its "     \
                  "lower and upper level; and its strength, which multiplies the line opacity.")

/* In radians, no angle exceeds 6.3. */
#define FIELD_ANGLE_UNIT                                                                           \
  ARRAY_UNIT("Angle", "Inclination Azimuth", "Degrees Radians", 6.3, INFINITY)
#define WAVELENGTH_SHIFT_UNIT                                                                      \
  ARRAY_UNIT("WavelengthShift", "WavelengthShift", "Angstrom mAngstrom", 0, 1)

sonde_numbers preset_lines(sonde_job* job, sonde_line_preset preset);
/* The rows that the option Lines chooses: a preset's, `custom`, or none for AUTO_LINES. */
sonde_numbers chosen_lines(sonde_job* job, int choice, sonde_numbers custom);
/* The first column of the rows. */
sonde_numbers line_centres(sonde_job* job, sonde_numbers lines);
/* Without wavelengths, takes the preset's; or if `choice` is no preset, some around each line. */
void observation_complete_wavelengths(sonde_job* job, sonde_observation* observation, int choice);

/* The kernels' form, which borrows the lists. */
sonde_stokes_observation observation_view(sonde_job* job, const sonde_observation* observation);
/* For a synthesis, whose input may come from an inversion with another instrument. */
void drop_instrument_notes(sonde_job* job);
/* Notes all but the lists that run along the cube's z axis: the wavelengths and the stray light. */
void record_observation(sonde_job* job, const sonde_observation* observation);

#endif
