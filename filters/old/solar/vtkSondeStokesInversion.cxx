#include "vtkSondeStokesInversion.h"

#include "sondeObservation.h"
#include "sondeStokesCalibration.h"
#include "sondeStokesCube.h"

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeStokesInversion);

namespace {

// The arrays that go with a cube's pixels: those of Maps, or else the cube's own first plane.
class PixelMaps {
public:
  PixelMaps(sonde::Job& job, const sonde::Volume& cube, const sonde::Box& pixels)
      : Work(job), Cube(cube), Pixels(pixels) {}

  // `fallback` stands in for None, and for an absent array called `name`.
  sonde_field Select(const std::string& name, const std::string& selected, double fallback) {
    if (InMaps(selected))
      return FromMaps(Work.GetInput(1).Select(name, selected, {fallback}));
    const sonde::Quantity quantity = Work.GetInput(0).Select(name, selected, {fallback});
    if (quantity.IsArray() && quantity.Place != Cube.GetPlace())
      sonde::Fail("The arrays '", quantity.Array,
                  "' and Stokes do not both lie on points or both "
                  "on cells. Convert one with Cell Data to Point Data.");
    return Kept.emplace_back(Cube.Fetch(quantity, Pixels))[0];
  }

  sonde_field Guess(const std::string& name) {
    return InMaps(name) ? FromMaps(Work.GetInput(1).Require(name)) : sonde_field_constant(NAN);
  }

private:
  bool InMaps(const std::string& array) {
    return Work.HasInput(1) && Work.GetInput(1).HasArray(array);
  }

  sonde_field FromMaps(const sonde::Quantity& quantity) {
    const sonde::Volume maps(Work.GetInput(1), {quantity});
    const sonde::Index has = maps.GetGrid().Whole().Size, needs = Cube.GetGrid().Whole().Size;
    if (has != sonde::Index{needs[0], needs[1], 1})
      sonde::Fail("Maps has ", has[0], " x ", has[1], " x ", has[2], " samples, but the cube has ",
                  needs[0], " x ", needs[1], " pixels. Give one layer of that size.");
    return Kept.emplace_back(maps.Fetch(quantity, Pixels))[0];
  }

  sonde::Job& Work;
  const sonde::Volume& Cube;
  sonde::Box Pixels;
  std::vector<sonde::Fields> Kept;
};

sonde_stokes_inversion_result AddAtmosphere(const sonde::Image& image, int parameters,
                                            bool errors) {
  sonde_stokes_inversion_result fit{};
  for (int p = 0; p < parameters; ++p)
    fit.atmosphere[p] = image.Add({sonde::AtmosphereNames[p]})[0];
  for (int p = 0; p < parameters && errors; ++p)
    fit.error[p] = image.Add({sonde::Text(sonde::AtmosphereNames[p], "Error")})[0];
  image.Add({"MagneticField", 3}).CopyTo(fit.magnetic_field);
  fit.chi_squared = image.Add({"ChiSquared"})[0];
  fit.valid = image.Add({"Valid", 1, SONDE_UINT8})[0];
  return fit;
}

} // namespace

vtkSondeStokesInversion::vtkSondeStokesInversion() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddInputPort("Maps", Takes::DataSet);
  this->AddOutputPort(Gives::Image);
  this->AddOutputPort(Gives::Image);
  this->Lines = AUTO_LINES;
  this->Mu = 0.0;
}

void vtkSondeStokesInversion::AddWeightedRanges(double from, double to, double i, double q,
                                                double u, double v) {
  for (const double value : {from, to, i, q, u, v})
    this->AddWeightedRanges(value);
}

void vtkSondeStokesInversion::AddFixedParameters(const char* name) {
  if (name && *name)
    this->FixedParameters.emplace_back(name);
  this->Modified();
}

void vtkSondeStokesInversion::ClearFixedParameters() {
  this->FixedParameters.clear();
  this->Modified();
}

