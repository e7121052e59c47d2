#include "filters/solar/observation.h"

#include <inttypes.h>
#include <stdlib.h>

#define SETTINGS sonde_observation
const sonde_option spectral_profile_options[] = {
    NUMBERS("ProfileTable", profile_table, .columns = "Offset|Response", .least = -INFINITY,
            .most = INFINITY, .unit = "Angstrom, 1", .flags = ADVANCED,
            .help = "A spectral profile of any shape, in place of the Gaussian: ascending offsets "
                    "from a sample, and its response to light there. It is linear in between."),
    NUMBER("ProfileStep", profile_step, .most = INFINITY, .unit = "Angstrom", .flags = ADVANCED,
           .usual = {0, 0.2},
           .help = "The step of the fine grid on which the profile is applied. 0 takes 1.5e-6 of "
                   "the wavelength, which is good to 1e-4 for lines down to 1.2 km/s wide. Halve "
                   "it for lines under 1 km/s."),
    {0}};

const sonde_option synthetic_profile_options[] = {
    NUMBER("ProfileWidth", profile_width, .most = INFINITY, .unit = "Angstrom", .usual = {0, 2},
           .help = "The full width at half maximum of a Gaussian spectral profile. 0 is a perfect "
                   "spectrograph."),
    {.kind = OPTION_INCLUDE, .included = spectral_profile_options},
    {0}};

sonde_numbers preset_lines(sonde_job* job, sonde_line_preset preset) {
  const sonde_stokes_observation own = sonde_stokes_observation_defaults(preset);
  const sonde_numbers rows = numbers_new(job, (int64_t)own.line_count * SPECTRAL_LINE_COLUMNS);
  for (int64_t i = 0; i < own.line_count; ++i) {
    const sonde_spectral_line* line = &own.lines[i];
    const double row[SPECTRAL_LINE_COLUMNS] = {line->wavelength,  line->lower_j,
                                               line->upper_j,     line->lower_lande,
                                               line->upper_lande, line->strength};
    memcpy(rows.at + i * SPECTRAL_LINE_COLUMNS, row, sizeof row);
  }
  return rows;
}

sonde_numbers chosen_lines(sonde_job* job, int choice, sonde_numbers custom) {
  if (choice == AUTO_LINES)
    return (sonde_numbers){0};
  if (choice != CUSTOM_LINES)
    return preset_lines(job, (sonde_line_preset)choice);
  if (custom.count == 0)
    fail(job, "Lines is Custom, but CustomLines is empty. Add a row for each line.");
  return custom;
}

sonde_numbers line_centres(sonde_job* job, sonde_numbers lines) {
  sonde_numbers centres = {0};
  for (int64_t i = 0; i < lines.count; i += SPECTRAL_LINE_COLUMNS)
    APPEND(job, centres, lines.at[i]);
  return centres;
}

/* A preset's range and sampling, in proportion to the wavelength, around each line. */
static sonde_numbers wavelengths_around(sonde_job* job, sonde_numbers lines) {
  sonde_numbers centres = {0}, wavelengths = {0};
  for (int64_t i = 0; i < lines.count; i += SPECTRAL_LINE_COLUMNS)
    if (isfinite(lines.at[i]))
      APPEND(job, centres, lines.at[i]);
  if (centres.count == 0)
    fail(job, "CustomLines has no finite wavelength. Give them in Angstrom.");
  qsort(centres.at, (size_t)centres.count, sizeof(double), compare_numbers);
  for (int64_t line = 0; line < centres.count; ++line) {
    /* In the infrared the Zeeman splitting outgrows the Doppler width. */
    const double centre = centres.at[line], step = 1.6e-6 * centre * fmax(1.0, centre / 8000.0);
    for (int i = -40; i <= 40; ++i)
      if (wavelengths.count == 0 ||
          centre + (i - 0.5) * step > wavelengths.at[wavelengths.count - 1])
        APPEND(job, wavelengths, centre + i * step);
  }
  return wavelengths;
}

