// A list of FITS files, put in order and grouped into time steps.
#ifndef sondeFITSSeries_h
#define sondeFITSSeries_h

#include "sondeFITS.h"

#include <optional>

namespace sonde {

// The wavelength in angstrom if the selected HDU is an AIA image in counts, or in counts a second.
std::optional<int> AIAChannel(const FITSFile& file);

struct FITSSeries {
  // Reads each file's header. `hdu` is as in FITSFile::SelectImage().
  FITSSeries(const std::vector<std::string>& paths, int hdu);

  // Each step's files: one, or AIA's channels with the one for Image first.
  std::vector<std::vector<std::string>> Steps;
  // Rising. Seconds after the origin, or the steps' numbers where there is none.
  std::vector<double> Times;
  std::optional<double> TimeOrigin;
  std::string Warning;
};

} // namespace sonde

#endif
