/**
 * @class vtkSondeStokesSynthesis
 * @brief Makes the Stokes cube that a spectropolarimeter records of a Milne-Eddington atmosphere.
 *
 * The input is one layer in x and y. docs/stokes.md has the units and conventions.
 */
#ifndef vtkSondeStokesSynthesis_h
#define vtkSondeStokesSynthesis_h

#include "vtkSondeStokesAlgorithm.h"

namespace sonde {
struct Quantity;
}

class SONDEFILTERS_EXPORT vtkSondeStokesSynthesis : public vtkSondeStokesAlgorithm {
public:
  static vtkSondeStokesSynthesis* New();
  vtkTypeMacro(vtkSondeStokesSynthesis, vtkSondeStokesAlgorithm);

  vtkSondeQuantityMacro(FieldStrength, 1000.0);
  vtkSondeQuantityMacro(Inclination, 45.0);
  vtkSondeQuantityMacro(Azimuth, 0.0);
  vtkSondeQuantityMacro(DopplerVelocity, 0.0);
  vtkSondeQuantityMacro(DopplerWidth, 0.03);
  vtkSondeQuantityMacro(LineOpacity, 10.0);
  vtkSondeQuantityMacro(Damping, 0.2);
  vtkSondeQuantityMacro(SourceConstant, 0.2);
  vtkSondeQuantityMacro(SourceGradient, 0.8);
  vtkSondeQuantityMacro(FillingFactor, 1.0);

  vtkSondePropertyMacro(AddedNoise, double, 0.0);
  vtkSondePropertyMacro(Seed, int, 0);

protected:
  vtkSondeStokesSynthesis();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  /// The atmosphere, then the wavelength shift.
  std::vector<sonde::Quantity> SelectQuantities(sonde::Job& job);
  sonde::Observation Observe() const;
  std::vector<double> FieldFreeProfile(sonde::Job& job, sonde::Observation observation) const;
};

#endif
