#include "vtkSondeBlochSimulation.h"

#include "sondePhantom.h"
#include "sondePoints.h"
#include "sondeWaveform.h"

#include <vtkObjectFactory.h>
#include <vtkTable.h>

#include <memory>

vtkStandardNewMacro(vtkSondeBlochSimulation);

namespace {

// The order of the stage's own quantities.
enum {
  DENSITY,
  VELOCITY,
  SENSITIVITIES
};

void WriteLabels(sonde::Job& job, vtkTable* table, const sonde_waveform& rows, double gamma) {
  sonde_labels labels;
  job.Check(sonde_labels_create(job.GetContext(), &rows, gamma, &labels));
  const std::unique_ptr<sonde_labels, void (*)(sonde_labels*)> owner(&labels, sonde_labels_release);
  const auto add = [&](const char* name, const int32_t* values) {
    const sonde::Fields column = sonde::AddColumn(table, {name, 1, SONDE_INT32}, labels.samples);
    std::copy_n(values, labels.samples, static_cast<int32_t*>(column[0].data));
  };
  add("Readout", labels.readout);
  add("Slice", labels.slice);
  add("Repetition", labels.repetition);
  std::vector<double> positions, normals, thicknesses;
  std::for_each(labels.slices, labels.slices + labels.slice_count, [&](const sonde_slice& slice) {
    positions.push_back(slice.position);
    normals.insert(normals.end(), slice.normal, slice.normal + 3);
    thicknesses.push_back(slice.thickness);
  });
  if (positions.empty())
    return;
  sonde::FieldData record(table->GetFieldData());
  record.Set("SlicePositions", positions);
  record.Set("SliceNormal", normals);
  record.Set("SliceThickness", thicknesses);
}

void WriteKSpace(sonde::Job& job, vtkTable* table, const sonde::Waveform& waveform, double gamma,
                 const std::vector<double>& signal, int coils) {
  const sonde_waveform rows = waveform.Get();
  const int64_t samples = sonde_waveform_sample_count(&rows);
  const auto add = [&](const char* name, int components) {
    return static_cast<double*>(
        sonde::AddColumn(table, {name, components, SONDE_FLOAT64}, samples)[0].data);
  };
  double* time = add("Time", 1);
  const std::array k{add("Kx", 1), add("Ky", 1), add("Kz", 1)};
  job.Check(sonde_waveform_trajectory(job.GetContext(), &rows, gamma, time, k.data()));
  std::for_each(time, time + samples, [&](double& t) { t += waveform.GetStartTime(); });
  std::copy(signal.begin(), signal.end(), add("Signal", 2 * coils));
  WriteLabels(job, table, rows, gamma);
}

} // namespace

vtkSondeBlochSimulation::vtkSondeBlochSimulation() {
  this->AddOutputPort(Gives::ImageOrInputType);
  this->AddOutputPort(Gives::Table);
}

std::vector<sonde::Quantity> vtkSondeBlochSimulation::SelectQuantities(sonde::Job& job) {
  const sonde::Input& input = job.GetInput(0);
  return this->SelectWithSpins(
      job,
      {input.Select("ProtonDensity", this->ProtonDensityArray, {this->ProtonDensity}).Hiding(NAN),
       input.Select("Velocity", this->VelocityArray, {this->Velocity, this->Velocity + 3}),
       input.SelectOptional("Sensitivities", this->SensitivitiesArray,
                            sonde::Input::AnyComponents)});
}

sonde_spins vtkSondeBlochSimulation::SpinsOf(const sonde::Batch& batch) const {
  sonde_spins spins = this->MakeSpins(batch.Quantities);
  sonde::PlaceLattice(spins, batch.Size, batch.Origin, batch.Steps);
  batch.Positions.CopyTo(spins.position);
  spins.signal_weight = batch.Weight[0];
  const sonde::Fields* own = &batch.Quantities[FirstOwnQuantity];
  own[DENSITY].CopyTo(&spins.proton_density);
  own[VELOCITY].CopyTo(spins.velocity);
  spins.velocity_unit = this->VelocityScale;
  std::copy_n(this->SpinsPerVoxel, 3, spins.spins_per_voxel);
  if (const auto& coils = own[SENSITIVITIES].Components; !coils.empty()) {
    spins.coils = static_cast<int>(coils.size() / 2);
    spins.sensitivities = coils.data();
  }
  return spins;
}

