#include "sondeMotion.h"

#include "sondeFlow.h"
#include "vtkSondeStrainAlgorithm.h"

#include <cmath>

namespace sonde {

Motion::Motion(vtkSondeStrainAlgorithm& filter, const Input& input)
    : Vectors(input.SelectRequired("Displacement", filter.GetDisplacementArray(), 3)),
      Samples(input, {Vectors}), Axial(RecordedAxialAxis(input.GetFieldData(), GetGrid())),
      Parameters(sonde_strain_defaults()) {
  GetGrid().RequireUniform(input.GetName().c_str());
  if (filter.GetRadius() < 0)
    Fail("Radius is ", filter.GetRadius(), ". Give it in samples, or 0 to have it chosen.");
  Parameters.measure = static_cast<sonde_strain_measure>(filter.GetMeasure());
  Parameters.cross_radius = filter.GetCrossRadius();
  Parameters.slip_limit = filter.GetSlipLimit();
  const double mm = 10.0 * input.GetFieldData().GetNumber("LengthScale").value_or(0.1);
  for (int axis = 2; axis >= 0; --axis) {
    const Axis& along = GetGrid().Axes[axis];
    // In ultrasound the window is a length, since frames are sampled in many ways.
    const double fitting = std::fmin(std::fmax(0.8 / std::abs(mm * along.Spacing), 2.0), 6.0);
    if (filter.GetRadius() > 0 || Axial >= 0)
      Parameters.radius[axis] =
          filter.GetRadius() > 0 ? filter.GetRadius() : static_cast<int>(fitting);
    if (Axial >= 0 && axis != Axial && along.Size > 1)
      Lateral = axis;
  }
}

sonde_displacement Motion::Over(const Box& box, const Fields& vectors) const {
  sonde_displacement displacement{};
  std::copy_n(box.Size.data(), 3, displacement.size);
  std::copy_n(GetGrid().Position(box.First).data(), 3, displacement.origin);
  for (int axis = 0; axis < 3; ++axis)
    std::copy_n(GetGrid().Step(axis).data(), 3, displacement.step[axis]);
  vectors.CopyTo(displacement.vector);
  return displacement;
}

std::vector<ArraySpec> Motion::Arrays() const {
  std::vector<ArraySpec> arrays{{"Strain", 6, SONDE_FLOAT32, {"XX", "YY", "ZZ", "XY", "YZ", "XZ"}},
                                {"MaximumPrincipalStrain"},
                                {"MinimumPrincipalStrain"},
                                {"MaximumShearStrain"},
                                {"Valid", 1, SONDE_UINT8}};
  if (Axial >= 0)
    arrays.push_back({"AxialStrain"});
  if (Lateral >= 0)
    arrays.push_back({"LateralStrain"});
  return arrays;
}

sonde_strain_result Motion::ResultIn(const std::vector<Fields>& arrays) const {
  sonde_strain_result result{{}, {arrays[1][0], arrays[2][0]}, arrays[3][0], {}, arrays[4][0]};
  arrays[0].CopyTo(result.tensor);
  if (Axial >= 0)
    result.normal[Axial] = arrays[5][0];
  if (Lateral >= 0)
    result.normal[Lateral] = arrays[6][0];
  return result;
}

} // namespace sonde
