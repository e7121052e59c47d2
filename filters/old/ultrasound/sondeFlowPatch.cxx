#include "sondeFlowPatch.h"

#include "sondeProbe.h"

#include <vtkGenericCell.h>
#include <vtkIdList.h>
#include <vtkMath.h>
#include <vtkNew.h>

#include <cmath>

namespace sonde {
namespace {

double Dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// Where a point lies along one of a lattice's axes, in steps.
double PlaceOf(const Vector& point, const Vector& origin, const Vector& step) {
  return Dot(step, step) > 0.0 ? (Dot(point, step) - Dot(origin, step)) / Dot(step, step) : 0.0;
}

// In the input's unit.
std::array<Vector, 8> CornersOf(const sonde_doppler_info& gate, double unit) {
  std::array<Vector, 8> corners{};
  for (int corner = 0; corner < 8; ++corner)
    for (int k = 0; k < 3; ++k) {
      corners[corner][k] = gate.corner[k] / unit;
      for (int axis = 0; axis < 3; ++axis)
        corners[corner][k] += (corner >> axis & 1) * gate.edges[axis][k] / unit;
    }
  return corners;
}

Reach BoundsOf(const Input& flow) {
  Reach reach;
  for (vtkDataSet* block : flow.GetBlocks()) {
    const double* bounds = block->GetBounds();
    reach.Add({bounds[0], bounds[2], bounds[4]});
    reach.Add({bounds[1], bounds[3], bounds[5]});
  }
  reach.Join(flow.GetTeam());
  return reach;
}

[[noreturn]] void FailOutside(const sonde_doppler_info& gate, const Reach& flow, double unit) {
  const auto text = [](const double* point, double scale) {
    const auto rounded = [&](int k) { return std::round(1e6 * scale * point[k]) / 1e6 + 0.0; };
    return Text("(", rounded(0), ", ", rounded(1), ", ", rounded(2), ")");
  };
  Fail("The gate at ", text(gate.gate, 1.0), " mm misses the flow, which reaches from ",
       text(flow.Low.data(), unit), " to ", text(flow.High.data(), unit),
       " mm. If the flow's coordinates are in metres, set LengthUnit to m; else move the "
       "transducer or Gate.");
}

Box WindowOf(const Grid& grid, const std::array<Vector, 8>& corners) {
  Box window = grid.Whole();
  for (int axis = 0; axis < 3; ++axis) {
    const auto size = static_cast<double>(grid.Axes[axis].Size);
    double low = size, high = -1.0;
    for (const Vector& corner : corners) {
      const double place = PlaceOf(corner, grid.Position({}), grid.Step(axis));
      low = std::min(low, std::max(std::floor(place), -1.0));
      high = std::max(high, std::min(std::ceil(place), size));
    }
    if (size > 1.0)
      window = window.With(axis, static_cast<int64_t>(low), static_cast<int64_t>(high - low) + 1);
  }
  return window.Clipped(grid.Whole());
}

// Sums weighted velocities at the nodes of a patch, cell by cell. That needs no locator, and the
// sums of all blocks and ranks add up. A flat mesh is the same all along its normal.
class MeshSampler {
public:
  // The patch, `region` and `mesh` are all in the input's unit.
  MeshSampler(const FlowPatch& patch, const Reach& region, const Reach& mesh)
      : Patch(patch), Region(region), Mesh(mesh), Sums(4 * Box{{}, patch.Size}.Count()) {
    for (int k = 0; k < 3; ++k)
      IsFlat[k] = mesh.High[k] - mesh.Low[k] <= 1e-9 * mesh.Farthest;
    for (int axis = 0; axis < 3; ++axis)
      for (int k = 0; k < 3; ++k) {
        const Vector& step = patch.Steps[axis];
        PerStep[axis][k] = Dot(step, step) > 0.0 ? step[k] / Dot(step, step) : 0.0;
      }
  }

