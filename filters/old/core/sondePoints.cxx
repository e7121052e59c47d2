#include "sondePoints.h"

#include <vtkBoundingBox.h>
#include <vtkCellCenters.h>
#include <vtkCellData.h>
#include <vtkCompositeDataSet.h>
#include <vtkDoubleArray.h>
#include <vtkImageData.h>
#include <vtkPointData.h>
#include <vtkPointSet.h>

namespace sonde {
namespace {

Fields Mask(const Index& size, const Box& ones) {
  Fields mask = AllocateFields(size, 1, SONDE_UINT8);
  CopyField(sonde_field_constant(0.0), mask[0]);
  if (!ones.Empty())
    CopyField(sonde_field_constant(1.0), mask.Window(ones)[0]);
  return mask;
}

void ComputeOnImage(Job& job, int port, const std::vector<Quantity>& quantities,
                    const std::vector<ArraySpec>& results,
                    const std::function<void(const Batch&)>& compute) {
  const Volume volume(job.GetInput(0), quantities);
  const Grid& grid = volume.GetGrid();
  const Image image = job.MakeImage(port, grid);
  const Box& box = image.GetBox();
  Batch batch;
  batch.Size = box.Size;
  batch.Origin = grid.Position(box.First);
  batch.Steps = {grid.Step(0), grid.Step(1), grid.Step(2)};
  batch.Positions = ConstantFields({0.0, 0.0, 0.0});
  batch.Weight = box == image.GetOwnedBox() ? ConstantFields({1.0})
                                            : Mask(box.Size, image.GetOwnedBox().Within(box));
  for (const Quantity& quantity : quantities)
    batch.Quantities.push_back(volume.Fetch(quantity, box));
  for (const ArraySpec& result : results)
    batch.Results.push_back(image.Add(result));
  if (!box.Empty())
    compute(batch);
}

vtkSmartPointer<vtkDataArray> PositionsOf(vtkDataSet* block, Association place) {
  if (auto* points = vtkPointSet::SafeDownCast(block); points && place == Association::Points)
    return points->GetPoints()->GetData();
  const auto positions = vtkSmartPointer<vtkDoubleArray>::New();
  positions->SetNumberOfComponents(3);
  positions->SetNumberOfTuples(place == Association::Points ? block->GetNumberOfPoints()
                                                            : block->GetNumberOfCells());
  if (place == Association::Cells)
    vtkCellCenters::ComputeCellCenters(block, positions);
  else
    for (vtkIdType i = 0; i < block->GetNumberOfPoints(); ++i)
      block->GetPoint(i, positions->GetPointer(3 * i));
  return positions;
}

// A block's samples, and which of them count in a sum.
struct Cloud {
  vtkDataSet* Block;
  Association Place;
  vtkSmartPointer<vtkDataArray> Positions;
  Fields Weight;
  bool IsMesh; // pieces of a mesh repeat the points on their borders; pieces of a cloud do not