void observation_complete_wavelengths(sonde_job* job, sonde_observation* observation, int choice) {
  if (observation->wavelengths.count > 0)
    return;
  if (choice < 0) {
    observation->wavelengths = wavelengths_around(job, observation->lines);
    return;
  }
  const sonde_stokes_observation own = sonde_stokes_observation_defaults((sonde_line_preset)choice);
  observation->wavelengths = numbers_copy(job, own.wavelengths, own.wavelength_count);
}

/* A table that comes from the input's notes has not been through an option's check. */
static int64_t count_rows(sonde_job* job, const char* name, sonde_numbers table, int columns,
                          const char* row) {
  if (table.count % columns != 0)
    fail(job, "%s has %" PRId64 " numbers. Give %d for each row: %s.", name, table.count, columns,
         row);
  return table.count / columns;
}

/* Of a table with two columns. */
static const double* column_of(sonde_job* job, sonde_numbers table, int column) {
  const sonde_numbers values = numbers_new(job, table.count / 2);
  for (int64_t i = 0; i < values.count; ++i)
    values.at[i] = table.at[2 * i + column];
  return values.at;
}

sonde_stokes_observation observation_view(sonde_job* job, const sonde_observation* observation) {
  sonde_stokes_observation view = sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6173);
  view.line_count =
      (int)count_rows(job, "SpectralLines", observation->lines, SPECTRAL_LINE_COLUMNS,
                      "wavelength, lower J, upper J, lower and upper Lande factor, strength");
  sonde_spectral_line* lines = NEW(job, sonde_spectral_line, view.line_count);
  for (int64_t i = 0; i < view.line_count; ++i) {
    const double* row = observation->lines.at + i * SPECTRAL_LINE_COLUMNS;
    lines[i] = (sonde_spectral_line){row[0], row[1], row[2], row[3], row[4], row[5]};
  }
  view.lines = lines;
  view.wavelengths = observation->wavelengths.at;
  view.wavelength_count = observation->wavelengths.count;
  view.mu = observation->mu;
  view.profile_width = observation->profile_width;
  view.profile_step = observation->profile_step;
  view.profile_count = count_rows(job, "ProfileTable", observation->profile_table, 2,
                                  "offset in Angstrom, response");
  view.profile_offsets = column_of(job, observation->profile_table, 0);
  view.profile_values = column_of(job, observation->profile_table, 1);
  const double reach = largest_double(job, view.profile_offsets, view.profile_count);
  if (reach > 10.0)
    refuse_unusual(
        job, "The offsets of ProfileTable reach %g. Give them in Angstrom from the sample", reach);
  view.prefilter_count = count_rows(job, "PrefilterTable", observation->prefilter_table, 2,
                                    "wavelength in Angstrom, transmission");
  view.prefilter_wavelengths = column_of(job, observation->prefilter_table, 0);
  view.prefilter_values = column_of(job, observation->prefilter_table, 1);
  view.stray_light = observation->stray_light.count > 0 ? observation->stray_light.at : NULL;
  view.velocity_zero = observation->velocity_zero;
  return view;
}

void drop_instrument_notes(sonde_job* job) {
  static const char* const names[] = {"ProfileTable",      "StrayLightProfile", "StokesNoise",
                                      "StokesUnit",        "WavelengthShift",   "QuietContinuum",
                                      "PrefilterTable",    "PhotonNoise",       "QuietSunVelocity",
                                      "VelocityReference", "QuietSunContinuum", "AtomicLines"};
  for (int i = 0; i < COUNT_OF(names); ++i)
    drop_note(job, names[i]);
}

void record_observation(sonde_job* job, const sonde_observation* observation) {
  record_numbers(job, "SpectralLines", observation->lines.at, observation->lines.count);
  record_number(job, "Mu", observation->mu);
  record_number(job, "ProfileWidth", observation->profile_width);
  record_number(job, "ProfileStep", observation->profile_step);
  record_number(job, "VelocityZero", observation->velocity_zero);
  const sonde_numbers profile = observation->profile_table,
                      prefilter = observation->prefilter_table;
  if (profile.count > 0)
    record_numbers(job, "ProfileTable", profile.at, profile.count);
  if (prefilter.count > 0)
    record_numbers(job, "PrefilterTable", prefilter.at, prefilter.count);
}
