#include "vtkSondeDEMInversion.h"

#include "aia_calibration.h"
#include "sondeChannels.h"
#include "sondeFITS.h"
#include "sondeStokesCube.h"

#include <sonde/dem.h>

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeDEMInversion);

namespace {

using namespace sonde;
using Filter = vtkSondeDEMInversion;
constexpr size_t Count = SONDE_DEM_CHANNELS;
constexpr std::array<int, Count> Wavelengths{94, 131, 171, 193, 211, 335};

// The six channels, then their errors.
std::vector<Quantity> SelectImages(Filter& f, const Input& input) {
  const std::array<std::string, Count> images{f.GetAIA94Array(),  f.GetAIA131Array(),
                                              f.GetAIA171Array(), f.GetAIA193Array(),
                                              f.GetAIA211Array(), f.GetAIA335Array()};
  const std::array errors{f.GetAIA94ErrorArray(),  f.GetAIA131ErrorArray(),
                          f.GetAIA171ErrorArray(), f.GetAIA193ErrorArray(),
                          f.GetAIA211ErrorArray(), f.GetAIA335ErrorArray()};
  std::vector<Quantity> quantities(2 * Count);
  for (size_t c = 0; c < Count; ++c) {
    const std::string name = Text("AIA", Wavelengths[c]);
    if (images[c] == name && !input.HasArray(name))
      Fail("Input lacks the channel ", name, ". Open all six channels together, or set ", name,
           "Array to its array, or to None to do without it.");
    const bool used = images[c] != "None" && !images[c].empty();
    quantities[c] = input.Select(name, images[c], {0.0});
    quantities[Count + c] =
        input.Select(name + "Error", used ? errors[c] : "None", {used ? 0.0 : INFINITY});
  }
  return quantities;
}

// z is log T at the middle of each bin.
Grid CubeGrid(Filter& filter, const Grid& sky) {
  if (sky.Axes[2].Size != 1)
    Fail("Input has ", sky.Axes[2].Size, " layers along z, but the cube DEM needs that axis for ",
         "the temperature. Give an image in x and y, or switch ComputeDEM off.");
  const double* range = filter.GetTemperatureRange();
  const int bins = filter.GetTemperatureBins();
  const double width = (range[1] - range[0]) / bins;
  if (bins < 1 || bins > 1000 || !(width > 0.0 && std::isfinite(width)))
    Fail("TemperatureRange is ", range[0], " to ", range[1], ", and TemperatureBins ", bins,
         ". Give ascending values of log10 K, and 1 to 1000 bins.");
  Grid cube = StackedGrid(sky, bins);
  cube.Axes[2].Spacing = width;
  const Vector height = sky.ToWorld({0.0, 0.0, range[0] + 0.5 * width});
  for (int axis = 0; axis < 3; ++axis)
    cube.Origin[axis] += height[axis];
  return cube;
}

// What the header says about AIA's own images. Simulated ones have no exposures.
struct Camera {
  explicit Camera(const FieldData& recorded) {
    if (std::none_of(Wavelengths.begin(), Wavelengths.end(), [&](int channel) {
          return recorded.GetNumber(Text("AIA", channel, "Exposure"));
        }))
      return;
    const RecordedHeader header(recorded);
    Time = sonde_header_time(header.Get());
    const sonde_fits_coordinates sky = sonde_header_coordinates(header.Get(), 2);
    const double binning = std::hypot(sky.steps[0][0], sky.steps[0][1]) *
                           sonde_unit_radians(sky.unit) /
                           (SONDE_AIA_PIXEL_ARCSEC * SONDE_ARCSEC_RADIANS);
    PixelsAveraged = binning > 1.05 ? binning * binning : 1.0;
    IsReal = !header.GetCards().empty();
  }

