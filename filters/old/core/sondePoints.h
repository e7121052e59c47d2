// The places at which a filter that takes "an image, or any points" computes, in batches.
//
// An image, in any partition, gives an image. Any other data set gives a copy of itself with the
// new arrays on its points, or on its cells if that is where the quantities lie.
#ifndef sondePoints_h
#define sondePoints_h

#include "sondeJob.h"

#include <algorithm>
#include <functional>

namespace sonde {

// Sample (i, j, k) lies at Origin + i Steps[0] + j Steps[1] + k Steps[2] + Positions(i, j, k).
struct Batch {
  Index Size{};
  Vector Origin{};
  std::array<Vector, 3> Steps{};
  Fields Positions;
  Fields Weight; // 0 for a sample that another batch or rank counts in a sum, else 1
  std::vector<Fields> Quantities;
  std::vector<Fields> Results; // not yet filled
};

// Fills the members size, origin and step, with which the kernels' structs describe a lattice.
template <class Lattice>
void PlaceLattice(Lattice& lattice, const Index& size, const Vector& origin,
                  const std::array<Vector, 3>& steps) {
  for (size_t axis = 0; axis < 3; ++axis) {
    lattice.size[axis] = size[axis];
    lattice.origin[axis] = origin[axis];
    std::copy_n(steps[axis].begin(), 3, lattice.step[axis]);
  }
}

template <class Lattice>
void PlaceLattice(Lattice& lattice, const Grid& grid) {
  PlaceLattice(lattice, grid.Whole().Size, grid.Position({}),
               {grid.Step(0), grid.Step(1), grid.Step(2)});
}

// Millimetres in a value of the property LengthUnit.
double MillimetresIn(int unit);

// For Describe(), on a port that gives Gives::ImageOrInputType.
void DeclarePoints(Job& job, int port, const std::vector<Quantity>& quantities);

// Collective; `compute` is not, and runs any number of times on a rank. The first input is used.
void ForEachBatch(Job& job, int port, const std::vector<Quantity>& quantities,
                  const std::vector<ArraySpec>& results,
                  const std::function<void(const Batch&)>& compute);

// The same for a filter that only reads the first input's points or cells, whatever its type.
void ForEachInputBatch(Job& job, const std::vector<Quantity>& quantities,
                       const std::function<void(const Batch&)>& read);

} // namespace sonde

#endif
