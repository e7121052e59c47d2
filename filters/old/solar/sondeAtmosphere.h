// This rank's part of the plasma as a kernel plan, kept for as long as the input is unchanged.
#ifndef sondeAtmosphere_h
#define sondeAtmosphere_h

#include "sondeJob.h"
#include "sondeRayGrid.h"
#include "sondeScene.h"

#include <memory>

namespace sonde {

class Atmosphere {
public:
  // Collective. Exchanges the halos and makes a new plan, unless the last one still holds.
  sonde_atmosphere* Update(Job& job, const Volume& volume, const RayGrid& grid,
                           const Plasma& plasma);

private:
  void Build(Job& job, const Volume& volume, const RayGrid& grid, const Plasma& plasma);
  sonde_plasma_patch Keep(const Box& box, const std::vector<Fields>& quantities);

  std::unique_ptr<sonde_atmosphere, void (*)(sonde_atmosphere*)> Plan{nullptr,
                                                                      sonde_atmosphere_destroy};
  std::vector<vtkSmartPointer<vtkDataArray>> Copies; // which the plan reads
  std::optional<RayGrid> BuiltOn;
  Message BuiltFrom;
};

} // namespace sonde

#endif
