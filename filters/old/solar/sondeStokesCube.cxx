#include "sondeStokesCube.h"

#include <vtkImageData.h>
#include <vtkPointData.h>

#include <cmath>
#include <numeric>

namespace sonde {
namespace {

// How far along the grid's own z axis its origin lies.
double OriginHeight(const Grid& grid) {
  const Vector up = grid.ToWorld({0.0, 0.0, 1.0});
  return std::inner_product(up.begin(), up.end(), grid.Origin.begin(), 0.0);
}

} // namespace

const std::array<const char*, SONDE_STOKES_PARAMETERS> AtmosphereNames{
    "FieldStrength", "Inclination", "Azimuth",        "DopplerVelocity", "DopplerWidth",
    "LineOpacity",   "Damping",     "SourceConstant", "SourceGradient",  "FillingFactor"};

Grid StackedGrid(const Grid& sky, int64_t planes) {
  Grid grid = sky;
  const Vector height = sky.ToWorld({0.0, 0.0, OriginHeight(sky)});
  for (int axis = 0; axis < 3; ++axis)
    grid.Origin[axis] -= height[axis];
  grid.Axes[2] = Axis{planes};
  return grid;
}

Fields AddStokes(const Image& image) {
  Fields stokes = image.Add({"Stokes", 4, SONDE_FLOAT32, {"I", "Q", "U", "V"}});
  image.Get()->GetPointData()->SetActiveScalars("Stokes");
  return stokes;
}

void RepeatMap(sonde_field map, const sonde_field& cube) {
  map.size[2] = cube.size[2];
  map.stride[2] = 0;
  CopyField(map, cube);
}

void TurnToWorld(const Grid& grid, float* vectors, int64_t count) {
  if (grid.Direction == Grid().Direction)
    return;
  for (float* end = vectors + 3 * count; vectors != end; vectors += 3) {
    const Vector world = grid.ToWorld({vectors[0], vectors[1], vectors[2]});
    std::transform(world.begin(), world.end(), vectors,
                   [](double value) { return static_cast<float>(value); });
  }
}

std::vector<size_t> PlaneIndices(const Grid& cube, size_t count, const std::string& name) {
  const Axis& axis = cube.Axes[2];
  // Cell i lies between z = i and i + 1, unless its centre is at i.
  const bool between = !axis.Walls.empty();
  std::vector<size_t> indices;
  for (int64_t plane = 0; plane < axis.Size; ++plane) {
    const double z = OriginHeight(cube) + axis.Coordinate(plane), index = std::floor(z + 1e-3);
    const bool on_plane = z - index < 1e-3 || (between && std::abs(z - index - 0.5) < 1e-3);
    if (on_plane && index >= 0.0 && index < static_cast<double>(count))
      indices.push_back(static_cast<size_t>(index));
  }
  if (indices.size() == static_cast<size_t>(axis.Size))
    return indices;
  if (count != static_cast<size_t>(axis.Size))
    Fail("The cube has ", axis.Size, " planes along z, but ", name, " has ", count,
         " values and the z coordinates do not index them. Give one value for each plane.");
  indices.resize(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<double> ValuesOfPlanes(const Grid& cube, const std::vector<double>& values,
                                   const std::string& name) {
  std::vector<double> chosen;
  for (const size_t index : PlaneIndices(cube, values.size(), name))
    chosen.push_back(values[index]);
  return chosen;
}

Fields OwnedPart(const Fields& cube, const Image& image, int64_t planes) {
  const Box& owned = image.GetOwnedBox();
  return owned.Empty() ? Fields() : cube.Window(owned.Within(image.GetBox()).With(2, 0, planes));
}

double QuietContinuum(Job& job, const Fields& owned) {
  std::vector<double> histogram(SONDE_STOKES_HISTOGRAM_BINS);
  if (!owned.Components.empty())
    job.Check(sonde_stokes_count_continuum(job.GetContext(), &owned[0], histogram.data()));
  job.GetTeam().Sum(histogram.data(), SONDE_STOKES_HISTOGRAM_BINS);
  return sonde_stokes_quiet_continuum(histogram.data());
}

std::vector<double> QuietProfile(Job& job, const Fields& owned, int64_t planes, double continuum) {
  std::vector<double> sums(2 * planes);
  if (!owned.Components.empty() && continuum > 0.0)
    job.Check(sonde_stokes_sum_quiet_profile(job.GetContext(), &owned[0], continuum, sums.data(),
                                             sums.data() + planes));
  job.GetTeam().Sum(sums.data(), 2 * planes);
  for (int64_t plane = 0; plane < planes; ++plane) {
    if (sums[planes + plane] == 0.0)
      return {};
    sums[plane] /= sums[planes + plane];
  }
  sums.resize(planes);
  return sums;
}

} // namespace sonde
