/**
 * @class vtkSondeSliceTarget
 * @brief Makes the magnetisation wanted of a slice-selective pulse, as an image along z.
 */
#ifndef vtkSondeSliceTarget_h
#define vtkSondeSliceTarget_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeSliceTarget : public vtkSondeAlgorithm {
public:
  static vtkSondeSliceTarget* New();
  vtkTypeMacro(vtkSondeSliceTarget, vtkSondeAlgorithm);

  enum Uses {
    EXCITATION = 1,
    REFOCUSING = 2,
    INVERSION = 3
  };
  vtkSondePropertyMacro(Use, int, EXCITATION);
  /// Of an excitation; the other uses turn by 180 degrees.
  vtkSondePropertyMacro(FlipAngle, double, 90.0);
  vtkSondePropertyMacro(Slices, int, 1);
  vtkSondePropertyMacro(SliceThickness, double, 5.0);
  vtkSondePropertyMacro(SliceSeparation, double, 25.0);
  vtkSondePropertyMacro(SlicePosition, double, 0.0);
  vtkSondePropertyMacro(Caipirinha, bool, false);
  vtkSondePropertyMacro(EdgeSigma, double, 1.0 / 6.0);
  vtkSondePropertyMacro(TransitionWidth, double, 0.0);
  vtkSondePropertyMacro(Length, double, 1000.0);
  vtkSondePropertyMacro(Points, int, 5001);

protected:
  vtkSondeSliceTarget() { this->AddOutputPort(Gives::Image); }
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
