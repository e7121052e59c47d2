/**
 * @class vtkSondeBlockMatching
 * @brief The displacement of tissue between frames of ultrasound RF.
 *
 * Gives Displacement, Velocity, Correlation and Valid at the centres of the earlier frame's blocks.
 * docs/strain.md describes the properties. Pairs are (axial, lateral), and lists of six hold a pair
 * for each level, from coarse to fine.
 */
#ifndef vtkSondeBlockMatching_h
#define vtkSondeBlockMatching_h

#include "vtkSondeFrameAlgorithm.h"

struct sonde_matching_plan;

class SONDEFILTERS_EXPORT vtkSondeBlockMatching : public vtkSondeFrameAlgorithm {
public:
  static vtkSondeBlockMatching* New();
  vtkTypeMacro(vtkSondeBlockMatching, vtkSondeFrameAlgorithm);

  vtkSondeTextMacro(ImageArray, "Auto");
  /// 0 for Auto, or 1 to 3 for the image's x, y or z.
  vtkSondePropertyMacro(AxialAxis, int, 0);

  enum Presets {
    NONE = 0,
    PAPER = 1 // stands in for all the properties below
  };
  vtkSondePropertyMacro(Preset, int, NONE);

  vtkSondeVectorMacro(Upsampling, int, 2, 2, 1);
  vtkSondePropertyMacro(Levels, int, 3);
  vtkSondePropertyMacro(EnvelopeLevels, int, 2);
  vtkSondeVectorMacro(Decimation, int, 6, 8, 1, 4, 1, 1, 1);
  vtkSondeVectorMacro(BlockRadius, int, 6, 12, 10, 14, 7, 31, 6);
  vtkSondeVectorMacro(SearchRadius, int, 6, 0, 0, 15, 4, 15, 4);
  vtkSondeVectorMacro(BlockPitch, int, 6, 12, 10, 14, 8, 24, 6);

  vtkSondePropertyMacro(Iterations, int, 2);
  vtkSondeVectorMacro(StrainSigma, double, 2, 0.07, 0.07);
  vtkSondePropertyMacro(StrainLimit, double, 0.15);
  /// A sonde_block_scaling and a sonde_peak_source.
  vtkSondePropertyMacro(BlockScaling, int, 2);
  vtkSondePropertyMacro(PeakSource, int, 0);
  vtkSondePropertyMacro(Refinements, int, 3);
  vtkSondePropertyMacro(MinimumCorrelation, double, 0.7);

protected:
  vtkSondeBlockMatching();
  ~vtkSondeBlockMatching() override;

  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  sonde_matching_plan* Plan;
};

#endif
