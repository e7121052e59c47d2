// Stokes cubes and atmospheres as images: their grids, their names and what they record.
#ifndef sondeStokesCube_h
#define sondeStokesCube_h

#include "sondeJob.h"

#include <sonde/stokes.h>

namespace sonde {

// In the order of sonde_stokes_parameter.
extern const std::array<const char*, SONDE_STOKES_PARAMETERS> AtmosphereNames;

// The x and y of `sky`, with a z coordinate that counts the planes from 0.
Grid StackedGrid(const Grid& sky, int64_t planes);
// The array Stokes, as the active scalars.
Fields AddStokes(const Image& image);
// The same values in each plane of the cube.
void RepeatMap(sonde_field map, const sonde_field& cube);

// Packed vectors along the grid's axes become vectors in world axes.
void TurnToWorld(const Grid& grid, float* vectors, int64_t count);

// For each plane of a cube, its place in a list of `count` values such as Wavelength. That is its
// z coordinate; a cube with other coordinates must have one plane for each value. `name` is the
// list's.
std::vector<size_t> PlaneIndices(const Grid& cube, size_t count, const std::string& name);
// The values that belong to a cube's planes.
std::vector<double> ValuesOfPlanes(const Grid& cube, const std::vector<double>& values,
                                   const std::string& name);

// Collective. `owned` is this rank's share of the cube, and may have no pixel.
double QuietContinuum(Job& job, const Fields& owned);
// Empty if some plane has no bright, unpolarised pixel.
std::vector<double> QuietProfile(Job& job, const Fields& owned, int64_t planes, double continuum);
// Whether a cube with this quiet continuum is in units of the continuum already. It may hold
// nothing but umbra.
inline bool IsNormalized(double quiet) { return quiet > 0.05 && quiet < 5.0; }

// The part of a cube's fields, which cover the image's box, that no other rank counts.
Fields OwnedPart(const Fields& cube, const Image& image, int64_t planes);

} // namespace sonde

#endif
