// This rank's piece of an image result.
#ifndef sondeImage_h
#define sondeImage_h

#include "sondeFields.h"
#include "sondeGrid.h"

class vtkImageData;
class vtkInformation;

namespace sonde {

enum class Cut {
  AnyAxis,
  KeepZ,  // a spectrum stays whole; images with the same x and y are cut alike
  OneRank // all on the first rank
};

// Which piece of its output the pipeline wants from this rank.
struct PieceRequest {
  int Piece = 0;
  int Pieces = 1;
  int GhostLevels = 0;
};

// States a grid in a port's information, where later filters look for it.
void DeclareGrid(vtkInformation* port, const Grid& grid);
void DeclareNoGrid(vtkInformation* port);

class Image {
public:
  Image(vtkImageData* output, const Grid& grid, Cut cut, const PieceRequest& request);

  vtkImageData* Get() const { return Output; }
  // The samples to fill. Empty on a rank with no piece; neighbouring pieces overlap.
  const Box& GetBox() const { return Filled; }
  // The part of the box that no other rank counts: sums go over this.
  const Box& GetOwnedBox() const { return Owned; }

  // A point array over the box, not yet filled.
  Fields Add(const ArraySpec& spec) const;

private:
  vtkImageData* Output;
  Box Filled, Owned;
};

} // namespace sonde

#endif
