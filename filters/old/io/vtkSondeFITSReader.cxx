#include "vtkSondeFITSReader.h"

#include "fits_coordinates.h"
#include "sondeAIA.h"
#include "sondeFITSSeries.h"
#include "sondeFITSStokes.h"
#include "sondeJob.h"

#include <vtkImageData.h>
#include <vtkMath.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>

#include <cmath>
#include <utility>

vtkStandardNewMacro(vtkSondeFITSReader);

namespace {

using namespace sonde;

// How the selected HDU's axes become a grid and an array's components.
struct Shape {
  explicit Shape(const FITSFile& file) : Size{file->size[0], file->size[1], file->size[2]} {
    constexpr int64_t most_components = 4096;
    const std::string third = file.GetText("CTYPE3");
    if (file->size[3] == 1 && (third == "STOKES" || third == "COMPNENT"))
      ComponentAxis = 2;
    Size[2] = ComponentAxis == 2 ? 1 : Size[2];
    Axes = std::min(file->axes, ComponentAxis);
    if (file->size[ComponentAxis] > most_components)
      Fail("'", file.GetPath(), "' would give an array of more than ", most_components,
           " components. Save a part of it.");
    Components = static_cast<int>(file->size[ComponentAxis]);
  }

  Index Size;
  int Axes = 2, ComponentAxis = 3, Components = 1;
};

// In a Stokes cube z counts the wavelengths.
bool IsStokesCube(const FITSFile& file) {
  return file.GetText("CTYPE4") == "STOKES" && sonde_is_spectral(file.GetText("CTYPE3").c_str());
}

Grid GridOf(const FITSFile& file) {
  const Shape shape(file);
  return FITSGrid(sonde_header_coordinates(file->header, IsStokesCube(file) ? 2 : shape.Axes),
                  shape.Size);
}

Fields ReadArray(Job& job, FITSFile& file, const Image& image, const std::string& name) {
  const Shape shape(file);
  const Box& box = image.GetBox();
  Fields array = image.Add({name, shape.Components, file->type});
  const int64_t bytes = sonde_type_bytes(file->type), count = box.Count();
  std::vector<char> component(shape.Components > 1 ? count * bytes : 0);
  for (int c = 0; c < shape.Components && count > 0; ++c) {
    job.Progress(static_cast<double>(c) / shape.Components);
    std::array<int64_t, 4> first{box.First[0], box.First[1], box.First[2], 0};
    const std::array<int64_t, 4> size{box.Size[0], box.Size[1], box.Size[2], 1};
    first[shape.ComponentAxis] = c;
    char* values = static_cast<char*>(array[c].data);
    file.Read(first.data(), size.data(), component.empty() ? values : component.data());
    for (int64_t i = 0; i < count && !component.empty(); ++i)
      std::memcpy(values + i * shape.Components * bytes, &component[i * bytes], bytes);
  }
  if (file.GetText(shape.ComponentAxis == 2 ? "CTYPE3" : "CTYPE4") == "STOKES" &&
      shape.Components == 4)
    for (int c = 0; c < 4; ++c)
      array.Storage->SetComponentName(c, std::array{"I", "Q", "U", "V"}[c]);
  if (const std::string unit = file.GetText("BUNIT"); !unit.empty())
    job.Record().Set(name + "Unit", unit);
  return array;
}

// The same memory under a second name.
void AddAlias(Job& job, const Image& image, const Fields& array, const std::string& name) {
  const auto alias = vtk::TakeSmartPointer(array.Storage->NewInstance());
  alias->ShallowCopy(array.Storage);
  alias->SetName(name.c_str());
  image.Get()->GetPointData()->AddArray(alias);
  if (const auto unit = job.Record().GetText("ImageUnit"))
    job.Record().Set(name + "Unit", *unit);
}

bool IsFree(const Image& image, const std::string& name) {
  return !image.Get()->GetPointData()->HasArray(name.c_str()) &&
         name != vtkDataSetAttributes::GhostArrayName();
}

// `counts` is null if they are still to be read.
void AddChannel(Job& job, FITSFile& file, const Image& image, const Fields* counts) {
  const std::optional<int> channel = AIAChannel(file);
  if (channel && Shape(file).Components == 1 && IsFree(image, Text("AIA", *channel)))
    AddAIAChannel(job, file, image, counts);
}

void RecordCoordinates(Job& job, const FITSFile& file) {
  const sonde_fits_coordinates found = sonde_header_coordinates(file->header, Shape(file).Axes);
  RecordScale(job, file, found);
  const double angstroms = 1e8 * sonde_unit_centimetres(file.GetText("CUNIT3").c_str());
  if (!IsStokesCube(file) || angstroms == 0.0)
    return;
  std::vector<double> wavelengths(file->size[2]);
  for (size_t k = 0; k < wavelengths.size(); ++k)
    wavelengths[k] = angstroms * (found.origin[2] + static_cast<double>(k) * found.steps[2][2]);
  RecordAirWavelengths(job, file.GetText("CTYPE3"), wavelengths);
}

// Later images of the same size become further arrays.
void ReadExtensions(Job& job, FITSFile& file, int main, const Image& image) {
  constexpr int most_arrays = 1000;
  const Index size = Shape(file).Size;
  for (int hdu = main + 1; hdu < std::min(file->hdu_count, main + most_arrays); ++hdu) {
    file.Select(hdu);
    const std::string name = file.GetText("EXTNAME");
    if (file->axes > 0 && Shape(file).Size == size)
      ReadArray(job, file, image, !name.empty() && IsFree(image, name) ? name : Text("HDU", hdu));
    else if (file.IsFromSonde() && file->axes == 0 && name == SONDE_FIELDS_TABLE)
      file.RecordColumns(job.Record());
  }
}

void RequireSize(const FITSFile& file, const Index& size, const std::string& first) {
  if (const Index own = Shape(file).Size; own != size)
    Fail("'", file.GetPath(), "' has ", own[0], " x ", own[1], " x ", own[2], " pixels, but '",
         first, "' has ", size[0], " x ", size[1], " x ", size[2],
         ". Open images of different sizes in separate readers.");
}

// Level 1 images come from four telescopes, each with its own pointing and scale.
void RecordMisalignment(Job& job, const Grid& grid, const FITSFile& channel,
                        const std::string& first) {
  const Grid own = GridOf(channel);
  double pixels = 0.0;
  for (const Index& corner : {Index{}, grid.Whole().Size})
    pixels = std::max(pixels, std::sqrt(vtkMath::Distance2BetweenPoints(
                                  own.Position(corner).data(), grid.Position(corner).data())) /
                                  grid.Axes[0].Spacing);
  if (!(pixels > 1.0))
    return;
  job.Record().Set(Text("AIA", AIAChannel(channel).value_or(0), "Misalignment"), pixels);
  job.Warn(Text("The channels beside '", first, "' are pointed more than a pixel apart, and ",
                "are not resampled. Register them first, as level 1.5."));
}

} // namespace

