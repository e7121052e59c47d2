#include "vtkSondeBeamformer.h"

#include "sondeProbe.h"

#include <sonde/beamformer.h>

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeBeamformer);

struct vtkSondeBeamformer::Plan {
  sonde::Quantity Signal;
  sonde::Volume Data;
  sonde_channels Channels{};
  sonde_beamformer_params Params = sonde_beamformer_defaults();
  sonde::Transmits Transmits{};
  sonde::Grid Image{};
};

namespace {

// Where the first sample lies along one of the grid's own axes.
double FirstCoordinate(const sonde::Grid& grid, int axis) {
  const sonde::Vector corner = grid.Position({});
  return corner[0] * grid.Direction[axis] + corner[1] * grid.Direction[3 + axis] +
         corner[2] * grid.Direction[6 + axis];
}

// The z coordinate numbers the transmits, so that a subset of them stays right.
sonde::Transmits RecordedTransmits(const sonde::FieldData& recorded, const sonde::Grid& grid,
                                   int64_t elements) {
  sonde::Transmits all{recorded.GetNumbers("TransmitDelays"),
                       recorded.GetNumbers("TransmitWeights"), elements};
  if (all.Delays.size() % elements != 0 ||
      (!all.Weights.empty() && all.Weights.size() != all.Delays.size()))
    sonde::Fail("The channel data record ", all.Delays.size(), " TransmitDelays and ",
                all.Weights.size(), " TransmitWeights, but the transducer has ", elements,
                " elements. Connect the transducer that recorded them.");
  if (all.Count() <= grid.Axes[2].Size)
    return all;
  sonde::Transmits chosen{{}, {}, elements};
  for (int64_t i = 0; i < grid.Axes[2].Size; ++i) {
    const double number =
        std::round(FirstCoordinate(grid, 2) + static_cast<double>(i) * grid.Axes[2].Spacing);
    if (!(number >= 0.0 && number < static_cast<double>(all.Count())))
      return all;
    const int64_t first = static_cast<int64_t>(number) * elements;
    chosen.Delays.insert(chosen.Delays.end(), &all.Delays[first], &all.Delays[first] + elements);
    if (!all.Weights.empty())
      chosen.Weights.insert(chosen.Weights.end(), &all.Weights[first],
                            &all.Weights[first] + elements);
  }
  return chosen;
}

} // namespace

vtkSondeBeamformer::vtkSondeBeamformer() { this->AddOutputPort(Gives::Image); }

void vtkSondeBeamformer::ChooseGrid(sonde::Job& job, Plan& plan) {
  const sonde::Probe& probe = this->GetProbe(job);
  const sonde_probe_info& info = probe.Info();
  const double wavelength = probe.Wavelength(plan.Params.sound_speed);
  std::vector<double> bounds(this->Bounds, this->Bounds + 6);
  if (std::count(bounds.begin(), bounds.end(), 0.0) == 6)
    bounds = job.GetInput(0).GetFieldData().GetNumbers("ImageBounds");
  if (bounds.size() != 6) {
    bounds.resize(6);
    plan.Channels.transmits = plan.Transmits.Get();
    job.Check(sonde_insonified_bounds(job.GetContext(), probe.Get(), &plan.Channels,
                                      plan.Params.sound_speed, bounds.data()));
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    const double low = bounds[2 * axis], high = bounds[2 * axis + 1];
    if (!(low <= high && std::isfinite(high - low)))
      sonde::Fail("Along ", "xyz"[axis], ", Bounds runs from ", low, " to ", high,
                  " mm. Give the lower bound first, or set all six to 0.");
    if (!(this->Spacing[axis] >= 0.0 && std::isfinite(this->Spacing[axis])))
      sonde::Fail("Spacing is ", this->Spacing[axis],
                  ". Give it in mm, or set it to 0 for a default.");
    // Four samples to a period of the RF along z.
    const double spacing =
        this->Spacing[axis] > 0.0 ? this->Spacing[axis] : wavelength / (axis == 2 ? 8.0 : 2.0);
    const double size = std::floor((high - low) / spacing + 1e-3) + 1.0;
    if (size > 1e6)
      sonde::Fail("The image would have ", size, " pixels along ", "xyz"[axis],
                  ". Check Bounds and Spacing, which are in mm, and SamplingFrequency, in MHz.");
    plan.Params.origin[axis] = low;
    plan.Params.spacing[axis] = spacing;
    plan.Image.Axes[axis] = {static_cast<int64_t>(size), 0, spacing / probe.GetUnit()};
    for (size_t k = 0; k < 3; ++k) {
      plan.Image.Direction[3 * k + axis] = info.axes[axis][k];
      plan.Image.Origin[k] +=
          ((k == axis ? info.origin[k] : 0.0) + low * info.axes[axis][k]) / probe.GetUnit();
    }
  }
}

