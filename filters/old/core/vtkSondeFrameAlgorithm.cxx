#include "vtkSondeFrameAlgorithm.h"

#include "sondeJob.h"

#include <vtkInformation.h>
#include <vtkStreamingDemandDrivenPipeline.h>

#include <cmath>
#include <deque>

namespace sonde {

struct FrameHistory {
  struct Frame {
    double Time;
    vtkSmartPointer<vtkDataObject> Data;
  };
  std::deque<Frame> Frames;
  Grid Lattice;
  int Steps = 0; // seen since the frames were last dropped
};

Quantity SelectFrameImage(const Input& input, const std::string& selected, int components) {
  const Quantity image = input.SelectRequired("Image", selected, components);
  const std::string rates = input.GetFieldData().GetText("ImageChannel").value_or("");
  const bool has_rates = selected == "Auto" && image.Array == "Image" && input.HasArray(rates);
  return has_rates ? input.SelectRequired("Image", rates, components) : image;
}

void RecordFrameImage(Job& job, const Quantity& image) {
  if (image.Array.rfind("AIA", 0) == 0)
    job.Record().Set("ImageChannel", image.Array);
}

} // namespace sonde

vtkSondeFrameAlgorithm::vtkSondeFrameAlgorithm() : History(new sonde::FrameHistory) {
  this->AddInputPort("Input", Takes::DataSet);
  this->AddInputPort("Next", Takes::DataSet);
}

vtkSondeFrameAlgorithm::~vtkSondeFrameAlgorithm() = default;

bool vtkSondeFrameAlgorithm::IsSeries(sonde::Job& job) {
  return !job.HasInput(1) && job.GetInputTimes(0).size() > 1 && !sonde::IsLive(this, 0);
}

size_t vtkSondeFrameAlgorithm::GetFramesNeeded() {
  return static_cast<size_t>(std::max(this->FrameGap, 1)) + std::max(this->GetWantedPairs(), 1);
}

// The oldest frame comes first: while an animation plays, the reader has it already.
void vtkSondeFrameAlgorithm::Request(sonde::Job& job) {
  if (!this->IsSeries(job) || this->GetBaseStep() >= 0)
    return;
  const std::vector<double> times = job.GetInputTimes(0);
  const size_t end = sonde::StepAt(times, job.GetTime()) + 1;
  this->GetInputInformation(0, 0)->Set(vtkStreamingDemandDrivenPipeline::UPDATE_TIME_STEP(),
                                       times[end - std::min(end, this->GetFramesNeeded())]);
}

int vtkSondeFrameAlgorithm::ForEachPair(sonde::Job& job, const PairVisitor& visit) {
  if (job.HasInput(1)) {
    const sonde::Input &earlier = job.GetInput(0), &later = job.GetInput(1);
    double interval = later.GetTime().value_or(NAN) - earlier.GetTime().value_or(NAN);
    // Two readers each count from the date of their own first file.
    const auto from = earlier.GetFieldData().GetNumber("TimeOrigin");
    if (const auto to = later.GetFieldData().GetNumber("TimeOrigin"); from && to)
      interval += *to - *from;
    visit(earlier, later, interval != 0.0 ? interval : NAN);
    return 1;
  }
  if (this->FrameGap < 1)
    sonde::Fail("FrameGap is ", this->FrameGap, ". Set it to 1 or more.");
  if (!this->IsSeries(job))
    return this->VisitLive(job, visit);
  return this->GetBaseStep() >= 0 ? this->VisitBase(job, visit) : this->VisitSeries(job, visit);
}

int vtkSondeFrameAlgorithm::VisitBase(sonde::Job& job, const PairVisitor& visit) {
  const std::vector<double> times = job.GetInputTimes(0);
  const auto base = static_cast<size_t>(this->GetBaseStep());
  if (base >= times.size())
    sonde::Fail("BaseFrame is ", base, ", but Input has only ", times.size(),
                " time steps. Count them from 0.");
  const double time = times[sonde::StepAt(times, job.GetTime())];
  const sonde::Input later = job.PullInput(0, time), earlier = job.PullInput(0, times[base]);
  job.PassOn(later.GetFieldData());
  visit(earlier, later, time - times[base]);
  job.SetOutputTime(time);
  return 1;
}

