#include "vtkSondeHinodeReader.h"

#include "fits_time.h"
#include "hinode_file.h"
#include "sondeStokesCube.h"

#include <vtkMath.h>
#include <vtkObjectFactory.h>

#include <cmath>
#include <filesystem>
#include <numeric>
#include <set>

vtkStandardNewMacro(vtkSondeHinodeReader);

namespace {

using Complaint = std::array<char, SONDE_FITS_MESSAGE_BYTES>;

struct Slit {
  std::string Path;
  hinode_header Header{};
  int64_t Column = 0;
};

double Median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// The slits side by side. Positions that the scan skipped stay empty.
class SlitScan {
public:
  explicit SlitScan(const std::vector<std::string>& paths) {
    for (const std::string& path : paths)
      Add(path);
    Step = Slits[0].Header.slit_step;
    ByPosition = PlaceByPosition();
    if (ByPosition)
      return;
    std::stable_sort(Slits.begin(), Slits.end(), [](const Slit& a, const Slit& b) {
      return std::string_view(a.Header.date) < b.Header.date;
    });
    for (size_t i = 0; i < Slits.size(); ++i)
      Slits[i].Column = static_cast<int64_t>(i);
  }

  sonde::Grid GetGrid() const {
    const hinode_header& first = Slits[0].Header;
    sonde::Grid grid;
    grid.Axes = {sonde::Axis{Slits.back().Column + 1, 0, Step},
                 sonde::Axis{first.rows, 0, first.row_step}, sonde::Axis{first.wavelengths}};
    grid.Origin = {first.x, first.y - 0.5 * static_cast<double>(first.rows - 1) * first.row_step,
                   0.0};
    return grid;
  }

  std::vector<Slit> Slits;
  bool ByPosition = false;

private:
  void Add(const std::string& path) {
    Slit& slit = Slits.emplace_back(Slit{path});
    if (Complaint message{}; !hinode_read_header(path.c_str(), &slit.Header, message.data()))
      sonde::Fail("The file '", path, "' ", message.data());
    const hinode_header &first = Slits[0].Header, &own = slit.Header;
    const double drift = std::abs(own.first_wavelength - first.first_wavelength) +
                         std::abs(own.wavelength_step - first.wavelength_step) *
                             static_cast<double>(first.wavelengths);
    if (own.rows != first.rows || own.wavelengths != first.wavelengths ||
        drift > 0.1 * first.wavelength_step)
      sonde::Fail("The files '", Slits[0].Path, "' and '", path,
                  "' differ in their size or their wavelengths. Give the files of one scan.");
  }

  bool PlaceByPosition() {
    std::vector<Slit> sorted = Slits;
    const auto position = [](const Slit& slit) { return slit.Header.slit_position; };
    // The mirror has about 2000 steps.
    if (!std::all_of(sorted.begin(), sorted.end(),
                     [&](const Slit& slit) { return std::abs(position(slit)) < 1e4; }))
      return sorted.size() == 1;
    std::sort(sorted.begin(), sorted.end(),
              [&](const Slit& a, const Slit& b) { return position(a) < position(b); });
    std::vector<double> gaps;
    for (size_t i = 1; i < sorted.size(); ++i)
      gaps.push_back(position(sorted[i]) - position(sorted[i - 1]));
    if (gaps.empty())
      return true;
    const double gap = std::max(Median(gaps), 1.0);
    for (size_t i = 1; i < sorted.size(); ++i) {
      sorted[i].Column = sorted[i - 1].Column + std::llround(gaps[i - 1] / gap);
      if (sorted[i].Column == sorted[i - 1].Column)
        return false;
    }
    Slits = sorted;
    Step = gap * Slits[0].Header.mirror_step;
    return true;
  }

  double Step = 1.0;
};

// B0 in degrees, to about 0.01, at a time as fits_time.h counts it.
double ObserverLatitude(double time) {
  const double degree = vtkMath::Pi() / 180.0, days = time / 86400.0 - 0.5;
  const double anomaly = (357.529 + 0.98560028 * days) * degree;
  const double longitude = 280.459 + 0.98560912 * days + 1.915 * std::sin(anomaly), node = 75.76;
  return std::asin(std::sin(7.25 * degree) * std::sin((longitude - node) * degree)) / degree;
}

void RecordScan(const SlitScan& scan, sonde::FieldData& recorded) {
  const hinode_header& middle = scan.Slits[scan.Slits.size() / 2].Header;
  std::vector<double> wavelengths(middle.wavelengths);
  for (size_t i = 0; i < wavelengths.size(); ++i)
    wavelengths[i] = middle.first_wavelength + static_cast<double>(i) * middle.wavelength_step;
  recorded.Set("Wavelength", wavelengths);
  recorded.Set("DATE_OBS", std::string(scan.Slits[0].Header.date));
  // At one astronomical unit, an arcsec is 725.3 km and the Sun's radius 959.6 arcsec.
  const double time = sonde_time_from_date(middle.date, "UTC");
  const double distance = std::isnan(time) ? 1.0 : sonde_sun_distance(time);
  const double radius = 959.63 / distance;
  recorded.Set("LengthScale", 7.2527e7 * distance);
  recorded.Set("CoordinateUnit", std::string("arcsec"));
  recorded.Set("SolarRadius", radius);
  recorded.Set("ObserverLatitude", std::isnan(time) ? 0.0 : ObserverLatitude(time));
  const double sine = std::hypot(middle.x, middle.y) / radius;
  recorded.Set("Mu", std::sqrt(std::max(1.0 - sine * sine, 0.01)));
}

// From Q, U and V at both ends of the spectra, away from the lines. Compression ties neighbouring
// samples together, so one end is compared with the other.
double MeasureNoise(const std::vector<float>& counts, const hinode_header& header) {
  const int64_t length = header.wavelengths, end = length / 16;
  std::vector<double> differences;
  for (int64_t row = header.rows; row < 4 * header.rows; ++row)
    for (int64_t i = row * length; i < row * length + end; ++i)
      if (const double difference = counts[i + length - end] - counts[i]; std::isfinite(difference))
        differences.push_back(std::abs(difference));
  return differences.empty() ? 0.0 : 1.4826 / std::sqrt(2.0) * Median(std::move(differences));
}

} // namespace

