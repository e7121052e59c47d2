#include "vtkSondeStokesImage.h"

#include "sondeObservation.h"
#include "sondeSpectralTracer.h"
#include "sondeStokesCube.h"

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeStokesImage);

namespace {

using namespace sonde;
constexpr size_t LineColumns = 10;

std::vector<sonde_iron_line> IronOf(const std::vector<double>& rows) {
  std::vector<sonde_iron_line> lines;
  for (auto row = rows.begin(); row != rows.end(); row += LineColumns)
    lines.push_back({row[5], row[6], row[7], row[8], row[9]});
  return lines;
}

// As the Milne-Eddington stages want them, with the strengths that the lines have at 5040 K.
std::vector<double> SpectralLinesOf(const std::vector<double>& rows) {
  std::vector<double> lines;
  for (auto row = rows.begin(); row != rows.end(); row += LineColumns) {
    lines.insert(lines.end(), row, row + 5);
    lines.push_back(std::pow(10.0, (row[5] - row[6]) - (rows[5] - rows[6])));
  }
  return lines;
}

void AddTruth(const Image& truth, sonde_stokes_image_result& outputs) {
  outputs.field_strength = truth.Add({AtmosphereNames[SONDE_STOKES_FIELD_STRENGTH]})[0];
  outputs.inclination = truth.Add({AtmosphereNames[SONDE_STOKES_INCLINATION]})[0];
  outputs.azimuth = truth.Add({AtmosphereNames[SONDE_STOKES_AZIMUTH]})[0];
  outputs.doppler_velocity = truth.Add({AtmosphereNames[SONDE_STOKES_DOPPLER_VELOCITY]})[0];
  truth.Add({"MagneticField", 3}).CopyTo(outputs.magnetic_field);
  outputs.temperature = truth.Add({"Temperature"})[0];
  outputs.height = truth.Add({"Height"})[0];
  outputs.truth_valid = truth.Add({"Valid", 1, SONDE_UINT8})[0];
}

std::string Simplified(std::string name) {
  name.erase(std::remove_if(name.begin(), name.end(), [](char c) { return c == '_' || c == ' '; }),
             name.end());
  std::transform(name.begin(), name.end(), name.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  return name;
}

// With no array of the quantity's own name and no constant, the vector must not silently be zero
// while the input holds it as simulation codes name it. `usual` is in lower case.
Quantity SelectVector(const Input& input, const std::string& name, const std::string& selected,
                      const double constant[3], double scale,
                      const std::vector<std::string>& usual) {
  if (!std::isfinite(constant[0] + constant[1] + constant[2]))
    Fail(name, " is not finite. Give three numbers, or choose an array.");
  Quantity quantity = input.Select(name, selected, {constant, constant + 3});
  if (quantity.IsArray() || selected != name || std::count(constant, constant + 3, 0.0) < 3)
    return quantity;
  for (const Quantity& array : input.GetArrays())
    for (const std::string& stem : usual) {
      const std::string simple = Simplified(array.Array);
      if (simple == stem && array.Components == 3) {
        bool guessed = false;
        ChooseScale(input, name, array, scale, guessed);
        if (guessed && simple != Simplified(name))
          Fail("Input has '", array.Array, "' in a simulation's own unit. Set ", name,
               "Scale to use it, or set ", name, "Array to None.");
        return input.Select(name, array.Array, {0.0, 0.0, 0.0});
      }
      for (const char* suffix : {"x", "1", "x1", "z"})
        if (simple == stem + suffix && array.Components == 1)
          Fail("Input has '", array.Array, "', but no vector ", name,
               ". Join the components with Merge Vector Components and choose that as ", name,
               "Array, or set ", name, "Array to None.");
    }
  return quantity;
}

// Collective. A corona may hold any speed, so the units are judged where the truth is taken.
void CheckUnits(Job& job, const Scene& scene, int64_t pixels,
                const sonde_stokes_image_result& outputs) {
  const auto largest = [&](const sonde_field& map) {
    double most = 0.0;
    for (const double value : ReadField(map, pixels))
      most = std::max(most, std::abs(value));
    return most;
  };
  std::array<double, 4> found{job.HasWarned() ? 1.0 : 0.0, largest(outputs.truth_valid),
                              largest(outputs.doppler_velocity), largest(outputs.field_strength)};
  job.GetTeam().Maximum(found.data(), found.size());
  const auto [warned, thick, speed, field] = found;
  if (pixels == 0 && job.GetTeam().GetSize() == 1)
    return;
  if (thick == 0.0 && scene.Guessed.length_scale)
    Fail("Input records no unit of length, and in cm no ray reaches LogOpticalDepth. Set "
         "LengthScale to the cm in one unit.");
  if (thick == 0.0 && warned == 0.0)
    job.Warn("No ray reaches LogOpticalDepth, so there is no photosphere in view. Check "
             "LengthScale, DensityScale and VerticalAxis.");
  if (scene.GuessesVelocityScale && speed > 100.0)
    Fail("'", scene.Plasma.Velocity.Array, "' reaches ", speed,
         " in the photosphere, so it is not in km/s. Set VelocityScale to the km/s in one unit.");
  if (scene.GuessesFieldScale && (field > 2e4 || (field > 0.0 && field < 2.0)))
    Fail("'", scene.Plasma.MagneticField.Array, "' peaks at ", field,
         " in the photosphere, so it is hardly in G. Set MagneticFieldScale to the G in one unit: "
         "1e4 for tesla.");
}

// Collective. `level` is in units of the quiet continuum.
void AddNoise(Job& job, const Image& cube, const Fields& stokes, double level, int seed) {
  const Box& box = cube.GetBox();
  job.SetProgressSpan(1.0, 1.0);
  const double quiet = QuietContinuum(job, OwnedPart(stokes, cube, box.Size[2]));
  sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  std::fill_n(params.noise, 4, level * quiet);
  params.seed = static_cast<uint64_t>(seed);
  std::copy_n(box.First.begin(), 2, params.first_pixel);
  if (!box.Empty())
    job.Check(sonde_stokes_add_noise(job.GetContext(), &params, &stokes[0]));
  job.Record().Set("StokesNoise", std::vector<double>(4, level));
}

} // namespace

vtkSondeStokesImage::vtkSondeStokesImage() : Plan(sonde_stokes_image_plan_create()) {
  this->AddOutputPort(Gives::Image);
}

vtkSondeStokesImage::~vtkSondeStokesImage() { sonde_stokes_image_plan_destroy(this->Plan); }

void vtkSondeStokesImage::AddCustomLines(const double row[10]) {
  std::for_each(row, row + LineColumns, [&](double value) { this->AddCustomLines(value); });
}

void vtkSondeStokesImage::AddProfileTable(double offset, double response) {
  this->AddProfileTable(offset);
  this->AddProfileTable(response);
}

Observation vtkSondeStokesImage::Observe() const {
  Observation observation;
  observation.Wavelengths = this->Wavelengths;
  observation.ProfileWidth = this->ProfileWidth;
  observation.ProfileTable = this->ProfileTable;
  observation.ProfileStep = this->ProfileStep;
  // Near the limb and beyond, an inversion's slope is better left as it appears.
  const double mu = std::cos(this->ViewInclination * M_PI / 180.0);
  observation.Mu = mu > 0.1 ? mu : 1.0;
  if (this->Lines == CUSTOM_LINES) {
    if (this->CustomLines.empty())
      Fail("Lines is Custom, but CustomLines is empty. Add a row for each line.");
    RequireRows("CustomLines", this->CustomLines, LineColumns,
                "wavelength, lower and upper J, their Lande factors, log gf, excitation, cross "
                "section, velocity exponent, log radiative damping");
    observation.Lines = SpectralLinesOf(this->CustomLines);
  } else if (this->Lines >= FE_I_6301_6302 && this->Lines <= FE_I_6302) {
    observation.SetLines(
        sonde_stokes_observation_defaults(static_cast<sonde_line_preset>(this->Lines)));
  } else {
    Fail("Lines is ", this->Lines, ". Set it to a preset, or to Custom.");
  }
  observation.CompleteWavelengths(this->Lines);
  return observation;
}

void vtkSondeStokesImage::Adjust(const Input& input, Scene& scene) {
  Plasma& plasma = scene.Plasma;
  plasma.Velocity = SelectVector(input, "Velocity", this->VelocityArray, this->Velocity,
                                 this->VelocityScale, {"velocity", "vel", "v", "u"});
  plasma.MagneticField = SelectVector(
      input, "MagneticField", this->MagneticFieldArray, this->MagneticField,
      this->MagneticFieldScale,
      {"magneticfield", "b", "bcc", "cellcenteredb", "bfield", "bvec", "mag", "magnetic"});
  scene.Grid.velocity_scale = ChooseScale(input, "Velocity", plasma.Velocity, this->VelocityScale,
                                          scene.GuessesVelocityScale);
  scene.Grid.magnetic_field_scale = ChooseScale(input, "MagneticField", plasma.MagneticField,
                                                this->MagneticFieldScale, scene.GuessesFieldScale);
}

void vtkSondeStokesImage::Declare(Job& job, const Scene& scene) {
  job.Declare(0,
              StackedGrid(scene.Image, static_cast<int64_t>(this->Observe().Wavelengths.size())));
  job.Declare(1, scene.Image);
}

void vtkSondeStokesImage::Render(Job& job, const Scene& scene) {
  if (!(this->BlurWidth >= 0.0 && std::isfinite(this->BlurWidth)))
    Fail("BlurWidth is ", this->BlurWidth, ". Give it in km on the Sun, or 0 for none.");
  if (!(this->AddedNoise >= 0.0 && this->AddedNoise <= 1e3))
    Fail("AddedNoise is ", this->AddedNoise, ". Give it in units of the continuum, or 0 for none.");
  Observation observation = this->Observe();
  const bool custom = this->Lines == CUSTOM_LINES;
  const std::vector<sonde_iron_line> iron =
      IronOf(custom ? this->CustomLines : std::vector<double>());
  SpectralTracer tracer{
      job, scene, this->Plan,
      sonde_stokes_image_defaults(static_cast<sonde_line_preset>(custom ? 0 : this->Lines))};
  tracer.Parameters.observation = observation.Get();
  if (custom)
    tracer.Parameters.iron = iron.data();
  tracer.Parameters.log_optical_depth = this->LogOpticalDepth;
  tracer.Parameters.refinement = this->Refinement;
  tracer.Parameters.suppress_hot_emission = this->SuppressHotEmission;

  const auto planes = static_cast<int64_t>(observation.Wavelengths.size());
  const Image cube = job.MakeImage(0, StackedGrid(scene.Image, planes), Cut::KeepZ);
  const Image truth = job.MakeImage(1, scene.Image, Cut::KeepZ);
  const Box& pixels = truth.GetBox();
  const Fields stokes = AddStokes(cube), valid = AllocateFields(pixels.Size, 1, SONDE_UINT8);
  sonde_stokes_image_result outputs{};
  stokes.CopyTo(outputs.stokes);
  outputs.valid = valid[0];
  AddTruth(truth, outputs);

  const double cm_per_km = 1e5, widths_per_sigma = std::sqrt(8.0 * std::log(2.0));
  if (this->BlurWidth > 0.0)
    tracer.TraceBlurred(this->BlurWidth / widths_per_sigma * cm_per_km / scene.Grid.length_scale,
                        pixels, outputs);
  else
    tracer.Trace(scene.View, pixels, outputs);
  const Fields valid_planes = cube.Add({"Valid", 1, SONDE_UINT8});
  if (!pixels.Empty())
    RepeatMap(valid[0], valid_planes[0]);
  TurnToWorld(scene.Image, static_cast<float*>(outputs.magnetic_field[0].data), pixels.Count());
  CheckUnits(job, scene, pixels.Count(), outputs);
  if (this->AddedNoise > 0.0)
    AddNoise(job, cube, stokes, this->AddedNoise, this->Seed);

  observation.Record(job.Record());
  job.Record().Set("Wavelength", observation.Wavelengths);
  job.Record().Set("StokesUnit", "erg s-1 cm-2 Hz-1 sr-1");
  job.Record().Set("MagneticFieldUnit", "G");
  job.Record().Set("TemperatureUnit", "K");
  job.Record().Set("LogOpticalDepth", this->LogOpticalDepth);
}
