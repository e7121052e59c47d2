// Other programs' Stokes spectra in FITS: a cube with its axes in any order, or HMI's 24 images.
#ifndef sondeFITSStokes_h
#define sondeFITSStokes_h

#include "sondeFITS.h"
#include "sondeGrid.h"

#include <map>
#include <memory>

namespace sonde {

class Job;

class FITSStokes {
public:
  // Null if the files hold something else. `axis_order` names the axes from NAXIS1 on; if it is
  // empty, the header does.
  static std::unique_ptr<FITSStokes> Recognize(const std::vector<std::string>& paths, int hdu,
                                               const std::string& axis_order);

  // One for each time step. The functions below take one of these, with its image selected.
  const std::vector<std::string>& GetLeadFiles() const { return Leads; }
  Grid GetGrid(const FITSFile& lead) const;
  // Fills the first output, and records the header.
  void Read(Job& job, FITSFile& lead) const;

private:
  void ReadCube(Job& job, FITSFile& file) const;
  void ReadFiltergrams(Job& job, const FITSFile& lead) const;

  std::vector<std::string> Leads;
  int HDU = -1;
  std::array<int, 4> Axes{0, 1, 2, 3}; // the file's axes for x, y, wavelength and Stokes
  std::array<int64_t, 4> Size{};       // the first file's, which all must have
  // For HMI: each lead's files, as [Stokes][wavelength].
  std::map<std::string, std::array<std::string, 24>> Filtergrams;
};

} // namespace sonde

#endif
