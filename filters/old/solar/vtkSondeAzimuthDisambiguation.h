/**
 * @class vtkSondeAzimuthDisambiguation
 * @brief Resolves the 180 degree ambiguity of an atmosphere's azimuth.
 *
 * The world's x axis points west and its y axis to solar north. The map is solved on one rank.
 * docs/azimuth.md has the methods and their limits.
 */
#ifndef vtkSondeAzimuthDisambiguation_h
#define vtkSondeAzimuthDisambiguation_h

#include "vtkSondeAlgorithm.h"

struct sonde_azimuth_params;
namespace sonde {
class FieldData;
struct Grid;
struct Quantity;
} // namespace sonde

class SONDEFILTERS_EXPORT vtkSondeAzimuthDisambiguation : public vtkSondeAlgorithm {
public:
  static vtkSondeAzimuthDisambiguation* New();
  vtkTypeMacro(vtkSondeAzimuthDisambiguation, vtkSondeAlgorithm);

  vtkSondeTextMacro(FieldStrengthArray, "FieldStrength");
  vtkSondeTextMacro(InclinationArray, "Inclination");
  vtkSondeTextMacro(AzimuthArray, "Azimuth");

  enum Methods {
    MINIMUM_ENERGY = 0,
    ACUTE_ANGLE = 1
  };
  vtkSondePropertyMacro(Method, int, MINIMUM_ENERGY);
  vtkSondePropertyMacro(CurrentWeight, double, 1.0);
  vtkSondePropertyMacro(Sweeps, int, 100);
  vtkSondePropertyMacro(Seed, int, 0);

  /// In the unit of the coordinates. 0 takes what the input records, else disc centre.
  vtkSondePropertyMacro(SolarRadius, double, 0.0);
  vtkSondeVectorMacro(DiscCenter, double, 2, 0.0, 0.0);
  /// B0 in degrees. 0 takes what the input records.
  vtkSondePropertyMacro(ObserverLatitude, double, 0.0);

protected:
  vtkSondeAzimuthDisambiguation();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::vector<sonde::Quantity> SelectQuantities(sonde::Job& job);
  void Configure(const sonde::Grid& grid, const sonde::FieldData& recorded,
                 sonde_azimuth_params& params) const;
};

#endif