  void Add(vtkDataSet* block, const Quantity& velocity) {
    vtkDataArray* values = velocity.Find(block);
    vtkDataArray* ghost_cells = GhostFlags(block, Association::Cells);
    vtkDataArray* ghost_points = GhostFlags(block, Association::Points);
    std::vector<uint8_t> sides(block->GetNumberOfPoints());
    for (size_t id = 0; id < sides.size(); ++id)
      sides[id] = SidesBeyond(PlacesOf(block, static_cast<vtkIdType>(id)));
    const bool is_solid = *std::min_element(Patch.Size.begin(), Patch.Size.end()) > 1;
    vtkNew<vtkGenericCell> cell;
    vtkNew<vtkIdList> spare;
    for (vtkIdType id = 0; id < block->GetNumberOfCells(); ++id) {
      vtkIdType count = 0;
      const vtkIdType* points = nullptr;
      block->GetCellPoints(id, count, points, spare);
      uint8_t all_beyond = UINT8_MAX;
      for (vtkIdType i = 0; i < count; ++i)
        all_beyond &= sides[points[i]];
      if (all_beyond != 0)
        continue;
      const int flags = ghost_cells ? static_cast<int>(ghost_cells->GetComponent(id, 0)) : 0;
      if (flags & (vtkDataSetAttributes::HIDDENCELL | vtkDataSetAttributes::REFINEDCELL))
        continue;
      const bool is_linear = block->GetCellType(id) == VTK_TETRA && is_solid;
      if (!is_linear) {
        block->GetCell(id, cell);
        count = cell->GetNumberOfPoints();
        points = cell->GetPointIds()->GetPointer(0);
      }
      bool has_ghosts = IsGhost(flags);
      Values.clear();
      Corners.clear();
      for (vtkIdType i = 0; i < count; ++i) {
        const vtkIdType point = points[i];
        for (const Vector& place : PlacesOf(block, point))
          Corners.push_back(place);
        has_ghosts |=
            ghost_points && IsGhost(static_cast<int>(ghost_points->GetComponent(point, 0)));
        values->GetTuple(velocity.Place == Association::Cells ? id : point,
                         Values.emplace_back().data());
      }
      const double weight = has_ghosts ? 1e-20 : 1.0; // ghosts count only where nothing else does
      if (is_linear)
        AddTetrahedron(weight);
      else if (cell->GetCellDimension() >= 2)
        AddCell(cell, weight);
    }
  }

  // Collective. NaN outside the mesh.
  Fields Finish(Team& team) {
    team.Sum(Sums.data(), static_cast<int64_t>(Sums.size()));
    Fields velocity = AllocateFields(Patch.Size, 3, SONDE_FLOAT32);
    auto* next = static_cast<float*>(velocity[0].data);
    for (size_t node = 0; node < Sums.size(); node += 4)
      for (size_t k = 0; k < 3; ++k)
        *next++ = Sums[node + 3] > 0.0 ? static_cast<float>(Sums[node + k] / Sums[node + 3]) : NAN;
    return velocity;
  }

private:
  // In steps of the patch: where a point is, or in a flat mesh the two ends of its line.
  std::array<Vector, 2> PlacesOf(vtkDataSet* block, vtkIdType id) const {
    Vector point{};
    block->GetPoint(id, point.data());
    std::array<Vector, 2> places{};
    for (size_t end = 0; end < 2; ++end) {
      for (int k = 0; k < 3; ++k)
        point[k] = IsFlat[k] ? (end == 0 ? Region.Low : Region.High)[k] : point[k];
      const Vector offset{point[0] - Patch.Origin[0], point[1] - Patch.Origin[1],
                          point[2] - Patch.Origin[2]};
      for (int axis = 0; axis < 3; ++axis)
        places[end][axis] = Dot(offset, PerStep[axis]);
    }
    return places;
  }

