/**
 * @class vtkSondeStokesInversion
 * @brief Fits a Milne-Eddington atmosphere to each spectrum of a Stokes cube.
 *
 * The inputs are the cube and, optionally, maps: a first guess, a mask and a wavelength shift. The
 * outputs are the atmosphere and the fitted cube. docs/stokes.md has the units and conventions.
 */
#ifndef vtkSondeStokesInversion_h
#define vtkSondeStokesInversion_h

#include "vtkSondeStokesAlgorithm.h"

struct sonde_stokes_inversion_params;
namespace sonde {
struct Fields;
struct Grid;
} // namespace sonde

class SONDEFILTERS_EXPORT vtkSondeStokesInversion : public vtkSondeStokesAlgorithm {
public:
  static vtkSondeStokesInversion* New();
  vtkTypeMacro(vtkSondeStokesInversion, vtkSondeStokesAlgorithm);

  void SetMapsConnection(vtkAlgorithmOutput* maps) { this->SetInputConnection(1, maps); }
  void SetMapsData(vtkDataObject* maps) { this->SetInputDataObject(1, maps); }

  vtkSondeTextMacro(StokesArray, "Stokes");
  vtkSondeTextMacro(MaskArray, "Mask");

  enum NormalizeChoices {
    NORMALIZE_AUTO = 0,
    NORMALIZE_OFF = 1,
    NORMALIZE_ON = 2
  };
  vtkSondePropertyMacro(Normalize, int, NORMALIZE_AUTO);
  /// 0 measures it.
  vtkSondePropertyMacro(QuietContinuum, double, 0.0);
  /// 0 takes what the cube records, or else measures it.
  vtkSondeVectorMacro(Noise, double, 4, 0.0, 0.0, 0.0, 0.0);
  vtkSondeVectorMacro(Weights, double, 4, 1.0, 1.0, 1.0, 1.0);
  /// For each range: its first and last wavelength, and factors on the weights of I, Q, U and V.
  vtkSondeListMacro(WeightedRanges);
  void AddWeightedRanges(double from, double to, double i, double q, double u, double v);
  vtkSondePropertyMacro(MinimumIntensity, double, 0.02);

  enum StrayLightChoices {
    STRAY_LIGHT_AUTO = 0,
    STRAY_LIGHT_NONE = 1,
    STRAY_LIGHT_QUIET_SUN = 2
  };
  enum VelocityReferences {
    REFERENCE_WAVELENGTHS = 0,
    REFERENCE_QUIET_SUN = 1,
    REFERENCE_AUTO = 2
  };
  vtkSondePropertyMacro(UseRecordedInstrument, bool, true);
  vtkSondePropertyMacro(StrayLight, int, STRAY_LIGHT_AUTO);
  vtkSondePropertyMacro(VelocityReference, int, REFERENCE_AUTO);

  enum Methods {
    HYBRID = 0,
    LEVENBERG_MARQUARDT = 1,
    GENETIC = 2
  };
  vtkSondePropertyMacro(Method, int, HYBRID);
  vtkSondePropertyMacro(Iterations, int, 60);
  vtkSondePropertyMacro(Starts, int, 24);
  vtkSondePropertyMacro(Generations, int, 120);
  vtkSondePropertyMacro(Seed, int, 0);

  /// Equal bounds fix a parameter.
  vtkSondeVectorMacro(FieldStrengthBounds, double, 2, 0.0, 8000.0);
  vtkSondeVectorMacro(InclinationBounds, double, 2, 0.0, 180.0);
  vtkSondeVectorMacro(AzimuthBounds, double, 2, 0.0, 180.0);
  vtkSondeVectorMacro(DopplerVelocityBounds, double, 2, -20.0, 20.0);
  vtkSondeVectorMacro(DopplerWidthBounds, double, 2, 0.005, 0.5);
  vtkSondeVectorMacro(LineOpacityBounds, double, 2, 0.05, 1e4);
  vtkSondeVectorMacro(DampingBounds, double, 2, 0.0, 10.0);
  vtkSondeVectorMacro(SourceConstantBounds, double, 2, 0.0, 1e9);
  vtkSondeVectorMacro(SourceGradientBounds, double, 2, -1e9, 1e9);
  vtkSondeVectorMacro(FillingFactorBounds, double, 2, 0.0, 1.0);
  /// Parameters, by their array names, that are held at their values in the maps.
  void AddFixedParameters(const char* name);
  void ClearFixedParameters();

  vtkSondePropertyMacro(ComputeErrors, bool, true);
  vtkSondePropertyMacro(ComputeFittedCube, bool, true);

protected:
  vtkSondeStokesInversion();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  sonde::Observation Observe(sonde::Job& job, const sonde::Grid& cube,
                             const sonde::Fields& owned) const;
  void ChooseNoise(sonde::Job& job, const sonde::Fields& owned,
                   const std::vector<double>& wavelengths,
                   sonde_stokes_inversion_params& params) const;
  /// Measures what the settings take from the quiet Sun, and gives the unit of intensity.
  double Calibrate(sonde::Job& job, const sonde::Fields& owned, sonde::Observation& observation);
  void Configure(sonde_stokes_inversion_params& params) const;
  std::vector<double> SampleWeights(const std::vector<double>& wavelengths) const;

  std::vector<std::string> FixedParameters;
};

#endif
