#include "sondeLayout.h"

#include "sondeFields.h"

#include <vtkImageData.h>
#include <vtkMath.h>
#include <vtkMatrix3x3.h>
#include <vtkPointData.h>
#include <vtkRectilinearGrid.h>

#include <cmath>

namespace sonde {
namespace {

constexpr const char* Resample = " Apply Resample To Image first.";
// Coordinates often pass through single precision.
constexpr double CoordinateRounding = 3e-7;

// What a block tells the other ranks. A rectilinear grid also sends its nodes.
struct Outline {
  bool IsImage = false;
  Index ExtentStart{};
  Index NodeCounts{};
  Vector Origin{};
  Vector Spacing{1, 1, 1};
  std::array<double, 9> Direction{1, 0, 0, 0, 1, 0, 0, 0, 1};
  Box Held; // in samples from the block's corner
};

struct Piece : Outline {
  std::array<std::vector<double>, 3> Nodes; // along the grid's axes, from the first block's origin
  Block Placed;
};

Index CellCounts(const Index& nodes) {
  return {std::max<int64_t>(nodes[0] - 1, 1), std::max<int64_t>(nodes[1] - 1, 1),
          std::max<int64_t>(nodes[2] - 1, 1)};
}

// The box around the samples that have none of the `marks`.
Box WithoutGhosts(vtkDataArray* ghosts, int marks, const Index& size) {
  if (!ghosts)
    return {{}, size};
  const Fields flags = ViewArray(ghosts, size);
  const auto is_real = [marks](uint8_t flag) { return (flag & marks) == 0; };
  std::vector<uint8_t> row(size[0]);
  Index first = size, end{};
  for (int64_t r = 0; r < size[1] * size[2]; ++r) {
    sonde_field_read(&flags[0], r * size[0], size[0], SONDE_UINT8, row.data());
    const Index from{std::find_if(row.begin(), row.end(), is_real) - row.begin(), r % size[1],
                     r / size[1]};
    const Index to{row.rend() - std::find_if(row.rbegin(), row.rend(), is_real), from[1] + 1,
                   from[2] + 1};
    for (int axis = 0; axis < 3 && from[0] < to[0]; ++axis) {
      first[axis] = std::min(first[axis], from[axis]);
      end[axis] = std::max(end[axis], to[axis]);
    }
  }
  return {first, {end[0] - first[0], end[1] - first[1], end[2] - first[2]}};
}

Box HeldSamples(vtkDataSet* block, const Index& nodes, Association place) {
  vtkDataArray* ghost_cells = GhostFlags(block, Association::Cells);
  if (place == Association::Points && !ghost_cells)
    return WithoutGhosts(GhostFlags(block, place), vtkDataSetAttributes::DUPLICATEPOINT, nodes);
  // Conduit's ghosts arrive as hidden cells. Those of a resampled image are holes in its grid.
  const int hidden =
      block->GetPointData()->HasArray(ValidPointMask) ? 0 : vtkDataSetAttributes::HIDDENCELL;
  Box held =
      WithoutGhosts(ghost_cells, vtkDataSetAttributes::DUPLICATECELL | hidden, CellCounts(nodes));
  if (place == Association::Points && !held.Empty())
    for (int axis = 0; axis < 3; ++axis)
      held.Size[axis] += nodes[axis] > 1 ? 1 : 0;
  return held;
}

void PutBlock(Message& message, vtkDataSet* block, Association place, const std::string& name) {
  auto* image = vtkImageData::SafeDownCast(block);
  auto* rectilinear = vtkRectilinearGrid::SafeDownCast(block);
  if (!image && !rectilinear)
    Fail(name, " holds a ", block->GetClassName(),
         ", but this filter needs an image or a rectilinear grid.", Resample);
  Outline outline;
  outline.IsImage = image != nullptr;
  const int* extent = image ? image->GetExtent() : rectilinear->GetExtent();
  for (size_t axis = 0; axis < 3; ++axis) {
    outline.ExtentStart[axis] = extent[2 * axis];
    outline.NodeCounts[axis] = extent[2 * axis + 1] - extent[2 * axis] + 1;
  }
  outline.Held = HeldSamples(block, outline.NodeCounts, place);
  if (image) {
    image->GetOrigin(outline.Origin.data());
    image->GetSpacing(outline.Spacing.data());
    std::copy_n(image->GetDirectionMatrix()->GetData(), 9, outline.Direction.begin());
  }
  message.Put(outline);
  if (!rectilinear)
    return;
  int axis = 0;
  for (vtkDataArray* nodes : {rectilinear->GetXCoordinates(), rectilinear->GetYCoordinates(),
                              rectilinear->GetZCoordinates()}) {
    const int64_t count = outline.NodeCounts[axis++];
    if (!nodes)
      Fail(name, " is a rectilinear grid without coordinates. Correct the source of the data.");
    message.Put(ReadField(ViewArray(nodes, {count, 1, 1})[0], count));
  }
}

std::vector<Piece> SharePieces(const Input& input, Association place) {
  Message own;
  for (vtkDataSet* block : input.GetBlocks())
    PutBlock(own, block, place, input.GetName());
  std::vector<Piece> pieces;
  int rank = 0;
  for (Message& message : input.GetTeam().Share(std::move(own))) {
    for (size_t local = 0; !message.AtEnd(); ++local) {
      Piece& piece = pieces.emplace_back();
      message.Take<Outline>(piece);
      for (int axis = 0; axis < 3 && !piece.IsImage; ++axis)
        message.Take(piece.Nodes[axis]);
      piece.Placed.Rank = rank;
      piece.Placed.Data = rank == input.GetTeam().GetRank() ? input.GetBlocks()[local] : nullptr;
    }
    ++rank;
  }
  return pieces;
}

void MeasureFromFirstOrigin(std::vector<Piece>& pieces, const std::string& name) {
  const Outline first = pieces[0];
  if (!(std::abs(vtkMatrix3x3::Determinant(first.Direction.data())) > 1e-6))
    Fail(name, " has a direction matrix that cannot be inverted. Correct the source of the data.");
  std::array<double, 9> inverse{};
  vtkMatrix3x3::Invert(first.Direction.data(), inverse.data());
  for (Piece& piece : pieces) {
    for (size_t i = 0; i < 9; ++i)
      if (std::abs(piece.Direction[i] - first.Direction[i]) > 1e-6)
        Fail(name, " has blocks that are turned against each other.", Resample);
    Vector shift{};
    vtkMath::Subtract(piece.Origin.data(), first.Origin.data(), shift.data());
    vtkMatrix3x3::MultiplyPoint(inverse.data(), shift.data(), shift.data());
    for (int axis = 0; axis < 3; ++axis) {
      for (int64_t i = 0; piece.IsImage && i < piece.NodeCounts[axis]; ++i)
        piece.Nodes[axis].push_back(static_cast<double>(piece.ExtentStart[axis] + i) *
                                    piece.Spacing[axis]);
      for (double& node : piece.Nodes[axis])
        node += shift[axis];
    }
  }
}

// Joins the blocks' nodes along one axis.
class AxisMerger {
public:
  AxisMerger(const std::vector<Piece>& pieces, int axis, const std::string& name)
      : Pieces(pieces), Along(axis), Name(name) {
    MeasureSteps();
    for (const Piece& piece : pieces)
      Nodes.insert(Nodes.end(), piece.Nodes[axis].begin(), piece.Nodes[axis].end());
    std::sort(Nodes.begin(), Nodes.end(), [&](double a, double b) { return Sign * a < Sign * b; });
    Nodes.erase(std::unique(Nodes.begin(), Nodes.end(),
                            [&](double a, double b) { return std::abs(a - b) <= Tolerance; }),
                Nodes.end());
  }

