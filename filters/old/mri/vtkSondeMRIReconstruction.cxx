#include "vtkSondeMRIReconstruction.h"

#include "sondeScan.h"

#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkSondeMRIReconstruction);

namespace {

using namespace sonde;

// The second input.
class Coils {
public:
  Coils(Job& job, const std::string& selected, bool k_is_per_metre)
      : Array(Select(job.GetInput(1), selected)), Maps(job.GetInput(1), {Array}),
        HasPlace(k_is_per_metre &&
                 job.GetInput(1).GetFieldData().GetText("CoordinateUnit") != "voxel") {
    Maps.GetGrid().RequireUniform("Sensitivities");
  }

  // Maps that have no place in the scanner lie on the image's own points.
  void Impose(ScanSettings& settings) const {
    const Index size = Maps.GetGrid().Whole().Size;
    for (size_t axis = 0; axis < 3 && !HasPlace; ++axis) {
      if (settings.Dimensions[axis] != 0 && settings.Dimensions[axis] != size[axis])
        Fail("Sensitivities has ", size[0], " x ", size[1], " x ", size[2],
             " points, which is not Dimensions. Set Dimensions to 0, or resample the maps.");
      settings.Dimensions[axis] = size[axis];
    }
  }

  // Collective.
  Fields Fetch(int coils, bool solves) const {
    if (Array.Components != 2 * coils)
      Fail("The array '", Array.Array, "' of Sensitivities has ", Array.Components,
           " component(s), but the ", coils, " coil(s) of Signal need ", 2 * coils,
           ". Choose another SensitivitiesArray.");
    return Maps.Fetch(Array, solves ? Maps.GetGrid().Whole() : Box{});
  }

  Fields ForSlice(const Fields& all, const Scan& scan, size_t slice, sonde_mri_grid& grid) const {
    if (HasPlace)
      grid = ToMRIGrid(Maps.GetGrid(), Maps.GetGrid().Whole(), scan.GetLengthUnit());
    else if (!(Maps.GetGrid().Whole() == scan.GetGrid().Whole()))
      Fail("Sensitivities does not have one layer for each of the ", scan.GetSliceCount(),
           " slices. Give it those, or set Slice to the one that it belongs to.");
    return HasPlace ? all : all.Window(scan.GetBox(slice));
  }

private:
  static Quantity Select(const Input& input, const std::string& selected) {
    const char* usual = input.HasArray("Sensitivities") ? "Sensitivities"
                        : input.HasArray("Image")       ? "Image"
                                                        : "Auto";
    return input.SelectRequired("Sensitivities", selected == "Auto" ? usual : selected,
                                Input::AnyComponents);
  }

  Quantity Array;
  Volume Maps;
  bool HasPlace;
};

std::optional<Coils> FindCoils(Job& job, const std::string& selected, ScanSettings& settings) {
  if (!job.HasInput(1))
    return std::nullopt;
  const Coils coils(job, selected, settings.PerMetre);
  coils.Impose(settings);
  return coils;
}

} // namespace

vtkSondeMRIReconstruction::vtkSondeMRIReconstruction() : Plan(sonde_mri_plan_create()) {
  this->AddInputPort("Input", Takes::Table);
  this->AddInputPort("Sensitivities", Takes::DataSet);
  this->AddOutputPort(Gives::Image);
}

vtkSondeMRIReconstruction::~vtkSondeMRIReconstruction() { sonde_mri_plan_destroy(this->Plan); }

ScanSettings vtkSondeMRIReconstruction::GetSettings(Job& job) {
  if (this->TrajectoryUnit < RECORDED_TRAJECTORY_UNIT || this->TrajectoryUnit > PER_METRE)
    Fail("TrajectoryUnit is ", this->TrajectoryUnit,
         ". Use Auto, CyclesPerFieldOfView or PerMetre.");
  if (this->LengthUnit < MILLIMETRE || this->LengthUnit > RECORDED_LENGTH_UNIT)
    Fail("LengthUnit is ", this->LengthUnit, ". Set it to mm, cm, m or Auto.");
  ScanSettings settings;
  settings.PerMetre = this->TrajectoryUnit == RECORDED_TRAJECTORY_UNIT
                          ? IsPerMetre(job.GetTable(0))
                          : this->TrajectoryUnit == PER_METRE;
  settings.LengthUnit = std::array{1e-3, 1e-2, 1.0, 0.0}[this->LengthUnit];
  std::copy_n(this->Dimensions, 3, settings.Dimensions.begin());
  std::copy_n(this->FieldOfView, 3, settings.FieldOfView.begin());
  std::copy_n(this->Center, 3, settings.Center.begin());
  settings.Slice = this->Slice;
  settings.Repetition = this->Repetition;
  return settings;
}

void vtkSondeMRIReconstruction::Describe(Job& job) {
  ScanSettings settings = this->GetSettings(job);
  FindCoils(job, this->SensitivitiesArray, settings);
  job.Declare(0, Scan(job, job.GetTable(0), settings).GetGrid());
}

void vtkSondeMRIReconstruction::Execute(Job& job) {
  ScanSettings settings = this->GetSettings(job);
  const std::optional<Coils> coils = FindCoils(job, this->SensitivitiesArray, settings);
  const Scan scan(job, job.GetTable(0), settings);
  const Image image = job.MakeImage(0, scan.GetGrid(), Cut::OneRank);
  const bool solves = !image.GetBox().Empty();
  const Fields maps = coils ? coils->Fetch(scan.GetSamples(0).GetCoils(), solves) : Fields();
  const Fields values = image.Add({"Image", 2, SONDE_FLOAT32, ComplexNames(1)});
  const Fields magnitude = image.Add({"Magnitude"}), phase = image.Add({"Phase"});

  sonde_mri_params params = sonde_mri_defaults();
  params.method = static_cast<sonde_mri_method>(this->Method);
  params.lambda = this->Lambda;
  params.iterations = this->Iterations;
  params.tolerance = this->Tolerance;
  std::vector<double> iterations, residuals, reused;
  for (size_t slice = 0; solves && slice < scan.GetSliceCount(); ++slice) {
    job.SetProgressPart(slice, scan.GetSliceCount());
    sonde_mri_problem problem{};
    problem.kspace = scan.GetSamples(slice).Get();
    problem.grid = scan.GetModel(slice);
    const Fields own_maps =
        coils ? coils->ForSlice(maps, scan, slice, problem.sensitivity_grid) : Fields();
    problem.sensitivities = coils ? own_maps.Components.data() : nullptr;
    params.scale = scan.GetScale(slice);
    sonde_mri_result result{};
    values.Window(scan.GetBox(slice)).CopyTo(result.image);
    result.magnitude = magnitude.Window(scan.GetBox(slice))[0];
    result.phase = phase.Window(scan.GetBox(slice))[0];
    job.Check(sonde_mri_reconstruct(job.GetContext(), this->Plan, &params, &problem, &result));
    iterations.push_back(result.iterations);
    residuals.push_back(result.residual);
    reused.push_back(result.reused);
  }
  job.Record().Set("IterationsUsed", iterations);
  job.Record().Set("Residual", residuals);
  job.Record().Set("PlanReused", reused);
}
