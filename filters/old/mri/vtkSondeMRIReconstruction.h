/**
 * @class vtkSondeMRIReconstruction
 * @brief Turns k-space samples on any trajectory into an image.
 *
 * The inputs are a k-space table and, optionally, an image of the coils' sensitivities. The first
 * rank solves. Q is kept for as long as the trajectory and the grid stay the same.
 * docs/reconstruction.md has the model, and the rules for what is left at 0.
 */
#ifndef vtkSondeMRIReconstruction_h
#define vtkSondeMRIReconstruction_h

#include "vtkSondeAlgorithm.h"

struct sonde_mri_plan;
namespace sonde {
struct ScanSettings;
}

class SONDEFILTERS_EXPORT vtkSondeMRIReconstruction : public vtkSondeAlgorithm {
public:
  static vtkSondeMRIReconstruction* New();
  vtkTypeMacro(vtkSondeMRIReconstruction, vtkSondeAlgorithm);

  void SetSensitivitiesConnection(vtkAlgorithmOutput* image) { this->SetInputConnection(1, image); }
  void SetSensitivitiesData(vtkDataObject* image) { this->SetInputDataObject(1, image); }
  vtkSondeTextMacro(SensitivitiesArray, "Auto");

  enum TrajectoryUnits {
    RECORDED_TRAJECTORY_UNIT = 0,
    CYCLES_PER_FIELD_OF_VIEW = 1,
    PER_METRE = 2
  };
  enum LengthUnits {
    MILLIMETRE = 0,
    CENTIMETRE = 1,
    METRE = 2,
    RECORDED_LENGTH_UNIT = 3
  };
  vtkSondePropertyMacro(TrajectoryUnit, int, RECORDED_TRAJECTORY_UNIT);
  vtkSondePropertyMacro(LengthUnit, int, RECORDED_LENGTH_UNIT);
  vtkSondeVectorMacro(Dimensions, int, 3, 0, 0, 0);
  vtkSondeVectorMacro(FieldOfView, double, 3, 0.0, 0.0, 0.0);
  vtkSondeVectorMacro(Center, double, 3, 0.0, 0.0, 0.0);
  /// -1 takes all.
  vtkSondePropertyMacro(Slice, int, -1);
  vtkSondePropertyMacro(Repetition, int, 0);

  enum Methods {
    LEAST_SQUARES = 0,
    GRIDDING = 1
  };
  vtkSondePropertyMacro(Method, int, LEAST_SQUARES);
  vtkSondePropertyMacro(Lambda, double, 1e-3);
  vtkSondePropertyMacro(Iterations, int, 100);
  vtkSondePropertyMacro(Tolerance, double, 1e-6);

protected:
  vtkSondeMRIReconstruction();
  ~vtkSondeMRIReconstruction() override;
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  sonde::ScanSettings GetSettings(sonde::Job& job);

  sonde_mri_plan* Plan;
};

#endif
