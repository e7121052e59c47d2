// Keeps Extract Subset from ending the process on several ranks.
//
// A sample rate above 1 leaves gaps between the ranks' pieces. The filter closes them with points
// that it sends through vtkFieldDataSerializer, which knows only float, double, int and vtkIdType,
// and fails an assertion on any other type: Valid, RGB, a ghost array or a FITS file's 16 bits.
// With any type it fails another where an image has gaps along some of its cuts and not along all.
#ifndef sondeSubsets_h
#define sondeSubsets_h

namespace sonde {

// For the plugin's loading. The filter then gets an image's pieces with an overlap that leaves no
// gaps. Of other grids it gets wider copies of such arrays, and its results their former types.
void ProtectSubsets();

} // namespace sonde

#endif
