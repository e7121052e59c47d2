#include "sondeRayGrid.h"

#include "sondeError.h"

#include <vtkMath.h>

#include <cmath>
#include <tuple>

namespace sonde {
namespace {

using Triad = std::array<Vector, 3>;

Triad WorldAxesOf(const Grid& grid) {
  const Triad axes{grid.ToWorld({1, 0, 0}), grid.ToWorld({0, 1, 0}), grid.ToWorld({0, 0, 1})};
  for (size_t i = 0; i < 3; ++i)
    for (size_t j = 0; j < 3; ++j)
      if (!(std::abs(vtkMath::Dot(axes[i].data(), axes[j].data()) - (i == j ? 1 : 0)) < 1e-4))
        Fail("Input's direction matrix shears or scales its axes. Apply Resample To Image first.");
  return axes;
}

std::vector<double> CoordinatesOf(const Axis& axis, bool cells, double origin, double sign) {
  std::vector<double> coordinates = axis.Walls;
  for (int64_t i = 0; axis.Walls.empty() && i < axis.Size; ++i)
    coordinates.push_back(axis.Coordinate(i));
  if (cells && axis.Walls.empty()) // without thickness, both faces are the same
    coordinates.push_back(coordinates.back());
  for (double& coordinate : coordinates)
    coordinate = sign * (origin + coordinate);
  return coordinates;
}

} // namespace

RayGrid::RayGrid(const Grid& grid, const sonde_ray_grid& settings)
    : Settings(settings), Direction(grid.Direction) {
  const Triad axes = WorldAxesOf(grid);
  const int world_up = settings.vertical_axis % 3, downwards = settings.vertical_axis / 3;
  const int world_a = (world_up + 1) % 3, world_b = (world_up + 2) % 3;
  int up = world_up;
  for (int axis = 0; axis < 3; ++axis)
    if (std::abs(axes[axis][world_up]) > std::abs(axes[up][world_up]))
      up = axis;
  const int a = (up + 1) % 3, b = (up + 2) % 3;
  Settings.vertical_axis = static_cast<sonde_vertical_axis>(up + 3 * downwards);
  Tilt = vtkMath::DegreesFromRadians(
      std::atan2(std::hypot(axes[up][world_a], axes[up][world_b]), std::abs(axes[up][world_up])));

  // Coordinates change sign until the vertical grows as the world's does, in right-handed axes.
  Vector signs{1, 1, 1};
  signs[up] = std::copysign(1.0, axes[up][world_up]);
  if (signs[up] * vtkMath::Determinant3x3(axes[0].data(), axes[1].data(), axes[2].data()) < 0)
    signs[axes[a][world_a] < 0 ? a : b] = -1;
  Yaw = std::atan2((downwards ? -1 : 1) * signs[a] * axes[a][world_b], signs[a] * axes[a][world_a]);

  for (int axis = 0; axis < 3; ++axis) {
    Settings.size[axis] = grid.Axes[axis].Size;
    for (int component = 0; component < 3; ++component)
      Settings.vector_axes[axis][component] = signs[axis] * axes[axis][component];
    Coordinates[axis] =
        CoordinatesOf(grid.Axes[axis], settings.cell_data,
                      vtkMath::Dot(grid.Origin.data(), axes[axis].data()), signs[axis]);
  }
}

sonde_ray_grid RayGrid::Get() const {
  sonde_ray_grid grid = Settings;
  for (int axis = 0; axis < 3; ++axis)
    grid.coordinates[axis] = Coordinates[axis].data();
  return grid;
}

sonde_view RayGrid::InGridAxes(sonde_view view) const {
  view.azimuth -= vtkMath::DegreesFromRadians(Yaw);
  return view;
}

Grid RayGrid::ImageGrid(const sonde_image_frame& frame) const {
  Grid image;
  for (int axis = 0; axis < 2; ++axis) {
    image.Axes[axis].Size = frame.size[axis];
    image.Axes[axis].Spacing = frame.spacing[axis];
  }
  if (Yaw != 0.0)
    image.Direction = {std::cos(Yaw), -std::sin(Yaw), 0, std::sin(Yaw), std::cos(Yaw), 0, 0, 0, 1};
  image.Origin = image.ToWorld({frame.origin[0], frame.origin[1], 0.0});
  return image;
}

bool RayGrid::operator==(const RayGrid& other) const {
  const auto key = [](const RayGrid& grid) {
    const sonde_ray_grid& s = grid.Settings;
    return std::tie(grid.Direction, s.velocity_scale, s.magnetic_field_scale, s.cell_data,
                    s.vertical_axis, s.periodic_sides, s.length_scale, s.temperature_scale,
                    s.density_scale, grid.Coordinates);
  };
  return key(*this) == key(other);
}

} // namespace sonde
