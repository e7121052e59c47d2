// Where the samples of a lattice lie in space.
#ifndef sondeGrid_h
#define sondeGrid_h

#include "sondeBox.h"

namespace sonde {

using Vector = std::array<double, 3>;

// A sample is a point, or the centre of a cell. Indices count from 0 over the whole grid.
struct Axis {
  int64_t Size = 1;
  int64_t ExtentStart = 0; // VTK's index for sample 0
  double Spacing = 1.0;    // may be negative; the mean on a stretched axis
  // Each sample's coordinate on a stretched axis, ascending or descending; else empty.
  std::vector<double> Stretched{};
  // For cell data on an axis with a thickness, the Size + 1 walls; else empty.
  std::vector<double> Walls{};

  double Coordinate(int64_t sample) const {
    return Stretched.empty() ? static_cast<double>(ExtentStart + sample) * Spacing
                             : Stretched[sample];
  }
};

// world = Origin + Direction (Axes[0].Coordinate(i), Axes[1].Coordinate(j), Axes[2].Coordinate(k))
struct Grid {
  std::array<Axis, 3> Axes{};
  Vector Origin{};
  std::array<double, 9> Direction{1, 0, 0, 0, 1, 0, 0, 0, 1}; // by rows

  Box Whole() const { return {{}, {Axes[0].Size, Axes[1].Size, Axes[2].Size}}; }
  Vector Position(const Index& sample) const;
  // The world vector from one sample to the next.
  Vector Step(int axis) const;
  // A vector along the grid's axes, in world axes.
  Vector ToWorld(const Vector& local) const;

  bool IsUniform() const;
  // Fails, with the remedy, on a stretched grid. `name` is the input's property.
  void RequireUniform(const char* name) const;
  // Whether both have the same samples, to a thousandth of the spacing.
  bool Matches(const Grid& other) const;
};

} // namespace sonde

#endif
