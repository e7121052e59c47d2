#include "vtkSondeSliceTarget.h"

#include "sondeJob.h"

#include <sonde/design.h>

#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkSondeSliceTarget);

namespace {

sonde_slice_target_params ParamsOf(vtkSondeSliceTarget& stage) {
  if (stage.GetUse() < stage.EXCITATION || stage.GetUse() > stage.INVERSION)
    sonde::Fail("Use is ", stage.GetUse(), ". Set it to Excitation, Refocusing or Inversion.");
  sonde_slice_target_params params = sonde_slice_target_defaults();
  params.points = stage.GetPoints();
  params.length = stage.GetLength();
  params.slices = stage.GetSlices();
  params.thickness = stage.GetSliceThickness();
  params.separation = stage.GetSliceSeparation();
  params.position = stage.GetSlicePosition();
  params.flip_angle = stage.GetUse() == stage.EXCITATION ? stage.GetFlipAngle() : 180.0;
  params.caipirinha = stage.GetCaipirinha();
  params.edge_sigma = stage.GetEdgeSigma();
  params.transition_width = stage.GetTransitionWidth();
  return params;
}

sonde::Grid GridOf(sonde::Job& job, const sonde_slice_target_params& params) {
  const sonde_target nothing{};
  job.Check(sonde_slice_target(job.GetContext(), &params, &nothing));
  sonde::Grid grid;
  grid.Axes[2].Size = params.points;
  grid.Axes[2].Spacing = params.length / static_cast<double>(params.points - 1);
  grid.Origin[2] = -0.5 * params.length;
  return grid;
}

} // namespace

void vtkSondeSliceTarget::Describe(sonde::Job& job) {
  job.Declare(0, GridOf(job, ParamsOf(*this)));
}

void vtkSondeSliceTarget::Execute(sonde::Job& job) {
  const sonde_slice_target_params params = ParamsOf(*this);
  const sonde::Image image = job.MakeImage(0, GridOf(job, params));
  const sonde::Fields all = sonde::AllocateFields({params.points, 1, 1}, 4, SONDE_FLOAT64);
  const sonde_target target{{all[0], all[1], all[2]}, all[3]};
  job.Check(sonde_slice_target(job.GetContext(), &params, &target));

  const sonde::Fields piece =
      sonde::ViewArray(all.Storage, {1, 1, params.points}).Window(image.GetBox());
  const sonde::Fields wanted = image.Add({"Target", 3, SONDE_FLOAT64});
  for (size_t axis = 0; axis < 3; ++axis)
    sonde::CopyField(piece[axis], wanted[axis]);
  if (this->TransitionWidth > 0.0)
    sonde::CopyField(piece[3], image.Add({"Weight", 1, SONDE_FLOAT64})[0]);
  job.Record().Set("PulseUse", this->Use);
}
