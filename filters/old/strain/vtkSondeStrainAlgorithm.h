/**
 * @class vtkSondeStrainAlgorithm
 * @brief The base of filters that differentiate a displacement. docs/strain.md has the properties.
 */
#ifndef vtkSondeStrainAlgorithm_h
#define vtkSondeStrainAlgorithm_h

#include "vtkSondeAlgorithm.h"

class SONDEFILTERS_EXPORT vtkSondeStrainAlgorithm : public vtkSondeAlgorithm {
public:
  vtkTypeMacro(vtkSondeStrainAlgorithm, vtkSondeAlgorithm);

  vtkSondeTextMacro(DisplacementArray, "Displacement");

  enum Measures {
    INFINITESIMAL = 0,
    GREEN_LAGRANGE = 1,
    EULER_ALMANSI = 2
  };
  vtkSondePropertyMacro(Measure, int, INFINITESIMAL);
  /// In samples; 0 chooses.
  vtkSondePropertyMacro(Radius, int, 0);
  vtkSondePropertyMacro(CrossRadius, int, 1);
  vtkSondePropertyMacro(SlipLimit, double, 0.02);

protected:
  vtkSondeStrainAlgorithm() { this->AddInputPort("Input", Takes::DataSet); }
};

#endif
