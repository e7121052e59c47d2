// What a stage may ask about a mesh's cells: the mesh callbacks of sonde_host.
#ifndef sondeMeshes_h
#define sondeMeshes_h

#include <sonde/host.h>

#include <vtkDataSet.h>
#include <vtkGenericCell.h>
#include <vtkNew.h>
#include <vtkSmartPointer.h>

#include <vector>

namespace sonde {

class Meshes {
public:
  sonde_cells ListCells(vtkDataSet* mesh, int64_t first, int64_t count);
  static void FindCentres(vtkDataSet* mesh, double* centres);
  bool Interpolate(vtkDataSet* mesh, int64_t cell, const double position[3], double* weights);
  const std::vector<double>& ListOutlines(vtkDataSet* mesh);

private:
  void AddSegments(vtkCell* line, int64_t outline);
  void AddOutlines(vtkCell* cell, int64_t& outlines);

  std::vector<int64_t> Offsets, Points;
  std::vector<uint8_t> Types;
  std::vector<double> Segments;
  // A stage asks for many positions in one cell.
  vtkNew<vtkGenericCell> Cell;
  vtkSmartPointer<vtkDataSet> MeshOfCell;
  int64_t CellNumber = -1;
};

} // namespace sonde

#endif
