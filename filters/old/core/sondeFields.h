// VTK arrays as the kernels' strided views.
#ifndef sondeFields_h
#define sondeFields_h

#include "sondeBox.h"
#include "../../vtk/sondeFieldSource.h"

#include <sonde/core.h>

#include <vtkDataArray.h>
#include <vtkDataSetAttributes.h>
#include <vtkSmartPointer.h>

#include <string>

namespace sonde {

// A view of each component of one quantity, and what keeps their memory alive.
struct Fields {
  std::vector<sonde_field> Components;
  vtkSmartPointer<vtkDataArray> Storage;

  const sonde_field& operator[](size_t component) const { return Components[component]; }
  // `box` counts from the corner of these fields.
  Fields Window(const Box& box) const;
  void CopyTo(sonde_field* fields) const;
};


// Interleaved and component-separated arrays are viewed in place; other kinds are copied.
Fields ViewArray(vtkDataArray* array, const Index& size);
Fields ConstantFields(const std::vector<double>& values);
// A new interleaved array, not yet filled. Kernels write float32, float64 and uint8.
Fields AllocateFields(const Index& size, int components, sonde_type type);

// Between fields of one size. `to` has an output type.
void CopyField(const sonde_field& from, const sonde_field& to);
std::vector<double> ReadField(const sonde_field& field, int64_t count);

// What a filter adds to an output.
struct ArraySpec {
  std::string Name;
  int Components = 1;
  sonde_type Type = SONDE_FLOAT32;
  std::vector<std::string> ComponentNames{};
};
// Not yet filled. The first with one component becomes the active scalars, and the first with
// three the active vectors.
Fields AddArray(vtkDataSetAttributes* arrays, const ArraySpec& spec, const Index& size);

} // namespace sonde

#endif
