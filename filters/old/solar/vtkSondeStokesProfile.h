/**
 * @class vtkSondeStokesProfile
 * @brief The spectrum of one pixel of a Stokes cube, and of its fit, as a table to plot.
 */
#ifndef vtkSondeStokesProfile_h
#define vtkSondeStokesProfile_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeStokesProfile : public vtkSondeAlgorithm {
public:
  static vtkSondeStokesProfile* New();
  vtkTypeMacro(vtkSondeStokesProfile, vtkSondeAlgorithm);

  void SetFittedConnection(vtkAlgorithmOutput* cube) { this->SetInputConnection(1, cube); }
  void SetFittedData(vtkDataObject* cube) { this->SetInputDataObject(1, cube); }

  vtkSondeTextMacro(StokesArray, "Stokes");
  /// The pixel nearest to this point is taken.
  vtkSondeVectorMacro(Position, double, 3, 0.0, 0.0, 0.0);

protected:
  vtkSondeStokesProfile();
  void Execute(sonde::Job& job) override;
};

#endif
