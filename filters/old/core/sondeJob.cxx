#include "sondeJob.h"

#include <vtkAlgorithm.h>
#include <vtkCompositeDataIterator.h>
#include <vtkCompositeDataSet.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkInformationIterator.h>
#include <vtkInformationKey.h>
#include <vtkInformationStringKey.h>
#include <vtkInformationVector.h>
#include <vtkNew.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkTable.h>

#include <cmath>
#include <string_view>

namespace sonde {
namespace {

using Pipeline = vtkStreamingDemandDrivenPipeline;

constexpr const char* AbortMessage = "The filter was aborted. Change a property to run it again.";

std::optional<double> Number(vtkInformation* information, vtkInformationDoubleKey* key) {
  return information && information->Has(key) ? std::optional(information->Get(key)) : std::nullopt;
}

} // namespace

void ShareArrays(vtkDataObject* from, vtkDataObject* to) {
  to->ShallowCopy(from);
  auto* tree = vtkCompositeDataSet::SafeDownCast(to);
  if (!tree)
    return;
  const auto leaf = vtk::TakeSmartPointer(tree->NewIterator());
  for (leaf->InitTraversal(); !leaf->IsDoneWithTraversal(); leaf->GoToNextItem()) {
    const auto copy = vtk::TakeSmartPointer(leaf->GetCurrentDataObject()->NewInstance());
    copy->ShallowCopy(leaf->GetCurrentDataObject());
    tree->SetDataSet(leaf, copy);
  }
}

void RequestShare(vtkInformation* port, const Team& team) {
  port->Set(Pipeline::UPDATE_PIECE_NUMBER(), team.GetRank());
  port->Set(Pipeline::UPDATE_NUMBER_OF_PIECES(), team.GetSize());
  port->Set(Pipeline::UPDATE_NUMBER_OF_GHOST_LEVELS(), 0);
  port->Set(Pipeline::EXACT_EXTENT(), 0);
  if (port->Has(Pipeline::WHOLE_EXTENT()))
    port->Set(Pipeline::UPDATE_EXTENT(), port->Get(Pipeline::WHOLE_EXTENT()), 6);
}

size_t StepAt(const std::vector<double>& times, std::optional<double> time) {
  size_t step = 0;
  // A time that has been through text may fall just short of its step.
  while (time && step + 1 < times.size() &&
         *time >= times[step + 1] - 1e-6 * (times[step + 1] - times[step]))
    ++step;
  return step;
}

bool IsLive(vtkAlgorithm* filter, int port) {
  // Only ParaView 5.12 and later have this key, so it is looked up by name.
  vtkNew<vtkInformationIterator> key;
  key->SetInformationWeak(filter->GetInputInformation(port, 0));
  for (key->InitTraversal(); !key->IsDoneWithTraversal(); key->GoToNextItem())
    if (key->GetCurrentKey()->GetName() == std::string_view("NO_PRIOR_TEMPORAL_ACCESS"))
      return true;
  vtkAlgorithm* source = filter->GetInputAlgorithm(port, 0);
  while (source->GetNumberOfInputPorts() > 0 && source->GetNumberOfInputConnections(0) > 0)
    source = source->GetInputAlgorithm(0, 0);
  return source->IsA("vtkTrivialProducer") || source->IsA("vtkConduitSource");
}

Job::Job(Phase phase, vtkAlgorithm* filter, vtkInformation* request, vtkInformationVector** inputs,
         vtkInformationVector* outputs, Team& team, sonde_context* context)
    : Stage(phase), Filter(filter), InputPorts(inputs), OutputPorts(outputs), Ranks(team),
      Context(context), Wanted{team.GetRank(), team.GetSize(), 0} {
  Asker = outputs->GetInformationObject(std::max(request->Get(Pipeline::FROM_OUTPUT_PORT()), 0));
  if (!Asker)
    return;
  const int piece = Asker->Get(Pipeline::UPDATE_PIECE_NUMBER());
  if (Asker->Get(Pipeline::UPDATE_NUMBER_OF_PIECES()) == team.GetSize() && piece == team.GetRank())
    Wanted.GhostLevels = Asker->Get(Pipeline::UPDATE_NUMBER_OF_GHOST_LEVELS());
  else if (team.GetSize() == 1)
    Wanted.Piece = piece; // a streaming consumer gets everything as its first piece
}

bool Job::HasInput(int port) const { return InputPorts[port]->GetNumberOfInformationObjects() > 0; }

std::string Job::InputName(int port) const {
  const char* name = Filter->GetInputPortInformation(port)->Get(vtkDataObject::FIELD_NAME());
  return name ? name : "Input";
}

std::vector<double> Job::GetInputTimes(int port) const {
  vtkInformation* input = InputPorts[port]->GetInformationObject(0);
  const double* times = input ? input->Get(Pipeline::TIME_STEPS()) : nullptr;
  return times ? std::vector<double>(times, times + input->Length(Pipeline::TIME_STEPS()))
               : std::vector<double>();
}

std::optional<double> Job::GetTime() const { return Number(Asker, Pipeline::UPDATE_TIME_STEP()); }

vtkDataObject* Job::Update(int port, std::optional<double> time) {
  Ranks.Agree(); // the stages upstream may communicate
  vtkInformation* input = InputPorts[port]->GetInformationObject(0);
  RequestShare(input, Ranks);
  if (time)
    input->Set(Pipeline::UPDATE_TIME_STEP(), *time);
  int output = 0;
  vtkAlgorithm* source = Filter->GetInputAlgorithm(port, 0, output);
  if (auto* executive = Pipeline::SafeDownCast(source->GetExecutive());
      !executive || !executive->PropagateUpdateExtent(output) || !executive->UpdateData(output))
    Fail(InputName(port), " could not be updated. Check the stage or the file that it comes from.");
  return vtkDataObject::GetData(input);
}

vtkDataObject* Job::InputData(int port) {
  if (!HasInput(port))
    return nullptr;
  if (Stage == Phase::Execute)
    return vtkDataObject::GetData(InputPorts[port], 0);
  // The step that was asked for last is the one most likely to be there already.
  const std::vector<double> times = GetInputTimes(port);
  if (times.empty())
    return Update(port, std::nullopt);
  const auto last = Number(InputPorts[port]->GetInformationObject(0), Pipeline::UPDATE_TIME_STEP());
  return Update(port, IsLive(Filter, port) ? times.back() : last.value_or(times.front()));
}

const Input& Job::GetInput(int port) {
  if (!Inputs.count(port))
    Inputs.emplace(port, Input(Ranks, InputData(port), InputName(port)));
  return Inputs.at(port);
}

const Table& Job::GetTable(int port) {
  if (!Tables.count(port))
    Tables.emplace(port, Table(Ranks, vtkTable::SafeDownCast(InputData(port)), InputName(port)));
  return Tables.at(port);
}

Input Job::PullInput(int port, std::optional<double> time) {
  vtkDataObject* data = Update(port, time);
  const auto copy = vtk::TakeSmartPointer(data->NewInstance());
  ShareArrays(data, copy);
  Input input(Ranks, copy, InputName(port));
  Inputs.emplace(port, input);
  return input;
}

void Job::Declare(int port, const Grid& grid) {
  DeclareGrid(OutputPorts->GetInformationObject(port), grid);
}

void Job::DeclareTimes(const std::vector<double>& times) {
  for (int port = 0; port < OutputPorts->GetNumberOfInformationObjects(); ++port) {
    vtkInformation* output = OutputPorts->GetInformationObject(port);
    output->Remove(Pipeline::TIME_STEPS());
    output->Remove(Pipeline::TIME_RANGE());
    if (times.empty())
      continue;
    const std::array range{times.front(), times.back()};
    output->Set(Pipeline::TIME_STEPS(), times.data(), static_cast<int>(times.size()));
    output->Set(Pipeline::TIME_RANGE(), range.data(), 2);
  }
}

vtkDataObject* Job::GetOutput(int port) const { return vtkDataObject::GetData(OutputPorts, port); }

vtkTable* Job::GetOutputTable(int port) const {
  return Wanted.Piece == 0 ? vtkTable::SafeDownCast(GetOutput(port)) : nullptr;
}

Image Job::MakeImage(int port, const Grid& grid, Cut cut) {
  return {vtkImageData::SafeDownCast(GetOutput(port)), grid, cut, Wanted};
}

void Job::InParallel(int64_t count, const std::function<void(int64_t)>& work) const {
#pragma omp parallel for num_threads(sonde_context_threads(Context)) schedule(static)
  for (int64_t i = 0; i < count; ++i)
    work(i);
}

template <class T>
T Job::Largest(const T* values, int64_t count) const {
  T largest = 0;
#pragma omp parallel for simd num_threads(sonde_context_threads(Context)) reduction(max : largest)
  for (int64_t i = 0; i < count; ++i)
    largest = std::abs(values[i]) > largest ? std::abs(values[i]) : largest;
  return largest;
}
template float Job::Largest(const float*, int64_t) const;
template double Job::Largest(const double*, int64_t) const;

void Job::Check(sonde_status status) {
  if (status == SONDE_CANCELLED)
    Fail(AbortMessage);
  if (status != SONDE_OK)
    Fail(sonde_context_error(Context));
  Warn(sonde_context_warning(Context));
  if (const std::string name = sonde_context_backend_name(Context); !name.empty())
    Backend = name;
}

void Job::SetProgressSpan(double from, double to) {
  SpanFrom = from;
  SpanTo = to;
}

void Job::SetProgressPart(size_t part, size_t parts) {
  SetProgressSpan(static_cast<double>(part) / static_cast<double>(parts),
                  static_cast<double>(part + 1) / static_cast<double>(parts));
}

bool Job::ReportProgress(double fraction) {
  if (Stage == Phase::Describe)
    return true;
  Filter->UpdateProgress(SpanFrom + fraction * (SpanTo - SpanFrom));
  return !Filter->GetAbortExecute();
}

void Job::Progress(double fraction) {
  if (!ReportProgress(fraction))
    Fail(AbortMessage);
}

void Job::Warn(const std::string& message) {
  if (!message.empty() && !std::count(Warnings.begin(), Warnings.end(), message))
    Warnings.push_back(message);
}

std::vector<std::string> Job::Finish() {
  Message own;
  own.Put(Backend);
  own.Put(Ranks.GetBytesSent());
  own.Put(Warnings);
  Backend.clear();
  Warnings.clear();
  int64_t bytes = 0;
  for (Message& message : Ranks.Share(std::move(own))) {
    const auto backend = message.Take<std::string>();
    Backend = Backend.empty() ? backend : Backend;
    bytes += message.Take<int64_t>();
    // Each rank words the same warning with its own counts.
    const auto warnings = message.Take<std::vector<std::string>>();
    Warnings = Warnings.empty() ? warnings : Warnings;
  }
  if (!Backend.empty())
    Recorded.Set("SondeBackend", Backend);
  if (Ranks.GetSize() > 1)
    Recorded.Set("SondeBytesExchanged", static_cast<double>(bytes));

  FieldData passed;
  passed.AddMissing(Passed            ? Passed->Get()
                    : Inputs.count(0) ? Inputs.at(0).GetFieldData().Get()
                    : Tables.count(0) ? Tables.at(0).GetFieldData().Get()
                                      : nullptr);
  for (const std::string& name : Dropped)
    passed.Remove(name);
  for (int port = 0; port < OutputPorts->GetNumberOfInformationObjects(); ++port) {
    FieldData output(GetOutput(port)->GetFieldData());
    for (int i = 0; i < Recorded.Get()->GetNumberOfArrays(); ++i)
      output.Get()->AddArray(Recorded.Get()->GetAbstractArray(i));
    output.AddMissing(passed.Get());
    if (OutputTime)
      GetOutput(port)->GetInformation()->Set(vtkDataObject::DATA_TIME_STEP(), *OutputTime);
  }
  return Warnings;
}

void Job::ClearOutputs() {
  for (int port = 0; port < OutputPorts->GetNumberOfInformationObjects(); ++port) {
    vtkDataObject* output = GetOutput(port);
    output->Initialize();
    if (auto* image = vtkImageData::SafeDownCast(output))
      image->SetExtent(0, -1, 0, -1, 0, -1);
  }
}

} // namespace sonde
