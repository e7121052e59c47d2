#include "sondeConsumers.h"

#include "sondeEvents.h"
#include "vtkSondeStage.h"

#include <vtkExecutive.h>
#include <vtkInformation.h>
#include <vtkInformationExecutivePortVectorKey.h>

#include <algorithm>

namespace sonde {
namespace {

void AddConsumers(vtkAlgorithm* producer, std::vector<vtkAlgorithm*>& found) {
  for (int port = 0; port < producer->GetNumberOfOutputPorts(); ++port) {
    vtkInformation* output = producer->GetOutputInformation(port);
    for (int i = 0; i < vtkExecutive::CONSUMERS()->Length(output); ++i) {
      vtkAlgorithm* next = vtkExecutive::CONSUMERS()->GetExecutives(output)[i]->GetAlgorithm();
      if (!next || vtkSondeStage::SafeDownCast(next) ||
          std::count(found.begin(), found.end(), next))
        continue;
      found.push_back(next);
      AddConsumers(next, found);
    }
  }
}

} // namespace

std::vector<vtkAlgorithm*> ConsumersOf(vtkAlgorithm* stage) {
  std::vector<vtkAlgorithm*> found;
  AddConsumers(stage, found);
  return found;
}

void WatchRuns(vtkAlgorithm* algorithm, vtkCommand* observer) {
  if (algorithm->HasObserver(UpstreamFailureEvent))
    return;
  algorithm->AddObserver(UpstreamFailureEvent, observer);
  algorithm->AddObserver(vtkCommand::StartEvent, observer);
  algorithm->AddObserver(vtkCommand::EndEvent, observer);
}

} // namespace sonde
