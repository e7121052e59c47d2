#include "sondeBorrowedArray.h"

#include "sondeFieldSource.h"

#include <vtkAOSDataArrayTemplate.h>
#include <vtkArrayIteratorTemplate.h>
#include <vtkGenericDataArray.h>
#include <vtkObjectFactory.h>

namespace sonde {
namespace {

// Sonde's filters and VTK's generic ones read the simulation's memory in place. Code that asks for
// a pointer, or writes, gets a packed copy.
template <class T>
class StridedArray : public vtkGenericDataArray<StridedArray<T>, T>, public FieldSource {
  using Generic = vtkGenericDataArray<StridedArray<T>, T>;

public:
  vtkAbstractTemplateTypeMacro(StridedArray<T>, Generic);
  vtkAOSArrayNewInstanceMacro(StridedArray<T>);
  using ValueType = T;
  static StridedArray* New() { VTK_STANDARD_NEW_BODY(StridedArray<T>); }

  void Borrow(const sonde_field& first, int components, int64_t component_stride) {
    First = first;
    ComponentStride = component_stride;
    this->SetNumberOfComponents(components);
    this->Size = first.size[0] * first.size[1] * first.size[2] * components;
    this->MaxId = this->Size - 1;
  }

  sonde_field GetField(int component) const override {
    if (!Copy.empty())
      return sonde_field_component(Copy.data(), First.type, First.size[0], First.size[1],
                                   First.size[2], this->NumberOfComponents, component);
    sonde_field field = First;
    field.data = static_cast<T*>(First.data) + component * ComponentStride;
    return field;
  }

  T GetTypedComponent(vtkIdType tuple, int component) const {
    if (!Copy.empty())
      return Copy[tuple * this->NumberOfComponents + component];
    const int64_t row = tuple / First.size[0];
    return static_cast<const T*>(
        First
            .data)[tuple % First.size[0] * First.stride[0] + row % First.size[1] * First.stride[1] +
                   row / First.size[1] * First.stride[2] + component * ComponentStride];
  }
  T GetValue(vtkIdType i) const {
    return GetTypedComponent(i / this->NumberOfComponents,
                             static_cast<int>(i % this->NumberOfComponents));
  }
  void GetTypedTuple(vtkIdType tuple, T* values) const {
    for (int component = 0; component < this->NumberOfComponents; ++component)
      values[component] = GetTypedComponent(tuple, component);
  }

  void SetValue(vtkIdType i, T value) { Packed()[i] = value; }
  void SetTypedComponent(vtkIdType tuple, int component, T value) {
    SetValue(tuple * this->NumberOfComponents + component, value);
  }
  void SetTypedTuple(vtkIdType tuple, const T* values) {
    std::copy_n(values, this->NumberOfComponents, Packed() + tuple * this->NumberOfComponents);
  }

  void* GetVoidPointer(vtkIdType i) override { return Packed() + i; }
  bool HasStandardMemoryLayout() const override { return false; }
  vtkArrayIterator* NewIterator() override {
    auto* iterator = vtkArrayIteratorTemplate<T>::New();
    iterator->Initialize(this);
    return iterator;
  }

  bool AllocateTuples(vtkIdType tuples) { return ReallocateTuples(tuples); }
  bool ReallocateTuples(vtkIdType tuples) {
    Packed();
    Copy.resize(std::max<vtkIdType>(tuples * this->NumberOfComponents, 1));
    return true;
  }

private:
  T* Packed() {
    if (Copy.empty()) {
      std::vector<T> values(this->GetNumberOfValues());
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = GetValue(static_cast<vtkIdType>(i));
      Copy = std::move(values);
    }
    return Copy.data();
  }

  sonde_field First{};
  int64_t ComponentStride = 1;
  std::vector<T> Copy;
};

template <class T>
vtkSmartPointer<vtkDataArray> Borrow(const sonde_field& first, int components, int64_t stride) {
  const sonde_field packed = sonde_field_component(first.data, first.type, first.size[0],
                                                   first.size[1], first.size[2], components, 0);
  if (stride == 1 && std::equal(first.stride, first.stride + 3, packed.stride)) {
    auto array =
        vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(vtkTypeTraits<T>::VTK_TYPE_ID));
    array->SetNumberOfComponents(components);
    array->SetVoidArray(first.data, packed.stride[2] * first.size[2], 1);
    return array;
  }
  const auto array = vtkSmartPointer<StridedArray<T>>::New();
  array->Borrow(first, components, stride);
  return array;
}

} // namespace

vtkSmartPointer<vtkDataArray> BorrowArray(const sonde_field& first, int components,
                                          int64_t component_stride) {
  const auto borrow = first.type == SONDE_FLOAT32   ? Borrow<float>
                      : first.type == SONDE_FLOAT64 ? Borrow<double>
                                                    : Borrow<int>;
  return borrow(first, components, component_stride);
}

} // namespace sonde
