// An input's grid as the ray kernels take it, and their image back in world terms.
#ifndef sondeRayGrid_h
#define sondeRayGrid_h

#include "sondeGrid.h"

#include <sonde/rays.h>

namespace sonde {

// The kernels work in the grid's own axes. Where a direction matrix turns those about the vertical,
// the observer is turned with them, and the image is turned back by a direction matrix of its own.
class RayGrid {
public:
  // `settings` has all but the size and the coordinates; its vertical and vectors are in world
  // axes.
  RayGrid(const Grid& grid, const sonde_ray_grid& settings);

  // Valid while this object is.
  sonde_ray_grid Get() const;
  // The degrees by which the vertical misses the world's, where no axis of the grid lies along it.
  double GetTilt() const { return Tilt; }
  sonde_view InGridAxes(sonde_view view) const;
  Grid ImageGrid(const sonde_image_frame& frame) const;

  bool operator==(const RayGrid& other) const;

private:
  sonde_ray_grid Settings;
  std::array<double, 9> Direction;
  std::array<std::vector<double>, 3> Coordinates;
  double Yaw = 0.0; // radians, from the world's a to the grid's
  double Tilt = 0.0;
};

} // namespace sonde

#endif