int vtkSondeFrameAlgorithm::VisitSeries(sonde::Job& job, const PairVisitor& visit) {
  const std::vector<double> times = job.GetInputTimes(0);
  const auto gap = static_cast<size_t>(this->FrameGap);
  if (gap >= times.size())
    sonde::Fail("FrameGap is ", gap, ", but Input has only ", times.size(),
                " time steps. Lower FrameGap.");
  const size_t end = sonde::StepAt(times, job.GetTime()) + 1;
  const size_t first = end - std::min(end, this->GetFramesNeeded());
  const size_t pairs = end - first > gap ? end - first - gap : 0;
  std::map<size_t, sonde::Input> waiting;
  for (size_t step = first; step < end; ++step) {
    const bool is_earlier = step + gap < end, is_later = step >= first + gap;
    if (!is_earlier && !is_later && step + 1 < end)
      continue;
    const sonde::Input frame = job.PullInput(0, times[step]);
    job.PassOn(frame.GetFieldData());
    if (is_later) {
      job.SetProgressPart(step - first - gap, pairs);
      visit(waiting.at(step - gap), frame, times[step] - times[step - gap]);
      waiting.erase(step - gap);
    }
    if (is_earlier)
      waiting.emplace(step, frame);
  }
  job.SetOutputTime(times[end - 1]);
  if (pairs == 0)
    job.Warn(sonde::Text("Time step ", end - 1, " has no earlier frame to be compared with, so ",
                         "nothing is valid. Go to time step ", gap, " or later."));
  return static_cast<int>(pairs);
}

int vtkSondeFrameAlgorithm::VisitLive(sonde::Job& job, const PairVisitor& visit) {
  const sonde::Input& input = job.GetInput(0);
  const bool live = sonde::IsLive(this, 0);
  const std::optional<double> time = input.GetTime() ? input.GetTime() : job.GetTime();
  auto& frames = this->History->Frames;
  if (!time || (!live && !input.GetTime()))
    sonde::Fail("Input is a single frame. Give it a time series, or connect a second image as "
                "Next.");

  const sonde::Grid grid = sonde::FindLayout(input, sonde::Association::Points).Grid;
  int& steps = this->History->Steps;
  if (!frames.empty() && (*time < frames.back().Time || !grid.Matches(this->History->Lattice))) {
    frames.clear();
    steps = 0;
  }
  if (!frames.empty() && *time == frames.back().Time)
    frames.pop_back();
  else
    ++steps;
  this->History->Lattice = grid;
  frames.push_back({*time, vtk::TakeSmartPointer(input.GetData()->NewInstance())});
  frames.back().Data->DeepCopy(input.GetData());
  // Once the base has come it stays in front, followed by the present frame.
  const int base = this->GetBaseStep();
  const bool has_base = base >= 0 && steps > base;
  const size_t kept = base < 0 ? this->GetFramesNeeded() : steps > base + 1 ? 2 : 1;
  while (frames.size() > kept)
    frames.erase(frames.begin() + (base >= 0 && kept == 2 ? 1 : 0));

  const size_t gap = has_base ? frames.size() - 1 : static_cast<size_t>(this->FrameGap);
  const size_t pairs = frames.size() > gap ? frames.size() - gap : 0;
  for (size_t pair = 0; pair < pairs; ++pair) {
    const auto &earlier = frames[pair], &later = frames[pair + gap];
    const sonde::Input earlier_input(job.GetTeam(), earlier.Data, input.GetName());
    const sonde::Input later_input(job.GetTeam(), later.Data, input.GetName());
    job.SetProgressPart(pair, pairs);
    visit(earlier_input, later_input, later.Time - earlier.Time);
  }
  job.SetOutputTime(*time);
  if (pairs == 0 && !live)
    job.Warn("Input has one time step, so nothing is valid. Give it a time series, or connect a "
             "second image as Next.");
  return static_cast<int>(pairs);
}
