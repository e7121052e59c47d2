// Hinode's slit files, sorted into rasters and columns.
#ifndef sondeHinodeScan_h
#define sondeHinodeScan_h

#include "hinode_file.h"
#include "sondeGrid.h"

#include <string>
#include <vector>

namespace sonde {

struct Slit {
  std::string Path;
  hinode_header Header{};
  int64_t Column = 0;
};
// One pass of the slit, by column. Positions that it skipped are absent.
using Raster = std::vector<Slit>;

double Median(std::vector<double> values);

struct HinodeScan {
  explicit HinodeScan(const std::vector<std::string>& paths);
  // All rasters have the same columns, and each its own pointing.
  Grid GetGrid(size_t raster) const;

  std::vector<Raster> Rasters;
  // Seconds after the origin; empty for a single raster.
  std::vector<double> Times;
  double TimeOrigin = 0.0;
  // False if the files lie side by side, for want of positions or dates.
  bool ByPosition = false;

private:
  bool PlaceByPosition(Raster& slits);
  bool SplitRepeats(const Raster& slits);

  int64_t Columns = 1;
  double Step = 1.0; // arcsec
};

} // namespace sonde

#endif
