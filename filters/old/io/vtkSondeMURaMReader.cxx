#include "vtkSondeMURaMReader.h"

#include "muram_header.h"
#include "sondeFile.h"
#include "sondeJob.h"

#include <vtkByteSwap.h>
#include <vtkMath.h>
#include <vtkObjectFactory.h>

#include <cmath>
#include <filesystem>
#include <fstream>

vtkStandardNewMacro(vtkSondeMURaMReader);

namespace {

using namespace sonde;
namespace fs = std::filesystem;

bool IsHeaderName(const fs::path& path) { return path.stem() == "Header" && path.has_extension(); }

struct Snapshot {
  explicit Snapshot(const std::string& path) : Path(path) {
    if (!IsHeaderName(path))
      Fail("'", path, "' is no MURaM header. Open the file called Header.NNNNNN beside the data.");
    const auto text = ReadFile(path, 1 << 16);
    if (const char* fault = sonde_parse_muram_header(text.data(), text.size(), &Header))
      Fail("'", path, "' is no MURaM header: ", fault, ". Restore the one that MURaM wrote.");
  }

  // The points are the centres of MURaM's cells.
  Grid GetGrid() const {
    Grid grid;
    for (int axis = 0; axis < 3; ++axis) {
      grid.Axes[axis] = {Header.size[axis], 0, Header.spacing[axis]};
      grid.Origin[axis] = 0.5 * Header.spacing[axis];
    }
    return grid;
  }

  std::string FileOf(const std::string& variable) const {
    return fs::path(Path).replace_filename(variable + fs::path(Path).extension().string());
  }

  std::string Path;
  sonde_muram_header Header{};
};

struct Series {
  explicit Series(const std::vector<std::string>& paths) : Steps(paths.begin(), paths.end()) {
    if (Steps.empty())
      Fail("FileName is empty. Give it one MURaM header or several.");
    std::stable_sort(Steps.begin(), Steps.end(), [](const Snapshot& a, const Snapshot& b) {
      return a.Header.time < b.Header.time;
    });
    for (const Snapshot& step : Steps) {
      if (!step.GetGrid().Matches(Steps[0].GetGrid()))
        Fail("'", step.Path, "' has another grid than '", Steps[0].Path,
             "'. Open them in separate readers.");
      if (!Times.empty() && step.Header.time == Times.back())
        Fail("'", step.Path, "' has the time of another header, ", Times.back(),
             " s. Leave one of them out.");
      Times.push_back(step.Header.time);
    }
  }

  std::vector<Snapshot> Steps;
  std::vector<double> Times;
};

struct Variable {
  const char *Array, *Unit;
  std::vector<std::string> Files; // one for each component
  double Scale;
};

// False if all its files are absent. Sizes are checked before anything is allocated.
bool IsPresent(const Snapshot& snapshot, const Variable& variable) {
  const auto expected = sizeof(float) * static_cast<uintmax_t>(snapshot.GetGrid().Whole().Count());
  std::vector<std::string> absent;
  for (const std::string& name : variable.Files) {
    const std::string path = snapshot.FileOf(name);
    std::error_code failure;
    if (const uintmax_t bytes = fs::file_size(path, failure); failure)
      absent.push_back(path);
    else if (bytes != expected)
      Fail("'", path, "' has ", bytes, " bytes, but its header calls for ", expected,
           ". It is cut short, or of another run: copy it again.");
  }
  if (!absent.empty() && absent.size() < variable.Files.size())
    Fail("'", absent[0], "' is missing. Put it beside its header, or switch Read", variable.Array,
         " off.");
  return absent.empty();
}

// Reads only the rows of `box`, and those that adjoin in one go.
void ReadBox(Job& job, const std::string& path, const Box& whole, const Box& box, double scale,
             const sonde_field& target) {
  std::ifstream file;
  file.rdbuf()->pubsetbuf(nullptr, 0);
  file.open(path, std::ios::binary);
  const int64_t rows = box.Size[0] == whole.Size[0] ? box.Size[1] : 1;
  std::vector<float> run(rows * box.Size[0]);
  const auto count = static_cast<int64_t>(run.size());
  for (int64_t k = 0, done = 0; k < box.Size[2]; ++k) {
    job.Progress(static_cast<double>(k) / static_cast<double>(box.Size[2]));
    for (int64_t j = 0; j < box.Size[1]; j += rows, done += count) {
      const int64_t row = (box.First[2] + k) * whole.Size[1] + box.First[1] + j;
      file.seekg((row * whole.Size[0] + box.First[0]) * int64_t{sizeof(float)});
      if (!file.read(reinterpret_cast<char*>(run.data()), count * int64_t{sizeof(float)}))
        Fail("'", path, "' cannot be read. Check its permissions.");
      vtkByteSwap::SwapLERange(run.data(), run.size());
      for (float& value : run)
        value = static_cast<float>(value * scale);
      sonde_field_write(&target, done, count, SONDE_FLOAT32, run.data());
    }
  }
}

// Gravity acts along x, but some versions of MURaM transpose their output. The density falls by
// orders of magnitude from one corner to the next along the vertical alone.
int FindVertical(const Snapshot& snapshot) {
  std::ifstream file(snapshot.FileOf("result_prim_0"), std::ios::binary);
  const auto density_at = [&](int64_t sample) {
    float density = NAN;
    file.seekg(sample * int64_t{sizeof density})
        .read(reinterpret_cast<char*>(&density), sizeof density);
    vtkByteSwap::SwapLE(&density);
    return density;
  };
  int vertical = 0;
  double steepest = 10.0;
  for (int64_t axis = 0, stride = 1; axis < 3; stride *= snapshot.Header.size[axis++])
    if (const double fall = density_at(0) / density_at(stride * (snapshot.Header.size[axis] - 1));
        fall > steepest) {
      steepest = fall;
      vertical = static_cast<int>(axis);
    }
  return vertical;
}

} // namespace

