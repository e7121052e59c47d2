#include "sondeMessage.h"

#include "sondeError.h"

#include <vtkDataArray.h>
#include <vtkFieldData.h>
#include <vtkStringArray.h>

namespace sonde {
namespace {

size_t WordsFor(int64_t bytes) { return static_cast<size_t>(bytes + 7) / 8; }

int64_t Bytes(vtkAbstractArray* array) {
  return array->GetNumberOfValues() * array->GetDataTypeSize();
}

std::string TextOf(const char* text) { return text ? text : ""; }

} // namespace

void* Message::Extend(int64_t bytes) {
  const size_t start = Words.size();
  Words.resize(start + WordsFor(bytes));
  return Words.data() + start;
}

const void* Message::Consume(int64_t bytes) {
  if (WordsFor(bytes) > Words.size() - Position)
    Fail("The ranks disagree about this filter. Give it the same properties on every rank.");
  const void* start = Words.data() + Position;
  Position += WordsFor(bytes);
  return start;
}

void Message::Put(const std::string& text) {
  Put(text.size());
  text.copy(static_cast<char*>(Extend(static_cast<int64_t>(text.size()))), text.size());
}

void Message::Take(std::string& text) {
  const auto size = Take<size_t>();
  text.assign(static_cast<const char*>(Consume(static_cast<int64_t>(size))), size);
}

void Message::PutArrays(vtkFieldData* arrays) {
  Put(arrays->GetNumberOfArrays());
  for (int i = 0; i < arrays->GetNumberOfArrays(); ++i) {
    vtkAbstractArray* array = arrays->GetAbstractArray(i);
    const int type = !array->IsNumeric()               ? VTK_STRING
                     : array->GetDataType() == VTK_BIT ? VTK_UNSIGNED_CHAR
                                                       : array->GetDataType();
    Put(type);
    Put(TextOf(array->GetName()));
    Put(array->GetNumberOfComponents());
    Put(array->GetNumberOfTuples());
    for (int component = 0; component < array->GetNumberOfComponents(); ++component)
      Put(TextOf(array->GetComponentName(component)));
    if (type == VTK_STRING) {
      for (vtkIdType value = 0; value < array->GetNumberOfValues(); ++value)
        Put(std::string(array->GetVariantValue(value).ToString()));
    } else if (array->GetNumberOfValues() > 0) {
      const auto packed = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(type));
      packed->DeepCopy(array);
      std::memcpy(Extend(Bytes(packed)), packed->GetVoidPointer(0), Bytes(packed));
    }
  }
}

vtkSmartPointer<vtkFieldData> Message::TakeArrays() {
  auto arrays = vtkSmartPointer<vtkFieldData>::New();
  for (int remaining = Take<int>(); remaining > 0; --remaining) {
    const auto array = vtk::TakeSmartPointer(vtkAbstractArray::CreateArray(Take<int>()));
    array->SetName(Take<std::string>().c_str());
    array->SetNumberOfComponents(Take<int>());
    array->SetNumberOfTuples(Take<vtkIdType>());
    for (int component = 0; component < array->GetNumberOfComponents(); ++component)
      if (const auto name = Take<std::string>(); !name.empty())
        array->SetComponentName(component, name.c_str());
    if (auto* strings = vtkStringArray::SafeDownCast(array)) {
      for (vtkIdType value = 0; value < strings->GetNumberOfValues(); ++value)
        strings->SetValue(value, Take<std::string>());
    } else if (array->GetNumberOfValues() > 0) {
      std::memcpy(array->GetVoidPointer(0), Consume(Bytes(array)), Bytes(array));
    }
    arrays->AddArray(array);
  }
  return arrays;
}

} // namespace sonde
