/**
 * @class vtkSondeStrain
 * @brief The strain tensor of a displacement on an image, with its principal and shear strains.
 */
#ifndef vtkSondeStrain_h
#define vtkSondeStrain_h

#include "vtkSondeStrainAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeStrain : public vtkSondeStrainAlgorithm {
public:
  static vtkSondeStrain* New();
  vtkTypeMacro(vtkSondeStrain, vtkSondeStrainAlgorithm);

protected:
  vtkSondeStrain() { this->AddOutputPort(Gives::Image); }

  void Describe(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;
};

#endif
