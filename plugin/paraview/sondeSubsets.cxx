#include "sondeSubsets.h"

#include "sondeConsumers.h"

#include <vtkAlgorithm.h>
#include <vtkCommand.h>
#include <vtkDataArray.h>
#include <vtkDataSet.h>
#include <vtkInformation.h>
#include <vtkMultiProcessController.h>
#include <vtkPointData.h>
#include <vtkSmartPointer.h>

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

class Widening : public vtkCommand {
public:
  static Widening* New() { return new Widening; }

  void Execute(vtkObject* caller, unsigned long event, void*) override {
    auto* subset = static_cast<vtkAlgorithm*>(caller);
    if (event == StartEvent)
      Widen(subset->GetInputInformation(0, 0));
    else if (event == EndEvent && Input)
      Narrow(subset->GetInputInformation(0, 0),
             vtkDataSet::GetData(subset->GetOutputInformation(0)));
  }

private:
  // Other filters share the input, so a copy stands in for it during the run.
  void Widen(vtkInformation* connection) {
    Input = vtkDataSet::GetData(connection);
    if (!Input)
      return;
    const auto wide = vtk::TakeSmartPointer(Input->NewInstance());
    wide->ShallowCopy(Input);
    for (int i = 0; i < Input->GetPointData()->GetNumberOfArrays(); ++i)
      if (vtkDataArray* array = Input->GetPointData()->GetArray(i);
          array && array->GetName() && !CanBeSent(array->GetDataType()))
        Convert(wide->GetPointData(), array, array->GetDataTypeSize() < 4 ? VTK_INT : VTK_ID_TYPE);
    connection->Set(vtkDataObject::DATA_OBJECT(), wide);
  }

  void Narrow(vtkInformation* connection, vtkDataSet* output) {
    for (int i = 0; output && i < output->GetPointData()->GetNumberOfArrays(); ++i) {
      vtkDataArray* array = output->GetPointData()->GetArray(i);
      vtkDataArray* model = array ? Input->GetPointData()->GetArray(array->GetName()) : nullptr;
      if (model && model->GetDataType() != array->GetDataType())
        Convert(output->GetPointData(), array, model->GetDataType());
    }
    connection->Set(vtkDataObject::DATA_OBJECT(), Input);
    Input = nullptr;
  }

  vtkSmartPointer<vtkDataSet> Input;
};

} // namespace

void ProtectSubsetsBehind(vtkAlgorithm* stage) {
  vtkMultiProcessController* ranks = vtkMultiProcessController::GetGlobalController();
  if (!ranks || ranks->GetNumberOfProcesses() < 2)
    return;
  for (vtkAlgorithm* consumer : ConsumersOf(stage))
    if (consumer->IsA("vtkPVExtractVOI"))
      WatchRuns(consumer, vtkSmartPointer<Widening>::New());
}

} // namespace sonde
