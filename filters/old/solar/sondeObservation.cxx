#include "sondeObservation.h"

#include "sondeError.h"

#include <algorithm>
#include <cmath>

namespace sonde {
namespace {

// A preset's range and sampling, in proportion to the wavelength, around each line.
std::vector<double> WavelengthsAround(const sonde_stokes_observation& observation) {
  std::vector<double> centres, wavelengths;
  for (int i = 0; i < observation.line_count; ++i)
    if (const double centre = observation.lines[i].wavelength; std::isfinite(centre))
      centres.push_back(centre);
  std::sort(centres.begin(), centres.end());
  for (const double centre : centres) {
    // In the infrared the Zeeman splitting outgrows the Doppler width.
    const double step = 1.6e-6 * centre * std::max(1.0, centre / 8000.0);
    for (int i = -40; i <= 40; ++i)
      if (wavelengths.empty() || centre + (i - 0.5) * step > wavelengths.back())
        wavelengths.push_back(centre + i * step);
  }
  return wavelengths;
}

void SplitColumns(const std::vector<double>& rows, std::vector<double>& first,
                  std::vector<double>& second) {
  first.clear();
  second.clear();
  for (size_t i = 0; i < rows.size(); ++i)
    (i % 2 ? second : first).push_back(rows[i]);
}

} // namespace

void RequireRows(const char* name, const std::vector<double>& values, size_t columns,
                 const char* row) {
  if (values.size() % columns != 0)
    Fail(name, " has ", values.size(), " numbers. Give ", columns, " for each row: ", row, ".");
}

void Observation::SetLines(const sonde_stokes_observation& preset) {
  Lines.clear();
  for (int i = 0; i < preset.line_count; ++i) {
    const sonde_spectral_line& line = preset.lines[i];
    Lines.insert(Lines.end(), {line.wavelength, line.lower_j, line.upper_j, line.lower_lande,
                               line.upper_lande, line.strength});
  }
}

void Observation::CompleteWavelengths(int preset) {
  if (Wavelengths.empty() && preset < 0) {
    Wavelengths = WavelengthsAround(Get());
  } else if (Wavelengths.empty()) {
    const auto own = sonde_stokes_observation_defaults(static_cast<sonde_line_preset>(preset));
    Wavelengths.assign(own.wavelengths, own.wavelengths + own.wavelength_count);
  }
  if (Wavelengths.empty())
    Fail("CustomLines has no finite wavelength. Give them in Angstrom.");
}

sonde_stokes_observation Observation::Get() {
  RequireRows("CustomLines", Lines, 6,
              "wavelength, lower J, upper J, lower and upper Lande factor, strength");
  RequireRows("ProfileTable", ProfileTable, 2, "offset in Angstrom, response");
  LineRows.clear();
  for (auto row = Lines.begin(); row != Lines.end(); row += 6)
    LineRows.push_back({row[0], row[1], row[2], row[3], row[4], row[5]});
  RequireRows("PrefilterTable", PrefilterTable, 2, "wavelength in Angstrom, transmission");
  SplitColumns(ProfileTable, Offsets, Responses);
  SplitColumns(PrefilterTable, PrefilterWavelengths, Transmissions);

  sonde_stokes_observation view = sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6173);
  view.lines = LineRows.data();
  view.line_count = static_cast<int>(LineRows.size());
  view.wavelengths = Wavelengths.data();
  view.wavelength_count = static_cast<int64_t>(Wavelengths.size());
  view.mu = Mu;
  view.profile_width = ProfileWidth;
  view.profile_offsets = Offsets.data();
  view.profile_values = Responses.data();
  view.profile_count = static_cast<int64_t>(Offsets.size());
  view.profile_step = ProfileStep;
  view.prefilter_wavelengths = PrefilterWavelengths.data();
  view.prefilter_values = Transmissions.data();
  view.prefilter_count = static_cast<int64_t>(Transmissions.size());
  view.stray_light = StrayLight.empty() ? nullptr : StrayLight.data();
  view.velocity_zero = VelocityZero;
  return view;
}

void Observation::Record(FieldData& recorded) const {
  recorded.Set("SpectralLines", Lines);
  recorded.Set("Mu", Mu);
  recorded.Set("ProfileWidth", ProfileWidth);
  recorded.Set("ProfileStep", ProfileStep);
  recorded.Set("VelocityZero", VelocityZero);
  if (!ProfileTable.empty())
    recorded.Set("ProfileTable", ProfileTable);
  if (!PrefilterTable.empty())
    recorded.Set("PrefilterTable", PrefilterTable);
}

} // namespace sonde
