#include "vtkSondeTransducer.h"

#include "sondeProbe.h"

#include <vtkCellArray.h>
#include <vtkIdTypeArray.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>

#include <numeric>

vtkStandardNewMacro(vtkSondeTransducer);

namespace {

void WriteMonopoles(const sonde_aperture& aperture, vtkPolyData* output) {
  const sonde::Index size{aperture.count, 1, 1};
  const auto fill = [](const sonde::Fields& array, const sonde_field* values) {
    for (const sonde_field& component : array.Components)
      sonde::CopyField(*values++, component);
    return array.Storage;
  };
  vtkNew<vtkPoints> points;
  points->SetData(fill(sonde::AllocateFields(size, 3, SONDE_FLOAT64), aperture.position));
  output->SetPoints(points);
  vtkNew<vtkIdTypeArray> ids;
  ids->SetNumberOfValues(aperture.count);
  std::iota(ids->GetPointer(0), ids->GetPointer(0) + aperture.count, 0);
  vtkNew<vtkCellArray> vertices;
  vertices->SetData(1, ids);
  output->SetVerts(vertices);

  vtkPointData* arrays = output->GetPointData();
  const auto add = [&](const char* name, int components, const sonde_field* values) {
    fill(sonde::AddArray(arrays, {name, components, SONDE_FLOAT64}, size), values);
  };
  // As the active vectors and the normals, Lateral and Normals turn with any transform.
  const std::array lateral{sonde_field_constant(1), sonde_field_constant(0),
                           sonde_field_constant(0)};
  add("Delay", 1, &aperture.delay);
  add("Weight", 1, &aperture.weight);
  add("Area", 1, &aperture.area);
  add("LensDelay", 1, &aperture.lens_delay);
  add("Lateral", 3, lateral.data());
  add("Normals", 3, aperture.normal);
  arrays->SetActiveNormals("Normals");
  const std::vector<double> elements = sonde::ReadField(aperture.element, aperture.count);
  std::copy(
      elements.begin(), elements.end(),
      static_cast<int32_t*>(sonde::AddArray(arrays, {"Element", 1, SONDE_INT32}, size)[0].data));
}

} // namespace

vtkSondeTransducer::vtkSondeTransducer() { this->AddOutputPort(Gives::PolyData); }

void vtkSondeTransducer::Execute(sonde::Job& job) {
  sonde_transducer_params params = sonde_transducer_defaults();
  params.shape = static_cast<sonde_transducer_shape>(this->Shape);
  for (size_t axis = 0; axis < 2; ++axis) {
    params.elements[axis] = this->Elements[axis];
    params.pitch[axis] = this->Pitch[axis];
    params.element_size[axis] = this->ElementSize[axis];
    params.steering[axis] = this->Steering[axis];
    std::copy_n(this->ActiveElements + 2 * axis, 2, params.active[axis]);
  }
  params.curvature_radius = this->CurvatureRadius;
  params.elevation_focus = this->ElevationFocus;
  params.monopole_spacing = this->MonopoleSpacing;
  params.sound_speed = this->SoundSpeed;
  params.emission = {this->Frequency, this->Bandwidth, this->Cycles,
                     static_cast<sonde_baffle>(this->Baffle), this->LineSources != 0};
  params.wavefront = static_cast<sonde_wavefront>(this->Wavefront);
  std::copy_n(this->Focus, 3, params.focus);
  params.apodization = static_cast<sonde_apodization>(this->Apodization);

  sonde_aperture aperture;
  job.Check(sonde_transducer_create(job.GetContext(), &params, &aperture));
  const std::unique_ptr<sonde_aperture, void (*)(sonde_aperture*)> owner(&aperture,
                                                                         sonde_transducer_release);
  if (job.GetTeam().GetRank() == 0)
    WriteMonopoles(aperture, vtkPolyData::SafeDownCast(job.GetOutput(0)));
  sonde::RecordEmission(job.Record(), params.emission);
  job.Record().Set("SoundSpeed", this->SoundSpeed);
}