vtkSondeHinodeReader::vtkSondeHinodeReader() {
  this->SetNumberOfInputPorts(0);
  this->AddOutputPort(Gives::Image);
}

void vtkSondeHinodeReader::AddFileName(const char* path) {
  if (path && *path)
    this->FileNames.emplace_back(path);
  this->Modified();
}

void vtkSondeHinodeReader::SetFileName(const char* path) {
  this->ClearFileNames();
  this->AddFileName(path);
}

void vtkSondeHinodeReader::ClearFileNames() {
  this->FileNames.clear();
  this->Modified();
}

int vtkSondeHinodeReader::CanReadFile(const char* path) {
  hinode_header header{};
  Complaint message{};
  return path && hinode_read_header(path, &header, message.data()) &&
         std::abs(header.first_wavelength - 6302.0) < 5.0;
}

std::vector<std::string> vtkSondeHinodeReader::ListFiles() const {
  namespace fs = std::filesystem;
  if (this->FileNames.empty())
    sonde::Fail("FileName is empty. Give the level-1 files of a scan.");
  if (!this->WholeFolder)
    return this->FileNames;
  std::set<fs::path> folders, files;
  for (const std::string& name : this->FileNames) {
    const fs::path path = fs::absolute(name).lexically_normal();
    files.insert(path);
    folders.insert(path.parent_path());
  }
  std::error_code unreadable; // the file that was named then gives the error
  for (const fs::path& folder : folders)
    for (const fs::path& path : fs::directory_iterator(folder, unreadable))
      if (path.filename().string().rfind("SP3D", 0) == 0 && path.extension() == ".fits")
        files.insert(path);
  return {files.begin(), files.end()};
}

void vtkSondeHinodeReader::Describe(sonde::Job& job) {
  job.Declare(0, SlitScan(this->ListFiles()).GetGrid());
}

void vtkSondeHinodeReader::Execute(sonde::Job& job) {
  const SlitScan scan(this->ListFiles());
  const sonde::Grid grid = scan.GetGrid();
  const sonde::Image image = job.MakeImage(0, grid, sonde::Cut::KeepZ);
  const sonde::Box& box = image.GetBox();
  const sonde::Fields stokes = sonde::AddStokes(image);
  const auto [columns, rows, planes] = grid.Whole().Size;
  auto* cube = static_cast<float*>(stokes[0].data);
  if (const auto missing = columns - static_cast<int64_t>(scan.Slits.size()); missing > 0) {
    std::fill_n(cube, 4 * box.Count(), NAN);
    job.Warn(sonde::Text(missing, " slit position(s) within the scan have no file, and are NaN."));
  }
  if (!scan.ByPosition)
    job.Warn("Slit positions repeat or are not given, so the files lie side by side in the order "
             "of time. For a map, give the files of one scan.");

  std::vector<float> counts(4 * rows * planes);
  std::vector<double> noise(scan.Slits.size());
  job.SetProgressSpan(0.0, 0.9);
  for (size_t i = 0; i < scan.Slits.size(); ++i) {
    const Slit& slit = scan.Slits[i];
    if (!box.Contains(box.With(0, slit.Column, 1)) || box.Empty())
      continue;
    job.Progress(static_cast<double>(slit.Column - box.First[0]) /
                 static_cast<double>(box.Size[0]));
    if (Complaint message{};
        !hinode_read_counts(slit.Path.c_str(), &slit.Header, counts.data(), message.data()))
      sonde::Fail("The file '", slit.Path, "' ", message.data());
    for (int64_t plane = 0; plane < planes; ++plane)
      for (int64_t y = 0; y < box.Size[1]; ++y) {
        float* sample =
            cube + 4 * ((plane * box.Size[1] + y) * box.Size[0] + slit.Column - box.First[0]);
        for (int64_t s = 0; s < 4; ++s)
          sample[s] = counts[(s * rows + box.First[1] + y) * planes + plane];
      }
    noise[i] = MeasureNoise(counts, slit.Header);
  }

  RecordScan(scan, job.Record());
  job.SetProgressSpan(0.9, 1.0);
  job.GetTeam().Maximum(noise.data(), static_cast<int64_t>(noise.size()));
  const double quiet = sonde::QuietContinuum(job, sonde::OwnedPart(stokes, image, planes));
  // I departs from any Milne-Eddington profile by far more than its noise, so it counts for less.
  if (const double sigma = Median(noise) / quiet; sigma > 0.0 && std::isfinite(sigma))
    job.Record().Set("StokesNoise", std::vector{5.0 * sigma, sigma, sigma, sigma});
}