sonde::Observation vtkSondeStokesInversion::Observe(sonde::Job& job, const sonde::Grid& cube,
                                                    const sonde::Fields& owned) const {
  const sonde::FieldData& recorded = job.GetInput().GetFieldData();
  const sonde::FieldData instrument = this->UseRecordedInstrument ? recorded : sonde::FieldData();
  sonde::Observation observation = this->MakeObservation();

  const bool listed = !observation.Wavelengths.empty();
  if (!listed)
    observation.Wavelengths = recorded.GetNumbers("Wavelength");
  if (observation.Wavelengths.empty())
    sonde::Fail("Input has no field array 'Wavelength'. Connect a Stokes cube, or list its "
                "wavelengths in Wavelengths.");
  std::vector<double> all = observation.Wavelengths;
  const size_t all_planes = all.size();
  observation.Wavelengths = sonde::ValuesOfPlanes(cube, all, listed ? "Wavelengths" : "Wavelength");
  if (this->Lines == AUTO_LINES)
    observation.Lines = recorded.GetNumbers("SpectralLines");
  std::vector<double> centres;
  for (size_t row = 0; row < observation.Lines.size(); row += 6)
    centres.push_back(observation.Lines[row]);
  const double to_air = sonde::FactorToAir(job, owned, observation.Wavelengths,
                                           centres.empty() ? sonde::PresetLineCentres() : centres);
  for (std::vector<double>* wavelengths : {&all, &observation.Wavelengths})
    for (double& wavelength : *wavelengths)
      wavelength *= to_air;
  job.Record().Set("Wavelength", all);
  if (observation.Lines.empty()) {
    sonde_line_preset preset{};
    job.Check(sonde_stokes_identify_lines(job.GetContext(), observation.Wavelengths.data(),
                                          cube.Axes[2].Size, &preset));
    observation.SetLines(sonde_stokes_observation_defaults(preset));
  }

  const auto fill = [](double& value, std::optional<double> found, double otherwise) {
    value = value == 0.0 ? found.value_or(otherwise) : value;
  };
  fill(observation.Mu, recorded.GetNumber("Mu"), 1.0);
  fill(observation.ProfileStep, instrument.GetNumber("ProfileStep"), 0.0);
  const std::optional<double> quiet_sun = instrument.GetNumber("QuietSunVelocity");
  const bool follows_sun =
      this->VelocityReference == REFERENCE_AUTO && this->VelocityZero == 0.0 && quiet_sun;
  if (follows_sun)
    observation.VelocityZero = *quiet_sun;
  job.Record().Set("VelocityReference",
                   follows_sun || this->VelocityReference == REFERENCE_QUIET_SUN ? "QuietSun"
                                                                                 : "Wavelengths");
  fill(observation.VelocityZero, instrument.GetNumber("VelocityZero"), 0.0);
  if (observation.ProfileWidth == 0.0 && observation.ProfileTable.empty()) {
    observation.ProfileWidth = instrument.GetNumber("ProfileWidth").value_or(0.0);
    observation.ProfileTable = instrument.GetNumbers("ProfileTable");
    observation.PrefilterTable = instrument.GetNumbers("PrefilterTable");
  }
  if (this->StrayLight != STRAY_LIGHT_AUTO)
    observation.StrayLight.clear();
  else if (observation.StrayLight.empty())
    observation.StrayLight = instrument.GetNumbers("StrayLightProfile");
  if (const size_t count = observation.StrayLight.size(); count == all_planes)
    observation.StrayLight =
        sonde::ValuesOfPlanes(cube, observation.StrayLight, "StrayLightProfile");
  else if (count > 0 && count != observation.Wavelengths.size())
    sonde::Fail("StrayLightProfile has ", count, " values, but there are ", all_planes,
                " wavelengths. Give one for each.");
  return observation;
}

double vtkSondeStokesInversion::Calibrate(sonde::Job& job, const sonde::Fields& owned,
                                          sonde::Observation& observation) {
  if (this->Normalize < NORMALIZE_AUTO || this->Normalize > NORMALIZE_ON)
    sonde::Fail("Normalize is ", this->Normalize, ". Set it to Auto, Off or On.");
  if (this->StrayLight < STRAY_LIGHT_AUTO || this->StrayLight > STRAY_LIGHT_QUIET_SUN)
    sonde::Fail("StrayLight is ", this->StrayLight, ". Set it to Auto, None or QuietSun.");
  if (this->VelocityReference < REFERENCE_WAVELENGTHS || this->VelocityReference > REFERENCE_AUTO)
    sonde::Fail("VelocityReference is ", this->VelocityReference,
                ". Set it to Auto, Wavelengths or QuietSun.");
  if (!(this->QuietContinuum >= 0.0))
    sonde::Fail("QuietContinuum is ", this->QuietContinuum,
                ". Give an intensity, or 0 to have it measured.");

  const bool given = this->QuietContinuum > 0.0;
  const double quiet = given ? this->QuietContinuum : sonde::QuietContinuum(job, owned);
  const auto planes = static_cast<int64_t>(observation.Wavelengths.size());
  if (this->StrayLight == STRAY_LIGHT_QUIET_SUN || this->VelocityReference == REFERENCE_QUIET_SUN) {
    const std::vector<double> profile = sonde::QuietProfile(job, owned, planes, quiet);
    if (profile.empty())
      sonde::Fail(
          "StrayLight or VelocityReference is QuietSun, but the cube has no bright, unpolarised "
          "pixel. Include some quiet Sun, or give StrayLightProfile or VelocityZero instead.");
    if (this->StrayLight == STRAY_LIGHT_QUIET_SUN)
      observation.StrayLight = profile;
    if (this->VelocityReference == REFERENCE_QUIET_SUN) {
      const sonde_stokes_observation view = observation.Get();
      double velocity = 0.0;
      job.Check(sonde_stokes_profile_velocity(job.GetContext(), &view, profile.data(), &velocity));
      observation.VelocityZero = this->VelocityZero + velocity;
    }
  }

  const bool foreign_unit = quiet > 0.0 && !sonde::IsNormalized(quiet);
  if (this->Normalize == NORMALIZE_OFF && foreign_unit)
    job.Warn(
        sonde::Text("Normalize is Off, but the quiet continuum is ", quiet,
                    ". Give Noise and MinimumIntensity in that unit, or set Normalize to Auto."));
  const bool divide = this->Normalize == NORMALIZE_ON ||
                      (this->Normalize == NORMALIZE_AUTO && (given || foreign_unit));
  job.Record().Set("QuietContinuum", quiet);
  return divide && quiet > 0.0 ? quiet : 1.0;
}