vtkSondeFITSReader::vtkSondeFITSReader() {
  this->SetNumberOfInputPorts(0);
  this->AddOutputPort(Gives::Image);
}

vtkSondeFITSReader::~vtkSondeFITSReader() = default;

void vtkSondeFITSReader::AddFileName(const char* path) {
  if (path && *path)
    this->FileNames.emplace_back(path);
  this->Modified();
}

void vtkSondeFITSReader::ClearFileNames() {
  this->FileNames.clear();
  this->Modified();
}

void vtkSondeFITSReader::SetFileName(const char* path) {
  this->ClearFileNames();
  this->AddFileName(path);
}

int vtkSondeFITSReader::CanReadFile(const char* path) {
  try {
    const FITSFile file(path ? path : "");
    return file.IsFromSonde() || file.GetText("INSTRUME") != "SOT/SP" || file->axes < 3;
  } catch (const Error&) {
    return 1; // reading it will say what is wrong
  }
}

void vtkSondeFITSReader::Describe(Job& job) {
  this->Series.reset();
  job.DeclareTimes({});
  this->Stokes = FITSStokes::Recognize(this->FileNames, this->HDU, this->AxisOrder);
  auto series = std::make_unique<FITSSeries>(
      this->Stokes ? this->Stokes->GetLeadFiles() : this->FileNames, this->HDU);
  FITSFile file(series->Steps[0][0]);
  file.SelectImage(this->HDU);
  const Grid grid = this->Stokes ? this->Stokes->GetGrid(file) : GridOf(file);
  job.Declare(0, grid);
  if (series->TimeOrigin || series->Times.size() > 1)
    job.DeclareTimes(series->Times);
  this->Size = grid.Whole().Size;
  this->Series = std::move(series);
}

