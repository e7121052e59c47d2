// A VTK array over strided memory that a simulation owns.
#ifndef sondeBorrowedArray_h
#define sondeBorrowedArray_h

#include <sonde/core.h>

#include <vtkDataArray.h>
#include <vtkSmartPointer.h>

namespace sonde {

// `first` views the first component; the others follow at `component_stride` elements.
vtkSmartPointer<vtkDataArray> BorrowArray(const sonde_field& first, int components,
                                          int64_t component_stride);

} // namespace sonde

#endif
