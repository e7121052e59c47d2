/**
 * @class vtkSondeEUVImage
 * @brief What SDO/AIA, or another EUV or X-ray imager, would record of a simulated corona.
 *
 * The second input, which is optional, is a table of temperature responses. The output has an array
 * for each channel in DN/s/pixel. docs/euv.md has the units and conventions.
 */
#ifndef vtkSondeEUVImage_h
#define vtkSondeEUVImage_h

#include "vtkSondeRayAlgorithm.h"

struct sonde_euv_plan;

class SONDEFILTERS_EXPORT vtkSondeEUVImage : public vtkSondeRayAlgorithm {
public:
  static vtkSondeEUVImage* New();
  vtkTypeMacro(vtkSondeEUVImage, vtkSondeRayAlgorithm);

  void SetResponsesConnection(vtkAlgorithmOutput* table) { this->SetInputConnection(1, table); }
  void SetResponsesData(vtkDataObject* table) { this->SetInputDataObject(1, table); }

  /// Names or wavelengths, between blanks or commas. Empty for all.
  vtkSondeTextMacro(Channels, "");
  vtkSondePropertyMacro(MinimumTemperature, double, 1e5);
  vtkSondePropertyMacro(MaximumDensity, double, 1e-9);
  vtkSondePropertyMacro(Absorption, bool, false);

  /// A channel, Auto or None.
  vtkSondeTextMacro(WeightChannel, "Auto");
  vtkSondeTextMacro(VelocityArray, "Velocity");
  vtkSondePropertyMacro(VelocityScale, double, 0.0);

  vtkSondePropertyMacro(InstrumentPixels, bool, false);
  /// km on the Sun.
  vtkSondePropertyMacro(PixelSize, double, 435.0);
  vtkSondePropertyMacro(Blur, bool, false);
  /// In the instrument's pixels; 0 takes each channel's own.
  vtkSondePropertyMacro(BlurSigma, double, 0.0);

protected:
  vtkSondeEUVImage();
  ~vtkSondeEUVImage() override;
  void Adjust(const sonde::Input& input, sonde::Scene& scene) override;
  void Inspect(sonde::Job& job, const sonde_plasma_survey& survey, sonde::Scene& scene) override;
  void Render(sonde::Job& job, const sonde::Scene& scene) override;

private:
  sonde_euv_plan* Plan;
};

#endif
