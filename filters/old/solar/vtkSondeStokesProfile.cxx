#include "vtkSondeStokesProfile.h"

#include "sondeStokesCube.h"

#include <vtkObjectFactory.h>

#include <cmath>
#include <numeric>

vtkStandardNewMacro(vtkSondeStokesProfile);

namespace {

sonde::Index NearestPixel(const sonde::Grid& grid, const double position[3]) {
  sonde::Index pixel{};
  for (int axis = 0; axis < 2; ++axis) {
    sonde::Vector unit{};
    unit[axis] = 1.0;
    unit = grid.ToWorld(unit);
    double along = 0.0;
    for (int k = 0; k < 3; ++k)
      along += unit[k] * (position[k] - grid.Origin[k]);
    if (!std::isfinite(along))
      sonde::Fail("Position is not finite. Give a point of the map.");
    const sonde::Axis& samples = grid.Axes[axis];
    const auto distance = [&](int64_t i) { return std::abs(samples.Coordinate(i) - along); };
    for (int64_t i = 1; i < samples.Size; ++i)
      pixel[axis] = distance(i) < distance(pixel[axis]) ? i : pixel[axis];
  }
  return pixel;
}

} // namespace

vtkSondeStokesProfile::vtkSondeStokesProfile() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddInputPort("Fitted", Takes::DataSet);
  this->AddOutputPort(Gives::Table);
}

void vtkSondeStokesProfile::Execute(sonde::Job& job) {
  const sonde::Input& input = job.GetInput();
  const sonde::Quantity observed = input.SelectRequired("Stokes", this->StokesArray, 4);
  const sonde::Volume cube(input, {observed});
  const sonde::Grid& grid = cube.GetGrid();
  const std::vector<double> recorded = input.GetFieldData().GetNumbers("Wavelength");
  if (recorded.empty())
    sonde::Fail("Input has no field array 'Wavelength'. Connect a Stokes cube.");
  const std::vector<double> wavelengths = sonde::ValuesOfPlanes(grid, recorded, "Wavelength");
  std::vector<size_t> order(wavelengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return wavelengths[a] < wavelengths[b] ||
           (std::isnan(wavelengths[b]) && !std::isnan(wavelengths[a]));
  });

  const int64_t planes = grid.Axes[2].Size;
  const sonde::Index pixel = NearestPixel(grid, this->Position);
  vtkTable* table = job.GetOutputTable(0);
  const sonde::Box spectrum = table ? sonde::Box{pixel, {1, 1, planes}} : sonde::Box{};
  const auto add = [&](const std::string& name, const std::vector<double>& values) {
    auto* column =
        static_cast<double*>(sonde::AddColumn(table, {name, 1, SONDE_FLOAT64}, planes)[0].data);
    for (const size_t plane : order)
      *column++ = std::isfinite(values[plane]) ? values[plane] : NAN;
  };
  const auto add_stokes = [&](const char* prefix, const sonde::Fields& stokes) {
    for (int s = 0; s < 4 && table; ++s)
      add(sonde::Text(prefix, "IQUV"[s]), sonde::ReadField(stokes[s], planes));
  };
  if (table)
    add("Wavelength", wavelengths);
  add_stokes("", cube.Fetch(observed, spectrum));
  if (job.HasInput(1)) {
    const sonde::Quantity fitted = job.GetInput(1).Require("Stokes", 4);
    const sonde::Volume fit(job.GetInput(1), {fitted});
    if (!fit.GetGrid().Matches(grid))
      sonde::Fail("Fitted does not have the samples of Input. Connect the second output of the "
                  "inversion of this cube.");
    add_stokes("Fitted", fit.Fetch(fitted, spectrum));
  }
  const sonde::Vector centre = grid.Position(pixel);
  job.Record().Set("PixelPosition", std::vector<double>(centre.begin(), centre.end()));
}
