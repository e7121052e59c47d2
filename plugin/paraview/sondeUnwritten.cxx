#include "sondeUnwritten.h"

#include "vtkSondeStage.h"

#include <vtkCallbackCommand.h>
#include <vtkClientServerInterpreter.h>
#include <vtkClientServerInterpreterInitializer.h>
#include <vtkClientServerStream.h>
#include <vtkCollection.h>
#include <vtkCollectionRange.h>
#include <vtkLogger.h>
#include <vtkMultiProcessController.h>
#include <vtkNew.h>
#include <vtkSIProxy.h>
#include <vtkSMProxyManager.h>
#include <vtkSMSession.h>
#include <vtkSMWriterProxy.h>
#include <vtksys/SystemTools.hxx>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <vector>

namespace sonde {
namespace {

struct Record {
  std::set<std::string> Unwritten;
  // Of writers behind a failed stage that have yet to run. If a filter in between fails on its
  // empty input, they never do.
  std::set<std::string> Awaited;
  vtkNew<vtkCallbackCommand> OnRun;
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

void JudgeRun(vtkObject* caller, unsigned long, void*, void*) {
  auto* writer = static_cast<vtkAlgorithm*>(caller);
  record->Awaited.erase(FileNameOf(writer));
  if (vtkSondeStage::HasFailedUpstream(writer))
    record->Unwritten.insert(FileNameOf(writer));
}

// An extractor has no file name until it first writes. A writer that has run to its end and whose
// file is there may well be done with.
void AwaitFile(vtkAlgorithm* writer) {
  const std::string name = FileNameOf(writer);
  if (!name.empty() && !(writer->GetProgress() == 1.0 && vtksys::SystemTools::PathExists(name)))
    record->Awaited.insert(name);
}

// Found through the proxies: VTK's lists of an output's consumers keep those that are deleted.
std::vector<vtkAlgorithm*> ParaViewsWriters() {
  std::vector<vtkAlgorithm*> writers;
  vtkSMSession* session = vtkSMProxyManager::GetProxyManager()->GetActiveSession();
  const vtkNew<vtkCollection> objects;
  if (session)
    session->GetAllRemoteObjects(objects);
  for (vtkObject* object : vtk::Range(objects.Get())) {
    auto* proxy = vtkSMWriterProxy::SafeDownCast(object);
    auto* helper =
        vtkSIProxy::SafeDownCast(proxy ? session->GetSIObject(proxy->GetGlobalID()) : nullptr);
    auto* writer = vtkAlgorithm::SafeDownCast(helper ? helper->GetVTKObject() : nullptr);
    if (writer && !vtkSondeStage::SafeDownCast(writer))
      writers.push_back(writer);
  }
  return writers;
}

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
  record->OnRun->SetCallback(JudgeRun);
  vtkLogger::AddCallback("sonde-writers", NoteComplaint, nullptr, vtkLogger::VERBOSITY_ERROR);
  on_exit(ChangeStatus, nullptr);
}

void NoteUnwritten(const char* path) {
  if (Records())
    record->Unwritten.insert(path);
}

void WatchWritersBehindFailures() {
  if (!Records())
    return;
  for (vtkAlgorithm* writer : ParaViewsWriters())
    if (vtkSondeStage::HasFailedUpstream(writer)) {
      if (!writer->HasObserver(vtkCommand::EndEvent, record->OnRun))
        writer->AddObserver(vtkCommand::EndEvent, record->OnRun);
      AwaitFile(writer);
    }
}

} // namespace sonde
