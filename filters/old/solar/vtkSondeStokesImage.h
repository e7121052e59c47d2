/**
 * @class vtkSondeStokesImage
 * @brief The Stokes spectra that a simulated atmosphere emits in lines of Fe I, in LTE.
 *
 * The first output is a Stokes cube, and the second the true atmosphere at one optical depth, under
 * the inversion's names. docs/stokes-image.md has the units and conventions.
 */
#ifndef vtkSondeStokesImage_h
#define vtkSondeStokesImage_h

#include "vtkSondeRayAlgorithm.h"

struct sonde_stokes_image_plan;
namespace sonde {
struct Observation;
}

class SONDEFILTERS_EXPORT vtkSondeStokesImage : public vtkSondeRayAlgorithm {
public:
  static vtkSondeStokesImage* New();
  vtkTypeMacro(vtkSondeStokesImage, vtkSondeRayAlgorithm);

  vtkSondeTextMacro(VelocityArray, "Velocity");
  vtkSondeVectorMacro(Velocity, double, 3, 0, 0, 0);
  vtkSondePropertyMacro(VelocityScale, double, 0.0);
  vtkSondeTextMacro(MagneticFieldArray, "MagneticField");
  vtkSondeVectorMacro(MagneticField, double, 3, 0, 0, 0);
  vtkSondePropertyMacro(MagneticFieldScale, double, 0.0);

  /// With the numbers of the other Stokes stages.
  enum LineChoices {
    CUSTOM_LINES = -2,
    FE_I_6301_6302 = 0,
    FE_I_6173 = 1,
    FE_I_6301 = 2,
    FE_I_6302 = 3
  };
  vtkSondePropertyMacro(Lines, int, FE_I_6301_6302);
  /// For each line: wavelength, lower and upper J, their Lande factors, log gf, the excitation in
  /// eV, the cross section and velocity exponent of collisions, and log10 of the radiative damping.
  vtkSondeListMacro(CustomLines);
  void AddCustomLines(const double row[10]);
  vtkSondeListMacro(Wavelengths);

  vtkSondePropertyMacro(LogOpticalDepth, double, -1.0);
  vtkSondePropertyMacro(Refinement, double, 1.0);
  vtkSondePropertyMacro(SuppressHotEmission, bool, true);

  vtkSondePropertyMacro(ProfileWidth, double, 0.0);
  /// For each row: offset and response.
  vtkSondeListMacro(ProfileTable);
  void AddProfileTable(double offset, double response);
  vtkSondePropertyMacro(ProfileStep, double, 0.0);
  /// A Gaussian's full width at half maximum, in km on the Sun.
  vtkSondePropertyMacro(BlurWidth, double, 0.0);
  /// In units of the quiet continuum.
  vtkSondePropertyMacro(AddedNoise, double, 0.0);
  vtkSondePropertyMacro(Seed, int, 0);

protected:
  vtkSondeStokesImage();
  ~vtkSondeStokesImage() override;
  void Adjust(const sonde::Input& input, sonde::Scene& scene) override;
  void Declare(sonde::Job& job, const sonde::Scene& scene) override;
  void Render(sonde::Job& job, const sonde::Scene& scene) override;

private:
  sonde::Observation Observe() const;

  sonde_stokes_image_plan* Plan;
};

#endif
