#include "vtkSondeFITSWriter.h"

#include "sondeFITSCards.h"
#include "sondeJob.h"

#include <vtkObjectFactory.h>

#include <filesystem>
#include <iomanip>

vtkStandardNewMacro(vtkSondeFITSWriter);

namespace {

using namespace sonde;

// Does nothing on the ranks that do not write.
class Draft {
public:
  Draft(std::string path, const Team& team) : Path(std::move(path)), Writes(team.GetRank() == 0) {
    if (Writes)
      sonde_fits_create(&File, Path.c_str());
  }
  ~Draft() { sonde_fits_release(&File); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  template <class Step>
  void Do(const Step& step) {
    if (Writes)
      step(&File);
    if (!sonde_fits_output_ok(&File))
      Fail("'", Path, "' ", File.error);
  }
  bool IsWriting() const { return Writes; }

private:
  std::string Path;
  bool Writes;
  sonde_fits_output File{};
};

// The array's own type; float64 if the blocks disagree.
sonde_type TypeOf(const Input& input, const Quantity& array) {
  std::array<double, 2> range{-INFINITY, -INFINITY}; // the largest code, and minus the least
  for (vtkDataSet* block : input.GetBlocks()) {
    vtkDataArray* values = array.Find(block);
    const double code = ViewArray(values, {values->GetNumberOfTuples(), 1, 1})[0].type;
    range = {std::max(range[0], code), std::max(range[1], -code)};
  }
  input.GetTeam().Maximum(range.data(), range.size());
  return range[0] == -range[1] ? static_cast<sonde_type>(range[0]) : SONDE_FLOAT64;
}

void WriteArray(Job& job, Draft& draft, const FITSCards& cards, const Input& input,
                const Quantity& array, const Volume& volume) {
  const Grid& grid = volume.GetGrid();
  grid.RequireUniform("Input");
  const Box whole = grid.Whole();
  const FITSAxes axes(grid, input.GetFieldData());
  std::array<int64_t, 4> size{};
  for (int i = 0; i < axes.Count; ++i)
    size[i] = whole.Size[axes.Order[i]];
  size[axes.Count] = array.Components;
  const sonde_type type = TypeOf(input, array);
  draft.Do([&](sonde_fits_output* file) {
    sonde_fits_add_image(file, type, axes.Count + (array.Components > 1), size.data());
    cards.PutHeader(file, array, grid);
  });

  constexpr int64_t slab_values = 1 << 22;
  const int slowest = whole.Size[2] > 1 ? 2 : 1;
  const int64_t layer = whole.Count() / whole.Size[slowest];
  const int64_t thickness = std::max<int64_t>(slab_values / (layer * array.Components), 1);
  for (int64_t first = 0; first < whole.Size[slowest]; first += thickness) {
    job.Progress(static_cast<double>(first) / static_cast<double>(whole.Size[slowest]));
    const Box slab = whole.With(slowest, first, thickness).Clipped(whole);
    const Fields values = volume.Fetch(array, draft.IsWriting() ? slab : Box{});
    draft.Do([&](sonde_fits_output* file) {
      for (int c = 0; c < array.Components; ++c)
        sonde_fits_put_samples(file, c * whole.Count() + first * layer, &values[c]);
    });
  }
}

// The primary array comes first. Left to choose, that is one which makes a plain image.
std::vector<Quantity> ArraysOf(vtkSondeFITSWriter& writer, const Input& input) {
  Quantity primary = input.SelectRequired("Image", writer.GetImageArray(), Input::AnyComponents);
  const std::vector<Quantity> all = input.GetArrays();
  if (std::string(writer.GetImageArray()) == "Auto" && primary.Array != "Stokes")
    for (const Quantity& other : all)
      if (primary.Components > 1 && other.Components == 1)
        primary = other;
  std::vector<Quantity> arrays{primary};
  for (const Quantity& other : all)
    if (writer.GetWriteAllArrays() &&
        (other.Array != primary.Array || other.Place != primary.Place))
      arrays.push_back(other);
  return arrays;
}

void WriteFile(vtkSondeFITSWriter& writer, Job& job, const Input& input, const std::string& path,
               std::optional<double> time, size_t part, size_t parts) {
  const std::vector<Quantity> arrays = ArraysOf(writer, input);
  const Scales scales(input.GetFieldData(), writer.GetLengthScale(), writer.GetTimeScale());
  const FITSCards cards(input, scales, time, writer.GetStartDate());
  Draft draft(path, job.GetTeam());
  std::map<Association, Volume> volumes;
  for (size_t i = 0; i < arrays.size(); ++i) {
    job.SetProgressPart(part * arrays.size() + i, parts * arrays.size());
    const Volume& volume =
        volumes.try_emplace(arrays[i].Place, input, std::vector{arrays[i]}).first->second;
    WriteArray(job, draft, cards, input, arrays[i], volume);
  }
  job.GetTeam().Agree();
  draft.Do([&](sonde_fits_output* file) {
    const std::string left_out = cards.PutFieldData(file, volumes.at(arrays[0].Place).GetGrid());
    if (!left_out.empty())
      job.Warn(Text("The field data ", left_out, " do not fit a FITS table and were left out. ",
                    "Use shorter names, or fewer arrays."));
    sonde_fits_commit(file);
  });
}

} // namespace

vtkSondeFITSWriter::vtkSondeFITSWriter() { this->AddInputPort("Input", Takes::DataSet); }

void vtkSondeFITSWriter::Execute(Job& job) {
  this->RequireFileName();
  const std::vector<double> times = job.GetInputTimes(0);
  if (!this->WriteTimeSteps || times.empty() || IsLive(this, 0)) {
    const Input& input = job.GetInput();
    WriteFile(*this, job, input, this->FileName, input.GetTime(), 0, 1);
    return;
  }
  for (size_t step = 0; step < times.size(); ++step) {
    std::filesystem::path path(this->FileName);
    path.replace_filename(Text(path.stem().string(), "_", std::setw(6), std::setfill('0'), step,
                               path.extension().string()));
    WriteFile(*this, job, job.PullInput(0, times[step]), path.string(), times[step], step,
              times.size());
  }
}