  // A bit for each face of the patch.
  uint8_t SidesBeyond(const std::array<Vector, 2>& places) const {
    unsigned sides = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const auto last = static_cast<double>(Patch.Size[axis] - 1);
      sides = 4 * sides + (std::max(places[0][axis], places[1][axis]) < -Slack ? 1 : 0) +
              (std::min(places[0][axis], places[1][axis]) > last + Slack ? 2 : 0);
    }
    return static_cast<uint8_t>(sides);
  }

  // Calls visit(place, sum) for the nodes around the cell that have no value yet.
  template <class Visit>
  void ForEachOpenNode(const Visit& visit) {
    Index first{}, last{};
    for (int axis = 0; axis < 3; ++axis) {
      auto low = static_cast<double>(Patch.Size[axis]), high = -1.0;
      for (const Vector& corner : Corners) {
        low = std::min(low, corner[axis]);
        high = std::max(high, corner[axis]);
      }
      first[axis] = static_cast<int64_t>(std::ceil(std::max(low - Slack, 0.0)));
      last[axis] = static_cast<int64_t>(
          std::floor(std::min(high + Slack, static_cast<double>(Patch.Size[axis] - 1))));
    }
    for (int64_t z = first[2]; z <= last[2]; ++z)
      for (int64_t y = first[1]; y <= last[1]; ++y)
        for (int64_t x = first[0]; x <= last[0]; ++x)
          if (double* sum = &Sums[4 * ((z * Patch.Size[1] + y) * Patch.Size[0] + x)]; sum[3] < 1.0)
            visit(Vector{static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)},
                  sum);
  }

  void AddShares(const double* shares, double weight, double* sum) const {
    for (size_t i = 0; i < Values.size(); ++i)
      for (int k = 0; k < 3; ++k)
        sum[k] += weight * shares[i] * Values[i][k];
    sum[3] += weight;
  }

  // Its shares are linear, which is many times quicker than asking VTK at each node.
  void AddTetrahedron(double weight) {
    std::array<Vector, 3> edges{}, slopes{};
    for (size_t i = 0; i < 3; ++i)
      vtkMath::Subtract(Corners[2 * i + 2].data(), Corners[0].data(), edges[i].data());
    for (size_t i = 0; i < 3; ++i)
      vtkMath::Cross(edges[(i + 1) % 3].data(), edges[(i + 2) % 3].data(), slopes[i].data());
    const double scale = 1.0 / Dot(edges[0], slopes[0]);
    ForEachOpenNode([&](Vector place, double* sum) {
      for (int axis = 0; axis < 3; ++axis)
        place[axis] = scale * (place[axis] - Corners[0][axis]);
      const double a = Dot(place, slopes[0]), b = Dot(place, slopes[1]), c = Dot(place, slopes[2]);
      const std::array shares{1.0 - a - b - c, a, b, c};
      if (std::min(std::min(shares[0], a), std::min(b, c)) >= -1e-3 && std::isfinite(shares[0]))
        AddShares(shares.data(), weight, sum);
    });
  }

  void AddCell(vtkCell* cell, double weight) {
    Shares.resize(Values.size());
    const bool is_surface = cell->GetCellDimension() == 2;
    ForEachOpenNode([&](const Vector& place, double* sum) {
      Vector point = Patch.Origin, nearest{}, parametric{};
      for (int k = 0; k < 3; ++k) {
        for (int axis = 0; axis < 3; ++axis)
          point[k] += place[axis] * Patch.Steps[axis][k];
        point[k] = IsFlat[k] ? Mesh.Low[k] : point[k];
      }
      int part = 0;
      double squared_gap = 0.0; // only a surface needs it, and for a solid it is dear
      if (cell->EvaluatePosition(point.data(), is_surface ? nearest.data() : nullptr, part,
                                 parametric.data(), squared_gap, Shares.data()) == 1 &&
          !(is_surface && squared_gap > 1e-6 * cell->GetLength2()))
        AddShares(Shares.data(), weight, sum);
    });
  }

