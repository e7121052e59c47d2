#include "vtkSondeLagrangianStrain.h"

#include "sondeMotion.h"
#include "sondeSeeds.h"

#include <vtkCellArray.h>
#include <vtkIdTypeArray.h>
#include <vtkInformation.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkTable.h>

#include <cmath>
#include <numeric>

vtkStandardNewMacro(vtkSondeLagrangianStrain);

namespace sonde {

// The points after some moves. Only the first rank has any.
struct Tissue {
  size_t Moves = 0;
  std::vector<double> Positions, Gradients;
  std::vector<std::vector<double>> Values; // for each of Journey::Arrays, interleaved

  int64_t Count() const { return static_cast<int64_t>(Positions.size() / 3); }
};

// What is kept between time steps: the present points, and one row of means for each move.
struct Journey {
  vtkMTimeType Stamp = 0;        // of what it was computed from
  std::vector<ArraySpec> Arrays; // the strains, then Displacement
  std::vector<double> Seeds;
  Tissue First, Now;
  size_t Gap = 0;                          // 0 before the first run
  std::vector<std::vector<double>> Curves; // Time, then the components of Arrays

  // A running simulation may show its present step twice.
  Tissue Before;
  int LiveSteps = 0;
  double LiveTime = 0.0;
};

} // namespace sonde

namespace {

using namespace sonde;

Fields ListIn(const std::vector<double>& values, int components) {
  const auto count = static_cast<int64_t>(values.size()) / components;
  Fields list;
  for (int k = 0; k < components; ++k)
    list.Components.push_back(
        sonde_field_component(values.data(), SONDE_FLOAT64, count, 1, 1, components, k));
  return list;
}

std::vector<double> MeansOf(const Tissue& tissue, const std::vector<ArraySpec>& arrays,
                            double time) {
  std::vector<double> row{time};
  for (size_t a = 0; a < arrays.size(); ++a)
    for (int k = 0; k < arrays[a].Components; ++k) {
      double sum = 0.0, count = 0.0;
      for (size_t i = k; i < tissue.Values[a].size(); i += arrays[a].Components)
        if (!std::isnan(tissue.Values[a][i])) {
          sum += tissue.Values[a][i];
          count += 1.0;
        }
      row.push_back(count > 0.0 ? sum / count : NAN);
    }
  return row;
}

class Follower {
public:
  Follower(vtkSondeLagrangianStrain& filter, Job& job, Journey& journey)
      : Owner(filter), Run(job), Trip(journey) {}

  void Seed(const Input& input, double time) {
    const Motion motion(Owner, input);
    Trip.Arrays = motion.Arrays();
    Trip.Arrays.push_back({"Displacement", 3});
    Trip.Curves.clear();
    if (Run.HasInput(1)) {
      const Input region = Run.GetInputTimes(1).empty() ? Run.GetInput(1) : Run.PullInput(1, time);
      Trip.Seeds = Owner.GetSeeding() == vtkSondeLagrangianStrain::INSIDE
                       ? SeedInside(region, motion.GetGrid())
                       : SeedAtPoints(region);
    } else {
      Trip.Seeds = SeedEverywhere(Run.GetTeam(), motion.GetGrid());
    }
    Trip.First = {0, Trip.Seeds, std::vector<double>(3 * Trip.Seeds.size()), {}};
    for (const ArraySpec& spec : Trip.Arrays)
      Trip.First.Values.emplace_back(spec.Components * Trip.First.Count());
    Apply(motion, {}, time, Trip.First);
    Trip.Now = Trip.First;
  }

  void Move(const Input& input, double time, Tissue& tissue) {
    const Motion motion(Owner, input);
    const Box read = Run.GetTeam().GetRank() == 0 ? motion.GetGrid().Whole() : Box{};
    ++tissue.Moves;
    Apply(motion, motion.Samples.Fetch(motion.Vectors, read), time, tissue);
  }

