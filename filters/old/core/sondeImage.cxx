#include "sondeImage.h"

#include "sondeError.h"

#include <vtkExtentTranslator.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkStreamingDemandDrivenPipeline.h>

namespace sonde {
namespace {

using Extent = std::array<int, 6>;
constexpr Extent NoExtent{0, -1, 0, -1, 0, -1};

Extent ExtentOf(const Grid& grid, const Box& box) {
  if (box.Empty())
    return NoExtent;
  Extent extent{};
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t first = grid.Axes[axis].ExtentStart + box.First[axis];
    if (first + box.Size[axis] > VTK_INT_MAX)
      Fail("The result would have more samples along an axis than VTK allows. Ask for fewer.");
    extent[2 * axis] = static_cast<int>(first);
    extent[2 * axis + 1] = static_cast<int>(first + box.Size[axis] - 1);
  }
  return extent;
}

Vector SpacingOf(const Grid& grid) {
  return {grid.Axes[0].Spacing, grid.Axes[1].Spacing, grid.Axes[2].Spacing};
}

// The cut is VTK's own, so that input which VTK has cut mostly lies on the rank that needs it.
Box PieceOf(const Box& whole, Cut cut, const PieceRequest& request) {
  if (cut == Cut::OneRank)
    return request.Piece == 0 ? whole : Box{};
  Extent all = ExtentOf(Grid(), cut == Cut::KeepZ ? whole.With(2, 0, 1) : whole), extent{};
  if (!vtkNew<vtkExtentTranslator>()->PieceToExtentThreadSafe(request.Piece, request.Pieces, 0,
                                                              all.data(), extent.data(),
                                                              vtkExtentTranslator::BLOCK_MODE, 0))
    return {};
  const Box box{{extent[0], extent[2], extent[4]},
                {extent[1] - extent[0] + 1, extent[3] - extent[2] + 1, extent[5] - extent[4] + 1}};
  return cut == Cut::KeepZ ? box.With(2, 0, whole.Size[2]) : box;
}

} // namespace

void DeclareGrid(vtkInformation* port, const Grid& grid) {
  port->Set(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT(), ExtentOf(grid, grid.Whole()).data(),
            6);
  port->Set(vtkDataObject::ORIGIN(), grid.Origin.data(), 3);
  port->Set(vtkDataObject::SPACING(), SpacingOf(grid).data(), 3);
  port->Set(vtkDataObject::DIRECTION(), grid.Direction.data(), 9);
}

void DeclareNoGrid(vtkInformation* port) {
  port->Set(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT(), NoExtent.data(), 6);
}

Image::Image(vtkImageData* output, const Grid& grid, Cut cut, const PieceRequest& request)
    : Output(output) {
  grid.RequireUniform("Input");
  const Box whole = grid.Whole(), piece = PieceOf(whole, cut, request);
  const int ghosts = request.GhostLevels;
  Filled = piece.Grown({ghosts, ghosts, ghosts}).Clipped(whole);
  Owned = piece;
  for (int axis = 0; axis < 3 && !piece.Empty(); ++axis)
    Owned.Size[axis] -= piece.End(axis) < whole.End(axis) ? 1 : 0;

  output->SetOrigin(grid.Origin.data());
  output->SetSpacing(SpacingOf(grid).data());
  output->SetDirectionMatrix(grid.Direction.data());
  output->SetExtent(ExtentOf(grid, Filled).data());
  if (!(Filled == piece))
    output->GenerateGhostArray(ExtentOf(grid, piece).data());
}

Fields Image::Add(const ArraySpec& spec) const {
  return AddArray(Output->GetPointData(), spec, Filled.Size);
}

} // namespace sonde
