#include "vtkSondeParboilReader.h"

#include "parboil_file.h"
#include "sondeFile.h"
#include "sondeJob.h"
#include "sondeKSpace.h"

#include <vtkCellArray.h>
#include <vtkIdTypeArray.h>
#include <vtkObjectFactory.h>
#include <vtkPolyData.h>

#include <numeric>

vtkStandardNewMacro(vtkSondeParboilReader);

namespace {

using namespace sonde;

class InputFile {
public:
  InputFile(std::string path, bool as_stored) : Path(std::move(path)) {
    const int64_t bytes = FileSize(Path);
    std::array<unsigned char, SONDE_PARBOIL_HEADER_BYTES> header{};
    ReadBytes(Path, 0, std::min<int64_t>(bytes, header.size()), header.data());
    if (!sonde_parboil_parse(header.data(), bytes, as_stored, &Lists))
      Fail("'", Path, "' ", Lists.error);
  }

  void ReadSamples(vtkTable* table, int64_t limit) const {
    const int64_t count = limit > 0 ? std::min(limit, Lists.samples) : Lists.samples;
    for (size_t axis = 0; axis < 3; ++axis)
      Copy(Lists.k[axis], 0, AddColumn(table, {std::array{"Kx", "Ky", "Kz"}[axis]}, count)[0]);
    const Fields signal = AddColumn(table, {"Signal", 2, SONDE_FLOAT32, ComplexNames(1)}, count);
    for (size_t part = 0; part < 2; ++part)
      Copy(Lists.phi[part], 0, signal[part]);
  }

  void ReadPoints(vtkPolyData* output, const Team& team) const {
    const int64_t first = Lists.points * team.GetRank() / team.GetSize();
    const int64_t count = Lists.points * (team.GetRank() + 1) / team.GetSize() - first;
    if (count == 0)
      return;
    const Fields positions = AllocateFields({count, 1, 1}, 3, SONDE_FLOAT32);
    for (size_t axis = 0; axis < 3; ++axis)
      Copy(Lists.x[axis], first, positions[axis]);
    output->SetPoints(vtkNew<vtkPoints>());
    output->GetPoints()->SetData(positions.Storage);
    vtkNew<vtkIdTypeArray> ids;
    ids->SetNumberOfValues(count);
    std::iota(ids->GetPointer(0), ids->GetPointer(0) + count, 0);
    output->SetVerts(vtkNew<vtkCellArray>());
    output->GetVerts()->SetData(1, ids);
  }

  Grid ReadGrid() const {
    const std::array x{Read(Lists.x[0], Lists.points), Read(Lists.x[1], Lists.points),
                       Read(Lists.x[2], Lists.points)};
    sonde_parboil_grid found;
    if (!sonde_parboil_find_grid(std::array{x[0].data(), x[1].data(), x[2].data()}.data(),
                                 Lists.points, &found))
      Fail("Read in the stored order, the points of '", Path,
           "' are no grid. Set Layout to Benchmark.");
    Grid grid;
    for (size_t axis = 0; axis < 3; ++axis) {
      grid.Axes[axis].Size = found.size[axis];
      grid.Axes[axis].Spacing = found.spacing[axis];
      grid.Origin[axis] = found.origin[axis];
    }
    return grid;
  }

private:
  std::vector<float> Read(int64_t start, int64_t count) const {
    std::vector<float> values(count);
    ReadBytes(Path, start, 4 * count, values.data());
    return values;
  }
  void Copy(int64_t start, int64_t first, const sonde_field& to) const {
    sonde_field_write(&to, 0, to.size[0], SONDE_FLOAT32,
                      Read(start + 4 * first, to.size[0]).data());
  }

  std::string Path;
  sonde_parboil_layout Lists{};
};

} // namespace

vtkSondeParboilReader::vtkSondeParboilReader() {
  this->AddOutputPort(Gives::Table);
  this->AddOutputPort(Gives::Chosen);
}

int vtkSondeParboilReader::ChooseOutputType(int /*port*/) {
  return this->Layout == STORED ? VTK_IMAGE_DATA : VTK_POLY_DATA;
}

void vtkSondeParboilReader::Describe(Job& job) {
  if (this->Layout == STORED)
    job.Declare(1, InputFile(this->FileName, true).ReadGrid());
}

void vtkSondeParboilReader::Execute(Job& job) {
  if (this->Layout != BENCHMARK && this->Layout != STORED)
    Fail("Layout is ", this->Layout, ". Set it to Benchmark or Stored.");
  if (this->SampleLimit < 0)
    Fail("SampleLimit is ", this->SampleLimit, ". Give a count, or 0 for all.");
  const InputFile file(this->FileName, this->Layout == STORED);
  if (vtkTable* table = job.GetOutputTable(0))
    file.ReadSamples(table, this->SampleLimit);
  if (this->Layout == STORED)
    job.MakeImage(1, file.ReadGrid());
  else
    file.ReadPoints(vtkPolyData::SafeDownCast(job.GetOutput(1)), job.GetTeam());
  job.Record().Set("TrajectoryUnit", CyclesText);
}