void vtkSondeStokesInversion::ChooseNoise(sonde::Job& job, const sonde::Fields& owned,
                                          const std::vector<double>& wavelengths,
                                          sonde_stokes_inversion_params& params) const {
  const sonde::FieldData& recorded = job.GetInput().GetFieldData();
  const auto unset = std::count(this->Noise, this->Noise + 4, 0.0);
  const std::vector<double> in_one_count = recorded.GetNumbers("PhotonNoise");
  const std::vector<double> fixed = recorded.GetNumbers("StokesNoise");
  if (in_one_count.size() == 4) {
    params.photon_noise = unset == 4;
    for (size_t s = 0; s < 4; ++s)
      params.noise[s] = in_one_count[s] / std::sqrt(params.continuum);
  } else if (fixed.size() == 4) {
    std::copy_n(fixed.begin(), 4, params.noise);
  } else if (unset > 0) {
    const std::array<double, 4> measured = sonde::MeasureStokesNoise(job, owned, wavelengths);
    // Less than this is no noise but what the lines' wings leave, and the nominal value stays.
    const double least = 5e-5 * job.Record().GetNumber("QuietContinuum").value_or(1.0);
    if (*std::min_element(measured.begin(), measured.end()) > least)
      for (size_t s = 0; s < 4; ++s)
        params.noise[s] = measured[s] / params.continuum;
  }
  for (size_t s = 0; s < 4; ++s)
    params.noise[s] = this->Noise[s] != 0.0 ? this->Noise[s] : params.noise[s];
}

void vtkSondeStokesInversion::Configure(sonde_stokes_inversion_params& params) const {
  if (this->Method < HYBRID || this->Method > GENETIC)
    sonde::Fail("Method is ", this->Method, ". Set it to Hybrid, LevenbergMarquardt or Genetic.");
  params.method = static_cast<sonde_stokes_method>(this->Method);
  params.minimum_intensity = this->MinimumIntensity;
  params.iterations = this->Iterations;
  params.starts = this->Starts;
  params.generations = this->Generations;
  params.seed = static_cast<uint64_t>(this->Seed);
  size_t p = 0;
  for (const double* bounds :
       {this->FieldStrengthBounds, this->InclinationBounds, this->AzimuthBounds,
        this->DopplerVelocityBounds, this->DopplerWidthBounds, this->LineOpacityBounds,
        this->DampingBounds, this->SourceConstantBounds, this->SourceGradientBounds,
        this->FillingFactorBounds}) {
    params.lower[p] = bounds[0];
    params.upper[p++] = bounds[1];
  }
  const auto& names = sonde::AtmosphereNames;
  for (const std::string& name : this->FixedParameters) {
    const auto* found = std::find(names.begin(), names.end(), name);
    if (found == names.end())
      sonde::Fail("FixedParameters holds '", name,
                  "'. Give the names of atmosphere arrays, such as Damping.");
    params.fixed[found - names.begin()] = true;
  }
}

