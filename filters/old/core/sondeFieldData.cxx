#include "sondeFieldData.h"

#include <vtkDoubleArray.h>
#include <vtkNew.h>
#include <vtkStringArray.h>

#include <algorithm>

namespace sonde {

std::vector<double> FieldData::GetNumbers(const std::string& name) const {
  vtkDataArray* array = Arrays->GetArray(name.c_str());
  if (!array)
    return {};
  std::vector<double> values(array->GetNumberOfValues());
  for (vtkIdType tuple = 0; tuple < array->GetNumberOfTuples(); ++tuple)
    array->GetTuple(tuple, values.data() + tuple * array->GetNumberOfComponents());
  return values;
}

std::optional<double> FieldData::GetNumber(const std::string& name) const {
  const std::vector<double> values = GetNumbers(name);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::optional<std::string> FieldData::GetText(const std::string& name) const {
  auto* array = vtkStringArray::SafeDownCast(Arrays->GetAbstractArray(name.c_str()));
  if (!array || array->GetNumberOfValues() == 0)
    return std::nullopt;
  return array->GetValue(0);
}

void FieldData::Set(const std::string& name, const std::vector<double>& values) {
  vtkNew<vtkDoubleArray> array;
  array->SetName(name.c_str());
  array->SetNumberOfValues(static_cast<vtkIdType>(values.size()));
  std::copy(values.begin(), values.end(), array->GetPointer(0));
  Arrays->AddArray(array);
}

void FieldData::Set(const std::string& name, const std::string& text) {
  vtkNew<vtkStringArray> array;
  array->SetName(name.c_str());
  array->InsertNextValue(text);
  Arrays->AddArray(array);
}

void FieldData::AddMissing(vtkFieldData* other) {
  for (int i = 0; other && i < other->GetNumberOfArrays(); ++i) {
    vtkAbstractArray* array = other->GetAbstractArray(i);
    if (array->GetName() && !Arrays->HasArray(array->GetName()))
      Arrays->AddArray(array);
  }
}

} // namespace sonde
