/**
 * @class vtkSondePulseqReader
 * @brief Reads a Pulseq sequence of version 1.2 to 1.5 as a waveform table.
 *
 * docs/sequences.md has the conventions.
 */
#ifndef vtkSondePulseqReader_h
#define vtkSondePulseqReader_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondePulseqReader : public vtkSondeAlgorithm {
public:
  static vtkSondePulseqReader* New();
  vtkTypeMacro(vtkSondePulseqReader, vtkSondeAlgorithm);

  vtkSondeTextMacro(FileName, "");
  /// In T, for offsets in ppm.
  vtkSondePropertyMacro(B0, double, 3.0);
  vtkSondePropertyMacro(Gamma, double, 42.577478);
  vtkSondePropertyMacro(ConjugatePhases, bool, true);

protected:
  vtkSondePulseqReader() { this->AddOutputPort(Gives::Table); }
  void Execute(sonde::Job& job) override;
};

#endif
