/**
 * @class vtkSondePulseqWriter
 * @brief Writes a waveform table as a Pulseq sequence of version 1.5, on the usual rasters.
 *
 * docs/sequences.md says what changes on the way.
 */
#ifndef vtkSondePulseqWriter_h
#define vtkSondePulseqWriter_h

#include "vtkSondeWriter.h"

class SONDEFILTERS_EXPORT vtkSondePulseqWriter : public vtkSondeWriter {
public:
  static vtkSondePulseqWriter* New();
  vtkTypeMacro(vtkSondePulseqWriter, vtkSondeWriter);

  /// In T, for the file's definitions; 0 leaves it out.
  vtkSondePropertyMacro(B0, double, 0.0);
  /// In T/m/s.
  vtkSondePropertyMacro(SlewRate, double, 200.0);
  /// In ms.
  vtkSondePropertyMacro(DeadTime, double, 0.0);
  vtkSondePropertyMacro(Gamma, double, 42.577478);
  vtkSondePropertyMacro(ConjugatePhases, bool, true);

protected:
  vtkSondePulseqWriter() { this->AddInputPort("Input", Takes::Table); }
  void Execute(sonde::Job& job) override;
};

#endif
