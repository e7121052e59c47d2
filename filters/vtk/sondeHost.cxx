#include "sondeHost.h"

#include "sondeConversion.h"
#include "sondeInterrupt.h"
#include "vtkSondeStage.h"

#include <vtkAlgorithm.h>
#include <vtkDataObject.h>
#include <vtkDelimitedTextReader.h>
#include <vtkInformation.h>
#include <vtkInformationIterator.h>
#include <vtkInformationKey.h>
#include <vtkMetaReader.h>
#include <vtkMultiProcessController.h>
#include <vtkStreamingDemandDrivenPipeline.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <string_view>

namespace sonde {
namespace {

using Pipeline = vtkStreamingDemandDrivenPipeline;

Host& HostOf(void* user) { return *static_cast<Host*>(user); }
vtkDataSet* MeshOf(void* mesh) { return static_cast<vtkDataSet*>(mesh); }

// No exception may pass through the stage's C.
template <class Work>
bool Succeeds(const Work& work) try {
  work();
  return true;
} catch (const std::exception&) {
  return false;
}

// The CSV reader that feeds a port directly, if it reads a whole file.
vtkDelimitedTextReader* TextReaderOf(vtkAlgorithm* filter, int port) {
  vtkAlgorithm* source = filter->GetInputAlgorithm(port, 0);
  if (source->IsA("vtkPVPostFilter"))
    source = source->GetInputAlgorithm(0, 0);
  if (auto* series = vtkMetaReader::SafeDownCast(source))
    source = series->GetReader();
  auto* reader = vtkDelimitedTextReader::SafeDownCast(source);
  return reader && reader->GetFileName() && !reader->GetReadFromInputString() &&
                 reader->GetMaxRecords() == 0
             ? reader
             : nullptr;
}

// Empty at the reader's default, which says nothing about the file.
std::string ChosenSeparators(vtkDelimitedTextReader* reader) {
  const char* chosen = reader->GetFieldDelimiterCharacters();
  if (!chosen || chosen == std::string_view(","))
    return "";
  std::string separators = chosen + std::string(reader->GetAddTabFieldDelimiter() ? "\t" : "");
  const bool merges_tabs =
      reader->GetMergeConsecutiveDelimiters() && separators.find('\t') != std::string::npos;
  return merges_tabs ? separators + " " : separators;
}

} // namespace

Host::Host(sonde_stage* stage, vtkAlgorithm* filter, vtkMultiProcessController* controller,
           bool executes)
    : Stage(stage), Filter(filter), Controller(controller), Executes(executes) {
  Callbacks.bytes = sizeof Callbacks;
  Callbacks.user = this;
  Callbacks.allocate = AllocateResult;
  Callbacks.release = ReleaseObject;
  Callbacks.progress = [](void* user, double fraction) {
    if (Interrupt::IsPending())
      return false;
    HostOf(user).Filter->UpdateProgress(fraction);
    return !HostOf(user).Filter->GetAbortExecute();
  };
  OfferInputs();
  OfferRanks();
  OfferMeshes();
  sonde_stage_set_host(Stage, &Callbacks);
}

Host::~Host() { sonde_stage_release_outputs(Stage); }

void Host::RequestShare(vtkInformation* input) const {
  input->Set(Pipeline::UPDATE_PIECE_NUMBER(), GetRank());
  input->Set(Pipeline::UPDATE_NUMBER_OF_PIECES(), GetRanks());
  input->Set(Pipeline::UPDATE_NUMBER_OF_GHOST_LEVELS(), 0);
  input->Set(Pipeline::EXACT_EXTENT(), 0);
  if (input->Has(Pipeline::WHOLE_EXTENT()))
    input->Set(Pipeline::UPDATE_EXTENT(), input->Get(Pipeline::WHOLE_EXTENT()), 6);
}

void Host::OfferInputs() {
  Callbacks.connection = [](void* user, int port, sonde_connection* connection) {
    return HostOf(user).Describe(port, connection);
  };
  Callbacks.pull = [](void* user, int port, const double* time) {
    sonde_data* data = nullptr;
    Succeeds([&] { data = HostOf(user).Pull(port, time); });
    return data;
  };
}

bool Host::IsLive(int port) const {
  // Only ParaView 5.12 and later have this key, so it is looked up by name.
  vtkNew<vtkInformationIterator> key;
  key->SetInformationWeak(Filter->GetInputInformation(port, 0));
  for (key->InitTraversal(); !key->IsDoneWithTraversal(); key->GoToNextItem())
    if (key->GetCurrentKey()->GetName() == std::string_view("NO_PRIOR_TEMPORAL_ACCESS"))
      return true;
  vtkAlgorithm* source = Filter->GetInputAlgorithm(port, 0);
  while (source->GetNumberOfInputPorts() > 0 && source->GetNumberOfInputConnections(0) > 0)
    source = source->GetInputAlgorithm(0, 0);
  return source->IsA("vtkTrivialProducer") || source->IsA("vtkConduitSource");
}

bool Host::Describe(int port, sonde_connection* connection) {
  if (port >= Filter->GetNumberOfInputPorts() || Filter->GetNumberOfInputConnections(port) == 0)
    return false;
  vtkInformation* input = Filter->GetInputInformation(port, 0);
  auto* upstream = Pipeline::SafeDownCast(Filter->GetInputExecutive(port, 0));
  *connection = {input->Get(Pipeline::TIME_STEPS()), input->Length(Pipeline::TIME_STEPS()),
                 IsLive(port), upstream ? upstream->GetPipelineMTime() : 0};
  return true;
}

sonde_data* Host::Pull(int port, const double* time) {
  vtkInformation* input = Filter->GetInputInformation(port, 0);
  if (time || !Executes) {
    sonde_connection series{};
    Describe(port, &series);
    RequestShare(input);
    if (time)
      input->Set(Pipeline::UPDATE_TIME_STEP(), *time);
    else if (series.time_count > 0 && series.is_live)
      input->Set(Pipeline::UPDATE_TIME_STEP(), series.times[series.time_count - 1]);
    // Else the step that was asked for last is the one most likely to be there already.
    else if (series.time_count > 0 && !input->Has(Pipeline::UPDATE_TIME_STEP()))
      input->Set(Pipeline::UPDATE_TIME_STEP(), series.times[0]);
    int output = 0;
    auto* upstream =
        Pipeline::SafeDownCast(Filter->GetInputAlgorithm(port, 0, output)->GetExecutive());
    if (!upstream || !upstream->PropagateUpdateExtent(output) || !upstream->UpdateData(output))
      return nullptr;
  }
  // A filter such as Append makes data that look whole of what a failed stage has left.
  if (Filter->GetNumberOfOutputPorts() == 0 && vtkSondeStage::HasFailedUpstream(Filter))
    return nullptr;
  vtkDataObject* object = vtkDataObject::GetData(input);
  // The reader's own table has lost empty cells and cut rows, so the stage reads the file itself.
  vtkDelimitedTextReader* reader = TextReaderOf(Filter, port);
  if (object && reader && GetRank() == 0)
    return LendTableFile(object, reader->GetFileName(), ChosenSeparators(reader).c_str());
  return object ? Lend(object) : nullptr;
}

void Host::OfferRanks() {
  Callbacks.ranks = Controller ? std::max(Controller->GetNumberOfProcesses(), 1) : 1;
  Callbacks.rank = Callbacks.ranks > 1 ? Controller->GetLocalProcessId() : 0;
  Sizes.resize(Callbacks.ranks);
  Starts.resize(Callbacks.ranks);
  Callbacks.reduce = [](void* user, const double* own, double* all, int64_t count,
                        sonde_reduction how) {
    constexpr std::array operations{vtkCommunicator::SUM_OP, vtkCommunicator::MIN_OP,
                                    vtkCommunicator::MAX_OP};
    HostOf(user).Controller->AllReduce(own, all, count, operations[how]);
  };
  Callbacks.gather = [](void* user, const void* own, void* all, const int64_t* bytes) {
    Host& host = HostOf(user);
    std::copy_n(bytes, host.GetRanks(), host.Sizes.begin());
    std::exclusive_scan(host.Sizes.begin(), host.Sizes.end(), host.Starts.begin(), vtkIdType{0});
    host.Controller->AllGatherV(static_cast<const char*>(own), static_cast<char*>(all),
                                bytes[host.GetRank()], host.Sizes.data(), host.Starts.data());
  };
  Callbacks.exchange = [](void* user, void* const* outgoing, const int64_t* outgoing_bytes,
                          void* const* incoming, const int64_t* incoming_bytes) {
    HostOf(user).Exchange(outgoing, outgoing_bytes, incoming, incoming_bytes);
  };
}

// The controller has no all-to-all. In each round the ranks pair off, and the lower sends first.
void Host::Exchange(void* const* outgoing, const int64_t* outgoing_bytes, void* const* incoming,
                    const int64_t* incoming_bytes) const {
  constexpr int tag = 27182;
  const int rank = GetRank();
  for (int round = 0; round < GetRanks(); ++round) {
    const int partner = (round - rank + GetRanks()) % GetRanks();
    const bool sends_first = rank < partner;
    for (const bool sends : {sends_first, !sends_first}) {
      if (partner != rank && sends && outgoing_bytes[partner] > 0)
        Controller->Send(static_cast<const char*>(outgoing[partner]), outgoing_bytes[partner],
                         partner, tag);
      if (partner != rank && !sends && incoming_bytes[partner] > 0)
        Controller->Receive(static_cast<char*>(incoming[partner]), incoming_bytes[partner], partner,
                            tag);
    }
  }
}

void Host::OfferMeshes() {
  Callbacks.cells = [](void* user, void* mesh, int64_t first, int64_t count, sonde_cells* cells) {
    return Succeeds([&] { *cells = HostOf(user).Cells.ListCells(MeshOf(mesh), first, count); });
  };
  Callbacks.cell_centres = [](void*, void* mesh, double* centres) {
    return Succeeds([&] { Meshes::FindCentres(MeshOf(mesh), centres); });
  };
  Callbacks.interpolate = [](void* user, void* mesh, int64_t cell, const double* position,
                             double* weights) {
    bool inside = false;
    Succeeds(
        [&] { inside = HostOf(user).Cells.Interpolate(MeshOf(mesh), cell, position, weights); });
    return inside;
  };
  Callbacks.outlines = [](void* user, void* mesh, const double** rows, int64_t* count) {
    return Succeeds([&] {
      const std::vector<double>& segments = HostOf(user).Cells.ListOutlines(MeshOf(mesh));
      *rows = segments.data();
      *count = static_cast<int64_t>(segments.size() / 7);
    });
  };
}

} // namespace sonde
