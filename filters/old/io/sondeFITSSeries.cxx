#include "sondeFITSSeries.h"

#include "fits_coordinates.h"
#include "sondeAIA.h"
#include "sondeError.h"

#include <algorithm>
#include <cmath>

namespace sonde {
namespace {

// AIA takes all its channels within 24 s.
constexpr double ChannelCycleSeconds = 30.0;

struct Exposure {
  std::string Path;
  double Date;     // as fits_time.h counts it
  double DataTime; // the pipeline's time, in a file from Sonde's writer
  std::optional<int> Channel;
};
using Group = std::vector<Exposure>;

// Dates hold only microseconds, so a simulation's own times are better if they belong together.
double MakeTimesRelative(std::vector<Exposure>& files) {
  const double origin = files[0].Date - files[0].DataTime;
  const bool own = std::all_of(files.begin(), files.end(), [&](const Exposure& file) {
    return std::abs(file.Date - file.DataTime - origin) < 1e-4;
  });
  double earliest = files[0].Date;
  for (const Exposure& file : files)
    earliest = std::min(earliest, file.Date);
  for (Exposure& file : files)
    file.DataTime = own ? file.DataTime : std::round((file.Date - earliest) * 1e6) / 1e6;
  return own ? origin : earliest;
}

bool Joins(const Exposure& file, const Group& group) {
  return file.Channel && file.DataTime - group[0].DataTime < ChannelCycleSeconds &&
         std::all_of(group.begin(), group.end(), [&](const Exposure& other) {
           return other.Channel && other.Channel != file.Channel;
         });
}

} // namespace

FITSSeries::FITSSeries(const std::vector<std::string>& paths, int hdu) {
  if (paths.empty())
    Fail("FileName is empty. Give it one FITS file or several.");
  std::vector<Exposure> files;
  for (const std::string& path : paths) {
    FITSFile file(path);
    file.SelectImage(hdu);
    files.push_back({path, sonde_header_time(file->header),
                     file.IsFromSonde() ? file.GetNumber("DATATIME") : NAN, AIAChannel(file)});
  }
  LeadsWithChannel = files[0].Channel.has_value();
  for (const Exposure& file : files)
    if (file.Channel && !std::count(Channels.begin(), Channels.end(), *file.Channel))
      Channels.push_back(*file.Channel);
  const auto count_steps = [&](const std::string& reason) {
    Steps.clear();
    Times.clear();
    TimeOrigin.reset();
    for (const std::string& path : paths) {
      Times.push_back(static_cast<double>(Steps.size()));
      Steps.push_back({path});
    }
    if (paths.size() > 1)
      Warning = reason + ", so the files keep their order and the time counts them. Set "
                         "TimeInterval in a tracking filter to get speeds.";
  };
  for (const Exposure& file : files)
    if (std::isnan(file.Date)) {
      count_steps(Text("'", file.Path, "' has no readable DATE-OBS"));
      return;
    }

  TimeOrigin = MakeTimesRelative(files);
  const std::optional<int> lead = files[0].Channel;
  std::stable_sort(files.begin(), files.end(),
                   [](const Exposure& a, const Exposure& b) { return a.DataTime < b.DataTime; });
  std::vector<Group> groups;
  for (const Exposure& file : files) {
    if (groups.empty() || !Joins(file, groups.back()))
      groups.emplace_back();
    groups.back().push_back(file);
  }
  for (Group& group : groups) {
    std::stable_partition(group.begin(), group.end(),
                          [&](const Exposure& file) { return file.Channel == lead; });
    if (!Times.empty() && group[0].DataTime <= Times.back()) {
      count_steps(Text("'", group[0].Path, "' has the date of '", Steps.back()[0], "'"));
      return;
    }
    if (group[0].Channel != lead && Warning.empty())
      Warning = Text("At the time of '", group[0].Path, "' the channel of '", paths[0],
                     "' is missing, and NaN. Give each time step the same channels.");
    Times.push_back(group[0].DataTime);
    Steps.emplace_back();
    for (const Exposure& file : group)
      Steps.back().push_back(file.Path);
  }
  if (groups[0].size() > 1) { // the first step is at 0, though another channel came before
    const double start = Times[0];
    *TimeOrigin += start;
    for (double& time : Times)
      time = std::round((time - start) * 1e6) / 1e6;
  }
}

} // namespace sonde
