// A list of FITS files, put in order and grouped into time steps.
#ifndef sondeFITSSeries_h
#define sondeFITSSeries_h

#include "sondeFITS.h"

#include <optional>

namespace sonde {

struct FITSSeries {
  // Reads each file's header. `hdu` is as in FITSFile::SelectImage().
  FITSSeries(const std::vector<std::string>& paths, int hdu);

  // Each step's files: one, or AIA's channels with the one for Image first.
  std::vector<std::vector<std::string>> Steps;
  // Rising. Seconds after the origin, or the steps' numbers where there is none.
  std::vector<double> Times;
  std::optional<double> TimeOrigin;
  // Of AIA, in any step. The first is that of Image, if the first file is AIA's.
  std::vector<int> Channels;
  bool LeadsWithChannel = false;
  std::string Warning;
};

} // namespace sonde

#endif
