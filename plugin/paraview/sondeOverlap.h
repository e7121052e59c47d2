// Lets the ranks' pieces of an image overlap so far that thinning them out leaves no gaps.
#ifndef sondeOverlap_h
#define sondeOverlap_h

#include <array>

class vtkImageData;

namespace sonde {

// As VTK writes it: the first and the last index along each axis.
using Extent = std::array<int, 6>;

// Collective. Extends the piece to the next of the samples that are kept: one in `rates`, counted
// from the corner of `region`. It does nothing unless all pieces have point data alone, and alike.
void ExtendToNextSamples(vtkImageData* piece, const Extent& region, const int rates[3]);

} // namespace sonde

#endif
