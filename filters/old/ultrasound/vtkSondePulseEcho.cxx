#include "vtkSondePulseEcho.h"

#include "sondePoints.h"
#include "sondeProbe.h"

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondePulseEcho);

struct vtkSondePulseEcho::Plan {
  double Unit = 1.0;
  std::vector<sonde::Quantity> Quantities; // reflectivity, and for an image displacement
  std::optional<sonde::Volume> Tissue;
  std::vector<double> Points; // this rank's x, y, z and reflectivity, unless there is tissue
  sonde::Reach Reach;
  sonde::Transmits Transmits;
  sonde_echo_params Params = sonde_echo_defaults();
  sonde::Grid Channels;
};

namespace {

std::vector<double> OwnPoints(sonde::Job& job, const sonde::Quantity& reflectivity) {
  std::vector<double> points;
  sonde::ForEachInputBatch(job, {reflectivity}, [&](const sonde::Batch& batch) {
    const int64_t count = batch.Size[0];
    const std::array columns{sonde::ReadField(batch.Positions[0], count),
                             sonde::ReadField(batch.Positions[1], count),
                             sonde::ReadField(batch.Positions[2], count),
                             sonde::ReadField(batch.Quantities[0][0], count)};
    const std::vector<double> counted = sonde::ReadField(batch.Weight[0], count);
    for (int64_t i = 0; i < count; ++i)
      if (counted[i] != 0.0)
        points.insert(points.end(), {columns[0][i], columns[1][i], columns[2][i], columns[3][i]});
  });
  return points;
}

// The beamformer's default: an image's own bounds, or the probe's width and all points.
std::vector<double> ImageBounds(const sonde::Probe& probe, sonde::Reach reach, double wavelength,
                                bool is_image) {
  if (!is_image || reach.High[0] - reach.Low[0] < wavelength ||
      reach.High[2] - reach.Low[2] < wavelength) {
    const double margin = 10.0 * wavelength;
    reach.Low = {std::min(reach.Low[0] - margin, probe.Info().low[0]), 0.0, 0.0};
    reach.High = {std::max(reach.High[0] + margin, probe.Info().high[0]), 0.0,
                  reach.High[2] + margin};
  }
  const double top = std::max(reach.Low[2], probe.Info().low[2]);
  return {reach.Low[0], reach.High[0], 0.0, 0.0, top, std::max(reach.High[2], top + wavelength)};
}

} // namespace

vtkSondePulseEcho::vtkSondePulseEcho() { this->AddOutputPort(Gives::Image); }

vtkSondePulseEcho::Plan vtkSondePulseEcho::MakePlan(sonde::Job& job) {
  const sonde::Input& input = job.GetInput(0);
  const sonde::Probe& probe = this->GetProbe(job);
  Plan plan;
  plan.Unit = sonde::MillimetresIn(this->LengthUnit);
  plan.Quantities = {
      input.Select("Reflectivity", this->ReflectivityArray, {this->Reflectivity}).Hiding(0.0)};
  if (sonde::IsLattice(input)) {
    plan.Quantities.push_back(
        input.Select("Displacement", this->DisplacementArray, {0, 0, 0}).Hiding(0.0));
    const sonde::Grid& grid = plan.Tissue.emplace(input, plan.Quantities).GetGrid();
    grid.RequireUniform("Input");
    for (int corner = 0; corner < 8; ++corner) {
      sonde::Index at{};
      for (int axis = 0; axis < 3; ++axis)
        at[axis] = (corner >> axis & 1) * (grid.Axes[axis].Size - 1);
      plan.Reach.Add(probe.ToFrame(grid.Position(at), plan.Unit));
    }
    // Room for displacements, without reading them: all frames of a series are then as long.
    plan.Reach.Farthest *= 1.1;
  } else {
    plan.Points = OwnPoints(job, plan.Quantities[0]);
    for (size_t i = 0; i < plan.Points.size(); i += 4)
      plan.Reach.Add(
          probe.ToFrame({plan.Points[i], plan.Points[i + 1], plan.Points[i + 2]}, plan.Unit));
    plan.Reach.Join(job.GetTeam());
  }

  // A line on each element leaves no dark stripes at the focus.
  const int64_t lines = std::clamp<int64_t>(probe.Info().elements, 64, 256);
  plan.Transmits = this->ChooseTransmits(job, this->Transmits == PLANE_WAVES ? 5
                                              : this->Transmits == LINE_SCAN ? lines
                                                                             : 64);
  plan.Params.transmits = plan.Transmits.Get();
  plan.Params.medium = {this->ChooseSoundSpeed(job), this->Attenuation, this->AttenuationExponent};
  const double sampling = plan.Params.sampling_frequency =
      this->SamplingFrequency != 0.0 ? this->SamplingFrequency
                                     : 4.0 * probe.Info().emission.frequency;
  int64_t samples = 0;
  job.Check(sonde_echo_sample_count(job.GetContext(), &plan.Params, probe.Get(),
                                    plan.Reach.Farthest, &samples));
  if (!(this->Duration >= 0.0 && this->Duration * sampling < 1e8))
    sonde::Fail("Duration is ", this->Duration,
                ". Give it in microseconds, or set it to 0 to record all echoes.");
  if (this->Duration > 0.0)
    samples = std::max<int64_t>(std::llround(this->Duration * sampling), 1);
  plan.Channels.Axes = {{{samples, 0, 1.0 / sampling},
                         {probe.Info().elements},
                         {std::max<int64_t>(plan.Transmits.Count(), 1)}}};
  return plan;
}