  bool IsReal = false;
  double Time = NAN, PixelsAveraged = 1.0;
};

double DegradationOf(Job& job, const Camera& camera, int channel) {
  if (!camera.IsReal)
    return 1.0;
  const double factor = sonde_aia_degradation(channel, camera.Time);
  if (std::isnan(factor))
    Fail("The images have no date within AIA's mission, so its sensitivity is not known. Correct "
         "their DATE-OBS, or set Degradation.");
  if (sonde_aia_table_has_ended(camera.Time))
    job.Warn("AIA's built-in degradation ends in May 2030, and its last factors were used. Set "
             "Degradation from a newer table.");
  return factor;
}

void RequireAligned(const FieldData& recorded, const std::vector<Quantity>& images) {
  for (const Quantity& image : images)
    if (const auto pixels = recorded.GetNumber(image.Array + "Misalignment"))
      Fail(image.Array, " lies up to ", *pixels,
           " pixels off the first channel, as level-1 images do, so a pixel would mix different "
           "places. Register them first, as level 1.5.");
}

sonde_dem_params ParametersOf(Job& job, Filter& filter, const FieldData& recorded,
                              const std::vector<Quantity>& images, const Channels& responses) {
  if (filter.GetInputUnit() != Filter::DN_PER_SECOND && filter.GetInputUnit() != Filter::DN)
    Fail("InputUnit is ", filter.GetInputUnit(), ". Choose DNPerSecond or DN.");
  sonde_dem_params parameters = sonde_dem_defaults();
  parameters.in_counts = filter.GetInputUnit() == Filter::DN;
  std::copy_n(filter.GetTemperatureRange(), 2, parameters.log_temperature);
  parameters.bins = filter.GetTemperatureBins();
  parameters.regularization = filter.GetRegularization();
  parameters.systematic_error = filter.GetSystematicError();
  const Camera camera(recorded);
  parameters.pixels_averaged =
      filter.GetPixelsAveraged() != 0.0 ? filter.GetPixelsAveraged() : camera.PixelsAveraged;
  for (size_t c = 0; c < Count; ++c) {
    if (!images[c].IsArray())
      continue;
    sonde_dem_channel& channel = parameters.channels[c];
    const int row = responses.Find(Text(Wavelengths[c]));
    if (row < 0)
      Fail("Responses has no column whose name ends in ", Wavelengths[c],
           ". Give it one for each channel in use.");
    channel.response = responses.Get()[row];
    channel.degradation = filter.GetDegradation()[c] != 0.0
                              ? filter.GetDegradation()[c]
                              : DegradationOf(job, camera, Wavelengths[c]);
    const std::string key = Text("AIA", Wavelengths[c], "Exposure");
    const double given = filter.GetExposures()[c], found = recorded.GetNumber(key).value_or(0.0);
    if (given != 0.0 || found > 0.0)
      channel.exposure = given != 0.0 ? given : found;
    else if (parameters.in_counts)
      Fail("InputUnit is DN, but Input has no field data ", key, ". Set Exposures, in seconds.");
    if (filter.GetAlreadyCorrected()) {
      // The noise is still that of the counts which the camera saw.
      channel.exposure *= parameters.in_counts ? 1.0 : channel.degradation;
      channel.degradation = 1.0;
    }
  }
  return parameters;
}

} // namespace

vtkSondeDEMInversion::vtkSondeDEMInversion() {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddInputPort("Responses", Takes::Table);
  this->AddOutputPort(Gives::Image);
  this->AddOutputPort(Gives::Image);
}

void vtkSondeDEMInversion::Describe(Job& job) {
  const Volume volume(job.GetInput(), SelectImages(*this, job.GetInput()));
  job.Declare(0, volume.GetGrid());
  if (this->ComputeDEM)
    job.Declare(1, CubeGrid(*this, volume.GetGrid()));
}

void vtkSondeDEMInversion::Execute(Job& job) {
  const std::vector<Quantity> quantities = SelectImages(*this, job.GetInput());
  const Volume volume(job.GetInput(), quantities);
  const Channels responses(job.HasInput(1) ? &job.GetTable(1) : nullptr, "");
  const sonde_dem_params parameters =
      ParametersOf(job, *this, job.GetInput().GetFieldData(), quantities, responses);
  RequireAligned(job.GetInput().GetFieldData(), quantities);

  const Image maps = job.MakeImage(0, volume.GetGrid(), Cut::KeepZ);
  sonde_dem_result outputs{maps.Add({"EmissionMeasure"})[0],
                           maps.Add({"MeanLogT"})[0],
                           maps.Add({"WidthLogT"})[0],
                           maps.Add({"ChiSquared"})[0],
                           maps.Add({"Valid", 1, SONDE_UINT8})[0],
                           {}};
  if (this->ComputeDEM)
    outputs.dem = job.MakeImage(1, CubeGrid(*this, volume.GetGrid()), Cut::KeepZ).Add({"DEM"})[0];

  sonde_dem_images images{};
  std::copy_n(maps.GetBox().Size.begin(), 3, images.size);
  std::vector<Fields> fetched;
  for (size_t i = 0; i < quantities.size(); ++i)
    (i < Count ? images.intensity : images.error)[i % Count] =
        fetched.emplace_back(volume.Fetch(quantities[i], maps.GetBox()))[0];
  if (!maps.GetBox().Empty())
    job.Check(sonde_dem_invert(job.GetContext(), &parameters, &images, &outputs));
  std::vector<double> factors;
  for (const sonde_dem_channel& channel : parameters.channels)
    factors.push_back(channel.degradation);
  job.Record().Set("Degradation", factors);
  job.Record().Set("PixelsAveraged", parameters.pixels_averaged);
  job.Record().Set("Responses", responses.GetName());
  job.Drop("ImageChannel");
  job.Record().Set("EmissionMeasureUnit", "cm-5");
  if (this->ComputeDEM)
    job.Record().Set("DEMUnit", "cm-5");
}
