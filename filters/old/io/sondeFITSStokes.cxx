#include "sondeFITSStokes.h"

#include "fits_coordinates.h"
#include "hmi_filters.h"
#include "sondeStokesCube.h"

#include <vtkImageData.h>
#include <vtkPointData.h>

#include <cctype>
#include <cmath>
#include <set>

namespace sonde {
namespace {

enum Role {
  X,
  Y,
  SPECTRAL,
  STOKES,
  UNNAMED
};
using AxisList = std::array<int, 4>;
constexpr int FilterCount = 6;

std::string Capitals(std::string text) {
  for (char& c : text)
    c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

Role RoleOf(const std::string& name) {
  const std::string key = Capitals(name);
  if (sonde_key_is_among(key.c_str(), "X HPLN* SOLARX SOLAR-X SOLAR_X "))
    return X;
  if (sonde_key_is_among(key.c_str(), "Y HPLT* SOLARY SOLAR-Y SOLAR_Y "))
    return Y;
  if (sonde_is_spectral(key.c_str()))
    return SPECTRAL;
  return sonde_key_is_among(key.c_str(), "STOKES* ") ? STOKES : UNNAMED;
}

// Unnamed axes become x and y, in that order. Empty unless each role then has one axis.
std::optional<AxisList> AssignAxes(std::array<Role, 4> roles) {
  for (const Role sky : {X, Y})
    if (auto* unnamed = std::find(roles.begin(), roles.end(), UNNAMED);
        unnamed != roles.end() && !std::count(roles.begin(), roles.end(), sky))
      *unnamed = sky;
  AxisList axes{};
  for (const Role role : {X, Y, SPECTRAL, STOKES}) {
    if (std::count(roles.begin(), roles.end(), role) != 1)
      return std::nullopt;
    axes[role] = static_cast<int>(std::find(roles.begin(), roles.end(), role) - roles.begin());
  }
  return axes;
}

AxisList AxesFromText(const FITSFile& file, std::string order) {
  const std::string given = order;
  std::replace(order.begin(), order.end(), ',', ' ');
  std::istringstream words(order);
  std::array<Role, 4> roles{UNNAMED, UNNAMED, UNNAMED, UNNAMED};
  int count = 0;
  bool known = true;
  for (std::string word; known && words >> word; ++count) {
    known = count < 4 && RoleOf(word) != UNNAMED;
    if (known)
      roles[count] = RoleOf(word);
  }
  const std::optional<AxisList> axes = AssignAxes(roles);
  if (!known || !axes || count < std::min(file->axes, 4) || file->size[(*axes)[STOKES]] != 4)
    Fail("AxisOrder is '", given, "', but '", file.GetPath(), "' has axes of ", file->size[0], ", ",
         file->size[1], ", ", file->size[2], " and ", file->size[3],
         " samples. Name each once, in that order, as x, y, wavelength or stokes (which has 4).");
  return *axes;
}

double AxisNumber(const FITSFile& file, const char* stem, int axis, double otherwise) {
  const double value = file.GetNumber(Text(stem, axis + 1).c_str());
  return std::isfinite(value) ? value : otherwise;
}

// Empty if the header gives the axis no step.
std::vector<double> AxisValues(const FITSFile& file, int axis) {
  const auto diagonal = [&](const char* stem, double otherwise) {
    return AxisNumber(file, Text(stem, axis + 1, "_").c_str(), axis, otherwise);
  };
  const double step = diagonal("CD", AxisNumber(file, "CDELT", axis, 0.0) * diagonal("PC", 1.0));
  std::vector<double> values(step != 0.0 ? file->size[axis] : 0);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = AxisNumber(file, "CRVAL", axis, 0.0) +
                step * (static_cast<double>(i) + 1.0 - AxisNumber(file, "CRPIX", axis, 1.0));
  return values;
}

// FITS numbers I, Q, U and V from 1, and the products of radio astronomy below 0.
std::optional<AxisList> AxesFromHeader(const FITSFile& file) {
  std::array<Role, 4> roles{};
  for (int axis = 0; axis < 4; ++axis)
    roles[axis] = RoleOf(axis < file->axes ? file.GetText(Text("CTYPE", axis + 1).c_str()) : "");
  const std::optional<AxisList> axes = AssignAxes(roles);
  const bool usable = axes && file->size[(*axes)[STOKES]] == 4 &&
                      AxisNumber(file, "CRVAL", (*axes)[STOKES], 1.0) >= 0.0;
  return usable ? axes : std::nullopt;
}

// The header's coordinates, were x and y its first two axes.
sonde_fits_coordinates SkyCoordinates(const FITSFile& file, const AxisList& axes) {
  std::vector<sonde_card> cards;
  for (int i = 0; i < file->header.count; ++i) {
    sonde_card card = file->header.cards[i];
    bool on_sky = true;
    if (sonde_key_is_among(card.key, "CTYPE# CUNIT# CRPIX# CRVAL# CDELT# CROTA# PC#_# CD#_# "))
      for (char* c = card.key; *c; ++c)
        if (const int axis = *c - '1'; std::isdigit(static_cast<unsigned char>(*c))) {
          on_sky = on_sky && (axis == axes[X] || axis == axes[Y]);
          *c = axis == axes[X] ? '1' : '2';
        }
    if (on_sky)
      cards.push_back(card);
  }
  return sonde_header_coordinates({cards.data(), static_cast<int>(cards.size())}, 2);
}

// Without a unit, the standard means metres and solar files mean angstroms.
void RecordWavelengths(Job& job, const FITSFile& file, int axis) {
  std::vector<double> wavelengths = AxisValues(file, axis);
  const std::string unit = file.GetText(Text("CUNIT", axis + 1).c_str());
  const bool is_table = file.GetText(Text("CTYPE", axis + 1).c_str()).find("-TAB") != unit.npos;
  if (wavelengths.empty() || is_table)
    return;
  double angstroms = 1e8 * sonde_unit_centimetres(unit.c_str());
  if (angstroms == 0.0)
    angstroms = unit.empty() && std::abs(wavelengths[0]) < 1e-4 ? 1e10 : 1.0;
  for (double& wavelength : wavelengths)
    wavelength *= angstroms;
  RecordAirWavelengths(job, file.GetText(Text("CTYPE", axis + 1).c_str()), wavelengths);
}

// Rows of a place and the function's value there, out to `reach` from `centre`.
std::vector<double> Tabulate(double (*function)(double), double centre, double reach, double step) {
  std::vector<double> rows;
  for (int64_t last = std::llround(reach / step), i = -last; i <= last; ++i)
    rows.insert(rows.end(), {centre + i * step, function(i * step)});
  return rows;
}

// JSOC's names end in the segment, as hmi.S_720s.20140104_100000_TAI.1.Q3.fits. Gives the name
// without that, and the segment's place.
std::optional<std::pair<std::string, size_t>> SplitSegment(const std::string& path) {
  const size_t end = path.rfind(".fits");
  if (end == path.npos || end < 2 ||
      (end > 2 && std::isalnum(static_cast<unsigned char>(path[end - 3]))))
    return std::nullopt;
  const size_t parameter = std::string_view("IQUV").find(path[end - 2]);
  const int filter = path[end - 1] - '0';
  if (parameter == path.npos || filter < 0 || filter >= FilterCount)
    return std::nullopt;
  return std::pair(path.substr(0, end - 2), parameter * FilterCount + filter);
}

// Empty unless the files are several different segments of HMI's.
std::map<std::string, std::array<std::string, 24>>
GroupFiltergrams(const std::vector<std::string>& paths, const FITSFile& first) {
  std::map<std::string, std::array<std::string, 24>> by_time, by_lead;
  std::set<size_t> segments;
  for (const std::string& path : paths) {
    const auto split = SplitSegment(path);
    if (!split)
      return {};
    by_time[split->first][split->second] = path;
    segments.insert(split->second);
  }
  const std::string origin = first.GetText("TELESCOP") + first.GetText("INSTRUME") + paths[0];
  if (segments.size() < 2 || Capitals(origin).find("HMI") == origin.npos)
    return {};
  for (const auto& [stem, files] : by_time) {
    for (size_t i = 0; i < files.size(); ++i)
      if (files[i].empty())
        Fail("The file '", stem, "IQUV"[i / FilterCount], i % FilterCount,
             ".fits' is not among FileName. Give all 24 of each time, I0 to V5.");
    by_lead[files[0]] = files;
  }
  return by_lead;
}

void RequireSize(const FITSFile& file, const std::array<int64_t, 4>& size,
                 const std::string& first) {
  if (!std::equal(size.begin(), size.end(), file->size))
    Fail("'", file.GetPath(), "' and '", first,
         "' differ in size. Open images of different sizes in separate readers.");
}

} // namespace

std::unique_ptr<FITSStokes> FITSStokes::Recognize(const std::vector<std::string>& paths, int hdu,
                                                  const std::string& axis_order) {
  if (paths.empty())
    return nullptr;
  FITSFile file(paths[0]);
  file.SelectImage(hdu);
  auto stokes = std::make_unique<FITSStokes>();
  stokes->HDU = hdu;
  std::copy_n(file->size, 4, stokes->Size.begin());
  if (file->axes == 2 && axis_order.empty())
    stokes->Filtergrams = GroupFiltergrams(paths, file);
  for (const auto& step : stokes->Filtergrams)
    stokes->Leads.push_back(step.first);
  if (!stokes->Leads.empty())
    return stokes;

  const std::optional<AxisList> axes = !axis_order.empty()  ? AxesFromText(file, axis_order)
                                       : file.IsFromSonde() ? std::nullopt
                                                            : AxesFromHeader(file);
  if (!axes)
    return nullptr;
  stokes->Axes = *axes;
  stokes->Leads = paths;
  return stokes;
}

Grid FITSStokes::GetGrid(const FITSFile& lead) const {
  RequireSize(lead, Size, Leads[0]);
  const int64_t planes = Filtergrams.empty() ? Size[Axes[SPECTRAL]] : FilterCount;
  return FITSGrid(SkyCoordinates(lead, Axes), {Size[Axes[X]], Size[Axes[Y]], planes});
}

void FITSStokes::Read(Job& job, FITSFile& lead) const {
  lead.RecordHeader(job.Record());
  RecordScale(job, lead, SkyCoordinates(lead, Axes));
  if (const std::string unit = lead.GetText("BUNIT"); !unit.empty())
    job.Record().Set("StokesUnit", unit);
  if (Filtergrams.empty())
    ReadCube(job, lead);
  else
    ReadFiltergrams(job, lead);
}

void FITSStokes::ReadCube(Job& job, FITSFile& file) const {
  RecordWavelengths(job, file, Axes[SPECTRAL]);
  const Image image = job.MakeImage(0, GetGrid(file), Cut::KeepZ);
  const Box& box = image.GetBox();
  const Fields values = image.Add({"Image", 4, file->type, {"I", "Q", "U", "V"}});
  const auto alias = vtk::TakeSmartPointer(values.Storage->NewInstance());
  alias->ShallowCopy(values.Storage);
  alias->SetName("Stokes");
  image.Get()->GetPointData()->AddArray(alias);
  image.Get()->GetPointData()->SetActiveScalars("Stokes");
  if (box.Empty())
    return;

  // By the file's axes: the box to read, and where its steps lead in the cube.
  const bool reversed = AxisValues(file, Axes[STOKES]) == std::vector<double>{4, 3, 2, 1};
  const int64_t bytes = sonde_type_bytes(file->type);
  std::array<int64_t, 4> first{}, size{}, stride{};
  for (const Role role : {X, Y, SPECTRAL}) {
    first[Axes[role]] = box.First[role];
    size[Axes[role]] = box.Size[role];
    stride[Axes[role]] = bytes * values[0].stride[role];
  }
  size[Axes[STOKES]] = 4;
  stride[Axes[STOKES]] = reversed ? -bytes : bytes;
  char* cube = static_cast<char*>(values[reversed ? 3 : 0].data);

  // One plane of the file at a time.
  std::vector<char> plane(size[0] * size[1] * bytes);
  for (int64_t at = 0; at < size[2] * size[3]; ++at) {
    job.Progress(static_cast<double>(at) / static_cast<double>(size[2] * size[3]));
    const int64_t k = at % size[2], l = at / size[2];
    file.Read(std::array{first[0], first[1], first[2] + k, first[3] + l}.data(),
              std::array<int64_t, 4>{size[0], size[1], 1, 1}.data(), plane.data());
    char* corner = cube + k * stride[2] + l * stride[3];
    for (int64_t j = 0; j < size[1]; ++j)
      for (int64_t i = 0; i < size[0]; ++i)
        std::memcpy(corner + i * stride[0] + j * stride[1], &plane[(j * size[0] + i) * bytes],
                    bytes);
  }
}

void FITSStokes::ReadFiltergrams(Job& job, const FITSFile& lead) const {
  const Image image = job.MakeImage(0, GetGrid(lead), Cut::KeepZ);
  const Box& box = image.GetBox();
  auto* cube = static_cast<float*>(AddStokes(image)[0].data);
  const std::array<std::string, 24>& paths = Filtergrams.at(lead.GetPath());
  const int64_t pixels = box.Size[0] * box.Size[1];
  std::vector<char> stored;
  std::vector<float> values(pixels);
  for (size_t i = 0; i < paths.size() && !box.Empty(); ++i) {
    job.Progress(static_cast<double>(i) / static_cast<double>(paths.size()));
    FITSFile file(paths[i]);
    file.SelectImage(HDU);
    RequireSize(file, Size, lead.GetPath());
    stored.resize(pixels * sonde_type_bytes(file->type));
    file.Read(std::array<int64_t, 4>{box.First[0], box.First[1], 0, 0}.data(),
              std::array<int64_t, 4>{box.Size[0], box.Size[1], 1, 1}.data(), stored.data());
    const sonde_field field = sonde_field_dense(stored.data(), file->type, pixels, 1, 1);
    sonde_field_read(&field, 0, pixels, SONDE_FLOAT32, values.data());
    // Filter 0 is the reddest. +Q lies along the CCD's x axis, as in any cube.
    const size_t parameter = i / FilterCount, plane = FilterCount - 1 - i % FilterCount;
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      cube[4 * (plane * pixels + pixel) + parameter] = values[pixel];
  }

  // The filters are tuned around the line at rest.
  const double line = sonde_stokes_observation_defaults(SONDE_LINES_FE_I_6173).lines->wavelength;
  std::vector<double> wavelengths(FilterCount);
  for (int plane = 0; plane < FilterCount; ++plane)
    wavelengths[plane] = line + SONDE_HMI_TUNING_STEP * (plane - 2.5);
  job.Record().Set("Wavelength", wavelengths);
  job.Record().Set("ProfileTable", Tabulate(sonde_hmi_tuned, 0.0, SONDE_HMI_PASSBAND + 0.2, 0.004));
  job.Record().Set("PrefilterTable", Tabulate(sonde_hmi_fixed, line, SONDE_HMI_PASSBAND, 0.02));
  job.Record().Set("ProfileStep", 0.015);
  std::vector<double> noise(4);
  for (int s = 0; s < 4; ++s)
    noise[s] = sonde_hmi_noise(lead.GetNumber("CAMERA"), s);
  job.Record().Set("PhotonNoise", noise);
  if (const double receding = lead.GetNumber("OBS_VR"); std::isfinite(receding))
    job.Record().Set("VelocityZero", 1e-3 * receding);
}

} // namespace sonde
