#include "vtkSondeStokesSynthesis.h"

#include "sondeObservation.h"
#include "sondeStokesCube.h"

#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkSondeStokesSynthesis);

namespace {

constexpr size_t ShiftIndex = SONDE_STOKES_PARAMETERS;

sonde::Grid CubeGrid(const sonde::Volume& atmosphere, const sonde::Observation& observation) {
  const sonde::Grid& sky = atmosphere.GetGrid();
  if (sky.Axes[2].Size != 1)
    sonde::Fail("Input has ", sky.Axes[2].Size,
                " layers along z, but a Milne-Eddington atmosphere is a map in x and y. Take one "
                "layer with Extract Subset.");
  return sonde::StackedGrid(sky, static_cast<int64_t>(observation.Wavelengths.size()));
}

} // namespace

vtkSondeStokesSynthesis::vtkSondeStokesSynthesis() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddOutputPort(Gives::Image);
}

std::vector<sonde::Quantity> vtkSondeStokesSynthesis::SelectQuantities(sonde::Job& job) {
  const sonde::Input& input = job.GetInput();
  return {
      input.Select("FieldStrength", this->FieldStrengthArray, {this->FieldStrength}).Hiding(NAN),
      input.Select("Inclination", this->InclinationArray, {this->Inclination}),
      input.Select("Azimuth", this->AzimuthArray, {this->Azimuth}),
      input.Select("DopplerVelocity", this->DopplerVelocityArray, {this->DopplerVelocity}),
      input.Select("DopplerWidth", this->DopplerWidthArray, {this->DopplerWidth}),
      input.Select("LineOpacity", this->LineOpacityArray, {this->LineOpacity}),
      input.Select("Damping", this->DampingArray, {this->Damping}),
      input.Select("SourceConstant", this->SourceConstantArray, {this->SourceConstant}),
      input.Select("SourceGradient", this->SourceGradientArray, {this->SourceGradient}),
      input.Select("FillingFactor", this->FillingFactorArray, {this->FillingFactor}),
      input.Select("WavelengthShift", this->WavelengthShiftArray, {this->WavelengthShift})};
}

sonde::Observation vtkSondeStokesSynthesis::Observe() const {
  if (this->Lines == AUTO_LINES)
    sonde::Fail("Lines is Auto, which only an inversion can resolve. Choose the lines.");
  sonde::Observation observation = this->MakeObservation();
  observation.CompleteWavelengths(this->Lines);
  if (!observation.StrayLight.empty() &&
      observation.StrayLight.size() != observation.Wavelengths.size())
    sonde::Fail("StrayLightProfile has ", observation.StrayLight.size(), " values, but there are ",
                observation.Wavelengths.size(), " wavelengths. Give one for each.");
  return observation;
}

std::vector<double>
vtkSondeStokesSynthesis::FieldFreeProfile(sonde::Job& job, sonde::Observation observation) const {
  const sonde::Fields atmosphere =
      sonde::ConstantFields({0.0, 0.0, 0.0, 0.0, this->DopplerWidth, this->LineOpacity,
                             this->Damping, this->SourceConstant, this->SourceGradient, 1.0});
  const sonde_stokes_observation view = observation.Get();
  std::vector<double> profile(view.wavelength_count);
  const std::array<sonde_field, 4> stokes{
      sonde_field_dense(profile.data(), SONDE_FLOAT64, 1, 1, view.wavelength_count)};
  const sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
  job.Check(sonde_stokes_synthesize(job.GetContext(), &view, &params, &atmosphere[0], stokes.data(),
                                    nullptr));
  return profile;
}

void vtkSondeStokesSynthesis::Describe(sonde::Job& job) {
  job.Declare(0, CubeGrid({job.GetInput(), this->SelectQuantities(job)}, this->Observe()));
}

void vtkSondeStokesSynthesis::Execute(sonde::Job& job) {
  const std::vector<sonde::Quantity> quantities = this->SelectQuantities(job);
  const sonde::Volume volume(job.GetInput(), quantities);
  sonde::Observation observation = this->Observe();
  const bool diluted =
      quantities[SONDE_STOKES_FILLING_FACTOR].IsArray() || this->FillingFactor != 1.0;
  if (diluted && observation.StrayLight.empty())
    observation.StrayLight = this->FieldFreeProfile(job, observation);

  const sonde::Image image = job.MakeImage(0, CubeGrid(volume, observation), sonde::Cut::KeepZ);
  const sonde::Box& box = image.GetBox();
  std::vector<sonde::Fields> maps;
  std::vector<sonde_field> fields;
  fields.reserve(quantities.size());
  for (const sonde::Quantity& quantity : quantities)
    fields.push_back(maps.emplace_back(volume.Fetch(quantity, box.With(2, 0, 1)))[0]);
  const sonde::Fields stokes = sonde::AddStokes(image);
  const sonde::Fields valid = image.Add({"Valid", 1, SONDE_UINT8});
  const bool shifts_vary = quantities[ShiftIndex].IsArray();
  const sonde::Fields shifts = shifts_vary ? image.Add({"WavelengthShift"}) : sonde::Fields();

  if (!box.Empty()) {
    sonde_stokes_observation view = observation.Get();
    view.wavelength_shift = fields[ShiftIndex];
    sonde_stokes_synthesis_params params = sonde_stokes_synthesis_defaults();
    std::fill_n(params.noise, 4, this->AddedNoise);
    params.seed = static_cast<uint64_t>(this->Seed);
    std::copy_n(box.First.begin(), 2, params.first_pixel);
    const sonde::Fields good = sonde::AllocateFields(box.With(2, 0, 1).Size, 1, SONDE_UINT8);
    job.SetProgressSpan(0.0, 0.9);
    job.Check(sonde_stokes_synthesize(job.GetContext(), &view, &params, fields.data(), &stokes[0],
                                      &good[0]));
    sonde::RepeatMap(good[0], valid[0]);
    if (shifts_vary)
      sonde::RepeatMap(fields[ShiftIndex], shifts[0]);
  }

  // The input may come from an inversion, whose instrument is not this cube's.
  for (const char* name :
       {"ProfileTable", "StrayLightProfile", "StokesNoise", "StokesUnit", "WavelengthShift",
        "QuietContinuum", "PrefilterTable", "PhotonNoise", "QuietSunVelocity", "VelocityReference"})
    job.Drop(name);
  observation.Record(job.Record());
  job.Record().Set("Wavelength", observation.Wavelengths);
  if (!observation.StrayLight.empty())
    job.Record().Set("StrayLightProfile", observation.StrayLight);
  if (!shifts_vary && this->WavelengthShift != 0.0)
    job.Record().Set("WavelengthShift", this->WavelengthShift);
  if (this->AddedNoise > 0.0) {
    job.SetProgressSpan(0.9, 1.0);
    const double quiet = sonde::QuietContinuum(job, sonde::OwnedPart(stokes, image, box.Size[2]));
    const double unit = quiet > 0.0 && !sonde::IsNormalized(quiet) ? quiet : 1.0;
    job.Record().Set("StokesNoise", std::vector<double>(4, this->AddedNoise / unit));
  }
}
