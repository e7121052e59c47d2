/**
 * @class vtkSondeFITSWriter
 * @brief Writes an image or a cube as a FITS file, with its coordinates, units and time.
 *
 * The first rank writes, and collects the others' samples slab by slab. An existing file is
 * replaced only once the new one is whole. docs/fits.md describes the layout.
 */
#ifndef vtkSondeFITSWriter_h
#define vtkSondeFITSWriter_h

#include "vtkSondeWriter.h"

class SONDEFILTERS_EXPORT vtkSondeFITSWriter : public vtkSondeWriter {
public:
  static vtkSondeFITSWriter* New();
  vtkTypeMacro(vtkSondeFITSWriter, vtkSondeWriter);

  /// The array of the primary HDU.
  vtkSondeTextMacro(ImageArray, "Auto");
  vtkSondePropertyMacro(WriteAllArrays, bool, true);
  /// One file for each step, numbered before the extension.
  vtkSondePropertyMacro(WriteTimeSteps, bool, false);

  /// cm for each unit of the coordinates, and seconds for each time unit. 0 reads the field data.
  vtkSondePropertyMacro(LengthScale, double, 0.0);
  vtkSondePropertyMacro(TimeScale, double, 0.0);
  /// The date of time 0. Empty takes the input's, or else 2000-01-01.
  vtkSondeTextMacro(StartDate, "");

protected:
  vtkSondeFITSWriter();

  void Execute(sonde::Job& job) override;
};

#endif
