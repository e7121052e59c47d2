// What the strain filters share: the displacement that they read, and the arrays that they write.
#ifndef sondeMotion_h
#define sondeMotion_h

#include "sondeJob.h"

#include <sonde/strain.h>

class vtkSondeStrainAlgorithm;

namespace sonde {

struct Motion {
  // Collective.
  Motion(vtkSondeStrainAlgorithm& filter, const Input& input);

  const Grid& GetGrid() const { return Samples.GetGrid(); }
  // A box of the grid with the values in `vectors`, or with none for rest.
  sonde_displacement Over(const Box& box, const Fields& vectors = {}) const;

  // The result's arrays, Valid among them. AxialStrain and LateralStrain need an axial axis.
  std::vector<ArraySpec> Arrays() const;
  // `arrays` were made from Arrays().
  sonde_strain_result ResultIn(const std::vector<Fields>& arrays) const;

  Quantity Vectors;
  Volume Samples;
  int Axial, Lateral = -1; // the grid's axes; negative if not known
  sonde_strain_params Parameters;
};

} // namespace sonde

#endif
