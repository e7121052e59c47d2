/**
 * @class vtkSondeBeamformer
 * @brief Delays and sums channel data into an image in the transducer's frame.
 *
 * docs/ultrasound.md has the units and conventions.
 */
#ifndef vtkSondeBeamformer_h
#define vtkSondeBeamformer_h

#include "vtkSondeChannelAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeBeamformer : public vtkSondeChannelAlgorithm {
public:
  static vtkSondeBeamformer* New();
  vtkTypeMacro(vtkSondeBeamformer, vtkSondeChannelAlgorithm);

  vtkSondeTextMacro(RFArray, "RF");
  vtkSondePropertyMacro(StartTime, double, 0.0);
  vtkSondePropertyMacro(DemodulationFrequency, double, 0.0);

  vtkSondeVectorMacro(Bounds, double, 6, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0);
  vtkSondeVectorMacro(Spacing, double, 3, 0.0, 0.0, 0.0);

  enum Compoundings {
    AUTO_COMPOUNDING = 0,
    COHERENT = 1,
    INCOHERENT = 2,
    LINES = 3
  };
  vtkSondePropertyMacro(FNumber, double, 1.0);
  /// A value of vtkSondeTransducer::Apodizations.
  vtkSondePropertyMacro(Apodization, int, 0);
  vtkSondePropertyMacro(Compounding, int, AUTO_COMPOUNDING);

  vtkSondePropertyMacro(TimeGain, double, 0.0);
  vtkSondePropertyMacro(DynamicRange, double, 60.0);
  vtkSondePropertyMacro(ReferenceLevel, double, 0.0);

protected:
  vtkSondeBeamformer();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
#ifndef __VTK_WRAP__
  struct Plan;
  Plan MakePlan(sonde::Job& job);
  void ChooseGrid(sonde::Job& job, Plan& plan);
#endif
};

#endif
