#include "sondeGrid.h"

#include "sondeError.h"

#include <vtkMath.h>

#include <cmath>

namespace sonde {

Vector Grid::ToWorld(const Vector& local) const {
  Vector world{};
  for (size_t row = 0; row < 3; ++row)
    world[row] = vtkMath::Dot(&Direction[3 * row], local.data());
  return world;
}

Vector Grid::Position(const Index& sample) const {
  Vector world = ToWorld({Axes[0].Coordinate(sample[0]), Axes[1].Coordinate(sample[1]),
                          Axes[2].Coordinate(sample[2])});
  vtkMath::Add(world.data(), Origin.data(), world.data());
  return world;
}

Vector Grid::Step(int axis) const {
  Vector local{};
  local[axis] = Axes[axis].Spacing;
  return ToWorld(local);
}

bool Grid::IsUniform() const {
  return std::all_of(Axes.begin(), Axes.end(),
                     [](const Axis& axis) { return axis.Stretched.empty(); });
}

void Grid::RequireUniform(const char* name) const {
  if (!IsUniform())
    Fail(name, " is unevenly spaced, and this filter needs an image. Apply Resample To Image "
               "first.");
}

bool Grid::Matches(const Grid& other) const {
  if (Whole().Size != other.Whole().Size)
    return false;
  double finest = INFINITY;
  for (const Axis& axis : Axes)
    if (axis.Size > 1)
      finest = std::min(finest, std::abs(axis.Spacing));
  for (int axis = 0; axis < 3; ++axis)
    for (Index sample{}; sample[axis] < Axes[axis].Size; ++sample[axis])
      if (!(std::sqrt(vtkMath::Distance2BetweenPoints(
                Position(sample).data(), other.Position(sample).data())) <= 1e-3 * finest))
        return false;
  return true;
}

} // namespace sonde
