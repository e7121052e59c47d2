#include "sondeCatalyst.h"

#include "sondeError.h"
#include "sondePython.h"

#include <vtkAlgorithm.h>
#include <vtkCPDataDescription.h>
#include <vtkCPInputDataDescription.h>
#include <vtkCPProcessor.h>
#include <vtkCPPythonScriptV2Helper.h>
#include <vtkCallbackCommand.h>
#include <vtkDataObject.h>
#include <vtkInformation.h>
#include <vtkLogger.h>
#include <vtkMPI.h>
#include <vtkSMPluginManager.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMProxy.h>
#include <vtkSMProxyIterator.h>
#include <vtkSMProxyManager.h>
#include <vtksys/SystemTools.hxx>

#include <algorithm>
#include <csignal>
#include <dlfcn.h>
#include <utility>

namespace sonde {
namespace {

// Keeps the first error that VTK logs while it lives: a filter that fails raises no exception. What
// goes wrong after the ranks have parted is not the cause.
class ErrorLog {
public:
  explicit ErrorLog(const Meetings& ranks) : Ranks(ranks) {
    vtkLogger::AddCallback(Name, &ErrorLog::Keep, this, vtkLogger::VERBOSITY_ERROR);
  }
  ~ErrorLog() { vtkLogger::RemoveCallback(Name); }
  ErrorLog(const ErrorLog&) = delete;
  ErrorLog& operator=(const ErrorLog&) = delete;

