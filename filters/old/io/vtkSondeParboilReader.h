/**
 * @class vtkSondeParboilReader
 * @brief Reads an input file of Parboil's MRI-Q, as a k-space table and its points.
 *
 * Each rank takes a run of the points. docs/kspace-files.md explains the two layouts.
 */
#ifndef vtkSondeParboilReader_h
#define vtkSondeParboilReader_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeParboilReader : public vtkSondeAlgorithm {
public:
  static vtkSondeParboilReader* New();
  vtkTypeMacro(vtkSondeParboilReader, vtkSondeAlgorithm);

  vtkSondeTextMacro(FileName, "");
  enum Layouts {
    BENCHMARK = 0,
    STORED = 1
  };
  vtkSondePropertyMacro(Layout, int, BENCHMARK);
  /// 0 takes all.
  vtkSondePropertyMacro(SampleLimit, int, 0);

protected:
  vtkSondeParboilReader();
  int ChooseOutputType(int port) override;
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
