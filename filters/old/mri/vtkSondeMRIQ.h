/**
 * @class vtkSondeMRIQ
 * @brief Sums k-space samples at points: the Q of Parboil's benchmark, or F^H d.
 *
 * The inputs are the points (an image, or any data set) and a k-space table. k and the coordinates
 * are taken as they are. docs/reconstruction.md has the conventions.
 */
#ifndef vtkSondeMRIQ_h
#define vtkSondeMRIQ_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeMRIQ : public vtkSondeAlgorithm {
public:
  static vtkSondeMRIQ* New();
  vtkTypeMacro(vtkSondeMRIQ, vtkSondeAlgorithm);

  void SetKSpaceConnection(vtkAlgorithmOutput* table) { this->SetInputConnection(1, table); }
  void SetKSpaceData(vtkDataObject* table) { this->SetInputDataObject(1, table); }

  enum Quantities {
    Q = 0,
    FHD = 1
  };
  enum Methods {
    FASTER = 0,
    DIRECT = 1,
    NUFFT = 2
  };
  vtkSondePropertyMacro(Quantity, int, Q);
  vtkSondePropertyMacro(Method, int, FASTER);
  vtkSondePropertyMacro(Tolerance, double, 1e-5);

protected:
  vtkSondeMRIQ();
  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
