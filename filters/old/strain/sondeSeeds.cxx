#include "sondeSeeds.h"

#include <vtkCell.h>
#include <vtkMath.h>
#include <vtkPoints.h>

#include <cmath>

namespace sonde {
namespace {

using Edge = std::array<Vector, 2>;
using Outline = std::vector<Edge>;

void AddSegments(vtkCell* line, Outline& outline) {
  for (vtkIdType i = 0; i + 1 < line->GetNumberOfPoints(); ++i) {
    Edge& edge = outline.emplace_back();
    line->GetPoints()->GetPoint(i, edge[0].data());
    line->GetPoints()->GetPoint(i + 1, edge[1].data());
  }
}

// The first outline takes all lines, since a loop may be made of many cells.
void AddOutlines(vtkCell* cell, std::vector<Outline>& outlines) {
  if (cell->GetCellDimension() == 1)
    AddSegments(cell, outlines.front());
  if (cell->GetCellDimension() == 2) {
    Outline& outline = outlines.emplace_back();
    for (int i = 0; i < cell->GetNumberOfEdges(); ++i)
      AddSegments(cell->GetEdge(i), outline);
  }
  for (int i = 0; cell->GetCellDimension() == 3 && i < cell->GetNumberOfFaces(); ++i)
    AddOutlines(cell->GetFace(i), outlines);
}

// Collective.
std::vector<Outline> OutlinesOf(const Input& region) {
  std::vector<Outline> own(1), all(1);
  for (vtkDataSet* block : region.GetBlocks()) {
    vtkDataArray* ghosts = GhostFlags(block, Association::Cells);
    for (vtkIdType i = 0; i < block->GetNumberOfCells(); ++i)
      if (!ghosts || !IsGhost(static_cast<int>(ghosts->GetTuple1(i))))
        AddOutlines(block->GetCell(i), own);
  }
  Message message;
  message.Put(own);
  for (Message& from : region.GetTeam().Share(std::move(message))) {
    from.Take(own);
    all.front().insert(all.front().end(), own.front().begin(), own.front().end());
    all.insert(all.end(), own.begin() + 1, own.end());
  }
  return all;
}

// Marks the samples between each odd crossing of a row and the next.
void Fill(const Outline& outline, const Grid& grid, const std::array<int, 2>& axes,
          std::vector<bool>& inside) {
  const auto place = [&](Vector point, int axis) {
    const Vector step = grid.Step(axis);
    vtkMath::Subtract(point.data(), grid.Position({}).data(), point.data());
    return vtkMath::Dot(point.data(), step.data()) / vtkMath::Dot(step.data(), step.data());
  };
  const auto next_sample = [&](double at, int axis) {
    const auto size = static_cast<double>(grid.Axes[axis].Size);
    return static_cast<int64_t>(std::fmin(std::fmax(std::ceil(at), 0.0), size));
  };
  std::vector<std::pair<int64_t, int64_t>> crossings;
  for (const Edge& edge : outline) {
    const double x0 = place(edge[0], axes[0]), x1 = place(edge[1], axes[0]);
    const double y0 = place(edge[0], axes[1]), y1 = place(edge[1], axes[1]);
    const int64_t end = next_sample(std::max(y0, y1), axes[1]);
    for (int64_t y = next_sample(std::min(y0, y1), axes[1]); y < end; ++y)
      crossings.emplace_back(
          y, next_sample(x0 + (x1 - x0) * (static_cast<double>(y) - y0) / (y1 - y0), axes[0]));
  }
  std::sort(crossings.begin(), crossings.end());
  for (size_t i = 0; i < crossings.size(); i += 2) {
    const auto [y, x] = crossings[i];
    if (i + 1 == crossings.size() || crossings[i + 1].first != y)
      Fail("Region has a line that is not closed. Close it, or set Seeding to Points.");
    std::fill_n(inside.begin() + y * grid.Axes[axes[0]].Size + x, crossings[i + 1].second - x,
                true);
  }
}

std::vector<double> SamplesWhere(const Grid& grid, const std::vector<bool>& wanted) {
  std::vector<double> seeds;
  const Index size = grid.Whole().Size;
  for (int64_t i = 0; i < static_cast<int64_t>(wanted.size()); ++i)
    if (wanted[i]) {
      const Vector at = grid.Position({i % size[0], i / size[0] % size[1], i / size[0] / size[1]});
      seeds.insert(seeds.end(), at.begin(), at.end());
    }
  return seeds;
}

} // namespace

std::vector<double> SeedEverywhere(const Team& team, const Grid& grid) {
  return SamplesWhere(grid,
                      std::vector<bool>(team.GetRank() == 0 ? grid.Whole().Count() : 0, true));
}

std::vector<double> SeedAtPoints(const Input& region) {
  std::vector<double> own, all;
  for (vtkDataSet* block : region.GetBlocks()) {
    vtkDataArray* ghosts = GhostFlags(block, Association::Points);
    for (vtkIdType i = 0; i < block->GetNumberOfPoints(); ++i)
      if (!ghosts || !IsGhost(static_cast<int>(ghosts->GetTuple1(i)))) {
        const double* point = block->GetPoint(i);
        own.insert(own.end(), point, point + 3);
      }
  }
  std::vector<Message> outgoing(region.GetTeam().GetSize());
  outgoing.front().Put(own);
  for (Message& from : region.GetTeam().Exchange(std::move(outgoing)))
    if (!from.AtEnd()) {
      from.Take(own);
      all.insert(all.end(), own.begin(), own.end());
    }
  return all;
}

std::vector<double> SeedInside(const Input& region, const Grid& grid) {
  const Index size = grid.Whole().Size;
  if (std::count(size.begin(), size.end(), 1) != 1)
    Fail("Seeding is Inside, which needs Input to be a plane. Set Seeding to Points.");
  const std::vector<Outline> outlines = OutlinesOf(region);
  if (region.GetTeam().GetRank() != 0)
    return {};
  std::vector<bool> inside(grid.Whole().Count());
  for (const Outline& outline : outlines)
    Fill(outline, grid, {size[0] > 1 ? 0 : 1, size[2] > 1 ? 2 : 1}, inside);
  std::vector<double> seeds = SamplesWhere(grid, inside);
  if (seeds.empty())
    Fail("No sample of Input lies inside Region. Move or enlarge it, or set Seeding to Points.");
  return seeds;
}

} // namespace sonde
