/**
 * @class vtkSondeDoppler
 * @brief The pulsed Doppler spectrogram of a flow, steady or changing in time.
 *
 * The outputs are the spectrogram and a table of the mean and peak velocity.
 * docs/doppler.md has the units and conventions.
 */
#ifndef vtkSondeDoppler_h
#define vtkSondeDoppler_h

#include "vtkSondeProbeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeDoppler : public vtkSondeProbeAlgorithm {
public:
  static vtkSondeDoppler* New();
  vtkTypeMacro(vtkSondeDoppler, vtkSondeProbeAlgorithm);

  vtkSondeTextMacro(VelocityArray, "Velocity");
  vtkSondePropertyMacro(VelocityScale, double, 0.0);
  vtkSondePropertyMacro(TimeScale, double, 0.0);
  vtkSondePropertyMacro(LengthUnit, int, MILLIMETRE);
  vtkSondePropertyMacro(Attenuation, double, 0.0);
  vtkSondePropertyMacro(AttenuationExponent, double, 1.0);

  vtkSondeVectorMacro(Gate, double, 3, 0.0, 0.0, 0.0);
  vtkSondePropertyMacro(GateLength, double, 1.0);
  vtkSondePropertyMacro(PRF, double, 8.0);
  vtkSondePropertyMacro(DopplerAngle, double, 0.0);
  vtkSondePropertyMacro(Baseline, double, 0.0);
  vtkSondePropertyMacro(WallFilter, double, 0.0);

  vtkSondePropertyMacro(Pulses, int, 128);
  vtkSondePropertyMacro(Spectra, int, 0);
  vtkSondeVectorMacro(TimeRange, double, 2, 0.0, 0.0);
  vtkSondePropertyMacro(Scatterers, int, 1000);
  vtkSondePropertyMacro(Seed, int, 0);
  vtkSondePropertyMacro(DynamicRange, double, 40.0);

protected:
  vtkSondeDoppler();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
#ifndef __VTK_WRAP__
  struct Plan;
  class Frames;
  void ChooseTimes(sonde::Job& job, Plan& plan);
  Plan MakePlan(sonde::Job& job, bool will_run);
#endif
};

#endif
