/**
 * @class vtkSondeSpinAlgorithm
 * @brief The base of the stages that play a waveform on spins.
 */
#ifndef vtkSondeSpinAlgorithm_h
#define vtkSondeSpinAlgorithm_h

#include "vtkSondeAlgorithm.h"

struct sonde_bloch_params;
struct sonde_spins;
namespace sonde {
struct Fields;
struct Quantity;
} // namespace sonde

class SONDEFILTERS_EXPORT vtkSondeSpinAlgorithm : public vtkSondeAlgorithm {
public:
  vtkTypeMacro(vtkSondeSpinAlgorithm, vtkSondeAlgorithm);

  void SetWaveformConnection(vtkAlgorithmOutput* table) { this->SetInputConnection(1, table); }
  void SetWaveformData(vtkDataObject* table) { this->SetInputDataObject(1, table); }

  vtkSondeQuantityMacro(T1, 0.0);
  vtkSondeQuantityMacro(T2, 0.0);
  vtkSondeQuantityMacro(OffResonance, 0.0);
  vtkSondeQuantityMacro(B1Scale, 1.0);
  vtkSondeTextMacro(InitialMagnetizationArray, "InitialMagnetization");
  vtkSondeVectorMacro(InitialMagnetization, double, 3, 0.0, 0.0, 1.0);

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
  vtkSondeSpinAlgorithm();

  /// The quantities above, and then `own`.
  std::vector<sonde::Quantity> SelectWithSpins(sonde::Job& job,
                                               const std::vector<sonde::Quantity>& own);
  static constexpr size_t FirstOwnQuantity = 5;
  /// From the values of those quantities. The spins are not placed yet.
  sonde_spins MakeSpins(const std::vector<sonde::Fields>& values) const;
  sonde_bloch_params MakeBlochParams() const;
  double MetresPerUnit() const;
};

#endif
