#include "vtkSondeAzimuthDisambiguation.h"

#include "sondeFITS.h"
#include "sondeStokesCube.h"

#include <sonde/azimuth.h>

#include <vtkImageData.h>
#include <vtkMath.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>

vtkStandardNewMacro(vtkSondeAzimuthDisambiguation);

namespace {

// All of the atmosphere that the result does not replace.
void PassArrays(const sonde::Input& input, const sonde::Volume& volume, const sonde::Image& image) {
  for (const sonde::Quantity& array : input.GetArrays()) {
    if (array.Place != volume.GetPlace() ||
        image.Get()->GetPointData()->HasArray(array.Array.c_str()))
      continue;
    const sonde::Fields from = volume.Fetch(array, image.GetBox());
    const sonde::Fields to = image.Add(
        {array.Array, array.Components, array.NeedsDouble ? SONDE_FLOAT64 : SONDE_FLOAT32});
    for (int component = 0; component < array.Components; ++component)
      sonde::CopyField(from[component], to[component]);
  }
}

// In the unit of the coordinates, if those are angles on the sky; else 0.
double ApparentSolarRadius(const sonde::FieldData& recorded, sonde_header header) {
  const double radians =
      sonde_unit_radians(recorded.GetText("CoordinateUnit").value_or("").c_str());
  if (radians == 0.0 || sonde_is_on_the_surface(sonde_header_text(header, "CTYPE1")))
    return 0.0;
  if (const double arcsec = sonde_header_solar_radius(header); arcsec > 0.0)
    return arcsec * SONDE_ARCSEC_RADIANS / radians;
  const double given = sonde_header_number(header, "RSUN_REF");
  const double distance = 0.01 * recorded.GetNumber("LengthScale").value_or(0.0) / radians;
  const double sine = (given > 0.0 ? given : SONDE_SUN_RADIUS_METRES) / distance;
  return sine < 1.0 ? std::asin(sine) / radians : 0.0;
}

// The direction from which a simulation's flat surface was seen, as (a, b, up) of docs/rays.md.
std::optional<sonde::Vector> SimulatedView(const sonde::FieldData& recorded) {
  const std::optional<double> tilt = recorded.GetNumber("ViewInclination");
  if (!tilt)
    return std::nullopt;
  const double i = vtkMath::RadiansFromDegrees(*tilt);
  const double phi = vtkMath::RadiansFromDegrees(recorded.GetNumber("ViewAzimuth").value_or(0.0));
  return sonde::Vector{std::sin(i) * std::cos(phi), std::sin(i) * std::sin(phi), std::cos(i)};
}

// From the image's axes to the simulation's, by the shortest rotation from z to the view.
void TurnToSimulation(const sonde::Vector& view, const float* seen, int64_t count, float* local) {
  for (int64_t i = 0; i < count; ++i, seen += 3, local += 3) {
    const double towards = view[0] * seen[0] + view[1] * seen[1];
    for (int k = 0; k < 2; ++k)
      local[k] = static_cast<float>(seen[k] + view[k] * (seen[2] - towards / (1.0 + view[2])));
    local[2] = static_cast<float>(view[2] * seen[2] - towards);
  }
}

} // namespace

vtkSondeAzimuthDisambiguation::vtkSondeAzimuthDisambiguation() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddOutputPort(Gives::Image);
}

std::vector<sonde::Quantity> vtkSondeAzimuthDisambiguation::SelectQuantities(sonde::Job& job) {
  const sonde::Input& input = job.GetInput();
  return {input.SelectRequired("FieldStrength", this->FieldStrengthArray),
          input.SelectRequired("Inclination", this->InclinationArray),
          input.SelectRequired("Azimuth", this->AzimuthArray)};
}

