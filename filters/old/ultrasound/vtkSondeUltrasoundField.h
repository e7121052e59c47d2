/**
 * @class vtkSondeUltrasoundField
 * @brief The pressure that a transducer's transmit gives on an image, or at any points.
 *
 * docs/ultrasound.md has the units and conventions.
 */
#ifndef vtkSondeUltrasoundField_h
#define vtkSondeUltrasoundField_h

#include "vtkSondeProbeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeUltrasoundField : public vtkSondeProbeAlgorithm {
public:
  static vtkSondeUltrasoundField* New();
  vtkTypeMacro(vtkSondeUltrasoundField, vtkSondeProbeAlgorithm);

  vtkSondePropertyMacro(LengthUnit, int, MILLIMETRE);
  vtkSondePropertyMacro(Attenuation, double, 0.0);
  vtkSondePropertyMacro(AttenuationExponent, double, 1.0);
  vtkSondePropertyMacro(Time, double, 10.0);
  vtkSondePropertyMacro(AnimationSteps, int, 0);

protected:
  vtkSondeUltrasoundField();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::vector<double> ChooseTimes(sonde::Job& job);
};

#endif
