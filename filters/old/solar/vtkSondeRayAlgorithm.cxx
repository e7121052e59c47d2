#include "vtkSondeRayAlgorithm.h"

#include "sondeAtmosphere.h"
#include "sondeScales.h"

#include <cmath>

struct vtkSondeRayAlgorithm::Setting {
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

std::optional<int> RecordedVertical(const sonde::FieldData& recorded) {
  constexpr std::array names{"X", "Y", "Z", "-X", "-Y", "-Z"};
  for (size_t axis = 0; axis < names.size(); ++axis)
    if (recorded.GetText("VerticalAxis") == names[axis])
      return static_cast<int>(axis);
  return std::nullopt;
}

// A part that was cut from a periodic box is not periodic.
bool HasRecordedPeriod(const sonde::FieldData& recorded, const sonde::Grid& grid, int vertical) {
  const std::vector<double> period = recorded.GetNumbers("Period");
  for (int axis = 0; axis < 3 && period.size() == 3; ++axis) {
    const double length =
        std::abs(grid.Axes[axis].Spacing) * static_cast<double>(grid.Axes[axis].Size);
    if (axis != vertical % 3 && !(std::abs(length - period[axis]) <= 1e-4 * length))
      return false;
  }
  return period.size() == 3;
}

// Collective.
std::unique_ptr<sonde_plasma_survey> Survey(sonde::Team& team, const sonde::Volume& volume,
                                            const sonde::Scene& scene) {
  auto survey = std::make_unique<sonde_plasma_survey>();
  std::array<sonde::Index, SONDE_SURVEY_COLUMNS> feet{};
  std::array<int64_t, SONDE_SURVEY_LEVELS> levels{};
  const int up = scene.Grid.vertical_axis % 3;
  for (int column = 0; column < SONDE_SURVEY_COLUMNS; ++column)
    sonde_survey_sample(&scene.Grid, column, 0, feet[column].data());
  for (int level = 0; level < SONDE_SURVEY_LEVELS; ++level) {
    sonde::Index sample{};
    sonde_survey_sample(&scene.Grid, 0, level, sample.data());
    levels[level] = sample[up];
  }
  const auto read = [&](const sonde::Quantity& quantity, const sonde::Block& block,
                        const sonde::Box& part, double* values) {
    const std::vector<double> all =
        sonde::ReadField(volume.View(quantity, block, part)[0], part.Count());
    for (int level = 0; level < SONDE_SURVEY_LEVELS; ++level)
      if (levels[level] >= part.First[up] && levels[level] < part.End(up))
        values[level] = all[levels[level] - part.First[up]];
  };
  for (const sonde::Block& block : volume.GetBlocks())
    for (size_t i = 0; block.Data && i < block.Owned.size(); ++i)
      for (int column = 0; column < SONDE_SURVEY_COLUMNS; ++column)
        if (const sonde::Box part = sonde::Box{feet[column], {1, 1, 1}}
                                        .With(up, 0, scene.Grid.size[up])
                                        .Clipped(block.Owned[i]);
            !part.Empty()) {
          read(scene.Plasma.Temperature, block, part, survey->temperature[column]);
          read(scene.Plasma.Density, block, part, survey->density[column]);
        }
  for (double* values : {survey->temperature[0], survey->density[0]})
    team.Sum(values, int64_t{SONDE_SURVEY_COLUMNS} * SONDE_SURVEY_LEVELS);
  return survey;
}

} // namespace

double sonde::ChooseScale(const Input& input, const std::string& name, const Quantity& quantity,
                          double property, bool& guessed) {
  static const std::map<std::string, double> units{
      {"Temperature K", 1.0},  {"Temperature MK", 1e6},  {"Density g/cm3", 1.0},
      {"Density kg/m3", 1e-3}, {"Velocity km/s", 1.0},   {"Velocity m/s", 1e-3},
      {"Velocity cm/s", 1e-5}, {"MagneticField G", 1.0}, {"MagneticField T", 1e4}};
  const FieldData& recorded = input.GetFieldData();
  guessed = false;
  if (property != 0.0 || !quantity.IsArray())
    return property != 0.0 ? property : 1.0;
  if (const auto scale = recorded.GetNumber(name + "Scale"))
    return *scale;
  const auto unit = units.find(name + " " + recorded.GetText(quantity.Array + "Unit").value_or(""));
  guessed = unit == units.end();
  return guessed ? 1.0 : unit->second;
}

vtkSondeRayAlgorithm::vtkSondeRayAlgorithm() : Kept(std::make_unique<sonde::Atmosphere>()) {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddOutputPort(Gives::Image);
}

vtkSondeRayAlgorithm::~vtkSondeRayAlgorithm() = default;

