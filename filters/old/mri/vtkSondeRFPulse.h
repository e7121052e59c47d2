/**
 * @class vtkSondeRFPulse
 * @brief Makes the waveform table of a hard, sinc or SLR pulse, with its gradient and rephaser.
 */
#ifndef vtkSondeRFPulse_h
#define vtkSondeRFPulse_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeRFPulse : public vtkSondeAlgorithm {
public:
  static vtkSondeRFPulse* New();
  vtkTypeMacro(vtkSondeRFPulse, vtkSondeAlgorithm);

  enum Shapes {
    HARD = 0,
    SINC = 1,
    SLR = 2
  };
  enum Uses {
    OTHER = 0,
    EXCITATION = 1,
    REFOCUSING = 2,
    INVERSION = 3
  };
  enum FilterTypes {
    AUTO_FILTER = 0,
    LEAST_SQUARES = 1,
    EQUIRIPPLE = 2,
    MINIMUM_PHASE = 3
  };
  vtkSondePropertyMacro(Shape, int, SINC);
  vtkSondePropertyMacro(Use, int, EXCITATION);
  vtkSondePropertyMacro(FlipAngle, double, 90.0);
  vtkSondePropertyMacro(Phase, double, 0.0);
  vtkSondePropertyMacro(PulseDuration, double, 2.0);
  vtkSondePropertyMacro(TimeBandwidth, double, 4.0);
  vtkSondePropertyMacro(Apodization, double, 0.46);
  vtkSondePropertyMacro(SliceThickness, double, 5.0);
  vtkSondePropertyMacro(SlicePosition, double, 0.0);
  vtkSondePropertyMacro(Slices, int, 1);
  vtkSondePropertyMacro(SliceSeparation, double, 25.0);
  vtkSondePropertyMacro(Caipirinha, bool, false);
  vtkSondePropertyMacro(FilterType, int, AUTO_FILTER);
  vtkSondePropertyMacro(PassRipple, double, 0.01);
  vtkSondePropertyMacro(StopRipple, double, 0.01);
  vtkSondePropertyMacro(RampTime, double, 0.1);
  vtkSondePropertyMacro(RasterTime, double, 0.005);
  vtkSondePropertyMacro(Gamma, double, 42.577478);

protected:
  vtkSondeRFPulse() { this->AddOutputPort(Gives::Table); }
  void Execute(sonde::Job& job) override;
};

#endif