std::vector<double> vtkSondeBlochSimulation::AnimationTimes(const sonde::Waveform& waveform) const {
  if (this->AnimationSteps < 0 || this->AnimationSteps == 1 || this->AnimationSteps > 1'000'000)
    sonde::Fail("AnimationSteps is ", this->AnimationSteps,
                ". Set it to 0, or from 2 to a million.");
  std::vector<double> times(this->AnimationSteps);
  const double start = waveform.GetStartTime(), length = waveform.GetEndTime() - start;
  for (int step = 0; step < this->AnimationSteps; ++step)
    times[step] = start + length * step / (this->AnimationSteps - 1);
  return times;
}

void vtkSondeBlochSimulation::Describe(sonde::Job& job) {
  sonde::DeclarePoints(job, 0, this->SelectQuantities(job));
  if (this->AnimationSteps != 0)
    job.DeclareTimes(this->AnimationTimes(sonde::Waveform(job, job.GetTable(1))));
}

void vtkSondeBlochSimulation::Execute(sonde::Job& job) {
  const sonde_bloch_params params = this->MakeBlochParams();
  const std::vector<sonde::Quantity> quantities = this->SelectQuantities(job);
  const sonde::Quantity& sensitivities = quantities[FirstOwnQuantity + SENSITIVITIES];
  if (sensitivities.Components % 2 != 0)
    sonde::Fail("The array '", sensitivities.Array, "' has ", sensitivities.Components,
                " component(s), but SensitivitiesArray needs two for each coil. Choose another "
                "array, or None.");
  const int coils = std::max(sensitivities.Components / 2, 1);
  const sonde::Waveform waveform(job, job.GetTable(1));
  const sonde_waveform rows = waveform.Get();
  job.Check(sonde_waveform_check(job.GetContext(), &rows, this->Gamma));

  // An animation plays the start of the waveform for each frame, and all of it once for the signal.
  std::optional<sonde::Waveform> start;
  if (const std::vector<double> times = this->AnimationTimes(waveform); !times.empty()) {
    const double time = std::clamp(job.GetTime().value_or(times.back()), times[0], times.back());
    start.emplace(waveform).EndAt(time);
    job.SetOutputTime(time);
  }
  const std::array stamps{this->GetMTime(), this->GetInputDataObject(0, 0)->GetMTime(),
                          this->GetInputDataObject(1, 0)->GetMTime()};
  const bool needs_signal = !start || job.GetTeam().Sum(stamps != this->SignalStamps) > 0.0;
  const size_t numbers = needs_signal ? sonde_waveform_sample_count(&rows) * coils * 2 : 0;
  std::vector<double> signal(numbers), part(numbers);
  const std::vector<sonde::ArraySpec> results{{"Transverse", 1, params.precision},
                                              {"Magnetization", 3, params.precision},
                                              {"Phase", 1, params.precision},
                                              {"Valid", 1, SONDE_UINT8}};
  sonde::ForEachBatch(job, 0, quantities, results, [&](const sonde::Batch& batch) {
    const sonde_spins spins = this->SpinsOf(batch);
    sonde_bloch_result result{};
    result.transverse = batch.Results[0][0];
    batch.Results[1].CopyTo(result.magnetization);
    result.phase = batch.Results[2][0];
    result.valid = batch.Results[3][0];
    if (start) {
      const sonde_waveform so_far = start->Get();
      job.Check(sonde_bloch_simulate(job.GetContext(), &params, &so_far, &spins, &result));
      result = {};
    }
    result.signal = part.data();
    if (!start || numbers > 0)
      job.Check(sonde_bloch_simulate(job.GetContext(), &params, &rows, &spins, &result));
    std::transform(part.begin(), part.end(), signal.begin(), signal.begin(), std::plus<>());
  });
  if (needs_signal) {
    const auto count = static_cast<int64_t>(numbers);
    job.GetTeam().Sum(signal.data(), count);
    job.Check(sonde_signal_add_noise(job.GetContext(), this->AddedNoise, this->Seed, count,
                                     signal.data()));
    this->Signal = std::move(signal);
    this->SignalStamps = stamps;
  }
  if (vtkTable* table = job.GetOutputTable(1))
    WriteKSpace(job, table, waveform, this->Gamma, this->Signal, coils);
  if (!start)
    this->Signal = std::vector<double>();
  // The phantom may be a reconstruction, which describes another scan.
  for (const char* name :
       {"FieldOfView", "SlicePositions", "SliceNormal", "SliceThickness", "SpinSteps"})
    job.Drop(name);
  sonde::RecordPhantom(job, 1, quantities, this->MetresPerUnit());
  job.Record().AddMissing(job.GetTable(1).GetFieldData().Get());
}
