/**
 * @class vtkSondeWriter
 * @brief The base of Sonde's writers. The first rank writes.
 */
#ifndef vtkSondeWriter_h
#define vtkSondeWriter_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeWriter : public vtkSondeAlgorithm {
public:
  vtkTypeMacro(vtkSondeWriter, vtkSondeAlgorithm);

  vtkSondeTextMacro(FileName, "");

  /// Collective. 1 on success.
  int Write();

protected:
  vtkSondeWriter() { this->SetNumberOfOutputPorts(0); }

  void RequireFileName() const;
};

#endif
