/**
 * @class vtkSondeCorrelationTracking
 * @brief The flow between frames, by local correlation tracking.
 *
 * Gives Displacement, Velocity, Correlation and Valid at the earlier frame's points, and
 * VelocityKmS where the scales are known. docs/tracking.md describes the properties.
 */
#ifndef vtkSondeCorrelationTracking_h
#define vtkSondeCorrelationTracking_h

#include "vtkSondeFrameAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeCorrelationTracking : public vtkSondeFrameAlgorithm {
public:
  static vtkSondeCorrelationTracking* New();
  vtkTypeMacro(vtkSondeCorrelationTracking, vtkSondeFrameAlgorithm);

  vtkSondeTextMacro(ImageArray, "Auto");
  vtkSondeTextMacro(MaskArray, "Mask");
  vtkSondePropertyMacro(ExcludeMasked, bool, false);
  vtkSondePropertyMacro(PeriodicSides, bool, false);

  enum Methods {
    REFINED = 0,
    SOFT_MINIMUM = 1
  };
  vtkSondePropertyMacro(Method, int, REFINED);
  /// In pixels.
  vtkSondePropertyMacro(WindowSigma, double, 5.0);
  vtkSondePropertyMacro(SearchRadius, int, 0);
  vtkSondePropertyMacro(Stiffness, double, 2.0);
  vtkSondePropertyMacro(MinimumCorrelation, double, 0.2);

  /// How many pairs of frames are averaged, ending at the present step.
  vtkSondePropertyMacro(AverageFrames, int, 1);
  vtkSondePropertyMacro(RemoveDrift, bool, false);

  /// Time units between the two frames of a pair, cm for each unit of the coordinates, and seconds
  /// for each time unit. 0 takes each from the input.
  vtkSondePropertyMacro(TimeInterval, double, 0.0);
  vtkSondePropertyMacro(LengthScale, double, 0.0);
  vtkSondePropertyMacro(TimeScale, double, 0.0);

protected:
  vtkSondeCorrelationTracking();

  int GetWantedPairs() override { return this->AverageFrames; }
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