  static constexpr double Slack = 1e-6;
  const FlowPatch& Patch;
  Reach Region, Mesh;
  std::array<bool, 3> IsFlat{};
  std::array<Vector, 3> PerStep{};
  std::vector<double> Sums; // for each node a velocity and its weight
  // Of the present cell's points: two places and a velocity each.
  std::vector<Vector> Corners, Values;
  std::vector<double> Shares;
};

void TakeWindow(const Volume& volume, const Quantity& velocity, const Box& window,
                FlowPatch& patch) {
  const Grid& grid = volume.GetGrid();
  patch.Size = window.Size;
  patch.Origin = grid.Position(window.First);
  patch.Steps = {grid.Step(0), grid.Step(1), grid.Step(2)};
  const Fields stored = volume.Fetch(velocity, window);
  patch.Velocity = AllocateFields(window.Size, 3, SONDE_FLOAT32);
  for (size_t k = 0; k < 3; ++k)
    CopyField(stored[k], patch.Velocity[k]);
}

void SampleMesh(const Input& flow, const Quantity& velocity, const std::array<Vector, 8>& corners,
                const Reach& region, const Reach& mesh, double spacing, FlowPatch& patch) {
  double cells = 0.0;
  for (vtkDataSet* block : flow.GetBlocks())
    cells += block->GetNumberOfCells() > 0 &&
             block->GetCellType(block->GetNumberOfCells() - 1) > VTK_POLY_LINE;
  if (flow.GetTeam().Sum(cells) == 0.0)
    Fail("Input has only points or lines, so there is no flow between them. Apply Delaunay 3D or "
         "Point Volume Interpolator first.");
  patch.Origin = corners[0];
  for (int axis = 0; axis < 3; ++axis) {
    Vector& step = patch.Steps[axis];
    for (int k = 0; k < 3; ++k)
      step[k] = corners[1 << axis][k] - corners[0][k];
    const double length = std::sqrt(Dot(step, step));
    const double steps = std::clamp(std::ceil(length / spacing), 24.0, 56.0);
    patch.Size[axis] = length > 0.0 ? static_cast<int64_t>(steps) + 1 : 1;
    for (double& component : step)
      component /= steps;
  }
  MeshSampler sampler(patch, region, mesh);
  for (vtkDataSet* block : flow.GetBlocks())
    sampler.Add(block, velocity);
  patch.Velocity = sampler.Finish(flow.GetTeam());
}

} // namespace

FlowPatch::FlowPatch(const Input& flow, const Quantity& velocity, double unit, double wavelength,
                     const sonde_doppler_info& gate) {
  const std::array<Vector, 8> corners = CornersOf(gate, unit);
  const Reach bounds = BoundsOf(flow);
  const double extent =
      unit * std::hypot(bounds.High[0] - bounds.Low[0], bounds.High[1] - bounds.Low[1],
                        bounds.High[2] - bounds.Low[2]);
  if (extent < 2.0 * wavelength)
    Fail("The whole flow is ", extent,
         " mm across, less than two wavelengths. If its coordinates "
         "are in metres, set LengthUnit to m.");
  Reach region;
  for (const Vector& corner : corners)
    region.Add(corner);
  for (int k = 0; k < 3; ++k) {
    region.Low[k] -= 0.1 * wavelength / unit;
    region.High[k] += 0.1 * wavelength / unit;
    if (region.Low[k] > bounds.High[k] || region.High[k] < bounds.Low[k])
      FailOutside(gate, bounds, unit);
  }
  std::optional<Volume> volume;
  if (IsLattice(flow) && volume.emplace(flow, std::vector{velocity}).GetGrid().IsUniform()) {
    const Box window = WindowOf(volume->GetGrid(), corners);
    if (window.Empty())
      FailOutside(gate, bounds, unit);
    TakeWindow(*volume, velocity, window, *this);
  } else {
    SampleMesh(flow, velocity, corners, region, bounds, 0.5 * wavelength / unit, *this);
  }
  for (Vector* vector : {&Origin, &Steps[0], &Steps[1], &Steps[2]})
    for (double& component : *vector)
      component *= unit;
}

} // namespace sonde