vtkSondeRayAlgorithm::Setting vtkSondeRayAlgorithm::ReadSetting(sonde::Job& job) {
  if (this->VerticalAxis < PLUS_X || this->VerticalAxis > RECORDED_AXIS)
    sonde::Fail("VerticalAxis is ", this->VerticalAxis, ". Choose Auto, X, Y, Z, -X, -Y or -Z.");
  const sonde::Input& input = job.GetInput();
  sonde::Scene scene{{SelectPlasma(input, "Temperature", this->TemperatureArray, this->Temperature),
                      SelectPlasma(input, "Density", this->DensityArray, this->Density)},
                     sonde_ray_grid_defaults(),
                     sonde_view_defaults()};
  // What is hidden lies outside the simulation, and is empty space.
  scene.Plasma.Density.WhereHidden = 0.0;
  if (scene.Plasma.Temperature.IsArray())
    scene.Plasma.Temperature.WhereHidden = 0.0;
  const sonde::FieldData& recorded = input.GetFieldData();
  const double length_scale = sonde::Scales(recorded, this->LengthScale, 1.0).Length;
  const std::optional<int> vertical =
      this->VerticalAxis != RECORDED_AXIS ? this->VerticalAxis : RecordedVertical(recorded);
  scene.Guessed.vertical_axis = !vertical;
  scene.Guessed.length_scale = length_scale == 0.0;
  scene.Grid.vertical_axis = static_cast<sonde_vertical_axis>(vertical.value_or(PLUS_Z));
  scene.Grid.length_scale = length_scale > 0.0 ? length_scale : 1.0;
  scene.Grid.temperature_scale =
      sonde::ChooseScale(input, "Temperature", scene.Plasma.Temperature, this->TemperatureScale,
                         scene.Guessed.temperature_scale);
  scene.Grid.density_scale = sonde::ChooseScale(input, "Density", scene.Plasma.Density,
                                                this->DensityScale, scene.Guessed.density_scale);
  scene.View.inclination = this->ViewInclination;
  scene.View.azimuth = this->ViewAzimuth;
  std::copy_n(this->Resolution, 2, scene.View.resolution);
  if (this->UsePivotHeight)
    scene.View.pivot_height = this->PivotHeight;
  this->Adjust(input, scene);

  for (sonde::Quantity* vectors : {&scene.Plasma.Velocity, &scene.Plasma.MagneticField})
    if (vectors->IsArray())
      vectors->WhereHidden = 0.0;

  sonde::Volume volume(input, scene.Plasma.All());
  // Nearer to the limb the Sun's curvature ends the repetition, and the box is shown once.
  const double steepest = 80.0;
  scene.Grid.periodic_sides =
      this->PeriodicSides == RECORDED_SIDES
          ? std::abs(this->ViewInclination) <= steepest &&
                HasRecordedPeriod(recorded, volume.GetGrid(), scene.Grid.vertical_axis)
          : this->PeriodicSides != OPEN;
  scene.Grid.cell_data = volume.GetPlace() == sonde::Association::Cells;
  sonde::RayGrid grid(volume.GetGrid(), scene.Grid);
  scene.Grid = grid.Get(); // moving the grid leaves its coordinates where they are
  scene.View = grid.InGridAxes(scene.View);
  sonde_image_frame frame;
  job.Check(sonde_view_frame(job.GetContext(), &scene.Grid, &scene.View, &frame));
  scene.Image = grid.ImageGrid(frame);
  return {std::move(volume), std::move(grid), std::move(scene)};
}

void vtkSondeRayAlgorithm::Describe(sonde::Job& job) {
  this->Declare(job, this->ReadSetting(job).Scene);
}

void vtkSondeRayAlgorithm::Declare(sonde::Job& job, const sonde::Scene& scene) {
  job.Declare(0, scene.Image);
}

void vtkSondeRayAlgorithm::Inspect(sonde::Job& job, const sonde_plasma_survey& survey,
                                   sonde::Scene& scene) {
  job.Check(sonde_find_photosphere(job.GetContext(), &scene.Grid, &survey, scene.Guessed,
                                   &scene.Photosphere));
}

void vtkSondeRayAlgorithm::Execute(sonde::Job& job) {
  Setting setting = this->ReadSetting(job);
  if (const double most = 1.0; setting.Scene.Guessed.vertical_axis && setting.Grid.GetTilt() > most)
    sonde::Fail("Input is tilted by ", setting.Grid.GetTilt(),
                " degrees against z. Set VerticalAxis to take its nearest axis as the vertical, or "
                "turn it back.");
  if (const double noticeable = 0.01; setting.Grid.GetTilt() > noticeable)
    job.Warn(sonde::Text("No axis of Input lies along VerticalAxis. The nearest, ",
                         setting.Grid.GetTilt(), " degrees away, is taken as the vertical."));
  const auto survey = Survey(job.GetTeam(), setting.Volume, setting.Scene);
  job.SetProgressSpan(0.0, 0.0);
  job.Check(sonde_check_plasma_units(job.GetContext(), &setting.Scene.Grid, survey.get(),
                                     setting.Scene.Guessed));
  this->Inspect(job, *survey, setting.Scene);
  job.SetProgressSpan(0.0, 1.0);
  setting.Scene.Atmosphere =
      this->Kept->Update(job, setting.Volume, setting.Grid, setting.Scene.Plasma);
  this->Render(job, setting.Scene);
  job.Record().Set("LengthScale", setting.Scene.Grid.length_scale);
  job.Record().Set("ViewInclination", this->ViewInclination);
  job.Record().Set("ViewAzimuth", this->ViewAzimuth);
  for (const char* name : {"VerticalAxis", "Period", "TemperatureScale", "DensityScale",
                           "VelocityScale", "MagneticFieldScale"})
    job.Drop(name);
}
