// What vtkSondeRayAlgorithm prepares for a ray-traced stage.
#ifndef sondeScene_h
#define sondeScene_h

#include "sondeGrid.h"

#include <sonde/rays.h>

namespace sonde {

struct Scene {
  sonde_atmosphere* Atmosphere; // this rank's blocks; perhaps none
  sonde_view View;
  Grid Image;
};

} // namespace sonde

#endif