  const std::vector<double>& GetNodes() const { return Nodes; }

  int64_t FirstNodeOf(const Piece& piece) const {
    const int64_t first = Find(piece.Nodes[Along].front());
    if (Find(piece.Nodes[Along].back()) != first + piece.NodeCounts[Along] - 1)
      FailOnMixedResolution();
    return first;
  }

  // Empty on a stretched axis. An image's own spacing keeps all its digits.
  std::optional<double> FindSpacing() const {
    const auto steps = static_cast<double>(Nodes.size() - 1);
    const double spacing = ImageSpacing ? *ImageSpacing
                           : steps > 0  ? (Nodes.back() - Nodes.front()) / steps
                                        : 1.0;
    const double allowed = ImageSpacing ? Tolerance : 1e-6 * std::abs(spacing) + Rounding;
    for (size_t i = 0; i < Nodes.size(); ++i)
      if (std::abs(Nodes[i] - Nodes[0] - static_cast<double>(i) * spacing) > allowed) {
        if (ImageSpacing)
          Fail(Name, " has blocks with gaps between them, or off one lattice.", Resample);
        return std::nullopt;
      }
    return spacing;
  }

private:
  void MeasureSteps() {
    double finest = INFINITY, farthest = 0.0;
    for (const Piece& piece : Pieces) {
      const std::vector<double>& nodes = piece.Nodes[Along];
      for (size_t i = 0; i < nodes.size(); ++i) {
        const double step = i > 0 ? nodes[i] - nodes[i - 1] : 0.0;
        Sign = std::isinf(finest) && i > 0 ? std::copysign(1.0, step) : Sign;
        if (!std::isfinite(nodes[i] + piece.Origin[Along]) || (i > 0 && !(Sign * step > 0.0)))
          Fail(Name, " has ", "xyz"[Along], " coordinates that do not rise or fall steadily. ",
               "Correct its spacing or its coordinates.");
        finest = i > 0 ? std::min(finest, Sign * step) : finest;
        farthest = std::max(farthest, std::abs(nodes[i]) + std::abs(piece.Origin[Along]));
      }
      if (piece.IsImage && nodes.size() > 1) {
        ImageSpacing = ImageSpacing.value_or(piece.Spacing[Along]);
        if (std::abs(piece.Spacing[Along] / *ImageSpacing - 1.0) > 1e-4)
          FailOnMixedResolution();
      }
    }
    if (const double flat = Pieces[0].Spacing[Along]; std::isinf(finest)) {
      finest = std::isnormal(flat) ? std::abs(flat) : 1.0;
      Sign = flat < 0.0 ? -1.0 : 1.0;
      if (Pieces[0].IsImage)
        ImageSpacing = Sign * finest;
    }
    Rounding = std::min(CoordinateRounding * farthest, 0.02 * finest);
    Tolerance = 1e-3 * finest + Rounding;
  }

