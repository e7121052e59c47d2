/**
 * @class vtkSondeCFLWriter
 * @brief Writes an image, or a k-space table and its trajectory, as BART arrays.
 */
#ifndef vtkSondeCFLWriter_h
#define vtkSondeCFLWriter_h

#include "vtkSondeWriter.h"

class SONDEFILTERS_EXPORT vtkSondeCFLWriter : public vtkSondeWriter {
public:
  static vtkSondeCFLWriter* New();
  vtkTypeMacro(vtkSondeCFLWriter, vtkSondeWriter);

  vtkSondeTextMacro(ImageArray, "Auto");
  /// Empty for NAME_traj.cfl, beside NAME.cfl.
  vtkSondeTextMacro(TrajectoryFileName, "");
  /// Turns k in 1/m into BART's unit. In mm; 0 takes the one that a reconstruction would.
  vtkSondeVectorMacro(FieldOfView, double, 3, 0.0, 0.0, 0.0);

protected:
  vtkSondeCFLWriter();
  void Execute(sonde::Job& job) override;

private:
  void WriteImage(sonde::Job& job);
  void WriteKSpace(sonde::Job& job);
};

#endif
