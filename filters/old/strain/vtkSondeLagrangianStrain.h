/**
 * @class vtkSondeLagrangianStrain
 * @brief Points that follow the tissue through a series of displacements, and their strain.
 *
 * Output 0 has the moved points, and output 1 their means over time. Step n of the input holds the
 * motion that ends at step n, as the tracking filters give it. docs/strain.md has the properties.
 */
#ifndef vtkSondeLagrangianStrain_h
#define vtkSondeLagrangianStrain_h

#include "vtkSondeStrainAlgorithm.h"

#include <memory>

namespace sonde {
struct Journey;
}

class SONDEFILTERS_EXPORT vtkSondeLagrangianStrain : public vtkSondeStrainAlgorithm {
public:
  static vtkSondeLagrangianStrain* New();
  vtkTypeMacro(vtkSondeLagrangianStrain, vtkSondeStrainAlgorithm);

  /// Without a region, every sample of the input is a seed.
  void SetRegionConnection(vtkAlgorithmOutput* region) { this->SetInputConnection(1, region); }
  void SetRegionData(vtkDataObject* region) { this->SetInputDataObject(1, region); }

  enum Seedings {
    POINTS = 0,
    INSIDE = 1
  };
  vtkSondePropertyMacro(Seeding, int, POINTS);
  vtkSondePropertyMacro(StartFrame, int, 0);
  /// The steps that one displacement spans; 0 reads the input's field data.
  vtkSondePropertyMacro(FrameGap, int, 0);

protected:
  vtkSondeLagrangianStrain();
  ~vtkSondeLagrangianStrain() override;

  void Request(sonde::Job& job) override;
  void Execute(sonde::Job& job) override;

private:
  std::unique_ptr<sonde::Journey> Kept;
};

#endif
