// Fits the blocks of an input, from all ranks, into one grid.
#ifndef sondeLayout_h
#define sondeLayout_h

#include "sondeGrid.h"
#include "sondeInput.h"

namespace sonde {

struct Block {
  int Rank = 0;
  vtkDataSet* Data = nullptr; // null on the other ranks
  Box Stored;                 // all that its arrays hold
  Box Held;                   // without ghosts; blocks of point data may share a face
  std::vector<Box> Owned;     // the parts of Held that no earlier block holds
};

struct Layout {
  sonde::Grid Grid;
  std::vector<Block> Blocks; // the same on every rank, in the order of the ranks
};

// Collective. Blocks are placed by their coordinates, not their extents. Fails on curved grids,
// mixed resolution and gaps.
Layout FindLayout(const Input& input, Association place);

} // namespace sonde

#endif
