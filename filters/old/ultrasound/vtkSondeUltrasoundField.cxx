#include "vtkSondeUltrasoundField.h"

#include "sondePoints.h"
#include "sondeProbe.h"

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeUltrasoundField);

vtkSondeUltrasoundField::vtkSondeUltrasoundField() { this->AddOutputPort(Gives::ImageOrInputType); }

// From the start of the transmit until it has crossed the input; one period of a continuous wave.
std::vector<double> vtkSondeUltrasoundField::ChooseTimes(sonde::Job& job) {
  if (this->AnimationSteps < 0 || this->AnimationSteps == 1 || this->AnimationSteps > 1000000)
    sonde::Fail("AnimationSteps is ", this->AnimationSteps,
                ". Set it to 2 or more, or to 0 for one Time.");
  std::vector<double> times(this->AnimationSteps);
  if (times.empty())
    return times;
  const sonde::Probe& probe = this->GetProbe(job);
  const sonde_probe_info& info = probe.Info();
  const sonde::Reach reach = probe.ReachOf(job.GetInput(0), sonde::MillimetresIn(this->LengthUnit));
  const double period = 1.0 / info.emission.frequency;
  const double crossing = 1e3 * reach.Farthest / this->ChooseSoundSpeed(job) +
                          std::max(*std::max_element(info.delay, info.delay + info.elements), 0.0) +
                          0.5 * info.emission.cycles * period;
  const double step = info.emission.cycles == 0.0 ? period / this->AnimationSteps
                                                  : crossing / (this->AnimationSteps - 1);
  for (size_t i = 0; i < times.size(); ++i)
    times[i] = static_cast<double>(i) * step;
  return times;
}

void vtkSondeUltrasoundField::Describe(sonde::Job& job) {
  sonde::DeclarePoints(job, 0, {});
  if (this->AnimationSteps != 0)
    job.DeclareTimes(this->ChooseTimes(job));
}

void vtkSondeUltrasoundField::Execute(sonde::Job& job) {
  const sonde::Input& input = job.GetInput(0);
  const sonde::Probe& probe = this->GetProbe(job);
  const double unit = sonde::MillimetresIn(this->LengthUnit);
  sonde_pressure_params params = sonde_pressure_defaults();
  params.medium = {this->ChooseSoundSpeed(job), this->Attenuation, this->AttenuationExponent};
  params.time = this->Time;
  if (!this->ChooseTimes(job).empty()) {
    params.time = job.GetTime().value_or(0.0);
    job.SetOutputTime(params.time);
  }
  job.Record().Set("PressureTime", params.time);
  probe.WarnIfOutOfView(job, probe.ReachOf(input, unit));

  const std::vector<sonde::ArraySpec> results{
      {"PressureRMS"}, {"PressurePeak"}, {"Pressure"}, {"Valid", 1, SONDE_UINT8}};
  sonde::ForEachBatch(job, 0, {}, results, [&](const sonde::Batch& batch) {
    sonde_sites sites = sonde_sites_defaults();
    sites.length_unit = unit;
    sonde::PlaceLattice(sites, batch.Size, batch.Origin, batch.Steps);
    batch.Positions.CopyTo(sites.position);
    const sonde_pressure_result result{batch.Results[0][0], batch.Results[1][0],
                                       batch.Results[2][0], batch.Results[3][0]};
    job.Check(sonde_pressure_field(job.GetContext(), &params, probe.Get(), &sites, &result));
  });
}