vtkSondeBeamformer::Plan vtkSondeBeamformer::MakePlan(sonde::Job& job) {
  const sonde::Input& input = job.GetInput(0);
  const sonde::FieldData& recorded = input.GetFieldData();
  // A file of measured data names its one array as it likes.
  const bool is_only = this->RFArray == "RF" && input.GetArrays().size() == 1;
  const sonde::Quantity signal =
      input.SelectRequired("RF", is_only ? "Auto" : this->RFArray, sonde::Input::AnyComponents);
  if (signal.Components > 2)
    sonde::Fail("The array '", signal.Array, "' has ", signal.Components,
                " components, but RFArray needs one, or two for IQ. Choose another array.");
  Plan plan{signal, sonde::Volume(input, {signal})};
  const sonde::Grid& grid = plan.Data.GetGrid();
  grid.RequireUniform("Input");
  for (int axis = 0; axis < 3; ++axis)
    plan.Channels.size[axis] = grid.Axes[axis].Size;

  // The x coordinate is the time, unless it only counts the samples.
  const double step = grid.Axes[0].Spacing;
  if (this->SamplingFrequency == 0.0 && step == 1.0 && !recorded.GetNumber("SamplingFrequency"))
    sonde::Fail("Input's x only counts the samples. Set SamplingFrequency to their rate, in MHz.");
  const double stated = this->SamplingFrequency != 0.0 ? this->SamplingFrequency
                        : step == 1.0 ? recorded.GetNumber("SamplingFrequency").value_or(1.0)
                                      : 1.0 / step;
  if (!(stated > 0.0 && std::isfinite(stated)))
    sonde::Fail("SamplingFrequency is ", stated, ". Give it in MHz, and let time grow along x.");
  plan.Channels.sampling_frequency = stated;
  plan.Channels.start_time = FirstCoordinate(grid, 0) / (step * stated);
  if (this->StartTime != 0.0)
    plan.Channels.start_time = this->StartTime;
  else if (step == 1.0)
    plan.Channels.start_time += recorded.GetNumber("StartTime").value_or(0.0);
  if (!std::isfinite(plan.Channels.start_time))
    sonde::Fail("StartTime is ", plan.Channels.start_time, ". Give it in microseconds.");
  plan.Channels.demodulation_frequency =
      this->DemodulationFrequency != 0.0
          ? this->DemodulationFrequency
          : recorded.GetNumber("DemodulationFrequency").value_or(0.0);

  const std::optional<double> speed = recorded.GetNumber("SoundSpeed");
  plan.Params.sound_speed = this->SoundSpeed == 0.0 && speed ? *speed : this->ChooseSoundSpeed(job);
  plan.Params.f_number = this->FNumber;
  plan.Params.apodization = static_cast<sonde_apodization>(this->Apodization);
  plan.Params.compounding = static_cast<sonde_compounding>(this->Compounding);
  plan.Params.time_gain = this->TimeGain;
  plan.Transmits = this->ChooseTransmits(job, grid.Axes[2].Size);
  if (plan.Transmits.Count() == 0)
    plan.Transmits = RecordedTransmits(recorded, grid, plan.Transmits.Elements);
  this->ChooseGrid(job, plan);
  return plan;
}

void vtkSondeBeamformer::Describe(sonde::Job& job) { job.Declare(0, this->MakePlan(job).Image); }

void vtkSondeBeamformer::Execute(sonde::Job& job) {
  Plan plan = this->MakePlan(job);
  const sonde::Probe& probe = this->GetProbe(job);
  const sonde::Grid& data = plan.Data.GetGrid();
  plan.Channels.transmits = plan.Transmits.Get();
  const sonde::Fields signal = plan.Data.Fetch(plan.Signal, data.Whole());
  signal.CopyTo(plan.Channels.signal);

  const sonde::Image image = job.MakeImage(0, plan.Image);
  const sonde::Box& box = image.GetBox();
  sonde_beamformer_result result{image.Add({"RF"})[0], image.Add({"Envelope"})[0], {}};
  const sonde_field decibels = image.Add({"BMode"})[0];
  result.valid = image.Add({"Valid", 1, SONDE_UINT8})[0];
  for (int axis = 0; axis < 3; ++axis) {
    plan.Params.size[axis] = box.Size[axis];
    plan.Params.origin[axis] += static_cast<double>(box.First[axis]) * plan.Params.spacing[axis];
  }
  double brightest = 0.0;
  if (!box.Empty()) {
    job.Check(sonde_beamform(job.GetContext(), &plan.Params, probe.Get(), &plan.Channels, &result));
    brightest = job.Largest(static_cast<const float*>(result.envelope.data), box.Count());
  }
  job.GetTeam().Maximum(&brightest, 1);
  const double reference = this->ReferenceLevel != 0.0 ? this->ReferenceLevel : brightest;
  if (!box.Empty())
    job.Check(
        sonde_b_mode(job.GetContext(), &result.envelope, reference, this->DynamicRange, &decibels));

  for (const char* name : {"SamplingFrequency", "StartTime", "DemodulationFrequency",
                           "TransmitDelays", "TransmitWeights", "ImageBounds"})
    job.Drop(name);
  job.Record().Set("Frequency", probe.Info().emission.frequency);
  job.Record().Set("AxialAxis", std::string("Z"));
  job.Record().Set("LengthScale", 0.1 * probe.GetUnit());
  job.Record().Set("ReferenceLevel", reference);
}
