// What a Stokes cube's own data say about its noise and its wavelength scale. All is collective;
// `owned` is this rank's share of the cube, and may have no pixel.
#ifndef sondeStokesCalibration_h
#define sondeStokesCalibration_h

#include "sondeJob.h"

namespace sonde {

// In the cube's unit. Zeros if the cube has no polarisation.
std::array<double, 4> MeasureStokesNoise(Job& job, const Fields& owned,
                                         const std::vector<double>& wavelengths);

// Files are often unclear about air and vacuum. Gives the factor that takes `wavelengths` to air:
// 1, unless one of `lines` is seen only on the other scale.
double FactorToAir(Job& job, const Fields& owned, const std::vector<double>& wavelengths,
                   const std::vector<double>& lines);

// The rest wavelengths of all presets.
std::vector<double> PresetLineCentres();
// Of standard air, at a wavelength in angstrom.
double RefractiveIndexOfAir(double wavelength);

} // namespace sonde

#endif
