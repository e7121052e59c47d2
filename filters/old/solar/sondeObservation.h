// The lines and the instrument of a Stokes cube, as lists that can be recorded as field data.
#ifndef sondeObservation_h
#define sondeObservation_h

#include "sondeFieldData.h"

#include <sonde/stokes.h>

namespace sonde {

struct Observation {
  std::vector<double> Lines; // rows of wavelength, lower and upper J, their Lande factors, strength
  std::vector<double> Wavelengths;
  double Mu = 1.0;
  double ProfileWidth = 0.0;
  std::vector<double> ProfileTable;   // rows of offset and response
  std::vector<double> PrefilterTable; // rows of wavelength and transmission
  double ProfileStep = 0.0;
  std::vector<double> StrayLight; // empty for none
  double VelocityZero = 0.0;

  void SetLines(const sonde_stokes_observation& preset);
  // Without wavelengths, takes the preset's; or if `preset` is negative, some around each line.
  void CompleteWavelengths(int preset);
  // The kernels' view, valid until this object changes or is asked again.
  sonde_stokes_observation Get();
  // All but the lists that run along the cube's z axis.
  void Record(FieldData& recorded) const;

private:
  std::vector<sonde_spectral_line> LineRows;
  std::vector<double> Offsets, Responses, PrefilterWavelengths, Transmissions;
};

// Fails unless a table's list holds whole rows. `row` names the columns.
void RequireRows(const char* name, const std::vector<double>& values, size_t columns,
                 const char* row);

} // namespace sonde

#endif