std::vector<double>
vtkSondeStokesInversion::SampleWeights(const std::vector<double>& wavelengths) const {
  const std::vector<double>& ranges = this->WeightedRanges;
  sonde::RequireRows("WeightedRanges", ranges, 6, "from, to, and the weights of I, Q, U and V");
  std::vector<double> weights;
  for (int s = 0; s < 4; ++s)
    for (const double wavelength : wavelengths) {
      weights.push_back(this->Weights[s]);
      for (auto row = ranges.begin(); row != ranges.end(); row += 6)
        if (wavelength >= std::min(row[0], row[1]) && wavelength <= std::max(row[0], row[1]))
          weights.back() *= row[2 + s];
    }
  return weights;
}

void vtkSondeStokesInversion::Describe(sonde::Job& job) {
  const sonde::Input& input = job.GetInput();
  const sonde::Volume cube(input, {input.SelectRequired("Stokes", this->StokesArray, 4)});
  job.Declare(0, sonde::StackedGrid(cube.GetGrid(), 1));
  if (this->ComputeFittedCube)
    job.Declare(1, cube.GetGrid());
}

void vtkSondeStokesInversion::Execute(sonde::Job& job) {
  const sonde::Input& input = job.GetInput();
  const sonde::Quantity selected = input.SelectRequired("Stokes", this->StokesArray, 4);
  const sonde::Volume cube(input, {selected});
  const sonde::Grid& grid = cube.GetGrid();
  const int64_t planes = grid.Axes[2].Size;
  sonde_stokes_inversion_params params = sonde_stokes_inversion_defaults();
  this->Configure(params);

  const sonde::Image image = job.MakeImage(0, sonde::StackedGrid(grid, 1), sonde::Cut::KeepZ);
  const sonde::Box& pixels = image.GetBox();
  const sonde::Fields stokes = cube.Fetch(selected, pixels.With(2, 0, planes));
  job.SetProgressSpan(0.0, 0.03);
  const sonde::Fields owned = sonde::OwnedPart(stokes, image, planes);
  sonde::Observation observation = this->Observe(job, grid, owned);
  const std::vector<double> weights = this->SampleWeights(observation.Wavelengths);
  params.weights = weights.data();
  params.continuum = this->Calibrate(job, owned, observation);
  this->ChooseNoise(job, owned, observation.Wavelengths, params);
  std::copy_n(pixels.First.begin(), 2, params.first_pixel);

  sonde_stokes_observation view = observation.Get();
  PixelMaps maps(job, cube, pixels);
  const bool shift_recorded = this->UseRecordedInstrument && this->WavelengthShift == 0.0;
  view.wavelength_shift =
      maps.Select("WavelengthShift", this->WavelengthShiftArray,
                  shift_recorded ? input.GetFieldData().GetNumber("WavelengthShift").value_or(0.0)
                                 : this->WavelengthShift);
  params.mask = maps.Select("Mask", this->MaskArray, 1.0);
  for (size_t p = 0; p < SONDE_STOKES_PARAMETERS; ++p)
    params.first_guess[p] = maps.Guess(sonde::AtmosphereNames[p]);

  const int parameters = view.stray_light ? SONDE_STOKES_PARAMETERS : SONDE_STOKES_FILLING_FACTOR;
  sonde_stokes_inversion_result fit = AddAtmosphere(image, parameters, this->ComputeErrors);
  if (this->ComputeFittedCube)
    sonde::AddStokes(job.MakeImage(1, grid, sonde::Cut::KeepZ)).CopyTo(fit.stokes);
  job.SetProgressSpan(0.03, 1.0);
  int64_t fitted = 0;
  if (!pixels.Empty()) {
    job.Check(sonde_stokes_invert(job.GetContext(), &view, &params, &stokes[0], &fit));
    sonde::TurnToWorld(grid, static_cast<float*>(fit.magnetic_field[0].data), pixels.Count());
    const auto* valid = static_cast<const uint8_t*>(fit.valid.data);
    fitted = std::count(valid, valid + pixels.Count(), 1);
  }
  if (job.GetTeam().Sum(static_cast<double>(fitted)) == 0.0)
    job.Warn("No pixel was fitted: all are masked, darker than MinimumIntensity, not finite or "
             "unlike the lines. "
             "Check MaskArray, Normalize, Lines and Wavelengths.");

  job.Drop("PrefilterTable");
  job.Drop("ProfileTable");
  observation.Record(job.Record());
  job.Record().Set("StokesNoise", std::vector<double>(params.noise, params.noise + 4));
  // The recorded list belongs to all wavelengths, of which this cube may hold only some.
  if (!view.stray_light || this->StrayLight != STRAY_LIGHT_AUTO || !this->StrayLightProfile.empty())
    job.Drop("StrayLightProfile");
  if (view.stray_light &&
      observation.StrayLight.size() == input.GetFieldData().GetNumbers("Wavelength").size())
    job.Record().Set("StrayLightProfile", observation.StrayLight);
}
