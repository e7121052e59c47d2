/**
 * @class vtkSondePulseDesign
 * @brief Finds the RF pulse that brings spins closest to a target, by optimal control.
 *
 * The inputs are an image with the target, and a waveform table with the gradients and a first
 * guess. The outputs are the waveform, the magnetisation that it gives, and the iterations. The
 * first rank solves. docs/pulse-design.md has the method.
 */
#ifndef vtkSondePulseDesign_h
#define vtkSondePulseDesign_h

#include "vtkSondeSpinAlgorithm.h"

struct sonde_design_params;

class SONDEFILTERS_EXPORT vtkSondePulseDesign : public vtkSondeSpinAlgorithm {
public:
  static vtkSondePulseDesign* New();
  vtkTypeMacro(vtkSondePulseDesign, vtkSondeSpinAlgorithm);

  vtkSondeTextMacro(TargetArray, "Target");
  vtkSondeQuantityMacro(Weight, 1.0);

  enum Uses {
    AUTO_USE = 0,
    EXCITATION = 1,
    REFOCUSING = 2,
    INVERSION = 3
  };
  enum RFTypes {
    AUTO_TYPE = 0,
    REAL = 1,
    COMPLEX = 2
  };
  vtkSondePropertyMacro(Use, int, AUTO_USE);
  vtkSondePropertyMacro(RFType, int, AUTO_TYPE);
  vtkSondePropertyMacro(PulseDuration, double, 0.0);
  vtkSondePropertyMacro(RasterTime, double, 0.0);
  vtkSondePropertyMacro(PeakB1, double, 0.0);
  vtkSondePropertyMacro(Alpha, double, 1e-4);
  vtkSondePropertyMacro(ControlScale, double, 5.0);
  vtkSondePropertyMacro(OffResonanceRange, double, 0.0);
  vtkSondePropertyMacro(B1Range, double, 0.0);
  vtkSondePropertyMacro(RangeSamples, int, 3);
  vtkSondePropertyMacro(Iterations, int, 50);
  vtkSondePropertyMacro(Tolerance, double, 1e-4);

protected:
  vtkSondePulseDesign();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::vector<sonde::Quantity> SelectQuantities(sonde::Job& job);
  sonde_design_params MakeParams(sonde::Job& job) const;
};

#endif
