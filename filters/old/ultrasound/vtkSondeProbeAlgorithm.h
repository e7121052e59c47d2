/**
 * @class vtkSondeProbeAlgorithm
 * @brief The base of the ultrasound filters, whose inputs are Input and Transducer.
 */
#ifndef vtkSondeProbeAlgorithm_h
#define vtkSondeProbeAlgorithm_h

#include "vtkSondeAlgorithm.h"

#include <memory>

namespace sonde {
class Probe;
}

class SONDEFILTERS_EXPORT vtkSondeProbeAlgorithm : public vtkSondeAlgorithm {
public:
  vtkTypeMacro(vtkSondeProbeAlgorithm, vtkSondeAlgorithm);

  void SetTransducerConnection(vtkAlgorithmOutput* probe) { this->SetInputConnection(1, probe); }
  void SetTransducerData(vtkDataObject* probe) { this->SetInputDataObject(1, probe); }

  /// In m/s; 0 takes what was recorded.
  vtkSondePropertyMacro(SoundSpeed, double, 0.0);

  enum LengthUnits {
    MILLIMETRE = 0,
    CENTIMETRE = 1,
    METRE = 2
  };

protected:
  vtkSondeProbeAlgorithm();
  ~vtkSondeProbeAlgorithm() override;

#ifndef __VTK_WRAP__
  /// Collective. The probe is kept until the transducer changes.
  const sonde::Probe& GetProbe(sonde::Job& job);
  /// The property, or else the transducer's. It is recorded for later stages.
  double ChooseSoundSpeed(sonde::Job& job);
#endif

private:
  std::unique_ptr<sonde::Probe> KeptProbe;
  vtkMTimeType KeptProbeTime = 0;
};

#endif
