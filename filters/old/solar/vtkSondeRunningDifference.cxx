#include "vtkSondeRunningDifference.h"

#include "sondeJob.h"

#include <sonde/imagery.h>

#include <vtkObjectFactory.h>

#include <cmath>

vtkStandardNewMacro(vtkSondeRunningDifference);

namespace {

using namespace sonde;

struct Frame {
  Frame(const Input& input, const std::string& selected)
      : Pixels(SelectFrameImage(input, selected, Input::AnyComponents)), Samples(input, {Pixels}) {}

  // Such as "64 x 64 x 1 samples of 1 component(s)".
  std::string Shape() const {
    const Index size = Samples.GetGrid().Whole().Size;
    return Text(size[0], " x ", size[1], " x ", size[2], " samples of ", Pixels.Components,
                " component(s)");
  }

  Quantity Pixels;
  Volume Samples;
};

} // namespace

vtkSondeRunningDifference::vtkSondeRunningDifference() { this->AddOutputPort(Gives::Image); }

int vtkSondeRunningDifference::GetBaseStep() {
  return this->Mode == BASE || this->Mode == BASE_RATIO ? this->BaseFrame : -1;
}

void vtkSondeRunningDifference::Describe(Job& job) {
  job.Declare(0, Frame(job.GetInput(job.HasInput(1) ? 1 : 0), this->ImageArray).Samples.GetGrid());
}

void vtkSondeRunningDifference::Execute(Job& job) {
  if (this->Mode < RUNNING || this->Mode > BASE_RATIO)
    Fail("Mode is ", this->Mode, ". Choose Running, Base, Ratio or BaseRatio.");
  if (this->BaseFrame < 0)
    Fail("BaseFrame is ", this->BaseFrame, ". Count the time steps from 0.");
  const bool ratio = this->Mode == RATIO || this->Mode == BASE_RATIO;

  // Without `earlier`, nothing is valid.
  const auto compare = [&](const Frame* earlier, const Frame& later) {
    const Image image = job.MakeImage(0, later.Samples.GetGrid());
    const Box& box = image.GetBox();
    RecordFrameImage(job, later.Pixels);
    const int components = later.Pixels.Components;
    const Fields result = image.Add({ratio ? "Ratio" : "Difference", components});
    const Fields valid = image.Add({"Valid", 1, SONDE_UINT8});
    std::fill_n(static_cast<uint8_t*>(valid[0].data), box.Count(), 1);
    const Fields after = later.Samples.Fetch(later.Pixels, box);
    const Fields before = earlier ? earlier->Samples.Fetch(earlier->Pixels, box)
                                  : ConstantFields(std::vector<double>(components, NAN));
    for (int c = 0; c < components && !box.Empty(); ++c)
      job.Check(sonde_compare_frames(job.GetContext(),
                                     ratio ? SONDE_COMPARE_RATIO : SONDE_COMPARE_DIFFERENCE,
                                     &before[c], &after[c], &result[c], &valid[0]));
  };
  const int pairs = this->ForEachPair(job, [&](const Input& first, const Input& second, double) {
    const Frame later(second, this->ImageArray), earlier(first, later.Pixels.Array);
    if (earlier.Shape() != later.Shape())
      Fail("The frames differ in size: one has ", earlier.Shape(), " and the other ", later.Shape(),
           ". Bring them to one grid with Resample With Dataset.");
    compare(&earlier, later);
    const auto unit = second.GetFieldData().GetText(later.Pixels.Array + "Unit");
    if (unit && !ratio)
      job.Record().Set("DifferenceUnit", *unit);
  });
  if (pairs == 0)
    compare(nullptr, Frame(job.GetInput(), this->ImageArray));
}
