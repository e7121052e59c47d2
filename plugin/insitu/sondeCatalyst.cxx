#include "sondeCatalyst.h"

#include "sondeError.h"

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
#include <vtkPythonInterpreter.h>
#include <vtkSMPluginManager.h>
#include <vtkSMProxy.h>
#include <vtkSMProxyIterator.h>
#include <vtkSMProxyManager.h>
#include <vtksys/SystemTools.hxx>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>

namespace sonde {
namespace {

// Keeps the first error that VTK logs while it lives: a filter that fails raises no exception.
class ErrorLog {
public:
  ErrorLog() { vtkLogger::AddCallback(Name, &ErrorLog::Keep, this, vtkLogger::VERBOSITY_ERROR); }
  ~ErrorLog() { vtkLogger::RemoveCallback(Name); }
  ErrorLog(const ErrorLog&) = delete;
  ErrorLog& operator=(const ErrorLog&) = delete;

  // Empty if the script's call succeeded and nothing was logged.
  std::string Verdict(bool succeeded, const std::string& script) const {
    if (succeeded && First.empty())
      return "";
    return Text("The script ", script,
                " failed: ", First.empty() ? "see Python's traceback on standard error." : First);
  }

private:
  static void Keep(void* self, const vtkLogger::Message& message) {
    std::string& first = static_cast<ErrorLog*>(self)->First;
    first = first.empty() ? message.message : first;
  }
  static constexpr const char* Name = "sonde-insitu";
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

// If catalyst_execute() raised on some ranks only, the others would go on to the extractors and
// wait there for ever.
constexpr const char* PythonSetUp = R"(
import sys
sys.dont_write_bytecode = True
import paraview.servermanager
import paraview.modules.vtkPVCatalyst
from paraview.catalyst import v2_internals

def failing_together(execute):
    from vtkmodules.vtkParallelCore import vtkCommunicator, vtkMultiProcessController

    def wrapped(*arguments):
        failed, anywhere = [1], [0]
        try:
            result = execute(*arguments)
            failed = [0]
        finally:
            ranks = vtkMultiProcessController.GetGlobalController()
            ranks.AllReduce(failed, anywhere, 1, vtkCommunicator.MAX_OP)
        if anywhere[0]:
            raise RuntimeError("catalyst_execute failed on another rank")
        return result

