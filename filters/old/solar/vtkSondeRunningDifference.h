/**
 * @class vtkSondeRunningDifference
 * @brief The difference or the ratio between each frame and an earlier one.
 *
 * The output has Difference or Ratio, and Valid, at the later frame's points.
 */
#ifndef vtkSondeRunningDifference_h
#define vtkSondeRunningDifference_h

#include "vtkSondeFrameAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeRunningDifference : public vtkSondeFrameAlgorithm {
public:
  static vtkSondeRunningDifference* New();
  vtkTypeMacro(vtkSondeRunningDifference, vtkSondeFrameAlgorithm);

  vtkSondeTextMacro(ImageArray, "Auto");

  enum Modes {
    RUNNING = 0,
    BASE = 1,
    RATIO = 2,
    BASE_RATIO = 3
  };
  vtkSondePropertyMacro(Mode, int, RUNNING);
  /// The time step, counted from 0, with which BASE and BASE_RATIO compare.
  vtkSondePropertyMacro(BaseFrame, int, 0);

protected:
  vtkSondeRunningDifference();
  int GetBaseStep() override;
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
