/**
 * @class vtkSondeBlochSimulation
 * @brief Plays a waveform on spins, and gives their magnetisation and the received signal.
 *
 * The inputs are the spins (an image, or any points) and the waveform table. The outputs are the
 * spins after the last row, and the k-space table. docs/bloch.md has the units and conventions.
 */
#ifndef vtkSondeBlochSimulation_h
#define vtkSondeBlochSimulation_h

#include "vtkSondeSpinAlgorithm.h"

#include <array>

namespace sonde {
struct Batch;
class Waveform;
} // namespace sonde

class SONDEFILTERS_EXPORT vtkSondeBlochSimulation : public vtkSondeSpinAlgorithm {
public:
  static vtkSondeBlochSimulation* New();
  vtkTypeMacro(vtkSondeBlochSimulation, vtkSondeSpinAlgorithm);

  vtkSondeQuantityMacro(ProtonDensity, 1.0);
  vtkSondeVectorMacro(SpinsPerVoxel, int, 3, 1, 1, 1);
  vtkSondeTextMacro(VelocityArray, "Velocity");
  vtkSondeVectorMacro(Velocity, double, 3, 0.0, 0.0, 0.0);
  /// m/s for each unit of Velocity.
  vtkSondePropertyMacro(VelocityScale, double, 1.0);

  vtkSondeTextMacro(SensitivitiesArray, "Sensitivities");
  vtkSondePropertyMacro(AddedNoise, double, 0.0);
  vtkSondePropertyMacro(Seed, int, 0);
  /// Time steps from the waveform's start to its end, in ms; 0 for none.
  vtkSondePropertyMacro(AnimationSteps, int, 0);

protected:
  vtkSondeBlochSimulation();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::vector<sonde::Quantity> SelectQuantities(sonde::Job& job);
  sonde_spins SpinsOf(const sonde::Batch& batch) const;
  std::vector<double> AnimationTimes(const sonde::Waveform& waveform) const;

  // Kept between the frames of an animation, with the ages of the filter and its inputs.
  std::vector<double> Signal;
  std::array<vtkMTimeType, 3> SignalStamps{};
};

#endif
