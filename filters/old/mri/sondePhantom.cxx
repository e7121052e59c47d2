#include "sondePhantom.h"

#include "sondeKSpace.h"

#include <vtkMath.h>

#include <cmath>

namespace sonde {

void RecordPhantom(Job& job, int port, const std::vector<Quantity>& quantities,
                   double length_unit) {
  const Input& input = job.GetInput(0);
  std::vector<double> bounds(6, -INFINITY), steps; // the lower bounds are negated at first
  const auto include = [&](const Vector& point) {
    for (size_t i = 0; i < 6; ++i)
      bounds[i] = std::max(bounds[i], length_unit * (i % 2 ? point[i / 2] : -point[i / 2]));
  };
  if (input.IsImage()) {
    const Grid grid = Volume(input, quantities).GetGrid();
    const Index size = grid.Whole().Size;
    for (int corner = 0; corner < 8; ++corner)
      include(grid.Position({(corner & 1) * (size[0] - 1), (corner >> 1 & 1) * (size[1] - 1),
                             (corner >> 2) * (size[2] - 1)}));
    for (int axis = 0; axis < 3; ++axis)
      for (const double part : grid.Step(axis))
        steps.push_back(size[axis] > 1 ? length_unit * part : 0.0);
  } else {
    for (vtkDataSet* block : input.GetBlocks()) {
      const double* box = block->GetBounds();
      include({box[0], box[2], box[4]});
      include({box[1], box[3], box[5]});
    }
    job.GetTeam().Maximum(bounds.data(), 6);
  }
  for (size_t i = 0; i < 6; i += 2)
    bounds[i] = -bounds[i];
  FieldData record(job.GetOutput(port)->GetFieldData());
  record.Set("TrajectoryUnit", PerMetreText);
  record.Set("SpinLengthUnit", length_unit);
  record.Set("SpinBounds", bounds);
  if (!steps.empty())
    record.Set("SpinSteps", steps);
}

std::optional<Phantom> Phantom::Of(const FieldData& recorded) {
  Phantom phantom;
  phantom.Bounds = recorded.GetNumbers("SpinBounds");
  const std::vector<double> steps = recorded.GetNumbers("SpinSteps");
  for (size_t i = 0; i < 9 && steps.size() == 9; ++i)
    phantom.Steps[i / 3][i % 3] = steps[i];
  return phantom.Bounds.size() == 6 ? std::optional(phantom) : std::nullopt;
}

double Phantom::Extent(const Vector& axis) const {
  double extent = 0.0;
  for (size_t i = 0; i < 3; ++i)
    extent += std::abs(axis[i]) * (Bounds[2 * i + 1] - Bounds[2 * i]);
  return extent;
}

double Phantom::Spacing(const Vector& axis) const {
  double squares = 0.0;
  for (const Vector& step : Steps)
    squares += std::pow(vtkMath::Dot(step, axis), 2);
  return std::sqrt(squares);
}

double Phantom::Center(const Vector& axis, double field_of_view) const {
  double middle = 0.0;
  for (size_t i = 0; i < 3; ++i)
    middle += axis[i] * 0.5 * (Bounds[2 * i] + Bounds[2 * i + 1]);
  const double spacing = Spacing(axis), first = middle - 0.5 * Extent(axis);
  const double room = std::max(0.5 * (Extent(axis) - field_of_view), 0.0);
  const double center = std::clamp(0.0, middle - room, middle + room);
  // Between two spins it takes the later, as the image's own middle does.
  return spacing > 0.0 ? first + spacing * std::floor((center - first) / spacing + 0.501) : center;
}

double Phantom::SpinsIn(const std::array<Vector, 3>& axes, const Vector& edges,
                        const std::array<bool, 3>& summed) const {
  double spins = 1.0, box = 1.0, cell = 1.0;
  int unmatched_axes = 0;
  for (size_t a = 0; a < 3; ++a) {
    if (const double step = vtkMath::Norm(Steps[a].data()); step > 0.0) {
      cell *= step;
      ++unmatched_axes;
    }
    const double spacing = Spacing(axes[a]);
    if (spacing <= 1e-6 * std::max({Spacing(axes[0]), Spacing(axes[1]), Spacing(axes[2])}))
      continue;
    box *= spacing;
    --unmatched_axes;
    spins *= summed[a] ? std::clamp(edges[a] / spacing, 1.0, Extent(axes[a]) / spacing + 1.0)
                       : edges[a] / spacing;
  }
  // A turned lattice's cell is smaller than the box of its spacings.
  return unmatched_axes == 0 ? spins * box / cell : spins;
}

} // namespace sonde