void vtkSondeFITSReader::ReadImages(Job& job, FITSFile& file, int main,
                                    const std::vector<std::string>& paths) {
  RequireSize(file, this->Size, this->Series->Steps[0][0]);
  const Grid grid = GridOf(file);
  const Image image = job.MakeImage(0, grid, IsStokesCube(file) ? Cut::KeepZ : Cut::AnyAxis);

  file.RecordHeader(job.Record());
  RecordCoordinates(job, file);
  job.SetProgressPart(0, paths.size());
  const Fields values = ReadArray(job, file, image, "Image");
  image.Get()->GetPointData()->SetActiveScalars(values.Components.size() <= 4 ? "Image" : nullptr);
  if (const std::string name = file.GetText("EXTNAME");
      file.IsFromSonde() && !name.empty() && IsFree(image, name))
    AddAlias(job, image, values, name);
  ReadExtensions(job, file, main, image);
  file.Select(main);
  AddChannel(job, file, image, &values);

  for (size_t i = 1; i < paths.size(); ++i) {
    job.SetProgressPart(i, paths.size());
    FITSFile channel(paths[i]);
    channel.SelectImage(this->HDU);
    RequireSize(channel, this->Size, paths[0]);
    RecordMisalignment(job, grid, channel, paths[0]);
    AddChannel(job, channel, image, nullptr);
  }
  if (!this->Series->LeadsWithChannel || values.Components.size() > 1)
    return;
  const std::vector<int>& channels = this->Series->Channels;
  job.Record().Set("ImageChannel", Text("AIA", channels[0]));
  if (!job.Record().GetText("ImageUnit"))
    job.Record().Set("ImageUnit",
                     file.GetText("PIXLUNIT").empty() ? "DN" : file.GetText("PIXLUNIT"));
  for (const int channel : channels)
    if (IsFree(image, Text("AIA", channel)))
      AddMissingImage(image, Text("AIA", channel));
  if (AIAChannel(file) != channels[0]) {
    image.Get()->GetPointData()->RemoveArray("Image");
    AddMissingImage(image, "Image");
    image.Get()->GetPointData()->SetActiveScalars("Image");
  }
}

void vtkSondeFITSReader::Execute(Job& job) {
  if (!this->Series)
    this->Describe(job); // to meet its error
  const FITSSeries& series = *this->Series;
  const size_t step = StepAt(series.Times, job.GetTime());
  const std::vector<std::string>& paths = series.Steps[step];
  FITSFile file(paths[0]);
  const int main = file.SelectImage(this->HDU);
  if (this->Stokes)
    this->Stokes->Read(job, file);
  else
    this->ReadImages(job, file, main, paths);

  if (!job.Record().GetNumber(SONDE_NO_TIME_UNIT_KEY))
    job.Record().Set("TimeScale", series.TimeOrigin ? 1.0 : 0.0);
  if (series.TimeOrigin)
    job.Record().Set("TimeOrigin", *series.TimeOrigin);
  if (series.TimeOrigin || series.Times.size() > 1)
    job.SetOutputTime(series.Times[step]);
  job.Warn(std::exchange(this->Series->Warning, "")); // once, not at every step
}