vtkSondeMURaMReader::vtkSondeMURaMReader() {
  this->SetNumberOfInputPorts(0);
  this->AddOutputPort(Gives::Image);
}

void vtkSondeMURaMReader::AddFileName(const char* path) {
  if (path && *path)
    this->FileNames.emplace_back(path);
  this->Modified();
}

void vtkSondeMURaMReader::ClearFileNames() {
  this->FileNames.clear();
  this->Modified();
}

void vtkSondeMURaMReader::SetFileName(const char* path) {
  this->ClearFileNames();
  this->AddFileName(path);
}

int vtkSondeMURaMReader::CanReadFile(const char* path) { return path && IsHeaderName(path); }

void vtkSondeMURaMReader::Describe(Job& job) {
  job.DeclareTimes({});
  const Series series(this->FileNames);
  job.Declare(0, series.Steps[0].GetGrid());
  job.DeclareTimes(series.Times);
}

void vtkSondeMURaMReader::Execute(Job& job) {
  const Series series(this->FileNames);
  const Snapshot& snapshot = series.Steps[StepAt(series.Times, job.GetTime())];
  std::vector<Variable> variables{{"Temperature", "K", {"eosT"}, 1.0},
                                  {"Density", "g/cm3", {"result_prim_0"}, 1.0}};
  if (this->ReadVelocity)
    variables.push_back(
        {"Velocity", "km/s", {"result_prim_1", "result_prim_2", "result_prim_3"}, 1e-5});
  if (this->ReadMagneticField)
    variables.push_back({"MagneticField",
                         "G",
                         {"result_prim_5", "result_prim_6", "result_prim_7"},
                         std::sqrt(4.0 * vtkMath::Pi())});
  const auto is_absent = [&](const Variable& variable) { return !IsPresent(snapshot, variable); };
  const bool lacks_temperature = is_absent(variables[0]);
  variables.erase(std::remove_if(variables.begin(), variables.end(), is_absent), variables.end());
  if (variables.empty())
    Fail("'", snapshot.FileOf("result_prim_0"), "' is missing, as are all the snapshot's data. ",
         "Keep them beside their header.");
  if (lacks_temperature)
    job.Warn(Text("'", snapshot.FileOf("eosT"), "' is missing, so there is no Temperature. MURaM ",
                  "writes it if eos_output starts with 1."));

  const Grid grid = snapshot.GetGrid();
  const Image image = job.MakeImage(0, grid);
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const size_t components = variable.Files.size();
    const Fields array = image.Add({variable.Array, static_cast<int>(components)});
    for (size_t c = 0; c < components && !image.GetBox().Empty(); ++c) {
      job.SetProgressPart(i * components + c, variables.size() * components);
      ReadBox(job, snapshot.FileOf(variable.Files[c]), grid.Whole(), image.GetBox(), variable.Scale,
              array[c]);
    }
    job.Record().Set(Text(variable.Array, "Unit"), variable.Unit);
  }
  const int vertical = FindVertical(snapshot);
  std::vector<double> period(3);
  for (int axis = 0; axis < 3; ++axis)
    period[axis] = axis == vertical
                       ? 0.0
                       : grid.Axes[axis].Spacing * static_cast<double>(grid.Axes[axis].Size);
  job.Record().Set("VerticalAxis", std::string(1, "XYZ"[vertical]));
  job.Record().Set("Period", period);
  job.Record().Set("LengthScale", 1.0);
  job.Record().Set("TimeScale", 1.0);
  job.SetOutputTime(snapshot.Header.time);
}
