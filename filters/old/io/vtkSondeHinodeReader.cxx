#include "vtkSondeHinodeReader.h"

#include "fits_time.h"
#include "hinode_file.h"
#include "sondeHinodeScan.h"
#include "sondeStokesCube.h"

#include <vtkObjectFactory.h>

#include <cmath>
#include <filesystem>
#include <set>

vtkStandardNewMacro(vtkSondeHinodeReader);

namespace {

using Complaint = std::array<char, SONDE_FITS_MESSAGE_BYTES>;
using sonde::Median;

// The spectrograph's profile, in angstrom (Lites et al., "The Hinode Spectro-Polarimeter").
constexpr double HinodeProfileWidth = 0.025;

void RecordRaster(const sonde::Raster& slits, sonde::FieldData& recorded) {
  const hinode_header& middle = slits[slits.size() / 2].Header;
  std::vector<double> wavelengths(middle.wavelengths);
  for (size_t i = 0; i < wavelengths.size(); ++i)
    wavelengths[i] = middle.first_wavelength + static_cast<double>(i) * middle.wavelength_step;
  recorded.Set("Wavelength", wavelengths);
  recorded.Set("DATE_OBS", std::string(slits[0].Header.date));
  recorded.Set("ProfileWidth", HinodeProfileWidth);
  recorded.Set("StokesUnit", "DN");
  // At one astronomical unit, an arcsec is 725.3 km and the Sun's radius 959.6 arcsec.
  const double time = sonde_time_from_date(middle.date, "UTC");
  const double distance = std::isnan(time) ? 1.0 : sonde_sun_distance(time);
  const double radius = 959.63 / distance;
  recorded.Set("LengthScale", 7.2527e7 * distance);
  recorded.Set("CoordinateUnit", std::string("arcsec"));
  recorded.Set("SolarRadius", radius);
  recorded.Set("ObserverLatitude", std::isnan(time) ? 0.0 : sonde_earth_latitude(time));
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

// The header has no absolute wavelengths, and the telescope scatters the quiet Sun's light into
// every pixel. Both are measured here, where the whole raster is at hand.
void RecordQuietSun(sonde::Job& job, const sonde::Fields& owned, double continuum) {
  const std::vector<double> wavelengths = job.Record().GetNumbers("Wavelength");
  const std::vector<double> profile =
      sonde::QuietProfile(job, owned, static_cast<int64_t>(wavelengths.size()), continuum);
  sonde_line_preset preset{};
  if (profile.empty() ||
      sonde_stokes_identify_lines(job.GetContext(), wavelengths.data(),
                                  static_cast<int64_t>(wavelengths.size()), &preset) != SONDE_OK)
    return;
  sonde_stokes_observation seen = sonde_stokes_observation_defaults(preset);
  seen.wavelengths = wavelengths.data();
  seen.wavelength_count = static_cast<int64_t>(wavelengths.size());
  seen.profile_width = HinodeProfileWidth;
  double velocity = NAN;
  if (sonde_stokes_profile_velocity(job.GetContext(), &seen, profile.data(), &velocity) !=
          SONDE_OK ||
      std::isnan(velocity))
    return;
  job.Record().Set("QuietSunVelocity", velocity);
  job.Record().Set("StrayLightProfile", profile);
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
  job.DeclareTimes({});
  const sonde::HinodeScan scan(this->ListFiles());
  job.Declare(0, scan.GetGrid(0));
  job.DeclareTimes(scan.Times);
}

void vtkSondeHinodeReader::Execute(sonde::Job& job) {
  const sonde::HinodeScan scan(this->ListFiles());
  const size_t step = scan.Times.empty() ? 0 : sonde::StepAt(scan.Times, job.GetTime());
  const sonde::Raster& slits = scan.Rasters[step];
  const sonde::Grid grid = scan.GetGrid(step);
  const sonde::Image image = job.MakeImage(0, grid, sonde::Cut::KeepZ);
  const sonde::Box& box = image.GetBox();
  const sonde::Fields stokes = sonde::AddStokes(image);
  const auto [columns, rows, planes] = grid.Whole().Size;
  auto* cube = static_cast<float*>(stokes[0].data);
  if (const auto missing = columns - static_cast<int64_t>(slits.size()); missing > 0) {
    std::fill_n(cube, 4 * box.Count(), NAN);
    job.Warn(sonde::Text(missing, " slit position(s) within the scan have no file, and are NaN."));
  }
  if (!scan.ByPosition)
    job.Warn("Slit positions are not given, or repeat at one time, so the files lie side by side "
             "in the order "
             "of time. For a map, give the files of one scan.");

  std::vector<float> counts(4 * rows * planes);
  std::vector<double> noise(slits.size());
  job.SetProgressSpan(0.0, 0.9);
  for (size_t i = 0; i < slits.size(); ++i) {
    const sonde::Slit& slit = slits[i];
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

  RecordRaster(slits, job.Record());
  if (!scan.Times.empty()) {
    job.Record().Set("TimeOrigin", scan.TimeOrigin);
    job.Record().Set("TimeScale", 1.0);
    job.SetOutputTime(scan.Times[step]);
  }
  job.SetProgressSpan(0.9, 1.0);
  job.GetTeam().Maximum(noise.data(), static_cast<int64_t>(noise.size()));
  const sonde::Fields owned = sonde::OwnedPart(stokes, image, planes);
  const double quiet = sonde::QuietContinuum(job, owned);
  RecordQuietSun(job, owned, quiet);
  // I departs from any Milne-Eddington profile by far more than its noise, so it counts for less.
  if (const double sigma = Median(noise) / quiet; sigma > 0.0 && std::isfinite(sigma))
    job.Record().Set("StokesNoise", std::vector{5.0 * sigma, sigma, sigma, sigma});
}
