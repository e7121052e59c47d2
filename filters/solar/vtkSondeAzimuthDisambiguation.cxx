#include "vtkSondeAzimuthDisambiguation.h"

#include "sondeStokesCube.h"

#include <sonde/azimuth.h>

#include <vtkImageData.h>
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
  // A map from a FITS file has its header as field data.
  const bool in_arcsec = recorded.GetText("CoordinateUnit") == "arcsec";
  const auto resolve = [&](double own, const char* name, const char* card) {
    const double in_header = in_arcsec ? recorded.GetNumber(card).value_or(0.0) : 0.0;
    return own != 0.0 ? own : recorded.GetNumber(name).value_or(in_header);
  };
  params.solar_radius = resolve(this->SolarRadius, "SolarRadius", "RSUN_OBS");
  params.observer_latitude = resolve(this->ObserverLatitude, "ObserverLatitude", "CRLT_OBS");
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
  const auto* valid = static_cast<const uint8_t*>(result.valid.data);
  if (std::count(valid, valid + box.Count(), 1) == 0)
    job.Warn("No pixel is finite and on the disc. Check SolarRadius and DiscCenter, which are in "
             "the unit of the coordinates.");
}