  // Empty unless the script has failed on this rank.
  std::string Verdict(bool succeeded, const std::string& script) const {
    if (First.empty() && (succeeded || Ranks.HaveParted()))
      return "";
    return Text("The script ", script, " failed on rank ", Ranks.GetRank(), ": ",
                First.empty() ? "see Python's traceback on standard error." : First);
  }

private:
  static void Keep(void* self, const vtkLogger::Message& message) {
    auto* log = static_cast<ErrorLog*>(self);
    if (log->First.empty() && !log->Ranks.HaveParted())
      log->First = message.message;
  }
  static constexpr const char* Name = "sonde-insitu";
  const Meetings& Ranks;
  std::string First;
};

// ParaView and Python install signal handlers; the simulation keeps its own.
class KeptSignals {
public:
  KeptSignals() {
    for (int signal = 1; signal < Count; ++signal)
      sigaction(signal, nullptr, &Actions[signal]);
  }
  ~KeptSignals() {
    for (int signal = 1; signal < Count; ++signal)
      sigaction(signal, &Actions[signal], nullptr);
  }

private:
  static constexpr int Count = 32;
  std::array<struct sigaction, Count> Actions{};
};

std::string PluginBesideThisLibrary() {
  static const char anchor = 0;
  Dl_info self{};
  dladdr(&anchor, &self);
  return vtksys::SystemTools::GetFilenamePath(vtksys::SystemTools::GetRealPath(self.dli_fname)) +
         "/" SONDE_PLUGIN_FROM_LIBRARY;
}

std::vector<vtkSMProxy*> SourcesWith(bool (*trait)(vtkSMProxy*)) {
  std::vector<vtkSMProxy*> found;
  vtkNew<vtkSMProxyIterator> source;
  source->SetSessionProxyManager(
      vtkSMProxyManager::GetProxyManager()->GetActiveSessionProxyManager());
  source->SetModeToOneGroup();
  for (source->Begin("sources"); !source->IsAtEnd(); source->Next())
    if (trait(source->GetProxy()))
      found.push_back(source->GetProxy());
  return found;
}

bool IsChannel(vtkSMProxy* source) {
  return std::string(source->GetXMLName()) == "PVTrivialProducer2";
}

bool ComparesSteps(vtkSMProxy* source) {
  return source->GetProperty("FrameGap") && !vtkSMPropertyHelper(source, "Next", true).GetAsProxy();
}

std::string StalledTime(int64_t step, double time) {
  return Text("The simulation's time is still ", time, " at step ", step,
              ". Give sonde_insitu_execute() the present time: tracking, differences, the files' "
              "dates and triggers by time need it.");
}

// A producer warns when it is given a time again, as it is at the first step and at a restart. In
// ParaView 5.13 it then also stamps its data with the latest time that it has ever had.
void AllowRestarts(vtkObject* producer, vtkCPDataDescription* step) {
  producer->AddObserver(vtkCommand::WarningEvent, vtkNew<vtkCallbackCommand>());
  vtkNew<vtkCallbackCommand> stamp;
  step->Register(nullptr);
  stamp->SetClientData(step);
  stamp->SetClientDataDeleteCallback(
      [](void* held) { static_cast<vtkCPDataDescription*>(held)->UnRegister(nullptr); });
  stamp->SetCallback([](vtkObject* caller, unsigned long, void* present, void*) {
    if (vtkDataObject* data = vtkAlgorithm::SafeDownCast(caller)->GetOutputDataObject(0))
      data->GetInformation()->Set(vtkDataObject::DATA_TIME_STEP(),
                                  static_cast<vtkCPDataDescription*>(present)->GetTime());
  });
  producer->AddObserver(vtkCommand::EndEvent, stamp);
}

} // namespace

Catalyst::Catalyst(MPI_Comm communicator) : Ranks(communicator) {
  MPI_Comm_dup(communicator, &Communicator);
}

Catalyst::~Catalyst() {
  Scripts.clear();
  Step = nullptr;
  if (Processor)
    Processor->Finalize();
  MPI_Comm_free(&Communicator);
}

std::string Catalyst::Together(const Script& script, const std::function<bool()>& call) {
  const ErrorLog log(Ranks);
  Ranks.Begin(script.Path);
  bool succeeded = false;
  try {
    succeeded = call();
  } catch (const std::exception& error) {
    vtkLogF(ERROR, "%s", error.what());
  }
  return Ranks.End(log.Verdict(succeeded, script.Path));
}

void Catalyst::Load(const std::vector<std::string>& scripts) {
  std::string failure;
  const std::string plugin = PluginBesideThisLibrary();
  if (!vtksys::SystemTools::FileExists(plugin))
    failure = Text("The plugin ", plugin, " is missing. Build or install it with the adaptor.");
  for (const std::string& path : scripts)
    if (!vtksys::SystemTools::FileExists(path))
      failure = Text("The script '", path, "' cannot be read. Check its name.");
  if (failure = Ranks.Agreed(failure); !failure.empty())
    throw CatalystFailure{SONDE_ERROR_FILE, failure};
  if (scripts.empty())
    return;

  const KeptSignals signals;
  Processor = vtkSmartPointer<vtkCPProcessor>::New();
  vtkMPICommunicatorOpaqueComm handle(&Communicator);
  Processor->Initialize(handle);
  if (!StartPython(Ranks, [this] { Initialising->Decides = true; }))
    failure = "ParaView's Python does not start: see its traceback on standard error.";
  if (!vtkSMProxyManager::GetProxyManager()->GetPluginManager()->LoadLocalPlugin(plugin.c_str()))
    failure = Text("ParaView cannot load ", plugin, ". Build Sonde against this ParaView.");
  failure = Ranks.Agreed(failure);
  for (size_t i = 0; i < scripts.size() && failure.empty(); ++i) {
    const Script& script =
        Scripts.emplace_back(Script{vtksys::SystemTools::CollapseFullPath(scripts[i]),
                                    vtkSmartPointer<vtkCPPythonScriptV2Helper>::New()});
    failure = Together(script, [&] { return script.Helper->PrepareFromScript(script.Path); });
  }
  if (!failure.empty())
    throw CatalystFailure{SONDE_ERROR_SCRIPT, failure};
}

void Catalyst::SetChannel(const char* name) {
  if (Step || !name || !*name)
    Fail("The channel cannot be renamed. Give it a name that is not empty, before the first step.");
  Channel = name;
}

bool Catalyst::Moment::StallsAt(int64_t step, double time) {
  const Moment before = std::exchange(*this, {step, time});
  return before.Step >= 0 && before.Step != step && before.Time == time;
}

void Catalyst::Describe(int64_t step, double time) {
  if (!Step) {
    Step = vtkSmartPointer<vtkCPDataDescription>::New();
    Step->AddInput(Channel.c_str());
  }
  Step->SetTimeData(time, step);
  if (Latest.StallsAt(step, time) && !std::exchange(WarnedOfTime, true) && Ranks.GetRank() == 0)
    vtkLogF(WARNING, "%s", StalledTime(step, time).c_str());
}

void Catalyst::LendGrid() {
  if (!HasGrid)
    Step->GetInputDescription(0)->SetGrid(Blocks.ToVTK());
  HasGrid = true;
}

// A script is imported at the first step, since it may look at the data as it builds its pipeline.
std::string Catalyst::Import(Script& script) {
  const KeptSignals signals;
  const size_t channels = SourcesWith(IsChannel).size();
  Initialising = &script;
  std::string failure = Together(script, [&] {
    LendGrid();
    script.Usable =
        script.Helper->Import(Step) && Ranks.Meet(0) && script.Helper->CatalystInitialize(Step);
    if (script.Usable && SourcesWith(IsChannel).size() == channels) {
      script.Usable = false;
      Fail("It has no source with the registration name '", Channel,
           "'. Rename its source, or name the channel after it. A script with DoCoProcessing() "
           "must be exported again, as version 2.");
    }
    return script.Usable;
  });
  for (vtkSMProxy* producer : SourcesWith(IsChannel))
    AllowRestarts(vtkObject::SafeDownCast(producer->GetClientSideObject()), Step);
  script.Usable = Ranks.Agreed(script.Usable ? "" : "unusable").empty();
  script.Decides = !Ranks.Agreed(script.Decides ? "decides" : "").empty();
  return failure;
}

// Not collective. A failure is met again when the script runs.
bool Catalyst::MayWant(Script& script) {
  Step->ResetInputDescriptions();
  return script.Usable &&
         (!script.Helper->RequestDataDescription(Step) || Step->GetIfAnyGridNecessary());
}

std::string Catalyst::RunIfWanted(Script& script) {
  if (!script.Usable || !(script.Decides || MayWant(script)))
    return "";
  return Together(script, [&] {
    Step->ResetInputDescriptions();
    if (!script.Helper->RequestDataDescription(Step))
      return false;
    const bool wants = Step->GetIfAnyGridNecessary();
    if (!Ranks.Meet(wants) || !wants)
      return true;
    HasStalled |= script.LastRun.StallsAt(Step->GetTimeStep(), Step->GetTime());
    LendGrid();
    return script.Helper->CatalystExecute(Step);
  });
}

bool Catalyst::IsDue(int64_t step, double time) {
  if (Scripts.empty() || !Imported)
    return !Scripts.empty();
  Describe(step, time);
  return std::any_of(Scripts.begin(), Scripts.end(),
                     [&](Script& script) { return MayWant(script); });
}

void Catalyst::Execute(int64_t step, double time) {
  if (Scripts.empty())
    return;
  Describe(step, time);
  HasGrid = HasStalled = false;
  std::string first_failure;
  for (Script& script : Scripts) {
    const std::string at_import = Imported ? "" : Import(script), at_step = RunIfWanted(script);
    for (const std::string& failure : {at_import, at_step})
      first_failure = first_failure.empty() ? failure : first_failure;
  }
  Imported = true;
  if (!first_failure.empty())
    throw CatalystFailure{SONDE_ERROR_SCRIPT, first_failure};
  if (HasStalled && !SourcesWith(ComparesSteps).empty())
    throw CatalystFailure{SONDE_ERROR_ARGUMENT, StalledTime(step, time)};
}

void Catalyst::Finalize() {
  std::string first_failure;
  for (Script& script : Scripts)
    if (Imported && script.Usable) {
      const std::string failure =
          Together(script, [&] { return script.Helper->CatalystFinalize(); });
      first_failure = first_failure.empty() ? failure : first_failure;
    }
  if (!first_failure.empty())
    throw CatalystFailure{SONDE_ERROR_SCRIPT, first_failure};
}

} // namespace sonde
