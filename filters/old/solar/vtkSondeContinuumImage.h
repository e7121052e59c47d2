/**
 * @class vtkSondeContinuumImage
 * @brief The continuum image of a simulated solar atmosphere, from any direction.
 *
 * Solves radiative transfer in LTE through temperature and density. The output has Intensity,
 * OpticalDepth, Tau1Height and Valid. docs/continuum.md has the units and conventions.
 */
#ifndef vtkSondeContinuumImage_h
#define vtkSondeContinuumImage_h

#include "vtkSondeRayAlgorithm.h"

struct sonde_continuum_plan;

class SONDEFILTERS_EXPORT vtkSondeContinuumImage : public vtkSondeRayAlgorithm {
public:
  static vtkSondeContinuumImage* New();
  vtkTypeMacro(vtkSondeContinuumImage, vtkSondeRayAlgorithm);

  /// Angstrom, in air.
  vtkSondePropertyMacro(Wavelength, double, 5000.0);
  vtkSondePropertyMacro(Refinement, double, 1.0);
  vtkSondePropertyMacro(ComputeOpticalDepth, bool, true);

protected:
  vtkSondeContinuumImage();
  ~vtkSondeContinuumImage() override;
  void Render(sonde::Job& job, const sonde::Scene& scene) override;

private:
  sonde_continuum_plan* Plan;
};

#endif
