/**
 * @class vtkSondeDEMInversion
 * @brief The differential emission measure of each pixel, from AIA's six coronal channels.
 *
 * The first output has the maps, and the second the cube DEM, whose z is log10 T. The second input,
 * which is optional, is a table of temperature responses. docs/dem.md has the method.
 */
#ifndef vtkSondeDEMInversion_h
#define vtkSondeDEMInversion_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeDEMInversion : public vtkSondeAlgorithm {
public:
  static vtkSondeDEMInversion* New();
  vtkTypeMacro(vtkSondeDEMInversion, vtkSondeAlgorithm);

  void SetResponsesConnection(vtkAlgorithmOutput* table) { this->SetInputConnection(1, table); }
  void SetResponsesData(vtkDataObject* table) { this->SetInputDataObject(1, table); }

  /// None leaves a channel out.
  vtkSondeTextMacro(AIA94Array, "AIA94");
  vtkSondeTextMacro(AIA131Array, "AIA131");
  vtkSondeTextMacro(AIA171Array, "AIA171");
  vtkSondeTextMacro(AIA193Array, "AIA193");
  vtkSondeTextMacro(AIA211Array, "AIA211");
  vtkSondeTextMacro(AIA335Array, "AIA335");
  /// Without an array, the noise model holds.
  vtkSondeTextMacro(AIA94ErrorArray, "AIA94Error");
  vtkSondeTextMacro(AIA131ErrorArray, "AIA131Error");
  vtkSondeTextMacro(AIA171ErrorArray, "AIA171Error");
  vtkSondeTextMacro(AIA193ErrorArray, "AIA193Error");
  vtkSondeTextMacro(AIA211ErrorArray, "AIA211Error");
  vtkSondeTextMacro(AIA335ErrorArray, "AIA335Error");

  enum InputUnits {
    DN_PER_SECOND = 0,
    DN = 1
  };
  vtkSondePropertyMacro(InputUnit, int, DN_PER_SECOND);
  /// Seconds. 0 takes the field data AIA94Exposure and so on, or else AIA's usual ones.
  vtkSondeVectorMacro(Exposures, double, 6, 0, 0, 0, 0, 0, 0);
  /// 0 takes the date's factor for AIA's own images, and 1 for others.
  vtkSondeVectorMacro(Degradation, double, 6, 0, 0, 0, 0, 0, 0);
  vtkSondePropertyMacro(AlreadyCorrected, bool, false);
  vtkSondePropertyMacro(SystematicError, double, 0.03);
  vtkSondePropertyMacro(PixelsAveraged, double, 0.0);

  /// log10 K.
  vtkSondeVectorMacro(TemperatureRange, double, 2, 5.5, 7.5);
  vtkSondePropertyMacro(Regularization, double, 1.0);
  vtkSondePropertyMacro(ComputeDEM, bool, true);
  vtkSondePropertyMacro(TemperatureBins, int, 40);

protected:
  vtkSondeDEMInversion();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