std::vector<double> vtkSondePulseEcho::FillWithSpeckle(sonde::Job& job, const Plan& plan) {
  if (!plan.Tissue)
    return {};
  const sonde::Grid& grid = plan.Tissue->GetGrid();
  const sonde::Fields reflectivity = plan.Tissue->Fetch(plan.Quantities[0], grid.Whole());
  const sonde::Fields displacement = plan.Tissue->Fetch(plan.Quantities[1], grid.Whole());
  sonde_tissue tissue{};
  sonde::PlaceLattice(tissue, grid);
  tissue.reflectivity = reflectivity[0];
  displacement.CopyTo(tissue.displacement);
  const sonde::Probe& probe = this->GetProbe(job);
  sonde_speckle_params params = sonde_speckle_defaults();
  params.wavelength = probe.Wavelength(probe.GetSoundSpeed()) / plan.Unit;
  params.density = this->ScattererDensity;
  params.displacement_scale = this->DisplacementScale;
  params.seed = static_cast<uint64_t>(this->Seed);

  int64_t total = 0;
  job.Check(sonde_speckle_count(job.GetContext(), &params, &tissue, &total));
  job.Record().Set("ScattererCount", static_cast<double>(total));
  const int64_t rank = job.GetTeam().GetRank(), ranks = job.GetTeam().GetSize();
  const int64_t first = total * rank / ranks, count = total * (rank + 1) / ranks - first;
  std::vector<double> points(4 * count);
  job.SetProgressSpan(0.0, 0.02);
  job.Check(sonde_speckle_fill(job.GetContext(), &params, &tissue, first, count, points.data()));
  job.SetProgressSpan(0.02, 1.0);
  return points;
}

void vtkSondePulseEcho::Describe(sonde::Job& job) { job.Declare(0, this->MakePlan(job).Channels); }

void vtkSondePulseEcho::Execute(sonde::Job& job) {
  Plan plan = this->MakePlan(job);
  const sonde::Probe& probe = this->GetProbe(job);
  std::vector<double> points =
      plan.Tissue ? this->FillWithSpeckle(job, plan) : std::move(plan.Points);
  if (points.empty())
    points.resize(4); // one that gives no echo
  const auto count = static_cast<int64_t>(points.size() / 4);
  sonde_scatterers scatterers{
      sonde_sites_defaults(),
      sonde_field_component(points.data(), SONDE_FLOAT64, count, 1, 1, 4, 3)};
  scatterers.sites.length_unit = plan.Unit;
  for (int axis = 0; axis < 3; ++axis) {
    scatterers.sites.size[axis] = axis == 0 ? count : 1;
    scatterers.sites.position[axis] =
        sonde_field_component(points.data(), SONDE_FLOAT64, count, 1, 1, 4, axis);
  }

  const sonde::Box whole = plan.Channels.Whole();
  const sonde::Image image = job.MakeImage(0, plan.Channels);
  const sonde::Fields output = image.Add({"RF"});
  const bool in_place = job.GetTeam().GetSize() == 1 && image.GetBox() == whole;
  const sonde::Fields rf = in_place ? output : sonde::AllocateFields(whole.Size, 1, SONDE_FLOAT64);
  job.Check(sonde_pulse_echo(job.GetContext(), &plan.Params, probe.Get(), &scatterers, &rf[0]));
  if (!in_place) {
    job.GetTeam().Sum(static_cast<double*>(rf[0].data), whole.Count());
    sonde::CopyField(rf.Window(image.GetBox())[0], output[0]);
  }

  const sonde_probe_info& info = probe.Info();
  if (plan.Transmits.Count() == 0) {
    plan.Transmits.Delays.assign(info.delay, info.delay + info.elements);
    plan.Transmits.Weights.assign(info.weight, info.weight + info.elements);
  }
  plan.Transmits.Weights.resize(plan.Transmits.Delays.size(), 1.0);
  sonde::FieldData& recorded = job.Record();
  sonde::RecordEmission(recorded, info.emission);
  recorded.Set("SamplingFrequency", plan.Params.sampling_frequency);
  recorded.Set("StartTime", 0.0);
  recorded.Set("TransmitDelays", plan.Transmits.Delays);
  recorded.Set("TransmitWeights", plan.Transmits.Weights);
  recorded.Set("ImageBounds",
               ImageBounds(probe, plan.Reach, probe.Wavelength(probe.GetSoundSpeed()),
                           plan.Tissue.has_value()));
  probe.WarnIfOutOfView(job, plan.Reach);
}
