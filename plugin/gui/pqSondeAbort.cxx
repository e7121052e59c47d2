#include "pqSondeAbort.h"

#include "sondeKeyboard.h"

#include <pqApplicationCore.h>
#include <pqCoreUtilities.h>
#include <pqPipelineSource.h>
#include <pqProgressManager.h>
#include <pqServerManagerModel.h>
#include <vtkAlgorithm.h>
#include <vtkCallbackCommand.h>
#include <vtkNew.h>
#include <vtkSMProxy.h>

#include <QCursor>
#include <QWidget>

namespace {

bool IsUnderPointer(const QWidget* widget) {
  return widget && widget->rect().contains(widget->mapFromGlobal(QCursor::pos()));
}

// The pointer says whether the user's attention is on ParaView; the focus may be out of date.
bool UserWantsToAbort() {
  const sonde::Held held = sonde::FindHeld();
  const QWidget* window = pqCoreUtilities::mainWidget();
  return IsUnderPointer(window) &&
         (held.Escape ||
          (held.LeftButton && IsUnderPointer(window->findChild<QWidget*>("AbortButton"))));
}

} // namespace

void pqSondeAbort::Start() {
  pqServerManagerModel* model = pqApplicationCore::instance()->getServerManagerModel();
  connect(model, &pqServerManagerModel::sourceAdded, this, &pqSondeAbort::Watch);
  for (pqPipelineSource* source : model->findItems<pqPipelineSource*>())
    Watch(source);
}

// A filter on a remote server has no object here, and cannot be reached while it runs.
void pqSondeAbort::Watch(pqPipelineSource* source) {
  auto* filter = vtkAlgorithm::SafeDownCast(source->getProxy()->GetClientSideObject());
  if (!filter || !filter->IsA("vtkSondeStage"))
    return;
  vtkNew<vtkCallbackCommand> observer;
  observer->SetCallback(&pqSondeAbort::OnEvent);
  filter->AddObserver(vtkCommand::ProgressEvent, observer);
  filter->AddObserver(vtkCommand::EndEvent, observer);
}

void pqSondeAbort::OnEvent(vtkObject* filter, unsigned long event, void*, void*) {
  const bool running = event == vtkCommand::ProgressEvent;
  pqApplicationCore::instance()->getProgressManager()->setEnableAbort(running);
  // SetAbortExecute() would mark the filter as modified, and the next render would run it again.
  if (running && UserWantsToAbort())
    static_cast<vtkAlgorithm*>(filter)->AbortExecute = 1;
}
