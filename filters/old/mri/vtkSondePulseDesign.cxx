#include "vtkSondePulseDesign.h"

#include "sondeJob.h"
#include "sondePoints.h"
#include "sondeWaveform.h"

#include <sonde/design.h>

#include <vtkObjectFactory.h>

#include <cmath>
#include <memory>

vtkStandardNewMacro(vtkSondePulseDesign);

namespace {

void WriteIterations(const sonde_design_result& result, vtkTable* table) {
  const auto add = [&](const char* name, sonde_type type, const auto& value_of) {
    const sonde::Fields column = sonde::AddColumn(table, {name, 1, type}, result.iteration_count);
    for (int i = 0; i < result.iteration_count; ++i)
      column.Storage->SetComponent(i, 0, value_of(result.iterations[i]));
  };
  using Row = const sonde_design_iteration&;
  add("Iteration", SONDE_INT32, [&](Row row) { return &row - result.iterations; });
  add("Cost", SONDE_FLOAT64, [](Row row) { return row.cost; });
  add("GradientNorm", SONDE_FLOAT64, [](Row row) { return row.gradient_norm; });
  add("CGFlag", SONDE_INT32, [](Row row) { return row.cg_flag; });
  add("Radius", SONDE_FLOAT64, [](Row row) { return row.radius; });
  add("Ratio", SONDE_FLOAT64, [](Row row) { return row.ratio; });
  add("CGSteps", SONDE_INT32, [](Row row) { return row.cg_steps; });
}

// Over the points that count, without their weights.
double RootMeanSquareError(const sonde::Fields& reached, const sonde_target& target,
                           int64_t count) {
  std::vector<double> squares(count);
  for (size_t axis = 0; axis < 3; ++axis) {
    const std::vector<double> m = sonde::ReadField(reached[axis], count);
    const std::vector<double> wanted = sonde::ReadField(target.magnetization[axis], count);
    for (int64_t i = 0; i < count; ++i)
      squares[i] += (m[i] - wanted[i]) * (m[i] - wanted[i]);
  }
  const std::vector<double> weights = sonde::ReadField(target.weight, count);
  double sum = 0.0, counted = 0.0;
  for (int64_t i = 0; i < count; ++i)
    if (weights[i] > 0.0 && std::isfinite(squares[i])) {
      sum += squares[i];
      ++counted;
    }
  return std::sqrt(sum / counted);
}

} // namespace

vtkSondePulseDesign::vtkSondePulseDesign() {
  this->Precision = DOUBLE;
  this->AddOutputPort(Gives::Table);
  this->AddOutputPort(Gives::Image);
  this->AddOutputPort(Gives::Table);
}

std::vector<sonde::Quantity> vtkSondePulseDesign::SelectQuantities(sonde::Job& job) {
  const sonde::Input& input = job.GetInput(0);
  return this->SelectWithSpins(
      job, {input.SelectRequired("Target", this->TargetArray, 3),
            input.Select("Weight", this->WeightArray, {this->Weight}).Hiding(0.0)});
}

sonde_design_params vtkSondePulseDesign::MakeParams(sonde::Job& job) const {
  const double use =
      this->Use != AUTO_USE
          ? this->Use
          : job.GetInput(0).GetFieldData().GetNumber("PulseUse").value_or(EXCITATION);
  if (use != EXCITATION && use != REFOCUSING && use != INVERSION)
    sonde::Fail("Use is ", use, ". Set it to Excitation, Refocusing or Inversion.");
  const sonde_bloch_params bloch = this->MakeBlochParams();
  sonde_design_params params = sonde_design_defaults();
  params.gamma = bloch.gamma;
  params.solver = bloch.solver;
  params.precision = bloch.precision;
  params.use = use == INVERSION ? SONDE_RF_UNKNOWN : static_cast<sonde_rf_use>(use);
  params.type = static_cast<sonde_rf_type>(this->RFType);
  params.duration = this->PulseDuration;
  params.raster_time = this->RasterTime;
  params.peak_b1 = this->PeakB1;
  params.alpha = this->Alpha;
  params.control_scale = this->ControlScale;
  params.off_resonance_range = this->OffResonanceRange;
  params.b1_range = this->B1Range;
  params.range_samples = this->RangeSamples;
  params.iterations = this->Iterations;
  params.tolerance = this->Tolerance;
  return params;
}

void vtkSondePulseDesign::Describe(sonde::Job& job) {
  job.Declare(1, sonde::Volume(job.GetInput(0), this->SelectQuantities(job)).GetGrid());
}

void vtkSondePulseDesign::Execute(sonde::Job& job) {
  const std::vector<sonde::Quantity> quantities = this->SelectQuantities(job);
  const sonde::Volume volume(job.GetInput(0), quantities);
  const sonde::Grid& grid = volume.GetGrid();
  const sonde::Image image = job.MakeImage(1, grid, sonde::Cut::OneRank);
  const sonde::Waveform waveform(job, job.GetTable(1));
  std::vector<sonde::Fields> values(quantities.size());
  for (size_t i = 0; i < quantities.size(); ++i)
    values[i] = volume.Fetch(quantities[i], image.GetBox());
  const sonde_design_params params = this->MakeParams(job);
  if (image.GetBox().Empty())
    return;

  sonde_spins spins = this->MakeSpins(values);
  sonde::PlaceLattice(spins, grid);
  sonde_target target = sonde_target_defaults();
  values[FirstOwnQuantity].CopyTo(target.magnetization);
  values[FirstOwnQuantity + 1].CopyTo(&target.weight);
  const sonde_waveform rows = waveform.Get();
  sonde_design_result result{};
  const std::unique_ptr<sonde_design_result, void (*)(sonde_design_result*)> owner(
      &result, sonde_design_release);
  sonde_context* context = job.GetContext();
  const sonde_status status = sonde_design_pulse(context, &params, &rows, &spins, &target, &result);
  if (status == SONDE_CANCELLED && result.iteration_count > 0) {
    this->AbortExecute = 0; // or the pipeline would throw the result away
    job.Warn(sonde::Text("The design was aborted after ", result.iteration_count - 1,
                         " iterations. This is the best pulse so far."));
  } else {
    job.Check(status);
  }
  job.Record().Set("SondeBackend", sonde_context_backend_name(context));
  sonde::WriteWaveform(result.waveform, job.GetOutputTable(0));
  WriteIterations(result, job.GetOutputTable(2));

  const sonde_bloch_params bloch = this->MakeBlochParams();
  sonde_bloch_result reached{};
  reached.transverse = image.Add({"Transverse", 1, bloch.precision})[0];
  const sonde::Fields magnetization = image.Add({"Magnetization", 3, bloch.precision});
  magnetization.CopyTo(reached.magnetization);
  reached.phase = image.Add({"Phase", 1, bloch.precision})[0];
  reached.valid = image.Add({"Valid", 1, SONDE_UINT8})[0];
  const sonde::Fields wanted = image.Add({"Target", 3, bloch.precision});
  for (size_t axis = 0; axis < 3; ++axis)
    sonde::CopyField(target.magnetization[axis], wanted[axis]);
  // This last step is brief, and a key that is still held must not cost the pulse.
  sonde_context_set_progress(context, nullptr, nullptr);
  if (const sonde_status played =
          sonde_bloch_simulate(context, &bloch, &result.waveform, &spins, &reached))
    job.Check(played);

  job.Record().Set("PulseEnergy", result.energy);
  job.Record().Set("PulsePeak", result.peak);
  job.Record().Set("RMSE", RootMeanSquareError(magnetization, target, grid.Whole().Count()));
}
