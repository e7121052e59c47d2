// Where the points that follow the tissue start. The first rank gets them, as x, y, z, x, ...
#ifndef sondeSeeds_h
#define sondeSeeds_h

#include "sondeGrid.h"
#include "sondeInput.h"

namespace sonde {

std::vector<double> SeedEverywhere(const Team& team, const Grid& grid);
// These two are collective.
std::vector<double> SeedAtPoints(const Input& region);
// The samples of a plane that lie within the region's cells or closed lines, seen along its normal.
std::vector<double> SeedInside(const Input& region, const Grid& grid);

} // namespace sonde

#endif