  // The first run goes on to the end, for the curves. Later ones go on from the kept points, or
  // start again: each step's result is computed in the same way, whatever came before.
  void FollowSeries(bool fresh, size_t gap) {
    const std::vector<double> times = Run.GetInputTimes(0);
    const auto start = static_cast<size_t>(Owner.GetStartFrame());
    if (start >= times.size())
      Fail("StartFrame is ", start, ", but Input has only ", times.size(),
           " time steps. Count them from 0.");
    const size_t present = StepAt(times, Run.GetTime());
    const size_t wanted = (std::max(present, start) - start) / gap;
    const size_t last = fresh ? (times.size() - 1 - start) / gap : wanted;
    if (fresh) // the first displacement lies on the start's frame
      Seed(Run.PullInput(0, times[std::min(start + gap, times.size() - 1)]), times[start]);
    if (Trip.Now.Moves > wanted)
      Trip.Now = Trip.First;
    const size_t first = Trip.Now.Moves;
    const auto walk = [&](Tissue& tissue, size_t until) {
      while (tissue.Moves < until) {
        const double time = times[start + (tissue.Moves + 1) * gap];
        Run.SetProgressPart(tissue.Moves - first, last - first);
        Move(Run.PullInput(0, time), time, tissue);
      }
    };
    walk(Trip.Now, wanted);
    if (last > wanted) {
      Tissue ahead = Trip.Now;
      walk(ahead, last);
    }
    Run.SetOutputTime(times[present]);
  }

  void FollowLive(bool fresh, size_t gap, double time) {
    if (fresh || time < Trip.LiveTime)
      Trip.LiveSteps = 0;
    const bool again = Trip.LiveSteps > 0 && time == Trip.LiveTime;
    Trip.LiveSteps += again ? 0 : 1;
    Trip.LiveTime = time;
    const int since = Trip.LiveSteps - 1 - Owner.GetStartFrame();
    if (since <= 0) {
      Seed(Run.GetInput(), time);

    } else if (since % gap == 0) {
      (again ? Trip.Now : Trip.Before) = again ? Trip.Before : Trip.Now;
      Move(Run.GetInput(), time, Trip.Now);
    }
    Run.SetOutputTime(time);
  }

  void FollowOnce() {
    Seed(Run.GetInput(), 0.0);
    Move(Run.GetInput(), 1.0, Trip.Now);
  }

private:
  void Apply(const Motion& motion, const Fields& vectors, double time, Tissue& tissue) {
    if (motion.Arrays().size() + 1 != Trip.Arrays.size())
      Fail("The time steps of Input differ in their axes. Give them all one plane and AxialAxis.");
    if (tissue.Count() == 0)
      return;
    std::vector<Fields> lists;
    for (size_t a = 0; a + 1 < Trip.Arrays.size(); ++a)
      lists.push_back(ListIn(tissue.Values[a], Trip.Arrays[a].Components));
    sonde_tissue_points points{tissue.Count(), {}, {}};
    ListIn(tissue.Positions, 3).CopyTo(points.position);
    ListIn(tissue.Gradients, 9).CopyTo(points.gradient);
    const sonde_displacement displacement = motion.Over(motion.GetGrid().Whole(), vectors);
    const sonde_strain_result result = motion.ResultIn(lists);
    Run.Check(
        sonde_follow_tissue(Run.GetContext(), &motion.Parameters, &displacement, &points, &result));
    for (size_t i = 0; i < Trip.Seeds.size(); ++i)
      tissue.Values.back()[i] =
          std::isnan(tissue.Gradients[3 * i]) ? NAN : tissue.Positions[i] - Trip.Seeds[i];
    Trip.Curves.resize(std::max(Trip.Curves.size(), tissue.Moves + 1));
    Trip.Curves[tissue.Moves] = MeansOf(tissue, Trip.Arrays, time);
  }

