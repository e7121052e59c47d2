#include "sondeHinodeScan.h"

#include "fits_time.h"
#include "sondeError.h"

#include <vtkMath.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace sonde {
namespace {

Raster ReadSlitHeaders(const std::vector<std::string>& paths) {
  Raster slits;
  for (const std::string& path : paths) {
    Slit& slit = slits.emplace_back(Slit{path});
    if (std::array<char, SONDE_FITS_MESSAGE_BYTES> message{};
        !hinode_read_header(path.c_str(), &slit.Header, message.data()))
      Fail("The file '", path, "' ", message.data());
    const hinode_header &first = slits[0].Header, &own = slit.Header;
    const double drift = std::abs(own.first_wavelength - first.first_wavelength) +
                         std::abs(own.wavelength_step - first.wavelength_step) *
                             static_cast<double>(first.wavelengths);
    if (own.rows != first.rows || own.wavelengths != first.wavelengths ||
        drift > 0.1 * first.wavelength_step)
      Fail("The files '", slits[0].Path, "' and '", path,
           "' differ in their size or their wavelengths. Give the files of one scan.");
  }
  return slits;
}

bool ByColumn(const Slit& a, const Slit& b) { return a.Column < b.Column; }

} // namespace

double Median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

HinodeScan::HinodeScan(const std::vector<std::string>& paths) {
  Raster slits = ReadSlitHeaders(paths);
  std::stable_sort(slits.begin(), slits.end(), [](const Slit& a, const Slit& b) {
    return std::string_view(a.Header.date) < b.Header.date;
  });
  Step = slits[0].Header.slit_step;
  ByPosition = PlaceByPosition(slits) && SplitRepeats(slits);
  if (ByPosition)
    return;
  Step = slits[0].Header.slit_step;
  Columns = 0;
  for (Slit& slit : slits)
    slit.Column = Columns++;
  Rasters = {slits};
  Times.clear();
}

bool HinodeScan::PlaceByPosition(Raster& slits) {
  std::map<double, int64_t> columns;
  for (const Slit& slit : slits) {
    if (!(std::abs(slit.Header.slit_position) < 1e4)) // the mirror has about 2000 steps
      return slits.size() == 1;
    columns[slit.Header.slit_position] = 0;
  }
  std::vector<double> gaps;
  for (auto next = std::next(columns.begin()); next != columns.end(); ++next)
    gaps.push_back(next->first - std::prev(next)->first);
  if (gaps.empty())
    return true;
  const double gap = std::max(Median(gaps), 1.0);
  auto column = columns.begin();
  for (const double distance : gaps) {
    const int64_t before = column->second;
    (++column)->second = before + std::llround(distance / gap);
  }
  for (Slit& slit : slits)
    slit.Column = columns[slit.Header.slit_position];
  Columns = column->second + 1;
  Step = gap * slits[0].Header.mirror_step;
  return true;
}

// The mirror scans one way, so a raster ends where it turns back.
bool HinodeScan::SplitRepeats(const Raster& slits) {
  Raster sorted = slits;
  std::stable_sort(sorted.begin(), sorted.end(), ByColumn);
  if (std::adjacent_find(sorted.begin(), sorted.end(), std::not_fn(ByColumn)) == sorted.end()) {
    Rasters = {sorted};
    return true;
  }
  TimeOrigin = sonde_time_from_date(slits[0].Header.date, "UTC");
  for (const Slit& slit : slits) {
    if (Rasters.empty() || slit.Column <= Rasters.back().back().Column) {
      const double time =
          std::round(1e3 * (sonde_time_from_date(slit.Header.date, "UTC") - TimeOrigin)) / 1e3;
      if (!(time > (Times.empty() ? -1.0 : Times.back())))
        return false;
      Times.push_back(time);
      Rasters.emplace_back();
    }
    Rasters.back().push_back(slit);
  }
  return true;
}

Grid HinodeScan::GetGrid(size_t raster) const {
  const Slit& slit = Rasters[raster][0];
  const hinode_header& first = slit.Header;
  Grid grid;
  grid.Axes = {Axis{Columns, 0, Step}, Axis{first.rows, 0, first.row_step},
               Axis{first.wavelengths}};
  const double roll = vtkMath::RadiansFromDegrees(first.roll);
  grid.Direction = {std::cos(roll), -std::sin(roll), 0, std::sin(roll), std::cos(roll), 0, 0, 0, 1};
  const Vector to_centre =
      grid.ToWorld({static_cast<double>(slit.Column) * Step,
                    0.5 * static_cast<double>(first.rows - 1) * first.row_step, 0.0});
  grid.Origin = {first.x - to_centre[0], first.y - to_centre[1], 0.0};
  return grid;
}

} // namespace sonde
