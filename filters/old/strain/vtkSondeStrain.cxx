#include "vtkSondeStrain.h"

#include "sondeMotion.h"

#include <vtkAOSDataArrayTemplate.h>
#include <vtkImageData.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>

#include <cmath>
#include <limits>

vtkStandardNewMacro(vtkSondeStrain);

using namespace sonde;

namespace {

// The displacement is passed on, for Warp By Vector: as it is, if it is plain and nowhere infinite.
template <class T>
bool ShareVectors(const Job& job, const Fields& vectors, const Image& image) {
  auto* array = vtkAOSDataArrayTemplate<T>::FastDownCast(vectors.Storage);
  if (!array || image.GetBox().Empty() || array->GetNumberOfTuples() != image.GetBox().Count())
    return false;
  if (std::isinf(job.Largest(array->GetPointer(0), array->GetNumberOfValues())))
    return false;
  const auto shared = vtk::TakeSmartPointer(array->NewInstance());
  shared->ShallowCopy(array);
  shared->SetName("Displacement");
  image.Get()->GetPointData()->SetVectors(shared);
  return true;
}

// Else it is copied, and an infinite value becomes a missing one.
void CopyVectors(const Fields& vectors, bool is_double, const Image& image) {
  const Fields passed = image.Add({"Displacement", 3, is_double ? SONDE_FLOAT64 : SONDE_FLOAT32});
  const int64_t count = image.GetBox().Count();
  for (size_t k = 0; k < vectors.Components.size(); ++k) {
    std::vector<double> values = ReadField(vectors[k], count);
    std::replace_if(
        values.begin(), values.end(), [](double x) { return std::isinf(x); }, NAN);
    sonde_field_write(&passed[k], 0, count, SONDE_FLOAT64, values.data());
  }
}

} // namespace

void vtkSondeStrain::Describe(Job& job) { job.Declare(0, Motion(*this, job.GetInput()).GetGrid()); }

void vtkSondeStrain::Execute(Job& job) {
  const Motion motion(*this, job.GetInput());
  const Image image = job.MakeImage(0, motion.GetGrid());
  const int64_t halo = sonde_strain_halo(&motion.Parameters);
  const Box box = image.GetBox(),
            read = box.Grown({halo, halo, halo}).Clipped(motion.GetGrid().Whole());
  const Fields vectors = motion.Samples.Fetch(motion.Vectors, read);

  std::vector<Fields> arrays, computed;
  for (const ArraySpec& spec : motion.Arrays()) {
    arrays.push_back(image.Add(spec));
    computed.push_back(read == box ? arrays.back()
                                   : AllocateFields(read.Size, spec.Components, spec.Type));
  }
  if (!(read == box) ||
      !(ShareVectors<float>(job, vectors, image) || ShareVectors<double>(job, vectors, image)))
    CopyVectors(box.Empty() ? Fields{} : vectors.Window(box.Within(read)),
                motion.Vectors.NeedsDouble, image);
  image.Get()->GetPointData()->SetActiveTensors("Strain");
  image.Get()->GetPointData()->SetActiveScalars(motion.Axial >= 0 ? "AxialStrain"
                                                                  : "MaximumPrincipalStrain");
  std::vector<double> window;
  for (int axis = 0; axis < 3; ++axis) {
    const Axis& along = motion.GetGrid().Axes[axis];
    const int64_t steps = std::min(int64_t{2} * motion.Parameters.radius[axis], along.Size - 1);
    window.push_back(static_cast<double>(steps) * std::abs(along.Spacing));
  }
  job.Record().Set("StrainWindow", window);
  if (box.Empty())
    return;

  const sonde_displacement displacement = motion.Over(read, vectors);
  const sonde_strain_result result = motion.ResultIn(computed);
  job.Check(sonde_strain(job.GetContext(), &motion.Parameters, &displacement, &result));
  for (size_t i = 0; i < arrays.size() && !(read == box); ++i)
    for (size_t k = 0; k < arrays[i].Components.size(); ++k)
      CopyField(computed[i].Window(box.Within(read))[k], arrays[i][k]);
}
