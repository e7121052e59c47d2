#include "vtkSondeCFLWriter.h"

#include "sondeCFL.h"
#include "sondeScan.h"

#include <vtkObjectFactory.h>

#include <set>

vtkStandardNewMacro(vtkSondeCFLWriter);

namespace {

using namespace sonde;

CFLSize Sizes(int64_t first, int64_t second, int64_t third, int64_t coils) {
  CFLSize size{first, second, third, coils};
  std::fill(size.begin() + SONDE_CFL_COILS + 1, size.end(), 1);
  return size;
}

// The rows of each slice and repetition, which is BART's order.
using Frames = std::map<std::pair<int, int>, std::vector<int64_t>>;

// If the readouts of all frames have one length, that; else a frame is one shot.
int64_t ShotLength(const Frames& frames, const std::vector<int>& readouts) {
  const std::vector<int64_t>& rows = frames.begin()->second;
  size_t length = 1;
  while (length < rows.size() && readouts[rows[length]] == readouts[rows[0]])
    ++length;
  bool is_even = rows.size() % length == 0;
  for (size_t i = 1; i < rows.size() && is_even; ++i)
    is_even = (readouts[rows[i]] != readouts[rows[i - 1]]) == (i % length == 0);
  return static_cast<int64_t>(is_even ? length : rows.size());
}

} // namespace

vtkSondeCFLWriter::vtkSondeCFLWriter() { this->AddInputPort("Input", Takes::DataSetOrTable); }

void vtkSondeCFLWriter::Execute(Job& job) {
  this->RequireFileName();
  if (job.HasInput(0) && this->GetInputDataObject(0, 0)->IsA("vtkTable"))
    this->WriteKSpace(job);
  else
    this->WriteImage(job);
}

void vtkSondeCFLWriter::WriteImage(Job& job) {
  const Input& input = job.GetInput();
  const bool takes_image = this->ImageArray == "Auto" && input.HasArray("Image");
  const Quantity array =
      input.SelectRequired("Image", takes_image ? "Image" : this->ImageArray, Input::AnyComponents);
  if (array.Components > 1 && array.Components % 2 != 0)
    Fail("The array '", array.Array, "' has ", array.Components,
         " components. Set ImageArray to a real array, or to one with two for each coil.");
  const Volume volume(input, {array});
  volume.GetGrid().RequireUniform("Input");
  const Box whole = volume.GetGrid().Whole();
  const bool writes = job.GetTeam().GetRank() == 0;
  Fields values = volume.Fetch(array, writes ? whole : Box{});
  if (!writes)
    return;
  if (array.Components == 1)
    values.Components.push_back(sonde_field_constant(0.0));
  const size_t coils = values.Components.size() / 2;
  CFLDraft draft(this->FileName,
                 Sizes(whole.Size[0], whole.Size[1], whole.Size[2], static_cast<int64_t>(coils)));
  for (size_t coil = 0; coil < coils; ++coil) {
    job.Progress(static_cast<double>(coil) / static_cast<double>(coils));
    draft.Append({values[2 * coil], values[2 * coil + 1]}, whole.Count());
  }
  draft.Commit();
}

void vtkSondeCFLWriter::WriteKSpace(Job& job) {
  const Table& table = job.GetTable(0);
  if (job.GetTeam().GetRank() != 0)
    return;
  KSpace samples(table, "Input");
  if (IsPerMetre(table)) {
    ScanSettings settings;
    settings.PerMetre = true;
    settings.LengthUnit = 1e-3;
    std::copy_n(this->FieldOfView, 3, settings.FieldOfView.begin());
    samples = samples.Along(Scan(job, table, settings).GetCycleAxes());
  }
  const std::vector<int> slices = ReadLabels(table, "Slice");
  const std::vector<int> repetitions = ReadLabels(table, "Repetition");
  Frames frames;
  for (int64_t row = 0; row < table.GetRowCount(); ++row)
    frames[{slices[row], repetitions[row]}].push_back(row);
  const auto count = static_cast<int64_t>(frames.begin()->second.size());
  const int64_t length = ShotLength(frames, ReadLabels(table, "Readout"));
  CFLSize size = Sizes(1, length, count / length, samples.GetCoils());
  size[SONDE_CFL_SLICES] = static_cast<int64_t>(std::set(slices.begin(), slices.end()).size());
  size[SONDE_CFL_TIME] =
      static_cast<int64_t>(std::set(repetitions.begin(), repetitions.end()).size());
  for (const auto& [labels, rows] : frames)
    if (static_cast<int64_t>(rows.size()) * size[SONDE_CFL_SLICES] * size[SONDE_CFL_TIME] !=
        table.GetRowCount())
      Fail("Slice ", labels.first, " has ", rows.size(), " samples in repetition ", labels.second,
           ", but a BART array needs as many in each. Remove the columns Slice and Repetition, or "
           "select a part of the table.");

  const std::string trajectory_path = this->TrajectoryFileName.empty()
                                          ? CFLName(this->FileName) + "_traj"
                                          : this->TrajectoryFileName;
  if (CFLName(trajectory_path) == CFLName(this->FileName))
    Fail("TrajectoryFileName is the same as FileName. Give the trajectory a file of its own.");
  CFLDraft data(this->FileName, size);
  size[0] = 3;
  size[SONDE_CFL_COILS] = 1;
  CFLDraft trajectory(trajectory_path, size);
  for (const auto& frame : frames) {
    job.Progress(0.5);
    const KSpace part = samples.Rows(frame.second);
    const sonde_kspace own = part.Get();
    const sonde_field zero = sonde_field_constant(0.0);
    trajectory.Append({own.k[0], zero, own.k[1], zero, own.k[2], zero}, count);
    for (ptrdiff_t coil = 0; coil < own.coils; ++coil)
      data.Append({own.signal[2 * coil], own.signal[2 * coil + 1]}, count);
  }
  trajectory.Close();
  data.Commit();
  trajectory.Commit();
}
