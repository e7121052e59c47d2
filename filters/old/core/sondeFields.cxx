#include "sondeFields.h"

#include "sondeError.h"

#include <core/memory.h>

#include <vtkDoubleArray.h>
#include <vtkSOADataArrayTemplate.h>
#include <vtkVersionMacros.h>

#include <type_traits>

namespace sonde {
namespace {

template <class T>
constexpr sonde_type TypeOf() {
  if constexpr (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? SONDE_FLOAT32 : SONDE_FLOAT64;
  else if constexpr (std::is_signed_v<T>)
    return sizeof(T) == 1   ? SONDE_INT8
           : sizeof(T) == 2 ? SONDE_INT16
           : sizeof(T) == 4 ? SONDE_INT32
                            : SONDE_INT64;
  else
    return sizeof(T) == 1   ? SONDE_UINT8
           : sizeof(T) == 2 ? SONDE_UINT16
           : sizeof(T) == 4 ? SONDE_UINT32
                            : SONDE_UINT64;
}

// Before VTK 9.7, GetVoidPointer() makes such an array interleaved, and only a subclass can tell.
template <class T>
struct SeparatedArray : vtkSOADataArrayTemplate<T> {
  static bool IsStillSeparated([[maybe_unused]] vtkSOADataArrayTemplate<T>* array) {
#if VTK_VERSION_NUMBER < VTK_VERSION_CHECK(9, 7, 0)
    return array->*(&SeparatedArray::StorageType) == SeparatedArray::SOA;
#else
    return true;
#endif
  }
};

template <class T>
std::vector<sonde_field> ViewInPlace(vtkDataArray* array, const Index& size) {
  auto* separated = vtkSOADataArrayTemplate<T>::FastDownCast(array);
  const int count = array->GetNumberOfComponents();
  std::vector<sonde_field> fields;
  for (int component = 0; component < count; ++component) {
    if (separated && SeparatedArray<T>::IsStillSeparated(separated))
      fields.push_back(sonde_field_dense(separated->GetComponentArrayPointer(component),
                                         TypeOf<T>(), size[0], size[1], size[2]));
    else if (separated || vtkAOSDataArrayTemplate<T>::FastDownCast(array))
      fields.push_back(sonde_field_component(array->GetVoidPointer(0), TypeOf<T>(), size[0],
                                             size[1], size[2], count, component));
  }
  return fields;
}

} // namespace

Fields Fields::Window(const Box& box) const {
  Fields window = *this;
  for (sonde_field& field : window.Components)
    field = sonde_field_window(&field, box.First.data(), box.Size.data());
  return window;
}

void Fields::CopyTo(sonde_field* fields) const {
  std::copy(Components.begin(), Components.end(), fields);
}

Fields ViewArray(vtkDataArray* array, const Index& size) {
  const int64_t count = Box{{}, size}.Count();
  if (array->GetNumberOfTuples() != count)
    Fail("The array '", array->GetName() ? array->GetName() : "", "' has ",
         array->GetNumberOfTuples(), " values, but its grid has ", count,
         " samples. Correct the source of the data.");
  Fields fields{{}, array};
  if (const auto* source = dynamic_cast<const FieldSource*>(array)) {
    for (int component = 0; component < array->GetNumberOfComponents(); ++component)
      fields.Components.push_back(source->GetField(component));
    if (std::equal(size.begin(), size.end(), fields[0].size))
      return fields;
    fields.Components.clear();
  }
  switch (array->GetDataType()) {
    vtkTemplateMacro(fields.Components = ViewInPlace<VTK_TT>(array, size));
  default:
    break;
  }
  if (fields.Components.empty()) {
    fields.Storage = vtkSmartPointer<vtkDoubleArray>::New();
    fields.Storage->DeepCopy(array);
    fields.Components = ViewInPlace<double>(fields.Storage, size);
  }
  return fields;
}

Fields ConstantFields(const std::vector<double>& values) {
  Fields fields;
  for (const double value : values)
    fields.Components.push_back(sonde_field_constant(value));
  return fields;
}

Fields AllocateFields(const Index& size, int components, sonde_type type) {
  constexpr std::array types{
      VTK_FLOAT,          VTK_DOUBLE, VTK_SIGNED_CHAR,  VTK_UNSIGNED_CHAR, VTK_SHORT,
      VTK_UNSIGNED_SHORT, VTK_INT,    VTK_UNSIGNED_INT, VTK_LONG_LONG,     VTK_UNSIGNED_LONG_LONG};
  const auto array = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(types[type]));
  array->SetNumberOfComponents(components);
  const int64_t values = Box{{}, size}.Count() * components;
  if (values > 0) {
    void* memory = sonde_take_memory(values * sonde_type_bytes(type));
    if (!memory) // VTK's own allocation would print an error of its own
      throw std::bad_alloc();
    array->SetVoidArray(memory, values, 0, vtkAbstractArray::VTK_DATA_ARRAY_USER_DEFINED);
    array->SetArrayFreeFunction(sonde_free);
  }
  return ViewArray(array, size);
}

Fields AddArray(vtkDataSetAttributes* arrays, const ArraySpec& spec, const Index& size) {
  Fields fields = AllocateFields(size, spec.Components, spec.Type);
  fields.Storage->SetName(spec.Name.c_str());
  for (size_t i = 0; i < spec.ComponentNames.size(); ++i)
    fields.Storage->SetComponentName(static_cast<vtkIdType>(i), spec.ComponentNames[i].c_str());
  arrays->AddArray(fields.Storage);
  if (spec.Components == 1 && !arrays->GetScalars())
    arrays->SetActiveScalars(spec.Name.c_str());
  if (spec.Components == 3 && !arrays->GetVectors())
    arrays->SetActiveVectors(spec.Name.c_str());
  return fields;
}

void CopyField(const sonde_field& from, const sonde_field& to) {
  std::array<double, 2048> run;
  const int64_t count = to.size[0] * to.size[1] * to.size[2], most = run.size();
  for (int64_t done = 0; done < count; done += most) {
    sonde_field_read(&from, done, std::min(most, count - done), to.type, run.data());
    sonde_field_write(&to, done, std::min(most, count - done), to.type, run.data());
  }
}

std::vector<double> ReadField(const sonde_field& field, int64_t count) {
  std::vector<double> values(count);
  sonde_field_read(&field, 0, count, SONDE_FLOAT64, values.data());
  return values;
}

} // namespace sonde
