// A box of lattice indices.
#ifndef sondeBox_h
#define sondeBox_h

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace sonde {

using Index = std::array<int64_t, 3>;

struct Box {
  Index First{};
  Index Size{};

  int64_t End(int axis) const { return First[axis] + Size[axis]; }
  bool Empty() const { return Size[0] <= 0 || Size[1] <= 0 || Size[2] <= 0; }
  int64_t Count() const { return Empty() ? 0 : Size[0] * Size[1] * Size[2]; }
  bool operator==(const Box& other) const { return First == other.First && Size == other.Size; }
  bool Contains(const Box& other) const { return other.Empty() || Clipped(other) == other; }

  // The part that lies in `limit`.
  Box Clipped(const Box& limit) const {
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.First[axis] = std::max(First[axis], limit.First[axis]);
      box.Size[axis] = std::min(End(axis), limit.End(axis)) - box.First[axis];
    }
    return box.Empty() ? Box{} : box;
  }

  // An empty box stays empty.
  Box Grown(const Index& margin) const {
    Box box = *this;
    for (int axis = 0; axis < 3 && !Empty(); ++axis) {
      box.First[axis] -= margin[axis];
      box.Size[axis] += 2 * margin[axis];
    }
    return box;
  }

  Box Shifted(const Index& shift) const {
    return {{First[0] + shift[0], First[1] + shift[1], First[2] + shift[2]}, Size};
  }

  // This box in indices that start at the corner of `outer`.
  Box Within(const Box& outer) const {
    return Shifted({-outer.First[0], -outer.First[1], -outer.First[2]});
  }

  // This box with another range along one axis.
  Box With(int axis, int64_t first, int64_t size) const {
    Box box = *this;
    box.First[axis] = first;
    box.Size[axis] = size;
    return box;
  }

  // What is left without `hole`, as disjoint boxes.
  std::vector<Box> Without(const Box& hole) const {
    const Box cut = Clipped(hole);
    if (cut.Empty())
      return {*this};
    std::vector<Box> parts;
    Box rest = *this;
    for (int axis = 0; axis < 3; ++axis) {
      for (const Box& part : {rest.With(axis, First[axis], cut.First[axis] - First[axis]),
                              rest.With(axis, cut.End(axis), End(axis) - cut.End(axis))})
        if (!part.Empty())
          parts.push_back(part);
      rest = rest.With(axis, cut.First[axis], cut.Size[axis]);
    }
    return parts;
  }
};

} // namespace sonde

#endif
