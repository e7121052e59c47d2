#include "sondeSubsets.h"

#include "sondeOverlap.h"

#include <vtkCallbackCommand.h>
#include <vtkClientServerInterpreter.h>
#include <vtkClientServerInterpreterInitializer.h>
#include <vtkDataArray.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkNew.h>
#include <vtkPVExtractVOI.h>
#include <vtkPVSessionBase.h>
#include <vtkPVXMLElement.h>
#include <vtkPointData.h>
#include <vtkProcessModule.h>
#include <vtkSIProxyDefinitionManager.h>
#include <vtkSessionIterator.h>
#include <vtkSmartPointer.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkStructuredExtent.h>

#include <algorithm>

namespace sonde {
namespace {

bool CanBeSent(int type) {
  return type == VTK_FLOAT || type == VTK_DOUBLE || type == VTK_INT || type == VTK_ID_TYPE;
}

// The copy takes the array's place, and so its role as the active scalars.
void Convert(vtkPointData* arrays, vtkDataArray* array, int type) {
  const auto copy = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(type));
  copy->DeepCopy(array);
  arrays->AddArray(copy);
}

void Widen(vtkPointData* arrays) {
  for (int i = 0; i < arrays->GetNumberOfArrays(); ++i)
    if (vtkDataArray* array = arrays->GetArray(i);
        array && array->GetName() && !CanBeSent(array->GetDataType()))
      Convert(arrays, array, array->GetDataTypeSize() < 4 ? VTK_INT : VTK_ID_TYPE);
}

void Narrow(vtkPointData* arrays, vtkPointData* models) {
  for (int i = 0; i < arrays->GetNumberOfArrays(); ++i) {
    vtkDataArray* array = arrays->GetArray(i);
    vtkDataArray* model = array ? models->GetArray(array->GetName()) : nullptr;
    if (model && model->GetDataType() != array->GetDataType())
      Convert(arrays, array, model->GetDataType());
  }
}

Extent RegionOf(vtkPVExtractVOI* subset) {
  Extent region{};
  subset->GetVOI(region.data());
  if (const int* whole =
          subset->GetInputInformation()->Get(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT()))
    vtkStructuredExtent::Clamp(region.data(), whole);
  return region;
}

// Other filters share the input, so a copy stands in for it during each run.
class StandIn : public vtkCommand {
public:
  static StandIn* New() { return new StandIn; }

  void Execute(vtkObject* caller, unsigned long event, void*) override {
    auto* subset = static_cast<vtkPVExtractVOI*>(caller);
    const int* rates = subset->GetSampleRate();
    vtkInformation* connection = subset->GetInputInformation();
    if (event == StartEvent && *std::max_element(rates, rates + 3) > 1) {
      Input = vtkDataSet::GetData(connection);
      if (!Input)
        return;
      const auto copy = vtk::TakeSmartPointer(Input->NewInstance());
      copy->ShallowCopy(Input);
      if (auto* image = vtkImageData::SafeDownCast(copy))
        ExtendToNextSamples(image, RegionOf(subset), rates);
      Widen(copy->GetPointData());
      connection->Set(vtkDataObject::DATA_OBJECT(), copy);
    } else if (event == EndEvent && Input) {
      if (vtkDataSet* output = vtkDataSet::GetData(subset->GetOutputInformation(0)))
        Narrow(output->GetPointData(), Input->GetPointData());
      connection->Set(vtkDataObject::DATA_OBJECT(), Input);
      Input = nullptr;
    }
  }

private:
  vtkSmartPointer<vtkDataSet> Input;
};

constexpr const char* ProtectedClass = "vtkSondeExtractSubset";

vtkObjectBase* NewSubset(void*) {
  vtkPVExtractVOI* subset = vtkPVExtractVOI::New();
  const vtkNew<StandIn> stand_in;
  subset->AddObserver(vtkCommand::StartEvent, stand_in);
  subset->AddObserver(vtkCommand::EndEvent, stand_in);
  return subset;
}

void Register(vtkClientServerInterpreter* interpreter) {
  interpreter->AddNewInstanceFunction(ProtectedClass, NewSubset);
}

// ParaView lets no plugin replace a class, but the proxy may name another. States do not hold it.
void RedirectProxies() {
  const auto next =
      vtk::TakeSmartPointer(vtkProcessModule::GetProcessModule()->NewSessionIterator());
  for (next->InitTraversal(); !next->IsDoneWithTraversal(); next->GoToNextItem())
    if (auto* session = vtkPVSessionBase::SafeDownCast(next->GetCurrentSession()))
      if (vtkPVXMLElement* proxy = session->GetProxyDefinitionManager()->GetProxyDefinition(
              "filters", "ExtractGrid", false))
        proxy->SetAttribute("class", ProtectedClass);
}

} // namespace

void ProtectSubsets() {
  vtkProcessModule* process = vtkProcessModule::GetProcessModule();
  if (!process || process->GetNumberOfLocalPartitions() < 2)
    return;
  vtkClientServerInterpreterInitializer::GetInitializer()->RegisterCallback(Register);
  RedirectProxies();
  const vtkNew<vtkCallbackCommand> on_session;
  on_session->SetCallback([](vtkObject*, unsigned long, void*, void*) { RedirectProxies(); });
  process->AddObserver(vtkCommand::ConnectionCreatedEvent, on_session);
}

} // namespace sonde
