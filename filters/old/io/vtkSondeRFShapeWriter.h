/**
 * @class vtkSondeRFShapeWriter
 * @brief Writes the RF of a waveform table as a Siemens .pta shape.
 */
#ifndef vtkSondeRFShapeWriter_h
#define vtkSondeRFShapeWriter_h

#include "vtkSondeWriter.h"

class SONDEFILTERS_EXPORT vtkSondeRFShapeWriter : public vtkSondeWriter {
public:
  static vtkSondeRFShapeWriter* New();
  vtkTypeMacro(vtkSondeRFShapeWriter, vtkSondeWriter);

  /// The duration times one slice's bandwidth, for REFGRAD. 0 measures it.
  vtkSondePropertyMacro(TimeBandwidth, double, 0.0);
  vtkSondePropertyMacro(Gamma, double, 42.577478);

protected:
  vtkSondeRFShapeWriter() { this->AddInputPort("Input", Takes::Table); }
  void Execute(sonde::Job& job) override;
};

#endif
