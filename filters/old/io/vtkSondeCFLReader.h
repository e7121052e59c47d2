/**
 * @class vtkSondeCFLReader
 * @brief Reads a BART array as an image, or with its trajectory as a k-space table.
 *
 * docs/kspace-files.md says what becomes of each of BART's axes.
 */
#ifndef vtkSondeCFLReader_h
#define vtkSondeCFLReader_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeCFLReader : public vtkSondeAlgorithm {
public:
  static vtkSondeCFLReader* New();
  vtkTypeMacro(vtkSondeCFLReader, vtkSondeAlgorithm);

  vtkSondeTextMacro(FileName, "");
  vtkSondeTextMacro(TrajectoryFileName, "");

protected:
  vtkSondeCFLReader();
  int ChooseOutputType(int port) override;
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
