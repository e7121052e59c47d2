#include "sondeOverlap.h"

#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkImageData.h>
#include <vtkMultiProcessController.h>
#include <vtkPointData.h>
#include <vtkSmartPointer.h>
#include <vtkStructuredData.h>

#include <algorithm>
#include <vector>

namespace sonde {
namespace {

// What each rank tells the others. It is sent as ints.
struct Piece {
  Extent Own;
  int Arrays; // -1 if the piece cannot be extended
};

bool IsEmpty(const Extent& box) { return box[0] > box[1] || box[2] > box[3] || box[4] > box[5]; }

Extent Shared(Extent box, const Extent& other) {
  for (size_t low = 0; low < 6; low += 2) {
    box[low] = std::max(box[low], other[low]);
    box[low + 1] = std::min(box[low + 1], other[low + 1]);
  }
  return box;
}

Extent Extended(Extent box, const Extent& region, const int rates[3]) {
  const bool has_samples = !IsEmpty(Shared(box, region));
  for (size_t axis = 0; axis < 3 && has_samples; ++axis) {
    int& last = box[2 * axis + 1];
    const int rate = std::max(rates[axis], 1), past = (last - region[2 * axis]) % rate;
    if (past > 0 && last < region[2 * axis + 1])
      last += std::min(rate - past, region[2 * axis + 1] - last);
  }
  return box;
}

vtkSmartPointer<vtkDataArray> ArrayLike(vtkDataArray* model, const Extent& box) {
  auto array = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(model->GetDataType()));
  array->SetName(model->GetName());
  array->SetNumberOfComponents(model->GetNumberOfComponents());
  array->CopyComponentNames(model);
  array->SetNumberOfTuples(vtkStructuredData::GetNumberOfPoints(box.data()));
  return array;
}

// Copies what the two boxes share.
void Copy(vtkDataArray* from, const Extent& from_box, vtkDataArray* to, const Extent& to_box) {
  const Extent part = Shared(from_box, to_box);
  for (int z = part[4]; z <= part[5]; ++z)
    for (int y = part[2]; y <= part[3]; ++y) {
      const std::array start{part[0], y, z};
      to->InsertTuples(vtkStructuredData::ComputePointIdForExtent(to_box.data(), start.data()),
                       part[1] - part[0] + 1,
                       vtkStructuredData::ComputePointIdForExtent(from_box.data(), start.data()),
                       from);
    }
}

// Empty if the pieces cannot be extended.
std::vector<Piece> PiecesOfAll(vtkImageData* image, vtkMultiProcessController* ranks) {
  Piece own{{}, image->GetPointData()->GetNumberOfArrays()};
  image->GetExtent(own.Own.data());
  for (int i = 0; i < own.Arrays; ++i)
    if (!image->GetPointData()->GetArray(i) || !image->GetPointData()->GetArrayName(i))
      own.Arrays = -1;
  own.Arrays = image->GetCellData()->GetNumberOfArrays() > 0 ? -1 : own.Arrays;
  std::vector<Piece> all(ranks->GetNumberOfProcesses());
  ranks->AllGather(own.Own.data(), all[0].Own.data(), sizeof own / sizeof(int));
  int arrays = -1;
  for (const Piece& piece : all) {
    if (IsEmpty(piece.Own))
      continue;
    if (piece.Arrays < 0 || (arrays >= 0 && piece.Arrays != arrays))
      return {};
    arrays = piece.Arrays;
  }
  return all;
}

} // namespace

void ExtendToNextSamples(vtkImageData* piece, const Extent& region, const int rates[3]) {
  constexpr int tag = 27183;
  vtkMultiProcessController* ranks = vtkMultiProcessController::GetGlobalController();
  const std::vector<Piece> pieces = PiecesOfAll(piece, ranks);
  const int rank = ranks->GetLocalProcessId(), count = static_cast<int>(pieces.size());
  if (pieces.empty() || IsEmpty(pieces[rank].Own))
    return;
  const Extent& own = pieces[rank].Own;
  Extent extended = Extended(own, region, rates);
  for (int i = 0; i < piece->GetPointData()->GetNumberOfArrays(); ++i) {
    vtkDataArray* array = piece->GetPointData()->GetArray(i);
    const auto larger = ArrayLike(array, extended);
    Copy(array, own, larger, extended);
    // All ranks go through the pairs in one order, so none waits for another in a circle.
    for (int taker = 0; taker < count; ++taker)
      for (int giver = taker == rank ? 0 : rank; giver < (taker == rank ? count : rank + 1);
           ++giver) {
        const Extent part = Shared(Extended(pieces[taker].Own, region, rates), pieces[giver].Own);
        if (IsEmpty(part) || Shared(part, pieces[taker].Own) == part)
          continue;
        const auto values = ArrayLike(array, part);
        if (giver == rank) {
          Copy(array, own, values, part);
          ranks->Send(values, taker, tag);
        } else {
          ranks->Receive(values, giver, tag);
          Copy(values, part, larger, extended);
        }
      }
    piece->GetPointData()->AddArray(larger);
  }
  piece->SetExtent(extended.data());
}

} // namespace sonde
