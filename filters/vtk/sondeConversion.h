// VTK's data as a stage's inputs, and a stage's outputs as VTK's data. Neither copies the samples.
#ifndef sondeConversion_h
#define sondeConversion_h

#include <sonde/host.h>

#include <vtkDataSetAttributes.h>

#include <array>
#include <utility>

class vtkDataObject;
class vtkInformation;

namespace sonde {

inline constexpr std::array Roles{std::pair{SONDE_SCALARS, vtkDataSetAttributes::SCALARS},
                                  std::pair{SONDE_VECTORS, vtkDataSetAttributes::VECTORS},
                                  std::pair{SONDE_TENSORS, vtkDataSetAttributes::TENSORS},
                                  std::pair{SONDE_NORMALS, vtkDataSetAttributes::NORMALS}};

// The result holds references to the arrays. Throws std::bad_alloc.
sonde_data* Lend(vtkDataObject* object);
// The text file that a table was read from, in its place. Throws std::bad_alloc.
sonde_data* LendTableFile(vtkDataObject* table, const char* path, const char* separators);

// The callbacks allocate and release of sonde_host: a result is a VTK array from the start.
void* AllocateResult(void* user, sonde_type type, int components, int64_t tuples, void** owner);
void ReleaseObject(void* object);

// `input` is the first input, of which a port of SONDE_PORT_LIKE_INPUT may give a copy.
void Take(const sonde_data* result, vtkDataObject* input, vtkDataObject* output);
// An image's extent, as VTK writes it.
void ExtentOf(const int64_t first[3], const int64_t size[3], int extent[6]);
// VTK's imaging filters allocate their results by this, before the stage has run.
void DeclareScalars(const sonde_data* described, vtkInformation* output);

} // namespace sonde

#endif
