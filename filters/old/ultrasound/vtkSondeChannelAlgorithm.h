/**
 * @class vtkSondeChannelAlgorithm
 * @brief The base of the filters that make or read channel data, which has transmits.
 */
#ifndef vtkSondeChannelAlgorithm_h
#define vtkSondeChannelAlgorithm_h

#include "vtkSondeProbeAlgorithm.h"

namespace sonde {
struct Transmits;
}

class SONDEFILTERS_EXPORT vtkSondeChannelAlgorithm : public vtkSondeProbeAlgorithm {
public:
  vtkTypeMacro(vtkSondeChannelAlgorithm, vtkSondeProbeAlgorithm);

  enum TransmitKinds {
    AUTO_TRANSMITS = 0,
    PLANE_WAVES = 1,
    LINE_SCAN = 2,
    SECTOR_SCAN = 3
  };
  vtkSondePropertyMacro(Transmits, int, AUTO_TRANSMITS);
  vtkSondePropertyMacro(TransmitCount, int, 0);
  vtkSondeVectorMacro(AngleRange, double, 2, -10.0, 10.0);
  vtkSondePropertyMacro(FocalDepth, double, 0.0);
  vtkSondePropertyMacro(LineElements, int, 0);
  vtkSondeListMacro(TransmitDelays);
  vtkSondePropertyMacro(SamplingFrequency, double, 0.0);

protected:
  vtkSondeChannelAlgorithm() = default;

#ifndef __VTK_WRAP__
  /// What the properties describe, if anything. `count` stands in for a TransmitCount of 0.
  sonde::Transmits ChooseTransmits(sonde::Job& job, int64_t count);
#endif
};

#endif
