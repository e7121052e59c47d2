/**
 * @class vtkSondeStokesAlgorithm
 * @brief The lines and the instrument, which Stokes synthesis and inversion share.
 *
 * Wavelengths are in Angstrom, in air. docs/stokes.md has the conventions.
 */
#ifndef vtkSondeStokesAlgorithm_h
#define vtkSondeStokesAlgorithm_h

#include "vtkSondeAlgorithm.h"

namespace sonde {
struct Observation;
}

class SONDEFILTERS_EXPORT vtkSondeStokesAlgorithm : public vtkSondeAlgorithm {
public:
  vtkTypeMacro(vtkSondeStokesAlgorithm, vtkSondeAlgorithm);

  /// The presets have the numbers of sonde_line_preset.
  enum LineChoices {
    CUSTOM_LINES = -2,
    AUTO_LINES = -1,
    FE_I_6301_6302 = 0,
    FE_I_6173 = 1,
    FE_I_6301 = 2,
    FE_I_6302 = 3,
    FE_I_5250 = 4,
    FE_I_15648 = 5
  };
  vtkSondePropertyMacro(Lines, int, FE_I_6301_6302);
  /// For each line: wavelength, lower J, upper J, lower and upper Lande factor, strength.
  vtkSondeListMacro(CustomLines);
  void AddCustomLines(double wavelength, double lowerJ, double upperJ, double lowerLande,
                      double upperLande, double strength);
  vtkSondeListMacro(Wavelengths);
  vtkSondePropertyMacro(Mu, double, 1.0);

  vtkSondePropertyMacro(ProfileWidth, double, 0.0);
  /// For each row: offset and response.
  vtkSondeListMacro(ProfileTable);
  void AddProfileTable(double offset, double response);
  vtkSondePropertyMacro(ProfileStep, double, 0.0);
  vtkSondeListMacro(StrayLightProfile);
  vtkSondeQuantityMacro(WavelengthShift, 0.0);
  vtkSondePropertyMacro(VelocityZero, double, 0.0);

protected:
  /// These properties as they stand. With AUTO_LINES there are no lines yet.
  sonde::Observation MakeObservation() const;
};

#endif