    return wrapped

v2_internals.do_catalyst_execute = failing_together(v2_internals.do_catalyst_execute)
)";

// In inspect mode, Python reports a script's sys.exit() instead of ending the process.
void StartPython() {
  const bool was_set = std::getenv("PYTHONINSPECT") != nullptr;
  setenv("PYTHONINSPECT", "1", 0);
  vtkPythonInterpreter::Initialize();
  if (!was_set)
    unsetenv("PYTHONINSPECT");
  vtkPythonInterpreter::RunSimpleString(PythonSetUp);
}

std::string PluginBesideThisLibrary() {
  static const char anchor = 0;
  Dl_info self{};
  dladdr(&anchor, &self);
  return vtksys::SystemTools::GetFilenamePath(vtksys::SystemTools::GetRealPath(self.dli_fname)) +
         "/" SONDE_PLUGIN_FROM_LIBRARY;
}

std::vector<vtkSMProxy*> ChannelProducers() {
  std::vector<vtkSMProxy*> producers;
  vtkNew<vtkSMProxyIterator> source;
  source->SetSessionProxyManager(
      vtkSMProxyManager::GetProxyManager()->GetActiveSessionProxyManager());
  source->SetModeToOneGroup();
  for (source->Begin("sources"); !source->IsAtEnd(); source->Next())
    if (std::string(source->GetProxy()->GetXMLName()) == "PVTrivialProducer2")
      producers.push_back(source->GetProxy());
  return producers;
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

Catalyst::Catalyst(MPI_Comm communicator) { MPI_Comm_dup(communicator, &Ranks); }

Catalyst::~Catalyst() {
  Scripts.clear();
  Step = nullptr;
  if (Processor)
    Processor->Finalize();
  MPI_Comm_free(&Ranks);
}

std::string Catalyst::Agreed(std::string failure) const {
  int rank = 0, first = INT_MAX, length = static_cast<int>(failure.size());
  MPI_Comm_rank(Ranks, &rank);
  const int candidate = failure.empty() ? INT_MAX : rank;
  MPI_Allreduce(&candidate, &first, 1, MPI_INT, MPI_MIN, Ranks);
  if (first == INT_MAX)
    return "";
  MPI_Bcast(&length, 1, MPI_INT, first, Ranks);
  failure.resize(length);
  MPI_Bcast(failure.data(), length, MPI_CHAR, first, Ranks);
  return failure;
}

void Catalyst::Load(const std::vector<std::string>& scripts) {
  std::string failure;
  const std::string plugin = PluginBesideThisLibrary();
  if (!vtksys::SystemTools::FileExists(plugin))
    failure = Text("The plugin ", plugin, " is missing. Build or install it with the adaptor.");
  for (const std::string& path : scripts)
    if (!vtksys::SystemTools::FileExists(path))
      failure = Text("The script '", path, "' cannot be read. Check its name.");
  if (failure = Agreed(failure); !failure.empty())
    throw CatalystFailure{SONDE_ERROR_FILE, failure};
  if (scripts.empty())
    return;

  const KeptSignals signals;
  Processor = vtkSmartPointer<vtkCPProcessor>::New();
  vtkMPICommunicatorOpaqueComm handle(&Ranks);
  Processor->Initialize(handle);
  StartPython();
  if (!vtkSMProxyManager::GetProxyManager()->GetPluginManager()->LoadLocalPlugin(plugin.c_str()))
    failure = Text("ParaView cannot load ", plugin, ". Build Sonde against this ParaView.");
  for (const std::string& path : scripts) {
    const Script& script =
        Scripts.emplace_back(Script{vtksys::SystemTools::CollapseFullPath(path),
                                    vtkSmartPointer<vtkCPPythonScriptV2Helper>::New()});
    const ErrorLog log;
    const bool prepared = script.Helper->PrepareFromScript(script.Path);
    failure = failure.empty() ? log.Verdict(prepared, script.Path) : failure;
  }
  if (failure = Agreed(failure); !failure.empty())
    throw CatalystFailure{SONDE_ERROR_SCRIPT, failure};
}

void Catalyst::SetChannel(const char* name) {
  if (Step || !name || !*name)
    Fail("The channel cannot be renamed. Give it a name that is not empty, before the first step.");
  Channel = name;
}

void Catalyst::Describe(int64_t step, double time) {
  if (!Step) {
    Step = vtkSmartPointer<vtkCPDataDescription>::New();
    Step->AddInput(Channel.c_str());
  }
  Step->SetTimeData(time, step);
}

// A script is imported at the first step, since it may look at the data as it builds its pipeline.
std::string Catalyst::Import(Script& script) {
  const KeptSignals signals;
  const ErrorLog log;
  const size_t producers = ChannelProducers().size();
  script.Usable = script.Helper->Import(Step) && script.Helper->CatalystInitialize(Step);
  std::string failure = log.Verdict(script.Usable, script.Path);
  if (script.Usable && ChannelProducers().size() == producers) {
    script.Usable = false;
    failure = Text("The script ", script.Path, " has no source with the registration name '",
                   Channel, "'. Rename its source, or name the channel after it.");
  }
  for (vtkSMProxy* producer : ChannelProducers())
    AllowRestarts(vtkObject::SafeDownCast(producer->GetClientSideObject()), Step);
  script.Usable = Agreed(script.Usable ? "" : "unusable").empty();
  return failure;
}

bool Catalyst::Wants(Script& script, std::string& failure) {
  Step->ResetInputDescriptions();
  if (script.Usable && !script.Helper->RequestDataDescription(Step))
    failure = ErrorLog().Verdict(false, script.Path);
  return Step->GetIfAnyGridNecessary();
}

bool Catalyst::IsDue(int64_t step, double time) {
  if (Scripts.empty() || !Imported)
    return !Scripts.empty();
  Describe(step, time);
  std::string failure;
  return std::any_of(Scripts.begin(), Scripts.end(),
                     [&](Script& script) { return Wants(script, failure) || !failure.empty(); });
}

void Catalyst::Execute(int64_t step, double time) {
  if (!IsDue(step, time))
    return;
  Describe(step, time);
  Step->GetInputDescription(0)->SetGrid(Blocks.ToVTK());
  std::string first_failure;
  for (Script& script : Scripts) {
    std::string failure = Imported ? "" : Import(script);
    if (Wants(script, failure)) {
      const ErrorLog log;
      const bool succeeded = script.Helper->CatalystExecute(Step);
      failure = failure.empty() ? log.Verdict(succeeded, script.Path) : failure;
    }
    first_failure = first_failure.empty() ? failure : first_failure;
  }
  Imported = true;
  if (const std::string failure = Agreed(first_failure); !failure.empty())
    throw CatalystFailure{SONDE_ERROR_SCRIPT, failure};
}

void Catalyst::Finalize() {
  std::string failure;
  for (Script& script : Scripts) {
    const ErrorLog log;
    const bool succeeded = !Imported || !script.Usable || script.Helper->CatalystFinalize();
    failure = failure.empty() ? log.Verdict(succeeded, script.Path) : failure;
  }
  if (failure = Agreed(failure); !failure.empty())
    throw CatalystFailure{SONDE_ERROR_SCRIPT, failure};
}

} // namespace sonde
