#include "vtkSondeCFLReader.h"

#include "sondeCFL.h"
#include "sondeJob.h"
#include "sondeKSpace.h"

#include <vtkObjectFactory.h>

#include <cmath>
#include <numeric>

vtkStandardNewMacro(vtkSondeCFLReader);

namespace {

using namespace sonde;

constexpr int FirstOuterAxis = SONDE_CFL_COILS + 1;
constexpr int64_t MostCoils = 1024, MostFrames = 1 << 20;

int CoilsOf(const CFLFile& file) {
  if (file.GetSize()[SONDE_CFL_COILS] > MostCoils || file.Count(FirstOuterAxis) > MostFrames)
    Fail("'", file.GetPath(), "' has over ", MostCoils, " coils or ", MostFrames,
         " frames. Cut it with 'bart extract'.");
  return static_cast<int>(file.GetSize()[SONDE_CFL_COILS]);
}

// ---- Images. Flat slices are stacked along z; all other outer axes make time steps. ----

int64_t StackedSlices(const CFLFile& file) {
  return file.GetSize()[2] == 1 ? file.GetSize()[SONDE_CFL_SLICES] : 1;
}

Grid GridOf(const CFLFile& file) {
  Grid grid;
  for (size_t axis = 0; axis < 3; ++axis) {
    grid.Axes[axis].Size = file.GetSize()[axis] * (axis == 2 ? StackedSlices(file) : 1);
    grid.Origin[axis] = -std::floor(0.5 * static_cast<double>(grid.Axes[axis].Size));
  }
  return grid;
}

std::vector<double> TimesOf(const CFLFile& file) {
  CoilsOf(file);
  const int64_t steps = file.Count(FirstOuterAxis) / StackedSlices(file);
  std::vector<double> times(steps > 1 ? steps : 0);
  std::iota(times.begin(), times.end(), 0.0);
  return times;
}

void ReadImage(Job& job, const CFLFile& file) {
  const std::vector<double> times = TimesOf(file);
  const auto step = static_cast<int64_t>(StepAt(times, job.GetTime()));
  const int coils = CoilsOf(file);
  const Image image = job.MakeImage(0, GridOf(file));
  const Fields values = image.Add({"Image", 2 * coils, SONDE_FLOAT32, ComplexNames(coils)});
  const Box& box = image.GetBox();
  const CFLSize& size = file.GetSize();
  const int64_t slices = StackedSlices(file), inner = file.Count(FirstOuterAxis, SONDE_CFL_SLICES);
  for (int64_t z = box.First[2]; z < box.End(2); ++z) {
    job.Progress(static_cast<double>(z - box.First[2]) / static_cast<double>(box.Size[2]));
    const int64_t frame = (step / inner * slices + (slices > 1 ? z : 0)) * inner + step % inner;
    const Fields layer = values.Window(box.With(2, z, 1).Within(box));
    for (int64_t coil = 0; coil < coils; ++coil) {
      const int64_t plane = (frame * coils + coil) * size[2] + (slices > 1 ? 0 : z);
      const std::vector<float> rows =
          file.Read((plane * size[1] + box.First[1]) * size[0], size[0] * box.Size[1]);
      for (int part = 0; part < 2; ++part) {
        const Fields whole{
            {sonde_field_component(rows.data(), SONDE_FLOAT32, size[0], box.Size[1], 1, 2, part)},
            nullptr};
        CopyField(whole.Window({{box.First[0], 0, 0}, {box.Size[0], box.Size[1], 1}})[0],
                  layer[2 * coil + part]);
      }
    }
  }
  if (!times.empty())
    job.SetOutputTime(times[step]);
  job.Record().Set("CoordinateUnit", "voxel");
}

// ---- k-space. The trajectory may be shared along any outer axis. ----

void CheckTrajectory(const CFLFile& data, const CFLFile& trajectory) {
  const CFLSize &own = data.GetSize(), &path = trajectory.GetSize();
  if (path[0] != 3 || path[SONDE_CFL_COILS] != 1)
    Fail("'", trajectory.GetPath(), "' has the sizes ", path[0], " x ", path[1], " x ", path[2],
         " x ", path[3], ", but a trajectory has 3 x samples x shots. Check TrajectoryFileName.");
  if (data.Count(0, SONDE_CFL_COILS) != trajectory.Count(1, SONDE_CFL_COILS))
    Fail("The trajectory has ", path[1], " x ", path[2], " samples, but '", data.GetPath(),
         "' has ", own[0], " x ", own[1], " x ", own[2],
         ". Choose the trajectory that belongs to it.");
  for (int axis = FirstOuterAxis; axis < SONDE_CFL_AXES; ++axis)
    if (path[axis] != 1 && path[axis] != own[axis])
      Fail("Along axis ", axis, " the trajectory has the size ", path[axis], " and the data ",
           own[axis], ". Choose the trajectory that belongs to the data.");
}

int64_t FrameOfTrajectory(const CFLFile& data, const CFLFile& trajectory, int64_t frame) {
  int64_t own = 0;
  for (int axis = FirstOuterAxis; axis < SONDE_CFL_AXES; ++axis)
    own += frame / data.Count(FirstOuterAxis, axis) % trajectory.GetSize()[axis] *
           trajectory.Count(FirstOuterAxis, axis);
  return own;
}

void ReadKSpace(Job& job, const CFLFile& data, const CFLFile& trajectory) {
  CheckTrajectory(data, trajectory);
  job.Record().Set("TrajectoryUnit", CyclesText);
  vtkTable* table = job.GetOutputTable(0);
  if (!table)
    return;
  const int coils = CoilsOf(data);
  const int64_t count = data.Count(0, SONDE_CFL_COILS), frames = data.Count(FirstOuterAxis);
  const auto add = [&](const ArraySpec& spec) { return AddColumn(table, spec, count * frames); };
  const auto add_labels = [&](const char* name) {
    return static_cast<int32_t*>(add({name, 1, SONDE_INT32})[0].data);
  };
  const std::array k{add({"Kx"}), add({"Ky"}), add({"Kz"})};
  const Fields signal = add({"Signal", 2 * coils, SONDE_FLOAT32, ComplexNames(coils)});
  int32_t *readout = add_labels("Readout"), *slice = add_labels("Slice");
  int32_t* repetition = add_labels("Repetition");
  const int64_t inner = data.Count(FirstOuterAxis, SONDE_CFL_SLICES);
  const int64_t slices = data.GetSize()[SONDE_CFL_SLICES];
  for (int64_t frame = 0; frame < frames; ++frame) {
    job.Progress(static_cast<double>(frame) / static_cast<double>(frames));
    const Box rows{{frame * count, 0, 0}, {count, 1, 1}};
    const auto copy = [&](const std::vector<float>& values, int parts, int part,
                          const sonde_field& to) {
      CopyField(sonde_field_component(values.data(), SONDE_FLOAT32, count, 1, 1, parts, part), to);
    };
    const std::vector<float> path =
        trajectory.Read(FrameOfTrajectory(data, trajectory, frame) * 3 * count, 3 * count);
    for (int axis = 0; axis < 3; ++axis)
      copy(path, 6, 2 * axis, k[axis].Window(rows)[0]);
    for (int64_t coil = 0; coil < coils; ++coil) {
      const std::vector<float> values = data.Read((frame * coils + coil) * count, count);
      for (int part = 0; part < 2; ++part)
        copy(values, 2, part, signal.Window(rows)[2 * coil + part]);
    }
    for (int64_t row = rows.First[0]; row < rows.End(0); ++row) {
      readout[row] = static_cast<int32_t>(row / trajectory.GetSize()[1]);
      slice[row] = static_cast<int32_t>(frame / inner % slices);
      repetition[row] = static_cast<int32_t>(frame / inner / slices * inner + frame % inner);
    }
  }
}

} // namespace

vtkSondeCFLReader::vtkSondeCFLReader() { this->AddOutputPort(Gives::Chosen); }

int vtkSondeCFLReader::ChooseOutputType(int /*port*/) {
  return this->TrajectoryFileName.empty() ? VTK_IMAGE_DATA : VTK_TABLE;
}

void vtkSondeCFLReader::Describe(Job& job) {
  job.DeclareTimes({});
  if (!this->TrajectoryFileName.empty())
    return;
  const CFLFile file(this->FileName, "FileName");
  job.DeclareTimes(TimesOf(file));
  job.Declare(0, GridOf(file));
}

void vtkSondeCFLReader::Execute(Job& job) {
  const CFLFile file(this->FileName, "FileName");
  if (this->TrajectoryFileName.empty())
    ReadImage(job, file);
  else
    ReadKSpace(job, file, CFLFile(this->TrajectoryFileName, "TrajectoryFileName"));
}
