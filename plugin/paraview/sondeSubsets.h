// Keeps Extract Subset from ending the process on several ranks.
//
// A sample rate above 1 leaves gaps between the ranks' pieces. The filter closes them with points
// that it sends through vtkFieldDataSerializer, which knows only float, double, int and vtkIdType,
// and fails an assertion on any other type: Valid, RGB, a ghost array or a FITS file's 16 bits.
#ifndef sondeSubsets_h
#define sondeSubsets_h

class vtkAlgorithm;

namespace sonde {

// Each Extract Subset behind the stage then works on wider copies of such arrays, and its results
// get the former types back.
void ProtectSubsetsBehind(vtkAlgorithm* stage);

} // namespace sonde

#endif
