/**
 * @class vtkSondeRayAlgorithm
 * @brief The base of the stages that trace rays through temperature and density.
 *
 * It has the view's properties, and keeps the plasma prepared from one view to the next. A subclass
 * implements Render(), with a sonde::Compositor where there are several ranks. docs/rays.md
 * describes the view.
 */
#ifndef vtkSondeRayAlgorithm_h
#define vtkSondeRayAlgorithm_h

#include "vtkSondeAlgorithm.h"

#include <memory>

struct sonde_plasma_survey;
namespace sonde {
class Atmosphere;
class Input;
struct Scene;
} // namespace sonde

class SONDEFILTERS_EXPORT vtkSondeRayAlgorithm : public vtkSondeAlgorithm {
public:
  vtkTypeMacro(vtkSondeRayAlgorithm, vtkSondeAlgorithm);

  /// With a constant of 0 the array is required.
  vtkSondeQuantityMacro(Temperature, 0.0);
  vtkSondeQuantityMacro(Density, 0.0);

  /// cm, K and g/cm^3 for each unit. 0 takes what the input records, or else 1 if that is
  /// plausible.
  vtkSondePropertyMacro(LengthScale, double, 0.0);
  vtkSondePropertyMacro(TemperatureScale, double, 0.0);
  vtkSondePropertyMacro(DensityScale, double, 0.0);

  enum VerticalAxes {
    PLUS_X = 0,
    PLUS_Y = 1,
    PLUS_Z = 2,
    MINUS_X = 3,
    MINUS_Y = 4,
    MINUS_Z = 5,
    RECORDED_AXIS = 6
  };
  vtkSondePropertyMacro(VerticalAxis, int, RECORDED_AXIS);
  enum Sides {
    OPEN = 0,
    PERIODIC = 1,
    RECORDED_SIDES = 2
  };
  vtkSondePropertyMacro(PeriodicSides, int, RECORDED_SIDES);

  vtkSondePropertyMacro(ViewInclination, double, 0.0);
  vtkSondePropertyMacro(ViewAzimuth, double, 0.0);
  /// 0 follows the grid.
  vtkSondeVectorMacro(Resolution, int, 2, 0, 0);
  vtkSondePropertyMacro(UsePivotHeight, bool, false);
  vtkSondePropertyMacro(PivotHeight, double, 0.0);

protected:
  vtkSondeRayAlgorithm();
  ~vtkSondeRayAlgorithm() override;

  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
  /// Adds a stage's own quantities, scales and pixels, before the grid and the image are known.
  virtual void Adjust(const sonde::Input&, sonde::Scene&) {}
  /// Declares the outputs' grids; by default the image's, for the first.
  virtual void Declare(sonde::Job& job, const sonde::Scene& scene);
  /// Refuses what this kind of light would show absurdly; by default a grid with no photosphere.
  virtual void Inspect(sonde::Job& job, const sonde_plasma_survey& survey, sonde::Scene& scene);
  virtual void Render(sonde::Job& job, const sonde::Scene& scene) = 0;

private:
  struct Setting;
  Setting ReadSetting(sonde::Job& job);

  std::unique_ptr<sonde::Atmosphere> Kept;
};

#endif
