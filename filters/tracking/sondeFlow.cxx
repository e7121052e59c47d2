#include "sondeFlow.h"

#include <vtkImageData.h>
#include <vtkMath.h>
#include <vtkPointData.h>

#include <cmath>

namespace sonde {
namespace {

template <class T>
T* Values(const Fields& fields) {
  return static_cast<T*>(fields.Storage->GetVoidPointer(0));
}

} // namespace

std::array<int, 2> ImageAxes(const Grid& grid, const std::string& name) {
  constexpr int64_t least = 8;
  grid.RequireUniform(name.c_str());
  const Index size = grid.Whole().Size;
  const std::string shape = Text(size[0], " x ", size[1], " x ", size[2]);
  if (size[0] > 1 && size[1] > 1 && size[2] > 1)
    Fail(name, " is a volume of ", shape,
         " samples, and tracking needs an image. Take one plane with Extract Subset.");
  const std::array axes{size[0] > 1 ? 0 : 1, size[2] > 1 ? 2 : 1};
  if (axes[0] == axes[1] || size[axes[0]] < least || size[axes[1]] < least)
    Fail(name, " has only ", shape, " samples. Give it an image of at least ", least, " x ", least,
         " pixels.");
  return axes;
}

void Flow::Place(const Grid& earlier, const Grid& later, const std::array<int, 2>& axes,
                 const Box& box) {
  Axes = axes;
  Piece = box;
  Steps = {later.Step(axes[0]), later.Step(axes[1])};
  if (earlier.Matches(later))
    return;
  vtkMath::Subtract(later.Position(box.First).data(), earlier.Position(box.First).data(),
                    Offset.data());
  for (size_t i = 0; i < 2; ++i)
    vtkMath::Subtract(Steps[i].data(), earlier.Step(axes[i]).data(), Skews[i].data());
}

Vector Flow::Displacement(double i, double j, double shift_i, double shift_j) const {
  Vector moved = Offset;
  for (size_t k = 0; k < 3; ++k)
    moved[k] += i * Skews[0][k] + j * Skews[1][k] + shift_i * Steps[0][k] + shift_j * Steps[1][k];
  return moved;
}

FlowSummary Summarize(Team& team, const Flow& flow, const Box& owned) {
  std::array<double, 5> sums{}; // of the displacement, the correlation and 1
  const Box box = owned.Empty() ? Box{} : owned.Within(flow.Piece);
  const auto [across, down] = flow.Axes;
  for (int64_t j = box.First[down]; j < box.End(down); ++j) {
    const float* row = Values<float>(flow.Pixels) + 3 * j * flow.Piece.Size[across];
    for (int64_t i = box.First[across]; i < box.End(across); ++i) {
      const float* pixel = row + 3 * i;
      if (std::isnan(pixel[0]))
        continue;
      const Vector moved = flow.Displacement(i, j, pixel[0], pixel[1]);
      sums = {sums[0] + moved[0], sums[1] + moved[1], sums[2] + moved[2], sums[3] + pixel[2],
              sums[4] + 1.0};
    }
  }
  team.Sum(sums.data(), sums.size());
  const double count = std::max(sums[4], 1.0);
  return {sums[4], sums[3] / count, {sums[0] / count, sums[1] / count, sums[2] / count}};
}

FlowMean::FlowMean(const Image& image)
    : Displacement(Values<float>(image.Add({"Displacement", 3}))),
      Velocity(Values<float>(image.Add({"Velocity", 3}))),
      Correlation(Values<float>(image.Add({"Correlation"}))),
      Valid(Values<uint8_t>(image.Add({"Valid", 1, SONDE_UINT8}))),
      Tallies(image.GetBox().Count()) {
  std::fill_n(Displacement, 3 * Tallies.size(), 0.0F);
  std::fill_n(Correlation, Tallies.size(), 0.0F);
  image.Get()->GetPointData()->SetActiveScalars("Velocity");
  image.Get()->GetPointData()->SetActiveVectors("Velocity");
}

void FlowMean::Add(const Flow& flow) {
  if (Flows++ == 0)
    TimeUnit = flow.Interval;
  const auto time = static_cast<float>(flow.Interval / TimeUnit);
  const float* pixel = Values<float>(flow.Pixels);
  size_t n = 0;
  for (int64_t j = 0; j < flow.Piece.Size[flow.Axes[1]]; ++j)
    for (int64_t i = 0; i < flow.Piece.Size[flow.Axes[0]]; ++i, ++n, pixel += 3) {
      if (!std::isnan(pixel[2])) {
        Correlation[n] += pixel[2];
        ++Tallies[n].Scored;
      }
      if (std::isnan(pixel[0]))
        continue;
      const Vector moved = flow.Displacement(i, j, pixel[0], pixel[1]);
      for (size_t axis = 0; axis < 3; ++axis)
        Displacement[3 * n + axis] += static_cast<float>(moved[axis]);
      Tallies[n].Time += time;
      ++Tallies[n].Valid;
    }
}

void FlowMean::Finish() {
  const auto per_unit = static_cast<float>(1.0 / TimeUnit);
  for (size_t i = 0; i < Tallies.size(); ++i) {
    const Tally tally = Tallies[i];
    const bool valid = tally.Valid > 0 && 2 * tally.Valid >= Flows;
    const float per_time = valid ? per_unit / tally.Time : NAN;
    const float per_flow = valid ? 1.0F / static_cast<float>(tally.Valid) : NAN;
    for (size_t k = 3 * i; k < 3 * i + 3; ++k) {
      Velocity[k] = Displacement[k] * per_time;
      Displacement[k] *= per_flow;
    }
    Correlation[i] = tally.Scored ? Correlation[i] / static_cast<float>(tally.Scored) : NAN;
    Valid[i] = valid;
  }
}

void FlowMean::AddScaledVelocity(const Image& image, const std::string& name, double factor) const {
  std::transform(Velocity, Velocity + 3 * Tallies.size(), Values<float>(image.Add({name, 3})),
                 [factor](float value) { return static_cast<float>(factor * value); });
}

} // namespace sonde