void vtkSondeAzimuthDisambiguation::Configure(const sonde::Grid& grid,
                                              const sonde::FieldData& recorded,
                                              sonde_azimuth_params& params) const {
  params.method = static_cast<sonde_azimuth_method>(this->Method);
  params.current_weight = this->CurrentWeight;
  params.sweeps = this->Sweeps;
  params.seed = static_cast<uint64_t>(this->Seed);
  const sonde::RecordedHeader header(recorded);
  const auto resolve = [&](double own, const char* name, double derived) {
    return own != 0.0 ? own
                      : recorded.GetNumber(name).value_or(std::isnan(derived) ? 0.0 : derived);
  };
  params.solar_radius =
      resolve(this->SolarRadius, "SolarRadius", ApparentSolarRadius(recorded, header.Get()));
  params.observer_latitude =
      resolve(this->ObserverLatitude, "ObserverLatitude",
              params.solar_radius > 0.0 ? sonde_header_latitude(header.Get()) : 0.0);
  const sonde::Vector first = grid.Position({0, 0, 0});
  for (int axis = 0; axis < 2; ++axis) {
    params.pixel_size[axis] = grid.Axes[axis].Spacing;
    params.first_position[axis] = first[axis] - this->DiscCenter[axis];
    params.axes[axis][0] = grid.Direction[axis];
    params.axes[axis][1] = grid.Direction[3 + axis];
  }
}

void vtkSondeAzimuthDisambiguation::Describe(sonde::Job& job) {
  job.Declare(0, sonde::Volume(job.GetInput(), this->SelectQuantities(job)).GetGrid());
}

void vtkSondeAzimuthDisambiguation::Execute(sonde::Job& job) {
  const sonde::Input& input = job.GetInput();
  const std::vector<sonde::Quantity> quantities = this->SelectQuantities(job);
  const sonde::Volume volume(input, quantities);
  const sonde::Grid& grid = volume.GetGrid();
  if (grid.Axes[2].Size != 1)
    sonde::Fail("Input has ", grid.Axes[2].Size,
                " layers along z, but a magnetogram is a map in x and y. Take one layer with "
                "Extract Subset.");
  sonde_azimuth_params params = sonde_azimuth_defaults();
  this->Configure(grid, input.GetFieldData(), params);
  const auto view = this->SolarRadius == 0.0 ? SimulatedView(input.GetFieldData()) : std::nullopt;
  if (view) { // a place on so large a Sun that all pixels have one vertical
    params.solar_radius = 1e12 * std::abs(params.pixel_size[0]);
    for (int axis = 0; axis < 2; ++axis)
      params.first_position[axis] = -params.solar_radius * (*view)[axis];
  }

  const sonde::Image image = job.MakeImage(0, grid, sonde::Cut::OneRank);
  const sonde::Box& box = image.GetBox();
  const sonde::Fields strength = volume.Fetch(quantities[0], box);
  const sonde::Fields inclination = volume.Fetch(quantities[1], box);
  const sonde::Fields azimuth = volume.Fetch(quantities[2], box);
  sonde_azimuth_result result{};
  result.azimuth = image.Add({"Azimuth"})[0];
  image.Add({"MagneticField", 3}).CopyTo(result.magnetic_field);
  image.Add({"HeliographicField", 3, SONDE_FLOAT32, {"West", "North", "Radial"}})
      .CopyTo(result.heliographic_field);
  result.valid = image.Add({"Valid", 1, SONDE_UINT8})[0];
  PassArrays(input, volume, image);
  if (box.Empty())
    return;
  job.Check(sonde_azimuth_resolve(job.GetContext(), &params, box.Size[0], box.Size[1], &strength[0],
                                  &inclination[0], &azimuth[0], &result));
  sonde::TurnToWorld(grid, static_cast<float*>(result.magnetic_field[0].data), box.Count());
  if (view)
    TurnToSimulation(*view, static_cast<float*>(result.magnetic_field[0].data), box.Count(),
                     static_cast<float*>(result.heliographic_field[0].data));
  const auto* valid = static_cast<const uint8_t*>(result.valid.data);
  if (std::count(valid, valid + box.Count(), 1) == 0)
    job.Warn("No pixel is finite and on the disc. Check SolarRadius and DiscCenter, which are in "
             "the unit of the coordinates.");
}
