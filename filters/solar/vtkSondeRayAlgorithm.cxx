#include "vtkSondeRayAlgorithm.h"

#include "sondeAtmosphere.h"
#include "sondeScene.h"

#include <cmath>

struct vtkSondeRayAlgorithm::Setting {
  sonde::Plasma Plasma;
  sonde::Volume Volume;
  sonde::RayGrid Grid;
  sonde::Scene Scene;
};

namespace {

sonde::Quantity SelectPlasma(const sonde::Input& input, const std::string& name,
                             const std::string& selected, double constant) {
  if (!(constant >= 0.0 && std::isfinite(constant)))
    sonde::Fail(name, " is ", constant, ". Give a positive constant, or 0 and an array.");
  if (constant == 0.0 && (selected.empty() || selected == "None"))
    sonde::Fail(name, "Array is None and ", name, " is 0. Choose an array, or give a constant.");
  return constant > 0.0 ? input.Select(name, selected, {constant})
                        : input.SelectRequired(name, selected);
}

} // namespace

vtkSondeRayAlgorithm::vtkSondeRayAlgorithm() : Kept(std::make_unique<sonde::Atmosphere>()) {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddOutputPort(Gives::Image);
}

vtkSondeRayAlgorithm::~vtkSondeRayAlgorithm() = default;

vtkSondeRayAlgorithm::Setting vtkSondeRayAlgorithm::ReadSetting(sonde::Job& job) {
  if (this->VerticalAxis < PLUS_X || this->VerticalAxis > MINUS_Z)
    sonde::Fail("VerticalAxis is ", this->VerticalAxis, ". Choose X, Y, Z, -X, -Y or -Z.");
  const sonde::Input& input = job.GetInput();
  const sonde::Plasma plasma{
      SelectPlasma(input, "Temperature", this->TemperatureArray, this->Temperature),
      SelectPlasma(input, "Density", this->DensityArray, this->Density)};
  sonde::Volume volume(input, {plasma.Temperature, plasma.Density});

  sonde_ray_grid settings = sonde_ray_grid_defaults();
  settings.cell_data = volume.GetPlace() == sonde::Association::Cells;
  settings.vertical_axis = static_cast<sonde_vertical_axis>(this->VerticalAxis);
  settings.periodic_sides = this->PeriodicSides;
  settings.length_scale = this->LengthScale != 0.0
                              ? this->LengthScale
                              : input.GetFieldData().GetNumber("LengthScale").value_or(1.0);
  settings.temperature_scale = this->TemperatureScale;
  settings.density_scale = this->DensityScale;
  sonde::RayGrid grid(volume.GetGrid(), settings);

  sonde_view view = sonde_view_defaults();
  view.inclination = this->ViewInclination;
  view.azimuth = this->ViewAzimuth;
  std::copy_n(this->Resolution, 2, view.resolution);
  if (this->UsePivotHeight)
    view.pivot_height = this->PivotHeight;
  view = grid.InGridAxes(view);

  const sonde_ray_grid whole = grid.Get();
  sonde_image_frame frame;
  job.Check(sonde_view_frame(job.GetContext(), &whole, &view, &frame));
  sonde::Scene scene{nullptr, view, grid.ImageGrid(frame)};
  return {plasma, std::move(volume), std::move(grid), std::move(scene)};
}

void vtkSondeRayAlgorithm::Describe(sonde::Job& job) {
  job.Declare(0, this->ReadSetting(job).Scene.Image);
}

void vtkSondeRayAlgorithm::Execute(sonde::Job& job) {
  Setting setting = this->ReadSetting(job);
  if (const double noticeable = 0.01; setting.Grid.GetTilt() > noticeable)
    job.Warn(sonde::Text("No axis of Input lies along VerticalAxis. The nearest, ",
                         setting.Grid.GetTilt(), " degrees away, is taken as the vertical."));
  setting.Scene.Atmosphere = this->Kept->Update(job, setting.Volume, setting.Grid, setting.Plasma);
  this->Render(job, setting.Scene);
  job.Record().Set("LengthScale", setting.Grid.Get().length_scale);
  job.Record().Set("ViewInclination", this->ViewInclination);
  job.Record().Set("ViewAzimuth", this->ViewAzimuth);
}
