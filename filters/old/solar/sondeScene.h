// What vtkSondeRayAlgorithm prepares for a ray-traced stage.
#ifndef sondeScene_h
#define sondeScene_h

#include "sondeGrid.h"
#include "sondeInput.h"

#include "stratification.h"

#include <cmath>

namespace sonde {

struct Plasma {
  Quantity Temperature, Density;
  Quantity Velocity{"Velocity", "", {0.0, 0.0, 0.0}, Association::Points, 3};
  Quantity MagneticField{"MagneticField", "", {0.0, 0.0, 0.0}, Association::Points, 3};

  std::vector<Quantity> All() const { return {Temperature, Density, Velocity, MagneticField}; }
};

struct Scene {
  sonde::Plasma Plasma;
  sonde_ray_grid Grid;
  sonde_view View;
  sonde::Grid Image{};
  sonde_atmosphere* Atmosphere = nullptr; // this rank's blocks; perhaps none
  sonde_guessed Guessed{};
  bool GuessesVelocityScale = false, GuessesFieldScale = false;
  double Photosphere = -INFINITY; // see sonde_find_photosphere()
};

// The worth of a quantity's unit in the stage's: the property `name`Scale if it is not 0, else the
// field data of that name, else what the array's recorded unit says. If all are silent it is 1, and
// `guessed` is set, unless the quantity is a constant that the user gave.
double ChooseScale(const Input& input, const std::string& name, const Quantity& quantity,
                   double property, bool& guessed);

} // namespace sonde

#endif