  int64_t Find(double node) const {
    return std::partition_point(Nodes.begin(), Nodes.end(),
                                [&](double other) { return Sign * (node - other) > Tolerance; }) -
           Nodes.begin();
  }

  [[noreturn]] void FailOnMixedResolution() const {
    Fail(Name, " has blocks of mixed resolution, or off one lattice.", Resample);
  }

  const std::vector<Piece>& Pieces;
  int Along;
  const std::string& Name;
  double Sign = 1.0, Rounding = 0.0, Tolerance = 0.0;
  std::optional<double> ImageSpacing;
  std::vector<double> Nodes;
};

// Fills one axis of the grid and of each piece's boxes, and gives the axis' distance from the
// first block's origin.
double PlaceAlong(int along, std::vector<Piece>& pieces, Association place, const std::string& name,
                  Axis& axis) {
  const AxisMerger merger(pieces, along, name);
  const std::vector<double>& nodes = merger.GetNodes();
  const bool cells = place == Association::Cells && nodes.size() > 1;
  axis.Size = static_cast<int64_t>(nodes.size()) - (cells ? 1 : 0);
  axis.ExtentStart = pieces[0].ExtentStart[along] - merger.FirstNodeOf(pieces[0]);
  bool extents_agree = true;
  for (Piece& piece : pieces) {
    const int64_t first = merger.FirstNodeOf(piece);
    extents_agree = extents_agree && piece.ExtentStart[along] - first == axis.ExtentStart;
    piece.Placed.Stored.First[along] = first;
    piece.Placed.Stored.Size[along] = piece.NodeCounts[along] - (cells ? 1 : 0);
  }
  axis.ExtentStart = extents_agree ? axis.ExtentStart : 0;

  const std::optional<double> spacing = merger.FindSpacing();
  axis.Spacing =
      spacing ? *spacing : (nodes.back() - nodes.front()) / static_cast<double>(nodes.size() - 1);
  for (int64_t i = 0; !spacing && i < axis.Size; ++i)
    axis.Stretched.push_back(cells ? 0.5 * (nodes[i] + nodes[i + 1]) : nodes[i]);
  const double offset = spacing ? nodes[0] - axis.Coordinate(0) + (cells ? 0.5 * *spacing : 0) : 0;
  for (int64_t i = 0; cells && i <= axis.Size; ++i)
    axis.Walls.push_back(spacing ? axis.Coordinate(i) - 0.5 * *spacing : nodes[i]);
  return offset;
}

void AssignOwners(Layout& layout, const std::string& name) {
  int64_t covered = 0;
  for (auto block = layout.Blocks.begin(); block != layout.Blocks.end(); ++block) {
    block->Owned = {block->Held};
    for (auto earlier = layout.Blocks.begin(); earlier != block; ++earlier) {
      if (earlier->Held.Clipped(block->Held).Empty())
        continue;
      if (earlier->Rank == block->Rank && earlier->Held == block->Held)
        Fail(name, " has two blocks in the same place. Pick one with Extract Block, or join their "
                   "arrays with Append Attributes.");
      std::vector<Box> rest;
      for (const Box& part : block->Owned)
        for (const Box& left : part.Without(earlier->Held))
          rest.push_back(left);
      block->Owned = std::move(rest);
    }
    for (const Box& part : block->Owned)
      covered += part.Count();
  }
  if (covered != layout.Grid.Whole().Count())
    Fail(name, " has blocks that do not fill a box.", Resample);
}

// A solver that writes its ghost layers unmarked gives blocks of one size, whose neighbours all
// overlap by twice their number (and the shared face, for nodes). Gives that number, or 0.
int64_t UnmarkedGhostLayers(const std::vector<Block>& blocks) {
  int64_t layers = 0;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<int64_t> starts;
    for (const Block& block : blocks) {
      if (!(block.Held == block.Stored) || block.Stored.Size != blocks[0].Stored.Size)
        return 0;
      starts.push_back(block.Stored.First[axis]);
    }
    std::sort(starts.begin(), starts.end());
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    for (size_t i = 1; i < starts.size(); ++i) {
      const int64_t here = (blocks[0].Stored.Size[axis] - (starts[i] - starts[i - 1])) / 2;
      if (here < 1 || (layers > 0 && here != layers))
        return 0;
      layers = here;
    }
  }
  return layers;
}

void DropUnmarkedGhosts(std::vector<Block>& blocks) {
  const int64_t layers = UnmarkedGhostLayers(blocks);
  Index margin{};
  for (int axis = 0; axis < 3; ++axis)
    margin[axis] = blocks[0].Stored.Size[axis] > 2 * layers ? -layers : 0;
  for (Block& block : blocks)
    block.Held = block.Held.Grown(margin);
}

// Ghosts around the whole domain, such as a solver's boundary cells, are no part of the grid.
void DropOuterGhosts(Layout& layout) {
  for (int along = 0; along < 3; ++along) {
    Axis& axis = layout.Grid.Axes[along];
    int64_t first = axis.Size, end = 0;
    for (const Block& block : layout.Blocks) {
      first = std::min(first, block.Held.First[along]);
      end = std::max(end, block.Held.End(along));
    }
    for (Block& block : layout.Blocks) {
      block.Stored.First[along] -= first;
      block.Held.First[along] -= first;
    }
    for (std::vector<double>* values : {&axis.Stretched, &axis.Walls})
      if (!values->empty())
        *values = std::vector<double>(values->begin() + first, values->end() - (axis.Size - end));
    axis.ExtentStart += first;
    axis.Size = end - first;
  }
}

} // namespace

Layout FindLayout(const Input& input, Association place) {
  std::vector<Piece> pieces = SharePieces(input, place);
  MeasureFromFirstOrigin(pieces, input.GetName());
  Layout layout;
  layout.Grid.Direction = pieces[0].Direction;
  Vector offset{};
  for (int axis = 0; axis < 3; ++axis)
    offset[axis] = PlaceAlong(axis, pieces, place, input.GetName(), layout.Grid.Axes[axis]);
  vtkMath::Add(pieces[0].Origin.data(), layout.Grid.ToWorld(offset).data(),
               layout.Grid.Origin.data());
  for (Piece& piece : pieces) {
    piece.Placed.Held = piece.Held.Shifted(piece.Placed.Stored.First).Clipped(piece.Placed.Stored);
    if (!piece.Placed.Held.Empty())
      layout.Blocks.push_back(piece.Placed);
  }
  if (layout.Blocks.empty())
    Fail(input.GetName(), " holds only ghost cells. Check the stage that it comes from.");
  DropUnmarkedGhosts(layout.Blocks);
  DropOuterGhosts(layout);
  AssignOwners(layout, input.GetName());
  return layout;
}

} // namespace sonde
