/**
 * @class vtkSondeBlochSimulation
 * @brief Plays a waveform on spins, and gives their magnetisation and the received signal.
 *
 * The inputs are the spins (an image, or any points) and the waveform table. The outputs are the
 * spins after the last row, and the k-space table. docs/bloch.md has the units and conventions.
 */
#ifndef vtkSondeBlochSimulation_h
#define vtkSondeBlochSimulation_h

#include "vtkSondeAlgorithm.h"

namespace sonde {
struct Quantity;
}

class SONDEFILTERS_EXPORT vtkSondeBlochSimulation : public vtkSondeAlgorithm {
public:
  static vtkSondeBlochSimulation* New();
  vtkTypeMacro(vtkSondeBlochSimulation, vtkSondeAlgorithm);

  void SetWaveformConnection(vtkAlgorithmOutput* table) { this->SetInputConnection(1, table); }
  void SetWaveformData(vtkDataObject* table) { this->SetInputDataObject(1, table); }

  vtkSondeQuantityMacro(ProtonDensity, 1.0);
  vtkSondeQuantityMacro(T1, 0.0);
  vtkSondeQuantityMacro(T2, 0.0);
  vtkSondeQuantityMacro(OffResonance, 0.0);
  vtkSondeQuantityMacro(B1Scale, 1.0);
  vtkSondeTextMacro(InitialMagnetizationArray, "InitialMagnetization");
  vtkSondeVectorMacro(InitialMagnetization, double, 3, 0.0, 0.0, 1.0);
  vtkSondeTextMacro(SensitivitiesArray, "Sensitivities");

  enum LengthUnits {
    MILLIMETRE = 0,
    CENTIMETRE = 1,
    METRE = 2
  };
  enum Solvers {
    EXACT = 0,
    CRANK_NICOLSON = 1
  };
  enum Precisions {
    SINGLE = 0,
    DOUBLE = 1
  };
  vtkSondePropertyMacro(LengthUnit, int, MILLIMETRE);
  vtkSondePropertyMacro(Gamma, double, 42.577478);
  vtkSondePropertyMacro(Solver, int, EXACT);
  vtkSondePropertyMacro(Precision, int, SINGLE);

protected:
  vtkSondeBlochSimulation();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::vector<sonde::Quantity> SelectQuantities(sonde::Job& job);
};

#endif