  vtkSondeLagrangianStrain& Owner;
  Job& Run;
  Journey& Trip;
};

void CopyList(const std::vector<double>& values, const Fields& to) {
  const Fields from = ListIn(values, static_cast<int>(to.Components.size()));
  for (size_t k = 0; k < to.Components.size(); ++k)
    CopyField(from[k], to[k]);
}

void WritePoints(const Journey& journey, vtkPolyData* output) {
  const Index size{journey.Now.Count(), 1, 1};
  const Fields positions = AllocateFields(size, 3, SONDE_FLOAT64);
  CopyList(journey.Now.Positions, positions);
  vtkNew<vtkPoints> points;
  points->SetData(positions.Storage);
  output->SetPoints(points);
  vtkNew<vtkIdTypeArray> ids;
  ids->SetNumberOfValues(size[0]);
  std::iota(ids->GetPointer(0), ids->GetPointer(0) + size[0], 0);
  vtkNew<vtkCellArray> vertices;
  vertices->SetData(1, ids);
  output->SetVerts(vertices);
  vtkPointData* arrays = output->GetPointData();
  for (size_t a = 0; a < journey.Arrays.size(); ++a)
    CopyList(journey.Now.Values[a], AddArray(arrays, journey.Arrays[a], size));
  arrays->SetActiveTensors("Strain");
  if (arrays->HasArray("AxialStrain"))
    arrays->SetActiveScalars("AxialStrain");
}

void WriteCurves(Job& job, const Journey& journey, vtkTable* table) {
  const auto rows = static_cast<int64_t>(journey.Curves.size());
  std::vector<ArraySpec> columns{{"Time"}};
  columns.insert(columns.end(), journey.Arrays.begin(), journey.Arrays.end());
  size_t place = 0;
  for (ArraySpec spec : columns) {
    spec.Type = SONDE_FLOAT64;
    if (spec.Name == "Valid") {
      spec.Name = "ValidFraction";
      if (journey.Curves.front()[place] == 0.0)
        job.Warn("No point of Region lies on Input. Move it there.");
      else if (journey.Curves.back()[place] == 0.0)
        job.Warn("All points are lost on the way, as the displacement is not valid where they go. "
                 "ValidFraction shows when; check FrameGap and StartFrame.");
    }
    for (const sonde_field& column : AddColumn(table, spec, rows).Components) {
      for (int64_t row = 0; row < rows; ++row)
        sonde_field_write(&column, row, 1, SONDE_FLOAT64, &journey.Curves[row][place]);
      ++place;
    }
  }
}

} // namespace

vtkSondeLagrangianStrain::vtkSondeLagrangianStrain() : Kept(new Journey) {
  this->Measure = GREEN_LAGRANGE;
  this->AddInputPort("Region", Takes::DataSet);
  this->AddOutputPort(Gives::PolyData);
  this->AddOutputPort(Gives::Table);
}

vtkSondeLagrangianStrain::~vtkSondeLagrangianStrain() = default;

// Only steps that are used, and never the first ones, of which a tracking filter would warn.
void vtkSondeLagrangianStrain::Request(Job& job) {
  const std::vector<double> times = job.GetInputTimes(0);
  if (times.size() < 2 || IsLive(this, 0))
    return;
  const size_t gap = this->Kept->Gap, start = std::max(this->StartFrame, 0);
  const size_t present = std::max(StepAt(times, job.GetTime()), start + gap);
  const size_t step = gap > 0 ? present - (present - start) % gap : times.size();
  this->GetInputInformation(0, 0)->Set(vtkStreamingDemandDrivenPipeline::UPDATE_TIME_STEP(),
                                       times[std::min(step, times.size() - 1)]);
}

void vtkSondeLagrangianStrain::Execute(Job& job) {
  if (this->Seeding != POINTS && this->Seeding != INSIDE)
    Fail("Seeding is ", this->Seeding, ". Choose Points or Inside.");
  if (this->StartFrame < 0)
    Fail("StartFrame is ", this->StartFrame, ". Count the time steps from 0.");
  const FieldData recorded = job.GetInput().GetFieldData();
  const double gap =
      this->FrameGap != 0 ? this->FrameGap : recorded.GetNumber("FrameGap").value_or(1);
  if (!(gap >= 1.0 && gap <= VTK_INT_MAX))
    Fail("FrameGap is ", gap, ". Set it to the steps that one displacement spans.");

  const std::vector<double> times = job.GetInputTimes(0);
  const bool live = !times.empty() && IsLive(this, 0);
  const vtkMTimeType stamp =
      live ? this->GetMTime()
           : vtkDemandDrivenPipeline::SafeDownCast(this->GetExecutive())->GetPipelineMTime();
  const bool fresh = job.GetTeam().Sum(stamp != this->Kept->Stamp ? 1.0 : 0.0) > 0.0;
  this->Kept->Gap = static_cast<size_t>(gap);
  this->Kept->Stamp = 0; // until this run has succeeded
  Follower follower(*this, job, *this->Kept);
  if (live)
    follower.FollowLive(fresh, static_cast<size_t>(gap),
                        job.GetInput().GetTime().value_or(times.back()));
  else if (times.size() > 1)
    follower.FollowSeries(fresh, static_cast<size_t>(gap));
  else
    follower.FollowOnce();
  job.Check(SONDE_OK); // names the back end, also for points that were kept
  this->Kept->Stamp = stamp;

  if (vtkTable* table = job.GetOutputTable(1)) {
    WritePoints(*this->Kept, vtkPolyData::SafeDownCast(job.GetOutput(0)));
    WriteCurves(job, *this->Kept, table);
  }
}
