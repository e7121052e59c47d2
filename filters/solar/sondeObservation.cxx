#include "sondeObservation.h"

#include "sondeError.h"

namespace sonde {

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

sonde_stokes_observation Observation::Get() {
  RequireRows("CustomLines", Lines, 6,
              "wavelength, lower J, upper J, lower and upper Lande factor, strength");
  RequireRows("ProfileTable", ProfileTable, 2, "offset in Angstrom, response");
  LineRows.clear();
  for (auto row = Lines.begin(); row != Lines.end(); row += 6)
    LineRows.push_back({row[0], row[1], row[2], row[3], row[4], row[5]});
  Offsets.clear();
  Responses.clear();
  for (size_t i = 0; i < ProfileTable.size(); ++i)
    (i % 2 ? Responses : Offsets).push_back(ProfileTable[i]);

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
}

} // namespace sonde
