#include "sondeUnwritten.h"

#include "sondeConsumers.h"
#include "sondeEvents.h"
#include "vtkSondeStage.h"

#include <vtkClientServerInterpreter.h>
#include <vtkClientServerInterpreterInitializer.h>
#include <vtkClientServerStream.h>
#include <vtkCommand.h>
#include <vtkLogger.h>
#include <vtkMultiProcessController.h>
#include <vtksys/SystemTools.hxx>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace sonde {
namespace {

struct Record {
  std::set<std::string> Unwritten;
  // Of writers behind a failed stage that have yet to run. If a filter in between fails on its
  // empty input, they never do.
  std::set<std::string> Awaited;
  std::atomic<bool> WriterComplained = false; // images are written by other threads
};
// Null unless it is asked for. It is never freed, since it is read after static objects have gone.
Record* record = nullptr;

// The other ranks keep their status, or mpiexec might prefer it to the script's own.
bool Records() {
  vtkMultiProcessController* ranks = vtkMultiProcessController::GetGlobalController();
  return record && (!ranks || ranks->GetLocalProcessId() == 0);
}

// The writers have no common class with a file name, but ParaView can call any method by name.
std::string FileNameOf(vtkAlgorithm* writer) {
  vtkClientServerInterpreter* interpreter =
      vtkClientServerInterpreterInitializer::GetGlobalInterpreter();
  vtkClientServerStream call, reply;
  call << vtkClientServerStream::Invoke << writer << "GetFileName" << vtkClientServerStream::End;
  const char *kind = writer->GetClassName(), *name = nullptr;
  if (interpreter->HasCommandFunction(kind) &&
      interpreter->CallCommandFunction(kind, writer, "GetFileName", call, reply))
    reply.GetArgument(0, 0, &name);
  return name ? name : "";
}

class WriterWatch : public vtkCommand {
public:
  static WriterWatch* New() { return new WriterWatch; }

  void Execute(vtkObject* caller, unsigned long event, void*) override {
    auto* writer = static_cast<vtkAlgorithm*>(caller);
    const std::string name = FileNameOf(writer);
    if (event == EndEvent) {
      if (vtkSondeStage::HasFailedUpstream(writer))
        record->Unwritten.insert(name);
      record->Awaited.erase(name);
      LastName = name;
    } else if (event == UpstreamFailureEvent && !name.empty() && name != LastName) {
      record->Awaited.insert(name);
    }
  }

private:
  std::string LastName;
};

// A full disk or a missing folder is known only by a writer's error message.
void NoteComplaint(void*, const vtkLogger::Message& message) {
  const std::string source = vtksys::SystemTools::GetFilenameName(message.filename);
  if (source.find("Writer") != std::string::npos || source.find("vtkSMExtractsController") == 0)
    record->WriterComplained = true;
}

void ChangeStatus(int status, void*) {
  record->Unwritten.merge(record->Awaited);
  if (status % 256 != 0 || (record->Unwritten.empty() && !record->WriterComplained))
    return;
  const std::string file = record->Unwritten.empty() || record->Unwritten.rbegin()->empty()
                               ? "a file"
                               : "'" + *record->Unwritten.rbegin() + "'";
  std::fprintf(stderr, "sonde: %s could not be written; see the errors above.\n", file.c_str());
  std::exit(EXIT_FAILURE); // glibc goes on with the remaining handlers, and takes this status
}

} // namespace

void ReportUnwrittenAtExit() {
  const char* wish = std::getenv("SONDE_FAIL_IF_UNWRITTEN");
  if (record || !wish || std::strcmp(wish, "1") != 0)
    return;
  record = new Record;
  vtkLogger::AddCallback("sonde-writers", NoteComplaint, nullptr, vtkLogger::VERBOSITY_ERROR);
  on_exit(ChangeStatus, nullptr);
}

void NoteUnwritten(const char* path) {
  if (Records())
    record->Unwritten.insert(path);
}

void WatchWritersBehind(vtkSondeStage* stage) {
  if (!Records())
    return;
  const bool has_failed = stage->HasFailed() || vtkSondeStage::HasFailedUpstream(stage);
  for (vtkAlgorithm* consumer : ConsumersOf(stage))
    if (std::strstr(consumer->GetClassName(), "Writer")) {
      WatchRuns(consumer, vtkSmartPointer<WriterWatch>::New());
      if (has_failed)
        consumer->InvokeEvent(UpstreamFailureEvent);
    }
}

} // namespace sonde
