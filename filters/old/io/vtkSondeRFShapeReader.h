/**
 * @class vtkSondeRFShapeReader
 * @brief Reads a Siemens .pta or a Varian .RF shape as a waveform table.
 *
 * The files hold no times and no fields, so the properties give them.
 */
#ifndef vtkSondeRFShapeReader_h
#define vtkSondeRFShapeReader_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeRFShapeReader : public vtkSondeAlgorithm {
public:
  static vtkSondeRFShapeReader* New();
  vtkTypeMacro(vtkSondeRFShapeReader, vtkSondeAlgorithm);

  vtkSondeTextMacro(FileName, "");
  /// In ms. 0 takes that of a file written by Sonde, or else 5.12.
  vtkSondePropertyMacro(PulseDuration, double, 0.0);
  /// Degrees in the strongest slice. 0 takes that of a file written by Sonde, or else 180 for an
  /// adiabatic pulse and 90 for any other.
  vtkSondePropertyMacro(FlipAngle, double, 0.0);
  /// In microtesla. Unless it is 0, it sets the amplitude in place of FlipAngle.
  vtkSondePropertyMacro(PeakB1, double, 0.0);
  /// Gz during the pulse, in mT/m.
  vtkSondePropertyMacro(SliceGradient, double, 0.0);
  vtkSondePropertyMacro(Gamma, double, 42.577478);

protected:
  vtkSondeRFShapeReader() { this->AddOutputPort(Gives::Table); }
  void Execute(sonde::Job& job) override;
};

#endif
