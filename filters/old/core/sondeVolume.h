// An input on a lattice, seen as one grid however it is cut into blocks and ranks.
#ifndef sondeVolume_h
#define sondeVolume_h

#include "sondeFields.h"
#include "sondeLayout.h"

namespace sonde {

class Volume {
public:
  // Collective. The samples are the points or the cells, whichever hold `quantities`.
  Volume(const Input& input, const std::vector<Quantity>& quantities);

  const Grid& GetGrid() const { return Lattice.Grid; }
  // Of all ranks.
  const std::vector<Block>& GetBlocks() const { return Lattice.Blocks; }
  Association GetPlace() const { return Place; }

  // Collective; each rank asks for boxes of its own choice, or for none. A box that one block of
  // this rank holds is viewed in place; any other is assembled from the blocks that own its parts.
  // A box may reach beyond the grid along an axis with a `period`: sample i + period is sample i.
  std::vector<Fields> Fetch(const Quantity& quantity, const std::vector<Box>& boxes,
                            const Index& period = {}) const;
  Fields Fetch(const Quantity& quantity, const Box& box, const Index& period = {}) const;

  // `box` of one of this rank's blocks, in place. Not collective.
  Fields View(const Quantity& quantity, const Block& block, const Box& box) const;

private:
  // A block's part of a requested box, in the grid's indices and from the box's corner.
  struct Part {
    const Block* Owner;
    Box Source, Target;
  };
  std::vector<Part> PartsOf(const Box& box, const Index& period) const;

  Team* Ranks;
  bool Marked;
  Association Place;
  Layout Lattice;
};

} // namespace sonde

#endif
