/**
 * @class vtkSondePulseEcho
 * @brief The channel data that a transducer records from points, or from an image of speckle.
 *
 * docs/ultrasound.md has the units and conventions.
 */
#ifndef vtkSondePulseEcho_h
#define vtkSondePulseEcho_h

#include "vtkSondeChannelAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondePulseEcho : public vtkSondeChannelAlgorithm {
public:
  static vtkSondePulseEcho* New();
  vtkTypeMacro(vtkSondePulseEcho, vtkSondeChannelAlgorithm);

  vtkSondePropertyMacro(LengthUnit, int, MILLIMETRE);
  vtkSondeQuantityMacro(Reflectivity, 1.0);
  vtkSondeTextMacro(DisplacementArray, "Displacement");
  vtkSondePropertyMacro(DisplacementScale, double, 1.0);
  vtkSondePropertyMacro(ScattererDensity, double, 10.0);
  vtkSondePropertyMacro(Seed, int, 0);

  vtkSondePropertyMacro(Attenuation, double, 0.0);
  vtkSondePropertyMacro(AttenuationExponent, double, 1.0);
  vtkSondePropertyMacro(Duration, double, 0.0);

protected:
  vtkSondePulseEcho();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
#ifndef __VTK_WRAP__
  struct Plan;
  Plan MakePlan(sonde::Job& job);
  std::vector<double> FillWithSpeckle(sonde::Job& job, const Plan& plan);
#endif
};

#endif