  Cloud(vtkDataSet* block, Association place)
      : Block(block), Place(place), Positions(PositionsOf(block, place)),
        Weight(Mask({Count(), 1, 1}, {{}, {Count(), 1, 1}})),
        IsMesh(place == Association::Points && block->GetNumberOfCells() > 0 &&
               block->GetCellType(block->GetNumberOfCells() - 1) > VTK_POLY_VERTEX) {
    vtkDataArray* ghosts = GhostFlags(block, place);
    for (vtkIdType i = 0; ghosts && i < std::min(Count(), ghosts->GetNumberOfValues()); ++i)
      Counts(i) = IsGhost(static_cast<int>(ghosts->GetComponent(i, 0))) ? 0 : 1;
  }
  vtkIdType Count() const { return Positions->GetNumberOfTuples(); }
  uint8_t& Counts(vtkIdType i) const { return static_cast<uint8_t*>(Weight[0].data)[i]; }
  Vector At(vtkIdType i) const {
    Vector position{};
    Positions->GetTuple(i, position.data());
    return position;
  }
};

using Bounds = std::array<double, 6>;

std::vector<Vector> CountedWithin(const Cloud& cloud, const Bounds& bounds) {
  const vtkBoundingBox box(bounds.data());
  std::vector<Vector> points;
  if (!cloud.IsMesh || !box.IsValid() || !box.Intersects(vtkBoundingBox(cloud.Block->GetBounds())))
    return points;
  for (vtkIdType i = 0; i < cloud.Count(); ++i)
    if (cloud.Counts(i) && box.ContainsPoint(cloud.At(i).data()))
      points.push_back(cloud.At(i));
  return points;
}

// A point that several blocks of a mesh hold counts in the first of them.
void CountSharedPointsOnce(Team& team, const std::vector<Cloud>& clouds) {
  Message own;
  for (const Cloud& cloud : clouds) {
    Bounds bounds{1, -1, 1, -1, 1, -1};
    if (cloud.IsMesh)
      cloud.Block->GetBounds(bounds.data());
    own.Put(bounds);
  }
  std::vector<Message> all_bounds = team.Share(std::move(own)), taken(team.GetSize());
  for (int rank = team.GetRank(); rank < team.GetSize(); ++rank)
    for (size_t later = 0; !all_bounds[rank].AtEnd(); ++later) {
      const auto bounds = all_bounds[rank].Take<Bounds>();
      for (size_t i = 0; i < (rank == team.GetRank() ? later : clouds.size()); ++i)
        if (const std::vector<Vector> points = CountedWithin(clouds[i], bounds); !points.empty()) {
          taken[rank].Put(later);
          taken[rank].Put(points);
        }
    }
  std::vector<std::vector<Vector>> counted(clouds.size());
  for (Message& message : team.Exchange(std::move(taken)))
    while (!message.AtEnd()) {
      std::vector<Vector>& points = counted[message.Take<size_t>()];
      for (const Vector& point : message.Take<std::vector<Vector>>())
        points.push_back(point);
    }
  for (size_t c = 0; c < clouds.size(); ++c) {
    std::sort(counted[c].begin(), counted[c].end());
    for (vtkIdType i = 0; !counted[c].empty() && i < clouds[c].Count(); ++i)
      if (const Vector point = clouds[c].At(i);
          std::binary_search(counted[c].begin(), counted[c].end(), point))
        clouds[c].Counts(i) = 0;
  }
}

// Collective.
std::vector<Cloud> CloudsOf(Team& team, vtkDataObject* data, Association place) {
  std::vector<Cloud> clouds;
  for (vtkDataSet* block : vtkCompositeDataSet::GetDataSets<vtkDataSet>(data))
    if ((place == Association::Points ? block->GetNumberOfPoints() : block->GetNumberOfCells()) > 0)
      clouds.emplace_back(block, place);
  CountSharedPointsOnce(team, clouds);
  return clouds;
}

Batch BatchOf(const Cloud& cloud, const std::vector<Quantity>& quantities) {
  Batch batch;
  batch.Size = {cloud.Count(), 1, 1};
  batch.Positions = ViewArray(cloud.Positions, batch.Size);
  batch.Weight = cloud.Weight;
  for (const Quantity& quantity : quantities)
    batch.Quantities.push_back(
        quantity.View(cloud.Block, cloud.Place, batch.Size, {{}, batch.Size}));
  return batch;
}

Batch BatchOf(const Cloud& cloud, Association place, const std::vector<Quantity>& quantities,
              const std::vector<ArraySpec>& results) {
  Batch batch = BatchOf(cloud, quantities);
  vtkDataSetAttributes* arrays = Attributes(cloud.Block, place);
  arrays->SetActiveAttribute(-1, vtkDataSetAttributes::SCALARS);
  arrays->SetActiveAttribute(-1, vtkDataSetAttributes::VECTORS);
  for (const ArraySpec& result : results)
    batch.Results.push_back(AddArray(arrays, result, batch.Size));
  return batch;
}

} // namespace

double MillimetresIn(int unit) {
  if (unit < 0 || unit > 2)
    Fail("LengthUnit is ", unit, ". Set it to mm, cm or m.");
  return std::array{1.0, 10.0, 1000.0}[unit];
}

void DeclarePoints(Job& job, int port, const std::vector<Quantity>& quantities) {
  if (vtkImageData::SafeDownCast(job.GetOutput(port)))
    job.Declare(port, Volume(job.GetInput(0), quantities).GetGrid());
}

void ForEachBatch(Job& job, int port, const std::vector<Quantity>& quantities,
                  const std::vector<ArraySpec>& results,
                  const std::function<void(const Batch&)>& compute) {
  vtkDataObject* output = job.GetOutput(port);
  if (vtkImageData::SafeDownCast(output))
    return ComputeOnImage(job, port, quantities, results, compute);

  const Association place = CommonPlace(quantities);
  ShareArrays(job.GetInput(0).GetData(), output);
  const std::vector<Cloud> clouds = CloudsOf(job.GetTeam(), output, place);
  for (size_t i = 0; i < clouds.size(); ++i) {
    job.SetProgressPart(i, clouds.size());
    compute(BatchOf(clouds[i], place, quantities, results));
  }
}

void ForEachInputBatch(Job& job, const std::vector<Quantity>& quantities,
                       const std::function<void(const Batch&)>& read) {
  vtkDataObject* input = job.GetInput(0).GetData();
  for (const Cloud& cloud : CloudsOf(job.GetTeam(), input, CommonPlace(quantities)))
    read(BatchOf(cloud, quantities));
}

} // namespace sonde
