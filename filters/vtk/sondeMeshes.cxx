#include "sondeMeshes.h"

#include <vtkCellCenters.h>
#include <vtkDataSetAttributes.h>
#include <vtkDoubleArray.h>
#include <vtkIdList.h>
#include <vtkUnsignedCharArray.h>

#include <array>

namespace sonde {

sonde_cells Meshes::ListCells(vtkDataSet* mesh, int64_t first, int64_t count) {
  Offsets.assign(1, 0);
  Points.clear();
  Types.clear();
  vtkNew<vtkIdList> spare;
  for (vtkIdType cell = first; cell < first + count; ++cell) {
    vtkIdType size = 0;
    const vtkIdType* points = nullptr;
    mesh->GetCellPoints(cell, size, points, spare);
    Points.insert(Points.end(), points, points + size);
    Offsets.push_back(static_cast<int64_t>(Points.size()));
    Types.push_back(static_cast<uint8_t>(mesh->GetCellType(cell)));
  }
  return {Offsets.data(), Points.data(), Types.data()};
}

void Meshes::FindCentres(vtkDataSet* mesh, double* centres) {
  vtkNew<vtkDoubleArray> view;
  view->SetNumberOfComponents(3);
  view->SetArray(centres, 3 * mesh->GetNumberOfCells(), 1);
  vtkCellCenters::ComputeCellCenters(mesh, view);
}

bool Meshes::Interpolate(vtkDataSet* mesh, int64_t cell, const double position[3],
                         double* weights) {
  if (mesh != MeshOfCell || cell != CellNumber)
    mesh->GetCell(cell, Cell);
  MeshOfCell = mesh;
  CellNumber = cell;
  const bool is_surface = Cell->GetCellDimension() == 2;
  std::array<double, 3> nearest{}, parametric{};
  int part = 0;
  double squared_gap = 0.0; // only a surface needs it, and for a solid it is dear
  return Cell->GetCellDimension() >= 2 &&
         Cell->EvaluatePosition(position, is_surface ? nearest.data() : nullptr, part,
                                parametric.data(), squared_gap, weights) == 1 &&
         !(is_surface && squared_gap > 1e-6 * Cell->GetLength2());
}

void Meshes::AddSegments(vtkCell* line, int64_t outline) {
  for (vtkIdType i = 0; i + 1 < line->GetNumberOfPoints(); ++i) {
    std::array<double, 7> row{static_cast<double>(outline)};
    line->GetPoints()->GetPoint(i, &row[1]);
    line->GetPoints()->GetPoint(i + 1, &row[4]);
    Segments.insert(Segments.end(), row.begin(), row.end());
  }
}

// The first outline takes all lines, since a loop may be made of many cells.
void Meshes::AddOutlines(vtkCell* cell, int64_t& outlines) {
  if (cell->GetCellDimension() == 1)
    AddSegments(cell, 0);
  outlines += cell->GetCellDimension() == 2 ? 1 : 0;
  for (int i = 0; cell->GetCellDimension() == 2 && i < cell->GetNumberOfEdges(); ++i)
    AddSegments(cell->GetEdge(i), outlines);
  for (int i = 0; cell->GetCellDimension() == 3 && i < cell->GetNumberOfFaces(); ++i)
    AddOutlines(cell->GetFace(i), outlines);
}

const std::vector<double>& Meshes::ListOutlines(vtkDataSet* mesh) {
  Segments.clear();
  int64_t outlines = 0;
  vtkUnsignedCharArray* ghosts = mesh->GetCellGhostArray();
  for (vtkIdType i = 0; i < mesh->GetNumberOfCells(); ++i)
    if (!ghosts || !(ghosts->GetValue(i) & vtkDataSetAttributes::DUPLICATECELL))
      AddOutlines(mesh->GetCell(i), outlines);
  return Segments;
}

} // namespace sonde
